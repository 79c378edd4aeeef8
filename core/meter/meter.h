/* Counts changes without decoding them: totals and rates for each table, a timeline, and the
 * largest transactions. Time is commit time, so rates are right in a replay too.
 * One thread at a time: to share it, hold a lock for a batch of changes or for one of the reading
 * calls, which only copy. What they give is then used, and sorted, with no lock. */
#pragma once

#include "core/meter/largest.h"
#include "core/meter/timeline.h"
#include "core/stream/stream.h"

enum { METER_HISTORY_SECONDS = 60 };

struct meter_rates {
    double inserts;
    double updates;
    double deletes;
    double bytes;
};

struct meter_line {
    const struct meter_table *table; /* its identity. These three last as long as the meter */
    const char *db;
    const char *name; /* empty for statements that name no table */
    struct tally total;
    struct meter_rates rate; /* a second, over the last few whole seconds */
};

/* Zeroed, it is empty and ready. */
struct meter_view {
    struct meter_line *lines; /* the caller may remove some before sorting */
    size_t count;
    struct tally total; /* of all tables */
    struct meter_rates rate;
    uint64_t transactions;
    int64_t first_us; /* commit times; 0 before the first change */
    int64_t last_us;
};

enum meter_order {
    METER_BY_NAME,
    METER_BY_INSERT_RATE,
    METER_BY_UPDATE_RATE,
    METER_BY_DELETE_RATE,
    METER_BY_BYTE_RATE,
    METER_BY_ROWS,
    METER_BY_BYTES,
};

struct meter *meter_new(void);
void meter_free(struct meter *meter);

void meter_add(struct meter *meter, const struct change *change);
/* Call for each STREAM_COMMIT. */
void meter_commit(struct meter *meter, const struct transaction *transaction);
/* Call for STREAM_IDLE: at the live end time goes on, so idle tables fall to zero. */
void meter_idle(struct meter *meter, const struct stream_status *status);
/* Call for STREAM_END: the last second is complete. */
void meter_end(struct meter *meter);
/* Call after a seek. Totals and rates start again; the timeline and the largest transactions stay,
 * and do not count twice what is read twice. */
void meter_restart(struct meter *meter);

/* Replaces the view's contents with each table that has had a change, in no order. */
void meter_read(const struct meter *meter, struct meter_view *view);
/* The table's bytes in each of the last whole seconds, oldest first. */
void meter_read_history(const struct meter *meter, const struct meter_table *table,
                        float bytes[METER_HISTORY_SECONDS]);
const struct timeline *meter_timeline(const struct meter *meter);
const struct largest *meter_largest(const struct meter *meter);

/* Largest first, and names from A to Z. Ties go by total bytes, then by name. */
void meter_view_sort(struct meter_view *view, enum meter_order order, bool reversed);
/* The line's part, from 0 to 1, of the bytes a second; of the total bytes when the order is by a
 * total. */
double meter_view_share(const struct meter_view *view, const struct meter_line *line,
                        enum meter_order order);
void meter_view_release(struct meter_view *view);

/* How long ago the last transaction read was committed; 0 at the live end and before the first. */
int64_t meter_lag_us(const struct stream_status *status);
