/* Reads tables from the server that a session's stream is on. What it reads is never older than the
 * stream's position, but may be newer. It connects when needed. */
#pragma once

#include "core/forward/session.h"
#include "core/forward/visibility.h"

/* Zero it and set `session`. */
struct copier {
    struct session *session;
    struct server *server;
    struct cancel *cancel;
    struct position visible;
    int64_t used_us;
    bool lacks_proof; /* the last attempt at one failed, so do not wait long for the next */
    bool busy;
    int64_t paced_since_us;
    uint64_t paced_rows;
};

/* How far the copy of one table is. Zeroed, none has begun. */
struct sweep {
    struct table *table; /* held; today's definition */
    struct value *after; /* the last key that was read, or NULL */
    struct arena arena;
    bool whole;           /* read in one statement, at a known place in the log: it cannot resume */
    struct window window; /* that place */
    bool proven;          /* otherwise rows may be missing that the log has before the window */
    bool needs_proof;     /* so read nothing rather than that */
    uint64_t rows;
    uint64_t chunk_rows;
};

enum sweep_result {
    SWEEP_MORE,
    SWEEP_DONE,
    SWEEP_CHANGED, /* the table is gone, or no longer as defined */
    SWEEP_FAILED,
};

/* Takes each row that passes the where rules, shaped, as OP_SNAPSHOT. */
struct row_taker {
    bool (*take)(void *context, const struct row *row, struct fault *fault);
    void *context;
};

/* Fails, for a copy that was asked of binlog files. */
bool copier_refuse_files(struct fault *fault);
/* NULL on failure. */
struct server *copier_server(struct copier *copier, struct fault *fault);
/* Leaves it usable. */
void copier_disconnect(struct copier *copier);
/* Disconnects if it has not been used lately, before the server does. */
void copier_rest(struct copier *copier);
bool copier_log_end(struct copier *copier, struct position *end, struct fault *fault);
/* Sets `*table` to today's definition, which the caller releases; NULL if there is no such table.
 */
bool copier_define(struct copier *copier, const char *db, const char *name, struct table **table,
                   struct fault *fault);
/* The same for a table that is not selected, which the account need not be allowed to read. */
bool copier_define_if_allowed(struct copier *copier, const char *db, const char *name,
                              struct table **table, struct fault *fault);
/* Visits the tables that the rules select. `visit` must not use the copier. */
bool copier_list(struct copier *copier, bool with_rows,
                 void (*visit)(void *context, const char *db, const char *name, uint64_t rows),
                 void *context, struct fault *fault);
/* The server's guess at the number of rows. */
bool copier_estimate(struct copier *copier, const char *db, const char *name, uint64_t *rows,
                     struct fault *fault);
/* Reads the next chunk, which may turn out empty. `sweep` is up to date for each row taken. */
enum sweep_result copier_sweep(struct copier *copier, struct sweep *sweep,
                               const struct row_taker *taker, struct fault *fault);
/* Reads the rows that have these keys. Never gives SWEEP_MORE. */
enum sweep_result copier_fetch(struct copier *copier, struct table *table, const struct value *keys,
                               size_t key_count, const struct row_taker *taker,
                               struct fault *fault);

/* Whether it has a key that a checkpoint may hold, which a masked or dropped one is not. */
bool sweep_can_resume(const struct sweep *sweep, struct rules *rules);
/* The last key as a new reference; NULL if there is none to resume from. */
json_t *sweep_save(const struct sweep *sweep, struct rules *rules);
/* Goes on after that key. False, with nothing changed, if the table is no longer as it was. */
bool sweep_resume(struct sweep *sweep, const json_t *saved);
void sweep_release(struct sweep *sweep);

/* A positive number that differs when the visible columns' names or types do, or the key. */
int64_t table_shape(const struct table *table);
