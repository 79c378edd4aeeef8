/* A statement logged as text, with the session settings that give it its meaning. */
#pragma once

#include "core/binlog/event.h"

struct query {
    struct bytes db;  /* the session's database, in UTF-8; may be empty */
    struct bytes sql; /* in the client's character set */
    uint32_t thread_id;
    uint16_t error_code; /* the statement failed with this, after changing something */
    uint64_t sql_mode;
    struct bytes time_zone; /* empty unless the statement used it */
    uint32_t microseconds;  /* of its start; 0 unless it used them */
    /* Collation ids; 0 when not logged. */
    uint16_t client_collation;
    uint16_t connection_collation;
    uint16_t server_collation;
    int8_t explicit_defaults_for_timestamp; /* -1 when not logged */
    bool thread_specific;                   /* it may be about a temporary table */
    bool tentative;      /* MariaDB logs a two-phase ALTER when it starts, and if it is undone */
    bool took_effect;    /* DDL that the server committed, so IF NOT EXISTS did not stop it */
    bool in_transaction; /* query_parse cannot tell: its caller sets it */
    bool mariadb;
    uint32_t server_version; /* 80402, 101119: for versioned comments */
};

/* Statements that the server itself writes to mark out a transaction. */
enum query_role {
    QUERY_STATEMENT, /* none of these */
    QUERY_BEGIN,     /* XA START too */
    QUERY_COMMIT,
    QUERY_ROLLBACK,
    QUERY_SAVEPOINT,
    QUERY_ROLLBACK_TO,
    QUERY_XA_END,
    QUERY_XA_COMMIT,
    QUERY_XA_ROLLBACK,
    QUERY_IGNORED,
};

/* For EVENT_QUERY and EVENT_EXECUTE_LOAD. The query borrows from the event. */
bool query_parse(const struct event *event, const struct log_format *format, struct query *query,
                 struct fault *fault);
/* Sets `*subject` to the name of the savepoint or of the XA transaction. */
enum query_role query_role(const struct query *query, struct bytes *subject);
