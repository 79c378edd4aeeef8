#include "core/schema/parser.h"

#include <stdlib.h>
#include <strings.h>

#include "core/binlog/utf8.h"

enum { MAX_CLAUSES = 2 * TABLE_MAX_COLUMNS, MAX_NAME_BYTES = 1024 };

void parser_skip_rest(struct parser *parser)
{
    parser->lexer = lexer_start(bytes_of_text(""), parser->lexer.dialect);
}

void parser_fail(struct parser *parser)
{
    parser->failed = true;
    parser_skip_rest(parser);
}

bool parser_at_end(const struct parser *parser)
{
    return parser->lexer.token.kind == TOKEN_END || parser_sees_any(parser, ";");
}

bool parser_accept(struct parser *parser, const char *words)
{
    return lexer_accept(&parser->lexer, words);
}

bool parser_sees_any(const struct parser *parser, const char *words)
{
    return token_is_among(&parser->lexer.token, words);
}

bool parser_accept_any(struct parser *parser, const char *words)
{
    if (!parser_sees_any(parser, words))
        return false;
    lexer_advance(&parser->lexer);
    return true;
}

void parser_expect(struct parser *parser, const char *words)
{
    if (!parser_accept(parser, words))
        parser_fail(parser);
}

void parser_skip(struct parser *parser)
{
    size_t depth = 0;
    do {
        if (parser->lexer.token.kind == TOKEN_END) {
            parser_fail(parser);
            return;
        }
        if (parser_sees_any(parser, "("))
            depth++;
        else if (depth && parser_sees_any(parser, ")"))
            depth--;
        lexer_advance(&parser->lexer);
    } while (depth);
}

bool parser_at_item_end(const struct parser *parser)
{
    return parser_at_end(parser) || parser_sees_any(parser, ", )");
}

void parser_skip_item(struct parser *parser)
{
    while (!parser_at_item_end(parser))
        parser_skip(parser);
}

static const char *take_text(struct parser *parser)
{
    const struct token *token = &parser->lexer.token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_SYMBOL ||
        token->text.size > MAX_NAME_BYTES || !utf8_is_valid(token->text)) {
        parser_fail(parser);
        return "";
    }
    const char *text = (const char *)lexer_value(&parser->lexer, parser->arena).data;
    lexer_advance(&parser->lexer);
    return text;
}

const char *parser_name(struct parser *parser)
{
    if (parser->lexer.token.kind == TOKEN_STRING)
        parser_fail(parser);
    return take_text(parser);
}

const char *parser_column_name(struct parser *parser)
{
    const char *name = parser_name(parser);
    while (parser_accept(parser, "."))
        name = parser_name(parser);
    return name;
}

const char *parser_database_name(struct parser *parser)
{
    const char *name = parser_name(parser);
    return parser->lexer.dialect->folds_names ? name_fold(name, parser->arena) : name;
}

struct table_name parser_table_name(struct parser *parser)
{
    parser_accept(parser, ".");
    struct table_name table = { .db = parser->db, .name = parser_database_name(parser) };
    if (!lexer_sees(&parser->lexer, ". *") && parser_accept(parser, ".")) {
        table.db = table.name;
        table.name = parser_database_name(parser);
    }
    return table;
}

uint32_t parser_number(struct parser *parser)
{
    char *end = nullptr;
    unsigned long long number = strtoull(parser_name(parser), &end, 10);
    if (*end || number > UINT32_MAX)
        parser_fail(parser);
    return parser->failed ? 0 : (uint32_t)number;
}

static void read_collation(struct parser *parser, struct charset_clause *clause)
{
    /* MariaDB's uca1400 collations fit any character set. */
    static const char generic[] = "uca1400_";
    if (parser_accept(parser, "DEFAULT"))
        return;
    const char *name = take_text(parser);
    if (clause->option == CHARSET_UNSAID && strncasecmp(name, generic, strlen(generic)) != 0)
        *clause = (struct charset_clause){ CHARSET_NAMED, charset_by_collation_name(name) };
}

bool parser_charset(struct parser *parser, struct charset_clause *clause)
{
    bool collation = parser_accept(parser, "COLLATE");
    if (!collation && !parser_accept(parser, "CHARSET") &&
        !parser_accept(parser, "CHARACTER SET") && !parser_accept(parser, "CHAR SET"))
        return false;
    parser_accept(parser, "=");
    if (collation)
        read_collation(parser, clause);
    else if (parser_accept(parser, "DEFAULT"))
        *clause = (struct charset_clause){ .option = CHARSET_OF_DATABASE };
    else
        *clause = (struct charset_clause){ CHARSET_NAMED, charset_by_name(take_text(parser)) };
    return true;
}

void *parser_extend(struct parser *parser, void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *larger = arena_new(parser->arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

void parser_add_table(struct parser *parser, struct table_name table)
{
    struct ddl *ddl = parser->ddl;
    if (parser->failed)
        return;
    ddl->tables = parser_extend(parser, ddl->tables, ddl->table_count, sizeof table);
    ddl->tables[ddl->table_count++] = table;
}

void parser_add_clause(struct parser *parser, const struct clause *clause)
{
    struct ddl *ddl = parser->ddl;
    if (ddl->clause_count == MAX_CLAUSES)
        parser_fail(parser);
    if (parser->failed)
        return;
    ddl->clauses = parser_extend(parser, ddl->clauses, ddl->clause_count, sizeof *clause);
    ddl->clauses[ddl->clause_count++] = *clause;
}
