/* JSON as people write it, with comments and trailing commas, and the line of each value. */
#pragma once

#include <jansson.h>

#include "core/base/fault.h"
#include "core/base/map.h"

struct json_file {
    json_t *root;
    struct map lines; /* by the address of a key, or of an object in an array */
};

/* Does no I/O: `path` is for errors, which quote no value. Release the file also after a failure.
 */
bool json_file_parse(struct bytes text, const char *path, struct json_file *file,
                     struct fault *fault);
void json_file_release(struct json_file *file);
/* `item` is a key as json_object_foreach gives it, or an object of the file. */
unsigned json_file_line(const struct json_file *file, const void *item);
