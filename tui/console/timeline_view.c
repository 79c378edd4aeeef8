/* Activity over all that has been read: one line in the header, and a panel to move on. */
#include <math.h>

#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/commands.h"
#include "tui/console/inquiry.h"

enum {
    GUTTER = 11,
    FRAME_LINES = 3,
    MOST_LINES = 13,
    WIDEST_BAR = 4,
    LABEL_GAP = 4,
    PAGE_CELLS = 10
};

/* The view follows once the cursor has rested for this long. */
static constexpr int64_t SEEK_DELAY_US = 120 * MILLISECOND_US;
static constexpr double HEADROOM = 1.5;
static constexpr int64_t DAY_US = 86400 * SECOND_US;

struct chart {
    struct timeline_cell *cells;
    size_t count;
    double peak;
    double highest; /* the top of the scale */
};

struct timeline_panel {
    struct view view;
    int64_t at_us;       /* the cursor */
    int64_t seek_due_us; /* by the steady clock; 0 when there is nothing to do */
    int room;
    int bar_width;
};

static struct chart chart_read(const struct console *console, int room)
{
    size_t limit = room > 0 ? (size_t)room : 1;
    struct chart chart = { .cells = memory_resize(nullptr, limit, sizeof *chart.cells) };
    chart.count = timeline_read(meter_timeline(console->watch.meter), chart.cells, limit);
    double everyday = 0;
    for (size_t i = 0; i < chart.count; i++) {
        chart.peak = fmax(chart.peak, chart.cells[i].bytes_a_second);
        everyday = fmax(everyday, chart.cells[i].has_large ? 0 : chart.cells[i].bytes_a_second);
    }
    /* A large transaction has its mark, and goes off the scale rather than flatten the rest. */
    chart.highest = everyday > 0 ? fmin(chart.peak, HEADROOM * everyday) : chart.peak;
    return chart;
}

/* The nearest, for a time outside the range. The chart must have cells. */
static size_t cell_at(const struct chart *chart, int64_t at_us)
{
    size_t index = 0;
    while (index + 1 < chart->count && chart->cells[index].end_us <= at_us)
        index++;
    return index;
}

static const char *label_of(const struct chart *chart, int64_t at_us, char text[CLOCK_TEXT_SIZE])
{
    int64_t length_us = chart->cells[chart->count - 1].end_us - chart->cells[0].start_us;
    return inquiry_time(at_us, length_us >= DAY_US, text);
}

static enum style style_of_cell(const struct timeline_cell *cell)
{
    return cell->has_large ? STYLE_WARNING : STYLE_GRAPH;
}

/* The commit time of the main list's selected change; 0 while it follows. */
static int64_t selected_us(const struct console *console)
{
    struct kept_change kept;
    const struct change *change = change_list_selected(console->watch.list, &kept);
    return change && !console->watch.list->following ? change->transaction->commit_us : 0;
}

void timeline_draw_strip(const struct console *console, struct pen pen)
{
    char text[CLOCK_TEXT_SIZE];
    int room = pen_room(&pen) - 2 * (int)strlen(" 10:02:00 ");
    struct chart chart = chart_read(console, room);
    if (chart.count > 0 && strlen(label_of(&chart, 0, text)) > strlen("10:02:00")) {
        free(chart.cells);
        chart = chart_read(console, room -= 2 * (int)(strlen(text) - strlen("10:02:00")));
    }
    if (chart.count > 0 && room > 0) {
        int64_t here_us = selected_us(console);
        size_t here = here_us ? cell_at(&chart, here_us) : chart.count;
        size_t width =
            chart.count * WIDEST_BAR < (size_t)room ? chart.count * WIDEST_BAR : (size_t)room;
        pen_format(&pen, STYLE_FAINT, " %s ", label_of(&chart, chart.cells[0].start_us, text));
        for (size_t column = 0, last = SIZE_MAX; column < width; column++) {
            size_t index = column * chart.count / width;
            const struct timeline_cell *cell = &chart.cells[index];
            bool is_first = index != last;
            last = index;
            pen.selected = is_first && index == here;
            if (is_first && cell->has_ddl && !cell->has_large)
                pen_text(&pen, STYLE_STATEMENT, "!");
            else if (cell->bytes_a_second > 0)
                pen_spark(&pen, style_of_cell(cell), cell->bytes_a_second, chart.highest);
            else
                pen_text(&pen, STYLE_RULE, "▁");
        }
        pen.selected = false;
        pen_format(&pen, STYLE_FAINT, " %s ",
                   label_of(&chart, chart.cells[chart.count - 1].end_us - 1, text));
    }
    free(chart.cells);
}

static void draw_title(const struct console *console, const struct timeline_cell *cell,
                       struct area area)
{
    char text[CLOCK_TEXT_SIZE];
    char bytes[AMOUNT_TEXT_SIZE];
    char rows[AMOUNT_TEXT_SIZE];
    struct pen pen = pen_title(area, "Timeline", true);
    if (cell) {
        int64_t length_us = cell->end_us - cell->start_us;
        pen_note(&pen, STYLE_STRONG, "%s", inquiry_time(cell->start_us, true, text));
        pen_note(&pen, STYLE_PLAIN, "%s/s, %s rows/s",
                 amount_bytes((uint64_t)cell->bytes_a_second, bytes),
                 amount_rate(cell->rows_a_second, rows));
        if (cell->has_ddl)
            pen_note(&pen, STYLE_STATEMENT, "DDL");
        if (cell->has_large)
            pen_note(&pen, STYLE_WARNING, "large transaction");
        inquiry_note_reach(console, &pen);
        pen_note(&pen, STYLE_FAINT, "a bar is %s", amount_duration(length_us, text));
    }
    pen_rule(&pen);
}

static void draw_scale(struct pen *pen, enum style style, double bytes_a_second)
{
    char text[AMOUNT_TEXT_SIZE];
    pen_right(pen, style, amount_bytes((uint64_t)bytes_a_second, text), GUTTER - 3);
    pen_text(pen, style, "/s");
}

/* Caps the bars that go off the scale, and gives the height of the tallest. */
static void draw_overflow(const struct timeline_panel *panel, const struct chart *chart,
                          struct pen pen)
{
    draw_scale(&pen, STYLE_WARNING, chart->peak);
    pen_pad(&pen, GUTTER);
    for (size_t i = 0; i < chart->count; i++)
        pen_repeat(&pen, STYLE_WARNING, chart->cells[i].bytes_a_second > chart->highest ? "┊" : " ",
                   panel->bar_width);
}

/* `line` counts from the bottom. */
static void draw_bars(const struct timeline_panel *panel, const struct chart *chart, int line,
                      int lines, struct pen pen)
{
    if (line == lines - 1)
        draw_scale(&pen, STYLE_FAINT, chart->highest);
    pen_pad(&pen, GUTTER);
    size_t cursor = cell_at(chart, panel->at_us);
    double step = chart->highest / lines;
    for (size_t i = 0; i < chart->count; i++) {
        const struct timeline_cell *cell = &chart->cells[i];
        pen.selected = i == cursor;
        double above = cell->bytes_a_second - line * step;
        if (above <= 0)
            pen_repeat(&pen, STYLE_PLAIN, " ", panel->bar_width);
        for (int repeat = 0; above > 0 && repeat < panel->bar_width; repeat++)
            pen_spark(&pen, style_of_cell(cell), above, step);
    }
}

static void draw_marks(const struct timeline_panel *panel, const struct chart *chart,
                       struct pen pen)
{
    pen_pad(&pen, GUTTER);
    size_t cursor = cell_at(chart, panel->at_us);
    for (size_t i = 0; i < chart->count; i++) {
        const struct timeline_cell *cell = &chart->cells[i];
        pen.selected = i == cursor;
        struct pen part = pen_part(&pen, panel->bar_width);
        if (cell->has_ddl)
            pen_text(&part, STYLE_STATEMENT, "!");
        if (cell->has_large && pen_room(&part) > 0)
            pen_text(&part, STYLE_WARNING, "▲");
        pen_repeat(&part, STYLE_RULE, "─", pen_room(&part));
    }
}

/* The shortest round interval that is at least that long, up to a day. */
static int64_t round_step_us(int64_t least_us)
{
    static const int seconds[] = { 5,   10,  15,   30,   60,   120,   300,
                                   600, 900, 1800, 3600, 7200, 21600, 43200 };
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        if (seconds[i] * SECOND_US >= least_us)
            return seconds[i] * SECOND_US;
    }
    return DAY_US;
}

static void draw_axis(const struct timeline_panel *panel, const struct chart *chart, struct pen pen)
{
    static const char legend[] = "! DDL  ▲ large";
    char text[CLOCK_TEXT_SIZE];
    int end = pen.end - text_width(legend) - 1;
    int width = (int)strlen(label_of(chart, 0, text));
    int64_t cell_us = chart->cells[0].end_us - chart->cells[0].start_us;
    int64_t step_us = round_step_us(cell_us * (width + LABEL_GAP) / panel->bar_width);
    for (size_t i = 0; i < chart->count; i++) {
        int column = GUTTER + (int)i * panel->bar_width;
        int64_t tick_us = (chart->cells[i].end_us - 1) / step_us * step_us;
        if (tick_us < chart->cells[i].start_us ||
            (pen.column > 0 && column < pen.column + LABEL_GAP / 2) || column + width + 2 > end)
            continue;
        label_of(chart, tick_us, text);
        pen_pad(&pen, column);
        pen_text(&pen, STYLE_FAINT, text);
    }
    pen_pad(&pen, end);
    pen_text(&pen, STYLE_STATEMENT, "!");
    pen_text(&pen, STYLE_FAINT, " DDL  ");
    pen_text(&pen, STYLE_WARNING, "▲");
    pen_text(&pen, STYLE_FAINT, " large");
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct timeline_panel *panel = (struct timeline_panel *)view;
    panel->room = area.width - GUTTER - 1;
    struct chart chart = chart_read(console, panel->room);
    draw_title(console, chart.count ? &chart.cells[cell_at(&chart, panel->at_us)] : nullptr,
               area_take_top(&area, 1));
    if (chart.count > 0 && chart.highest > 0) {
        int fitting = panel->room / (int)chart.count;
        panel->bar_width = fitting > WIDEST_BAR ? WIDEST_BAR : fitting > 1 ? fitting : 1;
        draw_axis(panel, &chart, pen_at(area_take_bottom(&area, 1), 0));
        draw_marks(panel, &chart, pen_at(area_take_bottom(&area, 1), 0));
        if (chart.peak > chart.highest && area.height > 1)
            draw_overflow(panel, &chart, pen_at(area_take_top(&area, 1), 0));
        for (int i = 0; i < area.height; i++)
            draw_bars(panel, &chart, area.height - 1 - i, area.height, pen_at(area, i));
    } else {
        paint_empty(area, "The timeline covers what has been read.",
                    "S reads from an earlier time, such as -8h");
    }
    free(chart.cells);
}

static int height(struct console *, struct view *, int lines)
{
    int half = lines / 2 - 1;
    return half > MOST_LINES ? MOST_LINES : half > FRAME_LINES + 1 ? half : FRAME_LINES + 1;
}

/* The next cell that way that has changes, or that has a mark; `from` if there is none. */
static size_t step(const struct chart *chart, size_t from, int direction, bool to_mark)
{
    for (size_t i = from + (size_t)direction; i < chart->count; i += (size_t)direction) {
        const struct timeline_cell *cell = &chart->cells[i];
        if (to_mark ? cell->has_ddl || cell->has_large : cell->first.file[0])
            return i;
    }
    return from;
}

static size_t cell_after(const struct chart *chart, size_t from, enum motion motion)
{
    bool back = motion == MOTION_LEFT || motion == MOTION_UP || motion == MOTION_PAGE_UP ||
                motion == MOTION_FIRST;
    size_t count = motion == MOTION_FIRST || motion == MOTION_LAST          ? chart->count
                   : motion == MOTION_PAGE_UP || motion == MOTION_PAGE_DOWN ? PAGE_CELLS
                                                                            : 1;
    while (count-- > 0)
        from = step(chart, from, back ? -1 : +1, motion == MOTION_UP || motion == MOTION_DOWN);
    return from;
}

static void point_at(struct timeline_panel *panel, const struct timeline_cell *cell)
{
    panel->at_us = cell->busy_us;
    panel->seek_due_us = clock_steady_us() + SEEK_DELAY_US;
}

static void move(struct console *console, struct view *view, enum motion motion)
{
    struct timeline_panel *panel = (struct timeline_panel *)view;
    struct chart chart = chart_read(console, panel->room);
    if (chart.count > 0)
        point_at(panel, &chart.cells[cell_after(&chart, cell_at(&chart, panel->at_us), motion)]);
    free(chart.cells);
}

static void click(struct console *console, struct view *view, int, int column)
{
    struct timeline_panel *panel = (struct timeline_panel *)view;
    struct chart chart = chart_read(console, panel->room);
    size_t index = (size_t)((column - GUTTER) / panel->bar_width);
    if (column >= GUTTER && index < chart.count)
        point_at(panel, &chart.cells[index]);
    free(chart.cells);
}

/* To what the cell is marked for, or else to its first transaction. */
static void seek(struct console *console, struct timeline_panel *panel)
{
    struct chart chart = chart_read(console, panel->room);
    panel->seek_due_us = 0;
    const struct timeline_cell *cell =
        chart.count ? &chart.cells[cell_at(&chart, panel->at_us)] : nullptr;
    if (cell && cell->first.file[0])
        inquiry_show_beneath(
            console, &(struct change_id){ cell->marked.file[0] ? cell->marked : cell->first, 0 });
    console->changed = true;
    free(chart.cells);
}

static bool tend(struct console *console, struct view *view, int64_t)
{
    struct timeline_panel *panel = (struct timeline_panel *)view;
    inquiry_read_on(console);
    if (panel->seek_due_us && clock_steady_us() >= panel->seek_due_us)
        seek(console, panel);
    return false;
}

static void stay_here(struct console *console, struct view *view)
{
    seek(console, (struct timeline_panel *)view);
    console_pop(console);
}

const struct view_type timeline_view = {
    .name = "T",
    .bar = "earlier later previous-mark next-mark open transactions seek",
    .is_page = true,
    .height = height,
    .draw = draw,
    .tend = tend,
    .move = move,
    .open = stay_here,
    .click = click,
};

void command_timeline(struct console *console, const char *)
{
    if (console_toggle_panel(console, &timeline_view))
        return;
    if (console_list(console) != console->watch.list || !console->view->type->list)
        console_go_home(console);
    struct timeline_panel *panel = memory_new(1, sizeof *panel);
    int64_t at_us = selected_us(console);
    *panel = (struct timeline_panel){ .view.type = &timeline_view,
                                      .at_us = at_us ? at_us : INT64_MAX,
                                      .room = console->screen.width - GUTTER - 1,
                                      .bar_width = 1 };
    console_push(console, &panel->view);
}
