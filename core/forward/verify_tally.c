#include "core/forward/verify_tally.h"

#include <xxhash.h>

#include "core/base/map.h"
#include "core/base/memory.h"

enum {
    BUCKET_COUNT = 1 << 16,
    SLICE_BYTES = 16 << 20, /* of records read back at once, with what it takes to hold them */
    HOLDING_BYTES = 120,
    MOST_HANDLES = 1024,
};

struct tally_bucket {
    uint64_t checksum;
    uint64_t bytes;
};

/* Its handle follows it. */
struct record {
    uint8_t identity[DIGEST_SIZE];
    uint64_t content;
    uint32_t handle_size;
    uint32_t side;
};

struct slice {
    size_t first_bucket;
    size_t end_bucket;
    struct map mismatches;
    struct arena arena;
};

static size_t bucket_of(const uint8_t identity[DIGEST_SIZE])
{
    return (size_t)identity[0] << 8 | identity[1];
}

bool tally_add(struct tally *tally, enum tally_side side, const struct fingerprint *fingerprint,
               struct fault *fault)
{
    if (!tally->buckets)
        tally->buckets = memory_new(BUCKET_COUNT, sizeof *tally->buckets);
    struct record record = { .content = fingerprint->content,
                             .handle_size = (uint32_t)fingerprint->handle.size,
                             .side = side };
    memcpy(record.identity, fingerprint->identity, DIGEST_SIZE);
    struct tally_bucket *bucket = &tally->buckets[bucket_of(record.identity)];
    uint64_t hash = XXH3_64bits_withSeed(record.identity, DIGEST_SIZE, record.content);
    if (side != SIDE_LOG)
        bucket->checksum += side == SIDE_SOURCE ? hash : -hash;
    bucket->bytes += record.handle_size + HOLDING_BYTES;
    tally->record.size = 0;
    buffer_add(&tally->record, &record, sizeof record);
    buffer_add_bytes(&tally->record, fingerprint->handle);
    return spill_add(&tally->records, buffer_bytes(&tally->record), fault);
}

bool tally_agrees(const struct tally *tally)
{
    for (size_t i = 0; tally->buckets && i < BUCKET_COUNT; i++) {
        if (tally->buckets[i].checksum)
            return false;
    }
    return true;
}

static void note(struct slice *slice, const struct record *record, struct bytes handle)
{
    struct bytes identity = bytes_of(record->identity, DIGEST_SIZE);
    struct mismatch *mismatch = map_get(&slice->mismatches, identity);
    if (!mismatch) {
        mismatch = arena_new(&slice->arena, 1, sizeof *mismatch);
        memcpy(mismatch->identity, record->identity, DIGEST_SIZE);
        map_put(&slice->mismatches, identity, mismatch);
    }
    mismatch->counts[record->side]++;
    mismatch->contents[record->side] = record->content;
    if (record->side == SIDE_SOURCE && !mismatch->source_handle.data)
        mismatch->source_handle = arena_copy(&slice->arena, handle);
    size_t count = mismatch->mirror_handle_count;
    if (record->side == SIDE_MIRROR && count < MOST_HANDLES) {
        mismatch->mirror_handles = memory_extend(mismatch->mirror_handles, count, sizeof handle);
        mismatch->mirror_handles[mismatch->mirror_handle_count++] =
            arena_copy(&slice->arena, handle);
    }
}

static bool read_slice(struct tally *tally, struct slice *slice, struct fault *fault)
{
    struct record record;
    for (uint64_t offset = 0; offset < spill_size(&tally->records);
         offset += sizeof record + record.handle_size) {
        struct bytes bytes;
        if (!spill_read(&tally->records, offset, sizeof record, &bytes, fault))
            return false;
        memcpy(&record, bytes.data, sizeof record);
        size_t bucket = bucket_of(record.identity);
        if (bucket < slice->first_bucket || bucket >= slice->end_bucket ||
            !tally->buckets[bucket].checksum)
            continue;
        if (!spill_read(&tally->records, offset, sizeof record + record.handle_size, &bytes, fault))
            return false;
        note(slice, &record, bytes_after(bytes, sizeof record));
    }
    return true;
}

/* Takes buckets from `first_bucket` on until it is full. False if none of them is off. */
static bool choose_slice(const struct tally *tally, struct slice *slice)
{
    uint64_t bytes = 0;
    size_t end = slice->first_bucket;
    for (; tally->buckets && end < BUCKET_COUNT && bytes < SLICE_BYTES; end++)
        bytes += tally->buckets[end].checksum ? tally->buckets[end].bytes : 0;
    slice->end_bucket = end;
    return bytes > 0;
}

static void free_handles(void *mismatch)
{
    free(((struct mismatch *)mismatch)->mirror_handles);
}

bool tally_visit(struct tally *tally,
                 bool (*visit)(void *context, const struct mismatch *mismatch, struct fault *fault),
                 void *context, struct fault *fault)
{
    bool done = true;
    for (struct slice slice = {}; done && choose_slice(tally, &slice);
         slice = (struct slice){ .first_bucket = slice.end_bucket }) {
        done = read_slice(tally, &slice, fault);
        size_t place = 0;
        for (struct map_entry *entry; done && (entry = map_next(&slice.mismatches, &place));) {
            const struct mismatch *found = entry->value;
            if (found->counts[SIDE_SOURCE] != found->counts[SIDE_MIRROR] ||
                found->contents[SIDE_SOURCE] != found->contents[SIDE_MIRROR])
                done = visit(context, found, fault);
        }
        map_release(&slice.mismatches, free_handles);
        arena_release(&slice.arena);
    }
    return done;
}

void tally_release(struct tally *tally)
{
    spill_release(&tally->records);
    buffer_release(&tally->record);
    free(tally->buckets);
    *tally = (struct tally){};
}
