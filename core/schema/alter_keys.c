/* Indexes and foreign keys, named and ordered as the server does it: a later statement drops them
 * by name, and the first fit one stands in for a missing primary key. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/schema/alter.h"

enum { NAME_SUFFIX_SIZE = 32, LONGEST_KEY_BYTES = 3072 };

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

/* A prefix that covers its column is forgotten, so the index grows with the column. */
static void settle_parts(const struct definition *draft, struct index *index, bool mariadb)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < index->part_count; i++) {
        const struct field *field = part_field(draft, index, i);
        if (!field)
            continue;
        bool sized = field->type == COLUMN_CHAR || field->type == COLUMN_VARCHAR;
        bool large = field->type == COLUMN_TEXT || field->type == COLUMN_GEOMETRY;
        if (sized ? index->prefixes[i] >= field->length : !large)
            index->prefixes[i] = 0;
        if (sized || field->type == COLUMN_TEXT)
            bytes += (uint64_t)(index->prefixes[i] ? index->prefixes[i] : field->length) *
                     (field->text.charset ? charset_max_bytes(field->text.charset) : 1);
        index->hash |=
            mariadb && index->unique && field->type == COLUMN_TEXT && !index->prefixes[i];
    }
    index->hash |= mariadb && index->unique && !index->primary && bytes > LONGEST_KEY_BYTES;
}

/* The lower, the earlier. */
enum {
    RANK_SECONDARY = 1,
    RANK_PARTIAL = 2,
    RANK_NULLABLE = 4,
    RANK_HASHED = 8,
    RANK_PLAIN,
    RANK_COUNT,
};

static int rank_index(const struct definition *draft, const struct index *index)
{
    if (index->primary || !index->unique || index->hash)
        return index->primary ? 0 : index->unique ? RANK_HASHED : RANK_PLAIN;
    int rank = RANK_SECONDARY;
    for (size_t i = 0; i < index->part_count; i++) {
        const struct field *field = part_field(draft, index, i);
        rank |= (!field || field->nullable ? RANK_NULLABLE : 0) |
                (index->prefixes[i] ? RANK_PARTIAL : 0);
    }
    return rank;
}

/* MariaDB leaves a table alone when IF EXISTS and IF NOT EXISTS have emptied the statement. */
static bool does_something(const struct definition *draft, const struct definition *before,
                           const struct ddl *ddl)
{
    bool does = ddl->sets_options || ddl->kind == DDL_CREATE_TABLE ||
                draft->field_count != before->field_count ||
                draft->index_count != before->index_count;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        does = does || !clause->conditional ||
               (clause->kind != CLAUSE_ADD_FIELD && clause->kind <= CLAUSE_DROP_FIELD &&
                definition_find_field(before, clause->name) >= 0);
    }
    return does;
}

/* Whether a key that stood in for the primary one loses a column, or comes to allow NULL. */
static bool spoils_stand_in(const struct definition *before, const struct ddl *ddl)
{
    const struct index *first = before->index_count ? &before->indexes[0] : nullptr;
    if (!first || !index_identifies_rows(before, first))
        return false;
    bool spoils = false;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        if (clause->kind == CLAUSE_DROP_INDEX && names_match(clause->name, first->name))
            return false;
        bool harms = clause->kind == CLAUSE_DROP_FIELD ||
                     (clause->kind == CLAUSE_CHANGE_FIELD && clause->field.nullable);
        for (size_t part = 0; harms && part < first->part_count; part++)
            spoils = spoils || names_match(first->columns[part], clause->name);
    }
    return spoils;
}

static void sort_indexes(struct definition *draft, const int *ranks, struct arena *scratch)
{
    struct index *sorted = arena_new(scratch, draft->index_count, sizeof *sorted);
    size_t count = 0;
    for (int rank = 0; rank < RANK_COUNT; rank++)
        for (size_t i = 0; i < draft->index_count; i++)
            if (ranks[i] == rank)
                sorted[count++] = draft->indexes[i];
    draft->indexes = sorted;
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
    /* MariaDB sorts only when it must, and a whole definition is printed in its order. */
    bool adds = ddl->kind == DDL_CREATE_TABLE || draft->index_count > kept;
    bool sorts = ddl->dialect.author == AUTHOR_PERSON &&
                 (adds || !ddl->dialect.mariadb || spoils_stand_in(before, ddl));
    /* It forgets USING HASH, and decides anew which keys need one. */
    if (adds || does_something(draft, before, ddl))
        for (size_t i = 0; i < kept; i++)
            draft->indexes[i].hash = false;
    drop_needless_indexes(draft);
    int *ranks = arena_new(scratch, draft->index_count, sizeof *ranks);
    for (size_t i = 0; i < draft->index_count; i++) {
        struct index *index = &draft->indexes[i];
        if (!index->name)
            index->name = name_index(draft, index, scratch);
        if (ddl->dialect.author == AUTHOR_PERSON)
            settle_parts(draft, index, ddl->dialect.mariadb);
        /* A key that comes before the primary one still finds that its columns allow NULL. */
        ranks[i] = rank_index(draft, index);
        for (size_t part = 0; index->primary && part < index->part_count; part++) {
            struct field *field = part_field(draft, index, part);
            if (field)
                field->nullable = false;
        }
    }
    if (sorts)
        sort_indexes(draft, ranks, scratch);
    return true;
}
