#include "core/base/memory.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/vital.h"

void *memory_new(size_t count, size_t size)
{
    return vital_block(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return vital_block(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *memory_extend(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    if (full)
        items = memory_resize(items, count ? count * 2 : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

char *memory_text(const char *text)
{
    return text ? vital_block(strdup(text)) : nullptr;
}

char *memory_bytes(struct bytes bytes)
{
    char *copy = vital_block(malloc(bytes.size + 1));
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *memory_format_list(const char *format, va_list arguments)
{
    char *text = nullptr;
    return vital_block(vasprintf(&text, format, arguments) < 0 ? nullptr : text);
}

char *memory_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    return text;
}
