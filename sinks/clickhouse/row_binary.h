/* The pieces of RowBinary: little-endian numbers, and strings after their size in LEB128. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/cursor.h"

/* The low 1 to 8 bytes. */
[[gnu::always_inline]] static inline void add_number(struct buffer *out, uint64_t number,
                                                     size_t size)
{
    number = htole64(number);
    memcpy(buffer_reserve(out, sizeof number), &number, sizeof number);
    out->size += size;
}

static inline void add_size(struct buffer *out, uint64_t size)
{
    for (; size >= 0x80; size >>= 7)
        buffer_add_char(out, (char)(size | 0x80));
    buffer_add_char(out, (char)size);
}

static inline void add_string(struct buffer *out, struct bytes text)
{
    add_size(out, text.size);
    buffer_add_bytes(out, text);
}

static inline uint64_t read_size(struct cursor *in)
{
    uint64_t size = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; byte >= 0x80 && shift < 64; shift += 7) {
        byte = cursor_byte(in);
        size |= (uint64_t)(byte & 0x7F) << shift;
    }
    return size;
}

static inline struct bytes read_string(struct cursor *in)
{
    return cursor_bytes(in, read_size(in));
}
