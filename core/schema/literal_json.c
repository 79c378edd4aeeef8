/* A document's text is enough for most. But it loses the SQL types of members, and the server's
 * JSON parser can be off in the last digit of a DOUBLE; such documents are built by functions. */
#include <ctype.h>

#include "core/binlog/json_binary.h"
#include "core/schema/literal.h"

enum { SURELY_PARSED_SIZE = 15 };

static struct bytes token_at(struct bytes text, size_t at)
{
    size_t end = at + 1;
    if (text.data[at] == '"' || isupper(text.data[at]))
        end = json_string_end(text, at + (text.data[at] != '"')) + 1;
    else if (!strchr("{}[]:, ", text.data[at]))
        while (end < text.size && !strchr("}],", text.data[end]))
            end++;
    return bytes_of(text.data + at, (end < text.size ? end : text.size) - at);
}

static bool has(struct bytes token, char character)
{
    return memchr(token.data, character, token.size) != nullptr;
}

static bool is_double(struct bytes token)
{
    return (token.data[0] == '-' || isdigit(token.data[0])) && (has(token, '.') || has(token, 'e'));
}

static bool needs_functions(struct bytes text)
{
    for (size_t at = 0; at < text.size;) {
        struct bytes token = token_at(text, at);
        if (isupper(token.data[0]) ||
            (is_double(token) && (token.size > SURELY_PARSED_SIZE || has(token, 'e'))))
            return true;
        at += token.size;
    }
    return false;
}

static void add_between(struct buffer *out, const char *before, struct bytes text,
                        const char *after)
{
    buffer_add_text(out, before);
    buffer_add_bytes(out, text);
    buffer_add_text(out, after);
}

static void add_marked(struct buffer *out, struct bytes token)
{
    struct bytes text = bytes_of(token.data + 2, token.size - 3);
    switch (token.data[0]) {
    case JSON_MARK_DECIMAL:
        add_between(out, "", text, has(text, '.') ? "" : ".");
        break;
    case JSON_MARK_DATE:
        add_between(out, "DATE'", text, "'");
        break;
    case JSON_MARK_TIME:
        add_between(out, "TIME'", text, "'");
        break;
    case JSON_MARK_DATETIME:
        add_between(out, "TIMESTAMP'", text, "'");
        break;
    default:
        add_between(out, "x'", text, "'");
    }
}

static void add_string(struct buffer *out, struct bytes token)
{
    if (!has(token, '\\')) {
        sql_add_string(out, bytes_of(token.data + 1, token.size - 2));
        return;
    }
    buffer_add_text(out, "JSON_UNQUOTE(");
    sql_add_string(out, token);
    buffer_add_char(out, ')');
}

static void add_token(struct buffer *out, struct bytes token)
{
    uint8_t first = token.data[0];
    if (first == '{' || first == '[')
        buffer_add_text(out, first == '{' ? "JSON_OBJECT(" : "JSON_ARRAY(");
    else if (first == '}' || first == ']')
        buffer_add_char(out, ')');
    else if (first == ':')
        buffer_add_char(out, ',');
    else if (first == '"')
        add_string(out, token);
    else if (isupper(first))
        add_marked(out, token);
    else
        add_between(out, "", token, is_double(token) && !has(token, 'e') ? "e0" : "");
}

void sql_add_document(struct buffer *out, const struct value *value)
{
    struct buffer typed = {};
    struct bytes text = value->bytes;
    if (value->origin && json_origin_print(&typed, value->origin))
        text = buffer_bytes(&typed);
    buffer_add_text(out, "CAST(");
    if (needs_functions(text)) {
        for (size_t at = 0; at < text.size;) {
            struct bytes token = token_at(text, at);
            add_token(out, token);
            at += token.size;
        }
    } else {
        sql_add_string(out, text);
    }
    buffer_add_text(out, " AS JSON)");
    buffer_release(&typed);
}
