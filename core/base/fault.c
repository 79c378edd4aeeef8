#include "core/base/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct fault *fault, const char *cause)
{
    size_t used = strlen(fault->message);
    snprintf(fault->message + used, sizeof fault->message - used, ": %s", cause);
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
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    set_kind(fault, kind, hint);
    return false;
}

bool fault_hint(struct fault *fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->hint, sizeof fault->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool fault_locate(struct fault *fault, const char *format, ...)
{
    char cause[FAULT_TEXT_SIZE];
    memcpy(cause, fault->message, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    append_cause(fault, cause);
    return false;
}

bool fault_errno(struct fault *fault, enum fault_kind kind, const char *hint, const char *format,
                 ...)
{
    char text[128];
    const char *cause = strerror_r(errno, text, sizeof text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    append_cause(fault, cause);
    set_kind(fault, kind, hint);
    return false;
}
