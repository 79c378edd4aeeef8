/* From a word that announces a secret to the end of its statement, every literal goes unless it is
 * known to be harmless, and so does every comment. That also holds inside a routine's body. */
#include "core/schema/secrets.h"

#include <strings.h>

#include "core/base/buffer.h"
#include "core/base/memory.h"

static const char replacement[] = "'<secret>'";

/* A string after one of these is an account, a plugin or a setting. */
static const char harmless_after[] =
    "@ , USER WITH VIA OR FOR TO HOST DATABASE SOCKET WRAPPER OWNER";
static const char *const announcements[] = {
    "IDENTIFIED BY",
    "IDENTIFIED WITH",
    "IDENTIFIED VIA",
    "IDENTIFIED AS",
    "SET PASSWORD",
    "CREATE SERVER",
    "REPLACE SERVER",
    "ALTER SERVER",
    "CHANGE MASTER",
    "CHANGE REPLICATION",
    "START SLAVE",
    "START REPLICA",
    "START GROUP_REPLICATION",
    "PASSWORD FOR",
    ", PASSWORD =",
    "= PASSWORD (",
};
/* Table options of FEDERATED, CONNECT and Spider. */
static const char connection_options[] = "CONNECTION OPTION_LIST REMOTE_PASSWORD";
/* In a string: a statement to prepare, or Spider's settings in a comment. */
static const char *const telltales[] = { "identified by", "identified with", "identified via",
                                         "set password",  "password \"",     "password \\\"",
                                         "password ''",   "password '" };
static const char *const account_tables[] = { "user", "global_priv", "servers", "password_history",
                                              "slave_master_info" };

struct redaction {
    struct lexer lexer;
    struct token previous; /* an equals sign does not count */
    bool after_equals;
    bool announced;
    bool writes_accounts;
    bool defines_table; /* so its defaults and labels are data */
    struct buffer out;
    const uint8_t *copied; /* all before it is in `out`, or left out */
};

static bool writes_account_table(const struct ddl *ddl)
{
    for (size_t i = 0; i < ddl->table_count; i++)
        for (size_t t = 0; t < COUNT_OF(account_tables); t++)
            if (names_match(ddl->tables[i].db, "mysql") &&
                names_match(ddl->tables[i].name, account_tables[t]))
                return true;
    return false;
}

static bool announces_secret(const struct lexer *lexer)
{
    for (size_t i = 0; i < COUNT_OF(announcements); i++)
        if (lexer_sees(lexer, announcements[i]))
            return true;
    return false;
}

static bool holds_telltale(struct bytes text)
{
    /* The closing quote is no part of what the string says. */
    for (size_t at = 0; at + 1 < text.size; at++) {
        for (size_t i = 0; i < COUNT_OF(telltales); i++) {
            size_t size = strlen(telltales[i]);
            if (at + size < text.size &&
                strncasecmp((const char *)text.data + at, telltales[i], size) == 0)
                return true;
        }
    }
    return false;
}

static bool is_literal(const struct token *token)
{
    return token->kind == TOKEN_STRING ||
           (token->kind == TOKEN_WORD && bytes_start_with(token->text, "0x"));
}

static bool is_secret(const struct redaction *redaction)
{
    const struct token *token = &redaction->lexer.token;
    if (!is_literal(token))
        return false;
    if (redaction->writes_accounts)
        return true;
    if (!redaction->announced)
        return token_is_among(&redaction->previous, connection_options) ||
               ((!redaction->defines_table || token_is_among(&redaction->previous, "COMMENT")) &&
                holds_telltale(token->text));
    struct lexer ahead = redaction->lexer;
    lexer_advance(&ahead);
    return !token_is_among(&ahead.token, "@") &&
           (redaction->after_equals || !token_is_among(&redaction->previous, harmless_after));
}

static void replace(struct redaction *redaction, struct bytes part, const char *text)
{
    buffer_add(&redaction->out, redaction->copied, (size_t)(part.data - redaction->copied));
    buffer_add_text(&redaction->out, text);
    redaction->copied = part.data + part.size;
}

static bool is_blank(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] > ' ')
            return false;
    return true;
}

static void step(struct redaction *redaction)
{
    struct lexer *lexer = &redaction->lexer;
    struct token token = lexer->token;
    if (token_is_among(&token, ";"))
        redaction->announced = false;
    else if (announces_secret(lexer))
        redaction->announced = true;
    if (is_secret(redaction))
        replace(redaction, token.text, replacement);
    redaction->after_equals = token_is_among(&token, "=");
    if (!redaction->after_equals)
        redaction->previous = token;
    const uint8_t *end = lexer->rest.data;
    bool versioned = lexer->in_versioned_comment;
    lexer_advance(lexer);
    struct bytes gap = bytes_of(end, (size_t)(lexer->token.text.data - end));
    if (redaction->announced && versioned == lexer->in_versioned_comment && !is_blank(gap))
        replace(redaction, gap, " ");
}

struct bytes secrets_remove(struct bytes sql, const struct dialect *dialect, const struct ddl *ddl,
                            struct arena *arena)
{
    struct redaction redaction = { .lexer = lexer_start(sql, dialect),
                                   .writes_accounts = writes_account_table(ddl),
                                   .defines_table = ddl->kind == DDL_CREATE_TABLE ||
                                                    ddl->kind == DDL_ALTER_TABLE,
                                   .copied = sql.data };
    if (ddl->kind == DDL_DML && !redaction.writes_accounts)
        return sql;
    while (redaction.lexer.token.kind != TOKEN_END)
        step(&redaction);
    if (redaction.copied == sql.data)
        return sql;
    replace(&redaction, bytes_after(sql, sql.size), "");
    struct bytes clean = arena_copy(arena, buffer_bytes(&redaction.out));
    buffer_release(&redaction.out);
    return clean;
}
