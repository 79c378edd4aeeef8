/* Reads definitions from a script, such as the output of mysqldump --no-data. */
#pragma once

#include "core/base/listener.h"
#include "core/schema/schema.h"

/* `server` has what is known of the server. Tables that the file puts in no database go in the one
 * with the empty name. */
bool schema_load_file(struct schema *schema, const char *path, const struct dialect *server,
                      const struct listener *listener, struct fault *fault);
