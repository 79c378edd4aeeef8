#include "tui/run/canal/properties.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/binlog/utf8.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BLANKS " \t\f"

enum { ESCAPE_DIGITS = 4 };

struct parser {
    const char *next;
    unsigned line;
    struct buffer joined;
    struct properties *properties;
    struct property **end;
};

/* Without its indent and its line ending. */
static struct bytes take_line(struct parser *parser)
{
    parser->next += strspn(parser->next, BLANKS);
    struct bytes line = bytes_of(parser->next, strcspn(parser->next, "\r\n"));
    parser->next += line.size;
    parser->next += *parser->next == '\r';
    parser->next += *parser->next == '\n';
    parser->line++;
    return line;
}

static bool continues(struct bytes line)
{
    size_t count = 0;
    while (count < line.size && line.data[line.size - 1 - count] == '\\')
        count++;
    return count % 2 == 1;
}

static void add_code(struct buffer *out, uint32_t code)
{
    buffer_commit(out, utf8_put(buffer_reserve(out, sizeof code), code));
}

static void join_lines(struct parser *parser, struct bytes line)
{
    parser->joined.size = 0;
    for (;; line = take_line(parser)) {
        bool goes_on = continues(line);
        bool is_utf8 = utf8_is_valid(line);
        for (size_t i = 0; i < line.size - goes_on; i++) {
            if (is_utf8)
                buffer_add_char(&parser->joined, (char)line.data[i]);
            else
                add_code(&parser->joined, line.data[i]);
        }
        if (!goes_on)
            return;
    }
}

/* The UTF-16 unit of a \uXXXX, which it moves past; 0 when there is none. */
static uint32_t take_unit(const char **next)
{
    char digits[ESCAPE_DIGITS + 1] = "";
    if (strncmp(*next, "\\u", 2) != 0)
        return 0;
    for (size_t i = 0; i < ESCAPE_DIGITS; i++) {
        digits[i] = (*next)[2 + i];
        if (!isxdigit((unsigned char)digits[i]))
            return 0;
    }
    *next += 2 + ESCAPE_DIGITS;
    return (uint32_t)strtoul(digits, nullptr, 16);
}

static bool add_unicode(const char **next, struct buffer *out)
{
    uint32_t code = take_unit(next);
    if (code >> 10 == 0xD800 >> 10) {
        uint32_t low = take_unit(next);
        code = low >> 10 == 0xDC00 >> 10 ? 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)) : 0;
    }
    if (code == 0 || code >> 10 == 0xDC00 >> 10)
        return false;
    add_code(out, code);
    return true;
}

/* Up to the first of `stops` that has no backslash, trimmed. NULL for a malformed \u. */
static const char *take_text(const char **next, const char *stops, struct arena *arena)
{
    static const char escapes[] = "tnrf";
    static const char meanings[] = "\t\n\r\f";
    struct buffer *out = arena_draft(arena);
    while (**next && !strchr(stops, **next)) {
        if (**next != '\\' || !(*next)[1]) {
            buffer_add_char(out, *(*next)++);
        } else if ((*next)[1] != 'u') {
            const char *escape = strchr(escapes, (*next)[1]);
            buffer_add_char(out, *(escape ? &meanings[escape - escapes] : *next + 1));
            *next += 2;
        } else if (!add_unicode(next, out)) {
            return nullptr;
        }
    }
    while (out->size > 0 && out->data[out->size - 1] <= ' ')
        out->size--;
    const char *text = arena_text(arena, buffer_text(out));
    return text + strspn(text, BLANKS);
}

static bool add_property(struct parser *parser, unsigned line)
{
    struct properties *properties = parser->properties;
    const char *next = buffer_text(&parser->joined);
    const char *key = take_text(&next, BLANKS "=:", &properties->arena);
    next += strspn(next, BLANKS);
    next += *next == '=' || *next == ':';
    const char *value = key ? take_text(&next, "", &properties->arena) : nullptr;
    if (!value)
        return false;
    struct property *property = properties_find(properties, key);
    if (!property) {
        property = *parser->end = arena_new(&properties->arena, 1, sizeof *property);
        parser->end = &property->next;
        map_put(&properties->by_key, bytes_of_text(key), property);
    }
    property->key = key;
    property->value = value;
    property->line = line;
    return true;
}

bool properties_parse(struct bytes text, struct properties *properties, struct fault *fault)
{
    *properties = (struct properties){};
    if (bytes_start_with(text, BYTE_ORDER_MARK))
        text = bytes_after(text, strlen(BYTE_ORDER_MARK));
    struct parser parser = { .next = (const char *)arena_copy(&properties->arena, text).data,
                             .properties = properties,
                             .end = &properties->first };
    if (strlen(parser.next) != text.size)
        return fault_set(fault, FAULT_USAGE, "save it as UTF-8",
                         "line 1: the file holds NUL bytes: it may be in UTF-16");
    bool parsed = true;
    while (parsed && *parser.next) {
        struct bytes first = take_line(&parser);
        unsigned line = parser.line;
        if (first.size == 0 || *first.data == '#' || *first.data == '!')
            continue;
        join_lines(&parser, first);
        parsed = add_property(&parser, line) ||
                 fault_set(fault, FAULT_USAGE, "write a backslash twice, or a character as \\u00e9",
                           "line %u: a \\u is not followed by the code of a character", line);
    }
    buffer_release(&parser.joined);
    return parsed;
}

struct property *properties_find(const struct properties *properties, const char *key)
{
    return map_get(&properties->by_key, bytes_of_text(key));
}

void properties_release(struct properties *properties)
{
    map_release(&properties->by_key, nullptr);
    arena_release(&properties->arena);
}
