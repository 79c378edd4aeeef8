#include "sinks/mongodb/structure.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "core/base/cursor.h"
#include "core/binlog/value_text.h"
#include "sinks/mongodb/decimal128.h"

enum {
    MAX_DEPTH = 150,    /* MySQL nests to 100; MongoDB stores 180, the row's own levels included */
    DOUBLE_DIGITS = 15, /* so many always survive a trip through a double */
    NUMBER_SIZE = 400,  /* the longest number, with its NUL */
};

struct parser {
    struct cursor in;
    struct buffer *out;
    bool exact;
};

static bson_type_t parse_value(struct parser *parser, unsigned depth);

static bool take(struct parser *parser, const char *token)
{
    struct cursor *in = &parser->in;
    while (in->left && *in->next <= ' ')
        cursor_skip(in, 1);
    if (!bytes_start_with(bytes_of(in->next, in->left), token))
        return false;
    cursor_skip(in, strlen(token));
    return true;
}

static void expect(struct parser *parser, const char *token)
{
    if (!take(parser, token))
        cursor_fail(&parser->in);
}

static uint32_t parse_code_unit(struct parser *parser)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++) {
        digits[i] = (char)cursor_byte(&parser->in);
        if (!isxdigit((unsigned char)digits[i]))
            cursor_fail(&parser->in);
    }
    return (uint32_t)strtoul(digits, nullptr, 16);
}

/* What follows a backslash. */
static uint32_t parse_escape(struct parser *parser)
{
    static const char letters[] = "bfnrt";
    uint8_t letter = cursor_byte(&parser->in);
    if (letter != 'u') {
        const char *found = memchr(letters, letter, sizeof letters - 1);
        return found ? (uint8_t)("\b\f\n\r\t"[found - letters]) : letter;
    }
    uint32_t unit = parse_code_unit(parser);
    if (unit < 0xD800 || unit > 0xDFFF)
        return unit;
    expect(parser, "\\u");
    uint32_t low = parse_code_unit(parser);
    if (unit > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
        cursor_fail(&parser->in);
    return 0x10000 + ((unit & 0x3FF) << 10) + (low & 0x3FF);
}

/* What follows an opening quote, with a NUL after it. */
static void parse_characters(struct parser *parser, bool is_key)
{
    struct cursor *in = &parser->in;
    while (!in->overrun) {
        size_t plain = 0;
        while (plain < in->left && in->next[plain] != '"' && in->next[plain] != '\\' &&
               in->next[plain] != 0)
            plain++;
        buffer_add_bytes(parser->out, cursor_bytes(in, plain));
        uint8_t stop = cursor_byte(in);
        if (stop == '"')
            break;
        uint32_t character = stop ? parse_escape(parser) : 0;
        if (character == 0 && is_key) {
            buffer_add_text(parser->out, "%00");
            parser->exact = false;
            continue;
        }
        char utf8[6];
        uint32_t size;
        bson_utf8_from_unichar(character, utf8, &size);
        buffer_add(parser->out, utf8, size);
    }
    buffer_add_char(parser->out, 0);
}

static bson_type_t parse_string(struct parser *parser)
{
    size_t start = encode_open(parser->out);
    parse_characters(parser, false);
    encode_length_at(parser->out, start, parser->out->size - start - sizeof(int32_t));
    return BSON_TYPE_UTF8;
}

static bson_type_t parse_members(struct parser *parser, bson_type_t type, unsigned depth)
{
    struct buffer *out = parser->out;
    const char *closer = type == BSON_TYPE_ARRAY ? "]" : "}";
    size_t start = encode_open(out);
    if (depth >= MAX_DEPTH)
        cursor_fail(&parser->in);
    for (uint32_t count = 0; !parser->in.overrun && !take(parser, closer); count++) {
        if (count)
            expect(parser, ",");
        size_t element = out->size;
        if (type == BSON_TYPE_ARRAY) {
            encode_item(out, BSON_TYPE_NULL, count);
        } else {
            buffer_add_char(out, BSON_TYPE_NULL);
            expect(parser, "\"");
            parse_characters(parser, true);
            expect(parser, ":");
        }
        encode_settle(out, element, parse_value(parser, depth + 1));
    }
    encode_close(out, start);
    return type;
}

/* Copies the digits from the first that is not zero to the last that is not. */
static size_t significant_digits(struct bytes number, char digits[NUMBER_SIZE])
{
    size_t count = 0;
    for (size_t i = 0; i < number.size && tolower(number.data[i]) != 'e'; i++) {
        if (isdigit(number.data[i]) && (count || number.data[i] != '0'))
            digits[count++] = (char)number.data[i];
    }
    while (count && digits[count - 1] == '0')
        count--;
    return count;
}

/* MySQL prints a double with its shortest digits, so any other spelling was a DECIMAL. */
static bool spells_double(struct bytes text, double number, struct buffer *scratch)
{
    if (text.data[text.size - 1] == '0' && text.data[text.size - 2] != '.')
        return false;
    char given[NUMBER_SIZE];
    size_t count = significant_digits(text, given);
    if (count <= DOUBLE_DIGITS)
        return true;
    char shortest[NUMBER_SIZE];
    size_t start = scratch->size;
    text_add_double(scratch, number);
    size_t shortest_count = significant_digits(bytes_after(buffer_bytes(scratch), start), shortest);
    scratch->size = start;
    return bytes_equal(bytes_of(given, count), bytes_of(shortest, shortest_count));
}

static bson_type_t parse_number(struct parser *parser)
{
    struct cursor *in = &parser->in;
    char text[NUMBER_SIZE];
    size_t size = 0;
    while (size < in->left && size < sizeof text - 1 && in->next[size] &&
           strchr("0123456789+-.eE", in->next[size])) {
        text[size] = (char)in->next[size];
        size++;
    }
    text[size] = 0;
    char *end;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    bool is_integer = size && !*end && !errno;
    struct bytes spelling = cursor_bytes(in, size);
    if (is_integer && integer >= INT32_MIN && integer <= INT32_MAX) {
        encode_int32(parser->out, (int32_t)integer);
        return BSON_TYPE_INT32;
    }
    if (is_integer) {
        encode_int64(parser->out, integer);
        return BSON_TYPE_INT64;
    }
    double real = strtod(text, &end);
    if (size == 0 || *end || text[0] == '+' || !isfinite(real)) {
        cursor_fail(in);
        return BSON_TYPE_NULL;
    }
    if (strpbrk(text, "eE") || (strchr(text, '.') && spells_double(spelling, real, parser->out))) {
        encode_double(parser->out, real);
        return BSON_TYPE_DOUBLE;
    }
    parser->exact &= decimal128_encode(parser->out, spelling);
    return BSON_TYPE_DECIMAL128;
}

static bson_type_t parse_value(struct parser *parser, unsigned depth)
{
    if (take(parser, "\""))
        return parse_string(parser);
    if (take(parser, "{"))
        return parse_members(parser, BSON_TYPE_DOCUMENT, depth);
    if (take(parser, "["))
        return parse_members(parser, BSON_TYPE_ARRAY, depth);
    if (take(parser, "null"))
        return BSON_TYPE_NULL;
    bool truth = take(parser, "true");
    if (!truth && !take(parser, "false"))
        return parse_number(parser);
    buffer_add_char(parser->out, truth ? 1 : 0);
    return BSON_TYPE_BOOL;
}

bson_type_t structure_encode(struct buffer *out, struct bytes json, bool *exact)
{
    struct parser parser = { .in = cursor_over(json), .out = out, .exact = true };
    size_t start = out->size;
    bson_type_t type = parse_value(&parser, 0);
    take(&parser, "");
    if (parser.in.overrun || parser.in.left) {
        out->size = start;
        type = BSON_TYPE_NULL;
    }
    *exact &= parser.exact && type != BSON_TYPE_NULL;
    return type;
}
