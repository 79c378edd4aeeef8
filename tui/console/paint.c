#include "tui/console/paint.h"

#include <curses.h>
#include <langinfo.h>
#include <stdarg.h>
#include <wchar.h>

#include "core/base/memory.h"
#include "core/format/printable.h"
#include "tui/console/palette.h"

enum { RUN_CHARACTERS = 256, FORMAT_SIZE = 2048, REPLACEMENT = 0xfffd, ELLIPSIS = 0x2026 };

static const struct {
    const char *glyph;
    const char *ascii;
} stand_ins[] = {
    { "─", "-" },  { "━", "=" },  { "→", "->" },   { "·", "|" }, { "…", "..." }, { "▼", "v" },
    { "▲", "^" },  { "▌", "*" },  { "×", "x" },    { "▁", "_" }, { "▂", "." },   { "▃", ":" },
    { "▄", "-" },  { "▅", "=" },  { "▆", "+" },    { "▇", "*" }, { "█", "#" },   { "•", "*" },
    { "←", "<-" }, { "↑", "Up" }, { "↓", "Down" }, { "┊", "|" },
};

bool paint_is_ascii(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
}

struct styled paint_new_line(void)
{
    return (struct styled){ .ascii = paint_is_ascii(), .zoned = true };
}

enum style style_of_span(enum span_style style)
{
    static const enum style styles[SPAN_STYLE_COUNT] = {
        [SPAN_FAINT] = STYLE_FAINT,     [SPAN_TABLE] = STYLE_TABLE,
        [SPAN_COLUMN] = STYLE_COLUMN,   [SPAN_KEY] = STYLE_KEY,
        [SPAN_OLD] = STYLE_OLD,         [SPAN_NEW] = STYLE_NEW,
        [SPAN_SPECIAL] = STYLE_SPECIAL, [SPAN_ESCAPE] = STYLE_SPECIAL,
        [SPAN_INSERT] = STYLE_INSERT,   [SPAN_UPDATE] = STYLE_UPDATE,
        [SPAN_DELETE] = STYLE_DELETE,   [SPAN_STATEMENT] = STYLE_STATEMENT,
    };
    return styles[style];
}

struct area area_take_top(struct area *area, int height)
{
    struct area taken = *area;
    taken.height = height < 0 ? 0 : height < area->height ? height : area->height;
    area->top += taken.height;
    area->height -= taken.height;
    return taken;
}

struct area area_take_bottom(struct area *area, int height)
{
    struct area taken = *area;
    *area = area_take_top(&taken, area->height - height);
    return taken;
}

struct pen pen_at(struct area area, int line)
{
    bool inside = line >= 0 && line < area.height;
    return (struct pen){ .row = inside ? area.top + line : -1, .end = area.width };
}

int pen_room(const struct pen *pen)
{
    return pen->end - pen->column;
}

struct character {
    wchar_t code;
    size_t size;
    int width;
};

static struct character read_character(struct bytes text)
{
    struct character character = { text.data[0], 1, 1 };
    if (text.data[0] < 0x80)
        return character;
    mbstate_t state = {};
    character.size = mbrtowc(&character.code, (const char *)text.data, text.size, &state);
    if (character.size > text.size)
        return (struct character){ '?', 1, 1 };
    character.width = wcwidth(character.code);
    return character.width < 0 ? (struct character){ REPLACEMENT, character.size, 1 } : character;
}

static void put_run(const struct pen *pen, enum style style, int column, const wchar_t *run,
                    int count)
{
    if (pen->row < 0 || count == 0)
        return;
    if (pen->banner)
        style = style == STYLE_STRONG || style == STYLE_ACCENT ? STYLE_BANNER_STRONG : STYLE_BANNER;
    palette_use(pen->dimmed ? STYLE_FAINT : style, pen->selected);
    mvaddnwstr(pen->row, column, run, count);
}

/* Draws as much of safe text as fits, and returns how many bytes that is. */
static size_t put(struct pen *pen, enum style style, struct bytes text)
{
    wchar_t run[RUN_CHARACTERS];
    int count = 0;
    int start = pen->column;
    size_t used = 0;
    while (used < text.size) {
        struct character character = read_character(bytes_after(text, used));
        if (pen->skip <= 0 && character.width > pen_room(pen))
            break;
        used += character.size;
        if (pen->skip > 0) {
            pen->skip -= character.width;
            continue;
        }
        run[count++] = character.code;
        pen->column += character.width;
        if (character.width > 0)
            pen->last_width = character.code == ELLIPSIS ? 0 : character.width;
        if (count == RUN_CHARACTERS) {
            put_run(pen, style, start, run, count);
            start = pen->column;
            count = 0;
        }
    }
    put_run(pen, style, start, run, count);
    return used;
}

/* It takes the place of the last character when the line is full: all of it, if that is wide. */
static void put_ellipsis(struct pen *pen)
{
    const wchar_t cells[] = { paint_is_ascii() ? '>' : ELLIPSIS, ' ' };
    int width = pen_room(pen) > 0 ? 1 : pen->last_width;
    if (pen->last_width > 0)
        put_run(pen, STYLE_FAINT, pen->end - width, cells, width);
    pen->column = pen->end;
    pen->last_width = 0;
}

static void put_clipped(struct pen *pen, enum style style, struct bytes text)
{
    if (put(pen, style, text) < text.size)
        put_ellipsis(pen);
}

static size_t put_unprintable(struct pen *pen, enum style style, struct bytes text)
{
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
        if (bytes_start_with(text, stand_ins[i].glyph)) {
            put_clipped(pen, style, bytes_of_text(stand_ins[i].ascii));
            return strlen(stand_ins[i].glyph);
        }
    }
    struct buffer escape = {};
    size_t size = printable_escape(&escape, text);
    put_clipped(pen, style, buffer_bytes(&escape));
    buffer_release(&escape);
    return size;
}

void pen_bytes(struct pen *pen, enum style style, struct bytes text)
{
    bool ascii = paint_is_ascii();
    while (text.size > 0) {
        bool was_full = pen_room(pen) == 0;
        size_t size = printable_run(text, ascii);
        if (size > 0)
            put_clipped(pen, style, bytes_of(text.data, size));
        else
            size = put_unprintable(pen, style, text);
        text = bytes_after(text, was_full ? text.size : size);
    }
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    pen_bytes(pen, style, bytes_of_text(text));
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    char text[FORMAT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

int text_width(const char *text)
{
    struct pen ruler = { .row = -1, .end = INT32_MAX };
    pen_text(&ruler, STYLE_PLAIN, text);
    return ruler.column;
}

/* The first place at or after `from` where the text has `wanted`, or the text's size. */
static size_t find_match(struct bytes text, size_t from, const char *wanted)
{
    size_t size = wanted ? strlen(wanted) : 0;
    for (; size > 0 && from + size <= text.size; from++) {
        if (strncasecmp((const char *)text.data + from, wanted, size) == 0)
            return from;
    }
    return text.size;
}

void pen_styled(struct pen *pen, const struct styled *line, const char *highlight)
{
    struct bytes text = buffer_bytes(&line->text);
    size_t match_size = highlight ? strlen(highlight) : 0;
    size_t match = find_match(text, 0, highlight);
    size_t at = 0;
    for (size_t i = 0; i < styled_span_count(line); i++) {
        struct span span = styled_span(line, i);
        for (size_t end = at + span.text.size; at < end;) {
            bool matches = at >= match;
            size_t edge = matches ? match + match_size : match;
            size_t stop = edge < end ? edge : end;
            put_clipped(pen, matches ? STYLE_MATCH : style_of_span(span.style),
                        bytes_of(text.data + at, stop - at));
            at = stop;
            if (matches && at == edge)
                match = find_match(text, at, highlight);
        }
    }
}

bool pen_wrap(struct pen *pen, const struct styled *line, size_t *offset, bool last)
{
    size_t first = *offset;
    size_t end = 0;
    for (size_t i = 0; i < styled_span_count(line); i++) {
        struct span span = styled_span(line, i);
        end += span.text.size;
        if (*offset >= end)
            continue;
        *offset +=
            put(pen, style_of_span(span.style), bytes_of(line->text.data + *offset, end - *offset));
        if (*offset < end && last)
            put_ellipsis(pen);
        if (*offset < end)
            return *offset > first;
    }
    return false;
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count)
{
    for (; count > 0 && pen_room(pen) > 0; count--)
        pen_text(pen, style, glyph);
}

void pen_pad(struct pen *pen, int column)
{
    static const char spaces[] = "                                ";
    while (pen->column < column && pen_room(pen) > 0) {
        size_t count = (size_t)(column - pen->column);
        put(pen, STYLE_PLAIN, bytes_of(spaces, count < strlen(spaces) ? count : strlen(spaces)));
    }
}

struct pen pen_part(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen_pad(pen, pen->column + width);
    part.end = pen->column;
    return part;
}

void pen_left(struct pen *pen, enum style style, const char *text, int width)
{
    struct pen cell = pen_part(pen, width);
    pen_text(&cell, style, text);
}

void pen_right(struct pen *pen, enum style style, const char *text, int width)
{
    struct pen cell = pen_part(pen, width);
    pen_pad(&cell, cell.end - text_width(text));
    pen_text(&cell, style, text);
}

struct pen pen_title(struct area area, const char *title, bool focused)
{
    struct pen pen = pen_at(area, 0);
    pen_text(&pen, STYLE_RULE, "─ ");
    pen_text(&pen, focused ? STYLE_ACCENT : STYLE_STRONG, title);
    pen_pad(&pen, pen.column + 1);
    return pen;
}

void pen_note(struct pen *pen, enum style style, const char *format, ...)
{
    char text[FORMAT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (text_width(text) + text_width("──  ") > pen_room(pen))
        return;
    pen_text(pen, STYLE_RULE, "── ");
    pen_text(pen, style, text);
    pen_text(pen, STYLE_RULE, " ");
}

void pen_rule(struct pen *pen)
{
    pen_repeat(pen, STYLE_RULE, "─", pen_room(pen));
}

void pen_spark(struct pen *pen, enum style style, double value, double highest)
{
    static const char *const levels[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    size_t top = COUNT_OF(levels) - 1;
    if (value <= 0)
        pen_text(pen, STYLE_RULE, palette_is_rich() ? levels[0] : " ");
    else
        pen_text(pen, style, levels[value >= highest ? top : (size_t)(value / highest * 7.5)]);
}

void pen_bar(struct pen *pen, enum style style, double fraction, int width)
{
    int filled = fraction >= 1 ? width : fraction > 0 ? (int)(fraction * width + 0.5) : 0;
    pen_repeat(pen, style, "━", filled);
    pen_repeat(pen, STYLE_RULE, "─", width - filled);
}

/* Draws one line of a paragraph, and returns the rest. */
static const char *put_words(struct pen *pen, enum style style, const char *text)
{
    const char *end = text;
    struct pen ruler = { .row = -1, .end = INT32_MAX };
    for (const char *next = text; *next && *next != '\n';) {
        size_t size = printable_head(bytes_of(next, strnlen(next, 4)), 1).size;
        pen_bytes(&ruler, style, bytes_of(next, size));
        if (ruler.column > pen_room(pen) && next > text) {
            end = end > text ? end : next; /* one word is longer than the line */
            break;
        }
        next += size;
        if (*next == ' ' || *next == '\n' || !*next)
            end = next;
    }
    pen_bytes(pen, style, bytes_of(text, (size_t)(end - text)));
    return *end == '\n' ? end + 1 : end + strspn(end, " ");
}

int paint_paragraph(struct area area, int line, int indent, enum style style, const char *text)
{
    while (*text) {
        struct pen pen = pen_at(area, line++);
        pen_pad(&pen, indent);
        text = put_words(&pen, style, text);
    }
    return line;
}

static void put_centred(struct area area, int line, enum style style, const char *text)
{
    struct pen pen = pen_at(area, line);
    pen_pad(&pen, (area.width - text_width(text)) / 2);
    pen_text(&pen, style, text);
}

void paint_empty(struct area area, const char *why, const char *advice)
{
    int line = (area.height - 2) / 2;
    put_centred(area, line > 0 ? line : 0, STYLE_PLAIN, why);
    put_centred(area, line > 0 ? line + 1 : 1, STYLE_FAINT, advice);
}
