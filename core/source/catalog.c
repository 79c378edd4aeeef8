#include "core/source/catalog.h"

#include <stdlib.h>

#include "core/schema/definition_text.h"
#include "core/schema/describe.h"
#include "core/schema/literal.h"
#include "core/source/catalog_labels.h"

enum {
    ERROR_DATABASE_DENIED = 1044,
    ERROR_NO_DATABASE = 1049,
    ERROR_TABLE_DENIED = 1142,
    ERROR_NO_TABLE = 1146,
    ERROR_LOCK_TIMEOUT = 1205,
};

bool catalog_list_tables(struct server *server, bool with_rows,
                         void (*visit)(void *context, const char *db, const char *name,
                                       uint64_t rows),
                         void *context, struct fault *fault)
{
    struct buffer sql = {};
    buffer_format(&sql,
                  "SELECT table_schema, table_name, %s FROM information_schema.tables"
                  " WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"
                  " ORDER BY CAST(table_schema AS BINARY), CAST(table_name AS BINARY)",
                  with_rows ? "IFNULL(table_rows, 0)" : "0");
    bool asked = server_query(server, buffer_text(&sql), fault);
    buffer_release(&sql);
    if (!asked)
        return false;
    for (const struct bytes *row; (row = server_next_row(server, fault));)
        if (server_field_count(server) == 3 && row[0].data && row[1].data && row[2].data)
            visit(context, (const char *)row[0].data, (const char *)row[1].data,
                  strtoull((const char *)row[2].data, nullptr, 10));
    return fault->kind == FAULT_NONE;
}

static void add_table_condition(struct buffer *sql, const char *db, const char *name)
{
    buffer_add_text(sql, " table_schema = ");
    sql_add_string(sql, bytes_of_text(db));
    buffer_add_text(sql, " AND table_name = ");
    sql_add_string(sql, bytes_of_text(name));
}

bool catalog_list_engines(struct server *server, const struct table_name *only,
                          void (*visit)(void *context, struct table_name table,
                                        const struct engine *engine),
                          void *context, struct fault *fault)
{
    struct buffer sql = {};
    buffer_add_text(&sql, "SELECT table_schema, table_name, engine FROM information_schema.tables"
                          " WHERE engine <> 'InnoDB' AND");
    if (only)
        add_table_condition(&sql, only->db, only->name);
    else
        buffer_add_text(&sql, " table_schema <> 'information_schema'");
    bool asked = server_query(server, buffer_text(&sql), fault);
    buffer_release(&sql);
    if (!asked)
        return false;
    for (const struct bytes *row; (row = server_next_row(server, fault));)
        if (server_field_count(server) == 3 && row[0].data && row[1].data && row[2].data)
            visit(context,
                  (struct table_name){ (const char *)row[0].data, (const char *)row[1].data },
                  engine_by_name((const char *)row[2].data));
    return fault->kind == FAULT_NONE;
}

bool catalog_prepare(struct server *server, struct fault *fault)
{
    const struct server_facts *facts = server_facts(server);
    return facts->mariadb || facts->version < FIRST_WITH_GENERATED_KEYS ||
           server_set(server, "SET show_gipk_in_create_table_and_information_schema = ON", fault);
}

static bool explain_refusal(struct server *server, enum catalog_finding *finding,
                            struct fault *fault)
{
    unsigned code = server_error_code(server);
    if (fault->kind == FAULT_CANCELLED)
        return false;
    if (code == ERROR_LOCK_TIMEOUT)
        return fault_set(fault, FAULT_RETRY, nullptr, "DDL holds a lock on its definition");
    if (code == ERROR_TABLE_DENIED || code == ERROR_DATABASE_DENIED)
        *finding = CATALOG_DENIED;
    return code == ERROR_NO_TABLE || code == ERROR_NO_DATABASE || *finding == CATALOG_DENIED;
}

bool catalog_read_definition(struct server *server, struct table_name table,
                             enum catalog_finding *finding, struct definition **definition,
                             struct fault *fault)
{
    const struct server_facts *facts = server_facts(server);
    struct dialect dialect = { .version = facts->version,
                               .mariadb = facts->mariadb,
                               .folds_names = facts->folds_names,
                               .author = AUTHOR_SERVER };
    *finding = CATALOG_MISSING;
    *definition = nullptr;
    struct buffer sql = {};
    buffer_add_text(&sql, "SHOW CREATE TABLE ");
    sql_add_table(&sql, table.db, table.name);
    bool asked = server_query(server, buffer_text(&sql), fault);
    buffer_release(&sql);
    if (!asked)
        return explain_refusal(server, finding, fault) ||
               fault_locate(fault, "%s.%s", table.db, table.name);
    const struct bytes *row = server_next_row(server, fault);
    if (!row)
        return fault->kind == FAULT_NONE;
    /* A view answers with more fields. */
    if (server_field_count(server) != 2 || !row[1].data)
        return true;
    *definition = definition_from_text(row[1], table.db, &dialect);
    *finding = *definition ? CATALOG_FOUND : CATALOG_NOT_UNDERSTOOD;
    if (*definition && memchr(row[1].data, '?', row[1].size)) {
        dialect.author = AUTHOR_ROWTAP;
        struct definition *printed = definition_from_text(row[1], table.db, &dialect);
        if (printed)
            catalog_recover_labels(server, table, printed, *definition);
        definition_release(printed);
    }
    return true;
}

bool catalog_ask_about_table(struct server *server, const char *what, const char *db,
                             const char *name, uint64_t *number, struct fault *fault)
{
    struct buffer sql = {};
    buffer_format(&sql, "SELECT %s FROM information_schema.tables WHERE", what);
    add_table_condition(&sql, db, name);
    char text[SERVER_TEXT_SIZE] = "";
    bool ok = server_query_text(server, buffer_text(&sql), text, sizeof text, fault);
    *number = strtoull(text, nullptr, 10);
    buffer_release(&sql);
    return ok;
}

bool catalog_read_table(struct server *server, const char *db, const char *name,
                        struct table **table, struct fault *fault)
{
    enum catalog_finding finding = CATALOG_MISSING;
    struct definition *definition = nullptr;
    *table = nullptr;
    if (!catalog_prepare(server, fault) ||
        !catalog_read_definition(server, (struct table_name){ db, name }, &finding, &definition,
                                 fault))
        return false;
    if (finding == CATALOG_DENIED) {
        /* To be told that it is a view takes a privilege of its own. */
        struct fault denial = *fault;
        uint64_t is_view = 0;
        *fault = (struct fault){};
        if (!catalog_ask_about_table(server, "table_type = 'VIEW'", db, name, &is_view, fault))
            return false;
        if (!is_view)
            *fault = denial;
        return is_view || fault_locate(fault, "%s.%s", db, name);
    }
    if (finding == CATALOG_NOT_UNDERSTOOD)
        return fault_set(fault, FAULT_CONFIG, "leave the table out with --exclude",
                         "the definition of %s.%s has a type or a form that rowtap does not know",
                         db, name);
    *table = describe_definition(db, name, definition);
    definition_release(definition);
    return true;
}

bool catalog_read_charset(struct server *server, const char *db, const struct charset **charset,
                          struct fault *fault)
{
    struct buffer sql = {};
    buffer_add_text(&sql, "SELECT schema_name, default_character_set_name"
                          " FROM information_schema.schemata WHERE schema_name = ");
    sql_add_string(&sql, bytes_of_text(db));
    bool asked = server_query(server, buffer_text(&sql), fault);
    buffer_release(&sql);
    *charset = nullptr;
    if (!asked)
        return false;
    for (const struct bytes *row; (row = server_next_row(server, fault));)
        if (server_field_count(server) == 2 && row[1].data &&
            (server_facts(server)->folds_names || bytes_equal(row[0], bytes_of_text(db))))
            *charset = charset_by_name((const char *)row[1].data);
    return fault->kind == FAULT_NONE;
}
