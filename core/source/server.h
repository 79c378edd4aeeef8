/* One SQL connection, for one thread at a time. The session uses utf8mb4, UTC and no
 * sql_mode but ALLOW_INVALID_DATES. A lost connection is FAULT_RETRY: close it and connect again.
 */
#pragma once

#include "core/base/buffer.h"
#include "core/base/cancel.h"
#include "core/binlog/gtid.h"
#include "core/binlog/position.h"
#include "core/source/source.h"

enum { SERVER_TEXT_SIZE = 128 };

struct server_facts {
    char version_text[SERVER_TEXT_SIZE]; /* "MySQL 8.4.2" */
    char identity[SERVER_TEXT_SIZE];     /* its UUID; MariaDB: server id, port and data folder */
    char account[SERVER_TEXT_SIZE * 3];  /* quoted for a GRANT: 'tap'@'%' */
    uint32_t version;                    /* 80402, 101119 */
    uint32_t server_id;
    bool mariadb;
    bool log_bin;
    bool gtids;
    bool tls;
    bool folds_names; /* lower_case_table_names is not 0 */
    char binlog_format[16];
    int64_t clock_offset_us; /* the server's clock minus this machine's */
};

/* Call once, before any thread starts. */
void server_library_start(void);
/* Whether a cancelled login may still be running, in a thread that nobody waits for. */
bool server_library_may_be_busy(void);
/* "MariaDB Connector/C 3.3.17" */
const char *server_library_version(char text[SERVER_TEXT_SIZE]);

/* `cancel` may be NULL; it interrupts whatever the connection waits for. */
struct server *server_connect(const struct source *source, struct cancel *cancel,
                              struct fault *fault);
void server_close(struct server *server);
const struct server_facts *server_facts(const struct server *server);
/* Measures the facts' clock offset again. */
bool server_read_clock(struct server *server, struct fault *fault);

/* Runs a statement. Its rows arrive as they are read; a new query discards the rest. */
bool server_query(struct server *server, const char *sql, struct fault *fault);
/* Runs a SET statement, unless this function has already run it on this connection. */
bool server_set(struct server *server, const char *sql, struct fault *fault);
/* The next row's fields, borrowed until the next call, each with a NUL after it. A NULL has
 * `data` NULL. Returns NULL at the end, with FAULT_NONE, and on failure. */
const struct bytes *server_next_row(struct server *server, struct fault *fault);
size_t server_field_count(const struct server *server);
/* Runs a query and copies its first value, or "" for NULL or no row. */
bool server_query_text(struct server *server, const char *sql, char *text, size_t size,
                       struct fault *fault);
/* The server's number for the last failure, such as 1146 for a missing table. */
unsigned server_error_code(const struct server *server);
/* SHOW MASTER STATUS, as this server spells it. */
const char *server_log_status_sql(const struct server *server);
/* Where the next transaction will be written. */
bool server_log_end(struct server *server, struct position *end, struct fault *fault);
/* Adds the GTIDs that the server has committed to `set`. */
bool server_executed_gtids(struct server *server, struct gtid_set *set, struct fault *fault);
