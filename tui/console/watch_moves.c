/* Takes the main view elsewhere: within its scrollback if it can, and otherwise by a seek. */
#include "tui/console/console.h"
#include "tui/console/tables.h"

static void start_seek(struct console *console, const struct place *from, const struct place *until)
{
    struct watch *watch = &console->watch;
    watch_cancel(console);
    struct feed_options options = watch_feed_options(console, from);
    options.stream.until = *until;
    watch->seeking = change_list_new(console->crew, &console->filter, &options);
    watch->seeking->paused = true;
    watch->seeking->following = from->kind == PLACE_NOW;
    watch->keeps_totals = false;
}

void watch_seek(struct console *console, const struct place *place)
{
    if (!watch_can_reread(console))
        return;
    console_go_home(console);
    start_seek(console, place, &(struct place){});
}

/* The range keeps its end, unless the position may lie beyond that. */
static void seek_position(struct console *console, const struct position *position)
{
    const struct change_list *list = console->watch.list;
    const struct stream_status *stream = &list->status.stream;
    struct place from = place_at(position);
    struct place until = list->options.stream.until;
    bool is_within = stream->has_end ? position_compare(position, &stream->end) < 0
                                     : position_compare(position, &list->reached) <= 0;
    if (until.kind == PLACE_UNSET || !is_within)
        until = (struct place){};
    else if (stream->has_end)
        until = place_at(&stream->end);
    start_seek(console, &from, &until);
}

void watch_seek_back(struct console *console, const struct position *position)
{
    struct position start = *position; /* it may belong to a view that the seek closes */
    if (!watch_can_reread(console))
        return;
    console_go_home(console);
    seek_position(console, &start);
}

/* It is the same view afterwards, so the totals go on and the views above it stay. */
static void read_again_from(struct console *console, struct change_id id)
{
    seek_position(console, &id.start);
    console->watch.seeking->wanted = id;
    console->watch.keeps_totals = true;
}

void watch_show_change(struct console *console, const struct change_id *id)
{
    struct change_id wanted = *id;
    struct change_list *list = console->watch.list;
    struct scrollback *scrollback = &list->scrollback;
    console_go_home(console); /* first, since closing a table's view widens the filter */
    watch_cancel(console);
    struct kept_change kept;
    spot at = scrollback_find(scrollback, &wanted);
    const struct change *change = scrollback_read(scrollback, at, &kept);
    if (!change || change_id_compare(change, &wanted) != 0) {
        watch_seek_back(console, &wanted.start);
        if (console->watch.seeking)
            console->watch.seeking->wanted = wanted;
        return;
    }
    change_list_select(list, at);
    scrollback->top = SPOT_NONE;
    if (scrollback->widenings != console->filter.widenings && !watch_reads_pipe(console) &&
        scrollback_has_gaps_from(scrollback, at))
        read_again_from(console, wanted);
}

/* Whether the scrollback starts in the middle of the selected change's transaction. */
static bool lacks_head(const struct change_list *list, struct change_id *head)
{
    struct kept_change kept;
    const struct change *change = change_list_selected(list, &kept);
    if (!change)
        return false;
    *head = (struct change_id){ change->transaction->start, 0 };
    change = scrollback_read(&list->scrollback, scrollback_find(&list->scrollback, nullptr), &kept);
    return change_id_compare(change, head) > 0;
}

void watch_go_to_head(struct console *console)
{
    struct change_id head;
    change_list_move_transaction(console->watch.list, 0);
    if (lacks_head(console->watch.list, &head) && !watch_reads_pipe(console) &&
        !console->watch.seeking)
        read_again_from(console, head);
}

void watch_previous_transaction(struct console *console)
{
    struct watch *watch = &console->watch;
    if (change_list_move_transaction(watch->list, -1)) {
        watch_go_to_head(console);
        return;
    }
    change_list_move_transaction(watch->list, 0);
    earlier_start(console, MOTION_UP);
    watch->earlier.to_head = watch->earlier.active;
}

/* Reading again from the start restarts the totals, so that takes a second press. */
static void go_to_first(struct console *console)
{
    struct change_list *list = console->watch.list;
    spot before = list->following ? SPOT_END : change_list_cursor(list);
    change_list_move(list, MOTION_FIRST);
    if (!list->scrollback.lost_start || watch_reads_pipe(console))
        return;
    if (change_list_cursor(list) == before)
        watch_seek_back(console, &console->watch.start);
    else
        console_say(console, "The scrollback starts here. g again goes to where the view started.");
}

void watch_move(struct console *console, enum motion motion)
{
    struct change_list *list = console->watch.list;
    if (motion == MOTION_FIRST) {
        go_to_first(console);
        return;
    }
    if (!change_list_move(list, motion) && (motion == MOTION_UP || motion == MOTION_PAGE_UP) &&
        scrollback_count(&list->scrollback).complete)
        earlier_start(console, motion);
}

void watch_filter_edited(struct console *console, enum filter_edit edit)
{
    struct change_list *list = console->watch.list;
    struct kept_change kept;
    const struct change *change = change_list_selected(list, &kept);
    earlier_stop(&console->watch.earlier);
    if (edit == FILTER_WIDENED && change && !list->following && !watch_reads_pipe(console) &&
        !console->watch.seeking &&
        scrollback_has_gaps_from(&list->scrollback, list->scrollback.cursor))
        read_again_from(console, list->wanted.start.file[0] ? list->wanted : change_id_of(change));
    filter_edited(&console->filter, edit);
    tables_refresh(console);
}
