#include "core/forward/mirror.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

/* More than the whole second that some servers cut from a commit's time. */
static constexpr int64_t BACKLOG_LAG_US = 2 * SECOND_US;

static void mirror_close(struct delivery *delivery)
{
    struct mirror *mirror = (struct mirror *)delivery;
    table_cache_release(&mirror->plans);
    mirror_release_tables(mirror);
    map_release(&mirror->idle_forwards, nullptr);
    links_release(&mirror->links);
    json_decref(mirror->unions);
    sweep_release(&mirror->sweep);
    json_decref(mirror->saved_sweep);
    copier_disconnect(&mirror->copier);
    row_decoder_release(&mirror->decoder);
    buffer_release(&mirror->merged);
    free(mirror->queue);
    free(mirror);
}

static bool ends_in_the_past(const struct mirror *mirror)
{
    const struct session *session = mirror->base.session;
    const struct place *until = &session->options->until;
    if (until->kind == PLACE_UNSET || until->kind == PLACE_NOW)
        return false;
    if (until->kind == PLACE_TIME)
        return until->time_us < clock_wall_us();
    return !session->status->has_end ||
           position_compare(&session->status->end, &mirror->opened_end) < 0;
}

static bool meet_source(struct mirror *mirror, struct fault *fault)
{
    const struct session *session = mirror->base.session;
    if (!source_is_server(session->options->source)) {
        mirror->opened_end = session->status->end;
        return true;
    }
    if (!copier_log_end(&mirror->copier, &mirror->opened_end, fault))
        return false;
    snprintf(mirror->identity, sizeof mirror->identity, "%s",
             server_facts(mirror->copier.server)->identity);
    mirror->can_read = !ends_in_the_past(mirror);
    return true;
}

static bool choose_to_copy(struct mirror *mirror, const json_t *saved, struct fault *fault)
{
    const struct forward_options *options = mirror->base.session->options;
    if (saved) {
        mirror->copies = json_is_true(json_object_get(saved, "copies"));
        return true;
    }
    bool is_server = source_is_server(options->source);
    mirror->copies =
        options->copy == COPY_FIRST ||
        (options->copy == COPY_BY_DEFAULT && options->from.kind == PLACE_UNSET && is_server);
    return is_server || !mirror->copies || copier_refuse_files(fault);
}

static struct delivery *mirror_open(struct session *session, json_t *saved, struct fault *fault)
{
    if (!rules_check_mirror(session->rules, fault))
        return nullptr;
    struct mirror *mirror = memory_new(1, sizeof *mirror);
    mirror->base.session = mirror->copier.session = session;
    mirror->sink = session->sink;
    mirror->calls = session->sink->type->mirror;
    mirror->plans.free_entry = mirror_free_plan;
    mirror->saved_sweep = json_incref(json_object_get(saved, "sweep"));
    mirror->version = mirror->resumed_version =
        (uint64_t)json_integer_value(json_object_get(saved, "version"));
    const json_t *unions = json_object_get(saved, "unions");
    mirror->unions = unions ? json_deep_copy(unions) : json_object();
    links_load(&mirror->links, json_object_get(saved, "links"));
    if (!meet_source(mirror, fault) || !choose_to_copy(mirror, saved, fault) ||
        !mirror_load_tables(mirror, json_object_get(saved, "tables"), fault) ||
        !mirror_survey_engines(mirror, nullptr, fault)) {
        mirror_close(&mirror->base);
        return nullptr;
    }
    mirror->opened_links_edition = mirror->links.edition;
    return &mirror->base;
}

static bool mirror_watches(struct delivery *delivery, const char *db, const char *name)
{
    return links_have_parent(&((struct mirror *)delivery)->links, db, name);
}

static void confirm_links(struct mirror *mirror)
{
    if (mirror->links.has_unsure && !mirror_is_before(mirror, &mirror->links.today))
        links_confirm(&mirror->links);
}

static bool mirror_change(struct delivery *delivery, const struct change *change,
                          struct fault *fault)
{
    struct mirror *mirror = (struct mirror *)delivery;
    confirm_links(mirror);
    return change->statement
               ? rules_check_renames(delivery->session->rules, change->statement, fault) &&
                     mirror_take_statement(mirror, change, fault)
               : mirror_take_row(mirror, change, fault);
}

static bool has_backlog(const struct session *session)
{
    const struct stream_status *status = session->status;
    return status->has_end || session->monitor->status.lag_us > BACKLOG_LAG_US;
}

/* In a backlog, writes wait for a full queue or the next checkpoint, so that more of them fold. */
static bool mirror_send_held(struct delivery *delivery, bool idle, struct fault *fault)
{
    struct mirror *mirror = (struct mirror *)delivery;
    mirror->at_live_end = idle && delivery->session->status->at_live_end;
    mirror->lost_source |= delivery->session->status->reconnecting;
    copier_rest(&mirror->copier);
    bool waits = mirror->calls->fold_bytes && !idle && has_backlog(delivery->session);
    return waits || mirror_send(mirror, false, fault);
}

static bool mirror_work(struct delivery *delivery, bool ending, bool *worked, struct fault *fault)
{
    struct mirror *mirror = (struct mirror *)delivery;
    if (mirror->lost_source && !delivery->session->status->reconnecting) {
        mirror->lost_source = false;
        copier_disconnect(&mirror->copier);
        if (!mirror_survey_engines(mirror, nullptr, fault))
            return false;
    }
    return !mirror->copy_wanted || mirror_copy_step(mirror, ending, worked, fault);
}

/* The new server may never have got some of what the mirror has. GTIDs rule that out for what came
 * through the stream, but not for rows that were read ahead of it. */
static bool mirror_fail_over(struct delivery *delivery, struct fault *fault)
{
    struct mirror *mirror = (struct mirror *)delivery;
    copier_disconnect(&mirror->copier);
    if (!meet_source(mirror, fault))
        return false;
    bool has_gtids = server_facts(mirror->copier.server)->gtids;
    mirror->has_goal = false;
    mirror->newest = (struct position){};
    mirror->links.today = mirror->opened_end;
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        if (table->unsettled || !has_gtids)
            mirror_mark_stale(mirror, table, "the new server may lack some of its changes");
        table->skipping = false;
        table->unsettled = true;
        table->horizon = mirror->opened_end;
    }
    return true;
}

static void mirror_distrust(struct delivery *delivery)
{
    struct mirror *mirror = (struct mirror *)delivery;
    for (size_t i = 0; i < mirror->table_count; i++)
        mirror_mark_stale(mirror, mirror->tables[i], "another process ran this forward meanwhile");
}

static bool mirror_settle(struct delivery *delivery, struct point *point, bool last,
                          struct fault *fault)
{
    struct mirror *mirror = (struct mirror *)delivery;
    if (!mirror_send(mirror, true, fault) || !mirror_write_marks(mirror, fault))
        return false;
    confirm_links(mirror);
    json_t *sweep = mirror->sweep.table ? sweep_save(&mirror->sweep, delivery->session->rules)
                                        : json_incref(mirror->saved_sweep);
    point->delivery = json_pack(
        "{sb sI so so so so*}", "copies", mirror->copies, "version", (json_int_t)mirror->version,
        "tables", mirror_save_tables(mirror, sweep != nullptr, last), "links",
        links_save(&mirror->links), "unions", json_deep_copy(mirror->unions), "sweep", sweep);
    return true;
}

const struct delivery_type mirror_delivery = {
    .open = mirror_open,
    .watches = mirror_watches,
    .change = mirror_change,
    .send = mirror_send_held,
    .work = mirror_work,
    .fail_over = mirror_fail_over,
    .distrust = mirror_distrust,
    .settle = mirror_settle,
    .close = mirror_close,
};
