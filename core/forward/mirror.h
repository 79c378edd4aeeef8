/* What the parts of a mirror's delivery share. docs/forwarding.md explains the method.
 *
 * Two rules keep it right. Rows read from the server may be newer than the stream, so the table is
 * unsettled until the stream passes them, and meanwhile takes only writes that converge when they
 * are repeated. And before a step that cannot be repeated, the checkpoint is made to say that the
 * table needs a copy. */
#pragma once

#include "core/forward/batch.h"
#include "core/forward/links.h"

enum phase {
    PHASE_FOLLOWING,
    PHASE_COPYING, /* and following */
    PHASE_WAITING, /* for a copy; its changes are of no use until then */
};

/* Keys whose rows must be read from the server. */
struct fetches {
    struct table *table; /* held; not shaped */
    struct buffer keys;  /* of struct value */
    struct arena arena;
};

/* One selected source table. It stays at one address for the session. */
struct mirrored {
    struct target target;
    struct arena texts;
    int64_t rules; /* a fingerprint of the rules that shape and route it */
    bool plain;    /* no rule drops, masks or filters */

    enum phase phase;
    char *reason;  /* why it needs a copy */
    bool stale;    /* needs a copy, but can follow until then */
    bool whole;    /* has every row, not just those changed since --from */
    bool keyed;    /* is known to have a key */
    bool gone;     /* the source has no such table */
    int64_t shape; /* table_shape of its rows; 0 when unknown */
    /* Its engine is unknown and had no transactions, so its foreign keys may be only words. */
    bool may_ignore_keys;
    bool unsettled;
    struct position horizon; /* while unsettled: the mirror may already have changes before it */
    bool skipping;
    struct position copied_at; /* while skipping: the copy has exactly the changes before it */

    bool doubted;          /* the next checkpoint must ask for a copy */
    bool saved_waiting;    /* the last one did */
    int64_t delicate_us;   /* when it last had a write that cannot be repeated; 0 if not lately */
    int64_t copy_after_us; /* holds back the next copy */
    uint64_t estimate;     /* of its rows, plus one; 0 until asked for */
    unsigned failed_copies;
    bool announced;

    /* The destination. */
    bool inspected;
    bool foreign;
    bool bare; /* has none of its rows */
    bool has_staging;
    bool marked;
    bool needs_mark;
    int64_t prepared_shape;

    bool queued; /* in `mirror->queue` */
    struct batch batch;
    struct fetches fetches;
    struct orphans *orphans;
};

/* What was last found out about the statement behind a row event. */
struct row_origin {
    struct position transaction;
    uint64_t event_offset;
    bool is_update;
};

struct mirror {
    struct delivery base;
    struct sink *sink;
    const struct sink_mirror *calls;
    struct copier copier;
    bool copies;   /* began with a copy, so every table is to be whole */
    bool can_read; /* the server's present rows may be used */
    char identity[SERVER_TEXT_SIZE];
    struct position opened_end; /* of the log, when the session began */
    struct position newest;     /* how far the destination is known to be */
    uint64_t version;
    uint64_t resumed_version; /* the checkpoint's */
    struct map idle_forwards; /* others that wrote its tables, and were not running */

    struct mirrored **tables;
    size_t table_count;
    struct map by_name;
    struct buffer key;

    json_t *unions;   /* see mirror_engines.c */
    bool lost_source; /* since the engines were surveyed, so the server may have restarted */
    struct row_origin origin;
    struct links links;
    uint64_t opened_links_edition;
    struct table_cache plans;
    uint64_t planned_links_edition;
    struct row_decoder decoder;
    struct buffer merged; /* of struct value */

    struct mirrored **queue; /* those with writes held back */
    size_t queue_count;
    size_t queued_bytes;
    bool queued_large_row;

    /* Copying: one table at a time, in turns with the stream. */
    bool copy_wanted;
    struct mirrored *copying;
    struct sweep sweep;
    json_t *saved_sweep;
    size_t next_to_copy;
    int64_t next_look_us;
    int64_t copy_started_us;
    bool has_goal;
    struct position goal; /* the stream's turn lasts until here */
    bool at_live_end;
    uint64_t rows_copied; /* in finished tables, since there was last nothing to copy */
};

/* mirror_tables.c: which tables there are, and their state. */

/* NULL if it is not known. */
struct mirrored *mirror_find(struct mirror *mirror, const char *db, const char *name);
/* Finds a selected table, or adds it as one that nothing is known of. */
struct mirrored *mirror_get(struct mirror *mirror, const char *db, const char *name);
bool mirror_load_tables(struct mirror *mirror, json_t *saved, struct fault *fault);
json_t *mirror_save_tables(struct mirror *mirror, bool copy_resumes, bool last);
void mirror_release_tables(struct mirror *mirror);
/* Whether the change in hand, or else the stream, is before that position. */
bool mirror_is_before(const struct mirror *mirror, const struct position *position);
bool mirror_is_settled(const struct mirror *mirror, struct mirrored *table);
/* It equals the source table at the stream's position, as far as it has its rows. */
bool mirror_is_exact(const struct mirror *mirror, struct mirrored *table);
/* It may hold whatever the log has by now. */
bool mirror_unsettle(struct mirror *mirror, struct mirrored *table, struct fault *fault);
/* Both ask for a copy. After the first it goes on following; after the second it cannot. */
void mirror_mark_stale(struct mirror *mirror, struct mirrored *table, const char *reason);
void mirror_mark_waiting(struct mirror *mirror, struct mirrored *table, const char *reason);
/* It now follows and is exact, with no copy under way. */
void mirror_mark_exact(struct mirror *mirror, struct mirrored *table, int64_t shape);
/* Call before a write that cannot be repeated. */
bool mirror_mark_delicate(struct mirror *mirror, struct mirrored *table, struct fault *fault);
/* Call before a step that a crash would leave in doubt, and clear `doubted` after it. */
bool mirror_doubt(struct mirror *mirror, struct mirrored *table, struct fault *fault);
bool mirror_trace_links(struct mirror *mirror, const char *db, const char *name,
                        struct fault *fault);

/* mirror_claims.c: what may be written, and the marks that tell. */

/* Refuses a place that is another's, or that a replay would set back. Fills in what it holds. */
bool mirror_claim(struct mirror *mirror, struct mirrored *table, struct fault *fault);
/* The same, but a place that rowtap did not make is only noted as `foreign`. */
bool mirror_inspect(struct mirror *mirror, struct mirrored *table, struct fault *fault);
bool mirror_write_marks(struct mirror *mirror, struct fault *fault);

/* mirror_engines.c: tables whose engine keeps other rows than the log says. */

/* Fails if the log does not describe such a table. `engine` may be NULL, here and in the next. */
bool mirror_check_engine(const char *db, const char *name, const struct engine *engine,
                         struct fault *fault);
/* Asks for a copy instead. */
void mirror_judge_engine(struct mirror *mirror, struct mirrored *table,
                         const struct engine *engine);
/* Reads today's engines from the catalog: of `only` that table, or with NULL of all. */
bool mirror_survey_engines(struct mirror *mirror, const struct table_name *only,
                           struct fault *fault);
bool mirror_follow_engine(struct mirror *mirror, const struct effect *effect, struct fault *fault);
/* Returns whether a table of that name is known to have members. */
bool mirror_note_members(struct mirror *mirror, const struct table *definition);
/* Asks for a copy of each. */
void mirror_mark_members(struct mirror *mirror, const char *db, const char *name);

/* mirror_writes.c: holding writes back, and giving them to the sink. */

uint64_t mirror_next_version(struct mirror *mirror);
/* Queues a shaped row, and sends the queue if it is full. */
bool mirror_queue(struct mirror *mirror, struct mirrored *table, enum write_kind kind,
                  const struct row *row, const struct value *values, struct fault *fault);
/* Queues the reading of a row that is not shaped. */
bool mirror_queue_fetch(struct mirror *mirror, struct mirrored *table, const struct row *row,
                        struct fault *fault);
void mirror_enqueue(struct mirror *mirror, struct mirrored *table, size_t bytes);
/* `all`: also what foreign keys did, which costs the destination a search. */
bool mirror_send(struct mirror *mirror, bool all, struct fault *fault);
void mirror_discard_writes(struct mirrored *table);
/* Makes the place fit for this definition, which is not shaped, and expects rows of it. */
bool mirror_prepare(struct mirror *mirror, struct mirrored *table, struct table *definition,
                    struct fault *fault);
bool mirror_clear(struct mirror *mirror, struct mirrored *table, struct fault *fault);
bool mirror_drop(struct mirror *mirror, struct mirrored *table, struct fault *fault);

/* mirror_rows.c and mirror_statements.c */

bool mirror_take_row(struct mirror *mirror, const struct change *change, struct fault *fault);
void mirror_free_plan(void *entry);
bool mirror_take_statement(struct mirror *mirror, const struct change *change, struct fault *fault);

/* mirror_copy.c: see `work` in struct delivery_type. */

bool mirror_copy_step(struct mirror *mirror, bool ending, bool *worked, struct fault *fault);
