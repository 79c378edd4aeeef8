/* Tells how a forward ended, and offers the ways on: a consent, or another database. */
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/commands.h"
#include "tui/console/forwards.h"
#include "tui/console/remedy.h"

static void consent(struct console *console, void *context)
{
    struct forward_entry *entry = context;
    entry->options.adopt |= entry->status.needs == CONSENT_ADOPT;
    entry->options.rewind |= entry->status.needs == CONSENT_REWIND;
    entry->options.restart |= entry->status.needs == CONSENT_RESTART;
    forwards_relaunch(console->forwards, entry);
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
        struct forward_entry *entry = console->forwards->entries[i];
        if (would_overwrite(entry) || entry->status.rival[0]) {
            start_in_database(console, entry, argument);
            return;
        }
    }
    console_warn(console, "No forward has stopped short of overwriting data.");
}

const char *offer_database(struct console *)
{
    return "replay";
}

char *forwards_remedy(const struct forwards *forwards, const struct forward_entry *entry)
{
    static const char elsewhere[] = "or send this one to another database with :reroute";
    size_t rival = forwards_number_of(forwards, entry->status.rival);
    if (rival)
        return memory_format("that is this console's forward %zu: stop it with :forward-stop %zu, "
                             "leave its tables out with :exclude, %s",
                             rival, rival, elsewhere);
    if (entry->status.rival[0])
        return memory_format("stop that one first, leave its tables out with :exclude, %s",
                             elsewhere);
    if (would_overwrite(entry))
        return memory_format("start it again and answer y, %s", elsewhere);
    return remedy_for_console(entry->status.fault.hint);
}

static void tell_failure(struct console *console, const struct forward_entry *entry)
{
    char *remedy = forwards_remedy(console->forwards, entry);
    messages_add(&console->messages, MESSAGE_ERROR, entry->status.fault.message, remedy);
    console->changed = true;
    free(remedy);
}

void forwards_tell_end(struct console *console, struct forward_entry *entry)
{
    static const char *const questions[] = {
        [CONSENT_ADOPT] = "Write to it all the same, and overwrite what is there?",
        [CONSENT_REWIND] = "Overwrite newer data with these older changes?",
        [CONSENT_RESTART] =
            "Forget the saved position and start afresh, without the changes since?",
    };
    const struct forward_status *status = &entry->status;
    char rows[AMOUNT_TEXT_SIZE];
    entry->end_told = true;
    if (status->state == FORWARD_DONE)
        console_say(console, "%s %s row%s to %s.", entry->stop_us ? "Stopped after" : "Sent",
                    amount_count(status->rows, rows), status->rows == 1 ? "" : "s",
                    status->destination);
    else if (status->needs == CONSENT_NONE)
        tell_failure(console, entry);
    else
        console_ask(
            console,
            (struct question){
                .text = memory_format("%s\n%s", status->fault.message, questions[status->needs]),
                .yes = consent,
                .no = decline,
                .instead = command_named(would_overwrite(entry) ? "reroute" : "forward-copy"),
                .context = entry });
}
