/* The one list from URL scheme to destination. */
#pragma once

#include "core/base/fault.h"

/* Those that were built in. Ends with NULL. */
extern const struct sink_type *const sink_types[];

/* Fails with FAULT_USAGE, naming the schemes or the library that this build lacks. */
const struct sink_type *sinks_find(const char *url, struct fault *fault);
/* The store of checkpoints at that URL. Fails with FAULT_USAGE. */
const struct state_type *sinks_find_state(const char *url, struct fault *fault);
