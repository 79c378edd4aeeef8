/* Which tables a statement that was logged as text can change. */
#include "core/schema/parser.h"

/* What may stand before a parenthesis without being a stored function, which can write anywhere. */
static const char harmless_calls[] =
    "VALUES VALUE IN AND OR NOT XOR EXISTS ROW FROM JOIN ON USING WHERE SET SELECT AS BY WHEN THEN "
    "ELSE CASE LIKE BETWEEN UNION ALL ANY SOME DISTINCT HAVING PARTITION OVER INDEX KEY UPDATE "
    "INTERVAL DIV MOD DEFAULT BINARY CHAR DECIMAL DATETIME CAST CONVERT NAME_CONST IF IFNULL "
    "NULLIF ISNULL COALESCE GREATEST LEAST COUNT SUM MIN MAX AVG GROUP_CONCAT ROW_NUMBER ABS CEIL "
    "CEILING FLOOR ROUND TRUNCATE POW POWER SQRT EXP LOG SIGN RAND CRC32 CONV CONCAT CONCAT_WS "
    "REPEAT REPLACE INSERT LEFT RIGHT MID SUBSTR SUBSTRING SUBSTRING_INDEX LOWER UPPER LCASE UCASE "
    "TRIM LTRIM RTRIM LPAD RPAD REVERSE SPACE LENGTH CHAR_LENGTH LOCATE INSTR FIELD ELT "
    "FIND_IN_SET FORMAT ASCII HEX UNHEX MD5 SHA1 SHA2 TO_BASE64 FROM_BASE64 REGEXP_REPLACE UUID "
    "INET_ATON INET_NTOA LAST_INSERT_ID NOW CURDATE CURTIME CURRENT_DATE CURRENT_TIME "
    "CURRENT_TIMESTAMP UTC_DATE UTC_TIMESTAMP UNIX_TIMESTAMP FROM_UNIXTIME DATE TIME TIMESTAMP "
    "YEAR MONTH DAY HOUR MINUTE SECOND EXTRACT DATE_ADD DATE_SUB ADDDATE SUBDATE DATEDIFF "
    "TIMESTAMPADD TIMESTAMPDIFF DATE_FORMAT STR_TO_DATE CONVERT_TZ JSON_OBJECT JSON_ARRAY JSON_SET "
    "JSON_INSERT JSON_REPLACE JSON_REMOVE JSON_EXTRACT JSON_UNQUOTE JSON_VALUE JSON_CONTAINS "
    "JSON_MERGE_PATCH JSON_ARRAY_APPEND POINT ST_GEOMFROMTEXT";

static bool may_call_stored_function(struct lexer lexer)
{
    bool qualified = false;
    while (lexer.token.kind != TOKEN_END) {
        struct token token = lexer.token;
        lexer_advance(&lexer);
        bool name = token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
        if (name && token_is_among(&lexer.token, "(") &&
            (qualified || !token_is_among(&token, harmless_calls)))
            return true;
        qualified = token_is_among(&token, ".");
    }
    return false;
}

/* Takes every table of a join for one that may change. */
static void read_joined_tables(struct parser *parser)
{
    bool table_next = true;
    while (!parser_at_end(parser) && !parser_sees_any(parser, "SET WHERE RETURNING")) {
        if (parser_accept(parser, "FOR JOIN") || parser_accept(parser, "FOR ORDER BY"))
            continue;
        if (parser_sees_any(parser, "ORDER LIMIT"))
            return;
        if (table_next && parser_sees_any(parser, "(")) {
            struct lexer inside = parser->lexer;
            lexer_advance(&inside);
            table_next = !token_is_among(&inside.token, "SELECT WITH");
            if (table_next)
                parser->lexer = inside;
        } else if (table_next) {
            parser_add_table(parser, parser_table_name(parser));
            table_next = false;
        } else {
            table_next = parser_sees_any(parser, ", JOIN STRAIGHT_JOIN");
            parser_skip(parser);
        }
    }
}

/* In a DELETE from several tables the first list may hold aliases; the second has the tables. */
static void read_delete(struct parser *parser)
{
    while (!parser->failed && !parser_accept(parser, "FROM"))
        parser_skip(parser);
    struct parser ahead = *parser;
    while (!parser_at_end(&ahead) && !parser_sees_any(&ahead, "USING JOIN WHERE"))
        parser_skip(&ahead);
    if (parser_accept(&ahead, "USING"))
        parser->lexer = ahead.lexer;
    read_joined_tables(parser);
}

static void read_target(struct parser *parser)
{
    parser_accept(parser, "INTO");
    parser_accept(parser, "TABLE");
    parser_add_table(parser, parser_table_name(parser));
}

bool parse_dml(struct parser *parser)
{
    struct token verb = parser->lexer.token;
    if (!parser_accept_any(parser, "INSERT REPLACE UPDATE DELETE LOAD SELECT DO CALL WITH ("))
        return false;
    parser->ddl->kind = DDL_DML;
    while (parser_accept_any(parser, "LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK IGNORE"))
        ;
    if (token_is_among(&verb, "INSERT REPLACE")) {
        read_target(parser);
    } else if (token_is_among(&verb, "LOAD")) {
        while (!parser->failed && !parser_sees_any(parser, "INTO"))
            parser_skip(parser);
        read_target(parser);
        while (!parser_at_end(parser) && !parser_sees_any(parser, "SET"))
            parser_skip(parser);
    } else if (token_is_among(&verb, "UPDATE")) {
        read_joined_tables(parser);
    } else if (token_is_among(&verb, "DELETE")) {
        read_delete(parser);
    }
    if (parser->ddl->table_count == 0 || may_call_stored_function(parser->lexer))
        parser_fail(parser);
    return true;
}
