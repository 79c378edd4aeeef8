/* The file that keeps what a destination rejects, one JSON object a line. Sinks reach it through
 * the sink_reject functions. */
#pragma once

#include "core/base/fault.h"

/* Fails early if the file cannot be appended to. */
struct dead_letters *dead_letters_open(const char *path, struct fault *fault);
/* Both take NULL. Sync before a checkpoint passes a letter. */
bool dead_letters_sync(struct dead_letters *letters, struct fault *fault);
void dead_letters_close(struct dead_letters *letters);
