/* A list of changes that is fed from any stream, with a cursor: the main pane, a transaction, a
 * row's history. For the screen thread. A view that has one gives it to the console, which tends it
 * and applies the keys that move, open, mark and copy. */
#pragma once

#include "tui/console/choice.h"
#include "tui/console/paint.h"
#include "tui/console/scrollback.h"

struct change_list {
    struct scrollback scrollback;
    struct crew *crew;
    struct feed *feed;
    struct feed_options options;
    struct feed_status status;

    bool following; /* the cursor stays on the newest change; true at first */
    bool paused;
    unsigned steps; /* transactions to take in though paused */
    double pace;    /* times the original speed; 0 for as fast as it can */
    /* Optional: sees each change once, as it is taken in, hidden or not. */
    void (*observe)(void *context, const struct change *change);
    void *observer;
    const char *highlight;   /* optional, and borrowed: text to mark in each line */
    struct change_id wanted; /* optional: put the cursor there when it comes */

    /* What the last change_list_tend found. */
    bool drained;            /* all that the feed has read is taken in */
    bool full;               /* it waits rather than give up what is being read */
    struct position reached; /* all before it is taken in */
    int64_t waiting_us;      /* the commit time of the next change, when not drained */
    int64_t due_us;          /* when the pace lets it in, by the steady clock; or 0 */
    uint64_t taken;          /* changes so far */

    uint32_t offer_used;
    bool step_has_shown;
    struct change_id unobserved; /* all before it has been observed */
    bool rereading;              /* it has not yet got back to there */
    int64_t pace_commit_us;
    int64_t pace_steady_us;
    int height;
    int shift;
    int name_width;
    struct line_cache *lines;
};

/* The filter must outlive the list. */
struct change_list *change_list_new(struct crew *crew, struct filter *filter,
                                    const struct feed_options *options);
/* Takes NULL. */
void change_list_free(struct change_list *list);
/* Judges and takes in changes. True if the deadline left it with more to do. */
bool change_list_tend(struct change_list *list, int64_t deadline_us);
/* Whether the stream has ended or failed, and all of it is taken in. */
bool change_list_is_over(const struct change_list *list);
void change_list_set_pace(struct change_list *list, double pace);
/* For a new list that reads again part of another: the observer sees no change twice. */
void change_list_succeed(struct change_list *list, const struct change_list *former);
/* Moves the changes of another list, which come just before, to the front. */
void change_list_prepend(struct change_list *list, struct change_list *earlier, bool apart);

/* The shown change that is nearest to the cursor, or SPOT_NONE. */
spot change_list_cursor(const struct change_list *list);
/* NULL when nothing is shown. It borrows until the list is next tended. */
const struct change *change_list_selected(const struct change_list *list, struct kept_change *kept);
/* Stops following. */
void change_list_select(struct change_list *list, spot at);
/* False if it was already at that end. */
bool change_list_move(struct change_list *list, enum motion motion);
/* To the first loaded change of the next (+1), same (0) or previous (-1) transaction. False if
 * there is none. */
bool change_list_move_transaction(struct change_list *list, int direction);
/* Selects the change that is drawn on that line. */
void change_list_click(struct change_list *list, int line);

/* Draws the lines, and returns how many have a change. `marks` (or NULL) are the two ends of a
 * range to mark, either of which may be unset. */
int change_list_draw(struct change_list *list, struct area area, bool focused,
                     const struct change_id marks[2]);
void line_cache_free(struct line_cache *cache);
