#include "tui/console/header.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/inquiry.h"
#include "tui/console/tables.h"

enum { ONE_LINE_WIDTH = 116, LAG_WIDTH = 10, RATES_WIDTH = 25, GAP = 2, PART_SIZE = 320 };

static const struct {
    const char *word;
    enum style style;
} states[] = {
    [WATCH_CONNECTING] = { "", STYLE_FAINT },
    [WATCH_LIVE] = { " LIVE ", STYLE_BADGE_GOOD },
    [WATCH_REPLAY] = { " REPLAY ", STYLE_BADGE_BUSY },
    [WATCH_PAUSED] = { " PAUSED ", STYLE_BADGE_WARNING },
    [WATCH_END] = { " END ", STYLE_BADGE_QUIET },
    [WATCH_RECONNECTING] = { " RECONNECTING ", STYLE_BADGE_ERROR },
};

enum part_name { PROGRAM, SERVER, VERSION, STATE, LAG, LAG_BYTES, POSITION, PART_COUNT };

/* When the line is too short, parts go in this order. The state never does. */
static const enum part_name least_needed[] = { PROGRAM, VERSION, LAG_BYTES, SERVER, POSITION, LAG };

struct part {
    enum style style;
    char text[PART_SIZE];
};

enum style style_of_lag(int64_t lag_us, enum style usual)
{
    return lag_us >= 2 * SECOND_US ? STYLE_WARNING : usual;
}

static void describe_lag(const struct console *console, struct part parts[PART_COUNT])
{
    const struct watch *watch = &console->watch;
    char amount[AMOUNT_TEXT_SIZE];
    amount_bytes(console->tables->lag_bytes, amount);
    if (watch->over || !watch->connected)
        return;
    if (!source_is_server(&console->job->source)) {
        if (watch->listing)
            snprintf(parts[LAG_BYTES].text, PART_SIZE, "%s left", amount);
        return;
    }
    int64_t lag_us = console->tables->lag_us;
    snprintf(parts[LAG_BYTES].text, PART_SIZE, "%s", amount);
    snprintf(parts[LAG].text, PART_SIZE, "lag %s", amount_duration(lag_us, amount));
    parts[LAG].style = style_of_lag(lag_us, STYLE_PLAIN);
    parts[LAG_BYTES].style = style_of_lag(lag_us, STYLE_FAINT);
}

static void describe(const struct console *console, struct part parts[PART_COUNT])
{
    const struct watch *watch = &console->watch;
    const struct feed_status *status = &watch->list->status;
    const struct source *source =
        status->stream.source ? status->stream.source : &console->job->source;
    enum watch_state state = watch_state(watch);
    char label[SOURCE_LABEL_SIZE];
    source_label(source, label);

    parts[PROGRAM] = (struct part){ STYLE_ACCENT, "rowtap" };
    parts[SERVER].style = STYLE_STRONG;
    snprintf(parts[SERVER].text, PART_SIZE, "%s",
             source_is_server(source) ? label : basename(label));
    parts[VERSION].style = STYLE_FAINT;
    snprintf(parts[VERSION].text, PART_SIZE, "%s", status->stream.server);
    bool failed = state == WATCH_END && status->phase == FEED_FAILED;
    parts[STATE].style = failed ? STYLE_BADGE_ERROR : states[state].style;
    snprintf(parts[STATE].text, PART_SIZE, "%s", states[state].word);
    describe_lag(console, parts);
    if (watch->list->reached.file[0])
        position_text(&watch->list->reached, parts[POSITION].text);
}

/* Figures get some slack, so that parts do not come and go as they change. */
static int width_of(const struct part parts[PART_COUNT])
{
    int total = 0;
    for (enum part_name name = 0; name < PART_COUNT; name++) {
        int width = text_width(parts[name].text);
        int least = name == LAG ? LAG_WIDTH : name == LAG_BYTES ? (int)strlen("999 kB") : 0;
        if (width > 0)
            total += (width > least ? width : least) + (name == VERSION ? 1 : GAP);
    }
    return total - GAP;
}

static void draw_status(const struct console *console, struct pen pen)
{
    struct part parts[PART_COUNT] = {};
    describe(console, parts);
    pen_pad(&pen, 1);
    for (size_t i = 0; i < COUNT_OF(least_needed) && width_of(parts) > pen_room(&pen); i++)
        parts[least_needed[i]].text[0] = '\0';

    int gap = 0;
    for (enum part_name name = 0; name < POSITION; name++) {
        if (!parts[name].text[0])
            continue;
        pen_pad(&pen, pen.column + (name == VERSION && gap > 0 ? 1 : gap));
        pen_text(&pen, parts[name].style, parts[name].text);
        gap = GAP;
    }
    pen_right(&pen, STYLE_PLAIN, parts[POSITION].text, pen_room(&pen));
}

static void draw_rates(const struct console *console, struct pen pen)
{
    const struct meter_rates *rate = &console->tables->view.rate;
    char rows[AMOUNT_TEXT_SIZE];
    char bytes[AMOUNT_TEXT_SIZE];
    if (!console->watch.connected || watch_state(&console->watch) == WATCH_RECONNECTING)
        return;
    amount_rate(rate->inserts + rate->updates + rate->deletes, rows);
    amount_bytes((uint64_t)rate->bytes, bytes);
    pen_pad(&pen, pen.end - (int)(strlen(rows) + strlen(" rows/s 999 kB/s") + 1));
    pen_text(&pen, STYLE_STRONG, rows);
    pen_text(&pen, STYLE_FAINT, " rows/s");
    pen_right(&pen, STYLE_STRONG, bytes, pen_room(&pen) - 2);
    pen_text(&pen, STYLE_FAINT, "/s");
}

void header_draw(struct console *console, struct area area)
{
    area.width--;
    struct pen lines[] = { pen_at(area, 0), pen_at(area, 1) };
    struct pen *shared = &lines[area.width >= ONE_LINE_WIDTH ? 0 : 1];
    struct pen rates = *shared;
    rates.column = shared->end = area.width > RATES_WIDTH ? area.width - RATES_WIDTH : 0;
    draw_status(console, lines[0]);
    timeline_draw_strip(console, lines[1]);
    draw_rates(console, rates);
}
