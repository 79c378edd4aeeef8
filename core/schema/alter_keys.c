/* Indexes and foreign keys, named as the server does it: a later statement drops them by name. */
#include <ctype.h>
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

/* Whether the server may have given a foreign key this name, by a rule that is not known here. */
static bool may_be_given(const char *name)
{
    return strstr(name, reference_infix) || isdigit((unsigned char)name[0]);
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
        return draft->reference_count == 0 || (clause->conditional && !may_be_given(clause->name));
    if (index >= 0 && (clause->kind == CLAUSE_DROP_INDEX || draft->indexes[index].unique))
        definition_remove_index(draft, (size_t)index);
    return index >= 0 || clause->conditional || clause->kind == CLAUSE_DROP_CONSTRAINT ||
           can_miss_an_index(draft);
}

bool alter_drop_keys(struct definition *draft, const struct ddl *ddl)
{
    const char *new_names[DEFINITION_MAX_INDEXES] = {};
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

/* For IF NOT EXISTS. An unnamed index goes by its first column, and counts one of that name even
 * if the statement drops it. */
static bool index_exists(const struct definition *draft, const struct definition *before,
                         const struct index *index)
{
    const char *name = index->primary ? "PRIMARY" : index->name ? index->name : index->columns[0];
    for (size_t i = 0; i < draft->index_count; i++) {
        const struct index *added = &draft->indexes[i];
        if (!added->name && added->unique == index->unique && names_match(added->columns[0], name))
            return true;
    }
    return definition_find_index(draft, name) >= 0 ||
           (!index->name && definition_find_index(before, name) >= 0);
}

static bool add_index(struct definition *draft, const struct definition *before,
                      const struct clause *clause, struct arena *scratch)
{
    struct index index = clause->index;
    if (clause->conditional && index_exists(draft, before, &index))
        return true;
    if (index.primary)
        index.name = "PRIMARY";
    for (size_t i = 0; i < index.part_count; i++)
        if (index.columns[i] && definition_find_field(draft, index.columns[i]) < 0)
            return false;
    index.prefixes = memcpy(arena_new(scratch, index.part_count, sizeof *index.prefixes),
                            index.prefixes, index.part_count * sizeof *index.prefixes);
    draft->indexes[draft->index_count++] = index;
    return draft->index_count <= DEFINITION_MAX_INDEXES;
}

/* What follows the table's name in a foreign key's name of the server's pattern; or NULL. */
static const char *given_suffix(const char *name, const char *table)
{
    size_t size = strlen(table);
    bool fits = strncmp(name, table, size) == 0 &&
                strncmp(name + size, reference_infix, strlen(reference_infix)) == 0;
    return fits ? name + size : nullptr;
}

void alter_rename_references(struct definition *definition, const char *from, const char *to)
{
    for (size_t i = 0; i < definition->reference_count; i++) {
        const char *suffix = given_suffix(definition->references[i].name, from);
        if (!suffix)
            continue;
        char *name = arena_take(&definition->arena, strlen(to) + strlen(suffix) + 1);
        stpcpy(stpcpy(name, to), suffix);
        definition->references[i].name = name;
    }
}

static bool add_reference(struct definition *draft, const struct clause *clause, const char *table,
                          struct arena *scratch)
{
    struct reference reference = clause->reference;
    if (clause->conditional && definition_find_reference(draft, reference.name) >= 0)
        return true;
    unsigned long highest = 0;
    for (size_t i = 0; i < draft->reference_count; i++) {
        const char *infix = given_suffix(draft->references[i].name, table);
        unsigned long number = infix ? strtoul(infix + strlen(reference_infix), nullptr, 10) : 0;
        highest = number > highest ? number : highest;
    }
    if (!reference.name)
        reference.name = numbered(table, reference_infix, highest + 1, scratch);
    draft->references[draft->reference_count++] = reference;
    return draft->reference_count <= DEFINITION_MAX_INDEXES;
}

bool alter_add_keys(struct definition *draft, const struct definition *before,
                    const struct ddl *ddl, struct arena *scratch)
{
    bool ignores_references = draft->engine && draft->engine->ignores_references;
    size_t kept = draft->index_count;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        if ((clause->kind == CLAUSE_ADD_INDEX && !add_index(draft, before, clause, scratch)) ||
            (clause->kind == CLAUSE_ADD_REFERENCE && !ignores_references &&
             !add_reference(draft, clause, ddl->tables[0].name, scratch)))
            return false;
    }
    bool adds = ddl->kind == DDL_CREATE_TABLE || draft->index_count > kept;
    indexes_carry_over(draft, kept, before, ddl);
    drop_needless_indexes(draft);
    for (size_t i = 0; i < draft->index_count; i++)
        if (!draft->indexes[i].name)
            draft->indexes[i].name = name_index(draft, &draft->indexes[i], scratch);
    indexes_arrange(draft, adds, before, ddl, scratch);
    return true;
}
