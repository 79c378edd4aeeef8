/* MongoDB as a destination, and as a store of checkpoints and leases. */
#pragma once

#include "core/forward/sink_mirror.h"
#include "core/forward/state.h"
#include "sinks/sinks.h"

extern const char *const mongodb_schemes[];
extern const struct sink_mirror mongodb_mirror;
extern const struct mirror_reader mongodb_reader;
extern const struct state_type mongodb_state;

void mongodb_preview(const struct row *row, bool merged, struct buffer *out);
