#include "tui/console/pager.h"

#include "core/base/memory.h"
#include "core/format/printable.h"
#include "tui/console/commands.h"

enum { SHOWN_CHARACTERS = 128 * 1024 };

struct pager {
    struct view view;
    char *title;
    const char *note;
    struct buffer text;
    char *shown;
    struct choice lines;
    size_t line_count;
};

static void draw(struct console *console UNUSED, struct view *view, struct area area)
{
    struct pager *pager = (struct pager *)view;
    struct pen title = pen_title(area_take_top(&area, 1), pager->title, true);
    int top = (int)pager->lines.top;
    pager->lines.height = area.height > 0 ? (size_t)area.height : 1;
    int end = paint_paragraph(area, -top, 1, STYLE_PLAIN, pager->shown);
    pager->line_count = pager->lines.top + (size_t)end;
    if (pager->note)
        pen_note(&title, STYLE_FAINT, "%s", pager->note);
    if (end > area.height)
        pen_note(&title, STYLE_FAINT, "more below");
    if (strlen(pager->shown) < pager->text.size)
        pen_note(&title, STYLE_WARNING, "shortened: save it to see all");
    pen_rule(&title);
}

static void move(struct console *console UNUSED, struct view *view, enum motion motion)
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

const struct view_type pager_view = {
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
    *text = (struct buffer){ 0 };
    buffer_text(&pager->text);
    pager->shown = memory_bytes(printable_head(buffer_bytes(&pager->text), SHOWN_CHARACTERS));
    console_push(console, &pager->view);
}

struct bytes pager_text(struct console *console)
{
    if (console->view->type != &pager_view)
        return bytes_of(NULL, 0);
    return buffer_bytes(&((struct pager *)console->view)->text);
}
