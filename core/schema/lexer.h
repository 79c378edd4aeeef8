/* Splits UTF-8 SQL into tokens as the server would. A lexer is plain data: copy it to look ahead.
 */
#pragma once

#include "core/base/arena.h"
#include "core/binlog/charset.h"

enum {
    MODE_REAL_AS_FLOAT = 1U << 0U,
    MODE_ANSI_QUOTES = 1U << 2U,
    MODE_ORACLE = 1U << 9U,
    MODE_MSSQL = 1U << 10U,
    MODE_MAXDB = 1U << 12U,
    MODE_NO_BACKSLASH_ESCAPES = 1U << 20U,
};

enum author {
    AUTHOR_PERSON,
    AUTHOR_SERVER, /* SHOW CREATE TABLE, which prints ? for a four-byte character in a label */
    AUTHOR_ROWTAP,
};

/* The settings that decide what a statement means. */
struct dialect {
    uint64_t sql_mode;
    uint32_t version; /* 80402, 101119 */
    bool mariadb;
    bool folds_names;         /* names of tables and databases are kept in lower case */
    bool timestamps_not_null; /* explicit_defaults_for_timestamp is off */
    /* The connection's, which strings pass through; NULL for one that changes none. */
    const struct charset *strings;
    enum author author;
};

enum token_kind {
    TOKEN_END,
    TOKEN_WORD, /* a keyword, a bare name or digits */
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_SYMBOL, /* one byte */
};

struct token {
    enum token_kind kind;
    struct bytes text; /* as written, with its quotes */
};

struct lexer {
    const struct dialect *dialect;
    struct bytes rest;
    struct token token;
    bool in_versioned_comment;
};

/* At the first token. */
struct lexer lexer_start(struct bytes sql, const struct dialect *dialect);
void lexer_advance(struct lexer *lexer);
/* Moves over these keywords and symbols, separated by spaces, if all of them come next. */
bool lexer_accept(struct lexer *lexer, const char *words);
bool lexer_sees(const struct lexer *lexer, const char *words);
/* Whether the token is one of these keywords and symbols, separated by spaces. */
bool token_is_among(const struct token *token, const char *words);
/* The token without its quotes and escapes, and with a NUL after it. */
struct bytes lexer_value(const struct lexer *lexer, struct arena *arena);
