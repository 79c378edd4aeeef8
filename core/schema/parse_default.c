/* The value that a new column has in the rows that were there before it. Only the plainest defaults
 * are read: any other depends on how the server converts it. */
#include <ctype.h>
#include <stdlib.h>

#include "core/schema/parser.h"

static constexpr uint64_t MODE_EMPTY_STRING_IS_NULL = UINT64_C(1) << 32U; /* MariaDB's */

enum { MOST_DIGITS = 18 };

static struct value integer_of(const struct field *field, int64_t number)
{
    return (struct value){ .kind = field->is_unsigned ? VALUE_UINT : VALUE_INT, .integer = number };
}

static bool is_short_text(const struct field *field)
{
    return field->type == COLUMN_CHAR || field->type == COLUMN_VARCHAR;
}

static struct value read_integer(const struct field *field, const char *text, bool negative)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS || text[digits])
        return (struct value){};
    int64_t number = strtoll(text, nullptr, 10);
    return integer_of(field, negative ? -number : number);
}

/* These characters are the same in every character set, and no type trims them. */
static struct value read_text(struct bytes text, const struct dialect *dialect)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (!isascii(byte) || !(isalnum(byte) || byte == '-' || byte == '_'))
            return (struct value){};
    }
    if (text.size == 0 && dialect->mariadb && (dialect->sql_mode & MODE_EMPTY_STRING_IS_NULL))
        return (struct value){};
    return (struct value){ .kind = VALUE_TEXT, .bytes = text };
}

static struct value read_default(struct lexer lexer, const struct field *field, struct arena *arena)
{
    bool negative = lexer_accept(&lexer, "-");
    struct lexer literal = lexer;
    enum token_kind kind = literal.token.kind;
    lexer_advance(&lexer);
    if ((kind != TOKEN_WORD && kind != TOKEN_STRING) || lexer.token.kind == TOKEN_STRING ||
        token_is_among(&lexer.token, "."))
        return (struct value){};
    if (lexer_sees(&literal, "NULL"))
        return (struct value){ .kind = VALUE_NULL };
    if (field_is_integer(field) && !negative && token_is_among(&literal.token, "TRUE FALSE"))
        return integer_of(field, lexer_sees(&literal, "TRUE"));
    struct bytes text = lexer_value(&literal, arena);
    if (field_is_integer(field) && strlen((const char *)text.data) == text.size)
        return read_integer(field, (const char *)text.data, negative);
    if (is_short_text(field) && kind == TOKEN_STRING && !negative)
        return read_text(text, lexer.dialect);
    return (struct value){};
}

struct value parse_fill(struct parser *parser, const struct field *field,
                        const struct lexer *after_default)
{
    if (field->role != FIELD_PLAIN || field->auto_increment)
        return (struct value){};
    if (after_default)
        return read_default(*after_default, field, parser->arena);
    if (field->nullable)
        return (struct value){ .kind = VALUE_NULL };
    if (is_short_text(field))
        return (struct value){ .kind = VALUE_TEXT, .bytes = bytes_of_text("") };
    return field_is_integer(field) ? integer_of(field, 0) : (struct value){};
}
