/* How core tells a person something without printing. Calls come on the thread that does the work.
 * Texts may hold untrusted names. The listener, and each of its functions, may be NULL. */
#pragma once

#include <stdint.h>

enum notice_level { NOTICE_INFO, NOTICE_WARNING };

struct listener {
    void (*notice)(void *context, enum notice_level level, const char *text);
    /* A long task such as "seeking" moved on. `done == total` ends it. */
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    void *context;
};

[[gnu::format(printf, 3, 4)]] void
listener_notice(const struct listener *listener, enum notice_level level, const char *format, ...);
void listener_progress(const struct listener *listener, const char *task, uint64_t done,
                       uint64_t total);
