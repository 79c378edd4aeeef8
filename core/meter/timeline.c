#include "core/meter/timeline.h"

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/memory.h"

enum {
    BUCKET_COUNT = 4096,
    LARGE_MINIMUM_BYTES = 100 * 1000,
    LARGE_TIMES_AVERAGE = 20,
    LARGE_PART_OF_LARGEST = 10,
};

/* A position, with its file's name kept once. */
struct spot {
    const char *file;
    uint64_t offset;
};

struct bucket {
    uint64_t bytes;
    uint64_t rows;
    uint64_t largest_bytes;
    struct spot largest;
    struct spot ddl;   /* the first, if any */
    struct spot first; /* the file is NULL while it is empty */
    struct spot last;
};

/* A ring: a second belongs to bucket (second >> shift) % BUCKET_COUNT. */
struct timeline {
    struct bucket *buckets; /* NULL before the first second */
    unsigned shift;
    int64_t first_second;
    int64_t last_second;
    uint64_t transactions;
    uint64_t bytes;
    uint64_t largest_bytes;
    struct map files;
    const char *file; /* the one used last */
};

struct timeline *timeline_new(void)
{
    return memory_new(1, sizeof(struct timeline));
}

void timeline_free(struct timeline *timeline)
{
    map_release(&timeline->files, free);
    free(timeline->buckets);
    free(timeline);
}

static bool is_before(struct spot left, struct spot right)
{
    if (left.file == right.file)
        return left.offset < right.offset;
    return position_compare_files(left.file, right.file) < 0;
}

static void merge(struct bucket *sum, const struct bucket *part)
{
    if (!part->first.file)
        return;
    if (!sum->first.file || is_before(part->first, sum->first))
        sum->first = part->first;
    if (!sum->last.file || is_before(sum->last, part->last))
        sum->last = part->last;
    sum->bytes += part->bytes;
    sum->rows += part->rows;
    if (!sum->ddl.file)
        sum->ddl = part->ddl;
    if (part->largest_bytes > sum->largest_bytes) {
        sum->largest_bytes = part->largest_bytes;
        sum->largest = part->largest;
    }
}

static struct bucket *bucket_at(struct bucket *buckets, int64_t number)
{
    return &buckets[(uint64_t)number % BUCKET_COUNT];
}

static void widen(struct timeline *timeline)
{
    struct bucket *wider = memory_new(BUCKET_COUNT, sizeof *wider);
    for (int64_t number = timeline->first_second >> timeline->shift;
         number <= timeline->last_second >> timeline->shift; number++)
        merge(bucket_at(wider, number >> 1), bucket_at(timeline->buckets, number));
    free(timeline->buckets);
    timeline->buckets = wider;
    timeline->shift++;
}

void timeline_reach(struct timeline *timeline, int64_t second)
{
    if (!timeline->buckets) {
        timeline->buckets = memory_new(BUCKET_COUNT, sizeof *timeline->buckets);
        timeline->first_second = second;
        timeline->last_second = second;
    }
    int64_t first = second < timeline->first_second ? second : timeline->first_second;
    int64_t last = second > timeline->last_second ? second : timeline->last_second;
    while ((last >> timeline->shift) - (first >> timeline->shift) >= BUCKET_COUNT)
        widen(timeline);
    timeline->first_second = first;
    timeline->last_second = last;
}

static struct spot spot_of(struct timeline *timeline, const struct position *position)
{
    if (!timeline->file || strcmp(timeline->file, position->file) != 0) {
        char *file = map_get(&timeline->files, bytes_of_text(position->file));
        if (!file) {
            file = memory_text(position->file);
            map_put(&timeline->files, bytes_of_text(file), file);
        }
        timeline->file = file;
    }
    return (struct spot){ timeline->file, position->offset };
}

void timeline_add(struct timeline *timeline, int64_t second, const struct position *start,
                  const struct tally *tally)
{
    timeline_reach(timeline, second);
    struct bucket *bucket = bucket_at(timeline->buckets, second >> timeline->shift);
    struct spot spot = spot_of(timeline, start);
    if (bucket->first.file && !is_before(bucket->last, spot) && !is_before(spot, bucket->first))
        return;
    struct bucket one = {
        .bytes = tally->bytes,
        .rows = tally_rows(tally),
        .largest_bytes = tally->bytes,
        .largest = spot,
        .ddl = tally->ops[OP_DDL] + tally->ops[OP_TRUNCATE] > 0 ? spot : (struct spot){},
        .first = spot,
        .last = spot,
    };
    merge(bucket, &one);
    timeline->transactions++;
    timeline->bytes += tally->bytes;
    if (tally->bytes > timeline->largest_bytes)
        timeline->largest_bytes = tally->bytes;
}

/* Far above the average of the others, and comparable to the very largest. */
static bool stands_out(const struct timeline *timeline, uint64_t bytes)
{
    if (bytes < LARGE_MINIMUM_BYTES || bytes < timeline->largest_bytes / LARGE_PART_OF_LARGEST)
        return false;
    uint64_t others = timeline->transactions - 1;
    return others == 0 || bytes / LARGE_TIMES_AVERAGE >= (timeline->bytes - bytes) / others;
}

static struct position position_of(struct spot spot)
{
    return position_at(spot.file ? spot.file : "", spot.offset);
}

static struct timeline_cell cell_of(const struct timeline *timeline, int64_t from, int64_t until)
{
    struct bucket sum = {};
    for (int64_t number = from; number < until; number++)
        merge(&sum, bucket_at(timeline->buckets, number));
    bool has_large = stands_out(timeline, sum.largest_bytes);
    int64_t busy = from;
    for (; busy + 1 < until; busy++) {
        const struct bucket *bucket = bucket_at(timeline->buckets, busy);
        if (has_large ? bucket->largest_bytes == sum.largest_bytes
                      : (sum.ddl.file ? bucket->ddl : bucket->first).file != nullptr)
            break;
    }
    int64_t width = INT64_C(1) << timeline->shift;
    double seconds = (double)((until - from) * width);
    return (struct timeline_cell){
        .start_us = from * width * SECOND_US,
        .end_us = until * width * SECOND_US,
        .bytes_a_second = (double)sum.bytes / seconds,
        .rows_a_second = (double)sum.rows / seconds,
        .has_ddl = sum.ddl.file != nullptr,
        .has_large = has_large,
        .first = position_of(sum.first),
        .busy_us = busy * width * SECOND_US,
        .marked = position_of(has_large ? sum.largest : sum.ddl),
    };
}

size_t timeline_read(const struct timeline *timeline, struct timeline_cell *cells, size_t limit)
{
    if (!timeline->buckets)
        return 0;
    int64_t first = timeline->first_second >> timeline->shift;
    int64_t used = (timeline->last_second >> timeline->shift) - first + 1;
    int64_t count = used < (int64_t)limit ? used : (int64_t)limit;
    for (int64_t i = 0; i < count; i++)
        cells[i] = cell_of(timeline, first + i * used / count, first + (i + 1) * used / count);
    return (size_t)count;
}
