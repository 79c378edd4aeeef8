/* Keeps a second process from a destination that a forward is writing to, where the two do not
 * share a lock. A forward counts as running while its heartbeats come. */
#pragma once

#include "core/forward/session.h"
#include "core/forward/sink_mirror.h"

/* Fails if another process is running this forward. Sets `*was_another` if one wrote the last
 * heartbeat. After a crash with the same --state it returns at once. */
bool rivals_check_own(struct session *session, bool *was_another, struct fault *fault);
/* Fails if the forward of that name, which wrote the target, is running. */
bool rivals_check_writer(struct session *session, const char *forward, const struct target *target,
                         struct fault *fault);
