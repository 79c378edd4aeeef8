/* A table's column names, escaped once, for the formats that write a row as a JSON object. */
#pragma once

#include "core/base/buffer.h"
#include "core/binlog/table.h"

/* Pieces are copied in blocks of this size, which is quicker than a call for their exact size. */
enum { MEMBERS_BLOCK_SIZE = 16 };

/* `text` has the lead, then `,"name":` for each column, then a spare block. */
struct members {
    struct buffer text;
    size_t starts[]; /* of each column's piece, and the end of the last */
};

/* Takes over `lead`: any text that the format repeats for each row of the table. */
struct members *members_new(const struct table *table, struct buffer lead);
void members_free(void *entry);

/* It may scribble a block past the end that it returns. */
[[gnu::always_inline]] static inline uint8_t *
members_put_piece(uint8_t *to, const struct members *members, size_t start, size_t end)
{
    const uint8_t *from = members->text.data + start;
    size_t size = end - start;
    memcpy(to, from, MEMBERS_BLOCK_SIZE);
    for (size_t done = MEMBERS_BLOCK_SIZE; done < size; done += MEMBERS_BLOCK_SIZE)
        memcpy(to + done, from + done, MEMBERS_BLOCK_SIZE);
    return to + size;
}

static inline void members_add_piece(struct buffer *out, const struct members *members,
                                     size_t start, size_t end)
{
    uint8_t *to = buffer_reserve(out, end - start + MEMBERS_BLOCK_SIZE);
    buffer_commit(out, members_put_piece(to, members, start, end));
}

static inline void members_add_lead(struct buffer *out, const struct members *members)
{
    members_add_piece(out, members, 0, members->starts[0]);
}

static inline void members_add_name(struct buffer *out, const struct members *members,
                                    size_t column)
{
    members_add_piece(out, members, members->starts[column], members->starts[column + 1]);
}

/* Adds members again that `out` already has, from `start` to `end`. */
static inline void members_repeat(struct buffer *out, size_t start, size_t end)
{
    uint8_t *to = buffer_reserve(out, end - start);
    buffer_commit(out, mempcpy(to, out->data + start, end - start));
    *to = ','; /* it may have become the opening brace */
}

/* Each member since `start` came with a comma before it; the first becomes the opening brace. */
static inline void members_close(struct buffer *out, size_t start)
{
    if (out->size == start)
        buffer_add_char(out, '{');
    out->data[start] = '{';
    buffer_add_char(out, '}');
}
