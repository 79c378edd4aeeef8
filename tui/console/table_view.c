/* One table: which of its columns change most, above the main list narrowed to it. */
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/meter/column_tally.h"
#include "tui/console/commands.h"
#include "tui/console/home.h"
#include "tui/console/inquiry.h"
#include "tui/console/tables.h"

enum { NAME_WIDTH = 18, SHARE_WIDTH = 5, COUNT_WIDTH = 11, ITEM_WIDTH = 52, MOST_ITEMS_ACROSS = 3 };

static constexpr int64_t COUNT_SLICE_US = 3 * MILLISECOND_US;

struct table_view {
    struct view view;
    struct console *console;
    struct meter_line line;
    struct column_tally *tally;
    unsigned edits;           /* the filter's, when the tally was begun */
    struct change_id counted; /* the last change in the tally */
    int column_lines;         /* only grows, so that the list does not jump about */
};

static bool in_focus(void *context, const struct change *change)
{
    const struct meter_line *line = context;
    return strcmp(change->name, line->name) == 0 && strcmp(change->db, line->db) == 0;
}

static void count_change(struct table_view *table, const struct change *change)
{
    struct row row;
    struct fault fault;
    if (change->op == OP_UPDATE && filter_shape(&table->console->filter, change, &row, &fault))
        column_tally_add(table->tally, table->line.db, table->line.name, &row);
}

static bool tend(struct console *console, struct view *view, int64_t)
{
    struct table_view *table = (struct table_view *)view;
    const struct scrollback *scrollback = &console->watch.list->scrollback;
    if (scrollback->edits != console->filter.edits || !scrollback_count(scrollback).complete)
        return false;
    if (table->edits != scrollback->edits) {
        column_tally_free(table->tally);
        table->tally = column_tally_new();
        table->edits = scrollback->edits;
        table->counted = (struct change_id){};
    }
    int64_t until_us = clock_steady_us() + COUNT_SLICE_US;
    for (spot at = scrollback_beyond(scrollback, &table->counted, +1); at != SPOT_NONE;
         at = scrollback_step(scrollback, at, +1)) {
        struct kept_change kept;
        const struct change *change = scrollback_read(scrollback, at, &kept);
        count_change(table, change);
        table->counted = change_id_of(change);
        console->changed = true;
        if (clock_steady_us() > until_us)
            return true;
    }
    return false;
}

static void draw_figure(struct pen *pen, enum style style, const char *figure, const char *unit)
{
    pen_format(pen, style, " %s", figure);
    pen_format(pen, STYLE_FAINT, " %s ", unit);
}

static void draw_totals(const struct console *console, struct table_view *table, struct pen pen)
{
    const struct meter_view *view = &console->tables->view;
    for (size_t i = 0; i < view->count; i++)
        if (view->lines[i].table == table->line.table)
            table->line = view->lines[i];
    const struct tally *total = &table->line.total;
    char text[AMOUNT_TEXT_SIZE];
    draw_figure(&pen, STYLE_INSERT, amount_count(total->ops[OP_INSERT], text), "inserted");
    draw_figure(&pen, STYLE_UPDATE, amount_count(total->ops[OP_UPDATE], text), "updated");
    draw_figure(&pen, STYLE_DELETE, amount_count(total->ops[OP_DELETE], text), "deleted");
    draw_figure(&pen, STYLE_STRONG, amount_bytes(total->bytes, text), "of log");
    if (tally_rows(total) > 0)
        draw_figure(&pen, STYLE_STRONG, amount_bytes(total->bytes / tally_rows(total), text),
                    "a row");
}

static void draw_column(struct pen pen, const struct column_count *column, uint64_t updates)
{
    char text[AMOUNT_TEXT_SIZE];
    double share = (double)column->updates / (double)updates;
    pen_pad(&pen, pen.column + 1);
    pen_left(&pen, STYLE_PLAIN, column->name, NAME_WIDTH);
    pen_pad(&pen, pen.column + 1);
    pen_bar(&pen, STYLE_WARNING, share, pen_room(&pen) - SHARE_WIDTH - COUNT_WIDTH - 1);
    amount_percent(share, text);
    pen_right(&pen, STYLE_STRONG, text, SHARE_WIDTH);
    pen_right(&pen, STYLE_FAINT, amount_count(column->updates, text), COUNT_WIDTH);
}

/* Down, and then across. */
static void draw_columns(struct table_view *table, struct area *area)
{
    struct column_ranking ranking =
        column_tally_rank(table->tally, table->line.db, table->line.name);
    int across = area->width / ITEM_WIDTH;
    across = across < 1 ? 1 : across > MOST_ITEMS_ACROSS ? MOST_ITEMS_ACROSS : across;
    int wanted = ranking.count > 0 ? (int)ranking.count : 1;
    table->column_lines = wanted > table->column_lines ? wanted : table->column_lines;
    int lines = table->column_lines < area->height / 3 ? table->column_lines : area->height / 3;
    across = (int)ranking.count <= lines && across > 2 ? 2 : across;

    struct pen title = pen_title(area_take_top(area, 1), "Columns that change most", false);
    struct area list = area_take_top(area, lines);
    size_t shown = 0;
    for (; shown < ranking.count && (int)shown < lines * across; shown++) {
        struct pen pen = pen_at(list, (int)shown % lines);
        pen.column = (int)shown / lines * (area->width / across);
        draw_column(pen_part(&pen, area->width / across), &ranking.columns[shown], ranking.updates);
    }
    if (ranking.count == 0)
        paint_paragraph(list, 0, 1, STYLE_FAINT, "None of the changes below is an update.");
    struct buffer count = {};
    amount_add_counted(&count, ranking.updates, "update");
    if (ranking.count > 0)
        pen_note(&title, STYLE_FAINT, "in %s", buffer_text(&count));
    if (shown < ranking.count)
        pen_note(&title, STYLE_FAINT, "%zu more", ranking.count - shown);
    pen_rule(&title);
    buffer_release(&count);
    free(ranking.columns);
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct table_view *table = (struct table_view *)view;
    char *name = memory_format("%s.%s", table->line.db, table->line.name);
    struct pen title = pen_title(area_take_top(&area, 1), name, false);
    pen_note(&title, STYLE_FAINT, "Esc shows all tables");
    pen_rule(&title);
    free(name);
    draw_totals(console, table, pen_at(area_take_top(&area, 1), 0));
    draw_columns(table, &area);
    home_draw_list(console, console->watch.list, area, "Changes", true);
}

static struct change_list *list_of(struct console *console, struct view *)
{
    return console->watch.list;
}

static void move(struct console *console, struct view *, enum motion motion)
{
    watch_move(console, motion);
}

static void close_view(struct view *view)
{
    struct table_view *table = (struct table_view *)view;
    struct console *console = table->console;
    column_tally_free(table->tally);
    free(table);
    console->filter.in_focus = nullptr;
    console->filter.focus = nullptr;
    watch_filter_edited(console, FILTER_WIDENED);
}

static const struct view_type table_view = {
    .bar = "open pause search history undo mark filters copy",
    .is_page = true,
    .draw = draw,
    .tend = tend,
    .list = list_of,
    .move = move,
    .close = close_view,
};

void table_view_open(struct console *console, const struct meter_line *line)
{
    struct table_view *table = memory_new(1, sizeof *table);
    *table = (struct table_view){
        .view.type = &table_view, .console = console, .line = *line, .tally = column_tally_new()
    };
    console->filter.in_focus = in_focus;
    console->filter.focus = &table->line;
    watch_filter_edited(console, FILTER_NARROWED);
    console_push(console, &table->view);
}

const struct meter_line *table_view_focus(struct console *console)
{
    return console_list(console)->scrollback.filter->focus;
}
