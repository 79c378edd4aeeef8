#include "tui/console/forwards.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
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

static void free_entry(struct forward_entry *entry)
{
    if (!entry)
        return;
    rules_free((struct rules *)entry->options.rules);
    free((char *)entry->options.to);
    free(entry->name);
    free(entry);
}

void forwards_stop(struct forward_entry *entry)
{
    free_entry(entry->successor);
    entry->successor = nullptr;
    if (!entry->stop_us)
        entry->stop_us = clock_steady_us();
    forward_stop(entry->forward);
}

void forwards_remove(struct forwards *forwards, size_t index)
{
    struct forward_entry *entry = forwards->entries[index];
    metrics_remove(forwards->metrics, entry->forward);
    forward_free(entry->forward);
    free_entry(entry->successor);
    free_entry(entry);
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
    map_release(&forwards->names, free);
    free(forwards);
}

size_t forwards_number_of(const struct forwards *forwards, const char *name)
{
    for (size_t i = 0; name && i < forwards->count; i++) {
        const struct forward_entry *entry = forwards->entries[i];
        if (!forward_entry_has_ended(entry) && strcmp(entry->status.name, name) == 0)
            return i + 1;
    }
    return 0;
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
    /* --name is that of the forward on the command line, or else of one at a time. */
    size_t named = forwards_number_of(console->forwards, options->name);
    if (console->job->forward.to || (named && !console->forwards->entries[named - 1]->stop_us))
        options->name = nullptr;
    options->spares_other_rules = !options->name;
    options->sink = sinks_find(url, &fault);
    if (options->sink && !options->state)
        fault_set(&fault, FAULT_CONFIG, "start rowtap with --state DIR",
                  "there is nowhere to keep the checkpoint, since HOME is not set");
    if (fault.kind != FAULT_NONE)
        console_fail(console, &fault);
    return fault.kind == FAULT_NONE && watch_can_reread(console);
}

/* Free it. */
static char *identity_of(const char *url, const struct rules *rules)
{
    return memory_format("%08" PRIx32 " %s", rules_digest(rules), url);
}

static void launch(struct forwards *forwards, struct forward_entry *entry)
{
    char *identity = identity_of(entry->options.to, entry->options.rules);
    if (entry->name && !entry->is_replay)
        free(map_put(&forwards->names, bytes_of_text(identity), memory_text(entry->name)));
    free(identity);
    entry->forward = forward_start(&entry->options);
    metrics_add(forwards->metrics, entry->forward, forwards->is_canal ? entry->name : nullptr);
    entry->end_told = entry->paused = false;
    entry->stop_us = 0;
    entry->running_us = clock_steady_us();
    forward_get_status(entry->forward, &entry->status);
}

void forwards_relaunch(struct forwards *forwards, struct forward_entry *entry)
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
    char *identity = identity_of(url, rules);
    const char *name = map_get(&forwards->names, bytes_of_text(identity));
    free(identity);
    return name;
}

/* One that has ended makes way for its successor, which is the last. */
static void remove_ended_namesakes(struct forwards *forwards, const char *url)
{
    for (size_t i = forwards->count - 1; i-- > 0;) {
        const struct forward_entry *entry = forwards->entries[i];
        if (forward_entry_has_ended(entry) && !entry->successor &&
            strcmp(entry->options.to, url) == 0)
            forwards_remove(forwards, i);
    }
}

static struct forward_entry *new_entry(struct console *console,
                                       const struct forward_options *options, bool is_replay)
{
    struct forward_entry *entry = memory_new(1, sizeof *entry);
    entry->options = *options;
    entry->options.to = memory_text(options->to);
    entry->options.rules = rules_copy(options->rules);
    entry->options.name = entry->name = memory_text(options->name);
    entry->options.listener = crew_listener(console->crew);
    entry->is_replay = is_replay;
    return entry;
}

static void add_entry(struct forwards *forwards, struct forward_entry *entry)
{
    const struct forward_options *options = &entry->options;
    if (!options->name && options->spares_other_rules && runs_with_other_rules(forwards, options))
        set_apart(entry);
    forwards->entries =
        memory_resize((void *)forwards->entries, forwards->count + 1, sizeof(void *));
    forwards->entries[forwards->count++] = entry;
    launch(forwards, entry);
}

static void start_entry(struct forwards *forwards, struct forward_entry *entry)
{
    add_entry(forwards, entry);
    remove_ended_namesakes(forwards, entry->options.to);
    free(forwards->last_destination);
    forwards->last_destination = memory_text(entry->options.to);
}

/* The number of the running forward that has these rules and this destination, or this name; or 0.
 */
static size_t number_of_twin(const struct forwards *forwards, const struct forward_options *options)
{
    for (size_t i = 0; i < forwards->count; i++) {
        const struct forward_entry *entry = forwards->entries[i];
        if (!entry->is_replay && !forward_entry_has_ended(entry) &&
            strcmp(entry->options.to, options->to) == 0 &&
            rules_digest(entry->options.rules) == rules_digest(options->rules))
            return i + 1;
    }
    return forwards_number_of(forwards, options->name);
}

void forwards_start(struct console *console, const struct forward_options *options, bool is_replay)
{
    struct forwards *forwards = console->forwards;
    size_t number = is_replay ? 0 : number_of_twin(forwards, options);
    struct forward_entry *twin = number ? forwards->entries[number - 1] : nullptr;
    if (!twin) {
        start_entry(forwards, new_entry(console, options, is_replay));
    } else if (twin->stop_us) {
        free_entry(twin->successor);
        twin->successor = new_entry(console, options, false);
        console_say(console, "It starts once forward %zu has stopped.", number);
    } else {
        console_warn(console,
                     "Forward %zu already goes there with these rules. To start afresh, first "
                     ":forward-stop %zu.",
                     number, number);
    }
}

void forwards_start_configured(struct console *console, const struct config *config)
{
    console->forwards->is_canal = config->is_canal;
    for (size_t i = 0; i < config->note_count; i++)
        if (config->notes[i].level == NOTICE_WARNING)
            console_warn(console, "%s", config->notes[i].text);
    for (size_t i = 0; i < config->count; i++) {
        if (config->forwards[i].job)
            add_entry(console->forwards,
                      new_entry(console, &config->forwards[i].job->forward, false));
        else
            console_fail(console, &config->forwards[i].mistake);
    }
}

static void start_a_successor(struct forwards *forwards)
{
    for (size_t i = 0; i < forwards->count; i++) {
        struct forward_entry *entry = forwards->entries[i];
        struct forward_entry *successor = entry->successor;
        if (successor && forward_entry_has_ended(entry)) {
            entry->successor = nullptr;
            start_entry(forwards, successor);
            return;
        }
    }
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
        if (entry->stop_us && !forward_entry_has_ended(entry))
            forward_hurry(entry->forward, now_us - entry->stop_us);
        if (old.state != FORWARD_DONE)
            entry->running_us = now_us;
        bool retired = entry->end_told && now_us - entry->running_us > RETIRE_AFTER_US;
        console->changed |= retired != entry->retired;
        entry->retired = retired;
        if (entry->status.state == FORWARD_FAILED && entry->status.needs == CONSENT_NAME) {
            console_say(console, "The last forward there had other rules, and keeps its position.");
            set_apart(entry);
            forwards_relaunch(forwards, entry);
        }
        bool may_ask = !console->question.text && !prompt_is_open(console->prompt);
        if (forward_entry_has_ended(entry) && !entry->end_told && may_ask)
            forwards_tell_end(console, entry);
    }
    start_a_successor(forwards);
}
