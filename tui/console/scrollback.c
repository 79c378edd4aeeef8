#include "tui/console/scrollback.h"

#include "core/base/memory.h"

enum { SLOT_BITS = 24 };

/* Leaves room below for the pages that are loaded earlier. */
static constexpr int64_t FIRST_SERIAL = INT64_C(1) << 32;

static spot spot_at(const struct page *page, size_t slot)
{
    return page->serial << SLOT_BITS | (int64_t)slot;
}

static int64_t serial_of(spot at)
{
    return at >> SLOT_BITS;
}

static uint32_t slot_of(spot at)
{
    return (uint32_t)(at & ((1 << SLOT_BITS) - 1));
}

/* The index of the spot's page, or of the first page after it. */
static size_t locate(const struct scrollback *scrollback, spot at)
{
    size_t low = 0;
    size_t high = scrollback->page_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (scrollback->pages[middle].serial < serial_of(at))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct page *page_with(const struct scrollback *scrollback, spot at)
{
    size_t index = locate(scrollback, at);
    if (index == scrollback->page_count)
        return nullptr;
    const struct page *page = &scrollback->pages[index];
    return page->serial == serial_of(at) && slot_of(at) < page->count ? page : nullptr;
}

static bool is_ready(const struct scrollback *scrollback, const struct page *page)
{
    return page->judged == page->count && scrollback->edits == scrollback->filter->edits;
}

static void insert_page(struct scrollback *scrollback, size_t index, struct page page)
{
    scrollback->pages = memory_resize(scrollback->pages, scrollback->page_count + 1, sizeof page);
    memmove(&scrollback->pages[index + 1], &scrollback->pages[index],
            (scrollback->page_count++ - index) * sizeof page);
    scrollback->pages[index] = page;
    scrollback->bytes += block_size(page.block);
}

static void remove_page(struct scrollback *scrollback, size_t index, struct feed *feed)
{
    struct page *page = &scrollback->pages[index];
    scrollback->bytes -= block_size(page->block);
    feed_recycle(feed, page_release(page));
    memmove(page, page + 1, (--scrollback->page_count - index) * sizeof *page);
}

static void drop_oldest(struct scrollback *scrollback, struct feed *feed)
{
    scrollback->lost_start = true;
    remove_page(scrollback, 0, feed);
}

void scrollback_init(struct scrollback *scrollback, struct filter *filter, size_t limit_bytes)
{
    *scrollback = (struct scrollback){
        .filter = filter,
        .limit_bytes = limit_bytes,
        .next_serial = FIRST_SERIAL,
        .edits = filter->edits,
        .widenings = filter->widenings,
    };
}

void scrollback_release(struct scrollback *scrollback)
{
    while (scrollback->page_count > 0)
        remove_page(scrollback, scrollback->page_count - 1, nullptr);
    free(scrollback->pages);
    scrollback->pages = nullptr;
}

static uint32_t shown_before(const struct page *page, uint32_t slot)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < slot && i < page->judged; i++)
        count += page->is_shown[i];
    return count;
}

/* The shown changes of `from` now follow `first` in another page. */
static void move_spots(struct scrollback *scrollback, const struct page *from, spot first)
{
    spot *spots[] = { &scrollback->cursor, &scrollback->top };
    for (size_t i = 0; i < COUNT_OF(spots); i++) {
        if (serial_of(*spots[i]) == from->serial)
            *spots[i] = first + shown_before(from, slot_of(*spots[i]));
    }
    scrollback->moves++;
}

static void take_in_all(struct scrollback *scrollback, struct page *page)
{
    page->count = block_count(page->block);
    page_judge(page, scrollback->filter, INT64_MAX);
}

/* Replaces a page of mostly hidden changes by its shown ones, joined to the page before if they
 * fit there. */
static void sift(struct scrollback *scrollback, size_t index, struct feed *feed)
{
    struct page *page = &scrollback->pages[index];
    page->sifted = true;
    if (page->shown > page->count / 2)
        return;
    struct block *shown = block_new(block_size(page->block), nullptr);
    if (!page_copy_shown(page, shown)) {
        block_release(shown);
        return;
    }
    if (scrollback->gap_serial < page->serial)
        scrollback->gap_serial = page->serial;

    struct page *before = index > 0 && page[-1].thinned ? &page[-1] : nullptr;
    size_t needed = 2 * (block_size(shown) - block_room(shown));
    bool joins = before && block_room(before->block) > needed + block_size(before->block) / 4;
    if (page->shown == 0 || joins) {
        if (page->shown > 0) {
            move_spots(scrollback, page, spot_at(before, before->count));
            page_copy_shown(page, before->block);
            take_in_all(scrollback, before);
        }
        block_release(shown);
        remove_page(scrollback, index, feed);
        return;
    }
    struct page thinned = page_new(page->serial, shown, scrollback->filter);
    thinned.sifted = thinned.thinned = true;
    take_in_all(scrollback, &thinned);
    move_spots(scrollback, page, spot_at(&thinned, 0));
    remove_page(scrollback, index, feed);
    insert_page(scrollback, index, thinned);
}

static bool is_above_top(const struct scrollback *scrollback, size_t index)
{
    int64_t serial = scrollback->pages[index].serial;
    return serial < serial_of(scrollback->top) && serial < serial_of(scrollback->cursor);
}

/* Half of the room stays unsifted, for toggles to work on. */
static bool give_up_something(struct scrollback *scrollback, enum scrollback_need need,
                              struct feed *feed)
{
    size_t index = 0;
    size_t sifted_bytes = 0;
    for (; index < scrollback->page_count && scrollback->pages[index].sifted; index++)
        sifted_bytes += block_size(scrollback->pages[index].block);

    bool may_drop = need == NEED_ANY || is_above_top(scrollback, 0);
    bool may_sift =
        index < scrollback->page_count && (need != NEED_LITTLE || is_above_top(scrollback, index));
    if (may_sift && (sifted_bytes < scrollback->limit_bytes / 2 || !may_drop))
        sift(scrollback, index, feed);
    else if (may_drop)
        drop_oldest(scrollback, feed);
    return may_sift || may_drop;
}

struct page *scrollback_add_page(struct scrollback *scrollback, struct block *block,
                                 enum scrollback_need need, struct feed *feed)
{
    while (scrollback->page_count > 1 &&
           scrollback->bytes + block_size(block) > scrollback->limit_bytes) {
        if (!give_up_something(scrollback, need, feed))
            return nullptr;
    }
    struct page page = page_new(scrollback->next_serial++, block_hold(block), scrollback->filter);
    insert_page(scrollback, scrollback->page_count, page);
    return &scrollback->pages[scrollback->page_count - 1];
}

bool scrollback_prepend(struct scrollback *scrollback, struct scrollback *earlier, bool apart,
                        struct change_id *pushed_out)
{
    int64_t serial =
        scrollback->page_count > 0 ? scrollback->pages[0].serial : scrollback->next_serial;
    if ((apart || earlier->gap_serial > 0) && scrollback->gap_serial < serial - 1)
        scrollback->gap_serial = serial - 1;
    while (earlier->page_count > 0) {
        struct page page = earlier->pages[--earlier->page_count];
        page.serial = --serial;
        page.thinned = false; /* nothing more may be added to it */
        insert_page(scrollback, 0, page);
    }
    scrollback->moves++;

    bool pushed = false;
    while (scrollback->bytes > scrollback->limit_bytes && scrollback->page_count > 2) {
        size_t last = scrollback->page_count - 1;
        if (scrollback->pages[last - 1].serial <= serial_of(scrollback->cursor))
            break;
        struct kept_change kept = {};
        *pushed_out = change_id_of(block_read(scrollback->pages[last].block, 0, &kept));
        remove_page(scrollback, last, nullptr);
        pushed = true;
    }
    return pushed;
}

static void follow_edits(struct scrollback *scrollback)
{
    const struct filter *filter = scrollback->filter;
    if (scrollback->widenings != filter->widenings) {
        while (scrollback->page_count > 0 && scrollback->pages[0].serial <= scrollback->gap_serial)
            drop_oldest(scrollback, nullptr);
        scrollback->gap_serial = 0;
    }
    for (size_t i = 0; i < scrollback->page_count; i++) {
        struct page *page = &scrollback->pages[i];
        if (scrollback->edits != filter->edits || (page->unconfirmed && page->unconfirmed->settled))
            page_forget_verdicts(page, filter);
    }
    scrollback->edits = filter->edits;
    scrollback->widenings = filter->widenings;
}

bool scrollback_judge(struct scrollback *scrollback, spot around, int64_t deadline_us)
{
    follow_edits(scrollback);
    size_t middle = locate(scrollback, around);
    for (size_t distance = 0; distance <= scrollback->page_count; distance++) {
        size_t indexes[] = { middle + distance, middle - distance - 1 };
        for (size_t i = 0; i < COUNT_OF(indexes); i++) {
            if (indexes[i] < scrollback->page_count &&
                !page_judge(&scrollback->pages[indexes[i]], scrollback->filter, deadline_us))
                return false;
        }
    }
    return true;
}

bool scrollback_has_gaps_from(const struct scrollback *scrollback, spot from)
{
    return scrollback->gap_serial > 0 && scrollback->gap_serial >= serial_of(from);
}

static spot step_forward(const struct scrollback *scrollback, spot from)
{
    for (size_t index = locate(scrollback, from); index < scrollback->page_count; index++) {
        const struct page *page = &scrollback->pages[index];
        if (!is_ready(scrollback, page))
            break;
        size_t start = page->serial == serial_of(from) ? slot_of(from) + 1 : 0;
        const uint8_t *found = page->shown > 0 && start < page->count
                                   ? memchr(page->is_shown + start, 1, page->count - start)
                                   : nullptr;
        if (found)
            return spot_at(page, (size_t)(found - page->is_shown));
    }
    return SPOT_NONE;
}

static spot step_back(const struct scrollback *scrollback, spot from)
{
    size_t index = locate(scrollback, from);
    if (index < scrollback->page_count && scrollback->pages[index].serial == serial_of(from))
        index++;
    while (index-- > 0) {
        const struct page *page = &scrollback->pages[index];
        if (!is_ready(scrollback, page))
            break;
        size_t end = page->count;
        if (page->serial == serial_of(from) && slot_of(from) < end)
            end = slot_of(from);
        const uint8_t *found = page->shown > 0 ? memrchr(page->is_shown, 1, end) : nullptr;
        if (found)
            return spot_at(page, (size_t)(found - page->is_shown));
    }
    return SPOT_NONE;
}

spot scrollback_step(const struct scrollback *scrollback, spot from, int direction)
{
    return direction > 0 ? step_forward(scrollback, from) : step_back(scrollback, from);
}

bool scrollback_is_shown(const struct scrollback *scrollback, spot at)
{
    const struct page *page = page_with(scrollback, at);
    return page && is_ready(scrollback, page) && page->is_shown[slot_of(at)];
}

static bool comes_before(const struct page *page, uint32_t slot, const struct change_id *id)
{
    struct kept_change kept = {};
    return id && change_id_compare(block_read(page->block, slot, &kept), id) < 0;
}

spot scrollback_find(const struct scrollback *scrollback, const struct change_id *id)
{
    for (size_t index = 0; index < scrollback->page_count; index++) {
        const struct page *page = &scrollback->pages[index];
        if (page->count == 0 || comes_before(page, page->count - 1, id))
            continue;
        uint32_t low = 0;
        uint32_t high = page->count - 1;
        while (low < high) {
            uint32_t middle = (low + high) / 2;
            if (comes_before(page, middle, id))
                low = middle + 1;
            else
                high = middle;
        }
        return spot_at(page, low);
    }
    return SPOT_NONE;
}

spot scrollback_before(const struct scrollback *scrollback, spot at)
{
    if (page_with(scrollback, at) && slot_of(at) > 0)
        return at - 1;
    size_t index = locate(scrollback, at);
    const struct page *page = index > 0 ? &scrollback->pages[index - 1] : nullptr;
    return page ? spot_at(page, page->count - 1) : SPOT_NONE;
}

const struct change *scrollback_read(const struct scrollback *scrollback, spot at,
                                     struct kept_change *kept)
{
    const struct page *page = page_with(scrollback, at);
    kept->event = nullptr;
    return page ? block_read(page->block, slot_of(at), kept) : nullptr;
}

void scrollback_visit_recent(const struct scrollback *scrollback,
                             bool (*visit)(void *context, const struct change *change),
                             void *context)
{
    struct kept_change kept = {};
    for (size_t index = scrollback->page_count; index-- > 0;) {
        const struct page *page = &scrollback->pages[index];
        for (uint32_t slot = page->count; slot-- > 0;) {
            if (!visit(context, block_read(page->block, slot, &kept)))
                return;
        }
    }
}

struct scrollback_counts scrollback_count(const struct scrollback *scrollback)
{
    struct scrollback_counts counts = { .complete = true };
    for (size_t i = 0; i < scrollback->page_count; i++) {
        const struct page *page = &scrollback->pages[i];
        counts.shown += page->shown;
        counts.hidden += page->hidden;
        counts.complete &= is_ready(scrollback, page);
    }
    return counts;
}

uint64_t scrollback_shown_after(const struct scrollback *scrollback, spot at)
{
    uint64_t count = 0;
    for (size_t i = locate(scrollback, at); i < scrollback->page_count; i++) {
        const struct page *page = &scrollback->pages[i];
        count += page->shown;
        if (page->serial == serial_of(at))
            count -= shown_before(page, slot_of(at) + 1);
    }
    return count;
}

uint64_t scrollback_hits(const struct scrollback *scrollback, size_t rule)
{
    uint64_t hits = 0;
    for (size_t i = 0; i < scrollback->page_count; i++) {
        if (scrollback->edits == scrollback->filter->edits)
            hits += scrollback->pages[i].hits[rule];
    }
    return hits;
}

spot scrollback_beyond(const struct scrollback *scrollback, const struct change_id *id,
                       int direction)
{
    struct change_id edge = { id->start, id->row + (direction > 0) };
    spot at = scrollback_find(scrollback, id->start.file[0] ? &edge : nullptr);
    if (direction < 0)
        return scrollback_step(scrollback, at == SPOT_NONE ? SPOT_END : at, -1);
    if (at == SPOT_NONE || scrollback_is_shown(scrollback, at))
        return at;
    return scrollback_step(scrollback, at, +1);
}
