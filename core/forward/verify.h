/* Compares a mirror with MySQL row by row, in bounded memory, and mends what differs.
 *
 * While the forward runs, the two sides are read at different moments. A difference then counts
 * only if the log has no change to that row since the forward's checkpoint, and it is still the
 * same once the forward has caught up. The others are changes in flight. */
#pragma once

#include "core/forward/forward.h"

enum difference_kind {
    DIFFERENCE_MISSING, /* from the mirror */
    DIFFERENCE_EXTRA,
    DIFFERENCE_UNEQUAL,
    DIFFERENCE_KIND_COUNT,
};

/* Its texts are untrusted. */
struct difference {
    enum difference_kind kind;
    const char *db; /* the source's names */
    const char *name;
    struct bytes key; /* "id=7", after masks */
    uint64_t copies;  /* above 1 only in a table with no key */
};

struct verify_totals {
    uint64_t tables;
    uint64_t rows; /* in MySQL */
    uint64_t found[DIFFERENCE_KIND_COUNT];
    uint64_t in_flight;
    uint64_t remaining; /* of those found: all, unless they were repaired */
};

struct verify_options {
    const struct forward_options *forward; /* as the mirror's forward has them */
    bool repair;
    struct cancel *cancel;
    /* Returns false to fail. */
    bool (*found)(void *context, const struct difference *difference, struct fault *fault);
    void *context;
};

/* True if every selected table was compared, whatever was found. `*totals` starts zeroed. */
bool verify_run(const struct verify_options *options, struct verify_totals *totals,
                struct fault *fault);
