/* From URL scheme to destination. A destination is one constant and one line in list.h. */
#pragma once

#include "config.h"
#include "core/forward/sink.h"

#define SINK(name) extern const struct sink_type name;
#include "sinks/list.h"
#undef SINK

/* Those that were built in. Ends with NULL. */
extern const struct sink_type *const sink_types[];

/* Fails with FAULT_USAGE, naming the schemes or the library that this build lacks. */
const struct sink_type *sinks_find(const char *url, struct fault *fault);
/* The store of checkpoints at that URL. Fails with FAULT_USAGE. */
const struct state_type *sinks_find_state(const char *url, struct fault *fault);
