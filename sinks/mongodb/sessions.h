/* A command outlives the process or the connection that sent it, and would land on top of newer
 * writes; an open transaction holds its documents for a minute. So every write is made in a session
 * that rowtap.flushes records, and whoever takes over ends the former ones first. */
#pragma once

#include "sinks/mongodb/destination.h"

/* Also gives each client its session. Does nothing the second time. */
bool sessions_take_over(struct destination *destination, struct fault *fault);
