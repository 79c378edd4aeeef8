#include "core/binlog/json_binary.h"

#include <math.h>

#include "core/base/cursor.h"
#include "core/binlog/decimal.h"
#include "core/binlog/temporal.h"
#include "core/binlog/utf8.h"
#include "core/binlog/value_text.h"

enum json_type {
    JSON_SMALL_OBJECT,
    JSON_LARGE_OBJECT,
    JSON_SMALL_ARRAY,
    JSON_LARGE_ARRAY,
    JSON_LITERAL,
    JSON_INT16,
    JSON_UINT16,
    JSON_INT32,
    JSON_UINT32,
    JSON_INT64,
    JSON_UINT64,
    JSON_DOUBLE,
    JSON_STRING,
    JSON_OPAQUE = 15,
};

enum {
    BASE64_LINE_BYTES = 57,
    /* No sound document grows more in print. One whose parts overlap could grow without end. */
    MAX_GROWTH = 16,
};

struct printer {
    struct buffer *out;
    size_t size_limit;
    unsigned depth;
    enum json_style style;
};

static bool print_value(struct printer *printer, uint8_t type, struct bytes data);

/* Seven bits of the length in each byte, and then that many bytes. */
static struct bytes take_sized(struct cursor *in)
{
    uint64_t size = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
        uint8_t byte = cursor_byte(in);
        size |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return cursor_bytes(in, size);
    }
    cursor_fail(in);
    return cursor_rest(in);
}

static void print_string(struct buffer *out, struct bytes text)
{
    if (utf8_is_ascii(text) || utf8_is_valid(text))
        text_add_json_utf8(out, text);
    else
        text_add_json_string(out, text);
}

static bool print_double(struct buffer *out, uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    size_t start = out->size;
    text_add_double(out, number);
    for (size_t at = start; at < out->size; at++)
        if (out->data[at] == '.' || out->data[at] == 'e')
            return true;
    buffer_add_text(out, ".0");
    return isfinite(number);
}

static bool print_decimal(struct buffer *out, struct cursor *in)
{
    uint8_t digits = cursor_byte(in);
    uint8_t scale = cursor_byte(in);
    if (!decimal_is_sound(digits, scale) || in->left != decimal_size(digits, scale))
        return false;
    uint8_t *to = buffer_reserve(out, DECIMAL_MAX_DIGITS + DECIMAL_EXTRA_ROOM);
    uint8_t *end = decimal_put(to, in->next, digits, scale);
    if (end)
        buffer_commit(out, end);
    return end != nullptr;
}

static bool print_moment(struct buffer *out, enum value_kind kind, char mark, struct cursor *in)
{
    struct value value;
    if (!temporal_unpack(kind, (int64_t)cursor_uint(in, 8), &value) || in->overrun)
        return false;
    if (mark)
        buffer_add_char(out, mark);
    buffer_add_char(out, '"');
    text_add_moment(out, &value);
    buffer_add_char(out, '"');
    return true;
}

static void print_base64(struct buffer *out, uint8_t type, struct cursor *in)
{
    buffer_add_text(out, "\"base64:type");
    text_add_uint(out, type);
    buffer_add_char(out, ':');
    while (in->left > BASE64_LINE_BYTES) {
        text_add_base64(out, cursor_bytes(in, BASE64_LINE_BYTES));
        buffer_add_text(out, "\\n");
    }
    text_add_base64(out, cursor_rest(in));
    buffer_add_char(out, '"');
}

static bool print_marked_decimal(struct buffer *out, struct cursor *in)
{
    buffer_add_char(out, JSON_MARK_DECIMAL);
    buffer_add_char(out, '"');
    bool sound = print_decimal(out, in);
    buffer_add_char(out, '"');
    return sound;
}

static void print_marked_bytes(struct buffer *out, struct cursor *in)
{
    buffer_add_char(out, JSON_MARK_HEX);
    buffer_add_char(out, '"');
    text_add_hex(out, cursor_rest(in));
    buffer_add_char(out, '"');
}

/* A value of an SQL type that JSON does not have. */
static bool print_opaque(struct buffer *out, struct cursor *outer, bool marked)
{
    uint8_t type = cursor_byte(outer);
    struct cursor in = cursor_over(take_sized(outer));
    switch (type) {
    case WIRE_DECIMAL:
        return marked ? print_marked_decimal(out, &in) : print_decimal(out, &in);
    case WIRE_DATE:
        return print_moment(out, VALUE_DATE, marked ? JSON_MARK_DATE : 0, &in);
    case WIRE_OLD_TIME:
        return print_moment(out, VALUE_TIME, marked ? JSON_MARK_TIME : 0, &in);
    case WIRE_OLD_DATETIME:
    case WIRE_OLD_TIMESTAMP:
        return print_moment(out, VALUE_DATETIME, marked ? JSON_MARK_DATETIME : 0, &in);
    default:
        if (marked && type == WIRE_VARCHAR)
            print_marked_bytes(out, &in);
        else
            print_base64(out, type, &in);
        return true;
    }
}

static bool print_literal(struct buffer *out, uint8_t literal)
{
    if (literal == 0)
        buffer_add_text(out, "null");
    else if (literal == 1)
        buffer_add_text(out, "true");
    else
        buffer_add_text(out, "false");
    return literal <= 2;
}

static bool print_scalar(const struct printer *printer, uint8_t type, struct cursor *in)
{
    struct buffer *out = printer->out;
    switch (type) {
    case JSON_STRING:
        print_string(out, take_sized(in));
        return true;
    case JSON_LITERAL:
        return print_literal(out, cursor_byte(in));
    case JSON_INT16:
        text_add_int(out, (int16_t)cursor_uint(in, 2));
        return true;
    case JSON_INT32:
        text_add_int(out, (int32_t)cursor_uint(in, 4));
        return true;
    case JSON_INT64:
        text_add_int(out, (int64_t)cursor_uint(in, 8));
        return true;
    case JSON_UINT16:
    case JSON_UINT32:
    case JSON_UINT64:
        text_add_uint(out, cursor_uint(in, type == JSON_UINT16 ? 2 : type == JSON_UINT32 ? 4 : 8));
        return true;
    case JSON_DOUBLE:
        return print_double(out, cursor_uint(in, 8));
    case JSON_OPAQUE:
        return print_opaque(out, in, printer->style == JSON_WITH_TYPES);
    default:
        return false;
    }
}

static bool print_key(struct buffer *out, struct bytes whole, struct cursor *keys, size_t width)
{
    struct cursor in = cursor_over(whole);
    cursor_skip(&in, cursor_uint(keys, width));
    print_string(out, cursor_bytes(&in, cursor_uint(keys, 2)));
    buffer_add_text(out, ": ");
    return !in.overrun;
}

/* An entry has a type and then an offset, or the value itself where that fits. */
static bool print_entry(struct printer *printer, struct bytes whole, struct cursor *entries,
                        size_t width)
{
    uint8_t type = cursor_byte(entries);
    if (type >= JSON_LITERAL && type <= (width == 4 ? JSON_UINT32 : JSON_UINT16))
        return print_value(printer, type, cursor_bytes(entries, width));
    size_t offset = cursor_uint(entries, width);
    return offset < whole.size && print_value(printer, type, bytes_after(whole, offset));
}

static bool print_container(struct printer *printer, uint8_t type, struct bytes data)
{
    bool is_object = type == JSON_SMALL_OBJECT || type == JSON_LARGE_OBJECT;
    size_t width = type == JSON_LARGE_OBJECT || type == JSON_LARGE_ARRAY ? 4 : 2;
    struct cursor in = cursor_over(data);
    size_t count = cursor_uint(&in, width);
    struct bytes whole = bytes_of(data.data, cursor_uint(&in, width));
    struct cursor keys = in;
    cursor_skip(&in, is_object ? count * (width + 2) : 0);
    struct cursor entries = in;
    cursor_skip(&in, count * (width + 1));
    if (in.overrun || whole.size > data.size || ++printer->depth > JSON_MAX_DEPTH)
        return false;
    buffer_add_char(printer->out, is_object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_text(printer->out, ", ");
        if ((is_object && !print_key(printer->out, whole, &keys, width)) ||
            !print_entry(printer, whole, &entries, width) ||
            printer->out->size > printer->size_limit)
            return false;
    }
    buffer_add_char(printer->out, is_object ? '}' : ']');
    printer->depth--;
    return true;
}

static bool print_value(struct printer *printer, uint8_t type, struct bytes data)
{
    if (type <= JSON_LARGE_ARRAY)
        return print_container(printer, type, data);
    struct cursor in = cursor_over(data);
    return print_scalar(printer, type, &in) && !in.overrun;
}

static bool print_document(struct printer *printer, struct bytes document)
{
    /* What a NOT NULL column holds when it was given no value. */
    if (document.size == 0)
        return print_literal(printer->out, 0);
    printer->size_limit = printer->out->size + document.size * MAX_GROWTH;
    return print_value(printer, document.data[0], bytes_after(document, 1));
}

bool json_binary_print(struct buffer *out, struct bytes document, enum json_style style)
{
    return print_document(&(struct printer){ .out = out, .style = style }, document);
}

bool json_binary_is_too_deep(struct bytes document)
{
    struct buffer text = {};
    struct printer printer = { .out = &text };
    print_document(&printer, document);
    buffer_release(&text);
    return printer.depth > JSON_MAX_DEPTH;
}
