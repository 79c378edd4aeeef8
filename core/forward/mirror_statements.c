/* Makes a mirror follow DDL, and DML that was logged as text. */
#include "core/base/memory.h"
#include "core/forward/cascade.h"

static struct mirrored *get_selected(struct mirror *mirror, const char *db, const char *name)
{
    if (!rules_judge_table(mirror->base.session->rules, db, name).passes)
        return nullptr;
    return mirror_get(mirror, db, name);
}

static bool is_proven(const struct table *definition)
{
    return definition && definition->names == NAMES_PROVEN;
}

/* The table is empty now, whatever was known of it before. */
static bool start_empty(struct mirror *mirror, struct mirrored *table, struct table *definition,
                        struct fault *fault)
{
    if (!mirror_clear(mirror, table, fault))
        return false;
    mirror_mark_exact(mirror, table, 0);
    table->keyed = false;
    return !is_proven(definition) || mirror_prepare(mirror, table, definition, fault);
}

static bool drop_database(struct mirror *mirror, const char *db, struct fault *fault)
{
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        if (strcmp(table->target.source_db, db) == 0 && !mirror_drop(mirror, table, fault))
            return false;
    }
    return true;
}

static bool holds_same_values(const struct column *before, const struct column *after)
{
    return !before->hidden && before->type == after->type && before->sign == after->sign &&
           before->scale == after->scale && before->masked == after->masked &&
           before->nullable == after->nullable &&
           (before->type != COLUMN_DECIMAL || before->length == after->length);
}

static bool keeps_key(const struct table *before, const struct table *after, const int *origins)
{
    if (!mirror_has_key(before) || !mirror_has_key(after) || before->key_count != after->key_count)
        return false;
    for (size_t i = 0; i < after->key_count; i++)
        if (origins[after->key[i]] != (int)before->key[i] ||
            strcmp(before->columns[before->key[i]].name, after->columns[after->key[i]].name) != 0)
            return false;
    return true;
}

/* Whether, seen through the rules, it changes no value and no key, and what it adds is known. */
static bool only_reshapes(const struct reshape *change)
{
    for (size_t i = 0; i < change->after->column_count; i++) {
        const struct column *column = &change->after->columns[i];
        int origin = change->origins[i];
        if (!column->hidden &&
            (origin < 0 ? change->fills[i].kind == VALUE_ABSENT || column->masked
                        : !holds_same_values(&change->before->columns[origin], column)))
            return false;
    }
    return keeps_key(change->before, change->after, change->origins);
}

static bool keeps_every_column(const struct reshape *change)
{
    if (table_shape(change->before) != table_shape(change->after))
        return false;
    for (size_t i = 0; i < change->after->column_count; i++) {
        const struct column *column = &change->after->columns[i];
        int origin = change->origins[i];
        if (!column->hidden &&
            (origin < 0 || strcmp(change->before->columns[origin].name, column->name) != 0))
            return false;
    }
    return true;
}

static bool reshape_shaped(struct mirror *mirror, struct mirrored *table,
                           const struct reshape *change, bool *done, struct fault *fault)
{
    if (!only_reshapes(change))
        return true;
    *done = keeps_every_column(change);
    if (*done || !mirror->calls->reshape)
        return true;
    return mirror_claim(mirror, table, fault) &&
           mirror->calls->reshape(mirror->sink, &table->target, change, done, fault);
}

static bool reshape(struct mirror *mirror, struct mirrored *table, const struct effect *effect,
                    bool *done, struct fault *fault)
{
    struct rules *rules = mirror->base.session->rules;
    if (!is_proven(effect->before) || !is_proven(effect->after) || !effect->origins ||
        effect->rewrites_values || (!table->plain && rules_have(rules, RULE_WHERE)))
        return true;
    struct table *before = table_hold(rules_shape_table(rules, effect->before, fault));
    struct table *after = table_hold(rules_shape_table(rules, effect->after, fault));
    struct reshape change = { before, after, effect->origins, effect->fills };
    bool ok = before && after && reshape_shaped(mirror, table, &change, done, fault);
    table_release(before);
    table_release(after);
    return ok;
}

static bool alter(struct mirror *mirror, struct mirrored *table, const struct effect *effect,
                  struct fault *fault)
{
    if (effect->keeps_rows_and_key || table->phase == PHASE_WAITING)
        return true;
    if (!mirror_claim(mirror, table, fault))
        return false;
    bool done = false;
    if (mirror_is_exact(mirror, table)) {
        /* With none of its rows in the destination, there are none to alter. */
        done = table->bare && (!table->whole || table->plain);
        if (!done && !reshape(mirror, table, effect, &done, fault))
            return false;
    }
    if (!done) {
        mirror_mark_waiting(mirror, table, "it was altered");
        return true;
    }
    table->shape = 0;
    return !is_proven(effect->after) || mirror_prepare(mirror, table, effect->after, fault);
}

static bool can_move(struct mirror *mirror, struct mirrored *from, const struct mirrored *to)
{
    struct rules *rules = mirror->base.session->rules;
    return mirror->calls->rename && mirror_is_exact(mirror, from) &&
           (from->whole || !mirror->can_read) && !from->target.merged && !to->target.merged &&
           rules_fingerprint(rules, from->target.source_db, from->target.source_name) ==
               rules_fingerprint(rules, to->target.source_db, to->target.source_name);
}

static bool move_rows(struct mirror *mirror, struct mirrored *from, struct mirrored *to, bool *done,
                      struct fault *fault)
{
    if (!mirror_claim(mirror, from, fault) || !mirror_claim(mirror, to, fault))
        return false;
    if (!can_move(mirror, from, to))
        return true;
    to->target.staged = false;
    if (from->bare) {
        *done = true;
        if (!mirror_clear(mirror, to, fault))
            return false;
    } else if (!mirror->calls->rename(mirror->sink, &from->target, &to->target, done, fault)) {
        return false;
    }
    if (!*done)
        return true;
    mirror_mark_exact(mirror, to, from->shape);
    to->whole = from->whole;
    to->keyed = from->keyed;
    to->bare = from->bare;
    to->foreign = to->marked = to->needs_mark = false;
    to->prepared_shape = 0;
    return true;
}

static bool is_refilled(const struct statement *statement, const struct effect *effect)
{
    const struct effect *end = statement->effects + statement->effect_count;
    for (const struct effect *later = effect + 1; later < end; later++)
        if (later->kind == EFFECT_RENAME && strcmp(later->new_db, effect->db) == 0 &&
            strcmp(later->new_name, effect->name) == 0)
            return true;
    return false;
}

/* A name that the same statement gives to another table keeps its rows until the new ones can take
 * their place, so that its readers never find it missing. */
static bool rename_table(struct mirror *mirror, const struct statement *statement,
                         const struct effect *effect, struct fault *fault)
{
    static const char reason[] = "another table was given its name";
    struct mirrored *from = get_selected(mirror, effect->db, effect->name);
    struct mirrored *to = get_selected(mirror, effect->new_db, effect->new_name);
    if (from == to)
        return true;
    bool stays = mirror->can_read && is_refilled(statement, effect);
    bool moved = false;
    if (from && to && !stays && !move_rows(mirror, from, to, &moved, fault))
        return false;
    if (moved && is_proven(effect->after) && !mirror_prepare(mirror, to, effect->after, fault))
        return false;
    if (to && !moved)
        mirror_mark_waiting(mirror, to, reason);
    if (from && stays)
        mirror_mark_waiting(mirror, from, reason);
    return !from || stays || mirror_drop(mirror, from, fault);
}

/* The log does not show what triggers and views made of the statement, and this account cannot list
 * them. They seldom reach outside their database. */
static void mark_neighbours(struct mirror *mirror, const char *db, const char *reason)
{
    for (size_t i = 0; i < mirror->table_count; i++)
        if (!db || strcmp(mirror->tables[i]->target.source_db, db) == 0)
            mirror_mark_stale(mirror, mirror->tables[i], reason);
}

static void change_rows(struct mirror *mirror, const struct statement *statement,
                        const struct effect *effect)
{
    const char *reason = statement->kind == STATEMENT_DML
                             ? "a statement was logged as text, without its rows"
                             : "DDL changed its rows";
    struct mirrored *table = get_selected(mirror, effect->db, effect->name);
    if (table && table->gone)
        mirror_mark_waiting(mirror, table, reason);
    else if (table)
        mirror_mark_stale(mirror, table, reason);
    if (statement->kind != STATEMENT_DML)
        return;
    cascade_mark_descendants(mirror, effect->db, effect->name, reason);
    if (mirror->can_read)
        mark_neighbours(mirror, effect->db, reason);
}

static bool apply_effect(struct mirror *mirror, const struct statement *statement,
                         const struct effect *effect, struct fault *fault)
{
    if (strcmp(statement->object, "SEQUENCE") == 0)
        return true;
    switch (effect->kind) {
    case EFFECT_MENTION:
        return true;
    case EFFECT_DROP_DATABASE:
        return drop_database(mirror, effect->db, fault);
    case EFFECT_RENAME:
        return rename_table(mirror, statement, effect, fault);
    case EFFECT_ROWS:
        change_rows(mirror, statement, effect);
        return true;
    default:
        break;
    }
    struct mirrored *table = get_selected(mirror, effect->db, effect->name);
    if (!table)
        return true;
    if (effect->kind == EFFECT_DROP)
        return mirror_drop(mirror, table, fault);
    if (effect->kind == EFFECT_ALTER)
        return alter(mirror, table, effect, fault);
    return start_empty(mirror, table, effect->after, fault);
}

/* A foreign key that the catalog no longer had, and the log never showed, may have cascaded. */
static bool drops_unknown_link(const struct mirror *mirror, const struct statement *statement,
                               const struct effect *effect)
{
    if (effect->kind != EFFECT_ALTER || !mirror->can_read ||
        !mirror_is_before(mirror, &mirror->opened_end) ||
        links_have_child(&mirror->links, effect->db, effect->name))
        return false;
    bool may_cascade = !effect->before;
    for (size_t i = 0; effect->before && i < effect->before->foreign_key_count; i++)
        may_cascade |= link_cascades(&effect->before->foreign_keys[i]);
    char *sql = memory_bytes(statement->sql);
    bool drops =
        strcasestr(sql, "DROP") && (strcasestr(sql, "FOREIGN") || strcasestr(sql, "CONSTRAINT"));
    free(sql);
    return drops && may_cascade;
}

static bool follow_links(struct mirror *mirror, const struct statement *statement,
                         const struct effect *effect, struct fault *fault)
{
    if (drops_unknown_link(mirror, statement, effect)) {
        static const char reason[] = "it lost a foreign key that may have cascaded";
        struct mirrored *table = mirror_find(mirror, effect->db, effect->name);
        if (table)
            mirror_mark_stale(mirror, table, reason);
        cascade_mark_descendants(mirror, effect->db, effect->name, reason);
    }
    bool renames = effect->kind == EFFECT_RENAME;
    if (renames && !links_have_parent(&mirror->links, effect->db, effect->name) &&
        links_guess_parent(&mirror->links, effect->new_db, effect->new_name))
        cascade_mark_descendants(mirror, effect->new_db, effect->new_name,
                                 "its parent had another name, and may have cascaded");
    links_follow(&mirror->links, effect);
    if (!renames && effect->kind != EFFECT_CREATE && effect->kind != EFFECT_ALTER)
        return true;
    const char *db = renames ? effect->new_db : effect->db;
    const char *name = renames ? effect->new_name : effect->name;
    bool matters = mirror_find(mirror, db, name) || links_have_parent(&mirror->links, db, name);
    return !matters || mirror_trace_links(mirror, db, name, fault);
}

static bool set_doubt(struct mirror *mirror, const char *db, const char *name, bool doubted)
{
    struct mirrored *table = get_selected(mirror, db, name);
    if (table)
        table->doubted = doubted;
    return table && !table->saved_waiting;
}

/* Renames and reshapes cannot be repeated. True when a checkpoint must be saved to say so. */
static bool set_doubts(struct mirror *mirror, const struct statement *statement, bool doubted)
{
    bool must_save = false;
    for (size_t i = 0; i < statement->effect_count; i++) {
        const struct effect *effect = &statement->effects[i];
        if (effect->kind == EFFECT_RENAME)
            must_save |= set_doubt(mirror, effect->new_db, effect->new_name, doubted);
        if (effect->kind == EFFECT_RENAME ||
            (effect->kind == EFFECT_ALTER && !effect->keeps_rows_and_key))
            must_save |= set_doubt(mirror, effect->db, effect->name, doubted);
    }
    return must_save;
}

static bool refuse_statement(struct mirror *mirror, const struct change *change,
                             struct fault *fault)
{
    char position[POSITION_TEXT_SIZE];
    return session_save(mirror->base.session, fault) &&
           fault_set(fault, FAULT_CONFIG,
                     "set binlog_format=ROW for every session, then add --restart, without --from, "
                     "to make a new copy",
                     "the %s statement at %s was logged as text, without its rows, and which "
                     "tables it changed cannot be told",
                     change->statement->verb, position_text(&change->transaction->start, position));
}

bool mirror_take_statement(struct mirror *mirror, const struct change *change, struct fault *fault)
{
    struct session *session = mirror->base.session;
    const struct statement *statement = change->statement;
    /* A mirror that is told to leave out deletes keeps its rows through statements too. */
    bool applies =
        rules_pass_op(session->rules, change->op) || rules_pass_op(session->rules, OP_DELETE);
    bool is_dml = statement->kind == STATEMENT_DML;
    if (applies && is_dml && !statement->effects_complete &&
        (!mirror->can_read || statement->effect_count == 0))
        return refuse_statement(mirror, change, fault);
    if (!mirror_send(mirror, true, fault))
        return false;
    bool saves = applies && set_doubts(mirror, statement, true);
    if (saves && !session_save(session, fault))
        return false;
    for (size_t i = 0; i < statement->effect_count; i++) {
        const struct effect *effect = &statement->effects[i];
        if ((applies && !(apply_effect(mirror, statement, effect, fault) &&
                          mirror_follow_engine(mirror, effect, fault))) ||
            !follow_links(mirror, statement, effect, fault))
            return false;
    }
    if (applies)
        set_doubts(mirror, statement, false);
    if (applies && !statement->effects_complete)
        mark_neighbours(mirror, nullptr,
                        is_dml ? "a statement that was logged as text may call a stored function"
                               : "there was DDL that is not understood");
    if (saves)
        session->next_save_us = session->next_send_us = 0;
    if (rules_judge_change(session->rules, change).passes)
        session_count(session, change);
    return true;
}
