/* Finds the rows on which two sides differ, from their fingerprints in any order. Fingerprints go
 * to a spill and into one of many checksums; only those under a checksum that is off are read back.
 * Zeroed, it is empty and ready. */
#pragma once

#include "core/base/spill.h"
#include "core/forward/sink_reader.h"

enum tally_side {
    SIDE_SOURCE,
    SIDE_MIRROR,
    SIDE_LOG, /* the row was changed meanwhile */
};

struct tally {
    struct spill records;
    struct tally_bucket *buckets;
    struct buffer record;
};

struct mismatch {
    uint8_t identity[DIGEST_SIZE];
    uint64_t counts[SIDE_LOG + 1];
    uint64_t contents[SIDE_LOG + 1];
    struct bytes source_handle;
    struct bytes *mirror_handles; /* of many copies, only some */
    size_t mirror_handle_count;
};

bool tally_add(struct tally *tally, enum tally_side side, const struct fingerprint *fingerprint,
               struct fault *fault);
bool tally_agrees(const struct tally *tally);
bool tally_visit(struct tally *tally,
                 bool (*visit)(void *context, const struct mismatch *mismatch, struct fault *fault),
                 void *context, struct fault *fault);
/* Leaves it empty and usable. */
void tally_release(struct tally *tally);
