/* rowtap check: the connection and the privileges, each tried as the commands would use it. */
#include "tui/cli/checklist.h"

#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/rules/survey.h"
#include "core/schema/literal.h"
#include "core/source/reader.h"

enum { MAX_TABLES_TRIED = 1000, ERROR_TABLE_DENIED = 1142, ERROR_COLUMN_DENIED = 1143 };

static void describe_log(struct checklist *list, const struct log *log)
{
    struct position oldest = log_oldest(log);
    struct position end = log_end(log);
    char size[AMOUNT_TEXT_SIZE];
    char end_text[POSITION_TEXT_SIZE];
    checklist_add(list, CHECK_FINE, "REPLICATION CLIENT: the log has %s, from %s to %s",
                  amount_bytes(log_bytes_between(log, &oldest, &end), size), oldest.file,
                  position_text(&end, end_text));
}

static void try_dump(struct checklist *list, struct log *log)
{
    struct fault fault = {};
    struct position end = log_end(log);
    struct reader *reader = reader_open(log, &end, READER_TO_END, &fault);
    if (!reader) {
        checklist_add_fault(list, &fault);
        return;
    }
    checklist_add(list, CHECK_FINE, "REPLICATION SLAVE: the server sends its log");
    reader_close(reader);
}

static void check_log_access(struct checklist *list, const struct source *source,
                             struct server *server)
{
    struct fault fault = {};
    struct log *log = log_open(source, list->cancel, &fault);
    if (log) {
        describe_log(list, log);
        try_dump(list, log);
        log_close(log);
        return;
    }
    checklist_add_fault(list, &fault);
    /* A dump from a file with no name starts at the oldest, so it can be tried with no listing. */
    struct log_file nameless = { .size = POSITION_FIRST_OFFSET };
    struct log unlisted = { .source = source,
                            .cancel = list->cancel,
                            .server = server,
                            .files = &nameless,
                            .file_count = 1 };
    if (server_facts(server)->log_bin)
        try_dump(list, &unlisted);
}

/* Any failure but a refusal, such as a lock, says nothing about privileges. */
static bool may_select(struct server *server, const char *db, const char *name, struct fault *fault)
{
    struct buffer sql = {};
    buffer_add_text(&sql, "SELECT * FROM ");
    sql_add_table(&sql, db, name);
    buffer_add_text(&sql, " LIMIT 0");
    server_query(server, buffer_text(&sql), fault);
    buffer_release(&sql);
    unsigned code = server_error_code(server);
    return code != ERROR_TABLE_DENIED && code != ERROR_COLUMN_DENIED;
}

/* A grant on some databases is enough when the rules keep to those. */
static void check_select(struct checklist *list, struct server *server)
{
    struct rules *rules = list->job->rules;
    struct fault fault = {};
    server_query(server, "SET lock_wait_timeout = 1", &fault);
    bool sees_all = may_select(server, "mysql", "db", &fault);
    struct fault refusal = fault;
    size_t tried = 0;
    for (size_t i = 0; i < list->inventory.count && tried < MAX_TABLES_TRIED; i++) {
        const struct inventory_table *table = list->inventory.tables[i];
        if (!rules_judge_table(rules, table->db, table->name).passes)
            continue;
        tried++;
        if (!may_select(server, table->db, table->name, &fault)) {
            fault_locate(&fault, "%s", table->full_name);
            checklist_add_fault(list, &fault);
            return;
        }
    }
    if (sees_all) {
        checklist_add(list, CHECK_FINE, "SELECT: tables and their definitions can be read");
    } else if (tried > 0 && rules_have(rules, RULE_INCLUDE)) {
        checklist_add(list, CHECK_FINE, "SELECT: granted on the selected tables that it can see");
    } else {
        checklist_add_fault(list, &refusal);
        checklist_add(list, CHECK_DETAIL, "or grant SELECT on some databases, and --include those");
    }
}

void check_server(struct checklist *list, const struct source *source)
{
    struct fault fault = {};
    struct server *server = server_connect(source, list->cancel, &fault);
    if (!server) {
        checklist_add_fault(list, &fault);
        return;
    }
    const struct server_facts *facts = server_facts(server);
    char label[SOURCE_LABEL_SIZE];
    checklist_add(list, CHECK_FINE, "%s is %s; logged in as %s, %s TLS",
                  source_label(source, label), facts->version_text, facts->account,
                  facts->tls ? "with" : "without");
    check_log_access(list, source, server);
    if (!list->has_inventory) {
        list->has_inventory = inventory_read(&list->inventory, server,
                                             survey_needs_columns(list->job->rules), &fault);
        if (!list->has_inventory)
            checklist_add_fault(list, &fault);
    }
    check_select(list, server);
    check_log_settings(list, server);
    server_close(server);
}
