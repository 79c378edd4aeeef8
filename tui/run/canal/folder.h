/* Canal's conf folder as a configuration. Nothing in it is ever written. */
#pragma once

#include "tui/run/config.h"

/* True for conf, the folder above it, a destination's folder, and a file named *.properties. */
bool canal_folder_recognise(const char *path);
/* Adds a forward or a mistake for each destination, and notes on the keys that are ignored.
 * `command_line` has the options that will override theirs. */
bool canal_folder_read(const char *path, const struct arguments *command_line,
                       struct config *config, struct fault *fault);
