/* Java's properties files. Text that is valid UTF-8 is taken as such, and any other as ISO-8859-1,
 * as Java takes all. */
#pragma once

#include "core/base/arena.h"
#include "core/base/fault.h"
#include "core/base/map.h"

struct property {
    const char *key;
    const char *value; /* trimmed, as Canal trims it */
    unsigned line;
    bool used; /* for the caller */
    struct property *next;
};

/* Zeroed, it is empty. */
struct properties {
    struct property *first; /* each key once, with its last value */
    struct map by_key;
    struct arena arena;
};

/* Does no I/O. A fault starts with "line N" and quotes no value. Release also after a failure. */
bool properties_parse(struct bytes text, struct properties *properties, struct fault *fault);
/* NULL when there is none. */
struct property *properties_find(const struct properties *properties, const char *key);
void properties_release(struct properties *properties);
