/* Which columns updates change most. It needs decoded rows, so it is apart from the meter.
 * For one thread. */
#pragma once

#include "core/stream/row.h"

struct column_count {
    const char *name; /* lasts as long as the tally */
    uint64_t updates;
};

struct column_ranking {
    uint64_t updates;             /* of the table */
    struct column_count *columns; /* those that changed, most often first; the caller frees it */
    size_t count;
};

struct column_tally *column_tally_new(void);
void column_tally_free(struct column_tally *tally);
/* Counts it for that table, which must be the same for all rows of a definition. Ignores all but
 * updates. */
void column_tally_add(struct column_tally *tally, const char *db, const char *name,
                      const struct row *row);
struct column_ranking column_tally_rank(const struct column_tally *tally, const char *db,
                                        const char *name);
