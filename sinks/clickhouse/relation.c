#include "sinks/clickhouse/relation.h"

#include <strings.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/forward/sink_mirror.h"
#include "sinks/clickhouse/names.h"
#include "sinks/clickhouse/row_binary.h"

static const struct {
    const char *name;
    const char *type;
} roles[ROLE_COUNT] = {
    [ROLE_SOURCE] = { "_source", "String" }, [ROLE_STORED] = { "_stored", "String" },
    [ROLE_ROW] = { "_row", "UUID" },         [ROLE_COPY] = { "_copy", "UInt64" },
    [ROLE_SIGN] = { "_sign", "Int8" },       [ROLE_VERSION] = { "_version", "UInt64" },
};

struct field *outline_add(struct outline *outline, const char *name, struct type type)
{
    outline->fields = memory_extend(outline->fields, outline->count, sizeof *outline->fields);
    struct field *field = &outline->fields[outline->count++];
    field->name = arena_text(&outline->arena, name);
    field->quoted = quote_name(&outline->arena, field->name);
    field->type = type;
    for (enum role role = ROLE_SOURCE; role < ROLE_COUNT; role++)
        if (strcmp(field->name, roles[role].name) == 0)
            field->role = role;
    return field;
}

struct field *outline_add_role(struct outline *outline, enum role role, unsigned release)
{
    struct field *field = outline_add(outline, roles[role].name,
                                      type_parse(&outline->arena, roles[role].type, release));
    field->in_key = role < ROLE_SIGN;
    return field;
}

void outline_design(struct outline *outline, const struct table *table, bool merged,
                    unsigned release)
{
    struct arena *arena = &outline->arena;
    bool keyed = mirror_has_key(table);
    bool modern = release >= RELEASE_MODERN;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->hidden)
            continue;
        bool in_key = keyed && table_is_key(table, i);
        struct type type = type_for_column(arena, column, column->nullable && !in_key, release);
        const char *name = in_key ? name_key_column(arena, column->name, modern)
                                  : name_column(arena, column->name);
        outline_add(outline, name, type)->in_key = in_key;
    }
    struct buffer order = {};
    if (merged)
        buffer_format(&order, ", %s", outline_add_role(outline, ROLE_SOURCE, release)->name);
    for (size_t i = 0; keyed && i < table->key_count; i++) {
        const char *name = name_key_column(arena, table->columns[table->key[i]].name, modern);
        buffer_format(&order, ", %s", quote_name(arena, name));
    }
    for (enum role role = ROLE_ROW; !keyed && role <= ROLE_COPY; role++)
        buffer_format(&order, ", %s", outline_add_role(outline, role, release)->name);
    outline_add_role(outline, ROLE_SIGN, release);
    outline_add_role(outline, ROLE_VERSION, release);
    outline->order = arena_text(arena, buffer_text(&order) + strlen(", "));
    buffer_release(&order);
}

const struct field *outline_find(const struct outline *outline, const char *name)
{
    const struct field *alike = nullptr;
    for (size_t i = 0; i < outline->count; i++) {
        const struct field *field = &outline->fields[i];
        if (strcmp(field->name, name) == 0)
            return field;
        if (field->role == ROLE_COLUMN && name[0] != '_' && strcasecmp(field->name, name) == 0)
            alike = field;
        if (field->in_key && name_is_escaped_word(field->name, name))
            alike = field;
    }
    return alike;
}

const struct field *outline_find_exactly(const struct outline *outline, const char *name)
{
    const struct field *field = outline_find(outline, name);
    return field && strcmp(field->name, name) == 0 ? field : nullptr;
}

const struct field *outline_find_role(const struct outline *outline, enum role role)
{
    return outline_find(outline, roles[role].name);
}

bool outline_has_parts_of(const struct outline *outline, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < outline->count; i++)
        if (strncmp(outline->fields[i].name, name, size) == 0 &&
            outline->fields[i].name[size] == '.')
            return true;
    return false;
}

/* Two keys could have the same value of an expression, and would then be one row. */
static bool orders_by_expression(const char *order)
{
    struct arena arena = {};
    while (*order && !strchr("(+-*/%", *order)) {
        if (*order == '`')
            unquote(&arena, &order);
        else
            order++;
    }
    arena_release(&arena);
    return *order != '\0';
}

bool outline_has_key(const struct outline *outline, const struct outline *wanted)
{
    size_t unmatched = 0;
    for (size_t i = 0; i < outline->count; i++)
        unmatched += outline->fields[i].in_key && outline->fields[i].role != ROLE_STORED;
    for (size_t i = 0; i < wanted->count; i++) {
        if (!wanted->fields[i].in_key)
            continue;
        const struct field *field = outline_find(outline, wanted->fields[i].name);
        if (!field || !field->in_key || field->computed)
            return false;
        unmatched--;
    }
    return unmatched == 0 && !orders_by_expression(outline->order);
}

void outline_release(struct outline *outline)
{
    free(outline->fields);
    arena_release(&outline->arena);
    *outline = (struct outline){};
}

void relation_name(struct relation *relation, const char *db, const char *name)
{
    struct arena *arena = &relation->names;
    relation->db = arena_text(arena, db);
    relation->name = arena_text(arena, name);
    relation->label = memory_format("%s.%s", db, name);
    char *quoted = memory_format("%s.%s", quote_name(arena, db), quote_name(arena, name));
    relation->quoted = arena_text(arena, quoted);
    free(quoted);
}

void relation_release(struct relation *relation)
{
    outline_release(&relation->outline);
    arena_release(&relation->names);
    buffer_release(&relation->held);
    sieve_release(&relation->sieve);
    free(relation->label);
}

static bool ask_about(struct endpoint *endpoint, const struct relation *relation, const char *what,
                      const char *name_column, struct fault *fault)
{
    struct arena arena = {};
    bool done = endpoint_run(
        endpoint, ERRAND_ASK, fault, "SELECT %s WHERE database = %s AND %s = %s FORMAT RowBinary",
        what, quote_text(&arena, relation->db), name_column, quote_text(&arena, relation->name));
    arena_release(&arena);
    return done;
}

static bool ask_for_columns(struct endpoint *endpoint, const struct relation *relation,
                            uint64_t *hash, struct fault *fault)
{
    if (!ask_about(endpoint, relation,
                   "name, type, default_kind, comment, is_in_sorting_key, is_in_partition_key "
                   "FROM system.columns",
                   "table", fault))
        return false;
    *hash = XXH3_64bits(endpoint->reply.body.data, endpoint->reply.body.size);
    return true;
}

static const char *read_text(struct cursor *in, struct arena *arena)
{
    return (const char *)arena_copy(arena, read_string(in)).data;
}

/* The list in a CREATE TABLE starts with the columns, in their order. */
static void read_rules(struct relation *relation, const char *create)
{
    struct outline *outline = &relation->outline;
    struct arena arena = {};
    size_t item = 0;
    for (int depth = 0; *create && (*create != ')' || depth > 1);) {
        if (*create == '`' || *create == '\'') {
            unquote(&arena, &create);
            continue;
        }
        if (depth == 1 && item < outline->count)
            outline->fields[item].expires |= strncmp(create, " TTL ", strlen(" TTL ")) == 0;
        relation->has_constraints |= strncmp(create, ", CONSTRAINT ", strlen(", CONSTRAINT ")) == 0;
        item += depth == 1 && *create == ',';
        depth += (*create == '(' || *create == '[') - (*create == ')' || *create == ']');
        create++;
    }
    arena_release(&arena);
}

bool relation_describe(struct endpoint *endpoint, struct relation *relation, struct fault *fault)
{
    if (!ask_for_columns(endpoint, relation, &relation->description, fault))
        return false;
    struct outline *outline = &relation->outline;
    struct arena *arena = &outline->arena;
    outline_release(outline);
    relation->edition++;
    relation->has_constraints = false;
    relation->identity = relation->engine = outline->order = "";
    for (struct cursor in = endpoint_reply(endpoint); in.left;) {
        const char *name = read_text(&in, arena);
        struct field *field =
            outline_add(outline, name, type_parse(arena, read_text(&in, arena), endpoint->release));
        const char *kind = read_text(&in, arena);
        const char *comment = read_text(&in, arena);
        field->computed = *kind && strcmp(kind, "DEFAULT") != 0;
        field->in_key = cursor_byte(&in);
        field->in_partition = cursor_byte(&in);
        if (field->role == ROLE_VERSION)
            relation->identity = comment;
    }
    const struct field *copy = outline_find_role(outline, ROLE_COPY);
    relation->is_keyless = copy && copy->in_key;
    relation->exists = outline->count > 0;
    if (!relation->exists)
        return true;
    if (!ask_about(
            endpoint, relation,
            endpoint_is_modern(endpoint)
                ? "create_table_query, engine_full, sorting_key, toString(uuid) FROM system.tables"
                : "'', engine_full, sorting_key, '' FROM system.tables",
            "name", fault))
        return false;
    struct cursor in = endpoint_reply(endpoint);
    read_rules(relation, read_text(&in, arena));
    relation->engine = read_text(&in, arena);
    struct bytes order = read_string(&in);
    if (order.size > 2 && order.data[0] == '(' && order.data[order.size - 1] == ')')
        order = bytes_of(order.data + 1, order.size - 2);
    outline->order = (const char *)arena_copy(arena, order).data;
    const char *uuid = read_text(&in, arena);
    relation->is_atomic = uuid[strspn(uuid, "0-")] != '\0';
    if (relation->is_atomic)
        relation->identity = uuid;
    return true;
}

bool relation_check_unchanged(struct endpoint *endpoint, struct relation *relation,
                              struct fault *fault)
{
    uint64_t description = 0;
    return ask_for_columns(endpoint, relation, &description, fault) &&
           (description == relation->description ||
            fault_set(fault, FAULT_RETRY, nullptr, "%s: %s was dropped or altered meanwhile",
                      endpoint->label, relation->label));
}

/* ReplacingMergeTree(_version), or a replicated one, which has its path before that. */
static bool replaces_by_version(const char *engine)
{
    const char *start = strstr(engine, "ReplacingMergeTree(");
    const char *found = start ? strstr(start, "_version") : nullptr;
    while (found && (!strchr("( ", found[-1]) || !strchr(",)", found[strlen("_version")])))
        found = strstr(found + 1, "_version");
    return found && found < strchr(start, ')');
}

static bool has_integer(const struct outline *outline, enum role role, size_t least_size)
{
    const struct field *field = outline_find_role(outline, role);
    return field && !field->computed && !field->type.nullable &&
           field->type.family == FAMILY_INTEGER && field->type.size >= least_size &&
           field->type.size <= sizeof(uint64_t);
}

static bool has_usual_type(const struct outline *outline, enum role role)
{
    const struct field *field = outline_find_role(outline, role);
    return !field || !field->in_key ||
           (!field->type.nullable && strcmp(field->type.bare, roles[role].type) == 0);
}

/* TTL has a list of rules, and each deletes unless it moves or recompresses. */
static bool has_deleting_ttl(const char *engine)
{
    const char *next = strstr(engine, " TTL ");
    if (!next)
        return false;
    const char *settings = strstr(next, " SETTINGS ");
    const char *end = settings ? settings : next + strlen(next);
    bool keeps = false;
    for (int depth = 0; next < end; next++) {
        depth += (*next == '(') - (*next == ')');
        if (*next == ',' && depth == 0) {
            if (!keeps)
                return true;
            keeps = false;
        }
        struct bytes rest = bytes_of(next, (size_t)(end - next));
        keeps |= bytes_start_with(rest, " TO ") || bytes_start_with(rest, " RECOMPRESS ");
    }
    return !keeps;
}

bool relation_check_engine(const struct relation *relation, struct fault *fault)
{
    const struct outline *outline = &relation->outline;
    bool sound = replaces_by_version(relation->engine) && has_integer(outline, ROLE_SIGN, 1) &&
                 has_integer(outline, ROLE_VERSION, sizeof(uint64_t));
    if (!sound)
        return fault_set(fault, FAULT_CONFIG,
                         "give it _sign Int8, _version UInt64 and ENGINE = "
                         "ReplacingMergeTree(_version); or drop it, and rowtap makes it; or use "
                         "--route",
                         "%s in ClickHouse is not in the shape of a mirror", relation->label);
    for (enum role role = ROLE_SOURCE; role < ROLE_SIGN; role++)
        if (!has_usual_type(outline, role))
            return fault_set(fault, FAULT_CONFIG, "make the table again",
                             "the column %s of %s in ClickHouse must be a %s", roles[role].name,
                             relation->label, roles[role].type);
    if (has_deleting_ttl(relation->engine))
        return fault_set(fault, FAULT_CONFIG, "ALTER TABLE ... REMOVE TTL",
                         "%s in ClickHouse has a TTL that deletes, which would bring deleted rows "
                         "back when it removes their marks",
                         relation->label);
    return true;
}
