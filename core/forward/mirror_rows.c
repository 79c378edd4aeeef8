/* Turns row changes into a mirror's writes. */
#include <strings.h>

#include "core/base/memory.h"
#include "core/forward/cascade.h"
#include "core/schema/ddl.h"
#include "core/schema/describe.h"

/* What follows from one definition, while the links stay as they are. */
struct plan {
    struct mirrored *table; /* NULL when not selected */
    struct cascade *cascade;
    struct monitor_counts *counts;
    int64_t shape;
    bool keyed;
    bool has_parents;
    bool has_members;
    bool passes[OP_DELETE + 1];
};

void mirror_free_plan(void *entry)
{
    struct plan *plan = entry;
    cascade_free(plan->cascade);
    free(plan);
}

static bool plan_selected(struct mirror *mirror, struct table *definition, struct plan *plan,
                          struct fault *fault)
{
    struct session *session = mirror->base.session;
    const char *db = definition->db;
    const char *name = definition->name;
    plan->table = mirror_get(mirror, db, name);
    plan->counts = monitor_counts(session->monitor, db, name);
    if (!mirror_claim(mirror, plan->table, fault) || !mirror_trace_links(mirror, db, name, fault))
        return false;
    if (definition->names == NAMES_POSITIONAL)
        return true;
    if (!source_is_server(session->options->source) && definition->foreign_key_count &&
        !links_have_child(&mirror->links, db, name))
        links_define(&mirror->links, definition);
    const struct table *shaped = rules_shape_table(session->rules, definition, fault);
    if (!shaped)
        return false;
    plan->shape = table_shape(definition);
    plan->keyed = mirror_has_key(shaped);
    plan->has_parents = links_have_child(&mirror->links, db, name);
    return true;
}

static void forget_outdated_plans(struct mirror *mirror)
{
    if (mirror->planned_links_edition == mirror->links.edition)
        return;
    table_cache_release(&mirror->plans);
    mirror->planned_links_edition = mirror->links.edition;
}

/* A table that only has a sequence's columns is known from the catalog or its CREATE. */
static bool is_sequence(struct mirror *mirror, const struct table *definition)
{
    return table_is_sequence(definition) && !mirror_find(mirror, definition->db, definition->name);
}

static struct plan *make_plan(struct mirror *mirror, struct table *definition, struct fault *fault)
{
    struct session *session = mirror->base.session;
    struct plan *plan = memory_new(1, sizeof *plan);
    if (rules_judge_table(session->rules, definition->db, definition->name).passes &&
        !is_sequence(mirror, definition) && !plan_selected(mirror, definition, plan, fault)) {
        free(plan);
        return nullptr;
    }
    for (enum change_op op = OP_INSERT; op <= OP_DELETE; op++)
        plan->passes[op] = rules_pass_op(session->rules, op);
    plan->has_members = mirror_note_members(mirror, definition);
    plan->cascade = cascade_new(mirror, definition);
    /* The stream did not look up its names, as it had no children when it was first seen. */
    if (plan->cascade && !plan->table && definition->names == NAMES_POSITIONAL &&
        mirror->can_read && mirror->links.edition != mirror->opened_links_edition)
        session->reopen = true;
    forget_outdated_plans(mirror);
    table_cache_put(&mirror->plans, definition, plan);
    return plan;
}

static bool is_complete(const struct table *table, const struct value *values)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (values[i].kind == VALUE_ABSENT && !table->columns[i].hidden)
            return false;
    return true;
}

/* MariaDB does not log the new value of a virtual column in a partial image. */
static bool may_have_changed_unlogged(const struct row *row, size_t column)
{
    const struct column *declared = &row->table->columns[column];
    return row->table->mariadb && declared->generated && !declared->hidden &&
           row->after[column].kind == VALUE_ABSENT;
}

/* What an update did not log afterwards is as it was before, if that was logged. */
static void fill_after(struct mirror *mirror, struct row *row)
{
    size_t count = row->table->column_count;
    mirror->merged.size = 0;
    struct value *merged = (struct value *)buffer_reserve(&mirror->merged, count * sizeof *merged);
    for (size_t i = 0; i < count; i++)
        merged[i] = row->after[i].edited || may_have_changed_unlogged(row, i) ? row->after[i]
                                                                              : *row_value(row, i);
    row->after = merged;
}

static bool has_key_values(const struct table *table, const struct value *values)
{
    for (size_t i = 0; values && i < table->key_count; i++)
        if (values[table->key[i]].kind == VALUE_ABSENT)
            return false;
    return true;
}

static bool hides_changes(const struct row *row)
{
    for (size_t i = 0; i < row->table->column_count; i++)
        if ((row->after[i].kind == VALUE_ABSENT && row->after[i].edited) ||
            may_have_changed_unlogged(row, i))
            return true;
    return false;
}

static bool apply_to_multiset(struct mirror *mirror, struct mirrored *table, struct row *row,
                              bool complete, struct fault *fault)
{
    struct rules *rules = mirror->base.session->rules;
    if (!complete || (row->before && !is_complete(row->table, row->before))) {
        mirror_mark_stale(mirror, table, "it has no key, and a row was logged in part");
        return true;
    }
    if (!mirror_is_settled(mirror, table))
        mirror_mark_stale(mirror, table, "it has no key, and a change may have come twice");
    bool removes =
        row->before &&
        (row->after ? rules_judge_row_before(rules, row) : rules_judge_row(rules, row)).passes;
    bool adds = row->after && rules_judge_row(rules, row).passes;
    return mirror_mark_delicate(mirror, table, fault) && rules_shape(rules, row, fault) &&
           (!removes || mirror_queue(mirror, table, WRITE_REMOVE, row, row->before, fault)) &&
           (!adds || mirror_queue(mirror, table, WRITE_ADD, row, row->after, fault));
}

static bool apply_whole_row(struct mirror *mirror, struct mirrored *table, struct row *row,
                            struct fault *fault)
{
    struct rules *rules = mirror->base.session->rules;
    bool moves = row_changes_key(row);
    bool stays = row->after && (table->plain || rules_judge_row(rules, row).passes);
    bool removes = row->before && (moves || !stays);
    if (removes && row->after && !stays && is_complete(row->table, row->before))
        removes = rules_judge_row_before(rules, row).passes;
    enum write_kind kind = row->before && !moves ? WRITE_REPLACE : WRITE_INSERT;
    return rules_shape(rules, row, fault) &&
           (!removes || mirror_queue(mirror, table, WRITE_DELETE, row, row->before, fault)) &&
           (!stays || mirror_queue(mirror, table, kind, row, row->after, fault));
}

static bool updates_table(const struct change *change)
{
    struct arena arena = {};
    const struct ddl *ddl =
        ddl_parse(change->sql, change->db, &(struct dialect){ .mariadb = true }, &arena);
    bool names_it = false;
    for (size_t i = 0; i < ddl->table_count; i++)
        names_it |= strcasecmp(ddl->tables[i].db, change->db) == 0 &&
                    strcasecmp(ddl->tables[i].name, change->name) == 0;
    bool updates = names_it && strcmp(ddl->verb, "UPDATE") == 0;
    arena_release(&arena);
    return updates;
}

/* No trigger may write to the table of the statement that fired it, so its rows are the UPDATE's.
 */
static bool comes_from_update(struct mirror *mirror, const struct change *change)
{
    struct row_origin *last = &mirror->origin;
    const struct position *start = &change->transaction->start;
    if (last->event_offset != change->event_offset ||
        position_compare(&last->transaction, start) != 0)
        *last = (struct row_origin){ *start, change->event_offset, updates_table(change) };
    return last->is_update;
}

/* MariaDB leaves out what a REPLACE resets and what a trigger sets under ON DUPLICATE KEY UPDATE.
 * So its rows are read where that is possible, and else trusted only after a plain UPDATE. */
static bool may_omit_changes(struct mirror *mirror, const struct plan *plan, const struct row *row)
{
    return row->table->mariadb &&
           (mirror->can_read ? plan->passes[OP_DELETE] : !comes_from_update(mirror, row->change));
}

/* A patch needs the row to be there, which it may not be if a cascade was applied twice. */
static bool can_patch(struct mirror *mirror, const struct plan *plan, const struct row *row)
{
    struct mirrored *table = plan->table;
    return mirror->calls->patches && row->before && !row_changes_key(row) && !hides_changes(row) &&
           !may_omit_changes(mirror, plan, row) &&
           (table->plain || !rules_have(mirror->base.session->rules, RULE_WHERE)) &&
           (table->whole || !mirror->can_read) &&
           (!plan->has_parents || mirror_is_settled(mirror, table));
}

static bool apply_partial_row(struct mirror *mirror, const struct plan *plan, struct row *row,
                              struct fault *fault)
{
    struct rules *rules = mirror->base.session->rules;
    struct mirrored *table = plan->table;
    if (can_patch(mirror, plan, row))
        return rules_shape(rules, row, fault) &&
               mirror_queue(mirror, table, WRITE_PATCH, row, row->after, fault);
    if (!mirror->can_read) {
        mirror_mark_stale(mirror, table, "a row was logged in part (binlog_row_image is not FULL)");
        return true;
    }
    /* What is read takes the place of this delete, if the row is still there. If it is not, a
     * cascade may have removed it, and the old row must not outlive that. */
    if (row->before) {
        struct row shaped = *row;
        if (!rules_shape(rules, &shaped, fault) ||
            !mirror_queue(mirror, table, WRITE_DELETE, &shaped, shaped.before, fault))
            return false;
    }
    return mirror_queue_fetch(mirror, table, row, fault);
}

static bool apply_row(struct mirror *mirror, const struct plan *plan, struct row *row,
                      struct fault *fault)
{
    struct mirrored *table = plan->table;
    bool complete = !row->after || is_complete(row->table, row->after);
    if (!complete && row->before) {
        fill_after(mirror, row);
        complete = is_complete(row->table, row->after);
    }
    if (!plan->keyed)
        return apply_to_multiset(mirror, table, row, complete, fault);
    if (!has_key_values(row->table, row->before) || !has_key_values(row->table, row->after)) {
        mirror_mark_stale(mirror, table, "a row was logged without its key");
        return true;
    }
    if (table->orphans && row->after && orphans_include(table, row) &&
        !mirror_send(mirror, true, fault))
        return false;
    return complete ? apply_whole_row(mirror, table, row, fault)
                    : apply_partial_row(mirror, plan, row, fault);
}

static void mark_nameless(struct mirror *mirror, struct mirrored *table, const char *doubt)
{
    char *reason = memory_format("its columns are not known (%s)", doubt ? doubt : "no names");
    mirror_mark_waiting(mirror, table, reason);
    free(reason);
}

/* False when the table cannot use rows of this definition just now. */
static bool accepts_rows(struct mirror *mirror, const struct plan *plan,
                         const struct table *definition)
{
    struct mirrored *table = plan->table;
    mirror_judge_engine(mirror, table, definition->engine);
    if (table->phase == PHASE_WAITING)
        return false;
    if (table->skipping && mirror_is_before(mirror, &table->copied_at))
        return false;
    table->skipping = false;
    if (definition->names == NAMES_POSITIONAL)
        mark_nameless(mirror, table, definition->doubt);
    else if (table->gone && mirror->can_read)
        mirror_mark_waiting(mirror, table, nullptr);
    else if (table->shape && table->shape != plan->shape && table->whole)
        mirror_mark_waiting(mirror, table, "its columns changed");
    if (table->phase == PHASE_WAITING)
        return false;
    table->gone = false;
    table->shape = plan->shape;
    table->keyed = plan->keyed;
    return true;
}

bool mirror_take_row(struct mirror *mirror, const struct change *change, struct fault *fault)
{
    forget_outdated_plans(mirror);
    const struct plan *plan = table_cache_get(&mirror->plans, change->table);
    if (!plan && !(plan = make_plan(mirror, change->table, fault)))
        return false;
    if (!plan->passes[change->op])
        return true;
    if (plan->has_members)
        mirror_mark_members(mirror, change->db, change->name);
    bool cascades = plan->cascade && change->op != OP_INSERT && !change->no_foreign_key_checks;
    bool applies = plan->table && accepts_rows(mirror, plan, change->table);
    if (!cascades && !applies)
        return true;
    struct row row;
    if (!row_decode(&mirror->decoder, change, &row, fault) ||
        (cascades && !cascade_apply(mirror, plan->cascade, &row, fault)))
        return false;
    if (!applies)
        return true;
    plan->table->may_ignore_keys |= change->transaction->without_rollback && !change->table->engine;
    monitor_count(mirror->base.session->monitor, plan->counts, change->op, change->bytes);
    return apply_row(mirror, plan, &row, fault);
}
