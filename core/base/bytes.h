/* A borrowed run of bytes. It is not NUL-terminated and may hold NULs. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){ data, size };
}

static inline struct bytes bytes_of_text(const char *text)
{
    return bytes_of(text, strlen(text));
}

static inline bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.size == right.size &&
           (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

static inline bool bytes_start_with(struct bytes whole, const char *prefix)
{
    size_t size = strlen(prefix);
    return whole.size >= size && bytes_equal(bytes_of(whole.data, size), bytes_of(prefix, size));
}

/* What follows the first `count` bytes, which must be there. */
static inline struct bytes bytes_after(struct bytes whole, size_t count)
{
    return bytes_of(whole.data + count, whole.size - count);
}
