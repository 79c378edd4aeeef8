/* What a logged statement is, and what it does to tables. */
#pragma once

#include "core/binlog/table.h"
#include "core/binlog/value.h"

enum statement_kind {
    STATEMENT_DDL,      /* also of databases, views, routines and accounts; FLUSH, ANALYZE */
    STATEMENT_TRUNCATE, /* of a whole table */
    STATEMENT_DML,      /* changed rows that are not in the log */
};

enum effect_kind {
    EFFECT_CREATE, /* a new, empty table */
    EFFECT_DROP,
    EFFECT_TRUNCATE,
    EFFECT_RENAME,
    EFFECT_ALTER,
    EFFECT_ROWS,          /* rows changed with no row events: partition commands, DML as text */
    EFFECT_DROP_DATABASE, /* `name` is empty */
    EFFECT_MENTION,       /* names it and changes no row or column: CREATE DATABASE, ANALYZE */
};

struct effect {
    enum effect_kind kind;
    const char *db;
    const char *name;
    const char *new_db; /* EFFECT_RENAME */
    const char *new_name;
    /* The definitions on either side; NULL where there is none or it is unknown. */
    struct table *before;
    struct table *after;
    /* EFFECT_ALTER, when both are known: for each column of `after`, its index in `before`, or -1
     * for a new column. */
    const int *origins;
    /* With `origins`: what each new column has in every existing row; absent if that is not known.
     */
    const struct value *fills;
    /* EFFECT_ALTER: stored values of kept columns may differ, or rows may be gone. */
    bool rewrites_values;
    /* EFFECT_ALTER, known without the definitions: only indexes, comments, defaults or options. */
    bool keeps_rows_and_key;
};

struct statement {
    enum statement_kind kind;
    const char *verb;       /* its first word in capitals: "ALTER" */
    const char *object;     /* "TABLE", "INDEX", "DATABASE", "VIEW", "USER"...; or "" */
    const char *session_db; /* may be empty */
    struct bytes sql;       /* UTF-8, with the secrets of account statements removed */
    uint64_t sql_mode;
    const char *time_zone;        /* empty unless the statement used it */
    uint32_t microseconds;        /* of its start; 0 unless it used them */
    const struct effect *effects; /* in the order that they happen */
    size_t effect_count;
    /* False: it may change tables that are not listed. The text of DML cannot show what triggers,
     * views and cascades make of it. */
    bool effects_complete;
};

/* A deep copy, which outlives its stream and holds its tables. */
struct statement *statement_copy(const struct statement *statement);
void statement_free(struct statement *statement);
