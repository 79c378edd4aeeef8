#include "core/schema/describe.h"

#include "core/schema/alter.h"
#include "core/schema/definition_text.h"
#include "core/schema/placement.h"

enum { PERIOD_SCALE = 6 };

size_t doubts_weight(const struct doubts *doubts)
{
    if (doubts->contradicted)
        return SIZE_MAX;
    return doubts->names * 2 * TABLE_MAX_COLUMNS + doubts->types + doubts->key + doubts->references;
}

static void take_labels(struct table *table, struct column *column, const struct field *field)
{
    struct bytes *labels = arena_new(&table->arena, field->label_count, sizeof *labels);
    for (size_t i = 0; i < field->label_count; i++) {
        struct bytes label = field->labels[i];
        labels[i] = column->charset && utf8_is_valid(label)
                        ? charset_narrow(column->charset, label, &table->arena)
                        : arena_copy(&table->arena, label);
    }
    column->labels = labels;
    column->label_count = field->label_count;
}

/* What the table map says stands; the field adds the rest. */
static void take_field(struct table *table, struct column *column, struct field field)
{
    if (column->positional)
        column->name = arena_text(&table->arena, field.name);
    column->positional = false;
    if (!field.typed)
        return;
    column->type = field.type;
    column->generated = field.role != FIELD_PLAIN;
    column->auto_updated = field.auto_updated;
    if (column->sign == SIGN_UNKNOWN && field.type <= COLUMN_DOUBLE)
        column->sign = field.is_unsigned ? SIGN_UNSIGNED : SIGN_SIGNED;
    if (column->scale == COLUMN_SCALE_UNKNOWN)
        column->scale = field.scale;
    if (field_is_string(&field) && column->charset)
        field_set_charset(&field, (struct charset_choice){ .charset = column->charset });
    column->charset = field.text.charset;
    if (column->labels) {
        field.labels = column->labels;
        field.label_count = column->label_count;
    } else if (field.labels) {
        take_labels(table, column, &field);
    }
    if (field.role == FIELD_ROW_END) {
        table->versioned = true;
        table->row_end_column = (size_t)(column - table->columns);
    }
    struct buffer type = {};
    field_add_type(&type, &field);
    column->declared = arena_text(&table->arena, buffer_text(&type));
    buffer_release(&type);
}

static void hide_columns(struct table *table, const struct definition *definition, size_t first)
{
    if (first < table->column_count && placement_hides_period(definition)) {
        table->versioned = true;
        table->row_end_column = first + 1;
    }
    for (size_t i = first; i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        column->hidden = column->generated = true;
        column->positional = false;
        if (column->scale == COLUMN_SCALE_UNKNOWN)
            column->scale = PERIOD_SCALE;
    }
}

static bool use_index(struct table *table, const struct index *index)
{
    table->key = arena_new(&table->arena, index->part_count, sizeof *table->key);
    for (size_t i = 0; i < index->part_count; i++) {
        int place = index->columns[i] ? table_find_column(table, index->columns[i]) : -1;
        if (place < 0 || table->columns[place].positional)
            return false;
        table->key[i] = (size_t)place;
    }
    table->key_count = index->part_count;
    return true;
}

static bool has_dropped_field(const struct definition *definition)
{
    for (size_t i = 0; i < definition->field_count; i++)
        if (definition->fields[i].dropped)
            return true;
    return false;
}

/* A column that was dropped later may have been part of the key, unless it allows NULL. */
static bool key_may_have_shrunk(const struct table *table, const struct definition *definition,
                                const struct placement *placement)
{
    bool dropped = has_dropped_field(definition);
    for (size_t i = 0; dropped && i < placement->visible_count; i++)
        if (!table->columns[i].nullable && (!placement->fields[i] || placement->fields[i]->dropped))
            return true;
    return false;
}

/* The map knows a column's size in bytes even where the definition does not. */
static bool is_hashed(const struct table *table, const struct index *index)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < index->part_count; i++) {
        int place = table_find_column(table, index->columns[i]);
        if (place >= 0 && !index->prefixes[i] && table->columns[place].type == COLUMN_VARCHAR)
            bytes += table->columns[place].length;
    }
    return table->mariadb && !index->primary && (index->hash || bytes > INDEX_MAX_PLAIN_BYTES);
}

/* False when the key is unknown. The map knows best which columns allow NULL. */
static bool find_key(struct table *table, const struct definition *definition,
                     struct arena *scratch)
{
    struct definition draft = definition_draft(definition, 0, scratch);
    int primary = definition_find_index(definition, "PRIMARY");
    if (definition->primary_lost || (definition->indexes_lost && primary < 0))
        return false;
    if (primary >= 0)
        return use_index(table, &definition->indexes[primary]);
    for (size_t i = 0; i < draft.field_count; i++) {
        int place = table_find_column(table, draft.fields[i].name);
        draft.fields[i].nullable = place >= 0 && table->columns[place].nullable;
    }
    /* MySQL also lets a unique key lose a column that allows NULL, before which it was no key. */
    bool may_be_new = !table->mariadb && has_dropped_field(definition);
    for (size_t i = 0; i < draft.index_count; i++)
        if (index_identifies_rows(&draft, &draft.indexes[i]) &&
            !is_hashed(table, &draft.indexes[i]))
            return !may_be_new && use_index(table, &draft.indexes[i]);
    return true;
}

static bool first_index_is_hashed(const struct table *table, const struct definition *definition)
{
    return definition->index_count && !definition->primary_lost && !definition->indexes_lost &&
           is_hashed(table, &definition->indexes[0]);
}

/* Among current rows the end of the period is a constant. */
static void drop_period_from_key(struct table *table)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->key_count; i++)
        if (!table->versioned || table->key[i] != table->row_end_column)
            table->key[kept++] = table->key[i];
    table->key_count = kept;
}

static void take_references(struct table *table, const struct definition *definition,
                            struct doubts *doubts)
{
    table->engine = definition->engine;
    table->members = table_names_copy(&table->arena, definition->members, definition->member_count);
    table->member_count = definition->member_count;
    table->foreign_key_count = definition->reference_count;
    table->foreign_keys =
        arena_new(&table->arena, definition->reference_count, sizeof *table->foreign_keys);
    for (size_t i = 0; i < definition->reference_count; i++) {
        struct foreign_key *key = &table->foreign_keys[i];
        *key = foreign_key_copy(&table->arena, &definition->references[i].key);
        doubts->references |= reference_lacks_columns(&definition->references[i]);
        /* A statement may name a column in any letter case. */
        const char **names = arena_new(&table->arena, key->column_count, sizeof *names);
        for (size_t part = 0; part < key->column_count; part++) {
            int place = table_find_column(table, key->columns[part]);
            names[part] = arena_text(&table->arena,
                                     place < 0 ? key->columns[part] : table->columns[place].name);
        }
        key->columns = names;
    }
}

static bool lacks_type(const struct column *column)
{
    if (column->type <= COLUMN_BIGINT)
        return column->sign == SIGN_UNKNOWN;
    if (column->type >= COLUMN_CHAR && column->type <= COLUMN_TEXT)
        return !column->charset;
    if (column->type == COLUMN_ENUM || column->type == COLUMN_SET)
        return !column->labels;
    return column->scale == COLUMN_SCALE_UNKNOWN;
}

static bool may_bound_period(const struct column *column)
{
    return column->type == COLUMN_TIMESTAMP && column->scale == PERIOD_SCALE && !column->nullable;
}

/* Even MariaDB's full metadata does not say which columns are hidden, or bound a row's life. */
static bool may_have_system_columns(const struct table *table)
{
    size_t bounds = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (bytes_start_with(bytes_of_text(table->columns[i].name), "DB_ROW_HASH_"))
            return true;
        bounds += may_bound_period(&table->columns[i]);
    }
    bool in_key = table->key_count == 0;
    for (size_t i = 0; i < table->key_count; i++)
        in_key = in_key || may_bound_period(&table->columns[table->key[i]]);
    return bounds >= 2 && in_key;
}

static bool has_required_column(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (!table->columns[i].nullable)
            return true;
    return false;
}

static void count_doubts(struct table *table, struct doubts *doubts)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->hidden)
            continue;
        doubts->names += column->positional;
        doubts->types += lacks_type(column) ||
                         (table->mariadb && !column->declared && placement_may_be_address(column));
    }
    doubts->key = doubts->key && has_required_column(table);
    bool certain = !doubts->names && !doubts->types && !doubts->key && !doubts->references;
    table->names = certain ? NAMES_PROVEN : NAMES_POSITIONAL;
}

struct table *describe_mapped(const struct table *mapped, const struct definition *definition,
                              struct doubts *doubts)
{
    struct arena scratch = {};
    struct placement placement = {};
    struct table *table = table_copy(mapped);
    *doubts = (struct doubts){ .key = mapped->names != NAMES_PROVEN };
    if (definition && placement_find(mapped, definition, &placement, &scratch)) {
        for (size_t i = 0; i < placement.visible_count; i++)
            if (placement.fields[i])
                take_field(table, &table->columns[i], *placement.fields[i]);
        hide_columns(table, definition, placement.visible_count);
        take_references(table, definition, doubts);
        /* A full map may offer a hashed key, which the catalog and a copy of the table do not. */
        if (first_index_is_hashed(table, definition))
            table->key_count = 0;
        /* Even a full map can lack a key: MariaDB lets only its first index stand in for one. */
        bool has_key = table->key_count || (!key_may_have_shrunk(table, definition, &placement) &&
                                            find_key(table, definition, &scratch));
        doubts->key = doubts->key && !has_key;
        drop_period_from_key(table);
    } else {
        doubts->contradicted = definition != nullptr;
        doubts->types = table->mariadb && may_have_system_columns(table);
    }
    count_doubts(table, doubts);
    arena_release(&scratch);
    return table;
}

struct table *describe_definition(const char *db, const char *name,
                                  const struct definition *definition)
{
    if (!definition || definition->inverted)
        return nullptr;
    struct table *table = table_new(db, name, definition->field_count);
    for (size_t i = 0; i < definition->field_count; i++) {
        const struct field *field = &definition->fields[i];
        struct column *column = &table->columns[i];
        *column = (struct column){ .positional = true,
                                   .nullable = field->nullable,
                                   .length = field->length,
                                   .scale = field->scale };
        take_field(table, column, *field);
        if (column->charset && (field->type == COLUMN_CHAR || field->type == COLUMN_VARCHAR))
            column->length *= charset_max_bytes(column->charset);
    }
    struct arena scratch = {};
    struct doubts doubts = { .key = !find_key(table, definition, &scratch) };
    arena_release(&scratch);
    drop_period_from_key(table);
    take_references(table, definition, &doubts);
    count_doubts(table, &doubts);
    return table;
}

bool table_is_sequence(const struct table *table)
{
    return table->mariadb && table->key_count == 0 &&
           strcmp(table->columns[0].name, "next_not_cached_value") == 0;
}
