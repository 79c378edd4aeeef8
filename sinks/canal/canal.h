/* canal://USER:PASSWORD@HOST:PORT/DESTINATION: a log that Canal's clients fetch. */
#pragma once

#include "core/forward/sink.h"

extern const struct sink_type canal_sink;
