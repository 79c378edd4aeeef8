#include "core/schema/follow.h"

#include "core/base/memory.h"
#include "core/schema/alter.h"
#include "core/schema/describe.h"

struct follower {
    struct schema *schema;
    const struct ddl *ddl;
    struct effect_list *effects;
    struct arena *arena;
    struct effect unwanted; /* stands in when nobody asked for effects */
};

void effect_list_release(struct effect_list *effects)
{
    for (size_t i = 0; i < effects->count; i++) {
        table_release(effects->items[i].before);
        table_release(effects->items[i].after);
    }
    free(effects->items);
    *effects = (struct effect_list){};
}

static struct effect *add_effect(struct follower *follower, enum effect_kind kind,
                                 struct table_name table)
{
    struct effect_list *effects = follower->effects;
    if (!effects)
        return &follower->unwanted;
    effects->items = memory_extend(effects->items, effects->count, sizeof *effects->items);
    struct effect *effect = &effects->items[effects->count++];
    *effect = (struct effect){ .kind = kind, .db = table.db, .name = table.name };
    return effect;
}

/* The table as it is defined now, if all of that is certain. */
static struct table *describe(const struct follower *follower, struct table_name name)
{
    if (!follower->effects)
        return nullptr;
    struct table *table =
        describe_definition(name.db, name.name, schema_find(follower->schema, name));
    if (!table || table->names == NAMES_PROVEN)
        return table;
    table_release(table);
    return nullptr;
}

static void add_unchanged(struct follower *follower, enum effect_kind kind, struct table_name table)
{
    struct effect *effect = add_effect(follower, kind, table);
    effect->before = describe(follower, table);
    effect->after = table_hold(effect->before);
}

/* A table that took its database's unknown default can no longer be told it once it has moved. */
static void put_copy(struct schema *schema, struct table_name from, struct table_name to,
                     bool with_references)
{
    const struct definition *source = schema_find(schema, from);
    struct definition *copy = nullptr;
    if (source)
        copy = strcmp(from.db, to.db) == 0 ? definition_freeze(source)
                                           : definition_settle_charset(source, nullptr);
    if (copy && !with_references)
        copy->reference_count = 0;
    if (copy)
        alter_rename_references(copy, from.name, to.name);
    schema_put(schema, to, copy);
    definition_release(copy);
}

/* NULL unless the primary key is known, and has that many. */
static const char *const *primary_columns(const struct definition *definition, size_t count)
{
    int primary =
        definition && !definition->inverted ? definition_find_index(definition, "PRIMARY") : -1;
    if (primary < 0 || definition->indexes[primary].part_count != count)
        return nullptr;
    for (size_t i = 0; i < count; i++)
        if (!definition->indexes[primary].columns[i])
            return nullptr;
    return definition->indexes[primary].columns;
}

/* Gives the foreign keys that a statement has added without their parents' columns the primary
 * keys that those have now. Takes over the hold on `made`. */
static void put_made(struct follower *follower, struct table_name table, struct definition *made,
                     const struct definition *before)
{
    struct definition draft = {};
    for (size_t i = 0; made && i < made->reference_count; i++) {
        const struct reference *reference = &made->references[i];
        if (!reference_lacks_columns(reference) ||
            (before && definition_find_reference(before, reference->name) >= 0))
            continue;
        struct table_name name = { reference->key.parent_db, reference->key.parent_name };
        const struct definition *parent =
            table_names_equal(name, table) ? made : schema_find(follower->schema, name);
        const char *const *columns = primary_columns(parent, reference->key.column_count);
        if (!columns)
            continue;
        if (!draft.references)
            draft = definition_draft(made, 0, follower->arena);
        draft.references[i].key.parent_columns = columns;
    }
    struct definition *whole = draft.references ? definition_freeze(&draft) : definition_hold(made);
    schema_put(follower->schema, table, whole);
    definition_release(whole);
    definition_release(made);
}

/* The server sorts and hashes the keys anew, as for an ALTER that changes nothing. */
static void follow_like(struct follower *follower, struct table_name table)
{
    put_copy(follower->schema, follower->ddl->like, table, false);
    const struct definition *copy = schema_find(follower->schema, table);
    const int *origins = nullptr;
    if (copy && !copy->inverted)
        put_made(follower, table,
                 definition_alter(copy, follower->ddl, copy->text, &origins, follower->arena),
                 copy);
}

static void follow_create(struct follower *follower)
{
    struct schema *schema = follower->schema;
    const struct ddl *ddl = follower->ddl;
    struct table_name table = ddl->tables[0];
    enum presence presence = schema_presence(schema, table);
    if (ddl->conditional && presence != PRESENCE_ABSENT) {
        add_unchanged(follower, ddl->changes_rows ? EFFECT_ROWS : EFFECT_MENTION, table);
        return;
    }
    if (ddl->or_replace && presence != PRESENCE_ABSENT)
        add_effect(follower, EFFECT_DROP, table)->before = describe(follower, table);
    if (ddl->like.name && ddl->understood)
        follow_like(follower, table);
    else
        put_made(follower, table, definition_create(ddl, schema_database_charset(schema, table.db)),
                 nullptr);
    add_effect(follower, EFFECT_CREATE, table)->after = describe(follower, table);
    if (ddl->changes_rows)
        add_unchanged(follower, EFFECT_ROWS, table);
}

static void follow_drop(struct follower *follower, struct table_name table)
{
    /* MySQL 5.7 logs a DROP that failed for some of its tables, and does not say for which. */
    if (!follower->ddl->understood) {
        schema_forget(follower->schema, table);
        add_effect(follower, EFFECT_ROWS, table);
        return;
    }
    add_effect(follower, EFFECT_DROP, table)->before = describe(follower, table);
    schema_drop(follower->schema, table);
}

/* A parent's new name, and the ALTER that may have renamed its columns. */
struct parent_change {
    struct table_name from;
    struct table_name to;
    const struct ddl *ddl;
    struct arena *arena;
};

static const char *const *rename_parent_columns(const struct parent_change *change,
                                                const struct foreign_key *key)
{
    const char **columns = arena_new(change->arena, key->column_count, sizeof *columns);
    for (size_t i = 0; i < key->column_count; i++) {
        columns[i] = key->parent_columns[i];
        for (size_t c = 0; change->ddl && c < change->ddl->clause_count; c++) {
            const struct clause *clause = &change->ddl->clauses[c];
            if (clause->kind < CLAUSE_DROP_FIELD &&
                names_match(clause->name, key->parent_columns[i]))
                columns[i] = clause->new_name;
        }
    }
    return columns;
}

static struct definition *repoint_child(const void *context, struct definition *child)
{
    const struct parent_change *change = context;
    struct definition draft = {};
    for (size_t i = 0; i < child->reference_count; i++) {
        const struct foreign_key *old = &child->references[i].key;
        if (!table_names_equal((struct table_name){ old->parent_db, old->parent_name },
                               change->from))
            continue;
        if (!draft.references)
            draft = definition_draft(child, 0, change->arena);
        struct foreign_key *key = &draft.references[i].key;
        key->parent_db = change->to.db;
        key->parent_name = change->to.name;
        key->parent_columns = rename_parent_columns(change, old);
    }
    return draft.references ? definition_freeze(&draft) : nullptr;
}

static void repoint_children(struct follower *follower, struct table_name from,
                             struct table_name to, const struct ddl *ddl)
{
    struct parent_change change = { from, to, ddl, follower->arena };
    if (schema_is_parent(follower->schema, from))
        schema_revise(follower->schema, repoint_child, &change);
}

static void follow_rename(struct follower *follower, struct table_name from, struct table_name to)
{
    struct schema *schema = follower->schema;
    enum presence presence = schema_presence(schema, from);
    bool conditional = follower->ddl->conditional;
    if (table_names_equal(from, to) || (conditional && presence == PRESENCE_ABSENT)) {
        add_unchanged(follower, EFFECT_MENTION, from);
        return;
    }
    if (follower->ddl->maybe_temporary || (conditional && presence == PRESENCE_UNKNOWN)) {
        schema_forget(schema, from);
        schema_forget(schema, to);
        add_effect(follower, EFFECT_ROWS, from);
        add_effect(follower, EFFECT_ROWS, to);
        return;
    }
    struct effect *effect = add_effect(follower, EFFECT_RENAME, from);
    effect->new_db = to.db;
    effect->new_name = to.name;
    effect->before = describe(follower, from);
    put_copy(schema, from, to, true);
    schema_drop(schema, from);
    repoint_children(follower, from, to, nullptr);
    effect->after = describe(follower, to);
}

bool ddl_keeps_rows_and_key(const struct ddl *ddl)
{
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        bool harmless =
            (clause->kind == CLAUSE_ADD_INDEX && !clause->index.unique) ||
            clause->kind == CLAUSE_RENAME_INDEX || clause->kind == CLAUSE_SET_VISIBILITY ||
            clause->kind == CLAUSE_ADD_REFERENCE || clause->kind == CLAUSE_DROP_REFERENCE;
        if (!harmless)
            return false;
    }
    return ddl->understood && !ddl->changes_rows && !ddl->converted_charset.option;
}

/* Definitions keep neither expressions nor the collations by which those compare, so any that is
 * declared anew may differ. */
static bool redeclares_expression(const struct ddl *ddl, const struct definition *after)
{
    bool may_collate = ddl->converted_charset.option;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        if (clause->kind == CLAUSE_CHANGE_FIELD && clause->field.role != FIELD_PLAIN)
            return true;
        may_collate |= clause->kind == CLAUSE_CHANGE_FIELD && field_is_string(&clause->field);
    }
    for (size_t i = 0; may_collate && i < after->field_count; i++)
        if (after->fields[i].role == FIELD_STORED || after->fields[i].role == FIELD_VIRTUAL)
            return true;
    return false;
}

static struct value fill_of(const struct ddl *ddl, const struct column *column)
{
    for (size_t i = 0; !ddl->alters_defaults && i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        if (clause->kind != CLAUSE_ADD_FIELD || !names_match(clause->new_name, column->name))
            continue;
        bool fits = clause->fill.kind == VALUE_NULL
                        ? column->nullable
                        : !column->charset || !charset_is_binary(column->charset);
        return fits ? clause->fill : (struct value){};
    }
    return (struct value){};
}

static const struct value *find_fills(const struct follower *follower, const struct effect *effect)
{
    const struct table *after = effect->after;
    struct value *fills = arena_new(follower->arena, after->column_count, sizeof *fills);
    for (size_t i = 0; i < after->column_count; i++)
        if (effect->origins[i] < 0)
            fills[i] = fill_of(follower->ddl, &after->columns[i]);
    return fills;
}

static void follow_alteration(struct follower *follower, struct table_name table)
{
    struct schema *schema = follower->schema;
    const struct ddl *ddl = follower->ddl;
    struct effect *effect = add_effect(follower, EFFECT_ALTER, table);
    effect->before = describe(follower, table);
    effect->keeps_rows_and_key = ddl_keeps_rows_and_key(ddl);
    const struct definition *before = schema_find(schema, table);
    const int *origins = nullptr;
    struct definition *after = nullptr;
    if (before)
        after = definition_alter(before, ddl, schema_database_charset(schema, table.db), &origins,
                                 follower->arena);
    effect->rewrites_values = !effect->keeps_rows_and_key &&
                              (!after || ddl->changes_rows || redeclares_expression(ddl, after) ||
                               definition_values_differ(before, after, origins));
    if (after)
        put_made(follower, table, after, before);
    else
        schema_forget(schema, table);
    repoint_children(follower, table, table, ddl);
    effect->after = describe(follower, table);
    /* Any ALTER can turn MariaDB's hashed key into a plain one. */
    if (effect->before && effect->after && effect->before->key_count != effect->after->key_count)
        effect->keeps_rows_and_key = false;
    effect->origins = effect->before && effect->after ? origins : nullptr;
    effect->fills = effect->origins ? find_fills(follower, effect) : nullptr;
}

static void follow_partner(struct follower *follower, struct table_name table)
{
    const struct ddl *ddl = follower->ddl;
    if (ddl->partner == PARTNER_ABSORBED) {
        follow_drop(follower, ddl->other);
        return;
    }
    if (ddl->partner == PARTNER_CREATED) {
        put_copy(follower->schema, table, ddl->other, false);
        add_effect(follower, EFFECT_CREATE, ddl->other)->after = describe(follower, ddl->other);
    }
    add_unchanged(follower, EFFECT_ROWS, ddl->other);
}

static void follow_alter(struct follower *follower)
{
    const struct ddl *ddl = follower->ddl;
    struct table_name table = ddl->tables[0];
    bool alters = !ddl->understood || ddl->clause_count || ddl->default_charset.option ||
                  ddl->converted_charset.option || ddl->engine || ddl->lists_members ||
                  (!ddl->changes_rows && !ddl->renamed.name);
    if (alters)
        follow_alteration(follower, table);
    if (ddl->changes_rows && (!alters || ddl->engine))
        add_unchanged(follower, EFFECT_ROWS, table);
    if (ddl->partner)
        follow_partner(follower, table);
    if (ddl->renamed.name)
        follow_rename(follower, table, ddl->renamed);
}

static void follow_database(struct follower *follower)
{
    struct schema *schema = follower->schema;
    const struct ddl *ddl = follower->ddl;
    const char *db = ddl->tables[0].db;
    bool drops = ddl->kind == DDL_DROP_DATABASE || ddl->or_replace;
    if (drops)
        schema_drop_database(schema, db);
    if (ddl->kind == DDL_CREATE_DATABASE)
        schema_create_database(schema, db, ddl->default_charset.charset, ddl->conditional);
    else if (ddl->default_charset.option)
        schema_change_charset(schema, db, ddl->default_charset.charset);
    add_effect(follower, drops ? EFFECT_DROP_DATABASE : EFFECT_MENTION, ddl->tables[0]);
}

/* In files, `Orders` may be another table than `orders`, or the same one. */
static void forget_folded_twin(struct follower *follower, struct table_name table)
{
    if (!table.name || schema_presence(follower->schema, table) == PRESENCE_THERE)
        return;
    struct table_name folded = { name_fold(table.db, follower->arena),
                                 name_fold(table.name, follower->arena) };
    if (!table_names_equal(table, folded) && schema_find(follower->schema, folded))
        schema_forget(follower->schema, folded);
}

static void follow_each(struct follower *follower, struct table_name table)
{
    const struct ddl *ddl = follower->ddl;
    if (ddl->kind == DDL_DROP_TABLES)
        follow_drop(follower, table);
    else if (ddl->kind == DDL_TRUNCATE)
        add_unchanged(follower, ddl->understood ? EFFECT_TRUNCATE : EFFECT_ROWS, table);
    else if (ddl->kind == DDL_DML)
        add_effect(follower, EFFECT_ROWS, table);
    else
        add_effect(follower, EFFECT_MENTION, table);
}

void schema_follow(struct schema *schema, const struct ddl *ddl, struct effect_list *effects,
                   struct arena *arena)
{
    struct follower follower = { .schema = schema, .ddl = ddl, .effects = effects, .arena = arena };
    if (schema->case_unknown && ddl->kind != DDL_CREATE_TABLE && ddl_changes_definitions(ddl))
        for (size_t i = 0; i < ddl->table_count; i++)
            forget_folded_twin(&follower, ddl->tables[i]);
    switch (ddl->kind) {
    case DDL_CREATE_TABLE:
        follow_create(&follower);
        break;
    case DDL_ALTER_TABLE:
        follow_alter(&follower);
        break;
    case DDL_RENAME_TABLES:
        for (size_t i = 0; i + 1 < ddl->table_count; i += 2)
            follow_rename(&follower, ddl->tables[i], ddl->tables[i + 1]);
        break;
    case DDL_CREATE_DATABASE:
    case DDL_ALTER_DATABASE:
    case DDL_DROP_DATABASE:
        follow_database(&follower);
        break;
    case DDL_OPAQUE:
        schema_release(schema);
        break;
    default:
        for (size_t i = 0; i < ddl->table_count; i++)
            follow_each(&follower, ddl->tables[i]);
    }
}
