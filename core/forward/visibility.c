#include "core/forward/visibility.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/schema/literal.h"

static constexpr int64_t SNAPSHOT_PATIENCE_US = SECOND_US;

enum {
    FIRST_MYSQL_WITH_NOWAIT = 80001,
    ERROR_LOCK_TIMEOUT = 1205,
    ERROR_DEADLOCK = 1213,
    ERROR_LOCK_NOWAIT = 3572,
};

static const char repeatable_read[] = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";
static const char start_snapshot[] = "START TRANSACTION WITH CONSISTENT SNAPSHOT";

/* Sets the position's file and offset from the two rows that SHOW STATUS gives. */
static bool read_mariadb_snapshot(struct server *server, struct position *at, struct fault *fault)
{
    if (!server_query(server, start_snapshot, fault) ||
        !server_query(server, "SHOW SESSION STATUS LIKE 'binlog\\_snapshot\\_%'", fault))
        return false;
    for (const struct bytes *row; (row = server_next_row(server, fault));) {
        const char *value = (const char *)row[1].data;
        if (strcasestr((const char *)row[0].data, "file"))
            *at = position_at(value, at->offset);
        else
            at->offset = strtoull(value, nullptr, 10);
    }
    return fault->kind == FAULT_NONE;
}

/* MariaDB tells exactly where in the log a snapshot is. */
static bool snapshot_mariadb(struct server *server, const struct position *needed,
                             int64_t deadline_us, struct position *at, bool *proven,
                             struct fault *fault)
{
    do {
        if (!read_mariadb_snapshot(server, at, fault))
            return false;
        *proven = position_compare(at, needed) >= 0;
    } while (!*proven && clock_steady_us() < deadline_us);
    return true;
}

/* MySQL counts a transaction with no GTID from before it is logged until after it is visible. */
static bool wait_for_anonymous(struct server *server, int64_t deadline_us, bool *proven,
                               struct fault *fault)
{
    do {
        if (!server_query(server, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'",
                          fault))
            return false;
        const struct bytes *row = server_next_row(server, fault);
        if (!row)
            return fault->kind == FAULT_NONE;
        *proven = bytes_equal(row[1], bytes_of_text("0"));
    } while (!*proven && clock_steady_us() < deadline_us);
    return true;
}

/* Turns "uuid:7#31:8#32", which names each GTID's thread, into a GTID set. */
static void add_owned_set(struct buffer *out, struct bytes owned)
{
    bool in_thread = false;
    for (size_t i = 0; i < owned.size; i++) {
        uint8_t next = owned.data[i];
        in_thread = next == '#' || (in_thread && isdigit(next));
        if (!in_thread && (isalnum(next) || (next && strchr(":,-_", next))))
            buffer_add_char(out, (char)next);
    }
}

/* Over the same span, a transaction that has a GTID owns it. */
static bool wait_for_owned(struct server *server, bool *proven, struct fault *fault)
{
    if (!server_query(server, "SELECT @@global.gtid_owned", fault))
        return false;
    const struct bytes *row = server_next_row(server, fault);
    if (!row || row[0].size == 0)
        return fault->kind == FAULT_NONE;
    struct buffer sql = {};
    buffer_add_text(&sql, "SELECT WAIT_FOR_EXECUTED_GTID_SET('");
    add_owned_set(&sql, row[0]);
    buffer_add_text(&sql, "', 1)");
    char timed_out[2];
    bool ok = server_query_text(server, buffer_text(&sql), timed_out, sizeof timed_out, fault);
    *proven = ok && timed_out[0] == '0';
    buffer_release(&sql);
    return ok;
}

static bool wait_mysql(struct server *server, int64_t deadline_us, struct position *visible,
                       bool *proven, struct fault *fault)
{
    *proven = false;
    return server_log_end(server, visible, fault) &&
           wait_for_anonymous(server, deadline_us, proven, fault) &&
           (!*proven || wait_for_owned(server, proven, fault));
}

bool visibility_wait(struct server *server, const struct position *needed, int64_t patience_us,
                     struct position *visible, bool *proven, struct fault *fault)
{
    int64_t deadline_us = clock_steady_us() + patience_us;
    if (!server_facts(server)->mariadb)
        return wait_mysql(server, deadline_us, visible, proven, fault);
    return snapshot_mariadb(server, needed, deadline_us, visible, proven, fault) &&
           server_query(server, "COMMIT", fault);
}

const char *visibility_locking(struct server *server, struct fault *fault)
{
    if (!server_query(server, "SET SESSION innodb_lock_wait_timeout = 1", fault) ||
        !server_query(server, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", fault))
        return nullptr;
    const struct server_facts *facts = server_facts(server);
    if (facts->mariadb)
        return "LOCK IN SHARE MODE NOWAIT";
    return facts->version < FIRST_MYSQL_WITH_NOWAIT ? "LOCK IN SHARE MODE" : "FOR SHARE NOWAIT";
}

bool visibility_was_locked(const struct server *server)
{
    unsigned code = server_error_code(server);
    return code == ERROR_LOCK_TIMEOUT || code == ERROR_DEADLOCK || code == ERROR_LOCK_NOWAIT;
}

/* A transaction keeps its rows locked until it is visible. Under READ COMMITTED, this lets go of
 * each row as soon as it has seen that the condition is false. */
static bool wait_for_rows(struct server *server, const struct table *table, bool *proven,
                          struct fault *fault)
{
    const char *locking = visibility_locking(server, fault);
    if (!locking)
        return false;
    struct buffer sql = {};
    buffer_add_text(&sql, "SELECT COUNT(*) FROM ");
    sql_add_table(&sql, table->db, table->name);
    buffer_format(&sql, " USE INDEX () WHERE RAND() < 0 %s", locking);
    char count[2];
    struct fault refusal = {};
    *proven = server_query_text(server, buffer_text(&sql), count, sizeof count, &refusal);
    buffer_release(&sql);
    return server_query(server, repeatable_read, fault);
}

static bool take_snapshot(struct server *server, struct window *window, struct fault *fault)
{
    return server_query(server, start_snapshot, fault) &&
           server_log_end(server, &window->until, fault);
}

bool visibility_snapshot(struct server *server, const struct table *table,
                         const struct position *needed, struct window *window, bool *proven,
                         struct fault *fault)
{
    int64_t deadline_us = clock_steady_us() + SNAPSHOT_PATIENCE_US;
    if (!server_query(server, repeatable_read, fault))
        return false;
    if (server_facts(server)->mariadb) {
        bool ok = snapshot_mariadb(server, needed, deadline_us, &window->from, proven, fault);
        window->until = window->from;
        return ok;
    }
    do {
        struct position visible;
        bool now_proven = false;
        if (!wait_mysql(server, deadline_us, &visible, &now_proven, fault))
            return false;
        if (!now_proven)
            break;
        *proven = true;
        window->from = visible;
        if (!take_snapshot(server, window, fault))
            return false;
    } while (position_compare(&window->from, &window->until) != 0 &&
             clock_steady_us() < deadline_us);
    return *proven ||
           (server_log_end(server, &window->from, fault) &&
            wait_for_rows(server, table, proven, fault) && take_snapshot(server, window, fault));
}
