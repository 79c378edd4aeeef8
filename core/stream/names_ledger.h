/* The DDL in one stretch of the log, ahead of the stream, listed by table. Zeroed, it is empty. */
#pragma once

#include "core/schema/schema.h"
#include "core/source/log.h"

struct ledger {
    bool folds_names;
    struct position until; /* it has all DDL before this, from where it was started */
    bool until_marked;     /* and the statement there too: a scan failed after it */
    struct map marks;      /* by table */
    size_t count;
    const char *last_file;
    struct arena arena;
};

enum mark_kind {
    MARK_ALTERED,
    MARK_RENAMED,
    MARK_COPIED,   /* by CREATE TABLE ... LIKE */
    MARK_BRANCHED, /* a copy that a trail goes by */
    MARK_DROPPED,
    MARK_OBSCURED, /* by a statement that is not understood */
    MARK_CHARSET,  /* a database's default changed */
};

struct mark {
    enum mark_kind kind;
    size_t order;
    const char *file;
    uint64_t offset;
    struct table_name table;
    struct table_name successor;   /* MARK_RENAMED and MARK_COPIED */
    const struct logged_sql *text; /* MARK_ALTERED */
};

/* What became of one table. Zeroed, it is empty. */
struct trail {
    struct mark *steps;
    size_t count;
    struct table_name table; /* its name after the steps */
    bool lost;
    struct mark loss; /* where the trail ends, if it is lost */
};

/* Empties it, to start at that position. */
void ledger_restart(struct ledger *ledger, const struct position *from);
void ledger_release(struct ledger *ledger);
/* Scans what is new up to the log's end as last listed. */
bool ledger_catch_up(struct ledger *ledger, struct log *log, const struct listener *listener,
                     struct fault *fault);
/* Whether DDL at or after `from` may have changed the table, or with the name "", the database. */
bool ledger_touches(const struct ledger *ledger, struct table_name table,
                    const struct position *from);

/* The trail borrows from the ledger, until that is restarted. */
void ledger_follow(const struct ledger *ledger, struct table_name table,
                   const struct position *from, struct trail *trail);
/* Makes a lost trail go by the last copy of the table instead. False if there was none. */
bool ledger_follow_copy(const struct ledger *ledger, struct trail *trail);
/* The definition at the trail's start, given the one after its first `count` steps; or NULL. Sets
 * `*blame` to a step that left a gap, and otherwise leaves it. */
struct definition *trail_invert(const struct trail *trail, size_t count, struct definition *after,
                                const struct mark **blame);
void trail_release(struct trail *trail);
struct position mark_position(const struct mark *mark);
