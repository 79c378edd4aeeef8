/* A growing run of bytes. Zeroed, it is empty and ready. Growing may move `data`. */
#pragma once

#include "core/base/bytes.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_release(struct buffer *buffer);
/* Empties it, and gives the memory back if one large value stretched it past `keep_bytes`. */
void buffer_reset(struct buffer *buffer, size_t keep_bytes);
[[gnu::format(printf, 2, 3)]] void buffer_format(struct buffer *buffer, const char *format, ...);
/* The contents as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer);
/* The contents as a C string that the caller frees; the buffer is left empty. */
char *buffer_take_text(struct buffer *buffer);

/* Returns room for `extra` bytes at the end. Write there, then call buffer_commit. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (__builtin_expect(buffer->capacity - buffer->size <= extra, 0))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_commit(struct buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_add_bytes(struct buffer *buffer, struct bytes bytes)
{
    buffer_add(buffer, bytes.data, bytes.size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char character)
{
    *buffer_reserve(buffer, 1) = (uint8_t)character;
    buffer->size++;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}
