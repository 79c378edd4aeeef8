/* Reads untrusted bytes. Failure sticks: past the end, every read gives zero or nothing and sets
 * `overrun`, so a decoder checks once, before it uses the values. */
#pragma once

#include <endian.h>

#include "core/base/bytes.h"

struct cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){ .next = bytes.data, .left = bytes.size };
}

static inline void cursor_fail(struct cursor *in)
{
    in->overrun = true;
    in->left = 0;
}

static inline struct bytes cursor_bytes(struct cursor *in, size_t size)
{
    if (__builtin_expect(in->left < size, 0)) {
        cursor_fail(in);
        return bytes_of(in->next, 0);
    }
    struct bytes taken = bytes_of(in->next, size);
    in->next += size;
    in->left -= size;
    return taken;
}

static inline void cursor_skip(struct cursor *in, size_t size)
{
    cursor_bytes(in, size);
}

static inline struct bytes cursor_rest(struct cursor *in)
{
    return cursor_bytes(in, in->left);
}

/* A little-endian integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *in, size_t width)
{
    uint64_t value = 0;
    if (__builtin_expect(in->left >= sizeof value, 1)) {
        memcpy(&value, in->next, sizeof value);
        in->next += width;
        in->left -= width;
        return le64toh(value) & (UINT64_MAX >> (64 - 8 * width));
    }
    struct bytes taken = cursor_bytes(in, width);
    for (size_t i = 0; i < taken.size; i++)
        value |= (uint64_t)taken.data[i] << (8 * i);
    return value;
}

/* Reads the same 1 to 8 bytes the other way round. */
static inline uint64_t word_big_endian(uint64_t little_endian, size_t width)
{
    return __builtin_bswap64(little_endian) >> (64 - 8 * width);
}

/* A big-endian integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint_big(struct cursor *in, size_t width)
{
    return word_big_endian(cursor_uint(in, width), width);
}

static inline uint8_t cursor_byte(struct cursor *in)
{
    return (uint8_t)cursor_uint(in, 1);
}

/* The protocol's length-encoded integer. */
static inline uint64_t cursor_packed(struct cursor *in)
{
    uint8_t first = cursor_byte(in);
    if (first < 252)
        return first;
    return cursor_uint(in, first == 252 ? 2 : first == 253 ? 3 : 8);
}
