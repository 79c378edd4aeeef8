/* Hands every chosen change to a log, after a copy of the tables if one was asked for. The stream
 * stands still during that copy. */
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/forward/copier.h"
#include "core/forward/sink_log.h"
#include "core/source/copy.h"

static constexpr int64_t ACKNOWLEDGE_STEP_US = 50 * MILLISECOND_US;

enum { MOST_WAITING = 64 };

/* A point that waits for the log's readers to acknowledge what came before it. */
struct waiting {
    struct point point;
    bool countable; /* changes after it are the stream's, so they can be skipped by their number */
};

struct log_delivery {
    struct delivery base;
    struct sink *sink;
    const struct sink_log *log;
    uint64_t written; /* the serial of the last write */
    bool transaction_open;
    bool flush_after_commit;

    struct waiting *waiting; /* oldest first */
    size_t waiting_count;
    uint64_t acknowledged;

    json_t *copied;  /* databases, each with an object of finished tables; NULL when not copying */
    json_t *to_copy; /* pairs of names */
    json_t *resume;  /* the table that the checkpoint was in, and where */
    struct copier copier;
    struct sweep sweep;
    struct transaction chunk;
    uint64_t rows_expected;
    bool row_in_hand;
};

static struct delivery *log_delivery_open(struct session *session, json_t *saved,
                                          struct fault *fault)
{
    bool copies = !saved && session->options->copy == COPY_FIRST;
    if (copies && !source_is_server(session->options->source)) {
        copier_refuse_files(fault);
        return nullptr;
    }
    struct log_delivery *log = memory_new(1, sizeof *log);
    log->base.session = log->copier.session = session;
    log->sink = session->sink;
    log->log = session->sink->type->log;
    log->acknowledged = session->delivered;
    log->copied = copies ? json_object() : json_deep_copy(json_object_get(saved, "copied"));
    log->resume = json_incref(json_object_get(saved, "sweep"));
    log->to_copy = json_array();
    return &log->base;
}

static void log_delivery_close(struct delivery *delivery)
{
    struct log_delivery *log = (struct log_delivery *)delivery;
    for (size_t i = 0; i < log->waiting_count; i++)
        point_release(&log->waiting[i].point);
    free(log->waiting);
    json_decref(log->copied);
    json_decref(log->to_copy);
    json_decref(log->resume);
    sweep_release(&log->sweep);
    copier_disconnect(&log->copier);
    free(log);
}

static void note_write(struct log_delivery *log)
{
    struct session *session = log->base.session;
    session->changed = true;
    session->sink_decides = log->log->due_us != nullptr;
}

static bool is_due(const struct log_delivery *log, int64_t now_us)
{
    return log->base.session->sink_decides && log->log->due_us(log->sink) <= now_us;
}

static bool wait_for_room(struct log_delivery *log, struct fault *fault)
{
    struct session *session = log->base.session;
    while (log->log->has_room && !log->log->has_room(log->sink))
        if (!session_tick(session, true, fault) || !session_check_stop(session, fault))
            return false;
    return session_may_write(session, fault);
}

static bool write_row(struct log_delivery *log, const struct row *row, uint64_t serial,
                      struct fault *fault)
{
    struct session *session = log->base.session;
    if (!log->log->write(log->sink, row, serial, fault))
        return false;
    session->delivered = log->written = serial;
    log->transaction_open = true;
    session_count(session, row->change);
    note_write(log);
    /* The clock is too slow to read for each row. */
    if (!is_due(log, 0))
        return true;
    log->flush_after_commit = row->change->last;
    return log->flush_after_commit || session_save(session, fault);
}

static bool log_delivery_change(struct delivery *delivery, const struct change *change,
                                struct fault *fault)
{
    struct log_delivery *log = (struct log_delivery *)delivery;
    struct session *session = delivery->session;
    struct row row;
    enum rules_outcome outcome = rules_apply(session->rules, change, &row, fault);
    if (outcome != RULES_PASSED)
        return outcome == RULES_HIDDEN;
    return wait_for_room(log, fault) && write_row(log, &row, session->read, fault);
}

static bool commit(struct log_delivery *log, const struct transaction *transaction,
                   struct fault *fault)
{
    if (!log->transaction_open)
        return true;
    log->transaction_open = false;
    if (log->log->commit && !log->log->commit(log->sink, transaction, fault))
        return false;
    return !log->flush_after_commit || session_save(log->base.session, fault);
}

static bool log_delivery_commit(struct delivery *delivery, struct fault *fault)
{
    return commit((struct log_delivery *)delivery, stream_transaction(delivery->session->stream),
                  fault);
}

static bool log_delivery_send(struct delivery *delivery, bool idle, struct fault *fault)
{
    struct log_delivery *log = (struct log_delivery *)delivery;
    struct session *session = delivery->session;
    if (log->log->acknowledged && log->log->acknowledged(log->sink) > log->acknowledged)
        session->changed = true;
    if (idle && log->log->idle &&
        (!session_may_write(session, fault) || !log->log->idle(log->sink, fault)))
        return false;
    return !is_due(log, clock_steady_us()) || session_save(session, fault);
}

static void add_uncopied(void *context, const char *db, const char *name, uint64_t rows)
{
    struct log_delivery *log = context;
    if (json_object_get(json_object_get(log->copied, db), name))
        return;
    json_t *names = json_pack("[ss]", db, name);
    bool resumes = json_equal(names, json_object_get(log->resume, "table"));
    json_array_insert_new(log->to_copy, resumes ? 0 : json_array_size(log->to_copy), names);
    log->rows_expected += rows;
}

static void finish_table(struct log_delivery *log, const char *db, const char *name)
{
    if (!json_object_get(log->copied, db))
        json_object_set_new(log->copied, db, json_object());
    json_object_set_new(json_object_get(log->copied, db), name, json_true());
    json_array_remove(log->to_copy, 0);
    log->base.session->cannot_save = false;
    sweep_release(&log->sweep);
}

/* The tables are listed again at the end, since one may have been renamed under the copy. */
static bool start_table(struct log_delivery *log, struct fault *fault)
{
    if (json_array_size(log->to_copy) == 0 &&
        !copier_list(&log->copier, true, add_uncopied, log, fault))
        return false;
    const char *db = nullptr;
    const char *name = nullptr;
    if (json_unpack(json_array_get(log->to_copy, 0), "[ss]", &db, &name) != 0) {
        json_decref(log->copied);
        log->copied = nullptr;
        copier_disconnect(&log->copier);
        monitor_show_copy(log->base.session->monitor, nullptr, nullptr, 0, 0);
        return true;
    }
    struct sweep *sweep = &log->sweep;
    if (!copier_define(&log->copier, db, name, &sweep->table, fault))
        return false;
    if (!sweep->table) {
        finish_table(log, db, name);
        return true;
    }
    sweep->whole = !copy_can_divide(sweep->table);
    sweep->needs_proof = true;
    struct monitor *monitor = log->base.session->monitor;
    if (json_equal(json_object_get(log->resume, "table"), json_array_get(log->to_copy, 0)))
        sweep_resume(sweep, log->resume);
    json_decref(log->resume);
    log->resume = nullptr;
    log->base.session->cannot_save =
        !log->log->acknowledged && !sweep_can_resume(sweep, log->base.session->rules);
    monitor_show_copy(monitor, db, name, monitor->status.done + sweep->rows, log->rows_expected);
    return true;
}

static bool take_copied_row(void *context, const struct row *row, struct fault *fault)
{
    struct log_delivery *log = context;
    struct session *session = log->base.session;
    if (!log->transaction_open)
        log->chunk = *row->change->transaction;
    /* The sweep has passed this row, so no checkpoint may be made until it is written. */
    log->row_in_hand = true;
    if (!wait_for_room(log, fault))
        return false;
    log->row_in_hand = false;
    return write_row(log, row, session_add_serial(session), fault);
}

static bool copy_chunk(struct log_delivery *log, struct fault *fault)
{
    struct sweep *sweep = &log->sweep;
    struct row_taker taker = { .take = take_copied_row, .context = log };
    enum sweep_result result = copier_sweep(&log->copier, sweep, &taker, fault);
    if (result == SWEEP_FAILED)
        return false;
    if (result == SWEEP_DONE)
        finish_table(log, sweep->table->db, sweep->table->name);
    if (result == SWEEP_CHANGED)
        sweep_release(sweep);
    return commit(log, &log->chunk, fault);
}

static bool log_delivery_work(struct delivery *delivery, bool ending, bool *worked,
                              struct fault *fault)
{
    struct log_delivery *log = (struct log_delivery *)delivery;
    struct session *session = delivery->session;
    if (log->copied) {
        *worked = session->changed = true;
        return log->sweep.table ? copy_chunk(log, fault) : start_table(log, fault);
    }
    if (!ending || !log->log->acknowledged || log->log->acknowledged(log->sink) >= log->written)
        return true;
    *worked = true;
    return session_tick(session, true, fault) &&
           cancel_sleep(session->monitor->source_cancel, ACKNOWLEDGE_STEP_US, fault);
}

static json_t *save_copy(const struct log_delivery *log)
{
    json_t *sweep = sweep_save(&log->sweep, log->base.session->rules);
    if (sweep)
        json_object_set(sweep, "table", json_array_get(log->to_copy, 0));
    else if (log->copied)
        sweep = json_incref(log->resume);
    return json_pack("{so* so*}", "copied", json_deep_copy(log->copied), "sweep", sweep);
}

static void drop_waiting(struct log_delivery *log, size_t index)
{
    point_release(&log->waiting[index].point);
    memmove(&log->waiting[index], &log->waiting[index + 1],
            (--log->waiting_count - index) * sizeof *log->waiting);
}

/* The point that is missed least, as its neighbours are closest. */
static size_t most_crowded(const struct log_delivery *log)
{
    size_t found = 1;
    for (size_t i = 2; i + 1 < log->waiting_count; i++)
        if (log->waiting[i + 1].point.serial - log->waiting[i - 1].point.serial <=
            log->waiting[found + 1].point.serial - log->waiting[found - 1].point.serial)
            found = i;
    return found;
}

static void add_waiting(struct log_delivery *log, const struct point *point)
{
    /* Of several points with no write between them, the first is enough. */
    size_t count = log->waiting_count;
    if (count > 1 && log->waiting[count - 2].point.serial >= log->written)
        drop_waiting(log, count - 1);
    else if (count == MOST_WAITING)
        drop_waiting(log, most_crowded(log));
    count = log->waiting_count;
    log->waiting = memory_resize(log->waiting, count + 1, sizeof *log->waiting);
    struct session *session = log->base.session;
    log->waiting[count] =
        (struct waiting){ .point = point_copy(point),
                          .countable = !log->copied && !session->crossed_servers };
    log->waiting_count = count + 1;
}

static void fall_back_to_acknowledged(struct log_delivery *log, struct point *point)
{
    struct session *session = log->base.session;
    uint64_t acknowledged = log->log->acknowledged(log->sink);
    if (acknowledged >= log->written)
        acknowledged = session->delivered;
    if (acknowledged > log->acknowledged)
        log->acknowledged = acknowledged;
    if (log->row_in_hand)
        log->flush_after_commit = true;
    else
        add_waiting(log, point);
    while (log->waiting_count > 1 && log->waiting[1].point.serial <= log->acknowledged)
        drop_waiting(log, 0);

    const struct waiting *oldest = &log->waiting[0];
    point_release(point);
    *point = point_copy(&oldest->point);
    bool countable = oldest->countable && point->failovers == session->failovers;
    point->skip = countable ? log->acknowledged - point->serial : 0;
}

static bool log_delivery_settle(struct delivery *delivery, struct point *point, bool,
                                struct fault *)
{
    struct log_delivery *log = (struct log_delivery *)delivery;
    delivery->session->sink_decides = log->flush_after_commit = false;
    point->delivery = save_copy(log);
    if (log->log->acknowledged)
        fall_back_to_acknowledged(log, point);
    return true;
}

const struct delivery_type log_delivery = {
    .open = log_delivery_open,
    .change = log_delivery_change,
    .commit = log_delivery_commit,
    .send = log_delivery_send,
    .work = log_delivery_work,
    .settle = log_delivery_settle,
    .close = log_delivery_close,
};
