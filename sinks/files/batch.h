/* The changes since the last flush, sorted into a draft for each folder, in bounded memory. */
#pragma once

#include "core/binlog/table_cache.h"
#include "sinks/files/layout.h"
#include "sinks/files/scribe.h"

/* Set the first five, and zero the rest. */
struct file_batch {
    const struct layout *layout;
    struct compressor *compressor;
    struct publisher *publisher;
    struct formatter *formatter;
    struct scribe *scribe; /* free it before the batch is released */

    struct map drafts; /* by folder */
    struct table_cache tables;
    int64_t cached_day; /* which the drafts in `tables` are for */
    struct draft *in_transaction;
    struct buffer folder;
    size_t numbered;
    size_t held_bytes;
    uint64_t most_rows; /* in any one draft */
    int64_t first_us;   /* the commit time of its first change */
};

bool file_batch_write(struct file_batch *batch, const struct row *row, struct fault *fault);
/* The transaction is complete. */
void file_batch_commit(struct file_batch *batch);
/* Seals the drafts, hands them to the publisher, and starts the next batch. */
bool file_batch_end(struct file_batch *batch, struct fault *fault);
void file_batch_release(struct file_batch *batch);
