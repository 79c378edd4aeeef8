#include "tui/console/frame.h"

#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/forwards.h"
#include "tui/console/header.h"
#include "tui/console/help.h"
#include "tui/console/prompt.h"
#include "tui/console/task.h"

enum { HEADER_LINES = 2, PROGRESS_WIDTH = 20, FORWARD_LINES = 3 };

static void draw_at_bottom(struct area *area, enum style style, const char *text)
{
    int height = paint_paragraph((struct area){ .width = area->width }, 0, 1, style, text);
    paint_paragraph(area_take_bottom(area, height), 0, 1, style, text);
}

static void draw_question(const struct question *question, struct area *area)
{
    struct pen pen = pen_at(area_take_bottom(area, 1), 0);
    pen_text(&pen, STYLE_ACCENT, " y");
    pen_text(&pen, STYLE_PLAIN, " Yes  ");
    pen_text(&pen, STYLE_ACCENT, "n");
    pen_text(&pen, STYLE_PLAIN, " No");
    if (question->instead) {
        pen_format(&pen, STYLE_ACCENT, "  %c", question->instead->keys[0]);
        pen_format(&pen, STYLE_PLAIN, " %s", question->instead->label);
    }

    const char *line_end = strrchr(question->text, '\n');
    const char *asked = line_end ? line_end + 1 : question->text;
    char *facts = memory_bytes(bytes_of(question->text, (size_t)(asked - question->text)));
    draw_at_bottom(area, STYLE_UPDATE, asked);
    draw_at_bottom(area, STYLE_PLAIN, facts);
    free(facts);
    pen = pen_title(area_take_bottom(area, 1), "Confirm", true);
    pen_rule(&pen);
}

static bool draw_progress(struct console *console, struct area *area)
{
    struct progress progress = {};
    const char *title = task_progress(console, &progress);
    title = title ? title : watch_progress(console, &progress);
    if (!title)
        return false;
    struct pen pen = pen_at(area_take_bottom(area, 1), 0);
    pen_format(&pen, STYLE_STRONG, " %s…  ", title);
    if (progress.total > 0) {
        char text[AMOUNT_TEXT_SIZE];
        double fraction = (double)progress.done / (double)progress.total;
        pen_bar(&pen, STYLE_GRAPH, fraction,
                area->width < 80 ? PROGRESS_WIDTH / 2 : PROGRESS_WIDTH);
        pen_format(&pen, STYLE_PLAIN, " %s  ", amount_percent(fraction, text));
    }
    pen_text(&pen, STYLE_FAINT, "Esc cancels");
    return true;
}

/* A lasting trouble outlives its message, which any key dismisses. */
static bool draw_trouble(const struct console *console, struct area *area)
{
    const struct feed_status *status = &console->watch.list->status;
    bool failed = console->watch.over && status->phase == FEED_FAILED && console->watch.connected;
    if (!failed && !status->stream.reconnecting)
        return false;
    struct pen pen = pen_at(area_take_bottom(area, 1), 0);
    pen_format(&pen, failed ? STYLE_ERROR : STYLE_WARNING, " %s: %s",
               failed ? "Stopped" : "Trying again",
               failed ? status->fault.message : status->stream.trouble.message);
    return true;
}

/* One line is always kept for them, so that rows do not move when a message comes. */
static void draw_notes(struct console *console, struct area *area, bool has_line)
{
    has_line |= draw_progress(console, area);
    has_line |= messages_draw(&console->messages, area, console->screen.height / 2) > 0;
    if (!has_line && !draw_trouble(console, area))
        area_take_bottom(area, 1);
}

static void draw_view(struct console *console, struct view *view, struct area area)
{
    if (view->type->height) {
        struct area above = area;
        area = area_take_bottom(&above, view->type->height(console, view, area.height));
        draw_view(console, view->below, above);
    }
    if (area.height > 0)
        view->type->draw(console, view, area);
}

void frame_draw(struct console *console)
{
    struct area area = console->screen = terminal_begin_frame();
    header_draw(console, area_take_top(&area, HEADER_LINES));

    struct pen cursor = { .row = -1 };
    int height = area.height;
    if (console->question.text)
        draw_question(&console->question, &area);
    else if (prompt_is_open(console->prompt))
        cursor = prompt_draw(console, &area);
    else
        help_draw_bar(console, pen_at(area_take_bottom(&area, 1), 0));
    draw_notes(console, &area, height - area.height > 1);
    if (console->view->type != &forwards_view)
        forwards_draw_lines(console->forwards, &area, FORWARD_LINES);

    draw_view(console, console->view, area);
    terminal_end_frame(cursor.row >= 0 ? &cursor : nullptr);
}
