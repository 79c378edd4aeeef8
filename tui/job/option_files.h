/* What the mysql client would find in the environment and in its option files. */
#pragma once

#include "tui/job/arguments.h"

/* Adds to `found`, weakest first. `given` may say which files to read. The client's groups give
 * only options of the server; [rowtap] gives any that `commands` (FOR_ bits) take. */
bool option_files_read(const struct arguments *given, unsigned commands, struct arguments *found,
                       struct fault *fault);
