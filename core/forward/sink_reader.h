/* What a mirror's sink supplies so that verify.h can read it back. Targets come after `inspect`,
 * and tables are shaped. */
#pragma once

#include "core/forward/sink_mirror.h"

/* One row, either as the mirror has it or as it should. */
struct fingerprint {
    /* A hash of the key. In a table with no key, of all that makes two rows copies of one. */
    uint8_t identity[DIGEST_SIZE];
    uint64_t content;    /* a hash that is equal when the mirror's row is right */
    struct bytes handle; /* the sink's own way to find the row; borrowed until the next one */
};

struct fingerprint_taker {
    bool (*take)(void *context, const struct fingerprint *fingerprint, struct fault *fault);
    void *context;
};

struct mirror_reader {
    /* For the row that these values would become. `identity` needs only those of the key. */
    void (*expect)(struct sink *sink, struct target *target, struct table *table,
                   const struct value *values, struct fingerprint *fingerprint);
    /* Each of the source's rows that the mirror has, in any order. `table` is NULL if MySQL no
     * longer has it, here and in `describe`. */
    bool (*scan)(struct sink *sink, struct target *target, struct table *table,
                 const struct fingerprint_taker *taker, struct fault *fault);
    /* Adds "id=7". */
    void (*describe)(struct sink *sink, struct target *target, struct table *table,
                     struct bytes handle, struct buffer *out);
    /* By handles from `scan`. */
    bool (*remove)(struct sink *sink, struct target *target, const struct bytes *handles,
                   size_t count, uint64_t version, struct fault *fault);
    /* Takes the mark off, so that the forward copies the table again. */
    bool (*unmark)(struct sink *sink, struct target *target, struct fault *fault);
    /* Optional: visits the source's names of each place that has a mark. */
    bool (*list)(struct sink *sink, void (*visit)(void *context, const char *db, const char *name),
                 void *context, struct fault *fault);
    /* Optional: sets `*report` to that forward's last heartbeat, as a new reference, or to NULL.
     * Without it, no forward is taken to be running. */
    bool (*report)(struct sink *sink, const char *forward, json_t **report, struct fault *fault);
};
