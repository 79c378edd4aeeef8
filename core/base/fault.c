#include "core/base/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/memory.h"

static const char *character_start(const char *text, const char *place)
{
    while (place > text && (*place & 0xC0) == 0x80)
        place--;
    return place;
}

/* A text that is too long loses its middle: the cause comes after the input that it quotes. */
[[gnu::format(printf, 2, 0)]] static void store(char room[FAULT_TEXT_SIZE], const char *format,
                                                va_list arguments, const char *cause)
{
    enum { KEPT_BYTES = FAULT_TEXT_SIZE / 2 - 8 };
    char *start = memory_format_list(format, arguments);
    char *text = memory_format("%s%s%s", start, *cause ? ": " : "", cause);
    size_t size = strlen(text);
    if (size < FAULT_TEXT_SIZE)
        memcpy(room, text, size + 1);
    else
        snprintf(room, FAULT_TEXT_SIZE, "%.*s...%s",
                 (int)(character_start(text, text + KEPT_BYTES) - text), text,
                 character_start(text + size - KEPT_BYTES - 3, text + size - KEPT_BYTES));
    free(start);
    free(text);
}

static void set_kind(struct fault *fault, enum fault_kind kind, const char *hint)
{
    fault->kind = kind;
    snprintf(fault->hint, sizeof fault->hint, "%s", hint ? hint : "");
}

bool fault_set(struct fault *fault, enum fault_kind kind, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(fault->message, format, arguments, "");
    va_end(arguments);
    set_kind(fault, kind, hint);
    return false;
}

bool fault_hint(struct fault *fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(fault->hint, format, arguments, "");
    va_end(arguments);
    return false;
}

bool fault_locate(struct fault *fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(fault->message, format, arguments, fault->message);
    va_end(arguments);
    return false;
}

bool fault_errno(struct fault *fault, enum fault_kind kind, const char *hint, const char *format,
                 ...)
{
    char text[128];
    const char *cause = strerror_r(errno, text, sizeof text);
    va_list arguments;
    va_start(arguments, format);
    store(fault->message, format, arguments, cause);
    va_end(arguments);
    set_kind(fault, kind, hint);
    return false;
}
