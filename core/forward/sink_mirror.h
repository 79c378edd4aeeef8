/* A destination that holds each table's present rows. The forward decides what must happen to them;
 * the sink does it. Every function is done, in order, by the time a later one takes effect, and is
 * durable after `flush`: if the destination may have lost an earlier write, as in an election, fail
 * with FAULT_RETRY. All arguments are borrowed for the call. */
#pragma once

#include "core/forward/sink.h"

/* One source table's share of the destination. Its address and names are fixed until `close`. */
struct target {
    const char *db; /* after routes */
    const char *name;
    const char *source_db;
    const char *source_name;
    /* Other tables may go to the same place: a row's identity includes the source's names, and no
     * function here may touch the rows of another source. */
    bool merged;
    /* Between `stage` and `publish`: `write` and `unlink` go to the staging area. */
    bool staged;
    void *sink_data; /* the sink's own, NULL at first; see `forget` */
};

enum write_kind {
    WRITE_INSERT,  /* most likely new. If the key is there after all, replace that row */
    WRITE_REPLACE, /* most likely there. If not, insert it */
    WRITE_PATCH,   /* set the values that are not absent; do nothing if the key is not there */
    WRITE_DELETE,  /* only the key's values are sure to be present; it may not be there */
    /* For a table with no key, which is a multiset. The sink gives each row an identity of its
     * choice, by which it can find rows from their `digest`. These two are never repeated. */
    WRITE_ADD,    /* `copies` more of this row */
    WRITE_REMOVE, /* `copies` fewer, or as many as there are */
};

enum { DIGEST_SIZE = 16 };
/* A forward's versions are at least this far apart. A repair takes the next number after the
 * highest in the place, so that it beats what it saw there and loses to what comes later. */
enum { MIRROR_VERSION_STEP = 1000 };

struct write {
    enum write_kind kind;
    bool copied; /* a WRITE_INSERT of a table's copy */
    /* Shaped. Skip its hidden columns. The writes of one call agree in the names, order and types
     * of the other columns and in the key, but their tables may be different objects. */
    struct table *table;
    struct value *values;  /* one for each column */
    const uint8_t *digest; /* WRITE_ADD and WRITE_REMOVE: see mirror_digest */
    uint64_t copies;
    const char *file; /* where the newest change to it is in the log */
    uint64_t offset;
};

/* What the destination has for a target. */
struct holding {
    bool empty;   /* none of this source's rows */
    bool foreign; /* the place has rows, and rowtap did not make or adopt it */
    bool staged;  /* a staging area is there */
    /* The highest that any row there has, if the destination keeps versions. */
    uint64_t version;
    json_t *mark; /* as last given to `mark`, as a new reference; NULL if none, or if the place has
                     since been dropped */
};

/* Rows that a foreign key deleted or orphaned: those whose `columns` equal one of the tuples. */
struct unlink {
    const char *const *columns;
    size_t column_count;
    const struct value *tuples; /* tuple_count times column_count, each VALUE_INT or VALUE_UINT */
    size_t tuple_count;
    bool set_null; /* set those columns to NULL rather than delete the rows */
};

/* Columns outside the key were added, dropped, renamed or moved, and no value changed. Two columns
 * may have swapped names. */
struct reshape {
    struct table *before; /* both are shaped */
    struct table *after;
    const int *origins; /* for each column of `after`, its index in `before`, or -1 */
    const struct value
        *fills; /* for each of the latter, the value of every row: NULL, an integer or text */
};

struct sink_mirror {
    /* Changes nothing. Comes first for each target, and may come again. `*holding` starts zeroed.
     */
    bool (*inspect)(struct sink *sink, struct target *target, struct holding *holding,
                    struct fault *fault);
    /* Makes the place if it is not there, fit for `table`, and records that it is rowtap's. Comes
     * before the first write that is not staged, and again after the definition changes. */
    bool (*prepare)(struct sink *sink, struct target *target, struct table *table,
                    struct fault *fault);
    /* Keeps a small object for each of these prepared targets: who wrote it, and up to where. */
    bool (*mark)(struct sink *sink, struct target *const *targets, size_t count, json_t *mark,
                 struct fault *fault);
    /* No key comes twice in a call, so order is free. Readers should see the rows without waiting
     * for a flush, unless small writes harm the destination. `version` is higher than in any
     * earlier call for this target, through restarts, failovers and copies. */
    bool (*write)(struct sink *sink, struct target *target, const struct write *writes,
                  size_t count, uint64_t version, struct fault *fault);
    /* Removes the source's rows, and its staging area if any. With `drop`, also the place itself
     * unless it is merged, and the mark. There may be nothing to remove. */
    bool (*clear)(struct sink *sink, struct target *target, bool drop, uint64_t version,
                  struct fault *fault);
    /* Makes an empty staging area for rows of `table`, discarding any old one. It must outlast the
     * process: a copy resumes with `staged` set and no call to this. */
    bool (*stage)(struct sink *sink, struct target *target, struct table *table,
                  struct fault *fault);
    /* The staged rows take the place of the source's rows, and the place is then as after
     * `prepare`. Readers never miss a row that is in both. It is not repeated after a failure. */
    bool (*publish)(struct sink *sink, struct target *target, struct table *table, uint64_t version,
                    struct fault *fault);
    /* Optional: frees `sink_data`. Comes before `close`. */
    void (*forget)(struct sink *sink, struct target *target);

    /* Optional: how much memory a backlog's writes may take while they wait to be folded. */
    size_t fold_bytes;

    /* Each of the rest is optional and saves reading MySQL again. None is repeated after a failure.
     * Where there is `done`, leaving it false with nothing changed has the table copied instead. */

    bool patches; /* it takes WRITE_PATCH */
    /* Gives the rows of one unmerged target to another, in place of any that it has. */
    bool (*rename)(struct sink *sink, struct target *from, struct target *to, bool *done,
                   struct fault *fault);
    bool (*reshape)(struct sink *sink, struct target *target, const struct reshape *reshape,
                    bool *done, struct fault *fault);
    bool (*unlink)(struct sink *sink, struct target *target, const struct unlink *unlink,
                   uint64_t version, struct fault *fault);

    const struct mirror_reader *reader; /* see sink_reader.h */
};

/* Whether rows of this shaped table have a key, rather than being a multiset. */
bool mirror_has_key(const struct table *table);
/* Equal for rows whose visible values are equal, bit for bit. `scratch` is overwritten. */
void mirror_digest(const struct table *table, const struct value *values, struct buffer *scratch,
                   uint8_t digest[DIGEST_SIZE]);
/* As sink_reject_row. */
bool sink_reject_write(const struct sink_options *options, const struct target *target,
                       const struct write *write, const char *reason, struct fault *fault);
