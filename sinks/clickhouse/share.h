/* The sink's state: the warehouse, its tables, and each source table's share of one. */
#pragma once

#include "core/base/map.h"
#include "core/forward/sink_mirror.h"
#include "sinks/clickhouse/binding.h"

struct warehouse {
    struct sink sink;
    const struct sink_options *options;
    struct endpoint *endpoint;
    struct records records;
    struct map sites; /* by quoted name */
    struct map zones;
    bool repairs;            /* for verify, not for a forward */
    uint64_t holder_version; /* what an earlier holder of the lease may yet write stays below it */
    uint64_t next_copy;
    bool wrote; /* since the last flush */
    /* Those with rows held back. */
    struct relation **holders;
    size_t holder_count;
    size_t held_bytes;
    /* Room for verify. */
    struct buffer row;
    struct buffer handle;
};

/* A table that readers use. Merged sources share one. */
struct site {
    struct relation live;
    struct relation staging;
    struct relation draft; /* a table in the making */
    bool claimed;
    bool own;        /* rowtap made it, and may alter, replace and drop it */
    json_int_t era;  /* of the claim: marks of another are void */
    json_t *columns; /* an object: the names that MySQL's tables were last known to have */
    bool filled;     /* has rows, live or not */
    uint64_t newest; /* the highest version known to have been written there */
    uint64_t repair_version;
};

struct share {
    struct warehouse *warehouse;
    const struct target *target;
    struct site *site;
    const char *source;   /* "db.table" */
    const char *own_rows; /* " AND" a condition for its rows, or "" */
    json_t *mark;
    /* During a copy in place, rows up to this version are the old ones. */
    bool sweeps;
    uint64_t old_version;
    uint64_t first_copy; /* the lowest _copy among the new ones */
    struct binding binding;
    /* For verify. */
    struct table *unfit; /* held: a definition whose rows the place cannot have */
    uint64_t scanned;    /* the live table's description at the last scan */
    struct arena arena;
};

static inline struct warehouse *warehouse_of(struct sink *sink)
{
    return (struct warehouse *)sink;
}

/* A table that is rowtap's and one source's is replaced by a new copy. Others are rewritten. */
static inline bool share_is_replaceable(const struct share *share)
{
    return !share->target->merged && (share->site->own || !share->site->live.exists);
}

/* Where its writes go just now. */
static inline struct relation *share_relation(const struct share *share)
{
    return share->target->staged && !share->sweeps ? &share->site->staging : &share->site->live;
}

/* With no key, a copy in place cannot overwrite the old rows, so it hides its own until it ends.
 * A constraint must see each row as it will be. */
static inline bool share_holds_back(const struct share *share)
{
    return share->sweeps && share->site->live.is_keyless && !share->site->live.has_constraints;
}

struct share *share_of(struct sink *sink, struct target *target);
void share_forget(struct sink *sink, struct target *target);
void site_free(void *pointer);

bool share_inspect(struct share *share, struct holding *holding, struct fault *fault);
/* Sets `filled`, and raises `newest`. */
bool share_measure(struct share *share, uint64_t *highest, struct fault *fault);
/* Live ones. `condition` is as `own_rows`. */
bool share_has_rows(struct share *share, const char *condition, bool *found, struct fault *fault);
/* Binds the table, or with NULL only what a mark keeps, to `relation`. The result lasts until the
 * next call.
 */
struct binding *share_bind(struct share *share, struct relation *relation, struct table *table,
                           struct fault *fault);

/* These put records, which the caller sends. */

/* `next` is a table that is about to take the live one's place, or NULL. */
void share_put_claim(struct share *share, const struct relation *next);
/* NULL takes the mark off. */
void share_put_mark(struct share *share, json_t *mark);
void share_put_sweep(struct share *share, bool sweeps, uint64_t old_version);
