/* Holds rows back until a flush, or until there are many. Each INSERT makes a part that ClickHouse
 * must merge, and a stream of small ones ends in its refusal of more. */
#pragma once

#include "sinks/clickhouse/share.h"

/* Returns the buffer to add rows of this binding to. Call backlog_close after them. */
struct buffer *backlog_open(struct warehouse *warehouse, const struct binding *binding,
                            struct fault *fault);
/* Counts them, and starts sending if it is full. */
bool backlog_close(struct warehouse *warehouse, size_t added_bytes, struct fault *fault);
/* Returns once ClickHouse has all rows. */
bool backlog_drain(struct warehouse *warehouse, struct fault *fault);
