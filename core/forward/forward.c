#include "core/forward/forward.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/forward/session.h"

/* After a stop is asked for, how long each side may take before it is cancelled. */
static constexpr int64_t SOURCE_GRACE_US = SECOND_US;
static constexpr int64_t SINK_GRACE_US = 8 * SECOND_US;

enum { NAME_PART_CHARACTERS = 40 };

struct forward {
    struct forward_options options;
    struct arena texts;
    struct monitor monitor;
    struct course course;
    pthread_t thread;
    bool joinable;
    struct cancel *ended;
};

const char *forward_state_name(enum forward_state state)
{
    static const char *const names[] = {
        [FORWARD_STARTING] = "STARTING", [FORWARD_COPYING] = "COPYING",
        [FORWARD_RUNNING] = "RUNNING",   [FORWARD_PAUSED] = "PAUSED",
        [FORWARD_RETRYING] = "RETRYING", [FORWARD_DONE] = "DONE",
        [FORWARD_FAILED] = "FAILED",     [FORWARD_STANDBY] = "STANDBY",
    };
    return names[state];
}

bool forward_is_log(const struct forward_options *options)
{
    return options->sink->log && (options->log || !options->sink->mirror);
}

static void add_name_part(struct buffer *name, const char *text)
{
    for (size_t i = 0; text[i] && i < NAME_PART_CHARACTERS; i++) {
        if (isascii(text[i]) && (isalnum((unsigned char)text[i]) || text[i] == '.'))
            buffer_add_char(name, text[i]);
        else if (name->size && name->data[name->size - 1] != '-')
            buffer_add_char(name, '-');
    }
    if (name->size && name->data[name->size - 1] != '-')
        buffer_add_char(name, '-');
}

char *forward_name(const struct forward_options *options)
{
    if (options->name)
        return memory_text(options->name);
    char source[SOURCE_LABEL_SIZE];
    source_label(options->source, source);
    char *destination = url_public(options->to);
    char *whole = memory_format("%s %s %d", source, destination, forward_is_log(options));
    const char *slash = strrchr(source, '/');
    struct buffer name = {};
    add_name_part(&name, slash ? slash + 1 : source);
    add_name_part(&name, "to");
    add_name_part(&name, destination);
    buffer_format(&name, "%08" PRIx32, libdeflate_crc32(0, whole, strlen(whole)));
    free(whole);
    free(destination);
    return buffer_take_text(&name);
}

static void show_standby(void *context)
{
    struct monitor *monitor = context;
    monitor->status.state = FORWARD_STANDBY;
    monitor_publish(monitor);
}

static bool open_state(struct forward *forward, struct fault *fault)
{
    const struct forward_options *options = &forward->options;
    const struct state_type *type = options->state_type ? options->state_type : &folder_state;
    struct state_options state_options = { .location = options->state,
                                           .name = options->name,
                                           .cancel = forward->monitor.source_cancel,
                                           .listener = options->listener,
                                           .on_standby = show_standby,
                                           .context = &forward->monitor };
    if (!forward->course.state)
        forward->course.state = type->open(&state_options, fault);
    if (forward->monitor.status.state == FORWARD_STANDBY) {
        forward->monitor.status.state = FORWARD_STARTING;
        monitor_publish(&forward->monitor);
    }
    return forward->course.state != nullptr;
}

static void close_state(struct course *course)
{
    if (course->state)
        course->state->type->close(course->state);
    course->state = nullptr;
}

static void announce_resuming(struct course *course)
{
    const struct forward_options *options = course->options;
    char position[POSITION_TEXT_SIZE];
    listener_notice(options->listener, NOTICE_INFO, "resuming %s from its checkpoint at %s%s",
                    options->name, position_text(&course->monitor->status.saved, position),
                    options->from.kind == PLACE_UNSET || options->spares_other_rules
                        ? ""
                        : "; --from is obeyed only with --restart");
}

static bool check_rules(struct course *course, const struct checkpoint *saved,
                        const struct state *state, struct fault *fault)
{
    if (!course->options->spares_other_rules || !saved->rules ||
        saved->rules == rules_digest(course->rules))
        return true;
    course->monitor->status.needs = CONSENT_NAME;
    return fault_set(fault, FAULT_CONFIG, "give this one another --name",
                     "the checkpoint %s is that of a forward with other rules", state->label);
}

/* Before the lock, which a forward with other rules may be holding. */
static bool check_rules_in_folder(struct course *course, struct fault *fault)
{
    const struct forward_options *options = course->options;
    if (!options->spares_other_rules ||
        (options->state_type && options->state_type != &folder_state))
        return true;
    struct state_options looking = { .location = options->state,
                                     .name = options->name,
                                     .only_loads = true };
    struct state *state = folder_state.open(&looking, fault);
    struct checkpoint saved = {};
    bool ok = !checkpoint_load(&saved, state, &(struct fault){}) ||
              check_rules(course, &saved, state, fault);
    checkpoint_release(&saved);
    folder_state.close(state);
    return ok;
}

static bool recall_former(struct course *course, struct fault *fault)
{
    struct checkpoint former = {};
    struct fault ignored;
    if (checkpoint_load(&former, course->state, &ignored))
        course->former = json_incref(former.point.delivery);
    bool ok = check_rules(course, &former, course->state, fault);
    checkpoint_release(&former);
    return ok;
}

static bool load_checkpoint(struct course *course, struct fault *fault)
{
    struct forward_status *status = &course->monitor->status;
    struct checkpoint *checkpoint = &course->checkpoint;
    bool first = !course->announced;
    course->announced = true;
    if (first && course->restart && !recall_former(course, fault))
        return false;
    if (course->unsaved || course->restart)
        return true;
    if (!checkpoint_load(checkpoint, course->state, fault)) {
        course->announced = !first;
        if (fault->kind == FAULT_CORRUPT)
            status->needs = CONSENT_RESTART;
        return false;
    }
    if (!checkpoint->point.bookmark)
        return true;
    if (!check_rules(course, checkpoint, course->state, fault))
        return false;
    if (checkpoint->as_log != forward_is_log(course->options))
        return fault_set(fault, FAULT_CONFIG, "give this one another --name, or add --restart",
                         "the checkpoint %s is that of a %s", course->state->label,
                         checkpoint->as_log ? "log, not a mirror" : "mirror, not a log");
    stream_bookmark_position(checkpoint->point.bookmark, &status->saved);
    if (first)
        announce_resuming(course);
    return true;
}

static void give_up_lease(struct course *course)
{
    if (!course->state || !course->state->type->check)
        return;
    close_state(course);
    course->unsaved = false; /* another holder may begin the series meanwhile */
}

static bool check_name(const char *name, struct fault *fault)
{
    return (*name && utf8_is_valid(bytes_of_text(name))) ||
           fault_set(fault, FAULT_USAGE, "give another --name",
                     "a forward's name must be UTF-8 text, and not empty");
}

/* True when it reached its end or was stopped. */
static bool run_attempts(struct forward *forward, struct fault *fault)
{
    while (!forward->monitor.stopping) {
        *fault = (struct fault){};
        enum session_end end = SESSION_FAILED;
        if (open_state(forward, fault) && load_checkpoint(&forward->course, fault))
            end = session_run(&forward->course, fault);
        if (end == SESSION_DONE)
            return true;
        if (end == SESSION_AGAIN)
            continue;
        if (!course_may_retry(&forward->course, fault))
            return fault->kind == FAULT_CANCELLED;
        give_up_lease(&forward->course);
        course_wait_to_retry(&forward->course, fault);
    }
    return true;
}

static void show_end(struct monitor *monitor, bool ok, const struct fault *fault)
{
    monitor->status.state = ok ? FORWARD_DONE : FORWARD_FAILED;
    monitor->status.copying[0] = '\0';
    if (!ok)
        monitor->status.fault = *fault;
    monitor_publish(monitor);
}

static void *run_thread(void *context)
{
    struct forward *forward = context;
    struct fault fault = {};
    bool ok = check_name(forward->options.name, &fault) &&
              check_rules_in_folder(&forward->course, &fault) && run_attempts(forward, &fault);
    close_state(&forward->course);
    checkpoint_release(&forward->course.checkpoint);
    json_decref(forward->course.former);
    show_end(&forward->monitor, ok, &fault);
    cancel_trigger(forward->ended);
    return nullptr;
}

static void copy_options(struct forward *forward, const struct forward_options *given)
{
    struct forward_options *options = &forward->options;
    *options = *given;
    char *name = forward_name(given);
    options->name = name;
    const char **texts[] = { &options->to,          &options->name,        &options->state,
                             &options->schema_file, &options->history_dir, &options->dead_letter,
                             &options->from.gtids,  &options->until.gtids };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_text(&forward->texts, *texts[i]);
    free(name);
    options->settings = json_deep_copy(given->settings);
    options->rules = forward->course.rules = rules_copy(given->rules);
    rules_set_listener(forward->course.rules, given->listener);
    rules_set_inventory(forward->course.rules, given->seen);
}

static struct forward *new_forward(void)
{
    struct forward *forward = memory_new(1, sizeof *forward);
    monitor_init(&forward->monitor);
    forward->ended = cancel_new();
    return forward;
}

struct forward *forward_new_failed(const char *name, const struct fault *fault)
{
    struct forward *forward = new_forward();
    snprintf(forward->monitor.status.name, sizeof forward->monitor.status.name, "%s", name);
    show_end(&forward->monitor, false, fault);
    return forward;
}

struct forward *forward_start(const struct forward_options *options)
{
    struct forward *forward = new_forward();
    struct monitor *monitor = &forward->monitor;
    copy_options(forward, options);
    forward->course.options = &forward->options;
    forward->course.monitor = monitor;
    forward->course.restart = options->restart;
    forward->course.until = forward->options.until;

    char *destination = url_public(options->to);
    snprintf(monitor->status.name, sizeof monitor->status.name, "%s", forward->options.name);
    snprintf(monitor->status.destination, sizeof monitor->status.destination, "%s", destination);
    free(destination);
    monitor_publish(monitor);

    int error = pthread_create(&forward->thread, nullptr, run_thread, forward);
    forward->joinable = error == 0;
    if (error) {
        struct fault fault;
        errno = error;
        fault_errno(&fault, FAULT_CONFIG, "raise the limit on processes, or run fewer forwards",
                    "cannot start a thread");
        show_end(monitor, false, &fault);
    }
    return forward;
}

void forward_get_status(struct forward *forward, struct forward_status *status)
{
    monitor_read(&forward->monitor, status);
}

void forward_visit_counts(struct forward *forward,
                          void (*visit)(void *context, const struct forward_counts *counts),
                          void *context)
{
    monitor_visit_counts(&forward->monitor, visit, context);
}

const struct readers *forward_readers(struct forward *forward)
{
    return &forward->monitor.readers;
}

void forward_pause(struct forward *forward, bool paused)
{
    forward->monitor.paused = paused;
}

void forward_stop(struct forward *forward)
{
    struct monitor *monitor = &forward->monitor;
    if (atomic_exchange(&monitor->stopping, true) || monitor->delivering)
        return;
    cancel_trigger(monitor->source_cancel);
    cancel_trigger(monitor->sink_cancel);
}

void forward_hurry(struct forward *forward, int64_t waited_us)
{
    if (waited_us >= SOURCE_GRACE_US)
        cancel_trigger(forward->monitor.source_cancel);
    if (waited_us >= SOURCE_GRACE_US + SINK_GRACE_US)
        cancel_trigger(forward->monitor.sink_cancel);
}

bool forward_wait(struct forward *forward, int64_t duration_us)
{
    /* Not a timed join, whose deadline is by a clock that can be set back. */
    struct fault ended;
    if (forward->joinable && !cancel_sleep(forward->ended, duration_us, &ended)) {
        pthread_join(forward->thread, nullptr);
        forward->joinable = false;
    }
    return !forward->joinable;
}

void forward_finish(struct forward *forward)
{
    forward_stop(forward);
    if (!forward_wait(forward, SOURCE_GRACE_US))
        forward_hurry(forward, SOURCE_GRACE_US);
    if (!forward_wait(forward, SINK_GRACE_US))
        forward_hurry(forward, SOURCE_GRACE_US + SINK_GRACE_US);
    if (forward->joinable)
        pthread_join(forward->thread, nullptr);
    forward->joinable = false;
}

void forward_free(struct forward *forward)
{
    if (!forward)
        return;
    forward_finish(forward);
    rules_free(forward->course.rules);
    json_decref(forward->options.settings);
    arena_release(&forward->texts);
    monitor_release(&forward->monitor);
    cancel_free(forward->ended);
    free(forward);
}
