#include "tui/console/page.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

struct page page_new(int64_t serial, struct block *block, const struct filter *filter)
{
    struct page page = { .serial = serial, .block = block };
    page.is_shown = memory_resize(nullptr, block_slot_limit(block), 1);
    page_forget_verdicts(&page, filter);
    return page;
}

struct block *page_release(struct page *page)
{
    free(page->is_shown);
    free(page->hits);
    return page->block;
}

void page_forget_verdicts(struct page *page, const struct filter *filter)
{
    page->judged = page->shown = page->hidden = 0;
    page->unconfirmed = nullptr;
    free(page->hits);
    page->hits = memory_new(rules_count(filter->rules) + 1, sizeof *page->hits);
}

struct judge judge_new(struct filter *filter)
{
    return (struct judge){ .filter = filter, .by_values = rules_have(filter->rules, RULE_WHERE) };
}

static void count_hit(struct page *page, struct verdict verdict)
{
    if (verdict.rule >= 0)
        page->hits[verdict.rule]++;
}

bool page_judge_next(struct page *page, struct judge *judge, const struct kept_change *kept)
{
    struct filter *filter = judge->filter;
    const struct change *change = &kept->change;
    if (judge->event != kept->event) {
        judge->event = kept->event;
        judge->in_focus = !filter->in_focus || filter->in_focus(filter->focus, change);
        judge->verdict = rules_judge_change(filter->rules, change);
    }

    bool shown = false;
    if (judge->in_focus) {
        struct verdict verdict = judge->verdict;
        count_hit(page, verdict);
        if (verdict.passes && judge->by_values) {
            verdict = filter_judge_values(filter, change);
            count_hit(page, verdict);
            if (change->table && change->table->names == NAMES_UNCONFIRMED)
                page->unconfirmed = change->table;
        }
        page->hidden += !verdict.passes && verdict.rule != VERDICT_SYSTEM;
        shown = verdict.passes || filter->shows_hidden;
    }
    page->shown += shown;
    page->is_shown[page->judged++] = shown;
    return shown;
}

bool page_judge(struct page *page, struct filter *filter, int64_t deadline_us)
{
    if (page->judged == page->count)
        return true;
    struct judge judge = judge_new(filter);
    struct kept_change kept = {};
    while (page->judged < page->count) {
        block_read(page->block, page->judged, &kept);
        page_judge_next(page, &judge, &kept);
        if (page_time_to_check(page->judged) && clock_steady_us() > deadline_us)
            break;
    }
    return page->judged == page->count;
}

bool page_copy_shown(const struct page *page, struct block *into)
{
    struct kept_change kept = {};
    for (uint32_t slot = 0; slot < page->count; slot++) {
        if (page->is_shown[slot] && !block_add(into, block_read(page->block, slot, &kept)))
            return false;
    }
    return true;
}
