/* rowtap check: binlog files, read from end to end. */
#include "tui/cli/checklist.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/stream/walk.h"
#include "tui/job/report.h"

struct reading {
    struct checklist *list;
    uint64_t changes;
    uint64_t statements;
    int64_t first_us;
    int64_t last_us;
    struct inventory unnamed; /* the tables that were reported as lacking names */
};

static void note_missing_names(struct reading *reading, struct table *table)
{
    size_t known = reading->unnamed.count;
    const struct inventory_table *entry = inventory_add(&reading->unnamed, table->db, table->name);
    if (reading->unnamed.count == known)
        return;
    struct fault fault = {};
    if (rules_shape_table(reading->list->job->rules, table, &fault))
        checklist_add(reading->list, CHECK_ADVICE, "%s has no certain column names: %s",
                      entry->full_name, table->doubt ? table->doubt : "give --schema");
    else
        checklist_add_fault(reading->list, &fault);
}

static bool read_change(void *context, const struct change *change, struct fault *)
{
    struct reading *reading = context;
    reading->last_us = change->transaction->commit_us;
    if (reading->changes++ == 0)
        reading->first_us = reading->last_us;
    if (!rules_judge_change(reading->list->job->rules, change).passes)
        return true;
    reading->statements += change->op == OP_STATEMENT;
    if (change->table && change->table->names == NAMES_POSITIONAL)
        note_missing_names(reading, change->table);
    return true;
}

static void summarize(const struct reading *reading, const struct stream_status *status)
{
    char count[AMOUNT_TEXT_SIZE];
    char size[AMOUNT_TEXT_SIZE];
    char first[CLOCK_TEXT_SIZE];
    char last[CLOCK_TEXT_SIZE];
    checklist_add(reading->list, CHECK_FINE, "the log is whole: %s changes in %s, written by %s",
                  amount_count(reading->changes, count), amount_bytes(status->bytes_read, size),
                  status->server);
    if (reading->changes > 0)
        checklist_add(reading->list, CHECK_DETAIL, "from %s to %s",
                      clock_local_text(reading->first_us, first),
                      clock_local_text(reading->last_us, last));
    if (reading->statements == 0)
        return;
    checklist_add(reading->list, CHECK_FINDING, "statements logged as text, without their rows: %s",
                  amount_count(reading->statements, count));
    checklist_add(reading->list, CHECK_DETAIL, "my.cnf: binlog_format=ROW, for the logs to come");
}

void check_files(struct checklist *list)
{
    struct fault fault = {};
    struct reading reading = { .list = list };
    struct stream_options options = job_stream_options(list->job, list->cancel, nullptr);
    struct walk walk = {
        .task = "reading", .change = read_change, .context = &reading, .listener = report_listener()
    };
    rules_set_inventory(list->job->rules, &list->inventory);
    struct stream *stream = stream_open(&options, &fault);
    list->has_inventory = stream && walk_stream(stream, &walk, &fault);
    if (list->has_inventory)
        summarize(&reading, stream_status(stream));
    else
        checklist_add_fault(list, &fault);
    if (stream)
        stream_close(stream);
    rules_set_inventory(list->job->rules, nullptr);
    inventory_release(&reading.unnamed);
}
