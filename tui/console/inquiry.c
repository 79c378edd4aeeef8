#include "tui/console/inquiry.h"

#include <time.h>

#include "tui/console/commands.h"

struct stream_options inquiry_stream_options(struct console *console, const struct position *from)
{
    const struct job *job = console->job;
    const struct position *origin = &console->watch.origin;
    struct stream_options options = console_feed_options(console).stream;
    options.never_wait_for_names = false;
    options.from = from ? place_at(from) : (struct place){ .kind = PLACE_OLDEST };
    options.until.kind = PLACE_NOW;
    if (job->schema_file &&
        (from ? position_compare(from, origin) >= 0 : !source_is_server(&job->source))) {
        options.from = place_at(origin);
        options.schema_file = job->schema_file;
    }
    return options;
}

struct rules *inquiry_open_rules(const struct console *console)
{
    struct rules *rules = rules_copy(console->filter.rules);
    for (size_t i = 0; i < rules_count(rules); i++) {
        enum rule_kind kind = rules_get(rules, i)->kind;
        if (kind != RULE_DROP && kind != RULE_MASK && kind != RULE_ROUTE)
            rules_enable(rules, i, false);
    }
    return rules;
}

void inquiry_show_beneath(struct console *console, const struct change_id *id)
{
    struct view *top = console->view;
    while (console->view->below)
        console->view = console->view->below;
    watch_show_change(console, id);
    console->view = top;
}

void inquiry_read_on(struct console *console)
{
    struct change_list *list = console->watch.list;
    if (list->full && list->scrollback.cursor == SPOT_NONE && !list->wanted.start.file[0])
        change_list_move(list, MOTION_LAST);
}

void command_read_on(struct console *console, const char *)
{
    console->watch.list->paused = false;
    change_list_move(console->watch.list, MOTION_LAST);
}

void inquiry_note_reach(const struct console *console, struct pen *title)
{
    const struct change_list *list = console->watch.list;
    char time[CLOCK_TEXT_SIZE];
    if (!list->drained && (list->paused || list->full))
        pen_note(title, STYLE_WARNING, "read up to %s: r reads on",
                 inquiry_time(list->waiting_us, false, time));
    else if (watch_state(&console->watch) == WATCH_REPLAY)
        pen_note(title, STYLE_WARNING, "still reading");
}

const char *inquiry_time(int64_t wall_us, bool with_day, char text[CLOCK_TEXT_SIZE])
{
    time_t second = wall_us / SECOND_US;
    struct tm moment;
    if (!localtime_r(&second, &moment) ||
        !strftime(text, CLOCK_TEXT_SIZE, with_day ? "%m-%d %T" : "%T", &moment))
        text[0] = '\0';
    return text;
}
