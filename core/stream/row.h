/* A change with its values decoded: what formats and sinks take. Rules may reshape it, so use its
 * names, table and text rather than those of `change`. */
#pragma once

#include "core/stream/change.h"

struct row {
    const struct change *change;
    enum change_op op;
    const char *db;
    const char *name;
    struct table *table;        /* NULL for a statement */
    const struct value *before; /* one for each column; NULL when there is no such image */
    const struct value *after;
    struct bytes sql;
};

/* Zeroed, it is ready. For one thread. */
struct row_decoder {
    struct arena arena;
};

/* The row borrows from the change, and from the decoder until its next use. */
bool row_decode(struct row_decoder *decoder, const struct change *change, struct row *row,
                struct fault *fault);
void row_decoder_release(struct row_decoder *decoder);

/* A column's value once the change is made, or for a delete, before it. An update that did not log
 * the column afterwards left it as it was. */
static inline const struct value *row_value(const struct row *row, size_t column)
{
    if (row->after && (row->after[column].kind != VALUE_ABSENT || !row->before))
        return &row->after[column];
    return &row->before[column];
}

/* Whether an update gave the column another value, or may have, as its old one was not logged. */
static inline bool row_changed(const struct row *row, size_t column)
{
    if (!row->before || !row->after)
        return false;
    const struct value *after = &row->after[column];
    return after->kind == VALUE_ABSENT ? after->edited : !value_equal(&row->before[column], after);
}
