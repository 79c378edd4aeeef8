/* One block of a scrollback, with the filter's verdict on each of its changes. */
#pragma once

#include "core/stream/block.h"
#include "tui/console/filter.h"

struct page {
    int64_t serial; /* rises along the scrollback */
    struct block *block;
    uint32_t count;  /* slots taken in so far */
    uint32_t judged; /* the rest describes this many */
    uint32_t shown;
    uint32_t hidden;           /* by rules */
    uint8_t *is_shown;         /* for each slot */
    uint32_t *hits;            /* for each rule */
    struct table *unconfirmed; /* a table whose verdicts may change when its names settle */
    bool sifted;               /* it has had its chance to shrink */
    bool thinned;              /* it holds only changes that were shown */
};

/* Carries a verdict from one change to the next of the same event. */
struct judge {
    struct filter *filter;
    bool by_values;
    const struct block_event *event;
    bool in_focus;
    struct verdict verdict;
};

/* Takes over one hold of the block. */
struct page page_new(int64_t serial, struct block *block, const struct filter *filter);
/* Returns the block, with the page's hold. */
struct block *page_release(struct page *page);
void page_forget_verdicts(struct page *page, const struct filter *filter);

struct judge judge_new(struct filter *filter);
/* `kept` is the page's first change that has no verdict. Returns whether it is shown. */
bool page_judge_next(struct page *page, struct judge *judge, const struct kept_change *kept);
/* False if the deadline came first. */
bool page_judge(struct page *page, struct filter *filter, int64_t deadline_us);
/* Adds the shown changes to `into`. False if they do not all fit. */
bool page_copy_shown(const struct page *page, struct block *into);

/* Whether a loop over slots should look at the clock now. */
static inline bool page_time_to_check(uint32_t slot)
{
    return slot % 64 == 63;
}
