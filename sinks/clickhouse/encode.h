/* Values in RowBinary. ClickHouse checks nothing that comes that way, so all checks are here. */
#pragma once

#include "core/base/cursor.h"
#include "sinks/clickhouse/types.h"

/* False if the type cannot hold the value as it is; `out` may then have part of it. */
bool put_value(struct buffer *out, const struct type *type, const struct value *value);
/* For a column whose value does not matter. */
void put_blank(struct buffer *out, const struct type *type);
void skip_value(struct cursor *in, const struct type *type);
