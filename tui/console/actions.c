/* The commands that move the stream, and those of the console as a whole. */
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/stream/range.h"
#include "tui/console/detail.h"
#include "tui/console/forwards.h"
#include "tui/console/pager.h"
#include "tui/console/prompt.h"
#include "tui/console/search.h"
#include "tui/console/tables.h"
#include "tui/console/task.h"

static constexpr double SLOWEST_PACE = 0.001;
static constexpr double FASTEST_PACE = 1e6;

void command_pause(struct console *console, const char *)
{
    struct change_list *list = console->watch.list;
    list->paused = !list->paused;
    list->steps = 0;
    tables_refresh(console);
}

void command_seek(struct console *console, const char *argument)
{
    struct place place;
    struct fault fault = {};
    if (place_parse(argument, &place, &fault))
        watch_seek(console, &place);
    else
        console_fail(console, &fault);
}

void complete_position(struct console *console, struct completion *completion)
{
    const struct log *listing = console->watch.listing;
    completion_offer(completion, "now");
    completion_offer(completion, "oldest");
    for (size_t i = listing ? listing->file_count : 0; i-- > 0;)
        completion_offer(completion, listing->files[i].name);
}

void preview_position(struct console *console, const struct command *command, const char *argument,
                      struct preview *preview)
{
    struct place place;
    struct fault fault;
    char time[CLOCK_TEXT_SIZE];
    if (!place_parse(argument, &place, &fault) || place.kind != PLACE_TIME) {
        preview_add(preview, STYLE_FAINT, "%s", command->example);
        return;
    }
    range_settle_times(console->watch.list->status.stream.clock_offset_us, &place,
                       &(struct place){});
    preview_add(preview, STYLE_GOOD, "%s", clock_local_text(place.time_us, time));
}

void command_live(struct console *console, const char *)
{
    struct watch *watch = &console->watch;
    struct change_list *list = watch->list;
    bool is_near = list->status.stream.at_live_end || watch->caught_up;
    console_go_home(console);
    watch_cancel(console);
    list->paused = false;
    change_list_set_pace(list, 0);
    if (source_is_server(&console->job->source) && (!is_near || watch->over))
        watch_seek(console, &(struct place){ .kind = PLACE_NOW });
    else
        change_list_move(list, MOTION_LAST);
}

void command_pace(struct console *console, const char *argument)
{
    char *end = nullptr;
    double pace = strtod(argument, &end);
    bool is_full = strcasecmp(argument, "full") == 0 || strcasecmp(argument, "max") == 0;
    if (!is_full && (!(pace >= SLOWEST_PACE && pace <= FASTEST_PACE) || end[strspn(end, " xX")])) {
        console_warn(console, "A pace is full, or a multiple of the original such as 1x or 0.5x.");
        return;
    }
    struct change_list *list = console->watch.list;
    change_list_set_pace(list, is_full ? 0 : pace);
    if (is_full) {
        console_say(console, "Replay goes at full speed.");
        return;
    }
    struct kept_change kept;
    const struct change *change = list->following ? nullptr : change_list_selected(list, &kept);
    if (!change) {
        console_say(console, "Replay goes at %g× the original pace. ] skips a wait.", pace);
        return;
    }
    watch_seek_back(console, &change->transaction->start);
}

void complete_pace(struct console *, struct completion *completion)
{
    static const char *const paces[] = { "1x", "2x", "10x", "60x", "full" };
    for (size_t i = 0; i < COUNT_OF(paces); i++)
        completion_offer(completion, paces[i]);
}

void command_connect(struct console *console, const char *argument)
{
    struct fault fault = {};
    if (console->watch.connected || !console->watch.over) {
        console_warn(console, "This console has its source. Start another rowtap for another.");
    } else if (job_set_source(console->job, argument, &fault)) {
        watch_start(console);
    } else {
        console_fail(console, &fault);
        prompt_open(console, command_named("connect"));
    }
}

void command_previous_transaction(struct console *console, const char *)
{
    struct change_list *list = console_list(console);
    if (list == console->watch.list)
        watch_previous_transaction(console);
    else
        change_list_move_transaction(list, -1);
    detail_follow_cursor(console);
}

void command_next_transaction(struct console *console, const char *)
{
    struct change_list *list = console_list(console);
    if (!change_list_move_transaction(list, +1) && (list->paused || list->pace > 0)) {
        list->steps += list->paused;
        change_list_set_pace(list, list->pace);
        change_list_move(list, MOTION_LAST);
    }
    detail_follow_cursor(console);
}

void command_mark(struct console *console, const char *)
{
    struct change_id *marks = console->marks;
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    if (!change)
        return;
    struct change_list *list = console_list(console);
    change_list_select(list, change_list_cursor(list));
    bool is_first = !marks[0].start.file[0] || marks[1].start.file[0];
    if (is_first || change_id_compare(change, &marks[0]) > 0)
        console->marks_end =
            position_at(change->transaction->start.file, change->transaction->end_offset);
    if (is_first) {
        marks[0] = change_id_of(change);
        marks[1] = (struct change_id){};
        console_say(console, "Marked the start. Move to the end, and press m again.");
        return;
    }
    marks[1] = marks[0];
    marks[change_id_compare(change, &marks[0]) < 0 ? 0 : 1] = change_id_of(change);
    console_say(console, "Marked a range. R replays it, u undoes it, and Esc clears it.");
}

void command_open(struct console *console, const char *)
{
    struct view *view = console->view;
    if (view->type->open)
        view->type->open(console, view);
    else if (view->type->list)
        detail_open(console);
}

void command_back(struct console *console, const char *)
{
    if (search_cancel(console) || task_cancel(console) || watch_cancel(console))
        console_say(console, "Cancelled.");
    else if (console->view->below)
        console_pop(console);
    else if (console->tables->focused)
        command_pane(console, "");
    else if (console->marks[0].start.file[0])
        memset(console->marks, 0, sizeof console->marks);
    else
        search_forget(console);
}

void command_prompt(struct console *console, const char *)
{
    prompt_open(console, nullptr);
}

void command_messages(struct console *console, const char *)
{
    struct buffer text = {};
    messages_write(&console->messages, &text);
    pager_open(console, text.size > 0 ? "Messages" : "No messages yet", nullptr, &text);
}

void command_mouse(struct console *console, const char *)
{
    console_say(console, terminal_toggle_mouse(console->terminal)
                             ? "The mouse now selects and scrolls. F2 gives it back."
                             : "The mouse is the terminal's.");
}

static void leave(struct console *console, void *)
{
    console->leaving = true;
}

void command_quit(struct console *console, const char *)
{
    size_t running = forwards_running(console->forwards);
    if (running == 0) {
        console->leaving = true;
        return;
    }
    char *text = running == 1
                     ? memory_text("A forward is running. Stop it and quit?")
                     : memory_format("%zu forwards are running. Stop them and quit?", running);
    console_ask(console, (struct question){ .text = text, .yes = leave });
}
