#include "tui/console/search.h"

#include "core/base/memory.h"
#include "core/rules/needle.h"
#include "tui/console/commands.h"
#include "tui/console/detail.h"
#include "tui/console/inquiry.h"
#include "tui/console/tables.h"
#include "tui/console/task.h"

enum { TEXT_SIZE = 256 };

struct search {
    char text[TEXT_SIZE]; /* lists borrow it as their highlight */
    struct needle needle;
    int next_direction; /* that of `n` */

    bool active; /* in a list; the log is searched by a task */
    int direction;
    bool may_turn; /* a new search tries the other way too */
    struct change_id start;
    struct change_id reached;
};

void search_free(struct search *search)
{
    if (search)
        needle_release(&search->needle);
    free(search);
}

bool search_cancel(struct console *console)
{
    bool was_active = console->search && console->search->active;
    if (was_active)
        console->search->active = false;
    return was_active;
}

void search_forget(struct console *console)
{
    if (console->search)
        console->search->text[0] = '\0';
}

static void run(struct search *search, struct change_id from, int direction)
{
    search->active = true;
    search->direction = direction;
    search->reached = from;
}

static void tell_of_hit(struct console *console, const char *found_in)
{
    bool upwards = console->search->next_direction < 0;
    console_say(console, "Found in %s. n looks %s, and N %s.", found_in,
                upwards ? "earlier" : "later", upwards ? "later" : "earlier");
}

void search_conclude(struct console *console, const struct change_id *hit, const char *found_in)
{
    struct search *search = console->search;
    bool was_new = search->start.start.file[0];
    search->active = false;
    if (!hit && search->may_turn) {
        /* The first way took in the selected change, so this one starts beyond it. */
        search->may_turn = false;
        search->next_direction = -search->direction;
        run(search, search->start, -search->direction);
        return;
    }
    search->may_turn = false;
    search->start = (struct change_id){};
    if (hit && console_list(console) == console->watch.list)
        inquiry_show_beneath(console, hit);
    if (hit)
        tell_of_hit(console, found_in);
    else if (was_new)
        console_warn(console, "Not found: %s", search->text);
    else
        console_warn(console, "No %s change has %s.", search->direction < 0 ? "earlier" : "later",
                     search->text);
}

static bool is_hit(struct search *search, struct filter *filter, const struct change *change)
{
    struct row row;
    struct fault fault;
    return filter_shape(filter, change, &row, &fault) && needle_is_in(&search->needle, &row);
}

static void select_hit(struct console *console, struct change_list *list, spot at)
{
    struct search *search = console->search;
    search->active = search->may_turn = false;
    search->start = (struct change_id){};
    change_list_select(list, at);
    list->scrollback.top = SPOT_NONE;
    tell_of_hit(console, search->needle.found_in);
    detail_follow_cursor(console);
}

static void leave_list(struct console *console, const struct change_list *list)
{
    struct search *search = console->search;
    const struct feed_status *status = &list->status;
    bool is_main = list == console->watch.list;
    bool at_end = list->drained && (status->stream.at_live_end || !is_main);
    if (!is_main && search->direction > 0 && !change_list_is_over(list) && !list->full)
        return; /* more is on its way */
    search->active = false;
    if (!is_main || (search->direction > 0 && at_end) || watch_reads_pipe(console))
        search_conclude(console, nullptr, nullptr);
    else
        search_log_start(console, search->text, &search->reached, search->direction);
}

bool search_tend(struct console *console, int64_t deadline_us)
{
    struct search *search = console->search;
    if (!search)
        return false;
    struct change_list *list = console_list(console);
    struct scrollback *scrollback = &list->scrollback;
    list->highlight = console->watch.list->highlight = search->text[0] ? search->text : nullptr;
    if (!search->active || console->watch.seeking || !scrollback_count(scrollback).complete)
        return false;
    console->changed = true;
    spot at = scrollback_beyond(scrollback, &search->reached, search->direction);
    for (uint32_t count = 0; at != SPOT_NONE; count++) {
        struct kept_change kept;
        const struct change *change = scrollback_read(scrollback, at, &kept);
        if (is_hit(search, scrollback->filter, change)) {
            select_hit(console, list, at);
            return false;
        }
        at = scrollback_step(scrollback, at, search->direction);
        bool late = page_time_to_check(count) && clock_steady_us() > deadline_us;
        if (late || at == SPOT_NONE)
            search->reached = change_id_of(change);
        if (late)
            return true;
    }
    leave_list(console, list);
    return false;
}

/* The selected change, or where an empty list stands. */
static struct change_id place_of_cursor(struct console *console)
{
    struct change_list *list = console_list(console);
    struct kept_change kept;
    const struct change *change = change_list_selected(list, &kept);
    if (list->wanted.start.file[0])
        return list->wanted;
    if (console->watch.seeking && console->watch.seeking->wanted.start.file[0])
        return console->watch.seeking->wanted;
    return change ? change_id_of(change) : (struct change_id){ list->reached, 0 };
}

static bool can_search(struct console *console)
{
    if (!console->watch.connected) {
        console_warn(console, "There is no connection yet.");
        return false;
    }
    while (!console->view->type->list && console->view->type != &detail_view)
        console_pop(console);
    if (console->tables->focused && !console->view->below)
        command_pane(console, "");
    task_cancel(console);
    return true;
}

void command_search(struct console *console, const char *argument)
{
    if (strlen(argument) >= TEXT_SIZE) {
        console_warn(console, "Search for at most %d bytes.", TEXT_SIZE - 1);
        return;
    }
    if (!can_search(console))
        return;
    if (!console->search)
        console->search = memory_new(1, sizeof *console->search);
    struct search *search = console->search;
    (void)snprintf(search->text, TEXT_SIZE, "%s", argument);
    needle_set(&search->needle, argument);
    struct change_list *list = console_list(console);
    search->start = place_of_cursor(console);
    search->may_turn = true;
    search->next_direction = list->following ? -1 : +1;
    struct kept_change kept;
    const struct change *change = change_list_selected(list, &kept);
    if (change && is_hit(search, list->scrollback.filter, change))
        select_hit(console, list, change_list_cursor(list));
    else
        run(search, search->start, search->next_direction);
}

static void search_again(struct console *console, int turn)
{
    struct search *search = console->search;
    if (!search) {
        console_warn(console, "There is no search yet. / starts one.");
    } else if (can_search(console)) {
        (void)snprintf(search->text, TEXT_SIZE, "%s", search->needle.text);
        search->may_turn = false;
        search->start = (struct change_id){};
        run(search, place_of_cursor(console), search->next_direction * turn);
    }
}

void command_search_next(struct console *console, const char *)
{
    search_again(console, +1);
}

void command_search_previous(struct console *console, const char *)
{
    search_again(console, -1);
}
