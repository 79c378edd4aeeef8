/* Turns the signals that ask a process to end into a cancel. */
#pragma once

#include "core/base/cancel.h"

/* Call before any other thread starts, since threads inherit blocked signals. Ignores SIGPIPE and
 * SIGXFSZ. The first SIGINT, SIGTERM or SIGHUP triggers the cancel; a second SIGINT or SIGTERM, a
 * second or more later, ends the process at once. With `on_hangup`, SIGHUP calls that instead, on
 * the waiting thread. */
struct signals *signals_start(void (*on_hangup)(void *context), void *context);
/* Lives until signals_stop. */
struct cancel *signals_cancel(struct signals *signals);
/* The signals stay blocked, so that the process leaves with the status that it chose. */
void signals_stop(struct signals *signals);
