/* A statement logged as text, with the session settings that give it its meaning. */
#pragma once

#include "core/base/bytes.h"

struct query {
    struct bytes db;  /* the session's database, in UTF-8; may be empty */
    struct bytes sql; /* in the client's character set */
    uint32_t thread_id;
    uint16_t error_code; /* the statement failed with this, after changing something */
    uint64_t sql_mode;
    uint32_t session_flags; /* the server's OPTION_ bits */
    /* Collation ids; 0 when not logged. */
    uint16_t client_collation;
    uint16_t connection_collation;
    uint16_t server_collation;
    uint16_t database_collation;
    int8_t explicit_defaults_for_timestamp; /* -1 when not logged */
    bool mariadb;
    uint32_t server_version; /* 80402, 101119: for versioned comments */
};

/* `body` is a query event's. The caller sets `mariadb` and `server_version` first. */
bool query_parse(struct bytes body, size_t fixed_size, struct query *query);
