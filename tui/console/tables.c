#include "tui/console/tables.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/commands.h"
#include "tui/console/table_name.h"

enum { FEW_TABLES = 1000, NAME_WIDTH = 17, SHARE_WIDTH = 7, BAR_WIDTH = 10, SPARK_LEAST = 10 };

static constexpr int64_t HOLD_ORDER_US = 5 * SECOND_US;

/* From left to right. */
static const struct sort_column {
    const char *name;
    const char *heading;
    enum meter_order order;
    int width;
} columns[] = {
    { "name", "TABLE", METER_BY_NAME, 0 },
    { "inserts", "INS/s", METER_BY_INSERT_RATE, 8 },
    { "updates", "UPD/s", METER_BY_UPDATE_RATE, 8 },
    { "deletes", "DEL/s", METER_BY_DELETE_RATE, 8 },
    { "bytes", "BYTES/s", METER_BY_BYTE_RATE, 9 },
    { "rows", "ROWS", METER_BY_ROWS, 12 },
    { "total", "BYTES", METER_BY_BYTES, 9 },
};

enum { INSERTS = 1, UPDATES, DELETES, BYTE_RATE, ROWS, BYTES };

static size_t column_of(enum meter_order order)
{
    size_t index = 0;
    while (columns[index].order != order)
        index++;
    return index;
}

struct tables *tables_new(bool has_end)
{
    struct tables *tables = memory_new(1, sizeof *tables);
    tables->order = has_end ? METER_BY_BYTES : METER_BY_BYTE_RATE;
    return tables;
}

void tables_free(struct tables *tables)
{
    meter_view_release(&tables->view);
    free(tables);
}

static bool passes(struct console *console, const struct meter_line *line)
{
    return rules_judge_table(console->filter.rules, line->db, line->name).passes;
}

static void remove_hidden(struct console *console)
{
    struct tables *tables = console->tables;
    struct meter_view *view = &tables->view;
    size_t kept = 0;
    tables->hidden_count = 0;
    for (size_t i = 0; i < view->count; i++) {
        const struct meter_line *line = &view->lines[i];
        if (!line->name[0])
            continue;
        bool shown = passes(console, line);
        tables->hidden_count += !shown;
        if (shown || console->filter.shows_hidden)
            view->lines[kept++] = *line;
    }
    view->count = kept;
}

static int compare_identity(const void *left, const void *right)
{
    uintptr_t first = (uintptr_t)((const struct meter_line *)left)->table;
    uintptr_t second = (uintptr_t)((const struct meter_line *)right)->table;
    return (first > second) - (first < second);
}

/* Gives the rows their new figures, and neither moves nor adds any. */
static void update_in_place(struct tables *tables, const struct meter *meter)
{
    struct meter_view fresh = {};
    meter_read(meter, &fresh);
    qsort(fresh.lines, fresh.count, sizeof *fresh.lines, compare_identity);
    for (size_t i = 0; i < tables->view.count; i++) {
        struct meter_line *line = &tables->view.lines[i];
        const struct meter_line *found =
            bsearch(line, fresh.lines, fresh.count, sizeof *line, compare_identity);
        if (found)
            *line = *found;
    }
    tables->view.rate = fresh.rate;
    tables->view.total = fresh.total;
    meter_view_release(&fresh);
}

static void read_and_sort(struct console *console)
{
    struct tables *tables = console->tables;
    meter_read(console->watch.meter, &tables->view);
    remove_hidden(console);
    meter_view_sort(&tables->view, tables->order, tables->reversed);
    for (size_t i = 0; tables->selected && i < tables->view.count; i++) {
        if (tables->view.lines[i].table == tables->selected)
            tables->choice.selected = i;
    }
}

void tables_tend(struct console *console)
{
    struct tables *tables = console->tables;
    const struct watch *watch = &console->watch;
    int64_t now_us = clock_steady_us();
    bool hurry = tables->view.count < FEW_TABLES &&
                 (tables->read_taken != watch->list->taken || tables->lag_us != watch->lag_us);
    if (now_us - tables->read_us < (hurry ? SECOND_US / 4 : SECOND_US))
        return;
    if (tables->focused && now_us < tables->sort_after_us)
        update_in_place(tables, watch->meter);
    else
        read_and_sort(console);
    tables->read_us = now_us;
    tables->read_taken = watch->list->taken;
    tables->lag_us = watch->lag_us;
    tables->lag_bytes = watch->lag_bytes;
    console->changed = true;
}

void tables_refresh(struct console *console)
{
    console->tables->read_us = console->tables->sort_after_us = 0;
}

const struct meter_line *tables_selected(const struct tables *tables)
{
    size_t index = tables->choice.selected;
    return index < tables->view.count ? &tables->view.lines[index] : nullptr;
}

void tables_select(struct tables *tables, size_t index)
{
    if (index >= tables->view.count)
        return;
    tables->choice.selected = index;
    tables->selected = tables->view.lines[index].table;
    tables->sort_after_us = clock_steady_us() + HOLD_ORDER_US;
}

void tables_move(struct tables *tables, enum motion motion)
{
    choice_move(&tables->choice, motion, tables->view.count);
    tables_select(tables, tables->choice.selected);
}

static void sort_by(struct console *console, enum meter_order order, bool reversed)
{
    struct tables *tables = console->tables;
    tables->order = order;
    tables->reversed = reversed;
    tables->selected = nullptr;
    tables->choice.selected = 0;
    tables_refresh(console);
}

static void sort_by_neighbour(struct console *console, size_t step)
{
    size_t index = column_of(console->tables->order);
    sort_by(console, columns[(index + step) % COUNT_OF(columns)].order, false);
}

void command_sort_left(struct console *console, const char *)
{
    sort_by_neighbour(console, COUNT_OF(columns) - 1);
}

void command_sort_right(struct console *console, const char *)
{
    sort_by_neighbour(console, 1);
}

void command_invert(struct console *console, const char *)
{
    sort_by(console, console->tables->order, !console->tables->reversed);
}

void command_sort(struct console *console, const char *argument)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (strcasecmp(columns[i].name, argument) == 0) {
            sort_by(console, columns[i].order, false);
            return;
        }
    }
    console_warn(console, "Sort by name, inserts, updates, deletes, bytes, rows or total.");
}

void complete_sort(struct console *, struct completion *completion)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        completion_offer(completion, columns[i].name);
}

/* The width of each part; 0 for one that is left out. */
struct layout {
    int name;
    int figures[COUNT_OF(columns)];
    int share;
    int bar;
    int spark;
};

static int grant(int *room, int width)
{
    if (*room < width)
        return 0;
    *room -= width;
    return width;
}

static int grant_up_to(int *room, int width)
{
    return width > 0 && *room > 0 ? grant(room, width < *room ? width : *room) : 0;
}

static void grant_figure(struct layout *layout, int *room, size_t index, int screen_width)
{
    int width = columns[index].width - (screen_width < 100 && index == ROWS ? 2 : 0);
    if (layout->figures[index] == 0)
        layout->figures[index] = grant(room, width);
}

static int longest_name(const struct tables *tables)
{
    size_t longest = 0;
    for (size_t i = 0; i < tables->view.count; i++) {
        size_t size = strlen(tables->view.lines[i].db) + 1 + strlen(tables->view.lines[i].name);
        longest = size > longest ? size : longest;
    }
    return (int)longest;
}

/* What matters most gets its room first. */
static struct layout lay_out(const struct tables *tables, int width)
{
    struct layout layout = {};
    int room = width - 2;
    layout.name = grant_up_to(&room, NAME_WIDTH);
    size_t sorting = column_of(tables->order);
    grant_figure(&layout, &room, sorting, width);
    for (size_t i = INSERTS; i <= ROWS; i++)
        grant_figure(&layout, &room, i, width);
    layout.share = grant(&room, SHARE_WIDTH);
    layout.spark = grant(&room, SPARK_LEAST + 1);
    layout.name += grant_up_to(&room, longest_name(tables) - layout.name);
    grant_figure(&layout, &room, BYTES, width);
    for (size_t i = INSERTS; i <= BYTE_RATE && width >= 120; i++)
        layout.figures[i] += grant(&room, 2);
    layout.bar = width >= 120 ? grant(&room, BAR_WIDTH + 1) : 0;
    if (layout.spark > 0)
        layout.spark += grant_up_to(&room, METER_HISTORY_SECONDS - SPARK_LEAST + 1);
    layout.name += room > 0 ? room : 0;
    return layout;
}

static void draw_heading(struct pen *pen, const struct tables *tables, size_t index, int width)
{
    const struct sort_column *column = &columns[index];
    bool sorts = column->order == tables->order;
    bool rising = tables->reversed != (column->order == METER_BY_NAME);
    char text[32];
    snprintf(text, sizeof text, "%s%s", column->heading, !sorts ? "" : rising ? "▲" : "▼");
    enum style style = sorts ? STYLE_STRONG : STYLE_HEADING;
    if (index == 0)
        pen_left(pen, tables->focused ? STYLE_ACCENT : style, text, width);
    else if (width > 0)
        pen_right(pen, style, text, width);
}

static void draw_headings(struct pen pen, const struct tables *tables, const struct layout *layout)
{
    pen.banner = true;
    pen_pad(&pen, 1);
    struct pen name = pen_part(&pen, layout->name);
    draw_heading(&name, tables, 0, text_width("TABLE▲"));
    if (tables->view.count > tables->choice.height)
        pen_format(&name, STYLE_FAINT, " %zu of %zu", tables->choice.top + tables->choice.height,
                   tables->view.count);
    for (size_t i = INSERTS; i <= BYTE_RATE; i++)
        draw_heading(&pen, tables, i, layout->figures[i]);
    if (layout->share > 0)
        pen_right(&pen, STYLE_HEADING, "SHARE", layout->share);
    pen_pad(&pen, pen.column + layout->bar);
    if (layout->spark > 0)
        pen_left(&pen, STYLE_HEADING, "  LAST 60 s", layout->spark);
    for (size_t i = ROWS; i <= BYTES; i++)
        draw_heading(&pen, tables, i, layout->figures[i]);
    pen_pad(&pen, pen.end);
}

static void draw_history(struct pen *pen, const float *bytes, int cells)
{
    double means[METER_HISTORY_SECONDS] = {};
    double highest = 0;
    for (int cell = 0; cell < cells; cell++) {
        int first = cell * METER_HISTORY_SECONDS / cells;
        int end = (cell + 1) * METER_HISTORY_SECONDS / cells;
        for (int second = first; second < end; second++)
            means[cell] += (double)bytes[second] / (end - first);
        highest = means[cell] > highest ? means[cell] : highest;
    }
    /* Headroom keeps the line apart from the one above. */
    for (int cell = 0; cell < cells; cell++)
        pen_spark(pen, STYLE_GRAPH, means[cell], highest * 1.4);
}

static void draw_figure(struct pen *pen, enum style style, double value, const char *text,
                        int width)
{
    if (width > 0)
        pen_right(pen, value > 0 ? style : STYLE_FAINT, text, width);
}

static void draw_line(struct console *console, struct pen *pen, const struct meter_line *line,
                      const struct layout *layout)
{
    const int *widths = layout->figures;
    const struct meter_rates *rate = &line->rate;
    char text[AMOUNT_TEXT_SIZE];
    pen_pad(pen, 1);
    struct pen name = pen_part(pen, layout->name);
    table_name_draw(&name, line->db, line->name);
    draw_figure(pen, STYLE_GOOD, rate->inserts, amount_rate(rate->inserts, text), widths[INSERTS]);
    draw_figure(pen, STYLE_WARNING, rate->updates, amount_rate(rate->updates, text),
                widths[UPDATES]);
    draw_figure(pen, STYLE_OLD, rate->deletes, amount_rate(rate->deletes, text), widths[DELETES]);
    draw_figure(pen, STYLE_PLAIN, rate->bytes, amount_bytes((uint64_t)rate->bytes, text),
                widths[BYTE_RATE]);

    double share = meter_view_share(&console->tables->view, line, console->tables->order);
    draw_figure(pen, STYLE_PLAIN, share, amount_percent(share, text), layout->share);
    struct pen bar = pen_part(pen, layout->bar);
    pen_pad(&bar, bar.column + 1);
    pen_bar(&bar, STYLE_TABLE, share, pen_room(&bar));

    struct pen spark = pen_part(pen, layout->spark);
    float bytes[METER_HISTORY_SECONDS];
    meter_read_history(console->watch.meter, line->table, bytes);
    pen_pad(&spark, spark.column + 2);
    draw_history(&spark, bytes, pen_room(&spark));

    draw_figure(pen, STYLE_PLAIN, 1, amount_count(tally_rows(&line->total), text), widths[ROWS]);
    draw_figure(pen, STYLE_PLAIN, 1, amount_bytes(line->total.bytes, text), widths[BYTES]);
    pen_pad(pen, pen->end);
}

void tables_draw(struct console *console, struct area area)
{
    struct tables *tables = console->tables;
    struct layout layout = lay_out(tables, area.width);
    struct pen headings = pen_at(area_take_top(&area, 1), 0);
    if (!tables->focused && !tables->selected)
        tables->choice.selected = 0;
    choice_fit(&tables->choice, tables->view.count, area.height);
    draw_headings(headings, tables, &layout);
    if (tables->view.count == 0) {
        struct pen pen = pen_at(area, 0);
        pen_text(&pen, STYLE_FAINT,
                 tables->hidden_count > 0 ? " The rules hide every table that has changed."
                                          : " Tables appear here as they change.");
    }
    for (int i = 0; i < area.height && tables->choice.top + (size_t)i < tables->view.count; i++) {
        size_t index = tables->choice.top + (size_t)i;
        const struct meter_line *line = &tables->view.lines[index];
        struct pen pen = pen_at(area, i);
        pen.selected = tables->focused && index == tables->choice.selected;
        pen.dimmed = watch_state(&console->watch) == WATCH_RECONNECTING ||
                     (console->filter.shows_hidden && !passes(console, line));
        draw_line(console, &pen, line, &layout);
    }
}
