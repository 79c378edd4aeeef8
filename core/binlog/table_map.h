/* What a table map event says about a table. */
#pragma once

#include "core/base/cursor.h"
#include "core/binlog/event.h"
#include "core/binlog/table.h"

/* A body starts with the names of the database and the table, each between a length and a NUL. */
static inline struct bytes table_map_take_name(struct cursor *in)
{
    struct bytes name = cursor_bytes(in, cursor_packed(in));
    cursor_skip(in, 1);
    return name;
}

void table_map_add_name(struct buffer *body, struct bytes name);

/* `body` is the event's body after the table id and the flags. The result has all that the server
 * logged. With full metadata its names are proven; otherwise they are positional, and what was
 * not logged is unknown. It has no plan yet. NULL for damage or an unknown column type. */
struct table *table_map_parse(struct bytes body, const struct log_format *format,
                              struct fault *fault);
