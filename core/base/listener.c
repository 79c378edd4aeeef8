#include "core/base/listener.h"

#include <stdarg.h>
#include <stdio.h>

enum { NOTICE_SIZE = 2048 };

void listener_notice(const struct listener *listener, enum notice_level level, const char *format,
                     ...)
{
    if (!listener || !listener->notice)
        return;
    char text[NOTICE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    listener->notice(listener->context, level, text);
}

void listener_progress(const struct listener *listener, const char *task, uint64_t done,
                       uint64_t total)
{
    if (listener && listener->progress)
        listener->progress(listener->context, task, done, total);
}
