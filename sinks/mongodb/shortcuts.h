/* Changes to many documents that MongoDB can make by itself, which saves reading MySQL again. See
 * sink_mirror.h for what each means. */
#pragma once

#include "sinks/mongodb/home.h"

bool shortcut_unlink(struct home *home, const struct unlink *unlink, struct fault *fault);
bool shortcut_reshape(struct home *home, const struct reshape *reshape, bool *done,
                      struct fault *fault);
bool shortcut_rename(struct home *from, struct home *to, bool *done, struct fault *fault);
