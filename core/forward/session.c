#include "core/forward/session.h"

#include "core/base/clock.h"
#include "core/forward/dead_letters.h"
#include "core/forward/heartbeat.h"
#include "core/forward/rivals.h"
#include "core/meter/meter.h"
#include "core/rules/guards.h"

static constexpr int64_t SEND_INTERVAL_US = 20 * MILLISECOND_US;
static constexpr int64_t SAVE_INTERVAL_US = SECOND_US;
static constexpr int64_t PAUSE_STEP_US = 100 * MILLISECOND_US;

enum { CHANGES_BETWEEN_TICKS = 256 };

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
    if (!course_check_bookmark(point.bookmark, fault) || !session_may_write(session, fault) ||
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
    return course_store_checkpoint(session->course, fault) &&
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
    bool is_reading = !stream->reconnecting && !session->monitor->paused;
    if (source_is_server(stream->source) && (is_reading || !session->monitor->lag_measured_us))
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

bool session_beat(struct session *session, struct fault *fault)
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
    session->was_replaced |= was_another;
    return session_beat(session, fault);
}

/* Between steps, since a copy that is just ending would forget it. */
static void heed_replacement(struct session *session)
{
    if (session->was_replaced && session->type->distrust)
        session->type->distrust(session->delivery);
    session->was_replaced = false;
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
    heed_replacement(session);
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

bool session_open_delivery(struct session *session, struct fault *fault)
{
    const struct point *saved = &session->course->checkpoint.point;
    session->read = saved->serial;
    session->delivered = saved->serial + saved->skip;
    session->delivery = session->type->open(session, saved->delivery, fault);
    if (!session->delivery)
        return false;
    return saved->failovers == session->failovers || fail_over(session, fault);
}

static void report_end(struct session *session, bool ok, const struct fault *fault)
{
    struct forward_status *status = &session->monitor->status;
    struct fault ignored = {};
    publish_status(session);
    status->state = ok ? FORWARD_DONE : FORWARD_FAILED;
    if (!ok)
        status->fault = *fault;
    session_beat(session, &ignored);
}

bool session_deliver(struct session *session, struct fault *fault)
{
    session->next_save_us = clock_steady_us() + SAVE_INTERVAL_US;
    session->monitor->delivering = true;
    publish_status(session);
    bool ok = deliver(session, fault) || fault->kind == FAULT_CANCELLED;
    heed_replacement(session);
    ok = ok && cancel_check(session->monitor->sink_cancel, fault) && save(session, true, fault);
    if (ok ? !session->reopen : fault->kind != FAULT_RETRY && fault->kind != FAULT_CANCELLED)
        report_end(session, ok, fault);
    session->monitor->delivering = false;
    return ok;
}
