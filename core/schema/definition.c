#include "core/schema/definition.h"

#include "core/base/memory.h"

static void *copy_items(struct arena *arena, const void *items, size_t count, size_t extra,
                        size_t size)
{
    void *copy = arena_new(arena, count + extra, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

static const char **copy_names(struct arena *arena, const char *const *names, size_t count)
{
    const char **copy = arena_new(arena, count, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_text(arena, names[i]);
    return copy;
}

struct definition definition_draft(const struct definition *definition, size_t extra,
                                   struct arena *scratch)
{
    return (struct definition){
        .fields = copy_items(scratch, definition->fields, definition->field_count, extra,
                             sizeof(struct field)),
        .field_count = definition->field_count,
        .indexes = copy_items(scratch, definition->indexes, definition->index_count, extra,
                              sizeof(struct index)),
        .index_count = definition->index_count,
        .references = copy_items(scratch, definition->references, definition->reference_count,
                                 extra, sizeof(struct reference)),
        .reference_count = definition->reference_count,
        .text = definition->text,
        .engine = definition->engine,
        .members = table_names_copy(scratch, definition->members, definition->member_count),
        .member_count = definition->member_count,
        .versioned = definition->versioned,
        .inverted = definition->inverted,
        .primary_lost = definition->primary_lost,
        .indexes_lost = definition->indexes_lost,
    };
}

static void own_field(struct arena *arena, struct field *field)
{
    field->name = arena_text(arena, field->name);
    if (!field->labels)
        return;
    struct bytes *labels = arena_new(arena, field->label_count, sizeof *labels);
    for (size_t i = 0; i < field->label_count; i++)
        labels[i] = arena_copy(arena, field->labels[i]);
    field->labels = labels;
}

static void own_index(struct arena *arena, struct index *index)
{
    index->name = arena_text(arena, index->name);
    index->columns = copy_names(arena, index->columns, index->part_count);
    index->prefixes = copy_items(arena, index->prefixes, index->part_count, 0, sizeof(uint32_t));
}

struct definition *definition_freeze(const struct definition *draft)
{
    struct arena arena = {};
    struct definition *definition = memory_new(1, sizeof *definition);
    *definition = definition_draft(draft, 0, &arena);
    for (size_t i = 0; i < definition->field_count; i++)
        own_field(&arena, &definition->fields[i]);
    for (size_t i = 0; i < definition->index_count; i++)
        own_index(&arena, &definition->indexes[i]);
    for (size_t i = 0; i < definition->reference_count; i++) {
        struct reference *reference = &definition->references[i];
        reference->name = arena_text(&arena, reference->name);
        reference->key = foreign_key_copy(&arena, &reference->key);
    }
    definition->arena = arena;
    definition->holders = 1;
    return definition;
}

struct definition *definition_hold(struct definition *definition)
{
    if (definition)
        atomic_fetch_add(&definition->holders, 1);
    return definition;
}

void definition_release(struct definition *definition)
{
    if (!definition || atomic_fetch_sub(&definition->holders, 1) != 1)
        return;
    arena_release(&definition->arena);
    free(definition);
}

int definition_find_field(const struct definition *definition, const char *name)
{
    for (size_t i = 0; i < definition->field_count; i++)
        if (names_match(definition->fields[i].name, name))
            return (int)i;
    return -1;
}

int definition_find_index(const struct definition *definition, const char *name)
{
    for (size_t i = 0; i < definition->index_count; i++)
        if (names_match(definition->indexes[i].name, name))
            return (int)i;
    return -1;
}

int definition_find_reference(const struct definition *definition, const char *name)
{
    for (size_t i = 0; i < definition->reference_count; i++)
        if (names_match(definition->references[i].name, name))
            return (int)i;
    return -1;
}

static void remove_item(void *items, size_t *count, size_t place, size_t size)
{
    uint8_t *item = (uint8_t *)items + place * size;
    memmove(item, item + size, (--*count - place) * size);
}

void definition_remove_field(struct definition *draft, size_t place)
{
    remove_item(draft->fields, &draft->field_count, place, sizeof *draft->fields);
}

void definition_remove_index(struct definition *draft, size_t place)
{
    remove_item(draft->indexes, &draft->index_count, place, sizeof *draft->indexes);
}

void definition_remove_reference(struct definition *draft, size_t place)
{
    remove_item(draft->references, &draft->reference_count, place, sizeof *draft->references);
}

void definition_rename_parts(struct definition *draft,
                             const char *(*rename)(const void *context, const char *name),
                             const void *context, struct arena *scratch)
{
    for (size_t i = draft->index_count; i-- > 0;) {
        struct index *index = &draft->indexes[i];
        own_index(scratch, index);
        size_t kept = 0;
        for (size_t part = 0; part < index->part_count; part++) {
            const char *column = index->columns[part];
            index->columns[kept] = column ? rename(context, column) : nullptr;
            index->prefixes[kept] = index->prefixes[part];
            kept += !column || index->columns[kept];
        }
        index->part_count = kept;
        if (kept == 0)
            definition_remove_index(draft, i);
    }
    for (size_t i = draft->reference_count; i-- > 0;) {
        struct foreign_key *key = &draft->references[i].key;
        const char **columns = arena_new(scratch, key->column_count, sizeof *columns);
        bool whole = true;
        for (size_t part = 0; part < key->column_count; part++) {
            columns[part] = rename(context, key->columns[part]);
            whole = whole && columns[part];
        }
        key->columns = columns;
        if (!whole)
            definition_remove_reference(draft, i);
    }
}

bool definition_awaits_charset(const struct definition *definition)
{
    for (size_t i = 0; i < definition->field_count; i++)
        if (definition->fields[i].text.from_database)
            return true;
    return definition->text.from_database;
}

struct definition *definition_settle_charset(const struct definition *definition,
                                             const struct charset *charset)
{
    struct charset_choice settled = { .charset = charset };
    struct definition *copy = definition_freeze(definition);
    if (copy->text.from_database)
        copy->text = settled;
    for (size_t i = 0; i < copy->field_count; i++)
        if (copy->fields[i].text.from_database)
            field_set_charset(&copy->fields[i], settled);
    return copy;
}

bool reference_lacks_columns(const struct reference *reference)
{
    return reference->key.parent_columns[0][0] == '\0';
}

bool field_is_string(const struct field *field)
{
    return field->typed && field->type >= COLUMN_CHAR && field->type <= COLUMN_SET;
}

bool field_is_binary(const struct field *field)
{
    return field->text.charset && charset_is_binary(field->text.charset);
}

bool field_labels_are_ascii(const struct field *field)
{
    for (size_t i = 0; field->labels && i < field->label_count; i++)
        for (size_t at = 0; at < field->labels[i].size; at++)
            if (field->labels[i].data[at] >= 0x80)
                return false;
    return true;
}

bool field_is_integer(const struct field *field)
{
    return field->typed && field->type <= COLUMN_BIGINT;
}

void field_set_charset(struct field *field, struct charset_choice text)
{
    field->text = text;
    /* Outside strict mode, the server turns a VARCHAR that is too long into a TEXT. */
    if (field->type == COLUMN_VARCHAR &&
        field->length > UINT16_MAX / (text.charset ? charset_max_bytes(text.charset) : 1)) {
        field->type = COLUMN_TEXT;
        field->length_in_characters = true;
    }
    if (!field->length_in_characters || !text.charset)
        return;
    uint64_t needed = (uint64_t)field->length * charset_max_bytes(text.charset);
    field->length = UINT8_MAX;
    while (field->length < needed && field->length < UINT32_MAX)
        field->length = field->length << 8U | UINT8_MAX;
    field->length_in_characters = false;
}
