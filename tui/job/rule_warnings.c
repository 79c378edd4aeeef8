#include "tui/job/rule_warnings.h"

#include "core/rules/survey.h"
#include "tui/job/report.h"

static const struct listener *listener_of(const struct job *job)
{
    return job->forward.listener ? job->forward.listener : report_listener();
}

void rule_warnings_start(struct job *job, struct inventory *seen, struct cancel *cancel)
{
    if (!survey_needs_tables(job->rules))
        return;
    rules_set_listener(job->rules, listener_of(job));
    if (!source_is_server(&job->source)) {
        rules_set_inventory(job->rules, seen);
        return;
    }
    struct fault ignored = {};
    struct server *server = server_connect(&job->source, cancel, &ignored);
    if (!server)
        return;
    /* MariaDB and MySQL 5.7 wait for each table that DDL has locked, which no warning is worth. */
    if (server_set(server, "SET lock_wait_timeout = 1", &ignored) &&
        inventory_read(seen, server, survey_needs_columns(job->rules), &ignored))
        survey_warn(job->rules, seen, listener_of(job));
    server_close(server);
    inventory_release(seen);
}

void rule_warnings_finish(struct job *job, struct inventory *seen, bool complete)
{
    if (complete && seen->count > 0)
        survey_warn(job->rules, seen, listener_of(job));
    const char *db = rules_only_system_database(job->rules);
    if (complete && db)
        listener_notice(listener_of(job), NOTICE_WARNING,
                        "all the rows that were read are in the server's own databases, which are "
                        "left out unless named: give --include %s",
                        db);
    rules_set_inventory(job->rules, nullptr);
    inventory_release(seen);
}
