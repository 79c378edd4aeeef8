/* Where reading can go on after a stretch of the log that cannot be read. */
#pragma once

#include "core/stream/track.h"

/* Adds that position to the remedy of a fault that stopped the track, if the fault has one. */
void way_on_suggest(const struct track *track, struct fault *fault);
