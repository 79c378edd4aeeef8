#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

enum { SMALLEST_CAPACITY = 64 };

void buffer_grow(struct buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 4)
        vital_lack_memory();
    size_t needed = buffer->size + extra + SMALLEST_CAPACITY;
    buffer->capacity = buffer->capacity * 2 > needed ? buffer->capacity * 2 : needed;
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){};
}

void buffer_reset(struct buffer *buffer, size_t keep_bytes)
{
    if (buffer->capacity > keep_bytes)
        buffer_release(buffer);
    buffer->size = 0;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    size_t length = 0;
    size_t room = 0;
    while (length >= room) {
        char *end = (char *)buffer_reserve(buffer, length);
        room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int written = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        length = written < 0 ? 0 : (size_t)written;
    }
    buffer->size += length;
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return (const char *)buffer->data;
}

char *buffer_take_text(struct buffer *buffer)
{
    buffer_text(buffer);
    char *text = (char *)buffer->data;
    *buffer = (struct buffer){};
    return text;
}
