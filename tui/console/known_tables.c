#include "tui/console/known_tables.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/rules/survey.h"

enum { RECENT_CHANGES = 2000 };

static constexpr int64_t CATALOG_LASTS_US = 60 * SECOND_US;

struct catalog_reader {
    struct worker worker;
    const struct source *source;
    bool with_columns;
    struct inventory inventory;
};

struct known_tables {
    struct inventory inventory;
    struct catalog_reader *reader;
    bool with_columns;
    int64_t catalog_us;
    int64_t gathered_us;
    size_t unchecked; /* the first rule that waits for the reader; SIZE_MAX for none */
    long *matching;   /* for each rule, as of these two: */
    unsigned matching_edits;
    size_t matching_tables;
};

struct known_tables *known_tables_new(void)
{
    struct known_tables *known = memory_new(1, sizeof *known);
    known->unchecked = SIZE_MAX;
    return known;
}

void known_tables_free(struct known_tables *known)
{
    if (known->reader)
        worker_dismiss(&known->reader->worker);
    inventory_release(&known->inventory);
    free(known->matching);
    free(known);
}

/* After a failure, the tables seen in the log will do. */
static void read_catalog(struct worker *worker)
{
    struct catalog_reader *reader = (struct catalog_reader *)worker;
    struct fault fault = {};
    struct server *server = server_connect(reader->source, worker->cancel, &fault);
    if (!server)
        return;
    inventory_read(&reader->inventory, server, reader->with_columns, &fault);
    server_close(server);
}

static void release_reader(struct worker *worker)
{
    inventory_release(&((struct catalog_reader *)worker)->inventory);
    free(worker);
}

static void start_reader(struct console *console, bool with_columns)
{
    struct known_tables *known = console->known_tables;
    if (!console->watch.connected || !source_is_server(&console->job->source))
        return;
    if (known->reader)
        worker_dismiss(&known->reader->worker);
    known->with_columns |= with_columns;
    known->catalog_us = clock_steady_us();
    known->reader = memory_new(1, sizeof *known->reader);
    known->reader->worker = (struct worker){ .run = read_catalog, .release = release_reader };
    known->reader->source = &console->job->source;
    known->reader->with_columns = known->with_columns;
    worker_start(&known->reader->worker, console->crew);
}

struct gathering {
    struct inventory *inventory;
    const struct table *last;
    size_t count;
};

static bool gather_change(void *context, const struct change *change)
{
    struct gathering *gathering = context;
    if (change->table && change->table != gathering->last)
        inventory_add_table(gathering->inventory, change->table);
    gathering->last = change->table;
    return ++gathering->count < RECENT_CHANGES;
}

static void gather_from_log(struct console *console)
{
    struct known_tables *known = console->known_tables;
    struct meter_view view = {};
    meter_read(console->watch.meter, &view);
    for (size_t i = 0; i < view.count; i++) {
        if (tally_rows(&view.lines[i].total) > 0)
            inventory_add(&known->inventory, view.lines[i].db, view.lines[i].name);
    }
    meter_view_release(&view);
    struct gathering gathering = { .inventory = &known->inventory };
    scrollback_visit_recent(&console->watch.list->scrollback, gather_change, &gathering);
    known->gathered_us = clock_steady_us();
}

const struct inventory *known_tables_get(struct console *console, bool with_columns)
{
    struct known_tables *known = console->known_tables;
    int64_t now_us = clock_steady_us();
    bool stale = known->catalog_us == 0 || now_us - known->catalog_us > CATALOG_LASTS_US;
    if ((stale && !known->reader) || (with_columns && !known->with_columns))
        start_reader(console, with_columns);
    if (now_us - known->gathered_us > SECOND_US)
        gather_from_log(console);
    return &known->inventory;
}

static long count_matching(struct rules *rules, size_t index, const struct inventory *inventory)
{
    enum rule_kind kind = rules_get(rules, index)->kind;
    if (kind != RULE_INCLUDE && kind != RULE_EXCLUDE && kind != RULE_ROUTE)
        return -1;
    struct survey survey = survey_rule(rules, index, inventory);
    long count = (long)survey.matched.count;
    survey_release(&survey);
    return count;
}

long known_tables_matching(struct console *console, size_t index)
{
    struct known_tables *known = console->known_tables;
    const struct inventory *inventory = known_tables_get(console, false);
    struct rules *rules = console->filter.rules;
    if (!known->matching || known->matching_edits != console->filter.edits ||
        known->matching_tables != inventory->count) {
        known->matching = memory_resize(known->matching, rules_count(rules), sizeof(long));
        for (size_t i = 0; i < rules_count(rules); i++)
            known->matching[i] = count_matching(rules, i, inventory);
        known->matching_edits = console->filter.edits;
        known->matching_tables = inventory->count;
    }
    return known->matching[index];
}

void known_tables_check_rules(struct console *console, size_t first)
{
    struct known_tables *known = console->known_tables;
    if (!survey_needs_tables(console->filter.rules))
        return;
    known->unchecked = first < known->unchecked ? first : known->unchecked;
    start_reader(console, survey_needs_columns(console->filter.rules));
}

static void warn_of_rules(struct console *console)
{
    struct known_tables *known = console->known_tables;
    struct rules *rules = console->filter.rules;
    gather_from_log(console);
    for (size_t i = known->unchecked; i < rules_count(rules); i++) {
        const struct rule *rule = rules_get(rules, i);
        struct survey survey = survey_rule(rules, i, &known->inventory);
        if (survey.problem && rule->enabled)
            console_warn(console, "Rule %zu, %s %.200s, %s", i + 1, rule_kind_name(rule->kind),
                         rule->text, survey.problem);
        survey_release(&survey);
    }
    known->unchecked = SIZE_MAX;
}

void known_tables_tend(struct console *console)
{
    struct known_tables *known = console->known_tables;
    struct catalog_reader *reader = known->reader;
    if (reader && reader->worker.finished) {
        struct inventory old = known->inventory;
        known->inventory = reader->inventory;
        reader->inventory = old;
        known->gathered_us = 0;
        known->reader = nullptr;
        worker_dismiss(&reader->worker);
    }
    bool is_complete =
        source_is_server(&console->job->source) ? !known->reader : console->watch.over;
    if (known->unchecked != SIZE_MAX && is_complete)
        warn_of_rules(console);
}
