/* Writes SQL that reverses changes, and never runs it. It reads the log up to now, and sets apart
 * the changes that later ones have built on. Memory is bounded; the rest is in temporary files. */
#pragma once

#include "core/rules/rules.h"
#include "core/stream/stream.h"

/* One change: where its transaction starts, and its number within that. */
struct undo_bound {
    struct position position;
    uint64_t row;
};

struct undo_options {
    struct stream_options stream; /* its `from` and `until` are the selection's */
    struct rules *rules;
    /* Optional: the selection is narrowed to these changes and those between them. */
    const struct undo_bound *first;
    const struct undo_bound *last;
    const char *db; /* optional: and to this table */
    const char *name;
};

struct undo_summary {
    uint64_t undone;
    uint64_t set_apart;
    uint64_t irreversible; /* statements in the selection */
    bool cascades;         /* foreign keys changed rows that are not in the log */
};

/* Does all the work but for handing the text over, so a refusal comes before any of it. */
struct undo *undo_prepare(const struct undo_options *options, struct fault *fault);
void undo_free(struct undo *undo);
const struct undo_summary *undo_summary(const struct undo *undo);
/* Hands over the SQL, piece by piece. */
bool undo_write(struct undo *undo,
                bool (*write)(void *context, struct bytes piece, struct fault *fault),
                void *context, struct fault *fault);
/* "1,204 changes to undo; 3 set apart, as changed again later" */
void undo_describe(const struct undo_summary *summary, struct buffer *text);
