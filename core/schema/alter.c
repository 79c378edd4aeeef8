/* The server builds an altered table from its old columns, dropped or changed by their old names,
 * and then places the new and the moved ones by their new names. So does this. */
#include "core/schema/alter.h"

#include "core/binlog/utf8.h"

enum { MYSQL_5_7 = 507 };

struct alteration {
    const struct definition *before;
    const struct ddl *ddl;
    struct definition draft;
    int *origins;                  /* for each of the draft's fields */
    const struct clause **changes; /* for each old field, or NULL */
    struct arena *scratch;
};

static struct charset_choice choose(struct charset_clause clause, struct charset_choice unsaid,
                                    struct charset_choice database)
{
    if (clause.option == CHARSET_NAMED)
        return (struct charset_choice){ .charset = clause.charset };
    return clause.option == CHARSET_OF_DATABASE ? database : unsaid;
}

/* Bytes that were not text have been replaced on the way here. */
static bool is_damaged(struct bytes label)
{
    static const char replacement[] = "\xef\xbf\xbd";
    return label.size && memmem(label.data, label.size, replacement, strlen(replacement));
}

/* The server fills such a label up to whole characters with zeros in front. */
static bool decode_label(const struct alteration *alteration, const struct charset *charset,
                         struct bytes *label)
{
    if (!charset || alteration->ddl->converted_charset.option)
        return utf8_is_ascii(*label) && !memchr(label->data, '\0', label->size);
    size_t unit = charset_min_bytes(charset);
    size_t size = (label->size + unit - 1) / unit * unit;
    uint8_t *padded = arena_new(alteration->scratch, size + 1, 1);
    memcpy(padded + size - label->size, label->data, label->size);
    *label = charset_to_utf8(charset, bytes_of(padded, size), alteration->scratch);
    return !is_damaged(*label);
}

/* MariaDB's utf8 has three bytes or four, by a setting that is not logged. */
static bool may_be_kept(const struct alteration *alteration, const struct charset *charset,
                        struct bytes label)
{
    return alteration->ddl->dialect.mariadb && charset && charset_is_utf8(charset) &&
           charset_narrow(charset, label, alteration->scratch).size != label.size;
}

static void settle_labels(const struct alteration *alteration, struct field *field, const bool *raw)
{
    const struct charset *charset = field->text.charset;
    bool may_hide_characters =
        alteration->ddl->dialect.author == AUTHOR_SERVER &&
        (!charset || charset_max_bytes(charset) > 3 || field_is_binary(field));
    struct bytes *labels = arena_new(alteration->scratch, field->label_count, sizeof *labels);
    for (size_t i = 0; i < field->label_count; i++) {
        labels[i] = field->labels[i];
        if (is_damaged(labels[i]) || (raw[i] && !decode_label(alteration, charset, &labels[i])) ||
            !utf8_is_valid(labels[i]) || may_be_kept(alteration, charset, labels[i]) ||
            (may_hide_characters && memchr(labels[i].data, '?', labels[i].size))) {
            field->labels = nullptr;
            return;
        }
        while (!field_is_binary(field) && labels[i].size &&
               labels[i].data[labels[i].size - 1] == ' ')
            labels[i].size--;
    }
    field->labels = labels;
}

static struct field declared_field(const struct alteration *alteration, const struct clause *clause)
{
    struct field field = clause->field;
    if (field_is_string(&field))
        field_set_charset(&field, clause->names_charset ? field.text : alteration->draft.text);
    if (field.labels)
        settle_labels(alteration, &field, clause->raw_labels);
    return field;
}

static void convert_field(struct field *field, struct charset_choice text, bool redeclared)
{
    if (!field_is_string(field) || field_is_binary(field))
        return;
    /* A TEXT grows to hold as many characters as it did. */
    if (field->type == COLUMN_TEXT && field->text.charset && !redeclared) {
        field->length /= charset_max_bytes(field->text.charset);
        field->length_in_characters = true;
    }
    /* Some servers convert the labels, and some read their bytes in the new character set. */
    if (!redeclared && field->text.charset != text.charset && !field_labels_are_ascii(field))
        field->labels = nullptr;
    field_set_charset(field, text);
}

static bool find_changes(struct alteration *alteration)
{
    for (size_t i = 0; i < alteration->ddl->clause_count; i++) {
        const struct clause *clause = &alteration->ddl->clauses[i];
        if (clause->kind == CLAUSE_ADD_FIELD || clause->kind > CLAUSE_DROP_FIELD)
            continue;
        int place = definition_find_field(alteration->before, clause->name);
        bool gone = place < 0 || (clause->kind == CLAUSE_DROP_FIELD && alteration->changes[place] &&
                                  alteration->changes[place]->kind == CLAUSE_DROP_FIELD);
        if (gone && clause->conditional)
            continue;
        if (place < 0 || alteration->changes[place])
            return false;
        alteration->changes[place] = clause;
    }
    return true;
}

static void insert_field(struct alteration *alteration, size_t place, struct field field,
                         int origin)
{
    struct definition *draft = &alteration->draft;
    for (size_t i = draft->field_count++; i > place; i--) {
        draft->fields[i] = draft->fields[i - 1];
        alteration->origins[i] = alteration->origins[i - 1];
    }
    draft->fields[place] = field;
    alteration->origins[place] = origin;
}

static void remove_field(struct alteration *alteration, size_t place)
{
    definition_remove_field(&alteration->draft, place);
    memmove(&alteration->origins[place], &alteration->origins[place + 1],
            (alteration->draft.field_count - place) * sizeof *alteration->origins);
}

static void keep_old_fields(struct alteration *alteration)
{
    alteration->draft.field_count = 0;
    for (size_t i = 0; i < alteration->before->field_count; i++) {
        const struct clause *change = alteration->changes[i];
        struct field field = alteration->before->fields[i];
        if (change && change->kind == CLAUSE_DROP_FIELD)
            continue;
        if (change && change->kind == CLAUSE_CHANGE_FIELD)
            field = declared_field(alteration, change);
        else if (change)
            field.name = change->new_name;
        insert_field(alteration, alteration->draft.field_count, field, (int)i);
    }
}

static bool place_field(struct alteration *alteration, const struct clause *clause, int origin)
{
    struct definition *draft = &alteration->draft;
    size_t place = clause->first ? 0 : draft->field_count;
    if (clause->after) {
        int neighbour = definition_find_field(draft, clause->after);
        if (neighbour < 0)
            return false;
        place = (size_t)neighbour + 1;
    }
    if (definition_find_field(draft, clause->new_name) >= 0)
        return false;
    insert_field(alteration, place, declared_field(alteration, clause), origin);
    return true;
}

static bool move_field(struct alteration *alteration, const struct clause *clause)
{
    int origin = definition_find_field(alteration->before, clause->name);
    if (origin < 0)
        return true;
    size_t place = 0;
    while (alteration->origins[place] != origin)
        place++;
    remove_field(alteration, place);
    return place_field(alteration, clause, origin);
}

static bool add_field(struct alteration *alteration, const struct clause *clause)
{
    bool exists = definition_find_field(alteration->before, clause->new_name) >= 0 ||
                  definition_find_field(&alteration->draft, clause->new_name) >= 0;
    return (clause->conditional && exists) || place_field(alteration, clause, -1);
}

static bool follow_clause(struct alteration *alteration, const struct clause *clause)
{
    if (clause->kind == CLAUSE_ADD_FIELD)
        return add_field(alteration, clause);
    if (clause->kind == CLAUSE_CHANGE_FIELD && (clause->first || clause->after))
        return move_field(alteration, clause);
    if (clause->kind == CLAUSE_ADD_VERSIONING || clause->kind == CLAUSE_DROP_VERSIONING)
        alteration->draft.versioned = clause->kind == CLAUSE_ADD_VERSIONING;
    if (clause->kind == CLAUSE_SET_VISIBILITY) {
        int place = definition_find_field(&alteration->draft, clause->name);
        if (place >= 0)
            alteration->draft.fields[place].invisible = clause->field.invisible;
    }
    return true;
}

static bool has_generated_key(const struct definition *definition, const struct dialect *dialect)
{
    int primary = definition_find_index(definition, "PRIMARY");
    if (dialect->mariadb || dialect->version < FIRST_WITH_GENERATED_KEYS || primary < 0 ||
        !definition->fields)
        return false;
    const struct field *first = &definition->fields[0];
    const struct index *key = &definition->indexes[primary];
    return names_match(first->name, GENERATED_KEY_NAME) && first->invisible &&
           first->type == COLUMN_BIGINT && first->is_unsigned && first->auto_increment &&
           key->part_count == 1 && names_match(key->columns[0], first->name);
}

/* FIRST means second, after such a key. */
static void keep_generated_key_first(struct alteration *alteration)
{
    if (!has_generated_key(alteration->before, &alteration->ddl->dialect))
        return;
    const struct clause *change = alteration->changes[0];
    int place = definition_find_field(&alteration->draft, GENERATED_KEY_NAME);
    if (place <= 0 || alteration->origins[place] != 0 ||
        (change && (change->first || change->after)))
        return;
    struct field key = alteration->draft.fields[place];
    remove_field(alteration, (size_t)place);
    insert_field(alteration, 0, key, 0);
}

static const char *new_name_of(const void *context, const char *name)
{
    const struct alteration *alteration = context;
    int place = definition_find_field(alteration->before, name);
    const struct clause *change = place < 0 ? nullptr : alteration->changes[place];
    if (!change || change->new_name)
        return change ? change->new_name : name;
    /* A new column of the same name takes the dropped one's place in its indexes. */
    int heir = definition_find_field(&alteration->draft, name);
    return heir >= 0 && alteration->origins[heir] < 0 ? name : nullptr;
}

/* The server would have refused, so the definition was not that table's. */
static bool renames_onto_another(const struct alteration *alteration)
{
    const struct definition *draft = &alteration->draft;
    for (size_t i = 0; i < draft->field_count; i++) {
        int origin = alteration->origins[i];
        for (size_t j = 0; origin >= 0 && alteration->changes[origin] && j < draft->field_count;
             j++)
            if (j != i && names_match(draft->fields[i].name, draft->fields[j].name))
                return true;
    }
    return false;
}

static bool labels_only_grow(const struct field *before, const struct field *after)
{
    if (!before->labels || !after->labels || after->label_count < before->label_count)
        return false;
    for (size_t i = 0; i < before->label_count; i++)
        if (!bytes_equal(before->labels[i], after->labels[i]))
            return false;
    return true;
}

static bool has_wide_labels(const struct field *field)
{
    return field->labels && field->text.charset && charset_min_bytes(field->text.charset) > 1;
}

/* MySQL 5.7 stores such a list once for all columns that have it, and cuts its labels short. */
static void forget_shared_wide_labels(struct definition *draft)
{
    for (size_t i = 0; i < draft->field_count; i++) {
        struct field first = draft->fields[i];
        for (size_t j = i + 1; has_wide_labels(&first) && j < draft->field_count; j++) {
            struct field *other = &draft->fields[j];
            if (has_wide_labels(other) && other->label_count == first.label_count &&
                labels_only_grow(&first, other))
                draft->fields[i].labels = other->labels = nullptr;
        }
    }
}

static bool alter_fields(struct alteration *alteration, struct charset_choice database)
{
    const struct ddl *ddl = alteration->ddl;
    struct definition *draft = &alteration->draft;
    struct charset_choice converted = choose(ddl->converted_charset, draft->text, database);
    bool converts = ddl->converted_charset.option;
    draft->text = converts && !ddl->dialect.mariadb
                      ? converted
                      : choose(ddl->default_charset, converted, database);
    /* When MariaDB is given both, which one a new column takes depends on its collation. */
    struct charset_choice declared =
        draft->text.charset == converted.charset ? converted : (struct charset_choice){};
    if (!find_changes(alteration))
        return false;
    keep_old_fields(alteration);
    for (size_t i = 0; i < ddl->clause_count; i++)
        if (!follow_clause(alteration, &ddl->clauses[i]))
            return false;
    keep_generated_key_first(alteration);
    for (size_t i = 0; converts && i < draft->field_count; i++) {
        int origin = alteration->origins[i];
        const struct clause *change = origin < 0 ? nullptr : alteration->changes[origin];
        bool redeclared = origin < 0 || (change && change->kind == CLAUSE_CHANGE_FIELD);
        convert_field(&draft->fields[i], redeclared ? declared : converted, redeclared);
    }
    if (ddl->dialect.author == AUTHOR_PERSON && !ddl->dialect.mariadb &&
        ddl->dialect.version / 100 == MYSQL_5_7)
        forget_shared_wide_labels(draft);
    return draft->field_count > 0 && draft->field_count <= TABLE_MAX_COLUMNS &&
           !renames_onto_another(alteration);
}

static void alter_engine(struct definition *draft, const struct ddl *ddl)
{
    if (ddl->engine)
        draft->engine = ddl->engine;
    if (ddl->lists_members) {
        draft->members = ddl->members;
        draft->member_count = ddl->member_count;
    }
    if (draft->engine && !draft->engine->has_members)
        draft->member_count = 0;
}

struct definition *definition_alter(const struct definition *before, const struct ddl *ddl,
                                    struct charset_choice database, const int **origins,
                                    struct arena *arena)
{
    if (!ddl->understood || before->inverted)
        return nullptr;
    struct arena scratch = {};
    struct alteration alteration = {
        .before = before,
        .ddl = ddl,
        .draft = definition_draft(before, ddl->clause_count, &scratch),
        .origins = arena_new(arena, before->field_count + ddl->clause_count, sizeof(int)),
        .changes = arena_new(&scratch, before->field_count, sizeof(void *)),
        .scratch = &scratch,
    };
    struct definition *after = nullptr;
    alter_engine(&alteration.draft, ddl);
    if (alter_fields(&alteration, database) && alter_drop_keys(&alteration.draft, ddl)) {
        definition_rename_parts(&alteration.draft, new_name_of, &alteration, &scratch);
        if (alter_add_keys(&alteration.draft, before, ddl, &scratch))
            after = definition_freeze(&alteration.draft);
    }
    arena_release(&scratch);
    *origins = alteration.origins;
    return after;
}

struct definition *definition_create(const struct ddl *ddl, struct charset_choice database)
{
    struct arena arena = {};
    const int *origins = nullptr;
    struct definition empty = { .text = database };
    struct definition *definition = definition_alter(&empty, ddl, database, &origins, &arena);
    arena_release(&arena);
    return definition;
}

static bool keeps_values(const struct field *before, const struct field *after)
{
    if (before->type != after->type || before->is_unsigned != after->is_unsigned ||
        before->scale != after->scale || before->text.charset != after->text.charset ||
        before->role != after->role || before->nullable > after->nullable ||
        before->auto_increment < after->auto_increment)
        return false;
    if (before->type == COLUMN_ENUM || before->type == COLUMN_SET)
        return labels_only_grow(before, after);
    if (before->type == COLUMN_VARCHAR || before->type == COLUMN_TEXT)
        return before->length <= after->length;
    return before->length == after->length || field_is_integer(before);
}

bool definition_values_differ(const struct definition *before, const struct definition *after,
                              const int *origins)
{
    for (size_t i = 0; i < after->field_count; i++)
        if (origins[i] >= 0 && !keeps_values(&before->fields[origins[i]], &after->fields[i]))
            return true;
    return before->versioned != after->versioned;
}
