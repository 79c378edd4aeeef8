/* The changes that a list holds, bounded in bytes. Hidden ones are held too, so that a toggle
 * brings them back at once. When it is full, the oldest hidden ones go before any that are shown,
 * and leave gaps. For the screen thread. */
#pragma once

#include "tui/console/feed.h"
#include "tui/console/page.h"

/* A change's place. Spots rise along the scrollback. Only `cursor` and `top` are sure to name the
 * same change after room has been made; any other is still safe to use. */
typedef int64_t spot;

static constexpr int64_t SPOT_NONE = 0;        /* before the first */
static constexpr int64_t SPOT_END = INT64_MAX; /* after the last */

struct scrollback {
    struct filter *filter;
    size_t limit_bytes;
    size_t bytes;
    struct page *pages;
    size_t page_count;
    int64_t next_serial;
    bool lost_start;    /* shown changes have been given up for room */
    int64_t gap_serial; /* changes may be missing up to this page; 0 when none are */
    unsigned edits;     /* the filter's, as of the verdicts */
    unsigned widenings;
    unsigned moves; /* counts the times that spots changed their meaning */
    spot cursor;
    spot top;
};

struct scrollback_counts {
    uint64_t shown;
    uint64_t hidden;
    bool complete; /* every change has its verdict */
};

/* What may be given up for room. */
enum scrollback_need {
    NEED_ANY,       /* nobody is reading */
    NEED_MORE_ROWS, /* what is above the top, and hidden changes anywhere */
    NEED_LITTLE,    /* only what is above the top */
};

void scrollback_init(struct scrollback *scrollback, struct filter *filter, size_t limit_bytes);
void scrollback_release(struct scrollback *scrollback);

/* Holds the block as a new, empty page; NULL when there is no room. Blocks that it gives up go to
 * the feed. */
struct page *scrollback_add_page(struct scrollback *scrollback, struct block *block,
                                 enum scrollback_need need, struct feed *feed);
/* Moves all of `earlier` to the front. `apart` says that hidden changes lie between the two. If
 * that pushes newer changes out, returns true and the first of them. */
bool scrollback_prepend(struct scrollback *scrollback, struct scrollback *earlier, bool apart,
                        struct change_id *pushed_out);
/* Brings verdicts up to date, from `around` outwards. False if the deadline came first. */
bool scrollback_judge(struct scrollback *scrollback, spot around, int64_t deadline_us);
bool scrollback_has_gaps_from(const struct scrollback *scrollback, spot from);

/* The nearest shown change after (+1) or before (-1) `from`. SPOT_NONE at the end, and where
 * verdicts are not ready. */
spot scrollback_step(const struct scrollback *scrollback, spot from, int direction);
bool scrollback_is_shown(const struct scrollback *scrollback, spot at);
/* The first change, shown or not, that is `id` or comes after it; with NULL, the first of all. */
spot scrollback_find(const struct scrollback *scrollback, const struct change_id *id);
/* The change before it, shown or not. */
spot scrollback_before(const struct scrollback *scrollback, spot at);
/* The nearest shown change after (+1) or before (-1) that one, which need not be here. An unset
 * `id` comes before all. */
spot scrollback_beyond(const struct scrollback *scrollback, const struct change_id *id,
                       int direction);
/* NULL when there is none. It borrows from the scrollback until room is made. */
const struct change *scrollback_read(const struct scrollback *scrollback, spot at,
                                     struct kept_change *kept);
/* Visits changes, shown or not, from the newest back, until `visit` returns false. */
void scrollback_visit_recent(const struct scrollback *scrollback,
                             bool (*visit)(void *context, const struct change *change),
                             void *context);

struct scrollback_counts scrollback_count(const struct scrollback *scrollback);
uint64_t scrollback_shown_after(const struct scrollback *scrollback, spot at);
uint64_t scrollback_hits(const struct scrollback *scrollback, size_t rule);
