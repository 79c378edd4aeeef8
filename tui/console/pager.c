#include "tui/console/pager.h"

#include "core/base/memory.h"
#include "core/format/json_split.h"
#include "core/format/printable.h"
#include "tui/console/commands.h"

enum { SHOWN_CHARACTERS = 128 * 1024, ONE_LINE_BYTES = 48, DEEPEST_INDENT = 16 };

struct pager {
    struct view view;
    char *title;
    const char *note;
    struct buffer text;
    char *shown;
    bool shortened;
    struct choice lines;
    size_t line_count;
};

/* Gives each member of a long JSON object or array a line. Any other text is added as it is. */
static void add_indented(struct buffer *out, struct bytes text, int indent)
{
    struct json_members members = {};
    if (text.size <= ONE_LINE_BYTES || indent >= DEEPEST_INDENT || !json_split(text, &members)) {
        buffer_add_bytes(out, text);
        free(members.items);
        return;
    }
    buffer_add(out, text.data, 1);
    for (size_t i = 0; i < members.count; i++) {
        buffer_format(out, "%s\n%*s", i > 0 ? "," : "", indent + 2, "");
        buffer_add_bytes(out, members.items[i].name);
        buffer_add_text(out, members.items[i].name.size > 0 ? ": " : "");
        add_indented(out, members.items[i].value, indent + 2);
    }
    buffer_format(out, "\n%*s%c", indent, "", text.data[text.size - 1]);
    free(members.items);
}

static char *lay_out(struct bytes text)
{
    struct buffer out = {};
    while (text.size > 0) {
        const uint8_t *end = memchr(text.data, '\n', text.size);
        size_t size = end ? (size_t)(end - text.data) : text.size;
        add_indented(&out, bytes_of(text.data, size), 0);
        buffer_add_char(&out, '\n');
        text = bytes_after(text, size + (end != nullptr));
    }
    return buffer_take_text(&out);
}

/* Colours the name that starts a line of JSON, over the text that is there. */
static void mark_name(struct pen pen, const char *line)
{
    size_t indent = strspn(line, " ");
    if (line[indent] != '"')
        return;
    size_t size = indent + 1 + strcspn(line + indent + 1, "\"\n");
    if (strncmp(line + size, "\":", 2) != 0 || (int)size + 3 >= pen_room(&pen))
        return;
    pen.column = 1;
    pen_bytes(&pen, STYLE_TABLE, bytes_of(line, size + 1));
}

static int draw_text(struct area area, int line, char *text)
{
    for (char *end = nullptr; (end = strchr(text, '\n')); text = end + 1) {
        char next = end[1];
        end[1] = '\0';
        int first = line;
        line = paint_paragraph(area, first, 1, STYLE_PLAIN, text);
        mark_name(pen_at(area, first), text);
        end[1] = next;
    }
    return line;
}

static void draw(struct console *, struct view *view, struct area area)
{
    struct pager *pager = (struct pager *)view;
    struct pen title = pen_title(area_take_top(&area, 1), pager->title, true);
    int top = (int)pager->lines.top;
    pager->lines.height = area.height > 0 ? (size_t)area.height : 1;
    int end = draw_text(area, -top, pager->shown);
    pager->line_count = pager->lines.top + (size_t)end;
    if (pager->note)
        pen_note(&title, STYLE_FAINT, "%s", pager->note);
    if (end > area.height)
        pen_note(&title, STYLE_FAINT, "more below");
    if (pager->shortened)
        pen_note(&title, STYLE_WARNING, "shortened: save it to see all");
    pen_rule(&title);
}

static void move(struct console *, struct view *view, enum motion motion)
{
    struct pager *pager = (struct pager *)view;
    choice_scroll(&pager->lines, motion, pager->line_count);
}

static void close_view(struct view *view)
{
    struct pager *pager = (struct pager *)view;
    free(pager->title);
    free(pager->shown);
    buffer_release(&pager->text);
    free(pager);
}

static const struct view_type pager_view = {
    .bar = "copy save",
    .is_page = true,
    .draw = draw,
    .move = move,
    .close = close_view,
};

void pager_open(struct console *console, const char *title, const char *note, struct buffer *text)
{
    if (console->view->type == &pager_view)
        console_pop(console);
    struct pager *pager = memory_new(1, sizeof *pager);
    pager->view.type = &pager_view;
    pager->title = memory_text(title);
    pager->note = note;
    pager->text = *text;
    *text = (struct buffer){};
    buffer_text(&pager->text);
    struct bytes head = printable_head(buffer_bytes(&pager->text), SHOWN_CHARACTERS);
    pager->shortened = head.size < pager->text.size;
    pager->shown = lay_out(head);
    console_push(console, &pager->view);
}

struct bytes pager_text(struct console *console)
{
    if (console->view->type != &pager_view)
        return bytes_of(nullptr, 0);
    return buffer_bytes(&((struct pager *)console->view)->text);
}
