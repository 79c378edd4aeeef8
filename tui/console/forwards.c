#include "tui/console/forwards.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "sinks/sinks.h"
#include "tui/console/prompt.h"
#include "tui/job/report.h"
#include "tui/metrics/metrics.h"

static constexpr int64_t READ_EVERY_US = 200 * MILLISECOND_US;
static constexpr int64_t RETIRE_AFTER_US = 15 * SECOND_US;

struct forwards *forwards_new(const char *metrics_address, struct fault *fault)
{
    struct forwards *forwards = memory_new(1, sizeof *forwards);
    forwards->metrics = metrics_new();
    if (metrics_listen(forwards->metrics, metrics_address, fault))
        return forwards;
    forwards_free(forwards);
    return nullptr;
}

bool forward_entry_has_ended(const struct forward_entry *entry)
{
    return entry->status.state == FORWARD_DONE || entry->status.state == FORWARD_FAILED;
}

size_t forwards_running(const struct forwards *forwards)
{
    size_t count = 0;
    for (size_t i = 0; i < forwards->count; i++)
        count += !forward_entry_has_ended(forwards->entries[i]);
    return count;
}

void forwards_remove(struct forwards *forwards, size_t index)
{
    struct forward_entry *entry = forwards->entries[index];
    metrics_remove(forwards->metrics, entry->forward);
    forward_free(entry->forward);
    rules_free((struct rules *)entry->options.rules);
    free((char *)entry->options.to);
    free(entry->name);
    free(entry);
    memmove((void *)&forwards->entries[index], (void *)&forwards->entries[index + 1],
            (--forwards->count - index) * sizeof(void *));
}

static void report_end(struct forward_entry *entry)
{
    char position[POSITION_TEXT_SIZE];
    forward_finish(entry->forward);
    forward_get_status(entry->forward, &entry->status);
    if (entry->status.state == FORWARD_FAILED)
        report_fault(&entry->status.fault);
    else if (entry->status.saved.file[0])
        report_line("stopped the forward to %s; saved %s", entry->status.destination,
                    position_text(&entry->status.saved, position));
}

void forwards_free(struct forwards *forwards)
{
    for (size_t i = 0; i < forwards->count; i++)
        forward_stop(forwards->entries[i]->forward);
    while (forwards->count > 0) {
        if (!forward_entry_has_ended(forwards->entries[0]))
            report_end(forwards->entries[0]);
        forwards_remove(forwards, 0);
    }
    metrics_free(forwards->metrics);
    free((void *)forwards->entries);
    free(forwards->last_destination);
    free(forwards);
}

bool forwards_prepare(struct console *console, const char *url, struct forward_options *options)
{
    struct fault fault = {};
    *options = console->job->forward;
    options->to = url;
    options->rules = console->filter.rules;
    options->from = (struct place){ .kind = PLACE_NOW };
    options->until = (struct place){};
    options->copy = COPY_NOTHING;
    options->restart = false;
    options->schema_file = nullptr;
    if (console->job->forward.to)
        options->name = nullptr; /* --name is that of the forward on the command line */
    options->spares_other_rules = !options->name;
    options->sink = sinks_find(url, &fault);
    if (options->sink && !options->state)
        fault_set(&fault, FAULT_CONFIG, "start rowtap with --state DIR",
                  "there is nowhere to keep the checkpoint, since HOME is not set");
    if (fault.kind != FAULT_NONE)
        console_fail(console, &fault);
    return fault.kind == FAULT_NONE && watch_can_reread(console);
}

static void launch(struct forwards *forwards, struct forward_entry *entry)
{
    entry->forward = forward_start(&entry->options);
    metrics_add(forwards->metrics, entry->forward, forwards->is_canal ? entry->name : nullptr);
    entry->end_told = entry->paused = entry->stopping = false;
    entry->running_us = clock_steady_us();
    forward_get_status(entry->forward, &entry->status);
}

static void relaunch(struct forwards *forwards, struct forward_entry *entry)
{
    metrics_remove(forwards->metrics, entry->forward);
    forward_free(entry->forward);
    launch(forwards, entry);
}

/* A forward with other rules is another forward, so it gets a name and a checkpoint of its own. */
static void set_apart(struct forward_entry *entry)
{
    char *usual = forward_name(&entry->options);
    free(entry->name);
    entry->options.name = entry->name =
        memory_format("%s-%08" PRIx32, usual, rules_digest(entry->options.rules));
    free(usual);
}

static bool runs_with_other_rules(const struct forwards *forwards,
                                  const struct forward_options *options)
{
    for (size_t i = 0; i < forwards->count; i++) {
        const struct forward_entry *entry = forwards->entries[i];
        if (!entry->name && !forward_entry_has_ended(entry) &&
            strcmp(entry->options.to, options->to) == 0)
            return rules_digest(entry->options.rules) != rules_digest(options->rules);
    }
    return false;
}

const char *forwards_find_name(const struct forwards *forwards, const char *url,
                               const struct rules *rules)
{
    for (size_t i = forwards->count; i-- > 0;) {
        const struct forward_entry *entry = forwards->entries[i];
        if (!entry->is_replay && strcmp(entry->options.to, url) == 0 &&
            rules_digest(entry->options.rules) == rules_digest(rules))
            return entry->name;
    }
    return nullptr;
}

/* One that has ended makes way for its successor, which is the last. */
static void remove_ended_namesakes(struct forwards *forwards, const char *url)
{
    for (size_t i = forwards->count - 1; i-- > 0;) {
        const struct forward_entry *entry = forwards->entries[i];
        if (forward_entry_has_ended(entry) && strcmp(entry->options.to, url) == 0)
            forwards_remove(forwards, i);
    }
}

static void add_entry(struct console *console, const struct forward_options *options,
                      bool is_replay)
{
    struct forwards *forwards = console->forwards;
    struct forward_entry *entry = memory_new(1, sizeof *entry);
    entry->options = *options;
    entry->options.to = memory_text(options->to);
    entry->options.rules = rules_copy(options->rules);
    entry->options.name = entry->name = memory_text(options->name);
    entry->options.listener = crew_listener(console->crew);
    entry->is_replay = is_replay;
    if (!options->name && options->spares_other_rules && runs_with_other_rules(forwards, options))
        set_apart(entry);
    forwards->entries =
        memory_resize((void *)forwards->entries, forwards->count + 1, sizeof(void *));
    forwards->entries[forwards->count++] = entry;
    launch(forwards, entry);
}

void forwards_start(struct console *console, const struct forward_options *options, bool is_replay)
{
    struct forwards *forwards = console->forwards;
    char *url = memory_text(options->to);
    add_entry(console, options, is_replay);
    remove_ended_namesakes(forwards, url);
    free(forwards->last_destination);
    forwards->last_destination = url;
}

void forwards_start_configured(struct console *console, const struct config *config)
{
    console->forwards->is_canal = config->is_canal;
    for (size_t i = 0; i < config->note_count; i++)
        if (config->notes[i].level == NOTICE_WARNING)
            console_warn(console, "%s", config->notes[i].text);
    for (size_t i = 0; i < config->count; i++) {
        if (config->forwards[i].job)
            add_entry(console, &config->forwards[i].job->forward, false);
        else
            console_fail(console, &config->forwards[i].mistake);
    }
}

static void consent(struct console *console, void *context)
{
    struct forward_entry *entry = context;
    entry->options.adopt |= entry->status.needs == CONSENT_ADOPT;
    entry->options.rewind |= entry->status.needs == CONSENT_REWIND;
    entry->options.restart |= entry->status.needs == CONSENT_RESTART;
    relaunch(console->forwards, entry);
}

static size_t index_of(const struct forwards *forwards, const struct forward_entry *entry)
{
    size_t index = 0;
    while (forwards->entries[index] != entry)
        index++;
    return index;
}

static void decline(struct console *console, void *context)
{
    forwards_remove(console->forwards, index_of(console->forwards, context));
    console_say(console, "The forward did not start.");
}

static bool would_overwrite(const struct forward_entry *entry)
{
    return entry->status.needs == CONSENT_ADOPT || entry->status.needs == CONSENT_REWIND;
}

/* It gets a name of its own, to keep away from the checkpoint of the mirror that it spares. */
static void start_in_database(struct console *console, struct forward_entry *entry, const char *db)
{
    struct fault fault = {};
    struct forward_options options = entry->options;
    struct rules *rules = rules_copy(options.rules);
    for (size_t i = 0; i < rules_count(rules); i++) {
        if (rules_get(rules, i)->kind == RULE_ROUTE)
            rules_enable(rules, i, false);
    }
    char *route = memory_format("%s.*:*.*", db);
    char *name = memory_format("%s-in-%s", entry->status.name, db);
    options.rules = rules;
    options.name = name;
    if (rules_add(rules, RULE_ROUTE, route, &fault))
        forwards_start(console, &options, entry->is_replay);
    else
        console_fail(console, &fault);
    rules_free(rules);
    free(name);
    free(route);
}

void command_reroute(struct console *console, const char *argument)
{
    for (size_t i = console->forwards->count; i-- > 0;) {
        if (would_overwrite(console->forwards->entries[i])) {
            start_in_database(console, console->forwards->entries[i], argument);
            return;
        }
    }
    console_warn(console, "No forward has stopped short of overwriting data.");
}

const char *offer_database(struct console *)
{
    return "replay";
}

static void tell_end(struct console *console, struct forward_entry *entry)
{
    static const char *const questions[] = {
        [CONSENT_ADOPT] = "Write to it all the same, and overwrite what is there?",
        [CONSENT_REWIND] = "Overwrite newer data with these older changes?",
        [CONSENT_RESTART] = "Forget the saved position, and start afresh?",
    };
    const struct forward_status *status = &entry->status;
    char rows[AMOUNT_TEXT_SIZE];
    entry->end_told = true;
    if (status->state == FORWARD_DONE)
        console_say(console, "%s %s row%s to %s.", entry->stopping ? "Stopped after" : "Sent",
                    amount_count(status->rows, rows), status->rows == 1 ? "" : "s",
                    status->destination);
    else if (status->needs == CONSENT_NONE)
        console_fail(console, &status->fault);
    else
        console_ask(
            console,
            (struct question){
                .text = memory_format("%s\n%s", status->fault.message, questions[status->needs]),
                .yes = consent,
                .no = decline,
                .instead = would_overwrite(entry) ? command_named("reroute") : nullptr,
                .context = entry });
}

void forwards_tend(struct console *console)
{
    struct forwards *forwards = console->forwards;
    int64_t now_us = clock_steady_us();
    if (now_us - forwards->read_us < READ_EVERY_US)
        return;
    forwards->read_us = now_us;
    for (size_t i = 0; i < forwards->count; i++) {
        struct forward_entry *entry = forwards->entries[i];
        struct forward_status old = entry->status;
        forward_get_status(entry->forward, &entry->status);
        console->changed |= old.state != entry->status.state || old.rows != entry->status.rows ||
                            old.saved.offset != entry->status.saved.offset ||
                            old.lag_us / SECOND_US != entry->status.lag_us / SECOND_US;
        if (old.state != FORWARD_DONE)
            entry->running_us = now_us;
        bool retired = entry->end_told && now_us - entry->running_us > RETIRE_AFTER_US;
        console->changed |= retired != entry->retired;
        entry->retired = retired;
        if (entry->status.state == FORWARD_FAILED && entry->status.needs == CONSENT_NAME) {
            console_say(console, "The last forward there had other rules, and keeps its position.");
            set_apart(entry);
            relaunch(forwards, entry);
        }
        bool may_ask = !console->question.text && !prompt_is_open(console->prompt);
        if (forward_entry_has_ended(entry) && !entry->end_told && may_ask)
            tell_end(console, entry);
    }
}
