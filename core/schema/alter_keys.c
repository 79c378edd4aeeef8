/* Indexes and foreign keys, named and ordered as the server does it: a later statement drops them
 * by name, and the first fit one stands in for a missing primary key. */
#include <stdio.h>
#include <stdlib.h>

#include "core/schema/alter.h"

enum { NAME_SUFFIX_SIZE = 32 };

static const char reference_infix[] = "_ibfk_";

static bool has_primary(const struct definition *draft)
{
    return definition_find_index(draft, "PRIMARY") >= 0;
}

/* An index of an unknown name matters only if it may be the one that identifies rows. */
static bool can_miss_an_index(const struct definition *draft)
{
    bool unique = false;
    for (size_t i = 0; i < draft->index_count; i++)
        unique = unique || draft->indexes[i].unique;
    return has_primary(draft) || !unique;
}

static bool drop_key(struct definition *draft, const struct clause *clause)
{
    int reference = definition_find_reference(draft, clause->name);
    int index = definition_find_index(draft, clause->name);
    if (clause->kind != CLAUSE_DROP_INDEX && reference >= 0) {
        definition_remove_reference(draft, (size_t)reference);
        return true;
    }
    if (clause->kind == CLAUSE_DROP_REFERENCE)
        return draft->reference_count == 0;
    if (index >= 0 && (clause->kind == CLAUSE_DROP_INDEX || draft->indexes[index].unique))
        definition_remove_index(draft, (size_t)index);
    return index >= 0 || clause->conditional || clause->kind == CLAUSE_DROP_CONSTRAINT ||
           can_miss_an_index(draft);
}

/* Whether an unnamed key exists may be judged before another is dropped, or after. */
static bool has_contested_index(const struct ddl *ddl)
{
    bool drops = false;
    bool may_add = false;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        drops = drops || clause->kind == CLAUSE_DROP_INDEX;
        may_add = may_add || (clause->kind == CLAUSE_ADD_INDEX && clause->conditional &&
                              clause->index.unique && !clause->index.name);
    }
    return drops && may_add;
}

bool alter_drop_keys(struct definition *draft, const struct ddl *ddl)
{
    const char *new_names[DEFINITION_MAX_INDEXES] = {};
    if (has_contested_index(ddl))
        return false;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        enum clause_kind kind = ddl->clauses[i].kind;
        if ((kind == CLAUSE_DROP_INDEX || kind == CLAUSE_DROP_REFERENCE ||
             kind == CLAUSE_DROP_CONSTRAINT) &&
            !drop_key(draft, &ddl->clauses[i]))
            return false;
    }
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        int index =
            clause->kind == CLAUSE_RENAME_INDEX ? definition_find_index(draft, clause->name) : -1;
        if (index >= 0)
            new_names[index] = clause->new_name;
    }
    for (size_t i = 0; i < draft->index_count; i++)
        if (new_names[i])
            draft->indexes[i].name = new_names[i];
    return true;
}

static const char *numbered(const char *stem, const char *infix, unsigned long number,
                            struct arena *scratch)
{
    size_t size = strlen(stem) + NAME_SUFFIX_SIZE;
    char *name = arena_take(scratch, size);
    snprintf(name, size, "%s%s%lu", stem, infix, number);
    return name;
}

static const char *name_index(const struct definition *draft, const struct index *index,
                              struct arena *scratch)
{
    if (index->primary)
        return "PRIMARY";
    const char *stem = index->columns[0] ? index->columns[0] : "functional_index";
    const char *name = stem;
    for (unsigned long number = 2;
         names_match(name, "PRIMARY") || definition_find_index(draft, name) >= 0; number++)
        name = numbered(stem, "_", number, scratch);
    return name;
}

static bool starts_with_parts(const struct index *whole, const struct index *start)
{
    if (whole->part_count < start->part_count)
        return false;
    for (size_t i = 0; i < start->part_count; i++)
        if (!names_match(whole->columns[i], start->columns[i]) || whole->prefixes[i])
            return false;
    return true;
}

/* Before new indexes are named, since one that goes frees its name. */
static void drop_needless_indexes(struct definition *draft)
{
    for (size_t i = draft->index_count; i-- > 0;) {
        bool served = false;
        for (size_t other = 0; draft->indexes[i].implicit && other < draft->index_count; other++)
            served = served ||
                     (other != i && starts_with_parts(&draft->indexes[other], &draft->indexes[i]));
        if (served)
            definition_remove_index(draft, i);
    }
}

static bool add_index(struct definition *draft, const struct clause *clause)
{
    struct index index = clause->index;
    if (index.primary)
        index.name = "PRIMARY";
    if (clause->conditional &&
        definition_find_index(draft, index.name ? index.name : index.columns[0]) >= 0)
        return true;
    for (size_t i = 0; i < index.part_count; i++)
        if (index.columns[i] && definition_find_field(draft, index.columns[i]) < 0)
            return false;
    draft->indexes[draft->index_count++] = index;
    return draft->index_count <= DEFINITION_MAX_INDEXES;
}

static bool add_reference(struct definition *draft, const struct clause *clause, const char *table,
                          struct arena *scratch)
{
    struct reference reference = clause->reference;
    if (clause->conditional && definition_find_reference(draft, reference.name) >= 0)
        return true;
    unsigned long highest = 0;
    for (size_t i = 0; i < draft->reference_count; i++) {
        const char *infix = strstr(draft->references[i].name, reference_infix);
        unsigned long number = infix ? strtoul(infix + strlen(reference_infix), nullptr, 10) : 0;
        highest = number > highest ? number : highest;
    }
    if (!reference.name)
        reference.name = numbered(table, reference_infix, highest + 1, scratch);
    draft->references[draft->reference_count++] = reference;
    return draft->reference_count <= DEFINITION_MAX_INDEXES;
}

static struct field *part_field(const struct definition *definition, const struct index *index,
                                size_t part)
{
    int place = definition_find_field(definition, index->columns[part]);
    return place < 0 ? nullptr : &definition->fields[place];
}

bool index_identifies_rows(const struct definition *definition, const struct index *index)
{
    if (index->primary || !index->unique || index->hash)
        return index->primary;
    for (size_t i = 0; i < index->part_count; i++) {
        const struct field *field = part_field(definition, index, i);
        if (!field || field->nullable || field->role == FIELD_VIRTUAL ||
            (field->typed && field->type == COLUMN_TEXT) ||
            (index->prefixes[i] && index->prefixes[i] < field->length))
            return false;
    }
    return true;
}

enum index_rank { RANK_PRIMARY, RANK_IDENTIFYING, RANK_UNIQUE, RANK_PLAIN, RANK_COUNT };

static enum index_rank rank_index(const struct definition *draft, const struct index *index)
{
    if (index_identifies_rows(draft, index))
        return index->primary ? RANK_PRIMARY : RANK_IDENTIFYING;
    return index->unique ? RANK_UNIQUE : RANK_PLAIN;
}

/* MariaDB sorts only when an index is added, and a whole definition is printed in its order. */
static bool keeps_order(const struct ddl *ddl)
{
    bool adds = false;
    for (size_t i = 0; i < ddl->clause_count; i++)
        adds = adds || ddl->clauses[i].kind == CLAUSE_ADD_INDEX;
    return ddl->dialect.author != AUTHOR_PERSON || (ddl->dialect.mariadb && !adds);
}

static void sort_indexes(struct definition *draft, struct arena *scratch)
{
    struct index *sorted = arena_new(scratch, draft->index_count, sizeof *sorted);
    size_t count = 0;
    for (enum index_rank rank = RANK_PRIMARY; rank < RANK_COUNT; rank++)
        for (size_t i = 0; i < draft->index_count; i++)
            if (rank_index(draft, &draft->indexes[i]) == rank)
                sorted[count++] = draft->indexes[i];
    draft->indexes = sorted;
}

bool alter_add_keys(struct definition *draft, const struct ddl *ddl, struct arena *scratch)
{
    bool ignores_references = draft->engine && draft->engine->ignores_references;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        if ((clause->kind == CLAUSE_ADD_INDEX && !add_index(draft, clause)) ||
            (clause->kind == CLAUSE_ADD_REFERENCE && !ignores_references &&
             !add_reference(draft, clause, ddl->tables[0].name, scratch)))
            return false;
    }
    drop_needless_indexes(draft);
    for (size_t i = 0; i < draft->index_count; i++) {
        struct index *index = &draft->indexes[i];
        if (!index->name)
            index->name = name_index(draft, index, scratch);
        for (size_t part = 0; index->primary && part < index->part_count; part++) {
            struct field *field = part_field(draft, index, part);
            if (field)
                field->nullable = false;
        }
    }
    if (!keeps_order(ddl))
        sort_indexes(draft, scratch);
    return true;
}
