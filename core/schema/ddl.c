#include "core/schema/ddl.h"

#include "core/base/memory.h"
#include "core/binlog/utf8.h"
#include "core/schema/origin.h"
#include "core/schema/parser.h"

enum { FIRST_MARIADB_WITH_EXPLICIT_DEFAULTS = 101000 };

static const char objects[] = "TABLE TABLES INDEX DATABASE SCHEMA VIEW USER ROLE TRIGGER PROCEDURE "
                              "FUNCTION EVENT SERVER SEQUENCE TABLESPACE PACKAGE";

static const char *capitals(struct parser *parser)
{
    enum { LONGEST_KEYWORD = 32 };
    struct token token = parser->lexer.token;
    if (token.kind != TOKEN_WORD || token.text.size > LONGEST_KEYWORD)
        return "";
    char *word = arena_new(parser->arena, token.text.size + 1, 1);
    for (size_t i = 0; i < token.text.size; i++) {
        uint8_t byte = token.text.data[i];
        word[i] = (char)(byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
    }
    return word;
}

struct modifiers {
    bool temporary;
    bool unique;
    bool ignore;
};

/* Reads what stands between the verb and the kind of object, and that kind. */
static struct modifiers read_object(struct parser *parser)
{
    struct ddl *ddl = parser->ddl;
    struct modifiers modifiers = {};
    ddl->or_replace = parser_accept(parser, "OR REPLACE");
    for (;;) {
        modifiers.temporary = modifiers.temporary || parser_sees_any(parser, "TEMPORARY");
        modifiers.unique = modifiers.unique || parser_sees_any(parser, "UNIQUE");
        modifiers.ignore = modifiers.ignore || parser_sees_any(parser, "IGNORE");
        if (parser_accept_any(parser, "DEFINER ALGORITHM SQL")) {
            parser_accept(parser, "=");
            do
                parser_skip(parser);
            while (!parser_at_end(parser) && !parser_sees_any(parser, objects));
        } else if (!parser_accept_any(parser,
                                      "TEMPORARY UNIQUE IGNORE ONLINE OFFLINE FULLTEXT "
                                      "SPATIAL VECTOR AGGREGATE LOCAL NO_WRITE_TO_BINLOG")) {
            break;
        }
    }
    if (parser_accept(parser, "TABLES"))
        ddl->object = "TABLE";
    else if (parser_accept(parser, "SCHEMA"))
        ddl->object = "DATABASE";
    else if (parser_sees_any(parser, objects)) {
        ddl->object = capitals(parser);
        lexer_advance(&parser->lexer);
    }
    return modifiers;
}

static void read_table_list(struct parser *parser, enum ddl_kind kind)
{
    parser->ddl->kind = kind;
    parser_accept(parser, "IF EXISTS");
    do
        parser_add_table(parser, parser_table_name(parser));
    while (parser_accept(parser, ","));
}

static void read_renames(struct parser *parser)
{
    parser->ddl->kind = DDL_RENAME_TABLES;
    parser->ddl->conditional = parser_accept(parser, "IF EXISTS");
    do {
        parser_add_table(parser, parser_table_name(parser));
        while (!parser->failed && !parser_accept(parser, "TO"))
            parser_skip(parser);
        parser_add_table(parser, parser_table_name(parser));
    } while (parser_accept(parser, ","));
    if (parser->failed)
        parser->ddl->kind = DDL_OPAQUE;
}

static void read_database(struct parser *parser, enum ddl_kind kind)
{
    struct ddl *ddl = parser->ddl;
    ddl->kind = kind;
    ddl->conditional = parser_accept(parser, "IF NOT EXISTS");
    parser_accept(parser, "IF EXISTS");
    bool unnamed = kind == DDL_ALTER_DATABASE &&
                   parser_sees_any(parser, "DEFAULT CHARACTER CHAR CHARSET COLLATE READ");
    parser_add_table(
        parser, (struct table_name){ unnamed ? parser->db : parser_database_name(parser), "" });
    while (!parser_at_end(parser))
        if (!parser_charset(parser, &ddl->default_charset))
            parser_skip(parser);
}

static void read_trigger(struct parser *parser)
{
    while (!parser->failed && !parser_accept(parser, "ON"))
        parser_skip(parser);
    parser_add_table(parser, parser_table_name(parser));
}

static bool is(const struct ddl *ddl, const char *verb, const char *object)
{
    return strcmp(ddl->verb, verb) == 0 && strcmp(ddl->object, object) == 0;
}

static void read_definition_statement(struct parser *parser)
{
    struct ddl *ddl = parser->ddl;
    struct modifiers modifiers = read_object(parser);
    if (modifiers.temporary)
        return;
    ddl->changes_rows = modifiers.ignore;
    if (is(ddl, "CREATE", "TABLE"))
        parse_create_table(parser);
    else if (is(ddl, "CREATE", "SEQUENCE"))
        parse_create_sequence(parser);
    else if (is(ddl, "ALTER", "TABLE"))
        parse_alter_table(parser);
    else if (is(ddl, "RENAME", "TABLE"))
        read_renames(parser);
    else if (is(ddl, "DROP", "TABLE") || is(ddl, "DROP", "SEQUENCE"))
        read_table_list(parser, DDL_DROP_TABLES);
    else if (is(ddl, "CREATE", "INDEX"))
        parse_create_index(parser, modifiers.unique);
    else if (is(ddl, "DROP", "INDEX"))
        parse_drop_index(parser);
    else if (is(ddl, "CREATE", "DATABASE"))
        read_database(parser, DDL_CREATE_DATABASE);
    else if (is(ddl, "ALTER", "DATABASE"))
        read_database(parser, DDL_ALTER_DATABASE);
    else if (is(ddl, "DROP", "DATABASE"))
        read_database(parser, DDL_DROP_DATABASE);
    else if (is(ddl, "CREATE", "TRIGGER"))
        read_trigger(parser);
    else if (strcmp(ddl->object, "TABLE") == 0 || strcmp(ddl->object, "VIEW") == 0)
        read_table_list(parser, DDL_OTHER);
}

static void read_statement(struct parser *parser)
{
    struct ddl *ddl = parser->ddl;
    if (parser_accept(parser, "SET STATEMENT")) {
        while (!parser->failed && !parser_accept(parser, "FOR")) {
            parser->mode_unknown |= parser_sees_any(parser, "sql_mode");
            parser_skip(parser);
        }
    }
    ddl->verb = capitals(parser);
    if (parse_dml(parser))
        return;
    if (parser_accept(parser, "TRUNCATE")) {
        parser_accept(parser, "TABLE");
        ddl->object = "TABLE";
        read_table_list(parser, DDL_TRUNCATE);
    } else if (parser_accept(parser, "USE")) {
        read_database(parser, DDL_USE);
    } else if (parser_accept_any(parser, "CREATE ALTER DROP RENAME ANALYZE OPTIMIZE REPAIR")) {
        read_definition_statement(parser);
    }
}

struct ddl *ddl_parse(struct bytes sql, const char *db, const struct dialect *dialect,
                      struct arena *arena)
{
    struct ddl *ddl = arena_new(arena, 1, sizeof *ddl);
    struct parser parser = {
        .lexer = lexer_start(sql, dialect),
        .arena = arena,
        .db = dialect->folds_names ? name_fold(db, arena) : db,
        .ddl = ddl,
    };
    ddl->object = "";
    ddl->dialect = *dialect;
    read_statement(&parser);
    ddl->understood = !parser.failed;
    if (ddl->table_count == 0 && ddl->kind != DDL_OTHER && ddl->kind != DDL_DML)
        ddl->kind = DDL_OPAQUE;
    return ddl;
}

bool query_is_plain_dml(const struct query *query)
{
    struct dialect dialect = { .version = query->server_version, .mariadb = query->mariadb };
    struct lexer lexer = lexer_start(query->sql, &dialect);
    return token_is_among(&lexer.token, "INSERT UPDATE DELETE REPLACE");
}

struct logged_sql logged_sql_read(const struct query *query, bool folds_names, struct arena *arena)
{
    const struct charset *client = charset_by_collation(query->client_collation, query->mariadb);
    enum origin origin = origin_of(query);
    bool printed = origin == ORIGIN_SERVER;
    if (!client || charset_is_binary(client) || printed)
        client = charset_by_name("utf8mb4");
    const struct charset *strings =
        charset_by_collation(query->connection_collation, query->mariadb);
    /* The bytes of a binary string are lost if the statement has to be converted. */
    if (printed || (strings && charset_is_binary(strings) && !charset_is_utf8(client)))
        strings = nullptr;
    bool old_timestamps = query->explicit_defaults_for_timestamp == 0 ||
                          (query->explicit_defaults_for_timestamp < 0 && query->mariadb &&
                           query->server_version < FIRST_MARIADB_WITH_EXPLICIT_DEFAULTS);
    return (struct logged_sql){
        .sql = charset_to_utf8(client, query->sql, arena),
        .db = (const char *)arena_copy(arena, utf8_repair(query->db, arena)).data,
        .dialect = { .sql_mode =
                         query->sql_mode & ~(uint64_t)(printed ? MODE_NO_BACKSLASH_ESCAPES : 0),
                     .version = query->server_version,
                     .mariadb = query->mariadb,
                     .folds_names = folds_names,
                     .timestamps_not_null = old_timestamps,
                     .strings = strings,
                     .author = printed ? AUTHOR_SERVER : AUTHOR_PERSON },
        .server_charset = charset_by_collation(query->server_collation, query->mariadb),
        .failed = query->error_code != 0,
        .took_effect = query->took_effect,
        .maybe_temporary = query->thread_specific,
        .origin_unknown = origin == ORIGIN_UNKNOWN,
        .converted = !charset_is_utf8(client),
        .copies_temporary = printed && query->thread_specific && !query->in_transaction,
    };
}

struct ddl *ddl_parse_logged(const struct logged_sql *logged, struct arena *arena)
{
    struct ddl *ddl = ddl_parse(logged->sql, logged->db, &logged->dialect, arena);
    bool of_database = ddl->kind == DDL_CREATE_DATABASE || ddl->kind == DDL_ALTER_DATABASE;
    enum charset_option option = ddl->default_charset.option;
    if (of_database && (option == CHARSET_OF_DATABASE ||
                        (option == CHARSET_UNSAID && ddl->kind == DDL_CREATE_DATABASE)))
        ddl->default_charset = (struct charset_clause){ CHARSET_NAMED, logged->server_charset };
    /* The copy of a temporary table has that table's default, which the text leaves out. */
    if (logged->copies_temporary && option == CHARSET_UNSAID)
        ddl->default_charset = (struct charset_clause){ CHARSET_NAMED, nullptr };
    if (logged->took_effect && (ddl->kind == DDL_CREATE_TABLE || ddl->kind == DDL_CREATE_DATABASE))
        ddl->conditional = false;
    /* The servers write the word TEMPORARY into a CREATE or DROP that is about such a table. */
    ddl->maybe_temporary = logged->maybe_temporary &&
                           (ddl->kind == DDL_ALTER_TABLE || ddl->kind == DDL_RENAME_TABLES ||
                            ddl->kind == DDL_TRUNCATE || ddl->like.name);
    if (ddl->maybe_temporary || (logged->failed && ddl->kind != DDL_DML) ||
        (logged->origin_unknown && origin_matters(logged, ddl)))
        ddl->understood = false;
    return ddl;
}

bool ddl_changes_definitions(const struct ddl *ddl)
{
    switch (ddl->kind) {
    case DDL_OTHER:
    case DDL_TRUNCATE:
    case DDL_USE:
    case DDL_DML:
        return false;
    case DDL_ALTER_TABLE:
        return !ddl->understood || ddl->clause_count || ddl->renamed.name || ddl->partner ||
               ddl->engine || ddl->lists_members || ddl->default_charset.option ||
               ddl->converted_charset.option;
    default:
        return true;
    }
}
