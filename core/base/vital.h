/* What rowtap cannot go on without. When the system refuses one of these, the process ends through
 * a handler, so callers need no error path. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* It must neither return nor allocate. Several threads may call it at once. */
typedef void vital_handler(const char *message, const char *hint);

/* Before any thread starts. With no handler, the process aborts. */
void vital_set_handler(vital_handler *handler);

[[noreturn, gnu::cold]] void vital_lack_memory(void);
/* For what a library has allocated. Returns `block`. */
[[gnu::returns_nonnull]] void *vital_block(void *block);
/* Checked allocators to give to libraries that would abort, or drop data, for want of memory. */
void *vital_malloc(size_t size);
void *vital_realloc(void *block, size_t size);
[[nodiscard]] pthread_t vital_thread(void *(*run)(void *argument), void *argument);
/* At most 256 bytes, good for keys. */
void vital_random(void *bytes, size_t size);
