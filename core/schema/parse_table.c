/* CREATE TABLE and ALTER TABLE, and the statements on indexes that stand for an ALTER. */
#include "core/schema/parser.h"

static void add_plain_clause(struct parser *parser, enum clause_kind kind)
{
    parser_add_clause(parser, &(struct clause){ .kind = kind });
}

static void skip_wait(struct parser *parser)
{
    if (parser_accept(parser, "WAIT"))
        parser_skip(parser);
    parser_accept(parser, "NOWAIT");
}

/* After the opening parenthesis. */
static void read_members(struct parser *parser)
{
    struct ddl *ddl = parser->ddl;
    ddl->lists_members = true;
    while (!parser->failed && !parser_accept(parser, ")")) {
        ddl->members = parser_extend(parser, ddl->members, ddl->member_count, sizeof *ddl->members);
        ddl->members[ddl->member_count++] = parser_table_name(parser);
        parser_accept(parser, ",");
    }
}

static void read_option(struct parser *parser)
{
    struct ddl *ddl = parser->ddl;
    if (parser_charset(parser, &ddl->default_charset))
        return;
    if (parser_accept(parser, "WITH SYSTEM VERSIONING")) {
        add_plain_clause(parser, CLAUSE_ADD_VERSIONING);
    } else if (parser_accept(parser, "ENGINE")) {
        parser_accept(parser, "=");
        ddl->engine = engine_by_name((const char *)lexer_value(&parser->lexer, parser->arena).data);
        ddl->changes_rows |= ddl->kind == DDL_ALTER_TABLE && ddl->engine->blind_spot;
    } else if (parser_accept(parser, "UNION = (") || parser_accept(parser, "UNION (")) {
        read_members(parser);
    } else if (parser_accept(parser, "PARTITION BY")) {
        parser_skip_rest(parser);
    } else {
        parser_accept(parser, "=");
        parser_skip(parser);
    }
}

/* After the opening parenthesis. */
static void read_elements(struct parser *parser, bool conditional)
{
    do {
        if (!parse_constraint(parser))
            parse_field(parser,
                        (struct clause){ .kind = CLAUSE_ADD_FIELD, .conditional = conditional });
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

/* Whether a query follows, which gives the table columns and rows that the text does not show. */
static bool has_query(struct lexer ahead)
{
    size_t depth = 0;
    for (; ahead.token.kind != TOKEN_END; lexer_advance(&ahead)) {
        if (token_is_among(&ahead.token, ";"))
            return false;
        if (token_is_among(&ahead.token, depth ? "SELECT TABLE" : "SELECT TABLE VALUES"))
            return true;
        if (token_is_among(&ahead.token, "("))
            depth++;
        else if (depth && token_is_among(&ahead.token, ")"))
            depth--;
    }
    return false;
}

void parse_create_table(struct parser *parser)
{
    struct ddl *ddl = parser->ddl;
    ddl->kind = DDL_CREATE_TABLE;
    ddl->conditional = parser_accept(parser, "IF NOT EXISTS");
    parser_add_table(parser, parser_table_name(parser));
    if (parser_accept(parser, "LIKE") || parser_accept(parser, "( LIKE")) {
        ddl->like = parser_table_name(parser);
        return;
    }
    ddl->changes_rows = has_query(parser->lexer);
    if (ddl->changes_rows || !parser_accept(parser, "(")) {
        parser_fail(parser);
        return;
    }
    read_elements(parser, false);
    while (!parser_at_end(parser))
        read_option(parser);
}

/* To the log, a sequence is a table of these columns. */
void parse_create_sequence(struct parser *parser)
{
    static const char columns[] =
        "next_not_cached_value BIGINT NOT NULL, minimum_value BIGINT NOT NULL,"
        "maximum_value BIGINT NOT NULL, start_value BIGINT NOT NULL, increment BIGINT NOT NULL,"
        "cache_size BIGINT UNSIGNED NOT NULL, cycle_option TINYINT UNSIGNED NOT NULL,"
        "cycle_count BIGINT NOT NULL)";
    parser->ddl->kind = DDL_CREATE_TABLE;
    parser->ddl->conditional = parser_accept(parser, "IF NOT EXISTS");
    parser_add_table(parser, parser_table_name(parser));
    while (!parser_at_end(parser) && !parser_sees_any(parser, "AS"))
        parser_skip(parser);
    if (!parser_at_end(parser)) {
        parser_fail(parser); /* another type of number */
        return;
    }
    parser->lexer = lexer_start(bytes_of_text(columns), parser->lexer.dialect);
    read_elements(parser, false);
}

static void read_add(struct parser *parser)
{
    if (parser_accept(parser, "PARTITION")) {
        parser_skip_rest(parser);
    } else if (parser_accept(parser, "SYSTEM VERSIONING")) {
        add_plain_clause(parser, CLAUSE_ADD_VERSIONING);
    } else if (parser_accept(parser, "COLUMN") || !parse_constraint(parser)) {
        bool conditional = parser_accept(parser, "IF NOT EXISTS");
        if (parser_accept(parser, "("))
            read_elements(parser, conditional);
        else
            parse_field(parser,
                        (struct clause){ .kind = CLAUSE_ADD_FIELD, .conditional = conditional });
    }
}

static void read_dropped(struct parser *parser, enum clause_kind kind)
{
    struct clause clause = { .kind = kind, .conditional = parser_accept(parser, "IF EXISTS") };
    clause.name = parser_column_name(parser);
    parser_accept_any(parser, "RESTRICT CASCADE");
    parser_add_clause(parser, &clause);
}

static void read_drop(struct parser *parser)
{
    if (parser_accept(parser, "PARTITION")) {
        parser->ddl->changes_rows = true;
        parser_skip_rest(parser);
    } else if (parser_accept(parser, "PRIMARY KEY")) {
        parser_add_clause(parser, &(struct clause){ .kind = CLAUSE_DROP_INDEX, .name = "PRIMARY" });
    } else if (parser_accept(parser, "SYSTEM VERSIONING")) {
        add_plain_clause(parser, CLAUSE_DROP_VERSIONING);
    } else if (parser_accept(parser, "CHECK") || parser_accept(parser, "PERIOD FOR") ||
               parser_accept(parser, "PERIOD IF")) {
        parser_skip_item(parser);
    } else if (parser_accept_any(parser, "INDEX KEY")) {
        read_dropped(parser, CLAUSE_DROP_INDEX);
    } else if (parser_accept(parser, "FOREIGN KEY")) {
        read_dropped(parser, CLAUSE_DROP_REFERENCE);
    } else if (parser_accept(parser, "CONSTRAINT")) {
        read_dropped(parser, CLAUSE_DROP_CONSTRAINT);
    } else {
        parser_accept(parser, "COLUMN");
        read_dropped(parser, CLAUSE_DROP_FIELD);
    }
}

static void read_change(struct parser *parser, bool renames)
{
    parser_accept(parser, "COLUMN");
    struct clause clause = { .kind = CLAUSE_CHANGE_FIELD,
                             .conditional = parser_accept(parser, "IF EXISTS") };
    if (renames)
        clause.name = parser_column_name(parser);
    parse_field(parser, clause);
}

static void read_rename(struct parser *parser)
{
    bool column = parser_accept(parser, "COLUMN");
    if (!column && !parser_accept_any(parser, "INDEX KEY")) {
        parser_accept_any(parser, "TO AS =");
        struct table_name renamed = parser_table_name(parser);
        if (!parser->failed)
            parser->ddl->renamed = renamed;
        return;
    }
    struct clause clause = { .kind = column ? CLAUSE_RENAME_FIELD : CLAUSE_RENAME_INDEX,
                             .conditional = parser_accept(parser, "IF EXISTS") };
    clause.name = parser_name(parser);
    parser_expect(parser, "TO");
    clause.new_name = parser_name(parser);
    parser_add_clause(parser, &clause);
}

/* Of all that this can set, only the generated key's visibility bears on later rows. */
static void read_alter_column(struct parser *parser)
{
    parser_accept(parser, "COLUMN");
    const char *name = (const char *)lexer_value(&parser->lexer, parser->arena).data;
    parser_skip(parser);
    struct clause clause = { .kind = CLAUSE_SET_VISIBILITY,
                             .name = GENERATED_KEY_NAME,
                             .field.invisible = parser_accept(parser, "SET INVISIBLE") };
    if (names_match(name, clause.name) &&
        (clause.field.invisible || parser_accept(parser, "SET VISIBLE")))
        parser_add_clause(parser, &clause);
    parser_skip_item(parser);
}

static void read_partner(struct parser *parser, enum partner_role role)
{
    struct ddl *ddl = parser->ddl;
    while (!parser->failed && !parser_accept(parser, "TABLE"))
        parser_skip(parser);
    ddl->other = parser_table_name(parser);
    ddl->partner = parser->failed ? PARTNER_NONE : role;
    ddl->changes_rows = true;
}

/* The server drops the rows whose values the new lists leave out. Ranges must cover as much. */
static bool reorganizes_lists(struct lexer ahead)
{
    if (!lexer_accept(&ahead, "REORGANIZE"))
        return false;
    while (ahead.token.kind != TOKEN_END && !lexer_sees(&ahead, "VALUES IN"))
        lexer_advance(&ahead);
    return ahead.token.kind != TOKEN_END;
}

/* These take the rest of the statement, commas and all. */
static bool read_final_clause(struct parser *parser)
{
    if (parser_accept(parser, "EXCHANGE PARTITION"))
        read_partner(parser, PARTNER_EXCHANGED);
    else if (parser_accept(parser, "CONVERT PARTITION"))
        read_partner(parser, PARTNER_CREATED);
    else if (lexer_sees(&parser->lexer, "CONVERT TABLE"))
        read_partner(parser, PARTNER_ABSORBED);
    else if (parser_sees_any(parser, "TRUNCATE DISCARD IMPORT") || reorganizes_lists(parser->lexer))
        parser->ddl->changes_rows = true;
    else if (!parser_sees_any(parser, "ORDER COALESCE REORGANIZE ANALYZE CHECK OPTIMIZE REBUILD "
                                      "REPAIR"))
        return false;
    parser_skip_rest(parser);
    return true;
}

static void read_alter_clause(struct parser *parser)
{
    if (parser_accept(parser, "ADD")) {
        read_add(parser);
    } else if (parser_accept(parser, "DROP")) {
        read_drop(parser);
    } else if (parser_accept(parser, "CHANGE")) {
        read_change(parser, true);
    } else if (parser_accept(parser, "MODIFY")) {
        read_change(parser, false);
    } else if (parser_accept(parser, "RENAME")) {
        read_rename(parser);
    } else if (parser_accept(parser, "ALTER")) {
        parser->ddl->alters_defaults = parser->ddl->sets_options = true;
        read_alter_column(parser);
    } else if (parser_accept(parser, "CONVERT TO")) {
        while (parser_charset(parser, &parser->ddl->converted_charset))
            parser->ddl->sets_options = true;
    } else if (parser_accept_any(parser, "ENABLE DISABLE ALGORITHM LOCK")) {
        parser_accept(parser, "=");
        parser->ddl->remakes_indexes |= parser_sees_any(parser, "COPY");
        parser_skip(parser);
    } else if (!read_final_clause(parser)) {
        parser->ddl->sets_options = true;
        read_option(parser);
    }
}

void parse_alter_table(struct parser *parser)
{
    parser->ddl->kind = DDL_ALTER_TABLE;
    parser->ddl->conditional = parser_accept(parser, "IF EXISTS");
    parser_add_table(parser, parser_table_name(parser));
    skip_wait(parser);
    while (!parser_at_end(parser))
        if (!parser_accept(parser, ","))
            read_alter_clause(parser);
}

void parse_create_index(struct parser *parser, bool unique)
{
    struct clause clause = { .kind = CLAUSE_ADD_INDEX,
                             .conditional = parser_accept(parser, "IF NOT EXISTS"),
                             .index.unique = unique };
    parser->ddl->kind = DDL_ALTER_TABLE;
    clause.index.name = parser_name(parser);
    while (!parser->failed && !parser_accept(parser, "ON")) {
        clause.index.hash = parser->lexer.dialect->mariadb && parser_sees_any(parser, "HASH");
        parser_skip(parser);
    }
    parser_add_table(parser, parser_table_name(parser));
    parse_index_parts(parser, &clause.index);
    if (parser->ddl->or_replace)
        parser_add_clause(parser, &(struct clause){ .kind = CLAUSE_DROP_INDEX,
                                                    .conditional = true,
                                                    .name = clause.index.name });
    parser_add_clause(parser, &clause);
}

void parse_drop_index(struct parser *parser)
{
    parser->ddl->kind = DDL_ALTER_TABLE;
    read_dropped(parser, CLAUSE_DROP_INDEX);
    parser_expect(parser, "ON");
    parser_add_table(parser, parser_table_name(parser));
}
