/* canal://USER:PASSWORD@HOST:PORT/DESTINATION: a log that Canal's clients fetch. */
#pragma once

#include "sinks/sinks.h"

enum { CANAL_MOST_BUFFER_BYTES = 1 << 30 };
