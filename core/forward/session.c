#include "core/forward/session.h"

#include "core/base/clock.h"
#include "core/format/amount.h"
#include "core/forward/dead_letters.h"
#include "core/forward/heartbeat.h"
#include "core/forward/rivals.h"
#include "core/meter/meter.h"
#include "core/rules/guards.h"

static constexpr int64_t SEND_INTERVAL_US = 20 * MILLISECOND_US;
static constexpr int64_t SAVE_INTERVAL_US = SECOND_US;
static constexpr int64_t PAUSE_STEP_US = 100 * MILLISECOND_US;

enum { CHANGES_BETWEEN_TICKS = 256 };

/* A job with an end, whose source has never answered, more likely has the wrong address. */
bool course_may_retry(const struct course *course, const struct fault *fault)
{
    bool cannot_begin = course->until.kind != PLACE_UNSET && course->state &&
                        !course->checkpoint.point.bookmark && course->failures == 0;
    return fault->kind == FAULT_RETRY && !cannot_begin;
}

bool course_wait_to_retry(struct course *course, struct fault *fault)
{
    struct monitor *monitor = course->monitor;
    if (monitor->stopping)
        return fault_set(fault, FAULT_CANCELLED, nullptr, "stopped");
    int64_t wait_us = clock_backoff_us(++course->failures);
    char wait[AMOUNT_TEXT_SIZE];
    listener_notice(course->options->listener, NOTICE_WARNING, "%s; retrying in %s%s%s",
                    fault->message, amount_duration(wait_us, wait), *fault->hint ? ": " : "",
                    fault->hint);
    monitor->status.state = FORWARD_RETRYING;
    monitor->status.fault = *fault;
    monitor->status.retries++;
    monitor->status.rows_per_second = 0;
    monitor_publish(monitor);
    return cancel_sleep(monitor->source_cancel, wait_us, fault);
}

bool session_may_write(struct session *session, struct fault *fault)
{
    struct state *state = session->course->state;
    return !state->type->check || state->type->check(state, fault);
}

bool session_check_stop(const struct session *session, struct fault *fault)
{
    return !session->monitor->stopping || fault_set(fault, FAULT_CANCELLED, nullptr, "stopped");
}

uint64_t session_add_serial(struct session *session)
{
    session->point.serial = session->read = ++session->delivered;
    return session->delivered;
}

void session_count(struct session *session, const struct change *change)
{
    struct table *table = change->table;
    struct monitor_counts *counts = table ? table_cache_get(&session->counts, table) : nullptr;
    if (!counts) {
        counts = monitor_counts(session->monitor, change->db, change->name);
        if (table)
            table_cache_put(&session->counts, table, counts);
    }
    monitor_count(session->monitor, counts, change->op, change->bytes);
}

struct position session_reached(const struct session *session)
{
    if (!session->in_transaction)
        return session->status->position;
    const struct transaction *transaction = stream_transaction(session->stream);
    return position_at(transaction->start.file, transaction->end_offset);
}

static void take_bookmark(struct session *session)
{
    session->bookmark_overdue = session->in_transaction;
    if (session->in_transaction)
        return;
    json_decref(session->point.bookmark);
    session->point.bookmark = stream_bookmark(session->stream);
    session->point.serial = session->read;
    session->point.failovers = session->failovers;
    session->crossed_servers = false;
}

static bool check_bookmark(const json_t *bookmark, struct fault *fault)
{
    return bookmark || fault_set(fault, FAULT_CONFIG, "rename the file",
                                 "a checkpoint cannot name a binlog file whose name is not UTF-8");
}

static bool store_checkpoint(struct course *course, struct fault *fault)
{
    course->checkpoint.rules = rules_digest(course->rules);
    if (!checkpoint_save(&course->checkpoint, course->state, fault))
        return false;
    course->unsaved = course->restart = false;
    struct forward_status *status = &course->monitor->status;
    stream_bookmark_position(course->checkpoint.point.bookmark, &status->saved);
    status->saved_at_us = clock_wall_us();
    return true;
}

static bool save(struct session *session, bool last, struct fault *fault)
{
    if (session->cannot_save)
        return true;
    take_bookmark(session);
    struct point point = point_copy(&session->point);
    point.skip = session->crossed_servers ? 0 : session->delivered - point.serial;
    struct sink *sink = session->sink;
    json_t *sink_state = nullptr;
    session->changed = false;
    if (!check_bookmark(point.bookmark, fault) || !session_may_write(session, fault) ||
        !session->type->settle(session->delivery, &point, last, fault) ||
        !sink->type->flush(sink, &sink_state, fault) ||
        !dead_letters_sync(session->sink_options.dead_letters, fault)) {
        point_release(&point);
        json_decref(sink_state);
        return false;
    }
    struct checkpoint *checkpoint = &session->course->checkpoint;
    point_release(&checkpoint->point);
    json_decref(checkpoint->sink);
    checkpoint->point = point;
    checkpoint->sink = sink_state;
    checkpoint->guards = guards_digest(session->rules);
    return store_checkpoint(session->course, fault) &&
           (!sink->type->saved || sink->type->saved(sink, fault));
}

bool session_save(struct session *session, struct fault *fault)
{
    return save(session, false, fault);
}

static void publish_status(struct session *session)
{
    const struct stream_status *stream = session->status;
    struct forward_status *status = &session->monitor->status;
    status->read = stream->position;
    if (source_is_server(stream->source) && !stream->reconnecting && !session->monitor->paused)
        monitor_set_lag(session->monitor, meter_lag_us(stream));
    if (stream->reconnecting) {
        status->retries += status->state != FORWARD_RETRYING;
        status->state = FORWARD_RETRYING;
        status->fault = stream->trouble;
    } else if (session->monitor->paused) {
        status->state = FORWARD_PAUSED;
    } else {
        status->state = status->copying[0] ? FORWARD_COPYING : FORWARD_RUNNING;
    }
    if (!status->copying[0] && stream->has_end &&
        position_compare_files(stream->start.file, stream->end.file) == 0 &&
        stream->start.offset <= stream->position.offset &&
        stream->position.offset <= stream->end.offset) {
        status->done = stream->position.offset - stream->start.offset;
        status->total = stream->end.offset - stream->start.offset;
    }
    monitor_publish(session->monitor);
}

static bool beat(struct session *session, struct fault *fault)
{
    struct sink *sink = session->sink;
    if (!sink->type->heartbeat)
        return true;
    json_t *report =
        heartbeat_report(session->monitor, session->status->source, session->course->state->seat);
    session->beat_us = clock_steady_us();
    bool ok = session_may_write(session, fault) && sink->type->heartbeat(sink, report, fault);
    json_decref(report);
    return ok;
}

/* One that was silent for long may have been replaced, or have had a rival that has given up. */
static bool beat_unless_replaced(struct session *session, struct fault *fault)
{
    bool was_another = false;
    if (!rivals_check_own(session, &was_another, fault))
        return false;
    if (was_another && session->type->distrust)
        session->type->distrust(session->delivery);
    return beat(session, fault);
}

bool session_keep_alive(struct session *session, struct fault *fault)
{
    if (clock_steady_us() - session->beat_us < 2 * SAVE_INTERVAL_US)
        return true;
    publish_status(session);
    return beat_unless_replaced(session, fault);
}

static bool save_by_clock(struct session *session, struct fault *fault)
{
    struct forward_status *status = &session->monitor->status;
    bool moved = position_compare(&session->status->position, &status->saved) != 0;
    if (session->sink_decides)
        take_bookmark(session);
    else if ((session->changed || moved) && !session_save(session, fault))
        return false;
    if (!beat_unless_replaced(session, fault))
        return false;
    if (session->course->failures)
        listener_notice(session->options->listener, NOTICE_INFO, "delivering to %s again",
                        status->destination);
    session->course->failures = 0;
    return true;
}

bool session_tick(struct session *session, bool idle, struct fault *fault)
{
    if (!idle && clock_steady_us() < session->next_send_us)
        return true;
    if (!session->type->send(session->delivery, idle, fault))
        return false;
    publish_status(session);
    if (clock_steady_us() >= session->next_save_us) {
        if (!save_by_clock(session, fault))
            return false;
        session->next_save_us = clock_steady_us() + SAVE_INTERVAL_US;
    }
    session->next_send_us = clock_steady_us() + SEND_INTERVAL_US;
    return true;
}

static bool obey_requests(struct session *session, struct fault *fault)
{
    struct monitor *monitor = session->monitor;
    if (monitor->paused && !session_save(session, fault))
        return false;
    while (monitor->paused && !monitor->stopping)
        if (!session_tick(session, true, fault) ||
            !cancel_sleep(monitor->source_cancel, PAUSE_STEP_US, fault))
            return false;
    return session_check_stop(session, fault);
}

static bool fail_over(struct session *session, struct fault *fault)
{
    session->failovers = session->status->failovers;
    session->read = session->delivered;
    session->crossed_servers = true;
    return !session->type->fail_over || session->type->fail_over(session->delivery, fault);
}

static bool take_change(struct session *session, const struct change *change, struct fault *fault)
{
    if (++session->read <= session->delivered)
        return true;
    if (!session->type->change(session->delivery, change, fault))
        return false;
    session->delivered = session->read;
    return session->read % CHANGES_BETWEEN_TICKS != 0 ||
           (session_tick(session, false, fault) && obey_requests(session, fault));
}

static bool work(struct session *session, bool ending, struct fault *fault)
{
    for (bool worked = true; worked;) {
        worked = false;
        if (!obey_requests(session, fault))
            return false;
        /* What the checkpoint says of tables holds only after the changes that it skips. */
        if (session->read < session->delivered && !ending)
            return true;
        if (!session->type->work(session->delivery, ending, &worked, fault) ||
            (worked && !session_tick(session, false, fault)))
            return false;
    }
    return true;
}

static bool end_transaction(struct session *session, bool idle, struct fault *fault)
{
    if (!idle && session->type->commit && !session->type->commit(session->delivery, fault))
        return false;
    if (!idle) {
        session->monitor->status.transactions++;
        session->monitor->status.bytes_read += stream_transaction(session->stream)->bytes;
    }
    if (session->crossed_servers || session->bookmark_overdue)
        take_bookmark(session);
    return session_tick(session, idle, fault) && work(session, false, fault);
}

/* The stream has failed, but what it gave before is good. */
static bool save_before_failing(struct session *session, struct fault *fault)
{
    struct fault ignored = {};
    session->in_transaction = true; /* a failed stream has no bookmark to give */
    if (fault->kind != FAULT_CANCELLED)
        save(session, true, &ignored);
    return false;
}

static bool deliver(struct session *session, struct fault *fault)
{
    bool ok = work(session, false, fault);
    while (ok && (session->in_transaction || !session->reopen)) {
        const struct change *change = nullptr;
        enum stream_result result = stream_next(session->stream, &change, fault);
        if (result == STREAM_FAILED)
            return save_before_failing(session, fault);
        session->in_transaction = result == STREAM_CHANGE;
        if (session->status->failovers != session->failovers && !fail_over(session, fault))
            return false;
        if (result == STREAM_END)
            return work(session, true, fault);
        ok = result == STREAM_CHANGE ? take_change(session, change, fault)
                                     : end_transaction(session, result == STREAM_IDLE, fault);
    }
    return ok;
}

static bool wants_table(void *context, const char *db, const char *name)
{
    struct session *session = context;
    return rules_judge_table(session->rules, db, name).passes ||
           (session->type->watches && session->delivery &&
            session->type->watches(session->delivery, db, name));
}

static bool explain_purge(struct session *session, struct fault *fault)
{
    session->monitor->status.needs = CONSENT_RESTART;
    return fault_hint(fault, "%s",
                      session->sink_options.as_log
                          ? "changes have been lost to this forward: add --restart to go on from "
                            "--from, with --snapshot for a new copy"
                          : "add --restart, without --from, to make a new copy");
}

/* A file and offset would mean nothing on a standby. */
static void pin_until(struct course *course, const struct stream_status *status)
{
    if (course->until.kind == PLACE_NOW && status->has_end && !course->options->source->standby)
        course->until = place_at(&status->end);
}

static bool open_stream(struct session *session, struct fault *fault)
{
    struct course *course = session->course;
    const struct forward_options *options = session->options;
    json_t *bookmark = course->checkpoint.point.bookmark;
    json_decref(session->stream_options.bookmark);
    session->stream_options = (struct stream_options){
        .source = options->source,
        .from = options->from,
        .until = course->until,
        /* With only an end in the past, a first run takes its place for the runs to come. */
        .range_check = options->from.kind == PLACE_UNSET ? RANGE_TOLD : RANGE_ORDERED,
        .bookmark = json_incref(bookmark),
        .schema_file = bookmark ? nullptr : options->schema_file,
        .history_dir = options->history_dir,
        .track_gtids = true,
        .reopens = true,
        .full_definitions = sink_needs_definitions(options->sink, &session->sink_options) ||
                            rules_need_definitions(session->rules),
        .wants_table = wants_table,
        .context = session,
        .cancel = session->monitor->source_cancel,
        .listener = options->listener,
    };
    session->stream = stream_open(&session->stream_options, fault);
    if (!session->stream)
        return false;
    if (sink_setting(&session->sink_options, "canal-gtids", nullptr))
        session->sink_options.gtids_of = session->stream;
    session->status = stream_status(session->stream);
    session->failovers = session->status->failovers;
    pin_until(course, session->status);
    if (!bookmark) {
        checkpoint_start(&course->checkpoint, stream_bookmark(session->stream),
                         session->sink_options.as_log);
        course->unsaved = true;
    }
    return check_bookmark(course->checkpoint.point.bookmark, fault);
}

static bool check_guards(struct session *session, struct fault *fault)
{
    uint32_t checked = session->course->checkpoint.guards;
    return (checked && checked == guards_digest(session->rules)) ||
           guards_check(session->rules, &session->stream_options, fault);
}

static bool open_sink(struct session *session, struct fault *fault)
{
    const struct forward_options *options = session->options;
    const struct checkpoint *checkpoint = &session->course->checkpoint;
    struct sink_options *sink_options = &session->sink_options;
    if (session->sink)
        return true;
    sink_options->series = checkpoint->series;
    json_decref(sink_options->saved);
    sink_options->saved = json_incref(checkpoint->sink);
    if (options->dead_letter && !sink_options->dead_letters &&
        !(sink_options->dead_letters = dead_letters_open(options->dead_letter, fault)))
        return false;
    session->sink = options->sink->open(sink_options, fault);
    return session->sink != nullptr;
}

/* Readers may not retry a refused connection, so their port opens first and stays open while the
 * source is out of reach. A start at the log's end tries the source once before that, so that what
 * is committed after the port has opened is delivered. A port that is taken holds nothing up here.
 */
static bool open_stream_for_readers(struct session *session, struct fault *fault)
{
    struct course *course = session->course;
    enum place_kind from = session->options->from.kind;
    bool is_anchored =
        course->checkpoint.point.bookmark || (from != PLACE_UNSET && from != PLACE_NOW);
    if (is_anchored && !open_sink(session, fault) && fault->kind != FAULT_RETRY)
        return false;
    while (!open_stream(session, fault)) {
        struct fault told_later = {};
        if (!course_may_retry(course, fault) || !open_sink(session, &told_later) ||
            !course_wait_to_retry(course, fault) || !session_may_write(session, fault))
            return false;
    }
    return true;
}

static bool open_delivery(struct session *session, struct fault *fault)
{
    const struct point *saved = &session->course->checkpoint.point;
    session->read = saved->serial;
    session->delivered = saved->serial + saved->skip;
    session->delivery = session->type->open(session, saved->delivery, fault);
    if (!session->delivery)
        return false;
    return saved->failovers == session->failovers || fail_over(session, fault);
}

static struct session new_session(struct course *course)
{
    const struct forward_options *options = course->options;
    bool as_log = forward_is_log(options);
    return (struct session){
        .course = course,
        .options = options,
        .rules = course->rules,
        .monitor = course->monitor,
        .type = as_log ? &log_delivery : &mirror_delivery,
        .sink_options = { .url = options->to,
                          .name = options->name,
                          .as_log = as_log,
                          .wants_ddl = rules_name_statements(course->rules),
                          .settings = options->settings,
                          .fence = course->state->fence,
                          .state = course->state,
                          .cancel = course->monitor->sink_cancel,
                          .readers = &course->monitor->readers,
                          .listener = options->listener },
    };
}

/* Only a start that is refused leaves no checkpoint: one that must wait for the destination keeps
 * its place in the log. */
static bool open_session(struct session *session, struct fault *fault)
{
    if (!(session->options->sink->listens ? open_stream_for_readers : open_stream)(session, fault))
        return false;
    bool was_another = false;
    if (check_guards(session, fault) && open_sink(session, fault) &&
        rivals_check_own(session, &was_another, fault) && open_delivery(session, fault))
        return session_save(session, fault) && beat(session, fault);
    struct fault ignored = {};
    if (session->course->unsaved && (fault->kind == FAULT_RETRY || fault->kind == FAULT_CANCELLED))
        store_checkpoint(session->course, &ignored);
    return false;
}

static void close_session(struct session *session)
{
    if (session->delivery)
        session->type->close(session->delivery);
    if (session->sink)
        session->sink->type->close(session->sink);
    if (session->stream)
        stream_close(session->stream);
    dead_letters_close(session->sink_options.dead_letters);
    json_decref(session->sink_options.saved);
    json_decref(session->stream_options.bookmark);
    table_cache_release(&session->counts);
    point_release(&session->point);
}

static void report_end(struct session *session, bool ok, const struct fault *fault)
{
    struct forward_status *status = &session->monitor->status;
    struct fault ignored = {};
    publish_status(session);
    status->state = ok ? FORWARD_DONE : FORWARD_FAILED;
    if (!ok)
        status->fault = *fault;
    beat(session, &ignored);
}

static bool run_open(struct session *session, struct fault *fault)
{
    session->next_save_us = clock_steady_us() + SAVE_INTERVAL_US;
    session->monitor->delivering = true;
    publish_status(session);
    bool ok = (deliver(session, fault) || fault->kind == FAULT_CANCELLED) &&
              cancel_check(session->monitor->sink_cancel, fault) && save(session, true, fault);
    if (ok ? !session->reopen : fault->kind != FAULT_RETRY && fault->kind != FAULT_CANCELLED)
        report_end(session, ok, fault);
    session->monitor->delivering = false;
    return ok;
}

enum session_end session_run(struct course *course, struct fault *fault)
{
    struct session session = new_session(course);
    bool ok = open_session(&session, fault) && run_open(&session, fault);
    if (!ok && fault->kind == FAULT_GONE && course->checkpoint.point.bookmark)
        explain_purge(&session, fault);
    close_session(&session);
    if (!ok)
        return SESSION_FAILED;
    return session.reopen ? SESSION_AGAIN : SESSION_DONE;
}
