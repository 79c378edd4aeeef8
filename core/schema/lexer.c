#include "core/schema/lexer.h"

#include <strings.h>

enum {
    LONGEST_VERSION_DIGITS = 6,
    SHORTEST_VERSION_DIGITS = 5,
    /* MariaDB skips comments that are meant for these versions of MySQL. */
    FIRST_FOREIGN_VERSION = 50700,
    LAST_FOREIGN_VERSION = 99999,
};

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_word_byte(uint8_t byte)
{
    uint8_t lower = byte | 0x20U;
    return (lower >= 'a' && lower <= 'z') || is_digit(byte) || byte == '_' || byte == '$' ||
           byte >= 0x80;
}

static void skip(struct lexer *lexer, size_t count)
{
    lexer->rest = bytes_after(lexer->rest, count);
}

static void skip_past(struct lexer *lexer, const char *end)
{
    const uint8_t *found = memmem(lexer->rest.data, lexer->rest.size, end, strlen(end));
    skip(lexer, found ? (size_t)(found - lexer->rest.data) + strlen(end) : lexer->rest.size);
}

/* After the comment's opening: whether the server runs what it holds. */
static bool enter_versioned_comment(struct lexer *lexer)
{
    const struct dialect *dialect = lexer->dialect;
    bool for_mariadb = dialect->mariadb && bytes_start_with(lexer->rest, "M!");
    if (!for_mariadb && !bytes_start_with(lexer->rest, "!"))
        return false;
    skip(lexer, for_mariadb ? 2 : 1);
    uint32_t version = 0;
    size_t digits = 0;
    while (digits < LONGEST_VERSION_DIGITS && digits < lexer->rest.size &&
           is_digit(lexer->rest.data[digits]))
        version = version * 10 + (uint32_t)(lexer->rest.data[digits++] - '0');
    if (digits < SHORTEST_VERSION_DIGITS)
        return true;
    skip(lexer, digits);
    if (dialect->mariadb && !for_mariadb && version >= FIRST_FOREIGN_VERSION &&
        version <= LAST_FOREIGN_VERSION)
        return false;
    return version <= dialect->version;
}

static bool starts_line_comment(struct bytes text)
{
    return text.data[0] == '#' ||
           (bytes_start_with(text, "--") && (text.size == 2 || text.data[2] <= ' '));
}

static void skip_blanks(struct lexer *lexer)
{
    while (lexer->rest.size) {
        if (lexer->rest.data[0] <= ' ') {
            skip(lexer, 1);
        } else if (starts_line_comment(lexer->rest)) {
            skip_past(lexer, "\n");
        } else if (bytes_start_with(lexer->rest, "/*")) {
            skip(lexer, 2);
            if (enter_versioned_comment(lexer))
                lexer->in_versioned_comment = true;
            else
                skip_past(lexer, "*/");
        } else if (lexer->in_versioned_comment && bytes_start_with(lexer->rest, "*/")) {
            skip(lexer, 2);
            lexer->in_versioned_comment = false;
        } else {
            return;
        }
    }
}

static enum token_kind kind_starting_with(const struct dialect *dialect, uint8_t first)
{
    if (first == '`' || (first == '[' && dialect->mariadb && (dialect->sql_mode & MODE_MSSQL)))
        return TOKEN_QUOTED_NAME;
    if (first == '"' && (dialect->sql_mode & MODE_ANSI_QUOTES))
        return TOKEN_QUOTED_NAME;
    if (first == '"' || first == '\'')
        return TOKEN_STRING;
    return is_word_byte(first) ? TOKEN_WORD : TOKEN_SYMBOL;
}

static uint8_t closing_quote(struct bytes text)
{
    return text.data[0] == '[' ? ']' : text.data[0];
}

static bool has_escapes(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_STRING &&
           !(lexer->dialect->sql_mode & MODE_NO_BACKSLASH_ESCAPES);
}

static size_t quoted_size(struct bytes text, bool escapes)
{
    uint8_t quote = closing_quote(text);
    for (size_t i = 1; i + 1 < text.size; i++) {
        if (text.data[i] == quote && text.data[i + 1] != quote)
            return i + 1;
        if (text.data[i] == quote || (escapes && text.data[i] == '\\'))
            i++;
    }
    return text.size;
}

void lexer_advance(struct lexer *lexer)
{
    skip_blanks(lexer);
    struct bytes rest = lexer->rest;
    size_t size = rest.size ? 1 : 0;
    lexer->token.kind = size ? kind_starting_with(lexer->dialect, rest.data[0]) : TOKEN_END;
    if (lexer->token.kind == TOKEN_WORD) {
        while (size < rest.size && is_word_byte(rest.data[size]))
            size++;
    } else if (lexer->token.kind == TOKEN_STRING || lexer->token.kind == TOKEN_QUOTED_NAME) {
        size = quoted_size(rest, has_escapes(lexer));
    }
    lexer->token.text = bytes_of(rest.data, size);
    skip(lexer, size);
}

struct lexer lexer_start(struct bytes sql, const struct dialect *dialect)
{
    struct lexer lexer = { .dialect = dialect, .rest = sql.size ? sql : bytes_of_text("") };
    lexer_advance(&lexer);
    return lexer;
}

/* Compares the token with the first of the words, and moves on to the next. */
static bool match_word(const struct token *token, const char **words)
{
    const char *word = *words;
    size_t size = strcspn(word, " ");
    *words += word[size] ? size + 1 : size;
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) && token->text.size == size &&
           strncasecmp((const char *)token->text.data, word, size) == 0;
}

bool lexer_accept(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    while (*words) {
        if (!match_word(&ahead.token, &words))
            return false;
        lexer_advance(&ahead);
    }
    *lexer = ahead;
    return true;
}

bool lexer_sees(const struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;
    return lexer_accept(&ahead, words);
}

bool token_is_among(const struct token *token, const char *words)
{
    while (*words)
        if (match_word(token, &words))
            return true;
    return false;
}

static uint8_t unescape(uint8_t letter)
{
    static const char letters[] = "0bnrtZ";
    static const uint8_t meanings[] = { '\0', '\b', '\n', '\r', '\t', 0x1a };
    const char *found = memchr(letters, letter, sizeof meanings);
    return found ? meanings[found - letters] : letter;
}

struct bytes lexer_value(const struct lexer *lexer, struct arena *arena)
{
    struct bytes text = lexer->token.text;
    if (lexer->token.kind != TOKEN_STRING && lexer->token.kind != TOKEN_QUOTED_NAME)
        return arena_copy(arena, text);
    uint8_t *value = arena_take(arena, text.size);
    size_t size = 0;
    for (size_t i = 1; i + 1 < text.size; i++) {
        uint8_t byte = text.data[i];
        uint8_t next = text.data[i + 1];
        if (byte == closing_quote(text)) {
            i++;
        } else if (byte == '\\' && has_escapes(lexer) && next != '%' && next != '_') {
            byte = unescape(next);
            i++;
        }
        value[size++] = byte;
    }
    value[size] = '\0';
    return bytes_of(value, size);
}
