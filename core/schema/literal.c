#include "core/schema/literal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "core/binlog/value_text.h"

static inline lanes mark_quotes(lanes block)
{
    return (lanes)((block == '\'') | (block == '`'));
}

static void add_quoted(struct buffer *out, struct bytes text, uint8_t quote)
{
    uint8_t *to = buffer_reserve(out, 2 * text.size + 2);
    *to++ = quote;
    if (lanes_mark_any(text, mark_quotes)) {
        for (size_t i = 0; i < text.size; i++) {
            *to = quote;
            to += text.data[i] == quote;
            *to++ = text.data[i];
        }
    } else if (text.size > 0) {
        to = mempcpy(to, text.data, text.size);
    }
    *to++ = quote;
    buffer_commit(out, to);
}

void sql_add_name(struct buffer *out, const char *name)
{
    add_quoted(out, bytes_of_text(name), '`');
}

void sql_add_table(struct buffer *out, const char *db, const char *name)
{
    sql_add_name(out, db);
    buffer_add_char(out, '.');
    sql_add_name(out, name);
}

/* `charset` may be NULL, for plain bytes. */
static void add_hex(struct buffer *out, const char *charset, struct bytes bytes)
{
    if (charset) {
        buffer_add_char(out, '_');
        buffer_add_text(out, charset);
        buffer_add_char(out, ' ');
    }
    buffer_add_text(out, "x'");
    text_add_hex(out, bytes);
    buffer_add_char(out, '\'');
}

/* A backslash depends on sql_mode, and a control character would act on a terminal. */
static inline lanes mark_unsafe(lanes block)
{
    return (lanes)((block < ' ') | (block == '\\') | (block == 0x7F));
}

static bool reads_plainly(struct bytes text)
{
    if (lanes_mark_any(text, mark_unsafe))
        return false;
    if (utf8_is_ascii(text))
        return true;
    if (!utf8_is_valid(text))
        return false;
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data; (at = memchr(at, 0xC2, (size_t)(end - at))); at++)
        if (at[1] < 0xA0)
            return false; /* the controls from U+0080 up */
    return true;
}

void sql_add_string(struct buffer *out, struct bytes text)
{
    if (reads_plainly(text))
        add_quoted(out, text, '\'');
    else
        add_hex(out, "utf8mb4", text);
}

static void add_text(struct buffer *out, const struct charset *charset, const struct value *value)
{
    struct bytes text = value->bytes;
    if (charset && value->stored) {
        add_hex(out, charset_name(charset), *value->stored);
    } else if (charset && strcmp(charset_name(charset), "sjis") == 0 &&
               memchr(text.data, '\\', text.size)) {
        /* The one character that the servers do not convert back: it becomes its wide twin. */
        buffer_add_text(out, "REPLACE(CONVERT(");
        sql_add_string(out, text);
        buffer_add_text(out, " USING sjis), _sjis x'815f', _sjis x'5c')");
    } else {
        sql_add_string(out, text);
    }
}

/* Without an exponent it would be read as a DECIMAL. */
static void add_double(struct buffer *out, double number)
{
    size_t start = out->size;
    text_add_double(out, number);
    if (!memchr(out->data + start, 'e', out->size - start))
        buffer_add_text(out, "e0");
}

/* A label is easier to read, but a number is exact where labels are empty, repeated or binary. */
static bool label_is_exact(const struct column *column, const struct value *value)
{
    if (!column->charset || charset_is_binary(column->charset) || value->bytes.size == 0 ||
        !utf8_is_ascii(value->bytes) || !reads_plainly(value->bytes))
        return false;
    size_t equal_count = 0;
    for (size_t i = 0; i < column->label_count; i++) {
        struct bytes label = column->labels[i];
        if (label.size == 0 || !utf8_is_ascii(label))
            return false;
        equal_count +=
            label.size == value->bytes.size &&
            strncasecmp((const char *)label.data, (const char *)value->bytes.data, label.size) == 0;
    }
    return equal_count == 1;
}

bool sql_add_literal(struct buffer *out, const struct column *column, const struct value *value)
{
    switch (value->kind) {
    case VALUE_ABSENT:
    case VALUE_SIGNLESS:
        return false;
    case VALUE_NULL:
        buffer_add_text(out, "NULL");
        break;
    case VALUE_INT:
    case VALUE_UINT:
    case VALUE_DECIMAL:
        text_add_value(out, value);
        break;
    case VALUE_FLOAT:
        /* The server compares a FLOAT as a DOUBLE. */
        add_double(out, value->single);
        break;
    case VALUE_DOUBLE:
        add_double(out, value->real);
        break;
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        buffer_add_char(out, '\'');
        text_add_moment(out, value);
        buffer_add_char(out, '\'');
        break;
    case VALUE_TEXT:
        add_text(out, column->charset, value);
        break;
    case VALUE_ENUM:
    case VALUE_SET:
        if (label_is_exact(column, value))
            sql_add_string(out, value->bytes);
        else
            text_add_uint(out, value->natural);
        break;
    case VALUE_BINARY:
    case VALUE_VECTOR:
        add_hex(out, nullptr, value->bytes);
        break;
    case VALUE_JSON:
        sql_add_document(out, value);
        break;
    }
    return true;
}

/* A FLOAT(12,4) given too large a number holds 1e8, which is past its declared range. */
static bool is_past_range(const struct column *column, const struct value *value)
{
    const char *sizes = column->declared ? strchr(column->declared, '(') : nullptr;
    if (!sizes || (value->kind != VALUE_FLOAT && value->kind != VALUE_DOUBLE))
        return false;
    char *comma;
    long digits = strtol(sizes + 1, &comma, 10);
    long scale = *comma == ',' ? strtol(comma + 1, nullptr, 10) : 0;
    double size = fabs(value->kind == VALUE_FLOAT ? value->single : value->real);
    return size > pow(10, (double)(digits - scale)) * (1 - FLT_EPSILON);
}

void sql_add_operand(struct buffer *out, const struct column *column, const struct value *value)
{
    if (value->kind == VALUE_VECTOR)
        buffer_add_text(out, "CAST(");
    sql_add_name(out, column->name);
    if (value->kind == VALUE_VECTOR)
        buffer_add_text(out, " AS BINARY)");
    else if (is_past_range(column, value))
        buffer_add_text(out, " * 1e0"); /* MySQL does not find it through an index */
    else if (value->kind == VALUE_SET && value->natural > INT64_MAX &&
             !label_is_exact(column, value))
        buffer_add_text(out, " | 0"); /* the 64th member would count as a sign */
}

bool sql_add_match(struct buffer *out, const struct column *column, const struct value *value,
                   bool exact)
{
    if (value->kind == VALUE_ABSENT || value->kind == VALUE_SIGNLESS)
        return false;
    if (value->kind == VALUE_JSON) {
        /* As text: SQL cannot make every kind of binary member, and some servers break their lines.
         */
        buffer_add_text(out, "REPLACE(CAST(");
        sql_add_name(out, column->name);
        buffer_add_text(out, " AS BINARY), x'0a', x'5c6e') = REPLACE(CAST(");
        sql_add_document(out, value);
        buffer_add_text(out, " AS BINARY), x'0a', x'5c6e')");
        return true;
    }
    sql_add_operand(out, column, value);
    buffer_add_text(out, value->kind == VALUE_NULL ? " IS " : " = ");
    sql_add_literal(out, column, value);
    if (exact && value->kind == VALUE_TEXT && column->charset && column->type <= COLUMN_TEXT) {
        buffer_add_text(out, " AND CAST(");
        sql_add_name(out, column->name);
        buffer_add_text(out, " AS BINARY) = CAST(CONVERT(");
        sql_add_literal(out, column, value);
        buffer_format(out, " USING %s) AS BINARY)", charset_name(column->charset));
    }
    return true;
}
