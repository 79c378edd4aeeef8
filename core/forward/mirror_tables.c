#include <xxhash.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/forward/mirror.h"

static constexpr int64_t DELICATE_FOR_US = 3 * SECOND_US;

enum { MOST_GONE_TABLES = 5000 };

static const char *const phase_names[] = {
    [PHASE_FOLLOWING] = "following",
    [PHASE_COPYING] = "copying",
    [PHASE_WAITING] = "waiting",
};

bool mirror_is_before(const struct mirror *mirror, const struct position *position)
{
    const struct session *session = mirror->base.session;
    const struct position *at = session->in_transaction
                                    ? &stream_transaction(session->stream)->start
                                    : &session->status->position;
    return position_compare(at, position) < 0;
}

bool mirror_is_settled(const struct mirror *mirror, struct mirrored *table)
{
    if (table->unsettled && table->phase != PHASE_COPYING &&
        !mirror_is_before(mirror, &table->horizon))
        table->unsettled = false;
    return !table->unsettled;
}

bool mirror_is_exact(const struct mirror *mirror, struct mirrored *table)
{
    return table->phase == PHASE_FOLLOWING && !table->stale && !table->gone &&
           mirror_is_settled(mirror, table);
}

bool mirror_unsettle(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    table->unsettled = true;
    if (!copier_log_end(&mirror->copier, &table->horizon, fault))
        return false;
    mirror->newest = table->horizon;
    return true;
}

static void want_copy(struct mirror *mirror, struct mirrored *table, const char *reason)
{
    struct session *session = mirror->base.session;
    char text[POSITION_TEXT_SIZE];
    free(table->reason);
    table->reason = nullptr;
    if (reason && session->in_transaction)
        table->reason = memory_format(
            "%s at %s", reason, position_text(&stream_transaction(session->stream)->start, text));
    else
        table->reason = memory_text(reason);
    mirror->has_goal &= mirror->copy_wanted;
    mirror->copy_wanted = session->changed = true;
    mirror->next_look_us = 0;
}

void mirror_mark_stale(struct mirror *mirror, struct mirrored *table, const char *reason)
{
    if (table->stale || table->gone || table->phase == PHASE_WAITING)
        return;
    table->stale = true;
    want_copy(mirror, table, reason);
}

static void abandon_copy(struct mirror *mirror, struct mirrored *table)
{
    table->target.staged = table->skipping = table->stale = false;
    if (mirror->copying != table)
        return;
    mirror->copying = nullptr;
    sweep_release(&mirror->sweep);
    json_decref(mirror->saved_sweep);
    mirror->saved_sweep = nullptr;
}

void mirror_mark_waiting(struct mirror *mirror, struct mirrored *table, const char *reason)
{
    if (table->phase == PHASE_WAITING)
        return;
    mirror_discard_writes(table);
    abandon_copy(mirror, table);
    table->phase = PHASE_WAITING;
    table->gone = false;
    table->copy_after_us = 0;
    want_copy(mirror, table, reason);
}

void mirror_mark_exact(struct mirror *mirror, struct mirrored *table, int64_t shape)
{
    abandon_copy(mirror, table);
    table->phase = PHASE_FOLLOWING;
    table->whole = true;
    table->gone = table->unsettled = false;
    table->shape = shape;
    table->estimate = 0;
    free(table->reason);
    table->reason = nullptr;
    mirror->base.session->changed = true;
}

bool mirror_mark_delicate(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    bool known = table->delicate_us != 0;
    table->delicate_us = clock_steady_us();
    return known || table->saved_waiting || session_save(mirror->base.session, fault);
}

bool mirror_doubt(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    table->doubted = true;
    return table->saved_waiting || session_save(mirror->base.session, fault);
}

bool mirror_trace_links(struct mirror *mirror, const char *db, const char *name,
                        struct fault *fault)
{
    return !source_is_server(mirror->base.session->options->source) ||
           links_trace(&mirror->links, &mirror->copier, db, name, fault);
}

struct mirrored *mirror_find(struct mirror *mirror, const char *db, const char *name)
{
    return map_get(&mirror->by_name, table_key(&mirror->key, db, name));
}

static struct mirrored *add_table(struct mirror *mirror, const char *db, const char *name)
{
    struct rules *rules = mirror->base.session->rules;
    struct mirrored *table = memory_new(1, sizeof *table);
    struct target *target = &table->target;
    target->db = target->source_db = arena_text(&table->texts, db);
    target->name = target->source_name = arena_text(&table->texts, name);
    uint64_t shaping = rules_fingerprint(rules, db, name);
    rules_route(rules, &target->db, &target->name, &target->merged);
    target->db = arena_text(&table->texts, target->db);
    target->name = arena_text(&table->texts, target->name);
    struct bytes place = table_key(&mirror->key, target->db, target->name);
    table->rules =
        (int64_t)(XXH3_64bits_withSeed(place.data, place.size, shaping + target->merged) >> 1);
    table->plain = shaping == 0;

    mirror->tables = memory_extend(mirror->tables, mirror->table_count, sizeof(struct mirrored *));
    mirror->tables[mirror->table_count++] = table;
    map_put(&mirror->by_name, table_key(&mirror->key, target->source_db, target->source_name),
            table);
    mirror->base.session->changed = true;
    return table;
}

struct mirrored *mirror_get(struct mirror *mirror, const char *db, const char *name)
{
    struct mirrored *table = mirror_find(mirror, db, name);
    if (table)
        return table;
    table = add_table(mirror, db, name);
    if (mirror->copies)
        mirror_mark_waiting(mirror, table, nullptr);
    return table;
}

static bool is_set(const json_t *saved, const char *flag)
{
    return json_is_true(json_object_get(saved, flag));
}

static const char *text_of(const json_t *saved, const char *member)
{
    return json_string_value(json_object_get(saved, member));
}

static bool leaves_out_changes(const struct rules *rules)
{
    return !rules_pass_op(rules, OP_INSERT) || !rules_pass_op(rules, OP_UPDATE) ||
           !rules_pass_op(rules, OP_DELETE);
}

static void load_phase(struct mirror *mirror, struct mirrored *table, const json_t *saved)
{
    const char *phase = text_of(saved, "phase");
    if (json_integer_value(json_object_get(saved, "rules")) != table->rules) {
        table->marked = false;
        mirror_mark_waiting(mirror, table, "its rules have changed");
    } else if (strcmp(phase, phase_names[PHASE_WAITING]) == 0) {
        mirror_mark_waiting(mirror, table, text_of(saved, "reason"));
        table->saved_waiting = true;
    } else if (strcmp(phase, phase_names[PHASE_COPYING]) == 0) {
        table->phase = PHASE_COPYING;
        table->target.staged = is_set(saved, "staged");
        mirror->copying = table;
        mirror->copy_wanted = true;
    }
    if (is_set(saved, "stale"))
        mirror_mark_stale(mirror, table, text_of(saved, "reason"));
    if (is_set(saved, "selective") && !leaves_out_changes(mirror->base.session->rules))
        mirror_mark_stale(mirror, table, "--op left out some of its changes until now");
}

static void load_table(struct mirror *mirror, const json_t *saved)
{
    const char *db = text_of(saved, "db");
    const char *name = text_of(saved, "table");
    if (!rules_judge_table(mirror->base.session->rules, db, name).passes)
        return;
    struct mirrored *table = add_table(mirror, db, name);
    table->shape = json_integer_value(json_object_get(saved, "shape"));
    table->whole = is_set(saved, "whole");
    table->keyed = is_set(saved, "keyed");
    table->may_ignore_keys = is_set(saved, "may_ignore_keys");
    table->marked = is_set(saved, "marked");
    table->unsettled = is_set(saved, "unsettled");
    table->horizon = mirror->opened_end;
    load_phase(mirror, table, saved);
}

static void add_listed(void *context, const char *db, const char *name, uint64_t)
{
    mirror_get(context, db, name);
}

static void add_newly_listed(void *context, const char *db, const char *name, uint64_t)
{
    struct mirror *mirror = context;
    if (!mirror_find(mirror, db, name))
        mirror_mark_waiting(mirror, add_table(mirror, db, name), nullptr);
}

/* Their copies will find out which of them have been dropped since. */
static void add_former_tables(struct mirror *mirror)
{
    struct session *session = mirror->base.session;
    const json_t *former = json_object_get(session->course->former, "tables");
    for (size_t i = 0; i < json_array_size(former); i++) {
        const char *db = text_of(json_array_get(former, i), "db");
        const char *name = text_of(json_array_get(former, i), "table");
        if (rules_judge_table(session->rules, db, name).passes)
            mirror_get(mirror, db, name);
    }
}

bool mirror_load_tables(struct mirror *mirror, json_t *saved, struct fault *fault)
{
    if (!saved && mirror->copies)
        add_former_tables(mirror);
    for (size_t i = 0; i < json_array_size(saved); i++)
        load_table(mirror, json_array_get(saved, i));
    if (!mirror->copying) {
        json_decref(mirror->saved_sweep);
        mirror->saved_sweep = nullptr;
    }
    bool lists = saved ? mirror->can_read : source_is_server(mirror->base.session->options->source);
    if (lists &&
        !copier_list(&mirror->copier, false, saved ? add_newly_listed : add_listed, mirror, fault))
        return false;
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        if (!mirror_claim(mirror, table, fault) ||
            !mirror_trace_links(mirror, table->target.source_db, table->target.source_name, fault))
            return false;
    }
    return true;
}

static void save_flag(json_t *saved, const char *flag, bool value)
{
    if (value)
        json_object_set_new(saved, flag, json_true());
}

/* After a crash, writes that followed the checkpoint come again. Those of a delicate table cannot
 * be told from new ones, so it is saved as unsettled. */
static json_t *save_table(struct mirror *mirror, struct mirrored *table, bool copy_resumes)
{
    enum phase phase = table->phase;
    if (table->doubted || (phase == PHASE_COPYING && !copy_resumes))
        phase = PHASE_WAITING;
    table->saved_waiting = phase == PHASE_WAITING;
    json_t *saved = json_pack("{ss ss ss sI sI}", "db", table->target.source_db, "table",
                              table->target.source_name, "phase", phase_names[phase], "rules",
                              (json_int_t)table->rules, "shape", (json_int_t)table->shape);
    json_object_set_new(saved, "reason", json_string(table->reason));
    save_flag(saved, "stale", table->stale);
    save_flag(saved, "selective", leaves_out_changes(mirror->base.session->rules));
    save_flag(saved, "whole", table->whole);
    save_flag(saved, "keyed", table->keyed);
    save_flag(saved, "may_ignore_keys", table->may_ignore_keys);
    save_flag(saved, "marked", table->marked);
    save_flag(saved, "staged", table->target.staged);
    save_flag(saved, "unsettled", !mirror_is_settled(mirror, table) || table->delicate_us);
    return saved;
}

json_t *mirror_save_tables(struct mirror *mirror, bool copy_resumes, bool last)
{
    json_t *saved = json_array();
    int64_t now_us = clock_steady_us();
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        if (last || now_us - table->delicate_us > DELICATE_FOR_US)
            table->delicate_us = 0;
        if (table->delicate_us || table->doubted)
            mirror->base.session->changed = true;
        if (table->gone && !table->doubted)
            table->saved_waiting = false;
        else
            json_array_append_new(saved, save_table(mirror, table, copy_resumes));
    }
    /* A new session forgets the tables that are gone. */
    if (mirror->can_read && mirror->table_count - json_array_size(saved) > MOST_GONE_TABLES)
        mirror->base.session->reopen = true;
    return saved;
}

void mirror_release_tables(struct mirror *mirror)
{
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        if (mirror->calls->forget)
            mirror->calls->forget(mirror->sink, &table->target);
        mirror_discard_writes(table);
        arena_release(&table->texts);
        free(table->reason);
        free(table);
    }
    free(mirror->tables);
    map_release(&mirror->by_name, nullptr);
    buffer_release(&mirror->key);
}
