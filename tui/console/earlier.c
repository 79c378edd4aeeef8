/* A log can only be read forwards, so earlier changes come from a second stream that starts some
 * way back and ends at the first row. */
#include "tui/console/console.h"
#include "tui/console/log_poll.h"

enum { STRETCH_GROWTH = 8, SCROLLBACK_SHARE = 4, FIRST_STRETCH_SHARE = 16 };

void earlier_stop(struct earlier *earlier)
{
    change_list_free(earlier->list);
    *earlier = (struct earlier){};
}

void earlier_start(struct console *console, enum motion motion)
{
    struct watch *watch = &console->watch;
    if (watch->earlier.active || watch->seeking || !watch_can_reread(console))
        return;
    const struct scrollback *scrollback = &watch->list->scrollback;
    struct kept_change kept;
    const struct change *first =
        scrollback_read(scrollback, scrollback_find(scrollback, nullptr), &kept);
    watch->earlier = (struct earlier){
        .active = true,
        .limit = first ? change_id_of(first) : (struct change_id){ watch->list->reached, 0 },
        .stretch_bytes = console->job->scrollback_bytes / FIRST_STRETCH_SHARE,
        .motion = motion,
    };
}

/* False when nothing comes before the limit. */
static bool find_start(const struct log *listing, long file, const struct earlier *earlier,
                       struct position *start)
{
    *start = earlier->limit.start;
    if (start->offset <= POSITION_FIRST_OFFSET) {
        if (file == 0)
            return false;
        *start = position_at(listing->files[file - 1].name, listing->files[file - 1].size);
    }
    bool within = start->offset > earlier->stretch_bytes + POSITION_FIRST_OFFSET;
    start->offset = within ? start->offset - earlier->stretch_bytes : POSITION_FIRST_OFFSET;
    return true;
}

static void start_stretch(struct console *console)
{
    struct watch *watch = &console->watch;
    struct earlier *earlier = &watch->earlier;
    if (!watch->listing ||
        position_compare_files(log_end(watch->listing).file, earlier->limit.start.file) < 0) {
        log_poll_ask(watch->poll);
        return;
    }
    long file = log_find_file(watch->listing, earlier->limit.start.file);
    struct position start;
    if (file < 0 || !find_start(watch->listing, file, earlier, &start)) {
        console_say(console, "The log has no earlier changes to show.");
        earlier_stop(earlier);
        return;
    }

    struct place from = place_at(&start);
    struct feed_options options = watch_feed_options(console, &from);
    if (earlier->limit.row == 0)
        options.stream.until = place_at(&earlier->limit.start);
    options.stream.never_wait_for_names = false; /* it is closed before a scan could end */
    options.limit = earlier->limit;
    options.scrollback_bytes /= SCROLLBACK_SHARE;
    options.quiet = true;
    earlier->list = change_list_new(console->crew, &console->filter, &options);
}

static void widen_stretch(struct earlier *earlier)
{
    const struct position *asked = &earlier->list->options.stream.from.position;
    const struct position *found = &earlier->list->status.stream.start;
    bool use_found = asked->offset > POSITION_FIRST_OFFSET && position_compare(found, asked) < 0;
    earlier->limit = (struct change_id){ use_found ? *found : *asked, 0 };
    earlier->apart |= earlier->list->taken > 0;
    if (earlier->stretch_bytes < UINT32_MAX)
        earlier->stretch_bytes *= STRETCH_GROWTH;
    change_list_free(earlier->list);
    earlier->list = nullptr;
}

static void join(struct console *console)
{
    struct watch *watch = &console->watch;
    bool to_head = watch->earlier.to_head;
    struct change_list *list = watch->list;
    spot cursor = change_list_cursor(list);
    if (cursor != SPOT_NONE)
        change_list_select(list, cursor);
    change_list_prepend(list, watch->earlier.list, watch->earlier.apart);
    if (cursor != SPOT_NONE)
        change_list_move(list, watch->earlier.motion);
    else
        change_list_select(list, scrollback_step(&list->scrollback, SPOT_END, -1));
    earlier_stop(&watch->earlier);
    if (to_head)
        watch_go_to_head(console);
}

bool earlier_tend(struct console *console, int64_t deadline_us)
{
    struct earlier *earlier = &console->watch.earlier;
    if (earlier->active && !earlier->list)
        start_stretch(console);
    struct change_list *list = earlier->list;
    if (!list)
        return false;
    bool more = change_list_tend(list, deadline_us);
    if (more || !change_list_is_over(list))
        return more;

    if (list->status.phase == FEED_FAILED) {
        console_fail(console, &list->status.fault);
        earlier_stop(earlier);
    } else if (scrollback_count(&list->scrollback).shown == 0) {
        widen_stretch(earlier);
    } else {
        join(console);
    }
    return true;
}
