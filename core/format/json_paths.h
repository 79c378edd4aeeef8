/* Where two JSON documents differ, found in their text with no tree. */
#pragma once

#include "core/base/buffer.h"

struct json_difference {
    struct bytes path;   /* ".address.city", ".tags[2]"; empty for the whole document */
    struct bytes before; /* JSON text; `data` is NULL where the path does not exist */
    struct bytes after;
};

/* Visits the deepest paths that differ, and returns how many there are. Returns 0, with no visit,
 * unless both texts are documents of the same kind and of a size that can be compared quickly. */
size_t json_paths_compare(struct bytes before, struct bytes after,
                          void (*visit)(void *context, const struct json_difference *difference),
                          void *context);
