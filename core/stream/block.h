/* Changes kept past their stream, still encoded, many to one allocation. One thread adds to a
 * block, while others read the slots that it has told them of. */
#pragma once

#include "core/stream/change.h"

/* Names one change, in any stream. */
struct change_id {
    struct position start; /* of its transaction; the file is "" for no change */
    uint64_t row;
};

/* Where a change is read into. Zero it before use, and again after any block is released. */
struct kept_change {
    struct change change;
    struct transaction transaction;
    const struct block_event *event; /* the same for neighbours from one event */
};

/* Has room for `first`, if that is given, however large it is. Held once. */
struct block *block_new(size_t bytes, const struct change *first);
struct block *block_hold(struct block *block);
/* Takes NULL. */
void block_release(struct block *block);
/* Empties it for reuse; false if someone else holds it too. */
bool block_clear(struct block *block);

/* False when there is no room. */
bool block_add(struct block *block, const struct change *change);
/* The change borrows from the block and from `kept`. Its table is the settled one. */
const struct change *block_read(const struct block *block, uint32_t slot, struct kept_change *kept);

size_t block_size(const struct block *block);
size_t block_slot_limit(const struct block *block);
/* Both are for the thread that adds. */
uint32_t block_count(const struct block *block);
size_t block_room(const struct block *block);

struct change_id change_id_of(const struct change *change);
/* Log order, like strcmp. */
int change_id_compare(const struct change *change, const struct change_id *id);
