/* One value, and the difference between two. */
#include <strings.h>

#include "core/binlog/value_text.h"
#include "core/format/amount.h"
#include "core/format/diff.h"
#include "core/format/json_paths.h"
#include "core/format/printable.h"

enum { PATHS_SHOWN = 6, CONTEXT_CHARACTERS = 12, SHORT_DOCUMENT_BYTES = 24 };

/* The part of a string that is shown. */
struct excerpt {
    struct bytes whole;
    struct bytes part;
};

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

static void add_ellipsis(struct styled *line)
{
    styled_add(line, SPAN_FAINT, line->ascii ? "..." : "…");
}

static void add_arrow(struct styled *line)
{
    styled_add(line, SPAN_FAINT, line->ascii ? " -> " : " → ");
}

static void add_size(struct styled *line, size_t size)
{
    char text[AMOUNT_TEXT_SIZE];
    styled_add(line, SPAN_FAINT, " (");
    buffer_add_text(&line->text, amount_bytes(size, text));
    buffer_add_char(&line->text, ')');
}

/* Whether the text could be misread with no quotes. The two lead bytes are those of the blanks,
 * arrows and ellipses beyond ASCII. */
static bool needs_quotes(struct bytes text)
{
    static const bool special[256] = {
        [' '] = true, ['\''] = true, ['\\'] = true, ['='] = true, [0xc2] = true, [0xe2] = true,
    };
    for (size_t i = 0; i < text.size; i++)
        if (special[text.data[i]] ||
            (text.data[i] == 0xe3 && bytes_start_with(bytes_after(text, i), "\u3000")))
            return true;
    return text.size == 0 || (text.size == 4 && !strncasecmp((const char *)text.data, "null", 4));
}

static void add_quoted(struct styled *line, struct bytes text, enum span_style style)
{
    styled_add(line, style, "'");
    while (text.size > 0) {
        const uint8_t *mark = memchr(text.data, '\'', text.size);
        size_t size = mark ? (size_t)(mark - text.data) : text.size;
        mark = memchr(text.data, '\\', size);
        size = mark ? (size_t)(mark - text.data) : size;
        styled_add_untrusted(line, style, bytes_of(text.data, size));
        if (size < text.size)
            styled_add(line, SPAN_ESCAPE, text.data[size++] == '\'' ? "\\'" : "\\\\");
        text = bytes_after(text, size);
    }
    styled_add(line, style, "'");
}

static void add_excerpt(struct styled *line, enum value_kind kind, struct excerpt excerpt,
                        enum span_style style)
{
    struct bytes part = excerpt.part;
    bool whole = part.size == excerpt.whole.size;
    if (part.data != excerpt.whole.data)
        add_ellipsis(line);
    if (kind == VALUE_JSON) {
        styled_add_untrusted(line, style, part);
    } else if (kind == VALUE_BINARY && part.size > 0) {
        styled_add(line, style, "0x");
        text_add_hex(&line->text, part);
    } else if (whole && !needs_quotes(part) && printable_run(part, line->ascii) == part.size) {
        buffer_add_bytes(styled_begin(line, style), part);
    } else {
        add_quoted(line, part, style);
    }
    if (whole)
        return;
    if (part.data + part.size != excerpt.whole.data + excerpt.whole.size)
        add_ellipsis(line);
    add_size(line, excerpt.whole.size);
}

static struct bytes head_of(enum value_kind kind, struct bytes bytes, size_t characters)
{
    if (kind == VALUE_BINARY)
        return bytes_of(bytes.data, smaller(bytes.size, characters / 2));
    return printable_head(bytes, characters);
}

static void add_string(struct styled *line, enum value_kind kind, struct bytes bytes,
                       enum span_style style, size_t characters)
{
    add_excerpt(line, kind, (struct excerpt){ bytes, head_of(kind, bytes, characters) }, style);
}

static void add_vector(struct styled *line, struct bytes floats, enum span_style style,
                       size_t characters)
{
    struct buffer *out = styled_begin(line, style);
    size_t start = out->size;
    size_t offset = 0;
    buffer_add_char(out, '[');
    for (; offset + sizeof(float) <= floats.size && out->size - start < characters;
         offset += sizeof(float)) {
        float number = 0;
        memcpy(&number, floats.data + offset, sizeof number);
        if (offset > 0)
            buffer_add_char(out, ',');
        text_add_float(out, number);
    }
    if (offset == floats.size) {
        buffer_add_char(out, ']');
        return;
    }
    add_ellipsis(line);
    add_size(line, floats.size);
}

/* Bytes of an unknown character set are easier to read as text when they are plain ASCII. */
static enum value_kind kind_shown(const struct value *value)
{
    bool plain = value->kind == VALUE_BINARY && value->untyped &&
                 printable_run(value->bytes, true) == value->bytes.size;
    return plain ? VALUE_TEXT : value->kind;
}

void diff_add_value(struct styled *line, const struct value *value, enum span_style style,
                    size_t value_characters)
{
    switch (value->kind) {
    case VALUE_ABSENT:
        styled_add(line, SPAN_SPECIAL, value->edited ? "edited by " : "(not logged)");
        if (value->edited)
            add_string(line, VALUE_JSON, value->bytes, style, value_characters);
        break;
    case VALUE_NULL:
        styled_add(line, SPAN_SPECIAL, "NULL");
        break;
    case VALUE_SIGNLESS:
        text_add_int(styled_begin(line, style), value->integer);
        styled_add(line, SPAN_FAINT, " (or ");
        text_add_uint(&line->text, value_unsigned_reading(value));
        buffer_add_char(&line->text, ')');
        break;
    case VALUE_TEXT:
    case VALUE_ENUM:
    case VALUE_SET:
    case VALUE_BINARY:
    case VALUE_JSON:
        add_string(line, kind_shown(value), value->bytes, style, value_characters);
        break;
    case VALUE_VECTOR:
        add_vector(line, value->bytes, style, value_characters);
        break;
    default:
        text_add_value(styled_begin(line, style), value);
        if (line->zoned && value->kind == VALUE_TIMESTAMP && value->moment.year > 0)
            styled_add(line, SPAN_FAINT, " UTC");
    }
}

size_t diff_common_start(struct bytes left, struct bytes right)
{
    enum { STRIDE = 256 };
    size_t limit = smaller(left.size, right.size);
    size_t size = 0;
    while (limit - size >= STRIDE && memcmp(left.data + size, right.data + size, STRIDE) == 0)
        size += STRIDE;
    while (size < limit && left.data[size] == right.data[size])
        size++;
    return size;
}

/* Looks no further back than `limit` bytes. */
static size_t common_end(struct bytes left, struct bytes right, size_t limit)
{
    enum { STRIDE = 256 };
    const uint8_t *left_end = left.data + left.size;
    const uint8_t *right_end = right.data + right.size;
    size_t size = 0;
    while (limit - size >= STRIDE &&
           memcmp(left_end - size - STRIDE, right_end - size - STRIDE, STRIDE) == 0)
        size += STRIDE;
    while (size < limit && *(left_end - size - 1) == *(right_end - size - 1))
        size++;
    return size;
}

static bool is_inside_character(enum value_kind kind, struct bytes text, size_t offset)
{
    return kind != VALUE_BINARY && offset < text.size && (text.data[offset] & 0xc0) == 0x80;
}

/* What lies between the common start and the common end, with a little of each. */
static struct excerpt excerpt_of(enum value_kind kind, struct bytes text, size_t same_start,
                                 size_t same_end, size_t characters)
{
    size_t context = smaller(CONTEXT_CHARACTERS, characters / 4) / (kind == VALUE_BINARY ? 3 : 1);
    size_t start = same_start - smaller(same_start, context);
    size_t end = text.size - same_end + smaller(same_end, context);
    while (start > 0 && is_inside_character(kind, text, start))
        start--;
    while (is_inside_character(kind, text, end))
        end++;
    struct bytes part = bytes_of(text.data + start, end - start);
    return (struct excerpt){ text, head_of(kind, part, characters) };
}

static bool is_long(enum value_kind kind, struct bytes text, size_t characters)
{
    return head_of(kind, text, characters).size < text.size;
}

static void add_strings(struct styled *line, enum value_kind kind, struct bytes before,
                        struct bytes after, size_t characters)
{
    struct excerpt former = { before, before };
    struct excerpt latter = { after, after };
    if (is_long(kind, before, characters) || is_long(kind, after, characters)) {
        size_t start = diff_common_start(before, after);
        size_t end = common_end(before, after, smaller(before.size, after.size) - start);
        former = excerpt_of(kind, before, start, end, characters);
        latter = excerpt_of(kind, after, start, end, characters);
    }
    add_excerpt(line, kind, former, SPAN_OLD);
    add_arrow(line);
    add_excerpt(line, kind, latter, SPAN_NEW);
}

struct paths {
    struct styled *line;
    const char *name;
    size_t characters;
    size_t seen;
};

static void add_json_side(const struct paths *paths, struct bytes json, enum span_style style)
{
    if (json.data)
        add_string(paths->line, VALUE_JSON, json, style, paths->characters);
    else
        styled_add(paths->line, SPAN_SPECIAL, "(none)");
}

static void add_path(void *context, const struct json_difference *difference)
{
    struct paths *paths = context;
    struct styled *line = paths->line;
    if (paths->seen++ >= PATHS_SHOWN)
        return;
    if (paths->seen > 1)
        styled_add(line, SPAN_PLAIN, "  ");
    styled_add_untrusted(line, SPAN_COLUMN, bytes_of_text(paths->name));
    add_string(line, VALUE_JSON, difference->path, SPAN_COLUMN, paths->characters * 2);
    styled_add(line, SPAN_FAINT, ": ");
    if (difference->before.data && difference->after.data) {
        add_strings(line, VALUE_JSON, difference->before, difference->after, paths->characters);
        return;
    }
    add_json_side(paths, difference->before, SPAN_OLD);
    add_arrow(line);
    add_json_side(paths, difference->after, SPAN_NEW);
}

static bool add_paths(struct styled *line, const char *name, struct bytes before,
                      struct bytes after, size_t characters)
{
    struct paths paths = { .line = line, .name = name, .characters = characters };
    size_t count = json_paths_compare(before, after, add_path, &paths);
    if (count > PATHS_SHOWN) {
        styled_add(line, SPAN_FAINT, "  (and ");
        text_add_uint(&line->text, count - PATHS_SHOWN);
        buffer_add_text(&line->text, count - PATHS_SHOWN == 1 ? " more path)" : " more paths)");
    }
    return count > 0;
}

static bool are_strings(const struct value *before, const struct value *after)
{
    enum value_kind kind = before->kind;
    return kind == after->kind &&
           (kind == VALUE_TEXT || kind == VALUE_BINARY || kind == VALUE_JSON);
}

/* MariaDB's JSON is text, so the type does not tell. */
static bool may_be_documents(const struct value *before, const struct value *after)
{
    return before->kind != VALUE_BINARY &&
           (before->bytes.size > SHORT_DOCUMENT_BYTES ||
            after->bytes.size > SHORT_DOCUMENT_BYTES) &&
           (bytes_start_with(before->bytes, "{") || bytes_start_with(before->bytes, "["));
}

bool diff_shows_parts(const struct value *before, const struct value *after,
                      size_t value_characters)
{
    return are_strings(before, after) && (may_be_documents(before, after) ||
                                          is_long(before->kind, before->bytes, value_characters) ||
                                          is_long(after->kind, after->bytes, value_characters));
}

void diff_add_update(struct styled *line, const char *name, const struct value *before,
                     const struct value *after, size_t value_characters)
{
    bool strings = are_strings(before, after);
    if (strings && may_be_documents(before, after) &&
        add_paths(line, name, before->bytes, after->bytes, value_characters))
        return;
    styled_add_untrusted(line, SPAN_COLUMN, bytes_of_text(name));
    styled_add(line, SPAN_FAINT, ": ");
    if (strings) {
        enum value_kind kind =
            kind_shown(before) == kind_shown(after) ? kind_shown(before) : before->kind;
        add_strings(line, kind, before->bytes, after->bytes, value_characters);
        return;
    }
    diff_add_value(line, before, SPAN_OLD, value_characters);
    add_arrow(line);
    diff_add_value(line, after, SPAN_NEW, value_characters);
}

static enum span_style style_of_byte(struct bytes bytes, struct bytes other, size_t offset,
                                     enum span_style style)
{
    bool same = !other.data || (offset < other.size && other.data[offset] == bytes.data[offset]);
    return same ? SPAN_PLAIN : style;
}

void diff_add_hex_line(struct styled *line, struct bytes bytes, struct bytes other, size_t offset,
                       size_t width, enum span_style style)
{
    buffer_format(styled_begin(line, SPAN_FAINT), "%08zx ", offset);
    for (size_t i = offset; i < offset + width; i++) {
        styled_add(line, SPAN_PLAIN, i > offset && i % 8 == 0 ? "  " : " ");
        if (i < bytes.size)
            text_add_hex(styled_begin(line, style_of_byte(bytes, other, i, style)),
                         bytes_of(bytes.data + i, 1));
        else
            styled_add(line, SPAN_PLAIN, "  ");
    }
    styled_add(line, SPAN_PLAIN, "  ");
    for (size_t i = offset; i < smaller(offset + width, bytes.size); i++) {
        uint8_t byte = bytes.data[i];
        buffer_add_char(styled_begin(line, style_of_byte(bytes, other, i, style)),
                        (char)(byte >= ' ' && byte < 0x7f ? byte : '.'));
    }
}

void diff_add_statement(struct styled *line, struct bytes sql, size_t characters)
{
    struct bytes head = printable_head(sql, characters);
    uint8_t quote = 0;
    size_t start = 0;
    for (size_t i = 0; i < head.size; i++) {
        uint8_t byte = head.data[i];
        if (quote) {
            i += byte == '\\' && quote != '`';
            quote = byte == quote ? 0 : quote;
        } else if (byte == '\'' || byte == '"' || byte == '`') {
            quote = byte;
        } else if (byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n') {
            if (i > start) {
                styled_add_untrusted(line, SPAN_STATEMENT, bytes_of(head.data + start, i - start));
                styled_add(line, SPAN_STATEMENT, i + 1 < head.size ? " " : "");
            }
            start = i + 1;
        }
    }
    styled_add_untrusted(line, SPAN_STATEMENT, bytes_after(head, start));
    if (head.size < sql.size) {
        add_ellipsis(line);
        add_size(line, sql.size);
    }
}
