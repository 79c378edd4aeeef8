/* The report that a forward leaves in its destination every second, and reading it. */
#pragma once

#include "core/base/clock.h"
#include "core/forward/monitor.h"
#include "core/forward/sink.h"

/* After this long without one, the forward is taken to have been killed. */
static constexpr int64_t HEARTBEAT_SILENCE_US = 6 * SECOND_US;

/* A new reference, for a sink's `heartbeat`. `seat` is as in struct state. */
json_t *heartbeat_report(const struct monitor *monitor, const struct source *source,
                         const char *seat);

/* These take NULL for a report that is not there. */

/* "" if it is missing. */
const char *heartbeat_text(const json_t *report, const char *name);
bool heartbeat_has_state(const json_t *report, enum forward_state state);
bool heartbeat_has_ended(const json_t *report);
/* By this machine's clock; 0 if it does not say. */
int64_t heartbeat_age_us(const json_t *report);
/* Sets `*running` if, within that time, another follows `last` and does not tell of an end. */
bool heartbeat_await_next(struct sink *sink, const char *forward, const json_t *last,
                          int64_t duration_us, struct cancel *cancel, bool *running,
                          struct fault *fault);
