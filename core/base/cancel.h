/* Lets one thread stop another's work at once, even in a wait or a read from a socket.
 * It is triggered for good: make a new one for new work. A NULL cancel is never triggered. */
#pragma once

#include <stdint.h>

#include "core/base/fault.h"

struct cancel *cancel_new(void);
/* Triggered by itself or along with `parent`, which may be NULL and must outlive it. */
struct cancel *cancel_new_child(struct cancel *parent);
void cancel_free(struct cancel *cancel);

/* From any thread, but not from a signal handler: have a thread sigwait instead. */
void cancel_trigger(struct cancel *cancel);
bool cancel_is_triggered(const struct cancel *cancel);
/* False, with FAULT_CANCELLED, once triggered. */
bool cancel_check(const struct cancel *cancel, struct fault *fault);
/* Waits that long, or fails as cancel_check does. */
bool cancel_sleep(struct cancel *cancel, int64_t duration_us, struct fault *fault);

/* A trigger shuts down each watched socket. Unwatch a socket before closing it. */
void cancel_watch_socket(struct cancel *cancel, int socket);
void cancel_unwatch_socket(struct cancel *cancel, int socket);
