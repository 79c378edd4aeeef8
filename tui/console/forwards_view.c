/* The panel of forwards, their lines above the key bar, and the commands that start and stop them.
 */
#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/forwards.h"
#include "tui/console/header.h"
#include "tui/console/inquiry.h"
#include "tui/console/prompt.h"

enum { ERROR_LINE = 3, FEWEST_DETAIL_LINES = 6, DETAIL_INDENT = 12 };
enum { BAR_WIDTH = 12, SHORTEST_DESTINATION = 14 };

struct forwards_panel {
    struct view view;
    struct choice choice;
};

static enum style style_of_state(enum forward_state state)
{
    if (state == FORWARD_FAILED)
        return STYLE_ERROR;
    if (state == FORWARD_RETRYING || state == FORWARD_PAUSED)
        return STYLE_UPDATE;
    return state == FORWARD_RUNNING ? STYLE_INSERT : STYLE_ACCENT;
}

static void draw_lag(struct pen *pen, const struct forward_status *status)
{
    char text[AMOUNT_TEXT_SIZE];
    pen_format(pen, style_of_lag(status->lag_us, STYLE_PLAIN), "  lag %s",
               amount_duration(status->lag_us, text));
}

static void draw_figures(struct pen *pen, const struct forward_entry *entry, bool roomy)
{
    const struct forward_status *status = &entry->status;
    char text[POSITION_TEXT_SIZE];
    bool ended = forward_entry_has_ended(entry);
    if (entry->stop_us && !ended)
        pen_text(pen, STYLE_UPDATE, "  STOPPING");
    else
        pen_format(pen, style_of_state(status->state), "  %s", forward_state_name(status->state));
    if (status->state == FORWARD_RETRYING && status->lag_us > 0)
        draw_lag(pen, status);
    if (status->state == FORWARD_FAILED || status->state == FORWARD_RETRYING ||
        status->state == FORWARD_STANDBY)
        return;
    if (status->total > 0 && (entry->is_replay || status->state == FORWARD_COPYING)) {
        double fraction = (double)status->done / (double)status->total;
        fraction = fraction > 1 || (ended && !entry->stop_us) ? 1 : fraction;
        pen_pad(pen, pen->column + 2);
        pen_bar(pen, STYLE_GRAPH, fraction, BAR_WIDTH);
        pen_format(pen, STYLE_PLAIN, " %s", amount_percent(fraction, text));
    } else if (!ended && status->state != FORWARD_STARTING) {
        draw_lag(pen, status);
    }
    if (ended)
        pen_format(pen, STYLE_PLAIN, "  %s rows", amount_count(status->rows, text));
    else if (roomy && status->state != FORWARD_STARTING)
        pen_format(pen, STYLE_PLAIN, "  %s rows/s", amount_count(status->rows_per_second, text));
    if (status->saved.file[0] && !entry->is_replay)
        pen_format(pen, STYLE_FAINT, "  saved %s", position_text(&status->saved, text));
}

/* The destination gives way to the figures. */
static void draw_entry(struct pen *pen, const struct forward_entry *entry)
{
    const struct forward_status *status = &entry->status;
    bool roomy = pen->end >= 80;
    struct pen ruler = { .row = -1, .end = INT32_MAX };
    draw_figures(&ruler, entry, roomy);
    pen_text(pen, STYLE_FAINT, " → ");
    int room = pen_room(pen) - ruler.column;
    room = room > SHORTEST_DESTINATION ? room : SHORTEST_DESTINATION;
    int width = text_width(status->destination);
    pen_left(pen, STYLE_PLAIN, status->destination, width < room ? width : room);
    draw_figures(pen, entry, roomy);
    if (status->state == FORWARD_FAILED || status->state == FORWARD_RETRYING)
        pen_format(pen, STYLE_WARNING, "  %s", status->fault.message);
    pen_pad(pen, pen->end);
}

void forwards_draw_lines(const struct forwards *forwards, struct area *area, int limit)
{
    for (size_t i = forwards->count; i-- > 0 && limit > 0;) {
        if (forwards->entries[i]->retired)
            continue;
        limit--;
        struct pen pen = pen_at(area_take_bottom(area, 1), 0);
        draw_entry(&pen, forwards->entries[i]);
    }
}

static void draw_rules(struct pen pen, const struct rules *rules)
{
    int start = pen.column;
    for (size_t i = 0; i < rules_count(rules); i++) {
        const struct rule *rule = rules_get(rules, i);
        if (rule->enabled)
            pen_format(&pen, STYLE_PLAIN, "%s %s   ", rule_kind_name(rule->kind), rule->text);
    }
    if (pen.column == start)
        pen_text(&pen, STYLE_PLAIN, "none: every table is sent");
}

static struct pen labelled(struct area area, int line, const char *label)
{
    struct pen pen = pen_at(area, line);
    pen_format(&pen, STYLE_FAINT, "     %-7s", label);
    return pen;
}

/* Returns the line after it. */
static int draw_error(struct area area, const struct forwards *forwards,
                      const struct forward_entry *entry)
{
    const struct forward_status *status = &entry->status;
    char time[CLOCK_TEXT_SIZE];
    int line = ERROR_LINE;
    if (status->fault.kind == FAULT_NONE) {
        line = paint_paragraph(area, line, DETAIL_INDENT, STYLE_PLAIN, "none");
    } else if (status->recovered_us) {
        char *text =
            memory_format("over since %s: %s", inquiry_time(status->recovered_us, false, time),
                          status->fault.message);
        line = paint_paragraph(area, line, DETAIL_INDENT, STYLE_FAINT, text);
        free(text);
    } else {
        char *remedy = forwards_remedy(forwards, entry);
        line = paint_paragraph(area, line, DETAIL_INDENT, STYLE_WARNING, status->fault.message);
        line = paint_paragraph(area, line, DETAIL_INDENT, STYLE_PLAIN, remedy);
        free(remedy);
    }
    labelled(area, ERROR_LINE, "error");
    return line;
}

static void draw_details(struct area area, const struct forwards *forwards,
                         const struct forward_entry *entry)
{
    const struct forward_status *status = &entry->status;
    char text[POSITION_TEXT_SIZE];
    struct pen pen = labelled(area, 0, "name");
    pen_text(&pen, STYLE_PLAIN, status->name);
    draw_rules(labelled(area, 1, "rules"), entry->options.rules);
    pen = labelled(area, 2, "sent");
    pen_format(&pen, STYLE_PLAIN, "%s rows", amount_count(status->rows, text));
    if (status->saved.file[0])
        pen_format(&pen, STYLE_PLAIN, ", saved %s", position_text(&status->saved, text));
    if (status->state == FORWARD_COPYING)
        pen_format(&pen, STYLE_PLAIN, ", copying %s", status->copying);
    if (status->time_left_us > 0 && !forward_entry_has_ended(entry))
        pen_format(&pen, STYLE_PLAIN, ", %s left", amount_duration(status->time_left_us, text));
    if (status->retries > 0)
        pen_format(&pen, STYLE_WARNING, ", %" PRIu64 " retries", status->retries);

    draw_error(area, forwards, entry);
}

/* Room for the longest error, so that the panel stays still as the selection moves. */
static int detail_lines(const struct console *console)
{
    const struct forwards *forwards = console->forwards;
    struct area ruler = { .width = console->screen.width };
    int most = FEWEST_DETAIL_LINES;
    for (size_t i = 0; i < forwards->count; i++) {
        int lines = draw_error(ruler, forwards, forwards->entries[i]);
        most = lines > most ? lines : most;
    }
    return most;
}

static int height(struct console *console, struct view *, int lines)
{
    size_t count = console->forwards->count;
    int wanted = 1 + (count == 0 ? 3 : (int)count + detail_lines(console));
    return wanted < lines * 2 / 3 ? wanted : lines * 2 / 3;
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct choice *choice = &((struct forwards_panel *)view)->choice;
    const struct forwards *forwards = console->forwards;
    struct pen title = pen_title(area_take_top(&area, 1), "Forwards", true);
    pen_note(&title, STYLE_FAINT, "each keeps the rules that it started with");
    pen_rule(&title);
    if (forwards->count == 0) {
        paint_empty(area, "Nothing is being forwarded.",
                    "n starts from now, s from the selection, c with a copy");
        return;
    }
    int lines = area.height - detail_lines(console);
    struct area list = area_take_top(&area, lines > 1 ? lines : 1);
    choice_fit(choice, forwards->count, list.height);
    for (size_t i = choice->top; i < forwards->count; i++) {
        struct pen pen = pen_at(list, (int)(i - choice->top));
        pen.selected = i == choice->selected;
        pen_format(&pen, STYLE_FAINT, "%2zu", i + 1);
        draw_entry(&pen, forwards->entries[i]);
    }
    draw_details(area, forwards, forwards->entries[choice->selected]);
}

static void move(struct console *console, struct view *view, enum motion motion)
{
    choice_move(&((struct forwards_panel *)view)->choice, motion, console->forwards->count);
}

static void ask_destination(struct console *console, struct view *)
{
    prompt_open(console, command_named("forward"));
}

const struct view_type forwards_view = {
    .name = "w",
    .bar = "forward forward-pause forward-stop forward-copy forward-from replay",
    .height = height,
    .draw = draw,
    .move = move,
    .open = ask_destination,
};

void command_forwards(struct console *console, const char *)
{
    if (console_toggle_panel(console, &forwards_view))
        return;
    struct forwards_panel *panel = memory_new(1, sizeof *panel);
    panel->view.type = &forwards_view;
    console_push(console, &panel->view);
}

const char *offer_destination(struct console *console)
{
    const char *last = console->forwards->last_destination;
    return last ? last : console->job->default_to;
}

void command_forward(struct console *console, const char *argument)
{
    struct forward_options options;
    if (forwards_prepare(console, argument, &options))
        forwards_start(console, &options, false);
}

void command_forward_from(struct console *console, const char *argument)
{
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    struct forward_options options;
    if (!change || !forwards_prepare(console, argument, &options))
        return;
    options.from = place_at(&change->transaction->start);
    options.schema_file = watch_schema_at(console, &change->transaction->start);
    options.restart = true;
    forwards_start(console, &options, false);
}

void command_forward_copy(struct console *console, const char *argument)
{
    struct forward_options options;
    if (!forwards_prepare(console, argument, &options))
        return;
    options.from = (struct place){};
    options.copy = COPY_FIRST;
    options.restart = true;
    forwards_start(console, &options, false);
}

static bool find_forward(struct console *console, const char *argument, size_t *index)
{
    size_t count = console->forwards->count;
    bool in_panel = console->view->type == &forwards_view;
    size_t selected = in_panel     ? ((struct forwards_panel *)console->view)->choice.selected
                      : count == 1 ? 0
                                   : SIZE_MAX;
    return command_pick(console, "forward", argument, selected, count, index);
}

bool forwards_selected_is_paused(const struct console *console)
{
    size_t index = ((const struct forwards_panel *)console->view)->choice.selected;
    return index < console->forwards->count && console->forwards->entries[index]->paused;
}

void command_forward_pause(struct console *console, const char *argument)
{
    size_t index = 0;
    if (!find_forward(console, argument, &index))
        return;
    struct forward_entry *entry = console->forwards->entries[index];
    entry->paused = !entry->paused;
    forward_pause(entry->forward, entry->paused);
}

void command_forward_stop(struct console *console, const char *argument)
{
    size_t index = 0;
    if (!find_forward(console, argument, &index))
        return;
    struct forward_entry *entry = console->forwards->entries[index];
    if (forward_entry_has_ended(entry))
        forwards_remove(console->forwards, index);
    else
        forwards_stop(entry);
}
