#include "tui/console/home.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/commands.h"
#include "tui/console/detail.h"
#include "tui/console/inquiry.h"
#include "tui/console/tables.h"

enum { TALL_SCREEN = 34, SUMMARY_LINES = 6, FEWEST_TABLE_LINES = 2 };

struct home {
    struct view view;
    bool zoomed;
    bool summary_toggled;
    size_t table_lines; /* wanted; grows only while no row is being read */
    struct area tables_area;
    struct area list_area;
};

static void note_cursor(struct pen *pen, const struct change_list *list, bool is_main)
{
    char count[AMOUNT_TEXT_SIZE];
    const struct scrollback *scrollback = &list->scrollback;
    uint64_t below = scrollback_shown_after(scrollback, change_list_cursor(list));
    if (list->paused)
        pen_note(pen, STYLE_WARNING, "%s", list->drained ? "paused" : "paused, more waiting");
    else if (list->following && is_main && !change_list_is_over(list))
        pen_note(pen, STYLE_GOOD, "following");
    if (!list->following && (below > 0 || list->full))
        pen_note(pen, STYLE_PLAIN, "%s%s below", amount_count(below, count), list->full ? "+" : "");
    if (list->full && is_main && !list->paused)
        pen_note(pen, STYLE_WARNING, "scrollback full: reading waits");
    if (list->pace > 0)
        pen_note(pen, STYLE_PLAIN, "pace %g×", list->pace);
}

static void note_filter(struct pen *pen, const struct change_list *list)
{
    const struct filter *filter = list->scrollback.filter;
    struct scrollback_counts counts = scrollback_count(&list->scrollback);
    size_t rules = filter_enabled_count(filter);
    char count[AMOUNT_TEXT_SIZE];
    if (!counts.complete)
        pen_note(pen, STYLE_WARNING, "filtering…");
    else if (rules > 0)
        pen_note(pen, counts.hidden > 0 ? STYLE_WARNING : STYLE_FAINT, "%s hidden by %zu rule%s",
                 amount_count(counts.hidden, count), rules, rules == 1 ? "" : "s");
    if (filter->shows_hidden)
        pen_note(pen, STYLE_FAINT, "hidden rows dimmed");
}

static void note_selected(struct pen *pen, const struct change_list *list)
{
    struct kept_change kept;
    const struct change *change = change_list_selected(list, &kept);
    char day[CLOCK_TEXT_SIZE];
    if (change && !clock_is_today(change->transaction->commit_us))
        pen_note(pen, STYLE_PLAIN, "%.10s", clock_local_text(change->transaction->commit_us, day));
    if (change && change->table && change->table->names == NAMES_UNCONFIRMED)
        pen_note(pen, STYLE_WARNING, "? names not yet confirmed");
}

static void draw_why_empty(struct console *console, struct change_list *list, struct area area)
{
    struct scrollback_counts counts = scrollback_count(&list->scrollback);
    bool is_main = list == console->watch.list;
    if (!counts.complete)
        return;
    if (list->status.phase == FEED_OPENING) {
        struct progress progress = feed_progress(list->feed);
        paint_empty(area, progress.task[0] || !is_main ? "Finding the start…" : "Connecting…", "");
        struct pen pen = pen_at(area, area.height / 2);
        pen_pad(&pen, area.width / 3);
        if (progress.total > 0)
            pen_bar(&pen, STYLE_GRAPH, (double)progress.done / (double)progress.total,
                    area.width / 3);
    } else if (!console->watch.connected) {
        paint_empty(area, "There is no connection.", ":connect names a server or a binlog file");
    } else if (counts.hidden > 0) {
        paint_empty(area, "The rules hide every change that is loaded.",
                    is_main ? "↑ looks further back, f edits them, . shows all"
                            : "f edits them, and . shows all");
    } else if (list->paused) {
        paint_empty(area, "Nothing is read while paused.",
                    "p resumes, and ] reads one transaction");
    } else if (change_list_is_over(list)) {
        paint_empty(area,
                    list->status.phase == FEED_FAILED ? "An error stopped the reading."
                                                      : "There are no changes in this range.",
                    is_main ? "S seeks elsewhere" : "");
    } else if (is_main && console->watch.caught_up) {
        paint_empty(area, "Waiting for changes.", "↑ loads earlier ones, and S seeks to any time");
    } else {
        paint_empty(area, "Reading…", "");
    }
}

void home_draw_list(struct console *console, struct change_list *list, struct area area,
                    const char *title, bool focused)
{
    bool is_main = list == console->watch.list;
    struct pen pen = pen_title(area_take_top(&area, 1), title, focused);
    if (change_list_draw(list, area, focused, console->marks) == 0)
        draw_why_empty(console, list, area);
    note_cursor(&pen, list, is_main);
    note_filter(&pen, list);
    note_selected(&pen, list);
    if (!list->following && !list->paused && is_main && !change_list_is_over(list))
        pen_note(&pen, STYLE_FAINT, "G follows");
    if (is_main && watch_may_hold_files(console))
        pen_note(&pen, STYLE_WARNING, "may block PURGE");
    pen_rule(&pen);
}

static int tables_height(struct console *console, struct home *home, int lines)
{
    const struct tables *tables = console->tables;
    const struct change_list *list = console->watch.list;
    if (home->zoomed)
        return tables->focused ? lines : 0;
    bool is_read = (!list->following && list->scrollback.cursor != SPOT_NONE) || list->paused;
    if (!is_read || tables->focused)
        home->table_lines = tables->view.count;
    int limit = tables->focused ? lines / 2 : lines / 3;
    int wanted = home->table_lines < (size_t)limit ? (int)home->table_lines : limit;
    return 1 + (wanted > FEWEST_TABLE_LINES ? wanted : FEWEST_TABLE_LINES);
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct home *home = (struct home *)view;
    struct change_list *list = console->watch.list;
    bool on_top = console->view == view;
    int lines = on_top ? console->screen.height - 4 : area.height;
    home->tables_area = area_take_top(&area, tables_height(console, home, lines));
    if (home->zoomed && console->tables->focused)
        area.height = 0;
    if (home->tables_area.height > 0)
        tables_draw(console, home->tables_area);

    bool has_summary = (console->screen.height >= TALL_SCREEN) != home->summary_toggled;
    if (has_summary && on_top && !home->zoomed && area.height > SUMMARY_LINES + 2) {
        struct kept_change kept;
        detail_draw_summary(console, list, change_list_selected(list, &kept),
                            area_take_bottom(&area, SUMMARY_LINES));
    }
    home->list_area = area;
    if (area.height > 0)
        home_draw_list(console, list, area, "Changes", !console->tables->focused);
}

static struct change_list *list_of(struct console *console, struct view *)
{
    return console->watch.list;
}

static void move(struct console *console, struct view *, enum motion motion)
{
    if (console->tables->focused)
        tables_move(console->tables, motion);
    else
        watch_move(console, motion);
}

static void open_selected(struct console *console, struct view *)
{
    if (!console->tables->focused)
        detail_open(console);
    else if (tables_selected(console->tables))
        table_view_open(console, tables_selected(console->tables));
}

static void click(struct console *console, struct view *view, int row, int)
{
    struct home *home = (struct home *)view;
    struct tables *tables = console->tables;
    int table_line = row - home->tables_area.top - 1;
    int list_line = row - home->list_area.top - 1;
    if (table_line >= 0 && table_line < home->tables_area.height - 1) {
        tables->focused = true;
        tables_select(tables, tables->choice.top + (size_t)table_line);
    } else if (list_line >= 0 && list_line < home->list_area.height - 1) {
        tables->focused = false;
        change_list_click(console->watch.list, list_line);
    }
}

static const struct view_type home_view = {
    .bar = "pause seek filters search forwards undo open live transactions timeline history mark "
           "copy pane",
    .draw = draw,
    .list = list_of,
    .move = move,
    .open = open_selected,
    .click = click,
};

struct view *home_new(void)
{
    struct home *home = memory_new(1, sizeof *home);
    home->view.type = &home_view;
    return &home->view;
}

static struct home *go_home(struct console *console)
{
    return (struct home *)console_return_to(console, &home_view);
}

void command_pane(struct console *console, const char *)
{
    struct tables *tables = console->tables;
    go_home(console);
    tables->focused = !tables->focused;
    if (tables->focused)
        tables_select(tables, tables->choice.selected);
    else
        tables->selected = nullptr;
}

void command_zoom(struct console *console, const char *)
{
    struct home *home = go_home(console);
    home->zoomed = !home->zoomed;
}

void command_summary(struct console *console, const char *)
{
    struct home *home = go_home(console);
    home->summary_toggled = !home->summary_toggled;
}
