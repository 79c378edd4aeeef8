/* canal://USER:PASSWORD@HOST:PORT/DESTINATION: a log that Canal's clients fetch. */
#pragma once

#include "core/forward/sink.h"

enum { CANAL_MOST_BUFFER_BYTES = 1 << 30 };

extern const struct sink_type canal_sink;
