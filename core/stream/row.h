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

/* The same with `newest`; without, its value before the change, or for an insert, after it. */
static inline const struct value *row_side(const struct row *row, size_t column, bool newest)
{
    return newest || !row->before ? row_value(row, column) : &row->before[column];
}

/* A hash of the key on that side, or with no key, of all values. It goes by their text, so it
 * outlasts an ALTER that widens a type. */
uint64_t row_hash_key(const struct row *row, bool newest, uint64_t seed, struct buffer *scratch);

/* Whether the decoder found the column's bytes alike in both images. The row must have `after`. */
[[gnu::always_inline]] static inline bool row_is_copy(const struct row *row, size_t column)
{
    return row->before && bytes_equal(bytes_of(&row->before[column], sizeof(struct value)),
                                      bytes_of(&row->after[column], sizeof(struct value)));
}

/* Whether an update gave the column another value, or may have, as its old one was not logged. */
static inline bool row_changed(const struct row *row, size_t column)
{
    if (!row->before || !row->after)
        return false;
    const struct value *after = &row->after[column];
    if (after->kind == VALUE_ABSENT)
        return after->edited;
    return !row_is_copy(row, column) && !value_equal(&row->before[column], after);
}

/* Whether its table has a key, of which no column is absent. */
static inline bool row_has_key(const struct row *row)
{
    for (size_t i = 0; i < row->table->key_count; i++)
        if (row_value(row, row->table->key[i])->kind == VALUE_ABSENT)
            return false;
    return row->table->key_count > 0;
}

/* Whether an update gave the row another key. */
static inline bool row_changes_key(const struct row *row)
{
    for (size_t i = 0; row->op == OP_UPDATE && i < row->table->key_count; i++)
        if (row_changed(row, row->table->key[i]))
            return true;
    return false;
}

/* An update as the delete of its old row, and as the insert of its new one. */
static inline void row_split(const struct row *row, struct row *old_row, struct row *new_row)
{
    *old_row = *new_row = *row;
    old_row->op = OP_DELETE;
    old_row->after = nullptr;
    new_row->op = OP_INSERT;
    new_row->before = nullptr;
}

/* Whether each image has every column that is not hidden. */
static inline bool row_is_whole(const struct row *row)
{
    for (size_t i = 0; i < row->table->column_count; i++)
        if (((row->before && row->before[i].kind == VALUE_ABSENT) ||
             (row->after && row->after[i].kind == VALUE_ABSENT)) &&
            !row->table->columns[i].hidden)
            return false;
    return true;
}
