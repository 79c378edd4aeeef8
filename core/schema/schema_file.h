/* Reads definitions from a script, such as the output of mysqldump --no-data. */
#pragma once

#include "core/base/listener.h"
#include "core/schema/schema.h"

/* Tables that the file puts in no database go in the one with the empty name. */
bool schema_load_file(struct schema *schema, const char *path, bool folds_names,
                      const struct listener *listener, struct fault *fault);
