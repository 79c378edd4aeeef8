#include "sinks/clickhouse/ddl.h"

#include "sinks/clickhouse/names.h"

/* Without it, a dot makes a column part of a nested one. It cannot be added to a table later. */
#define PLAIN_DOTS "share_nested_offsets = 0"

/* Where tables have no UUID, this tells rowtap's from one that was made in its place. */
#define VERSION_COMMENT "'rowtap: the row with the highest counts'"

bool ddl_drop(struct endpoint *endpoint, struct relation *relation, struct fault *fault)
{
    bool done =
        endpoint_run(endpoint, ERRAND_WORK, fault, "DROP TABLE IF EXISTS %s", relation->quoted);
    if (!done && !endpoint_missed_table(endpoint))
        return false;
    *fault = (struct fault){};
    outline_release(&relation->outline);
    relation->exists = false;
    relation->edition++;
    return true;
}

/* It asks first, as even IF NOT EXISTS needs the right to create databases. */
static bool create_database(struct endpoint *endpoint, const char *db, struct fault *fault)
{
    struct arena arena = {};
    bool done =
        endpoint_run(endpoint, ERRAND_ASK, fault, "SELECT 1 FROM system.databases WHERE name = %s",
                     quote_text(&arena, db)) &&
        (endpoint->reply.body.size ||
         endpoint_run(endpoint, ERRAND_WRITE, fault, "CREATE DATABASE IF NOT EXISTS %s",
                      quote_name(&arena, db)));
    arena_release(&arena);
    return done;
}

static bool needs_plain_dots(const struct endpoint *endpoint, const struct field *field)
{
    return endpoint->release >= RELEASE_PLAIN_DOTS && strchr(field->name, '.');
}

bool ddl_create(struct endpoint *endpoint, struct relation *relation, const struct outline *outline,
                struct fault *fault)
{
    struct buffer body = {};
    bool has_dots = false;
    for (size_t i = 0; i < outline->count; i++) {
        const struct field *field = &outline->fields[i];
        has_dots |= needs_plain_dots(endpoint, field);
        buffer_format(&body, "%s%s %s%s", i ? ", " : "(", field->quoted, field->type.text,
                      field->role == ROLE_VERSION ? " COMMENT " VERSION_COMMENT : "");
    }
    buffer_add_char(&body, ')');
    add_engine(&body, endpoint, outline->order);
    if (has_dots)
        buffer_add_text(&body, ", " PLAIN_DOTS);
    bool done = create_database(endpoint, relation->db, fault) &&
                ddl_drop(endpoint, relation, fault) &&
                endpoint_run(endpoint, ERRAND_WORK, fault, "CREATE TABLE %s %s", relation->quoted,
                             buffer_text(&body)) &&
                relation_describe(endpoint, relation, fault);
    buffer_release(&body);
    return done;
}

bool ddl_clone_suits(const struct endpoint *endpoint, const struct relation *model,
                     const struct outline *outline)
{
    for (size_t i = 0; i < outline->count; i++) {
        const struct field *field = &outline->fields[i];
        if (field->type.family == FAMILY_FLOATS && needs_plain_dots(endpoint, field))
            return strstr(model->engine, PLAIN_DOTS) != nullptr;
    }
    return true;
}

bool ddl_clone(struct endpoint *endpoint, struct relation *relation, const struct relation *model,
               struct fault *fault)
{
    return ddl_drop(endpoint, relation, fault) &&
           endpoint_run(endpoint, ERRAND_WORK, fault, "CREATE TABLE %s AS %s", relation->quoted,
                        model->quoted) &&
           relation_describe(endpoint, relation, fault);
}

bool ddl_alter(struct endpoint *endpoint, struct relation *relation, struct buffer *changes,
               struct fault *fault)
{
    if (!changes->size)
        return true;
    changes->size--;
    bool done = endpoint_run(endpoint, ERRAND_WORK, fault, "ALTER TABLE %s%s", relation->quoted,
                             buffer_text(changes)) &&
                relation_describe(endpoint, relation, fault);
    changes->size = 0;
    return done;
}

static bool swap_by_renames(struct endpoint *endpoint, struct relation *from, struct relation *to,
                            struct fault *fault)
{
    struct relation old = {};
    relation_name(&old, to->db, name_helper(&old.names, "old", to->name));
    bool done = ddl_drop(endpoint, &old, fault) &&
                endpoint_run(endpoint, ERRAND_WORK, fault, "RENAME TABLE %s TO %s, %s TO %s",
                             to->quoted, old.quoted, from->quoted, to->quoted) &&
                ddl_drop(endpoint, &old, fault);
    relation_release(&old);
    return done;
}

static bool take_name(struct endpoint *endpoint, struct relation *from, struct relation *to,
                      struct fault *fault)
{
    if (!to->exists)
        return (strcmp(from->db, to->db) == 0 || create_database(endpoint, to->db, fault)) &&
               endpoint_run(endpoint, ERRAND_WORK, fault, "RENAME TABLE %s TO %s", from->quoted,
                            to->quoted);
    if (!to->is_atomic)
        return swap_by_renames(endpoint, from, to, fault);
    return endpoint_run(endpoint, ERRAND_WORK, fault, "EXCHANGE TABLES %s AND %s", from->quoted,
                        to->quoted);
}

bool ddl_replace(struct endpoint *endpoint, struct relation *from, struct relation *to,
                 struct fault *fault)
{
    return take_name(endpoint, from, to, fault) && ddl_drop(endpoint, from, fault) &&
           relation_describe(endpoint, to, fault);
}
