/* All that a forward needs to go on where it left off, and its stored form: a JSON document with a
 * version and a checksum. */
#pragma once

#include <jansson.h>

#include "core/forward/state.h"

enum { SERIES_TEXT_SIZE = 17 };

/* A place among the changes, which may be inside a transaction. It holds its references. */
struct point {
    json_t *bookmark;
    uint64_t serial; /* of the last change before the bookmark */
    uint64_t skip;   /* changes after the bookmark that are delivered, counted before any filter */
    uint32_t failovers; /* the stream's, at the bookmark */
    json_t *delivery;   /* the log's or the mirror's own state; NULL until it has begun */
};

/* Zeroed, there is none. */
struct checkpoint {
    char series[SERIES_TEXT_SIZE];
    bool as_log;
    uint32_t guards; /* the guards_digest of rules that have been checked */
    uint32_t rules;  /* the rules_digest of the forward that saved it; 0 if unknown */
    struct point point;
    json_t *sink; /* the sink's own state, or NULL */
};

struct point point_copy(const struct point *point);
void point_release(struct point *point);

/* Begins a new series at the bookmark, whose reference it takes. */
void checkpoint_start(struct checkpoint *checkpoint, json_t *bookmark, bool as_log);
/* Replaces `*checkpoint` by what the store has, which may be none. */
bool checkpoint_load(struct checkpoint *checkpoint, struct state *state, struct fault *fault);
bool checkpoint_save(const struct checkpoint *checkpoint, struct state *state, struct fault *fault);
void checkpoint_release(struct checkpoint *checkpoint);
