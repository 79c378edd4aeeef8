#include "tui/console/watch.h"

#include "core/base/clock.h"
#include "tui/console/commands.h"
#include "tui/console/forwards.h"
#include "tui/console/known_tables.h"
#include "tui/console/log_poll.h"
#include "tui/console/prompt.h"
#include "tui/console/tables.h"

/* A stream that had caught up is called live until it is this far behind. */
static constexpr int64_t LIVE_LAG_US = 5 * SECOND_US;

static void count_change(void *context, const struct change *change)
{
    struct watch *watch = context;
    meter_add(watch->meter, change);
    if (change->last)
        meter_commit(watch->meter, change->transaction);
    if (change->op == OP_DDL && !watch->may_be_altered) {
        watch->unaltered_until = change->transaction->start;
        watch->may_be_altered = true;
    }
}

static void fall_behind(struct watch *watch)
{
    watch->caught_up = false;
    watch->behind_since_us = clock_steady_us();
}

static void adopt(struct console *console, struct change_list *list)
{
    struct watch *watch = &console->watch;
    earlier_stop(&watch->earlier);
    if (watch->keeps_totals) {
        change_list_succeed(list, watch->list);
    } else {
        watch->start = (struct position){};
        meter_restart(watch->meter);
    }
    change_list_free(watch->list);
    watch->list = list;
    list->observe = count_change;
    list->observer = watch;
    watch->may_be_altered = watch->connected;
    tables_refresh(console);
    watch->over = false;
    watch->lag_us = 0;
    fall_behind(watch);
    enum place_kind from = list->options.stream.from.kind;
    watch->caught_up =
        source_is_server(&console->job->source) && (from == PLACE_UNSET || from == PLACE_NOW);
}

void watch_start(struct console *console)
{
    struct feed_options options = console_feed_options(console);
    options.stream.from = console->job->from;
    options.stream.until = console->job->until;
    options.stream.range_check = RANGE_ORDERED;
    options.stream.schema_file = console->job->schema_file;
    if (!console->watch.meter)
        console->watch.meter = meter_new();
    adopt(console, change_list_new(console->crew, &console->filter, &options));
    console->watch.list->options.stream.range_check = RANGE_UNCHECKED; /* for reading parts again */
}

void watch_release(struct watch *watch)
{
    earlier_stop(&watch->earlier);
    change_list_free(watch->seeking);
    change_list_free(watch->list);
    log_poll_close(watch->poll);
    meter_free(watch->meter);
}

bool watch_reads_pipe(const struct console *console)
{
    return text_list_has(&console->job->source.files, "-");
}

bool watch_can_reread(struct console *console)
{
    if (!console->watch.connected)
        console_warn(console, "There is no connection yet.");
    else if (watch_reads_pipe(console))
        console_warn(console, "Standard input can be read only once. Save it to a file first.");
    return console->watch.connected && !watch_reads_pipe(console);
}

struct feed_options watch_feed_options(struct console *console, const struct place *from)
{
    struct feed_options options = console_feed_options(console);
    options.stream.from = *from;
    options.stream.schema_file = console->job->schema_file;
    options.schema_at = console->watch.origin;
    return options;
}

const char *watch_schema_at(const struct console *console, const struct position *position)
{
    const struct watch *watch = &console->watch;
    bool holds = position_compare(position, &watch->origin) >= 0 &&
                 position_compare(position, &watch->unaltered_until) <= 0;
    return holds ? console->job->schema_file : nullptr;
}

bool watch_cancel(struct console *console)
{
    struct watch *watch = &console->watch;
    bool was_busy = watch->seeking || watch->earlier.active;
    change_list_free(watch->seeking);
    watch->seeking = nullptr;
    earlier_stop(&watch->earlier);
    return was_busy;
}

const char *watch_progress(struct console *console, struct progress *progress)
{
    struct watch *watch = &console->watch;
    struct change_list *list = watch->seeking ? watch->seeking : watch->earlier.list;
    if (list)
        *progress = feed_progress(list->feed);
    return watch->seeking ? "Seeking" : watch->earlier.active ? "Loading earlier changes" : nullptr;
}

static void tend_seek(struct console *console)
{
    struct watch *watch = &console->watch;
    struct change_list *list = watch->seeking;
    change_list_tend(list, INT64_MAX);
    if (list->status.phase == FEED_OPENING)
        return;
    watch->seeking = nullptr;
    console->changed = true;
    if (list->status.phase == FEED_FAILED && list->drained) {
        console_fail(console, &list->status.fault);
        change_list_free(list);
        return;
    }
    list->paused = watch->list->paused;
    list->steps = list->paused && !list->following;
    list->pace = list->following ? 0 : watch->list->pace;
    list->following |= list->pace > 0 && !list->wanted.start.file[0];
    list->highlight = watch->list->highlight;
    adopt(console, list);
}

/* With no source on the command line, a failure to start is a reason to ask for one. */
static void fail_to_start(struct console *console, const struct fault *fault)
{
    if (console->watch.connected || !console->asks_for_server) {
        console->fatal = *fault;
        console->leaving = true;
        return;
    }
    console_fail(console, fault);
    prompt_open(console, command_named("connect"));
}

static void note_end(struct console *console)
{
    struct watch *watch = &console->watch;
    const struct feed_status *status = &watch->list->status;
    watch->over = true;
    meter_end(watch->meter);
    tables_refresh(console);
    if (status->phase != FEED_FAILED)
        return;
    if (watch->proven)
        console_fail(console, &status->fault);
    else
        fail_to_start(console, &status->fault);
}

static void note_connection(struct console *console)
{
    struct watch *watch = &console->watch;
    watch->connected = true;
    watch->origin = watch->list->status.stream.start;
    if (!watch_reads_pipe(console))
        watch->poll = log_poll_start(console->crew, &console->job->source);
    known_tables_check_rules(console, 0);
    if (console->job->forward.to)
        forwards_start(console, &console->job->forward, false);
}

static void measure_bytes_behind(struct watch *watch)
{
    const struct change_list *list = watch->list;
    const struct stream_status *stream = &list->status.stream;
    bool at_end = list->drained && (stream->at_live_end || watch->over);
    watch->lag_bytes = 0;
    if (!watch->poll)
        return;
    watch->listing = log_poll_latest(watch->poll, &watch->listed_us);
    if (at_end || !watch->listing)
        return;
    if (source_is_server(stream->source))
        log_poll_ask(watch->poll);
    struct position end = stream->has_end ? stream->end : log_end(watch->listing);
    if (position_compare(&list->reached, &end) < 0)
        watch->lag_bytes = log_bytes_between(watch->listing, &list->reached, &end);
}

static void measure_lag(struct watch *watch)
{
    const struct change_list *list = watch->list;
    const struct stream_status *stream = &list->status.stream;
    measure_bytes_behind(watch);
    watch->lag_us = watch->over ? 0 : list->status.lag_us;
    if (!list->drained) {
        struct stream_status waiting = { .commit_us = list->waiting_us,
                                         .clock_offset_us = stream->clock_offset_us };
        watch->lag_us = meter_lag_us(&waiting);
    }

    bool held = !list->drained && (list->paused || list->full || list->due_us > 0);
    bool at_listed_end = watch->listed_us > watch->behind_since_us && watch->lag_bytes == 0;
    if (held || stream->reconnecting)
        fall_behind(watch);
    else if ((list->drained && stream->at_live_end) || at_listed_end)
        watch->caught_up = source_is_server(stream->source);
    else if (watch->caught_up && watch->lag_us > LIVE_LAG_US && watch->lag_bytes > 0)
        fall_behind(watch);
}

/* After a seek the cursor waits on the first change, unless there is none up to the live end. */
static void follow_if_empty(struct watch *watch)
{
    struct change_list *list = watch->list;
    struct scrollback_counts counts = scrollback_count(&list->scrollback);
    bool untouched = list->scrollback.cursor == SPOT_NONE && !list->wanted.start.file[0];
    if (untouched && !list->following && !list->paused && watch->caught_up && counts.complete &&
        counts.shown == 0)
        list->following = true;
}

bool watch_tend(struct console *console, int64_t deadline_us)
{
    struct watch *watch = &console->watch;
    if (watch->seeking)
        tend_seek(console);
    struct change_list *list = watch->list;
    bool more = change_list_tend(list, deadline_us);
    const struct stream_status *stream = &list->status.stream;
    if (stream->source) {
        if (!watch->connected)
            note_connection(console);
        if (!watch->start.file[0])
            watch->start = stream->start;
        watch->proven |= list->taken > 0 || stream->at_live_end || list->status.phase == FEED_ENDED;
        if (list->drained && !list->paused && !watch->over)
            meter_idle(watch->meter, stream);
        if (!watch->may_be_altered)
            watch->unaltered_until = list->reached;
        measure_lag(watch);
        follow_if_empty(watch);
        if (watch->caught_up && list->drained)
            change_list_set_pace(list, list->pace); /* the live end sets its own */
    }
    if (!watch->over && change_list_is_over(list))
        note_end(console);
    return earlier_tend(console, deadline_us) || more;
}

enum watch_state watch_state(const struct watch *watch)
{
    if (!watch->connected)
        return WATCH_CONNECTING;
    if (watch->list->paused)
        return WATCH_PAUSED;
    if (watch->over)
        return WATCH_END;
    if (watch->list->status.stream.reconnecting && watch->list->drained)
        return WATCH_RECONNECTING;
    return watch->caught_up ? WATCH_LIVE : WATCH_REPLAY;
}

bool watch_may_hold_files(const struct console *console)
{
    const struct watch *watch = &console->watch;
    const struct change_list *list = watch->list;
    if (!source_is_server(&console->job->source) || !watch->listing || list->drained ||
        !(list->paused || list->full))
        return false;
    struct position end = log_end(watch->listing);
    return position_compare_files(list->reached.file, end.file) < 0;
}
