#include "tui/console/change_list.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

enum { SHIFT_CELLS = 16, SHIFT_LIMIT = 4096 };

struct change_list *change_list_new(struct crew *crew, struct filter *filter,
                                    const struct feed_options *options)
{
    struct change_list *list = memory_new(1, sizeof *list);
    scrollback_init(&list->scrollback, filter, feed_bytes_left(options->scrollback_bytes));
    list->crew = crew;
    list->options = *options;
    list->feed = feed_start(crew, options);
    list->following = true;
    list->drained = true;
    list->height = 1;
    return list;
}

void change_list_free(struct change_list *list)
{
    if (!list)
        return;
    feed_close(list->feed);
    scrollback_release(&list->scrollback);
    line_cache_free(list->lines);
    free(list);
}

static enum scrollback_need need_for_room(const struct change_list *list)
{
    if (list->following || list->wanted.start.file[0])
        return NEED_ANY;
    uint64_t below = scrollback_shown_after(&list->scrollback, list->scrollback.cursor);
    return below < 2 * (uint64_t)list->height ? NEED_MORE_ROWS : NEED_LITTLE;
}

/* Whether the pause and the pace let this change in now. */
static bool may_take(struct change_list *list, const struct change *change)
{
    if (list->paused)
        return list->steps > 0;
    if (list->pace <= 0 || change->row > 0)
        return true;
    int64_t now_us = clock_steady_us();
    if (list->pace_steady_us == 0) {
        list->pace_steady_us = now_us;
        list->pace_commit_us = change->transaction->commit_us;
    }
    double later_us = (double)(change->transaction->commit_us - list->pace_commit_us) / list->pace;
    int64_t due_us = list->pace_steady_us + (int64_t)later_us;
    list->due_us = due_us > now_us ? due_us : 0;
    return due_us <= now_us;
}

static void observe(struct change_list *list, const struct change *change)
{
    list->rereading = list->rereading && change_id_compare(change, &list->unobserved) < 0;
    if (list->observe && !list->rereading)
        list->observe(list->observer, change);
}

static void note_observed(struct change_list *list, const struct block *block)
{
    struct kept_change kept = {};
    if (list->rereading)
        return;
    if (list->offer_used > 0) {
        list->unobserved = change_id_of(block_read(block, list->offer_used - 1, &kept));
        list->unobserved.row++;
    } else if (!list->unobserved.start.file[0]) {
        list->unobserved.start = list->status.stream.start;
    }
}

/* A step is over at the end of a transaction that had something to show. */
static void count_step(struct change_list *list, const struct change *change, bool shown)
{
    list->step_has_shown |= shown;
    if (change->last && list->step_has_shown) {
        list->steps--;
        list->step_has_shown = false;
    }
}

static void note_waiting(struct change_list *list, const struct change *change)
{
    list->waiting_us = change->transaction->commit_us;
    list->reached = change->transaction->start;
}

/* Where a command would stop, the console keeps the column hidden under its new name. */
static bool follow_rename(struct change_list *list, const struct change *change)
{
    struct filter *filter = list->scrollback.filter;
    if (!change->statement ||
        !rules_follow_rename(filter->rules, change->statement, crew_listener(list->crew)))
        return false;
    filter_edited(filter, FILTER_NARROWED);
    return true;
}

enum intake { INTAKE_DONE, INTAKE_HELD, INTAKE_LATE };

static enum intake take_offer(struct change_list *list, struct feed_offer offer,
                              int64_t deadline_us)
{
    struct scrollback *scrollback = &list->scrollback;
    struct judge judge = judge_new(scrollback->filter);
    struct kept_change kept = {};
    while (list->offer_used < offer.count) {
        const struct change *change = block_read(offer.block, list->offer_used, &kept);
        if (follow_rename(list, change))
            return INTAKE_LATE; /* the pages must first be judged anew */
        bool late = page_time_to_check(list->offer_used) && clock_steady_us() > deadline_us;
        bool held = !may_take(list, change);
        if (!held && list->offer_used == 0)
            held = list->full =
                !scrollback_add_page(scrollback, offer.block, need_for_room(list), list->feed);
        if (held) {
            note_waiting(list, change);
            return INTAKE_HELD;
        }

        struct page *page = &scrollback->pages[scrollback->page_count - 1];
        page->count = ++list->offer_used;
        list->taken++;
        bool shown = page_judge_next(page, &judge, &kept);
        observe(list, change);
        if (list->steps > 0)
            count_step(list, change, shown);
        if (late) {
            note_waiting(list, change);
            return INTAKE_LATE;
        }
    }
    return INTAKE_DONE;
}

static void find_wanted(struct change_list *list)
{
    spot found = scrollback_find(&list->scrollback, &list->wanted);
    if (found == SPOT_NONE)
        return;
    change_list_select(list, found);
    list->scrollback.top = SPOT_NONE;
}

static enum intake take_in(struct change_list *list, int64_t deadline_us)
{
    for (;;) {
        struct feed_offer offer = feed_look(list->feed, &list->status);
        enum intake intake = take_offer(list, offer, deadline_us);
        note_observed(list, offer.block);
        /* Before the next block, which could push it out. */
        if (list->wanted.start.file[0])
            find_wanted(list);
        if (intake != INTAKE_DONE || !offer.complete)
            return intake;
        feed_advance(list->feed);
        list->offer_used = 0;
        if (clock_steady_us() > deadline_us)
            return INTAKE_LATE;
    }
}

bool change_list_tend(struct change_list *list, int64_t deadline_us)
{
    struct scrollback *scrollback = &list->scrollback;
    if (!scrollback_judge(scrollback, list->following ? SPOT_END : scrollback->cursor, deadline_us))
        return true;

    list->full = false;
    list->due_us = 0;
    enum intake intake = take_in(list, deadline_us);
    list->drained = intake == INTAKE_DONE;
    if (list->drained && list->status.phase != FEED_OPENING)
        list->reached = list->status.stream.position;
    if (list->paused)
        list->pace_steady_us = 0;
    return intake == INTAKE_LATE;
}

bool change_list_is_over(const struct change_list *list)
{
    return list->drained && (list->status.phase == FEED_ENDED || list->status.phase == FEED_FAILED);
}

void change_list_set_pace(struct change_list *list, double pace)
{
    list->pace = pace;
    list->pace_steady_us = 0;
}

void change_list_succeed(struct change_list *list, const struct change_list *former)
{
    list->unobserved = former->unobserved;
    list->rereading = true;
    list->scrollback.lost_start = true;
}

void change_list_prepend(struct change_list *list, struct change_list *earlier, bool apart)
{
    struct scrollback *scrollback = &list->scrollback;
    struct feed_options options = list->options;
    if (!scrollback_prepend(scrollback, &earlier->scrollback, apart, &options.first))
        return;

    list->rereading = true;
    options.stream.from = place_at(&options.first.start);
    if (list->status.stream.has_end)
        list->options.stream.until = options.stream.until = place_at(&list->status.stream.end);
    if (!options.schema_at.file[0])
        list->options.schema_at = options.schema_at = list->status.stream.start;
    options.quiet = true;
    feed_close(list->feed);
    list->feed = feed_start(list->crew, &options);
    list->offer_used = 0;
}

spot change_list_cursor(const struct change_list *list)
{
    const struct scrollback *scrollback = &list->scrollback;
    if (list->following)
        return scrollback_step(scrollback, SPOT_END, -1);
    if (scrollback_is_shown(scrollback, scrollback->cursor))
        return scrollback->cursor;
    spot next = scrollback_step(scrollback, scrollback->cursor, +1);
    return next != SPOT_NONE ? next : scrollback_step(scrollback, scrollback->cursor, -1);
}

const struct change *change_list_selected(const struct change_list *list, struct kept_change *kept)
{
    return scrollback_read(&list->scrollback, change_list_cursor(list), kept);
}

void change_list_select(struct change_list *list, spot at)
{
    list->following = false;
    list->wanted.start.file[0] = '\0';
    list->scrollback.cursor = at;
}

static spot walk(const struct scrollback *scrollback, spot from, int direction, int count)
{
    for (; count > 0; count--) {
        spot next = scrollback_step(scrollback, from, direction);
        if (next == SPOT_NONE)
            break;
        from = next;
    }
    return from;
}

static bool move_by(struct change_list *list, int direction, int count)
{
    struct scrollback *scrollback = &list->scrollback;
    spot from = change_list_cursor(list);
    spot to = walk(scrollback, from, direction, count);
    if (to == from) {
        if (direction > 0 && list->drained)
            list->following = true;
        return false;
    }
    if (count > 1)
        scrollback->top = walk(scrollback, scrollback->top, direction, count);
    change_list_select(list, to);
    return true;
}

bool change_list_move(struct change_list *list, enum motion motion)
{
    switch (motion) {
    case MOTION_UP:
        return move_by(list, -1, 1);
    case MOTION_DOWN:
        return move_by(list, +1, 1);
    case MOTION_PAGE_UP:
        return move_by(list, -1, list->height);
    case MOTION_PAGE_DOWN:
        return move_by(list, +1, list->height);
    case MOTION_FIRST: {
        spot first = scrollback_step(&list->scrollback, SPOT_NONE, +1);
        if (first != SPOT_NONE)
            change_list_select(list, first);
        return true;
    }
    case MOTION_LAST:
        list->following = true;
        list->wanted.start.file[0] = '\0';
        return true;
    case MOTION_LEFT:
        list->shift -= list->shift > 0 ? SHIFT_CELLS : 0;
        return true;
    case MOTION_RIGHT:
        list->shift += list->shift < SHIFT_LIMIT ? SHIFT_CELLS : 0;
        return true;
    case MOTION_NONE:
        break;
    }
    return true;
}

/* The first shown change of the transaction at `at`, or of the one after it. */
static spot transaction_edge(const struct scrollback *scrollback, spot at, bool after)
{
    struct kept_change kept;
    const struct change *change = scrollback_read(scrollback, at, &kept);
    if (!change)
        return SPOT_NONE;
    struct change_id edge = { change->transaction->start, after ? UINT64_MAX : 0 };
    spot found = scrollback_find(scrollback, &edge);
    if (found == SPOT_NONE || scrollback_is_shown(scrollback, found))
        return found;
    return scrollback_step(scrollback, found, +1);
}

bool change_list_move_transaction(struct change_list *list, int direction)
{
    const struct scrollback *scrollback = &list->scrollback;
    spot from = change_list_cursor(list);
    spot to = transaction_edge(scrollback, from, direction > 0);
    if (direction < 0)
        to = transaction_edge(scrollback, scrollback_step(scrollback, to, -1), false);
    if (to != SPOT_NONE)
        change_list_select(list, to);
    return to != SPOT_NONE;
}

void change_list_click(struct change_list *list, int line)
{
    if (scrollback_is_shown(&list->scrollback, list->scrollback.top))
        change_list_select(list, walk(&list->scrollback, list->scrollback.top, +1, line));
}
