/* Copies a mirror's tables, a chunk at a time, in turns with the stream. The stream catches up
 * between chunks, so a long copy needs no old log and a backlog of DDL costs one copy at most. */
#include "core/base/clock.h"
#include "core/forward/mirror.h"
#include "core/source/copy.h"

static constexpr int64_t LEAST_REST_US = SECOND_US;

enum { REST_PER_COPYING_TIME = 3, MOST_FAILED_COPIES = 20 };

static bool needs_copy(const struct mirrored *table)
{
    return table->phase == PHASE_WAITING || table->stale;
}

static bool show_progress(struct mirror *mirror, struct fault *fault)
{
    uint64_t total = mirror->rows_copied;
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        const struct target *target = &table->target;
        if (table != mirror->copying && !needs_copy(table))
            continue;
        if (table->estimate == 0) {
            if (!copier_estimate(&mirror->copier, target->source_db, target->source_name,
                                 &table->estimate, fault))
                return false;
            table->estimate++;
        }
        total += table->estimate - 1;
    }
    const struct target *target = &mirror->copying->target;
    monitor_show_copy(mirror->base.session->monitor, target->source_db, target->source_name,
                      mirror->rows_copied + mirror->sweep.rows, total);
    return true;
}

static bool define_sweep(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    struct sweep *sweep = &mirror->sweep;
    sweep_release(sweep);
    if (!copier_define(&mirror->copier, table->target.source_db, table->target.source_name,
                       &sweep->table, fault))
        return false;
    mirror->copy_started_us = clock_steady_us();
    if (!sweep->table)
        return true;
    if (!mirror_check_engine(sweep->table->db, sweep->table->name, sweep->table->engine, fault))
        return false;
    const struct table *shaped =
        rules_shape_table(mirror->base.session->rules, sweep->table, fault);
    table->keyed = shaped && mirror_has_key(shaped);
    sweep->whole = !table->keyed || !copy_can_divide(sweep->table);
    return shaped != nullptr;
}

static bool resume_copy(struct mirror *mirror, struct fault *fault)
{
    struct mirrored *table = mirror->copying;
    if (!define_sweep(mirror, table, fault))
        return false;
    if (!mirror->sweep.table || !sweep_resume(&mirror->sweep, mirror->saved_sweep)) {
        mirror_mark_waiting(mirror, table, "it changed during its copy");
        return true;
    }
    json_decref(mirror->saved_sweep);
    mirror->saved_sweep = nullptr;
    listener_notice(mirror->base.session->options->listener, NOTICE_INFO,
                    "resuming the copy of %s.%s after %llu rows", table->target.source_db,
                    table->target.source_name, (unsigned long long)mirror->sweep.rows);
    return show_progress(mirror, fault);
}

/* Rows go straight to an empty place; otherwise readers keep the old ones until the copy is done.
 */
static bool open_destination(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    struct table *definition = mirror->sweep.table;
    if (table->bare)
        return mirror_clear(mirror, table, fault) &&
               mirror_prepare(mirror, table, definition, fault);
    struct table *shaped = rules_shape_table(mirror->base.session->rules, definition, fault);
    if (!shaped || !mirror->calls->stage(mirror->sink, &table->target, shaped, fault))
        return false;
    table->has_staging = table->target.staged = true;
    return true;
}

static void announce_copy(const struct mirror *mirror, struct mirrored *table)
{
    if (!table->reason || table->announced)
        return;
    listener_notice(mirror->base.session->options->listener, NOTICE_INFO, "copying %s.%s again: %s",
                    table->target.source_db, table->target.source_name, table->reason);
    table->announced = table->stale; /* a busy foreign key would say it every few seconds */
}

static bool begin_copy(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    if (!mirror_claim(mirror, table, fault) || !mirror_doubt(mirror, table, fault) ||
        !define_sweep(mirror, table, fault))
        return false;
    table->doubted = false;
    /* The stream has yet to show what became of it. */
    if (!mirror->sweep.table)
        return mirror_drop(mirror, table, fault) && mirror_unsettle(mirror, table, fault);
    announce_copy(mirror, table);
    table->phase = PHASE_COPYING;
    table->stale = table->skipping = false;
    table->whole = table->unsettled = true;
    table->shape = table_shape(mirror->sweep.table);
    mirror->copying = table;
    mirror->has_goal = false; /* the stream must see any DDL that led to this definition first */
    return open_destination(mirror, table, fault) &&
           mirror_trace_links(mirror, table->target.source_db, table->target.source_name, fault) &&
           show_progress(mirror, fault);
}

static bool publish(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    if (!mirror_doubt(mirror, table, fault) || !mirror_claim(mirror, table, fault))
        return false;
    struct table *shaped =
        rules_shape_table(mirror->base.session->rules, mirror->sweep.table, fault);
    if (!shaped || !mirror->calls->publish(mirror->sink, &table->target, shaped,
                                           mirror_next_version(mirror), fault))
        return false;
    table->doubted = table->target.staged = table->has_staging = table->foreign = false;
    table->bare = false;
    table->prepared_shape = table_shape(shaped);
    table->needs_mark = true;
    return true;
}

static bool finish_copy(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    struct sweep *sweep = &mirror->sweep;
    if (table->target.staged && !publish(mirror, table, fault))
        return false;
    if (!table->keyed) {
        table->skipping = true;
        table->copied_at = sweep->window.from;
        table->horizon = sweep->window.until;
    }
    int64_t now_us = clock_steady_us();
    table->copy_after_us =
        now_us + LEAST_REST_US + (now_us - mirror->copy_started_us) * REST_PER_COPYING_TIME;
    table->phase = PHASE_FOLLOWING;
    table->failed_copies = 0;
    if (sweep->whole && !sweep->proven)
        mirror_mark_stale(mirror, table, "it cannot be read by key, and was never between commits");
    table->estimate = sweep->rows + 1;
    mirror->rows_copied += sweep->rows;
    mirror->copying = nullptr;
    sweep_release(sweep);
    return true;
}

static bool take_copied_row(void *context, const struct row *row, struct fault *fault)
{
    struct mirror *mirror = context;
    session_count(mirror->base.session, row->change);
    return mirror_queue(mirror, mirror->copying, mirror->copying->keyed ? WRITE_INSERT : WRITE_ADD,
                        row, row->after, fault);
}

static bool copy_chunk(struct mirror *mirror, bool ending, struct fault *fault)
{
    struct mirrored *table = mirror->copying;
    mirror->sweep.needs_proof = ending;
    struct row_taker taker = { .take = take_copied_row, .context = mirror };
    enum sweep_result result = copier_sweep(&mirror->copier, &mirror->sweep, &taker, fault);
    if (result == SWEEP_FAILED || !mirror_unsettle(mirror, table, fault) ||
        !mirror_send(mirror, true, fault))
        return false;
    mirror->goal = table->horizon;
    if (result == SWEEP_DONE)
        return finish_copy(mirror, table, fault);
    if (result == SWEEP_MORE)
        return true;
    mirror_mark_waiting(mirror, table, "it changed during its copy");
    return ++table->failed_copies < MOST_FAILED_COPIES ||
           fault_set(fault, FAULT_RETRY, nullptr, "%s.%s keeps changing while it is copied",
                     table->target.source_db, table->target.source_name);
}

/* NULL if none is due. Clears `copy_wanted` if none will be. */
static struct mirrored *choose_table(struct mirror *mirror, bool ending)
{
    int64_t now_us = clock_steady_us();
    int64_t soonest_us = INT64_MAX;
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[mirror->next_to_copy++ % mirror->table_count];
        if (!needs_copy(table))
            continue;
        if (ending || table->copy_after_us <= now_us)
            return table;
        if (table->copy_after_us < soonest_us)
            soonest_us = table->copy_after_us;
    }
    mirror->next_look_us = soonest_us;
    mirror->copy_wanted = soonest_us != INT64_MAX;
    mirror->has_goal = false;
    mirror->rows_copied = 0;
    monitor_show_copy(mirror->base.session->monitor, nullptr, nullptr, 0, 0);
    return nullptr;
}

static bool refuse_to_end(struct mirror *mirror, const struct mirrored *table, struct fault *fault)
{
    struct session *session = mirror->base.session;
    bool is_server = source_is_server(session->options->source);
    if (!session_save(session, fault))
        return false;
    return fault_set(
        fault, FAULT_CONFIG,
        is_server ? "run it again with --until now or with no end, or leave the table out with "
                    "--exclude"
                  : "forward from the server instead, or leave the table out with --exclude",
        "the mirror of %s.%s is not right: %s, so it must be copied, and %s",
        table->target.source_db, table->target.source_name,
        table->reason ? table->reason : "it is new to this mirror",
        is_server ? "a replay that ends in the past cannot use today's rows"
                  : "binlog files have no tables to copy");
}

/* A replay can copy after all if nothing has been logged since its end. */
static bool allow_copy_at_end(struct mirror *mirror, struct fault *fault)
{
    struct mirrored *table = mirror->copying ? mirror->copying : choose_table(mirror, true);
    if (!table)
        return true;
    if (source_is_server(mirror->base.session->options->source)) {
        struct position end;
        if (!copier_log_end(&mirror->copier, &end, fault))
            return false;
        mirror->can_read = !mirror_is_before(mirror, &end);
    }
    return mirror->can_read || refuse_to_end(mirror, table, fault);
}

static bool is_copys_turn(struct mirror *mirror, bool *turn, struct fault *fault)
{
    if (mirror->base.session->status->reconnecting ||
        (!mirror->copying && clock_steady_us() < mirror->next_look_us))
        return true;
    if (!mirror->has_goal && !copier_log_end(&mirror->copier, &mirror->goal, fault))
        return false;
    mirror->has_goal = true;
    *turn = mirror->at_live_end || !mirror_is_before(mirror, &mirror->goal);
    mirror->at_live_end = false;
    return true;
}

bool mirror_copy_step(struct mirror *mirror, bool ending, bool *worked, struct fault *fault)
{
    if (ending && !mirror->can_read && !allow_copy_at_end(mirror, fault))
        return false;
    bool turn = ending;
    if (mirror->can_read && !ending && !is_copys_turn(mirror, &turn, fault))
        return false;
    if (!mirror->can_read || !turn)
        return true;
    if (!mirror_send(mirror, true, fault))
        return false;
    struct mirrored *table = mirror->copying ? mirror->copying : choose_table(mirror, ending);
    if (!table)
        return true;
    *worked = mirror->base.session->changed = true;
    if (!mirror->copying)
        return begin_copy(mirror, table, fault);
    return mirror->sweep.table ? copy_chunk(mirror, ending, fault) : resume_copy(mirror, fault);
}
