/* A committed change, with its rows still encoded. All that it points to is borrowed from the
 * stream until the next stream_next. To keep one, copy the bytes and hold the table. */
#pragma once

#include "core/binlog/gtid.h"
#include "core/binlog/image.h"
#include "core/binlog/position.h"
#include "core/schema/statement.h"

enum change_op {
    OP_INSERT,
    OP_UPDATE,
    OP_DELETE,
    OP_SNAPSHOT,
    OP_TRUNCATE,
    OP_DDL,
    OP_STATEMENT,
    OP_COUNT,
};

enum { GTID_TEXT_SIZE = 96 };

struct transaction {
    struct position start; /* for XA, where its commit starts */
    uint64_t end_offset;
    uint64_t last_event_offset; /* 0 for copied rows */
    uint64_t bytes;             /* in the log, the prepared part of an XA transaction too */
    int64_t commit_us;          /* whole seconds on MariaDB and MySQL 5.7 */
    int64_t begin_us;           /* when its first statement started, in whole seconds */
    uint64_t xid;               /* 0 when it has none */
    struct logical_clock clock;
    uint32_t server_id;
    uint32_t thread_id; /* 0 when not logged */
    uint32_t failovers; /* how often the stream has changed server: positions compare within one */
    bool without_rollback;     /* of an engine such as MyISAM, so the log ends it without an XID */
    char gtid[GTID_TEXT_SIZE]; /* empty when it has none */
};

struct change {
    enum change_op op;
    const struct transaction *transaction;
    uint64_t row; /* counts changes in the transaction from 0, before any filter */
    /* The table's; for a statement, those of its first effect, or the session's database and "". */
    const char *db;
    const char *name;
    struct table *table; /* NULL unless this is a row */
    struct image before;
    struct image after;
    const struct statement *statement; /* NULL for a row */
    struct bytes sql;      /* the statement; for a row, the one behind it if that was logged */
    uint64_t event_offset; /* where its event starts */
    uint64_t table_id;     /* the server's, in that event; a block does not keep it */
    uint64_t bytes;        /* its share of the log: the shares add up to about transaction->bytes */
    bool no_foreign_key_checks; /* so nothing cascaded */
    bool last;                  /* of its transaction, before any filter */
};

/* "insert", as the JSON format spells it. */
const char *change_op_name(enum change_op op);
