/* The definitions that follow from reading the log before the stream's start, with what the
 * history knows along the way. Zeroed, it is empty and ready. */
#pragma once

#include "core/stream/names_history.h"

struct past {
    bool folds_names;
    struct schema schema;
    struct position until; /* where the schema holds; no file before the first reading */
    const struct anchor *anchors;
    size_t anchor_count; /* that are still to come */
};

/* Brings the schema to `at`. No DDL lies between `last_ddl` and there. */
bool past_advance(struct past *past, struct log *log, struct history *history,
                  const struct position *at, const struct position *last_ddl,
                  const struct listener *listener, struct fault *fault);
