/* rowtap check: is the source ready, what does each rule match, and does the destination answer? */
#include "tui/cli/checklist.h"
#include "tui/cli/commands.h"

#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/forward/sink.h"
#include "core/rules/survey.h"
#include "tui/job/report.h"
#include "tui/job/signals.h"
#include "tui/run/config.h"

static void check_range(struct checklist *list)
{
    struct job *job = list->job;
    if (job->from.kind == PLACE_UNSET && !job->schema_file)
        return;
    struct fault fault = {};
    struct stream_options options = job_stream_options(job, list->cancel, nullptr);
    options.until = (struct place){ .kind = PLACE_NOW };
    options.range_check = RANGE_UNCHECKED;
    struct stream *stream = stream_open(&options, &fault);
    if (!stream) {
        checklist_add_fault(list, &fault);
        return;
    }
    char start[POSITION_TEXT_SIZE];
    checklist_add(list, CHECK_FINE, "reading would start at %s",
                  position_text(&stream_status(stream)->start, start));
    stream_close(stream);
}

static void check_rule(struct checklist *list, size_t index)
{
    const struct rule *rule = rules_get(list->job->rules, index);
    const char *kind = rule_kind_name(rule->kind);
    struct survey survey = survey_rule(list->job->rules, index, &list->inventory);
    size_t count = survey.matched.count;
    bool is_of_columns = rule->kind == RULE_DROP || rule->kind == RULE_MASK;
    if (survey.problem)
        checklist_add(list, CHECK_FINDING, "--%s '%s' %s", kind, rule->text, survey.problem);
    else
        checklist_add(list, CHECK_FINE, "--%s '%s' %s %zu %s%s", kind, rule->text,
                      rule->kind == RULE_WHERE ? "applies to" : "matches", count,
                      is_of_columns ? "column" : "table", count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        checklist_add(list, CHECK_DETAIL, "%s", survey.matched.items[i]);
    if (rule->kind == RULE_WHERE && !survey.problem && survey.missed.count > 0) {
        checklist_add(list, CHECK_ADVICE,
                      "these lack one of its columns, so tests of it are never true");
        for (size_t i = 0; i < survey.missed.count; i++)
            checklist_add(list, CHECK_DETAIL, "%s", survey.missed.items[i]);
    }
    survey_release(&survey);
}

static void check_rules(struct checklist *list)
{
    struct rules *rules = list->job->rules;
    for (size_t i = 0; i < rules_count(rules); i++)
        if (rules_get(rules, i)->kind != RULE_OP)
            check_rule(list, i);
    size_t selected = 0;
    size_t total = 0;
    for (size_t i = 0; i < list->inventory.count; i++) {
        const struct inventory_table *table = list->inventory.tables[i];
        struct verdict verdict = rules_judge_table(rules, table->db, table->name);
        selected += verdict.passes;
        total += verdict.rule != VERDICT_SYSTEM;
    }
    bool rules_cancel_out = selected == 0 && total > 0 && list->findings == 0;
    checklist_add(list, rules_cancel_out ? CHECK_FINDING : CHECK_FINE,
                  "tables selected: %zu of %zu", selected, total);
    if (rules_cancel_out)
        checklist_add(list, CHECK_DETAIL,
                      "fix: narrow the --exclude rules, which win over --include");
}

static void explain_destination(struct checklist *list, const struct sink_options *options)
{
    struct rules *rules = list->job->rules;
    struct buffer place = {};
    for (size_t i = 0; i < list->inventory.count; i++) {
        const struct inventory_table *table = list->inventory.tables[i];
        const char *db = table->db;
        const char *name = table->name;
        if (!rules_judge_table(rules, db, name).passes)
            continue;
        rules_route(rules, &db, &name, nullptr);
        place.size = 0;
        list->job->forward.sink->explain(options, db, name, &place);
        if (place.size > 0)
            checklist_add(list, CHECK_DETAIL, "%s -> %s", table->full_name, buffer_text(&place));
    }
    buffer_release(&place);
}

static void check_destination(struct checklist *list)
{
    const struct forward_options *forward = &list->job->forward;
    struct sink_options options = {
        .url = forward->to,
        .name = forward->name ? forward->name : "check",
        .as_log = forward->log || !forward->sink->mirror,
        .settings = forward->settings,
        .cancel = list->cancel,
    };
    struct fault fault = {};
    char *shown = url_public(forward->to);
    if (!forward->sink->probe)
        checklist_add(list, CHECK_ADVICE, "%s cannot be tried without writing to it", shown);
    else if (forward->sink->probe(&options, &fault))
        checklist_add(list, CHECK_FINE, "the destination %s answers", shown);
    else
        checklist_add_fault(list, &fault);
    free(shown);
    if (forward->sink->explain)
        explain_destination(list, &options);
}

static void check_all(struct checklist *list)
{
    const struct source *source = &list->job->source;
    if (source_is_server(source)) {
        check_server(list, source);
        if (list->findings == 0)
            check_range(list);
    } else {
        check_files(list);
    }
    if (list->has_inventory)
        check_rules(list);
    if (source->standby)
        check_server(list, source->standby);
    if (list->job->forward.sink)
        check_destination(list);
    inventory_release(&list->inventory);
}

/* Returns the number of findings. */
static unsigned check_config(const struct config *config, struct cancel *cancel)
{
    struct checklist whole = { .cancel = cancel };
    for (size_t i = 0; i < config->note_count; i++)
        checklist_add(&whole, CHECK_ADVICE, "%s", config->notes[i].text);
    for (size_t i = 0; i < config->count; i++) {
        const struct config_forward *forward = &config->forwards[i];
        struct checklist list = { .job = forward->job, .cancel = cancel };
        if (i > 0 || config->note_count > 0)
            printf("\n");
        if (forward->job) {
            checklist_add(&list, CHECK_FINE, "the forward %s, from %s", forward->name,
                          forward->origin);
            check_all(&list);
        } else {
            checklist_add_fault(&list, &forward->mistake);
        }
        whole.findings += list.findings;
    }
    return whole.findings;
}

enum exit_status check_main(struct job *job)
{
    struct config config = {};
    struct fault fault = {};
    if (job->config && !config_read(job, &config, &fault))
        return report_fault(&fault);
    struct signals *signals = signals_start(nullptr, nullptr);
    struct checklist list = { .job = job, .cancel = signals_cancel(signals) };
    if (job->config)
        list.findings = check_config(&config, list.cancel);
    else
        check_all(&list);
    bool is_complete = !cancel_is_triggered(list.cancel);
    signals_stop(signals);
    config_release(&config);

    if (!is_complete)
        report_line("the check was interrupted");
    else if (list.findings == 0)
        printf("\nReady.\n");
    else
        printf("\n%u finding%s.\n", list.findings, list.findings == 1 ? "" : "s");
    return is_complete && list.findings == 0 ? EXIT_DONE : EXIT_FAILED;
}
