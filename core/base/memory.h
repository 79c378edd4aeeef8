/* Allocation that never returns NULL (see vital.h), so callers need no error path. Use free. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "core/base/bytes.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. */
[[gnu::returns_nonnull]] void *memory_new(size_t count, size_t size);
[[gnu::returns_nonnull]] void *memory_resize(void *block, size_t count, size_t size);
/* Returns an array of `count` items with room for one more, which is zeroed. The array must only
 * ever have been sized by this function: its capacity follows from `count`. */
[[gnu::returns_nonnull]] void *memory_extend(void *items, size_t count, size_t size);
/* A copy; NULL for NULL. */
char *memory_text(const char *text);
/* A copy with a NUL after it. */
[[gnu::returns_nonnull]] char *memory_bytes(struct bytes bytes);
[[gnu::format(printf, 1, 2), gnu::returns_nonnull]] char *memory_format(const char *format, ...);
[[gnu::format(printf, 1, 0), gnu::returns_nonnull]] char *memory_format_list(const char *format,
                                                                             va_list arguments);
