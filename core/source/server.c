#include "core/source/server.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/vital.h"
#include "core/binlog/event.h"
#include "core/source/connection.h"

enum { QUERY_PATIENCE_SECONDS = 30, FIRST_WITH_LOG_STATUS = 80200 };

enum fact {
    FACT_VERSION,
    FACT_SERVER_ID,
    FACT_LOG_BIN,
    FACT_FORMAT,
    FACT_FOLDS_NAMES,
    FACT_ACCOUNT,
    FACT_COUNT,
};

void server_library_start(void)
{
    if (mysql_library_init(0, nullptr, nullptr) != 0)
        vital_lack_memory();
}

const char *server_library_version(char text[SERVER_TEXT_SIZE])
{
    snprintf(text, SERVER_TEXT_SIZE, "%s %s", client_library_name(), mysql_get_client_info());
    return text;
}

static const char *text_of(struct bytes field)
{
    return field.data ? (const char *)field.data : "";
}

static void drop_result(struct server *server)
{
    if (server->result)
        mysql_free_result(server->result);
    server->result = nullptr;
}

/* The first row of a query that must give that many fields. */
static const struct bytes *query_row(struct server *server, const char *sql, size_t field_count,
                                     struct fault *fault)
{
    if (!server_query(server, sql, fault))
        return nullptr;
    const struct bytes *row = server_next_row(server, fault);
    if (row && server->field_count >= field_count)
        return row;
    if (fault->kind == FAULT_NONE)
        fault_set(fault, FAULT_CONFIG, "connect to MySQL or MariaDB itself, with its binlog on",
                  "the server has no answer to %s", sql);
    return nullptr;
}

static void quote_account(const char *account, struct server_facts *facts)
{
    const char *at = strrchr(account, '@');
    struct buffer quoted = {};
    buffer_add_char(&quoted, '\'');
    for (const char *next = account; *next; next++) {
        if (next == at)
            buffer_add_text(&quoted, "'@'");
        else if (*next == '\'' || *next == '\\')
            buffer_format(&quoted, "%c%c", *next, *next);
        else
            buffer_add_char(&quoted, *next);
    }
    snprintf(facts->account, sizeof facts->account, "%s'", buffer_text(&quoted));
    buffer_release(&quoted);
}

bool server_read_clock(struct server *server, struct fault *fault)
{
    int64_t asked_us = clock_steady_us();
    const struct bytes *row =
        query_row(server, "SELECT ROUND(UNIX_TIMESTAMP(NOW(6)) * 1000000)", 1, fault);
    if (!row)
        return false;
    int64_t midway_us = clock_wall_us() - (clock_steady_us() - asked_us) / 2;
    server->facts.clock_offset_us = strtoll(text_of(row[0]), nullptr, 10) - midway_us;
    drop_result(server);
    return true;
}

static bool read_facts(struct server *server, struct fault *fault)
{
    struct server_facts *facts = &server->facts;
    const struct bytes *row =
        query_row(server,
                  "SELECT @@version, @@server_id, @@log_bin, @@GLOBAL.binlog_format,"
                  " @@lower_case_table_names, CURRENT_USER()",
                  FACT_COUNT, fault);
    if (!row)
        return false;
    facts->version = server_version_parse(text_of(row[FACT_VERSION]));
    facts->mariadb = strstr(text_of(row[FACT_VERSION]), "MariaDB") != nullptr;
    facts->server_id = (uint32_t)strtoul(text_of(row[FACT_SERVER_ID]), nullptr, 10);
    facts->log_bin = strcmp(text_of(row[FACT_LOG_BIN]), "0") != 0;
    facts->folds_names = strcmp(text_of(row[FACT_FOLDS_NAMES]), "0") != 0;
    snprintf(facts->binlog_format, sizeof facts->binlog_format, "%s", text_of(row[FACT_FORMAT]));
    server_version_describe(facts->version, facts->mariadb, facts->version_text, SERVER_TEXT_SIZE);
    quote_account(text_of(row[FACT_ACCOUNT]), facts);

    /* A container's host name changes when it restarts, so it is no part of the identity. */
    row = query_row(server,
                    facts->mariadb ? "SELECT CONCAT('id ', @@server_id, ', port ', @@port,"
                                     " ', data ', CRC32(@@datadir)), 'ON'"
                                   : "SELECT @@server_uuid, @@GLOBAL.gtid_mode",
                    2, fault);
    if (!row)
        return false;
    snprintf(facts->identity, sizeof facts->identity, "%s", text_of(row[0]));
    facts->gtids = strcmp(text_of(row[1]), "ON") == 0;
    return server_read_clock(server, fault);
}

struct server *server_connect(const struct source *source, struct cancel *cancel,
                              struct fault *fault)
{
    /* Whatever the server's defaults are, a slow reader is not cut off and no result is cut short.
     */
    static const char session[] =
        "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES',"
        " autocommit = 1,"
        " sql_quote_show_create = 1, sql_select_limit = 18446744073709551615,"
        " sql_big_selects = 1, net_write_timeout = 31536000"
        " /*!50708 , max_execution_time = 0 */ /*M!100101 , max_statement_time = 0 */";
    struct server *server = connection_open(source, QUERY_PATIENCE_SECONDS, cancel, fault);
    if (server && !(server_query(server, session, fault) && read_facts(server, fault))) {
        server_close(server);
        return nullptr;
    }
    return server;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    /* Otherwise the library reads the rest of the rows first, however many there are. */
    if (server->result)
        shutdown(server->socket, SHUT_RD);
    drop_result(server);
    if (server->mysql)
        mysql_close(server->mysql);
    if (server->socket >= 0) {
        cancel_unwatch_socket(server->cancel, server->socket);
        close(server->socket);
    }
    text_list_release(&server->settings);
    free(server->fields);
    free(server);
}

const struct server_facts *server_facts(const struct server *server)
{
    return &server->facts;
}

bool server_query(struct server *server, const char *sql, struct fault *fault)
{
    drop_result(server);
    server->error_code = 0;
    if (mysql_real_query(server->mysql, sql, strlen(sql)) != 0)
        return connection_fault(server, fault);
    server->field_count = mysql_field_count(server->mysql);
    if (server->field_count == 0)
        return true;
    server->fields = memory_resize(server->fields, server->field_count, sizeof *server->fields);
    server->result = mysql_use_result(server->mysql);
    return server->result || connection_fault(server, fault);
}

bool server_set(struct server *server, const char *sql, struct fault *fault)
{
    if (text_list_has(&server->settings, sql))
        return true;
    if (!server_query(server, sql, fault))
        return false;
    text_list_add(&server->settings, sql);
    return true;
}

const struct bytes *server_next_row(struct server *server, struct fault *fault)
{
    fault->kind = FAULT_NONE;
    if (!server->result)
        return nullptr;
    MYSQL_ROW row = mysql_fetch_row(server->result);
    if (!row) {
        if (mysql_errno(server->mysql))
            connection_fault(server, fault);
        drop_result(server);
        return nullptr;
    }
    const unsigned long *sizes = mysql_fetch_lengths(server->result);
    for (size_t i = 0; i < server->field_count; i++)
        server->fields[i] = bytes_of(row[i], sizes[i]);
    return server->fields;
}

size_t server_field_count(const struct server *server)
{
    return server->field_count;
}

bool server_query_text(struct server *server, const char *sql, char *text, size_t size,
                       struct fault *fault)
{
    if (!server_query(server, sql, fault))
        return false;
    const struct bytes *row = server_next_row(server, fault);
    snprintf(text, size, "%s", row ? text_of(row[0]) : "");
    drop_result(server);
    return fault->kind == FAULT_NONE;
}

unsigned server_error_code(const struct server *server)
{
    return server->error_code;
}

const char *server_log_status_sql(const struct server *server)
{
    bool renamed = !server->facts.mariadb && server->facts.version >= FIRST_WITH_LOG_STATUS;
    return renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS";
}

bool server_log_end(struct server *server, struct position *end, struct fault *fault)
{
    const struct bytes *row = query_row(server, server_log_status_sql(server), 2, fault);
    if (!row)
        return false;
    *end = position_at(text_of(row[0]), strtoull(text_of(row[1]), nullptr, 10));
    drop_result(server);
    return true;
}

bool server_executed_gtids(struct server *server, struct gtid_set *set, struct fault *fault)
{
    const char *sql = server->facts.mariadb ? "SELECT @@GLOBAL.gtid_binlog_state"
                                            : "SELECT @@GLOBAL.gtid_executed";
    const struct bytes *row = query_row(server, sql, 1, fault);
    bool ok = row && gtid_set_parse(text_of(row[0]), set, fault);
    drop_result(server);
    return ok;
}
