/* What a table map event says about a table. */
#pragma once

#include "core/binlog/event.h"
#include "core/binlog/table.h"

/* `body` is the event's body after the table id and the flags. The result has all that the server
 * logged. With full metadata its names are proven; otherwise they are positional, and what was
 * not logged is unknown. It has no plan yet. NULL for damage or an unknown column type. */
struct table *table_map_parse(struct bytes body, const struct log_format *format,
                              struct fault *fault);
