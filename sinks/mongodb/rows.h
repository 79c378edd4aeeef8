/* A mirror's writes, as documents in their home. */
#pragma once

#include "sinks/mongodb/home.h"

bool rows_write(struct home *home, const struct write *writes, size_t count, struct fault *fault);
