/* What a rule would do, shown while it is typed; and the words that complete it. */
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/rules/survey.h"
#include "tui/console/commands.h"
#include "tui/console/known_tables.h"

enum { RECENT_CHANGES = 10000, NAMES_SHOWN = 40 };

static constexpr int64_t TRIAL_US = 5 * MILLISECOND_US;

static bool is_selected(struct console *console, const struct inventory_table *table)
{
    return rules_judge_table(console->filter.rules, table->db, table->name).passes;
}

void complete_table(struct console *console, struct completion *completion)
{
    const struct inventory *inventory = known_tables_get(console, false);
    struct rules *defaults = rules_new();
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        if (rules_judge_table(defaults, table->db, table->name).passes)
            completion_offer(completion, table->full_name);
    }
    rules_free(defaults);
}

void complete_column(struct console *console, struct completion *completion)
{
    const struct inventory *inventory = known_tables_get(console, true);
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        size_t count = is_selected(console, table) ? table->columns.count : 0;
        for (size_t column = 0; column < count; column++)
            completion_offer(completion, table->columns.items[column]);
    }
}

void complete_table_column(struct console *console, struct completion *completion)
{
    const struct inventory *inventory = known_tables_get(console, true);
    struct buffer name = {};
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        size_t count = is_selected(console, table) ? table->columns.count : 0;
        for (size_t column = 0; column < count; column++) {
            name.size = 0;
            buffer_add_text(&name, table->full_name);
            buffer_add_char(&name, '.');
            buffer_add_text(&name, table->columns.items[column]);
            completion_offer(completion, buffer_text(&name));
        }
    }
    buffer_release(&name);
}

void complete_op(struct console *, struct completion *completion)
{
    static const enum change_op ops[] = { OP_INSERT, OP_UPDATE, OP_DELETE, OP_DDL };
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        completion_offer(completion, change_op_name(ops[i]));
}

/* One line: "matches 3: a, b, and 1 more". */
static void add_names(struct preview *preview, enum style style, const char *verb,
                      const struct text_list *names, int width)
{
    char count[AMOUNT_TEXT_SIZE];
    struct buffer line = {};
    buffer_format(&line, "%s %s:", verb, amount_count(names->count, count));
    size_t room = (size_t)width - strlen(" and 10,000 more ");
    size_t shown = 0;
    while (shown < names->count && shown < NAMES_SHOWN &&
           (shown == 0 || line.size + strlen(names->items[shown]) + 2 < room))
        buffer_format(&line, "  %s", names->items[shown++]);
    if (shown < names->count)
        buffer_format(&line, "  and %s more", amount_count(names->count - shown, count));
    preview_add(preview, style, "%s", buffer_text(&line));
    buffer_release(&line);
}

/* A list is several rules: together they match what any does, and miss what all do. */
static void add_survey(struct console *console, struct rules *rules, size_t first,
                       struct preview *preview)
{
    const struct inventory *inventory = known_tables_get(console, survey_needs_columns(rules));
    struct text_list matched = {};
    struct text_list missed = {};
    struct map seen = {};
    for (size_t i = first; i < rules_count(rules); i++) {
        struct survey survey = survey_rule(rules, i, inventory);
        if (survey.problem)
            preview_add(preview, STYLE_WARNING, "%.60s %s", rules_get(rules, i)->text,
                        survey.problem);
        for (size_t j = 0; j < survey.matched.count; j++) {
            if (!map_put(&seen, bytes_of_text(survey.matched.items[j]), &seen))
                text_list_add(&matched, survey.matched.items[j]);
        }
        for (size_t j = 0; i + 1 == rules_count(rules) && j < survey.missed.count; j++) {
            if (!map_get(&seen, bytes_of_text(survey.missed.items[j])))
                text_list_add(&missed, survey.missed.items[j]);
        }
        survey_release(&survey);
    }
    if (matched.count > 0)
        add_names(preview, STYLE_GOOD, "matches", &matched, console->screen.width);
    if (missed.count > 0)
        add_names(preview, STYLE_FAINT, "misses", &missed, console->screen.width);
    map_release(&seen, nullptr);
    text_list_release(&matched);
    text_list_release(&missed);
}

struct trial {
    struct filter filter;
    int64_t deadline_us;
    uint64_t count;
    uint64_t passed;
};

static bool try_change(void *context, const struct change *change)
{
    struct trial *trial = context;
    struct verdict verdict = filter_judge(&trial->filter, change);
    trial->count += verdict.rule != VERDICT_SYSTEM;
    trial->passed += verdict.passes;
    return trial->count < RECENT_CHANGES && clock_steady_us() < trial->deadline_us;
}

static void add_share(struct console *console, struct trial *trial, struct preview *preview)
{
    char share[AMOUNT_TEXT_SIZE];
    char passed[AMOUNT_TEXT_SIZE];
    char count[AMOUNT_TEXT_SIZE];
    trial->deadline_us = clock_steady_us() + TRIAL_US;
    scrollback_visit_recent(&console->watch.list->scrollback, try_change, trial);
    if (trial->count > 0)
        preview_add(preview, STYLE_PLAIN, "passes %s of recent changes (%s of %s)",
                    amount_percent((double)trial->passed / (double)trial->count, share),
                    amount_count(trial->passed, passed), amount_count(trial->count, count));
}

void preview_rule(struct console *console, const struct command *command, const char *argument,
                  struct preview *preview)
{
    struct trial trial = { .filter.rules = rules_copy(console->filter.rules) };
    enum rule_kind kind = (enum rule_kind)command->kind;
    size_t first = rules_count(trial.filter.rules);
    struct fault fault = {};
    if (rules_add(trial.filter.rules, kind, argument, &fault)) {
        if (kind <= RULE_WHERE)
            add_share(console, &trial, preview);
        add_survey(console, trial.filter.rules, first, preview);
    } else {
        preview_add(preview, STYLE_WARNING, "%s", fault.message);
        preview_add(preview, STYLE_FAINT, "%s", fault.hint);
    }
    filter_release(&trial.filter);
}
