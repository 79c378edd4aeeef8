/* Finds a bookmark again: on its own server by position, and on another by GTID or by time. */
#pragma once

#include "core/stream/track.h"

/* How long a server may be away before the standby takes its place. */
static constexpr int64_t RESUME_FAILOVER_AFTER_US = 3000000;

/* Tries the server that the bookmark was made on and then, with `fail_over`, the other of the
 * source and its standby. After a change of server the track's mark counts one more failover. */
struct track *resume_track(const struct source *source, const struct bookmark *bookmark,
                           bool fail_over, struct cancel *cancel, const struct listener *listener,
                           struct fault *fault);
