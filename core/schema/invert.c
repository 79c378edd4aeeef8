/* An ALTER says what a column becomes, never what it was. So going backwards, a changed column
 * keeps only its name, and one that was moved or dropped also loses its place. */
#include "core/schema/alter.h"

struct inversion {
    const struct definition *after;
    const struct ddl *ddl;
    struct definition draft;
    const struct clause **makers; /* for each field of `after`, what gave it its name; or NULL */
};

static bool find_makers(struct inversion *inversion)
{
    for (size_t i = 0; i < inversion->ddl->clause_count; i++) {
        const struct clause *clause = &inversion->ddl->clauses[i];
        if (clause->kind >= CLAUSE_DROP_FIELD)
            continue;
        int place = definition_find_field(inversion->after, clause->new_name);
        if (place < 0 && clause->conditional && clause->kind != CLAUSE_ADD_FIELD)
            continue;
        /* A rename with IF EXISTS leaves no trace of whether it happened. */
        if (place < 0 || inversion->makers[place] ||
            (clause->conditional && clause->name && !names_match(clause->name, clause->new_name)))
            return false;
        inversion->makers[place] = clause;
    }
    return true;
}

static bool is_unique_part(const struct definition *definition, const char *name)
{
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct index *index = &definition->indexes[i];
        for (size_t part = 0; index->unique && part < index->part_count; part++)
            if (names_match(index->columns[part], name))
                return true;
    }
    return false;
}

static size_t count_unique(const struct definition *definition)
{
    size_t count = 0;
    for (size_t i = 0; i < definition->index_count; i++)
        count += definition->indexes[i].unique;
    return count;
}

static void forget_type(struct inversion *inversion, struct field *field)
{
    /* The order of unique keys follows from their columns' types, so it may have changed. */
    if (is_unique_part(inversion->after, field->name) && count_unique(inversion->after) > 1)
        inversion->draft.indexes_lost++;
    *field = (struct field){ .name = field->name, .adrift = field->adrift };
    inversion->draft.inverted = true;
}

static void restore_fields(struct inversion *inversion)
{
    struct definition *draft = &inversion->draft;
    draft->field_count = 0;
    for (size_t i = 0; i < inversion->after->field_count; i++) {
        const struct clause *maker = inversion->makers[i];
        struct field field = inversion->after->fields[i];
        if (maker && maker->kind == CLAUSE_ADD_FIELD && !maker->conditional)
            continue;
        if (maker && maker->kind == CLAUSE_CHANGE_FIELD) {
            bool optional = field.optional && maker->conditional;
            forget_type(inversion, &field);
            field.optional = optional;
            field.dropped = inversion->after->fields[i].dropped;
            field.adrift = field.adrift || maker->first || maker->after;
        }
        if (maker && maker->kind == CLAUSE_ADD_FIELD)
            field.optional = draft->inverted = true;
        else if (maker)
            field.name = maker->name;
        draft->fields[draft->field_count++] = field;
    }
}

static bool restore_dropped_field(struct definition *draft, const struct clause *clause)
{
    int twin = definition_find_field(draft, clause->name);
    if (twin >= 0 && !draft->fields[twin].optional)
        return false;
    if (twin >= 0)
        definition_remove_field(draft, (size_t)twin);
    draft->fields[draft->field_count++] = (struct field){
        .name = clause->name, .adrift = true, .dropped = true, .optional = clause->conditional
    };
    draft->inverted = true;
    return true;
}

static bool same_parts(const struct index *left, const struct index *right)
{
    if (left->unique != right->unique || left->primary != right->primary ||
        left->part_count != right->part_count)
        return false;
    for (size_t i = 0; i < left->part_count; i++)
        if ((left->columns[i] || right->columns[i]) &&
            !names_match(left->columns[i], right->columns[i]))
            return false;
    return true;
}

static void remove_added_index(struct definition *draft, const struct clause *clause)
{
    const struct index *added = &clause->index;
    int place = definition_find_index(draft, added->primary ? "PRIMARY" : added->name);
    for (size_t i = 0; !added->name && i < draft->index_count; i++)
        if (same_parts(&draft->indexes[i], added))
            place = (int)i;
    if (place >= 0 && !added->implicit)
        definition_remove_index(draft, (size_t)place);
    if (added->primary)
        draft->primary_lost = clause->conditional;
    /* One that is not found may have lost a column since, and pass for an older key. */
    if (added->unique && (clause->conditional || (place < 0 && !added->primary))) {
        draft->indexes_lost++;
        draft->inverted = true;
    }
}

static void remove_added_reference(struct definition *draft, const struct reference *added)
{
    int place = definition_find_reference(draft, added->name);
    for (size_t i = 0; !added->name && i < draft->reference_count; i++)
        if (names_match(draft->references[i].key.columns[0], added->key.columns[0]))
            place = (int)i;
    if (place >= 0)
        definition_remove_reference(draft, (size_t)place);
}

static void undo_addition(struct definition *draft, const struct clause *clause)
{
    if (clause->kind == CLAUSE_ADD_INDEX) {
        remove_added_index(draft, clause);
    } else if (clause->kind == CLAUSE_ADD_REFERENCE) {
        remove_added_reference(draft, &clause->reference);
    } else if (clause->kind == CLAUSE_ADD_VERSIONING) {
        draft->versioned = false;
    }
}

static void restore_index_names(struct definition *draft, const struct ddl *ddl)
{
    for (size_t i = 0; i < draft->index_count; i++) {
        const char *name = draft->indexes[i].name;
        for (size_t c = 0; c < ddl->clause_count; c++)
            if (ddl->clauses[c].kind == CLAUSE_RENAME_INDEX &&
                names_match(ddl->clauses[c].new_name, name))
                draft->indexes[i].name = ddl->clauses[c].name;
    }
}

static bool undo_removal(struct definition *draft, const struct clause *clause)
{
    switch (clause->kind) {
    case CLAUSE_DROP_FIELD:
        return restore_dropped_field(draft, clause);
    case CLAUSE_DROP_INDEX:
    case CLAUSE_DROP_CONSTRAINT:
        if (names_match(clause->name, "PRIMARY"))
            draft->primary_lost = true;
        else
            draft->indexes_lost++;
        draft->inverted = true;
        return true;
    case CLAUSE_DROP_REFERENCE:
    case CLAUSE_SET_VISIBILITY:
        draft->inverted = true;
        return true;
    case CLAUSE_DROP_VERSIONING:
        return false;
    default:
        return true;
    }
}

static const char *old_name_of(const void *context, const char *name)
{
    const struct inversion *inversion = context;
    int place = definition_find_field(inversion->after, name);
    const struct clause *maker = place < 0 ? nullptr : inversion->makers[place];
    return !maker || maker->conditional ? name : maker->name;
}

static void forget_charsets(struct inversion *inversion)
{
    struct definition *draft = &inversion->draft;
    const struct ddl *ddl = inversion->ddl;
    if (ddl->default_charset.option || ddl->converted_charset.option)
        draft->text = (struct charset_choice){};
    for (size_t i = 0; ddl->converted_charset.option && i < draft->field_count; i++) {
        struct field *field = &draft->fields[i];
        if (!field_is_string(field))
            continue;
        field->text = (struct charset_choice){};
        if (!field_labels_are_ascii(field))
            field->labels = nullptr;
        draft->inverted = true;
    }
}

static bool invert(struct inversion *inversion, struct arena *scratch)
{
    const struct ddl *ddl = inversion->ddl;
    struct definition *draft = &inversion->draft;
    if (!find_makers(inversion))
        return false;
    for (size_t i = ddl->clause_count; i-- > 0;)
        undo_addition(draft, &ddl->clauses[i]);
    restore_index_names(draft, ddl);
    restore_fields(inversion);
    definition_rename_parts(draft, old_name_of, inversion, scratch);
    for (size_t i = 0; i < ddl->clause_count; i++)
        if (!undo_removal(draft, &ddl->clauses[i]))
            return false;
    forget_charsets(inversion);
    for (size_t i = 0; i < draft->index_count; i++)
        draft->indexes[i].may_hash = true;
    if (ddl->engine)
        draft->engine = nullptr;
    return draft->field_count <= TABLE_MAX_COLUMNS;
}

struct definition *definition_invert(const struct definition *after, const struct ddl *ddl)
{
    if (!ddl->understood)
        return nullptr;
    struct arena scratch = {};
    struct inversion inversion = {
        .after = after,
        .ddl = ddl,
        .draft = definition_draft(after, ddl->clause_count, &scratch),
        .makers = arena_new(&scratch, after->field_count, sizeof(void *)),
    };
    struct definition *before =
        invert(&inversion, &scratch) ? definition_freeze(&inversion.draft) : nullptr;
    arena_release(&scratch);
    return before;
}
