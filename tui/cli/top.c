/* rowtap top: totals for each table, and the largest transactions. */
#include <langinfo.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/rules/guards.h"
#include "core/stream/walk.h"
#include "tui/cli/commands.h"
#include "tui/cli/top_report.h"
#include "tui/job/report.h"
#include "tui/job/rule_warnings.h"
#include "tui/job/signals.h"

enum {
    TRANSACTIONS_SHOWN = 10,
    /* A range this small is read once more, for its columns, without being asked. */
    SMALL_RANGE_BYTES = 16 << 20,
};

struct top {
    struct job *job;
    struct cancel *cancel;
    bool as_json;
    enum largest_order order;
    bool by_values;
    bool routes;
    struct meter *meter;
    struct column_tally *columns; /* NULL while they are not counted */
    uint64_t bytes_read;
    struct top_report report;
};

static bool read_options(struct top *top, struct fault *fault)
{
    const char *format = top->job->format ? top->job->format : "text";
    top->as_json = strcasecmp(format, "json") == 0;
    if (!top->as_json && strcasecmp(format, "text") != 0 && strcasecmp(format, "table") != 0)
        return fault_set(fault, FAULT_USAGE, "use text or json", "top has no format '%s'", format);
    const char *sort = top->job->top.sort ? top->job->top.sort : "bytes";
    return largest_order_named(sort, &top->order, fault);
}

static bool count_columns(void *context, const struct change *change, struct fault *fault)
{
    struct top *top = context;
    if (change->op != OP_UPDATE)
        return true;
    struct row row;
    enum rules_outcome outcome = rules_apply(top->job->rules, change, &row, fault);
    if (outcome == RULES_PASSED)
        column_tally_add(top->columns, row.db, row.name, &row);
    return outcome != RULES_FAILED;
}

static bool count_change(void *context, const struct change *change, struct fault *fault)
{
    struct top *top = context;
    struct rules *rules = top->job->rules;
    if (!rules_judge_change(rules, change).passes)
        return true;
    if (!top->by_values && !top->routes && !top->columns) {
        meter_add(top->meter, change);
        return true;
    }
    struct change counted = *change;
    if (top->by_values || top->routes || change->op == OP_UPDATE) {
        struct row row;
        enum rules_outcome outcome = rules_apply(rules, change, &row, fault);
        if (outcome != RULES_PASSED)
            return outcome == RULES_HIDDEN;
        counted.db = row.db;
        counted.name = row.name;
        counted.table = row.table;
        if (top->columns)
            column_tally_add(top->columns, row.db, row.name, &row);
    }
    meter_add(top->meter, &counted);
    return true;
}

static void count_commit(void *context, const struct transaction *transaction)
{
    meter_commit(((struct top *)context)->meter, transaction);
}

static bool wants_no_table(void *, const char *, const char *)
{
    return false;
}

static bool count_range(struct top *top, struct fault *fault)
{
    struct stream_options options = job_stream_options(top->job, top->cancel, report_listener());
    if (options.from.kind == PLACE_UNSET && source_is_server(options.source) &&
        !place_parse("-15m", &options.from, fault))
        return false;
    if (options.until.kind == PLACE_UNSET)
        options.until.kind = PLACE_NOW;
    /* Counting needs no column names, and proving them would mean reading the log twice. */
    if (!top->by_values && !top->routes && !top->columns)
        options.wants_table = wants_no_table;
    struct stream *stream =
        guards_check(top->job->rules, &options, fault) ? stream_open(&options, fault) : nullptr;
    if (!stream)
        return false;
    struct walk walk = { "counting", count_change, count_commit, top, options.listener };
    struct inventory seen = {};
    rule_warnings_start(top->job, &seen, top->cancel);
    bool done = walk_stream(stream, &walk, fault);
    rule_warnings_finish(top->job, &seen, done);
    top->report.from = stream_status(stream)->start;
    top->report.until = stream_status(stream)->position;
    top->bytes_read = stream_status(stream)->bytes_read;
    stream_close(stream);
    if (done || fault->kind != FAULT_CANCELLED)
        return done;
    report_line("interrupted: these are the totals so far");
    return true;
}

static bool count_columns_if_cheap(struct top *top, struct fault *fault)
{
    if (top->columns || top->bytes_read > SMALL_RANGE_BYTES || cancel_is_triggered(top->cancel) ||
        top->report.view.total.ops[OP_UPDATE] == 0 || text_list_has(&top->job->source.files, "-"))
        return true;
    struct stream_options options = job_stream_options(top->job, top->cancel, nullptr);
    options.from = place_at(&top->report.from);
    options.until = place_at(&top->report.until);
    top->columns = column_tally_new();
    struct stream *stream = stream_open(&options, fault);
    struct walk walk = { .change = count_columns, .context = top };
    bool done = stream && walk_stream(stream, &walk, fault);
    stream_close(stream);
    return done;
}

static bool print_report(struct top *top, struct fault *fault)
{
    struct top_report *report = &top->report;
    uint64_t limit = top->job->top.limit;
    meter_view_sort(&report->view, top->order == LARGEST_BY_ROWS ? METER_BY_ROWS : METER_BY_BYTES,
                    false);
    report->tables_shown = limit && limit < report->view.count ? limit : report->view.count;
    report->largest_by = largest_order_name(top->order);
    report->largest_count = largest_read(meter_largest(top->meter), top->order, report->largest);
    limit = limit ? limit : TRANSACTIONS_SHOWN;
    report->largest_count = limit < report->largest_count ? limit : report->largest_count;
    report->columns = top->columns;
    struct buffer out = {};
    if (top->as_json)
        top_add_json(&out, report);
    else
        top_add_table(&out, report, strcmp(nl_langinfo(CODESET), "UTF-8") != 0);
    bool done = report_data(buffer_bytes(&out), false, fault);
    buffer_release(&out);
    return done;
}

static bool run(struct top *top, struct fault *fault)
{
    if (!read_options(top, fault))
        return false;
    bool whole = count_range(top, fault);
    if (!whole && (fault->kind != FAULT_CORRUPT || top->bytes_read == 0))
        return false;
    meter_read(top->meter, &top->report.view);
    /* What came before the damage is reported all the same. */
    return (!whole || count_columns_if_cheap(top, fault)) && print_report(top, fault) && whole;
}

enum exit_status top_main(struct job *job)
{
    struct fault fault = {};
    struct signals *signals = signals_start(nullptr, nullptr);
    struct top top = {
        .job = job,
        .cancel = signals_cancel(signals),
        .by_values = rules_have(job->rules, RULE_WHERE),
        .routes = rules_have(job->rules, RULE_ROUTE),
        .meter = meter_new(),
        .columns = job->top.columns ? column_tally_new() : nullptr,
    };
    rules_set_listener(job->rules, report_listener());
    bool done = run(&top, &fault);
    signals_stop(signals);
    meter_view_release(&top.report.view);
    column_tally_free(top.columns);
    meter_free(top.meter);
    return done ? EXIT_DONE : report_fault(&fault);
}
