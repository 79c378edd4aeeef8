/* Activity over all the time read, in a fixed number of buckets that widen as the range grows.
 * Part of a meter. */
#pragma once

#include "core/meter/tally.h"

struct timeline_cell {
    int64_t start_us;
    int64_t end_us;
    double bytes_a_second;
    double rows_a_second;
    bool has_ddl;
    bool has_large;        /* a transaction that stands out by its size */
    struct position first; /* of its first transaction; the file is "" when it has none */
    int64_t busy_us;       /* a time in it that stays with its mark as the cells are divided anew */
    struct position marked; /* of that large one, or else its first DDL; likewise */
};

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline);
/* A transaction that was added before is ignored. */
void timeline_add(struct timeline *timeline, int64_t second, const struct position *start,
                  const struct tally *tally);
/* Stretches the range to a second in which nothing happened. */
void timeline_reach(struct timeline *timeline, int64_t second);
/* Divides the range among at most `limit` cells, oldest first, and returns how many: fewer while
 * the range has fewer seconds. */
size_t timeline_read(const struct timeline *timeline, struct timeline_cell *cells, size_t limit);
