/* rowtap check: the server's log settings. */
#include "tui/cli/checklist.h"

#include <stdio.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"

enum { DAY_SECONDS = 86400, FIRST_WITH_PERSIST = 80000, FIRST_WITH_REPLICA_WORDS = 80022 };

struct setting {
    const char *name;
    const char *wanted;
    enum check_grade grade; /* when it has another value */
    const char *consequence;
};

static const struct setting settings[] = {
    { "binlog_format", "ROW", CHECK_FINDING,
      "many changes are logged as text, without their rows; sessions get a new value when they "
      "reconnect" },
    { "binlog_row_image", "FULL", CHECK_ADVICE,
      "diffs lack the columns that were not logged, and undo refuses such rows" },
    { "binlog_row_metadata", "FULL", CHECK_ADVICE,
      "column names come from the catalog and from DDL, so binlog files alone may have none" },
    { "binlog_rows_query_log_events", "ON", CHECK_ADVICE,
      "the statement behind a change cannot be shown" },
    { "binlog_annotate_row_events", "ON", CHECK_ADVICE,
      "the statement behind a change cannot be shown" },
};

/* False when this server has no such variable. */
static bool read_variable(struct server *server, const char *name, char value[SERVER_TEXT_SIZE])
{
    struct fault ignored = {};
    char *sql = memory_format("SHOW GLOBAL VARIABLES WHERE Variable_name = '%s'", name);
    const struct bytes *row =
        server_query(server, sql, &ignored) ? server_next_row(server, &ignored) : nullptr;
    free(sql);
    if (!row || server_field_count(server) < 2 || !row[1].data)
        return false;
    snprintf(value, SERVER_TEXT_SIZE, "%s", (const char *)row[1].data);
    return true;
}

static void add_remedy(struct checklist *list, struct server *server, const char *name,
                       const char *value)
{
    const struct server_facts *facts = server_facts(server);
    bool persists = !facts->mariadb && facts->version >= FIRST_WITH_PERSIST;
    checklist_add(list, CHECK_DETAIL, "SQL:    SET %s %s = %s;", persists ? "PERSIST" : "GLOBAL",
                  name, value);
    checklist_add(list, CHECK_DETAIL, "my.cnf: %s=%s", name, value);
}

static void check_setting(struct checklist *list, struct server *server,
                          const struct setting *setting)
{
    char value[SERVER_TEXT_SIZE];
    if (!read_variable(server, setting->name, value))
        return;
    if (strcasecmp(value, setting->wanted) == 0) {
        checklist_add(list, CHECK_FINE, "%s is %s", setting->name, value);
        return;
    }
    checklist_add(list, setting->grade, "%s is %s: %s", setting->name, value, setting->consequence);
    add_remedy(list, server, setting->name, setting->wanted);
}

static void check_retention(struct checklist *list, struct server *server)
{
    static const char name[] = "binlog_expire_logs_seconds";
    char value[SERVER_TEXT_SIZE];
    int64_t seconds = read_variable(server, name, value) ? strtoll(value, nullptr, 10) : 0;
    if (seconds <= 0 || seconds >= DAY_SECONDS)
        return;
    char duration[AMOUNT_TEXT_SIZE];
    checklist_add(
        list, CHECK_ADVICE,
        "the log is kept for only %s: a forward that is stopped for longer must copy again",
        amount_duration(seconds * SECOND_US, duration));
    add_remedy(list, server, name, "604800");
}

/* MariaDB shows a replica's status only with a fourth privilege, but counts its threads for all. */
static bool is_replica(struct server *server)
{
    const struct server_facts *facts = server_facts(server);
    const char *sql =
        facts->mariadb ? "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value > 0"
        : facts->version >= FIRST_WITH_REPLICA_WORDS ? "SHOW REPLICA STATUS"
                                                     : "SHOW SLAVE STATUS";
    struct fault ignored = {};
    return server_query(server, sql, &ignored) && server_next_row(server, &ignored);
}

static void check_replica(struct checklist *list, struct server *server)
{
    char value[SERVER_TEXT_SIZE];
    if (!read_variable(server, "log_replica_updates", value) &&
        !read_variable(server, "log_slave_updates", value))
        return;
    if (strcmp(value, "OFF") != 0 || !is_replica(server))
        return;
    checklist_add(list, CHECK_FINDING, "this is a replica that does not log what it replicates");
    checklist_add(list, CHECK_DETAIL, "my.cnf: log_slave_updates=ON, and restart the server");
}

static void check_log_filters(struct checklist *list, struct server *server)
{
    enum { FIELD_ONLY = 2, FIELD_IGNORED = 3 };
    struct fault ignored = {};
    const struct bytes *row = server_query(server, server_log_status_sql(server), &ignored)
                                  ? server_next_row(server, &ignored)
                                  : nullptr;
    if (!row || server_field_count(server) <= FIELD_IGNORED)
        return;
    if (row[FIELD_ONLY].size > 0)
        checklist_add(list, CHECK_ADVICE,
                      "only these databases are logged, by binlog-do-db in my.cnf: %s",
                      (const char *)row[FIELD_ONLY].data);
    if (row[FIELD_IGNORED].size > 0)
        checklist_add(list, CHECK_ADVICE,
                      "these databases are not logged, by binlog-ignore-db in my.cnf: %s",
                      (const char *)row[FIELD_IGNORED].data);
}

void check_log_settings(struct checklist *list, struct server *server)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        check_setting(list, server, &settings[i]);
    check_retention(list, server);
    check_replica(list, server);
    check_log_filters(list, server);
    if (list->job->source.standby && !server_facts(server)->gtids) {
        checklist_add(list, CHECK_ADVICE,
                      "GTIDs are off: a failover goes by time, and repeats changes");
        checklist_add(list, CHECK_DETAIL, "my.cnf: gtid_mode=ON and enforce_gtid_consistency=ON");
    }
}
