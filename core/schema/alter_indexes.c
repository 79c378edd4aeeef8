/* What the server makes of a table's indexes: their prefixes, hashes and order. The first fit one
 * stands in for a missing primary key. */
#include "core/base/memory.h"
#include "core/binlog/decimal.h"
#include "core/schema/alter.h"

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

/* MySQL takes the bytes of an ENUM's or SET's number for a prefix when it becomes a string, unless
 * its longest value has as many. */
static uint32_t inherited_prefix(const struct field *old)
{
    if (!old->labels || !old->text.charset)
        return 0;
    bool set = old->type == COLUMN_SET;
    size_t count = old->label_count;
    size_t bytes = !set ? 1 + (count > UINT8_MAX) : count > 32 ? 8 : (count + 7) / 8;
    size_t longest = set ? count - 1 : 0;
    for (size_t i = 0; i < count; i++) {
        size_t characters = 0;
        for (size_t at = 0; at < old->labels[i].size; at++)
            characters += (old->labels[i].data[at] & 0xC0) != 0x80;
        longest = set ? longest + characters : characters > longest ? characters : longest;
    }
    unsigned width = charset_max_bytes(old->text.charset);
    return longest * width == bytes ? 0 : (uint32_t)bytes / width;
}

/* A new column that takes a dropped one's place in an index has that one's size for a prefix. */
static uint32_t heirs_prefix(const struct field *old)
{
    static const uint8_t sizes[] = {
        [COLUMN_TINYINT] = 1, [COLUMN_SMALLINT] = 2,  [COLUMN_MEDIUMINT] = 3, [COLUMN_INT] = 4,
        [COLUMN_BIGINT] = 8,  [COLUMN_FLOAT] = 4,     [COLUMN_DOUBLE] = 8,    [COLUMN_YEAR] = 1,
        [COLUMN_DATE] = 3,    [COLUMN_TIMESTAMP] = 4, [COLUMN_DATETIME] = 5,  [COLUMN_TIME] = 3,
    };
    switch (old->type) {
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
        return old->length;
    case COLUMN_BIT:
        return (old->length + 7) / 8;
    case COLUMN_DECIMAL:
        return decimal_is_sound(old->length, old->scale) ? decimal_size(old->length, old->scale)
                                                         : 0;
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return sizes[old->type] + (old->scale + 1U) / 2;
    default:
        return old->type < COUNT_OF(sizes) ? sizes[old->type] : inherited_prefix(old);
    }
}

static bool is_renamed_onto(const struct ddl *ddl, const char *name)
{
    for (size_t i = 0; i < ddl->clause_count; i++)
        if (ddl->clauses[i].kind != CLAUSE_ADD_FIELD && ddl->clauses[i].kind < CLAUSE_DROP_FIELD &&
            names_match(ddl->clauses[i].new_name, name))
            return true;
    return false;
}

static void inherit_prefixes(const struct definition *before, const struct ddl *ddl,
                             struct index *index)
{
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct clause *clause = &ddl->clauses[i];
        bool drops = clause->kind == CLAUSE_DROP_FIELD;
        bool changes = clause->kind == CLAUSE_CHANGE_FIELD && !ddl->dialect.mariadb;
        int old = drops || changes ? definition_find_field(before, clause->name) : -1;
        for (size_t part = 0; old >= 0 && part < index->part_count; part++)
            if (!index->prefixes[part] &&
                names_match(index->columns[part], drops ? clause->name : clause->new_name) &&
                !(drops && is_renamed_onto(ddl, clause->name)))
                index->prefixes[part] = drops ? heirs_prefix(&before->fields[old])
                                              : inherited_prefix(&before->fields[old]);
    }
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
    index->hash |= mariadb && index->unique && !index->primary && bytes > INDEX_MAX_PLAIN_BYTES;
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

static bool indexes_alike(const struct index *left, const struct index *right)
{
    bool alike = left->unique == right->unique && left->part_count == right->part_count;
    for (size_t i = 0; alike && i < left->part_count; i++)
        alike = left->prefixes[i] == right->prefixes[i] &&
                names_match(left->columns[i], right->columns[i]);
    return alike;
}

/* MySQL does nothing for a statement that only drops indexes and adds them as they were. */
static bool restore_order(struct definition *draft, const struct definition *before,
                          const struct ddl *ddl, struct arena *scratch)
{
    if (ddl->dialect.mariadb || ddl->sets_options || ddl->remakes_indexes || !ddl->clause_count ||
        draft->index_count != before->index_count)
        return false;
    for (size_t i = 0; i < ddl->clause_count; i++)
        if (ddl->clauses[i].kind != CLAUSE_ADD_INDEX && ddl->clauses[i].kind != CLAUSE_DROP_INDEX)
            return false;
    struct index *restored = arena_new(scratch, draft->index_count, sizeof *restored);
    for (size_t i = 0; i < before->index_count; i++) {
        int now = definition_find_index(draft, before->indexes[i].name);
        if (now < 0 || !indexes_alike(&before->indexes[i], &draft->indexes[now]))
            return false;
        restored[i] = draft->indexes[now];
    }
    draft->indexes = restored;
    return true;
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

void indexes_carry_over(struct definition *draft, size_t kept, const struct definition *before,
                        const struct ddl *ddl)
{
    /* MariaDB forgets USING HASH, and decides anew which keys need one. */
    bool rehashes = draft->index_count > kept || does_something(draft, before, ddl);
    for (size_t i = 0; i < kept; i++) {
        draft->indexes[i].hash &= !rehashes;
        inherit_prefixes(before, ddl, &draft->indexes[i]);
    }
}

void indexes_arrange(struct definition *draft, bool added, const struct definition *before,
                     const struct ddl *ddl, struct arena *scratch)
{
    /* A whole definition is printed as it is. */
    bool printed = ddl->dialect.author != AUTHOR_PERSON;
    int *ranks = arena_new(scratch, draft->index_count, sizeof *ranks);
    for (size_t i = 0; i < draft->index_count; i++) {
        struct index *index = &draft->indexes[i];
        if (!printed)
            settle_parts(draft, index, ddl->dialect.mariadb);
        /* A key that comes before the primary one still finds that its columns allow NULL. */
        ranks[i] = rank_index(draft, index);
        for (size_t part = 0; index->primary && part < index->part_count; part++) {
            struct field *field = part_field(draft, index, part);
            if (field)
                field->nullable = false;
        }
    }
    /* MariaDB sorts only when it must. */
    if (!printed && !restore_order(draft, before, ddl, scratch) &&
        (added || !ddl->dialect.mariadb || spoils_stand_in(before, ddl)))
        sort_indexes(draft, ranks, scratch);
}
