#include "core/rules/expression_tokens.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/rules/comparand.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum { LONGEST_NUMBER = 600 };

static struct expression_token broken(const char *text, const char *how)
{
    return (struct expression_token){ TOKEN_BROKEN, bytes_of(text, 1), bytes_of_text(how) };
}

static struct expression_token plain(enum token_kind kind, const char *text, size_t size,
                                     struct arena *arena)
{
    struct bytes source = bytes_of(text, size);
    return (struct expression_token){ kind, source, arena_copy(arena, source) };
}

static size_t word_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || (text[size] && strchr("_$@", text[size])) ||
           (unsigned char)text[size] >= 0x80)
        size++;
    return size;
}

/* As in MySQL, \% and \_ keep their backslash, for LIKE. */
static void add_escaped(struct buffer *value, char character)
{
    static const char escapes[] = "0bnrtZ";
    static const char meanings[] = "\0\b\n\r\t\x1a";
    const char *escape = strchr(escapes, character);
    if (character == '%' || character == '_')
        buffer_add_char(value, '\\');
    buffer_add(value, escape ? &meanings[escape - escapes] : &character, 1);
}

static struct expression_token read_quoted(const char *text, struct arena *arena)
{
    char quote = *text;
    struct buffer value = {};
    struct expression_token token = broken(text, "this quote is not closed");
    for (const char *next = text + 1; *next; next++) {
        if (*next == '\\' && next[1] && quote != '`') {
            add_escaped(&value, *++next);
        } else if (*next == quote && next[1] == quote) {
            buffer_add_char(&value, *++next);
        } else if (*next == quote) {
            token.kind = quote == '`' ? TOKEN_QUOTED_NAME : TOKEN_STRING;
            token.source = bytes_of(text, (size_t)(next + 1 - text));
            token.value = arena_copy(arena, buffer_bytes(&value));
            break;
        } else {
            buffer_add_char(&value, *next);
        }
    }
    buffer_release(&value);
    return token;
}

/* 0xCAFE or x'CAFE' */
static struct expression_token read_hex(const char *text, struct arena *arena)
{
    const char *digits = text + 2;
    size_t count = strspn(digits, HEX_DIGITS);
    bool is_quoted = text[1] == '\'';
    if (count % 2 != 0 || (is_quoted ? digits[count] != '\'' : word_size(digits) != count))
        return broken(text, "bytes take two hexadecimal digits each");
    uint8_t *bytes = arena_new(arena, count / 2 + 1, 1);
    for (size_t i = 0; i < count / 2; i++)
        bytes[i] =
            (uint8_t)strtoul((char[]){ digits[2 * i], digits[2 * i + 1], '\0' }, nullptr, 16);
    return (struct expression_token){ TOKEN_HEX, bytes_of(text, 2 + count + is_quoted),
                                      bytes_of(bytes, count / 2) };
}

static size_t symbol_size(const char *text)
{
    static const char *const symbols[] = { "<=>", "<=", ">=", "<>", "!=", "==", "&&", "||" };
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (strncmp(text, symbols[i], strlen(symbols[i])) == 0)
            return strlen(symbols[i]);
    return 1;
}

static bool starts_with_curly_quote(const char *text)
{
    return strncmp(text, "\xE2\x80", 2) == 0 && text[2] && strchr("\x98\x99\x9C\x9D", text[2]);
}

struct expression_token expression_token_read(const char *text, struct arena *arena)
{
    text += strspn(text, " \t\r\n");
    if (!*text)
        return plain(TOKEN_END, text, 0, arena);
    if (strchr("'\"`", *text))
        return read_quoted(text, arena);
    if (starts_with_curly_quote(text))
        return broken(text, "this is a curly quote, where a straight one is needed");
    if (strncmp(text, "0x", 2) == 0 || ((*text == 'x' || *text == 'X') && text[1] == '\''))
        return read_hex(text, arena);

    size_t number = comparand_number_size(bytes_of(text, strnlen(text, LONGEST_NUMBER)));
    if (number > 0 && text[number] && strchr("-:/", text[number]) &&
        isdigit((unsigned char)text[number + 1]))
        return broken(text, "a date or a time needs quotes, and there is no arithmetic");
    if (number > 0 && word_size(text + number) == 0)
        return plain(TOKEN_NUMBER, text, number, arena);
    if (word_size(text) > 0)
        return plain(TOKEN_WORD, text, word_size(text), arena);
    return plain(TOKEN_SYMBOL, text, symbol_size(text), arena);
}
