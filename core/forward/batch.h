/* Writes to one table, folded so that each key has only its last state. Zeroed, it is empty. */
#pragma once

#include "core/binlog/position.h"
#include "core/forward/sink_mirror.h"

struct batch {
    struct table *table; /* held: the shaped table of every write */
    struct write *writes;
    struct batch_key *keys; /* beside each write */
    size_t count;
    size_t capacity;
    uint32_t *slots; /* an open hash table of indexes into `writes`, plus one */
    size_t slot_count;
    struct arena arena;
    struct buffer scratch;
    const char *file;
};

/* Copies the values. All of a batch's rows have one table. WRITE_ADD and WRITE_REMOVE mean one
 * copy. */
void batch_fold(struct batch *batch, enum write_kind kind, struct table *table,
                const struct value *values, const struct position *at);
/* Adds a row whose key is known not to be in the batch. Nothing may be folded in after it. */
void batch_append(struct batch *batch, struct table *table, const struct value *values,
                  const struct position *at);
/* Drops the writes that came to nothing. Only batch_release may follow. */
void batch_seal(struct batch *batch);
size_t batch_bytes(const struct batch *batch);
/* Leaves it empty and usable. */
void batch_release(struct batch *batch);
