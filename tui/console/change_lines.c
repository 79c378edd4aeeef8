/* Draws a change list. */

#include "core/base/memory.h"
#include "core/format/diff.h"
#include "tui/console/change_list.h"
#include "tui/console/inquiry.h"
#include "tui/console/table_name.h"

enum { VALUE_CHARACTERS = 48, NARROW_SCREEN = 72, WIDE_SCREEN = 120 };

/* Decoding a row can be slow, so its line is kept while it stays on the screen. */
struct change_line {
    spot at;
    const struct table *table;
    bool on_screen;
    bool hidden;
    struct styled name;
    struct styled diff;
};

struct line_cache {
    struct change_line *lines;
    int count;
    int characters;
    unsigned edits;
    unsigned moves;
};

void line_cache_free(struct line_cache *cache)
{
    if (!cache)
        return;
    for (int i = 0; i < cache->count; i++) {
        styled_release(&cache->lines[i].name);
        styled_release(&cache->lines[i].diff);
    }
    free(cache->lines);
    free(cache);
}

static struct line_cache *prepare_cache(struct change_list *list, struct area area)
{
    const struct scrollback *scrollback = &list->scrollback;
    struct line_cache *cache = list->lines;
    int characters = area.width + list->shift;
    if (cache && cache->count == area.height && cache->characters == characters &&
        cache->edits == scrollback->edits && cache->moves == scrollback->moves)
        return cache;

    if (cache && cache->edits != scrollback->edits)
        list->name_width = 0;
    line_cache_free(cache);
    cache = list->lines = memory_new(1, sizeof *cache);
    *cache = (struct line_cache){
        .lines = memory_new((size_t)area.height, sizeof *cache->lines),
        .count = area.height,
        .characters = characters,
        .edits = scrollback->edits,
        .moves = scrollback->moves,
    };
    for (int i = 0; i < cache->count; i++)
        cache->lines[i].name = cache->lines[i].diff = paint_new_line();
    return cache;
}

static void write_line(struct change_line *line, struct filter *filter, const struct change *change,
                       int characters, int name_width)
{
    styled_clear(&line->name);
    styled_clear(&line->diff);
    line->table = change->table;
    line->hidden = filter->shows_hidden && !filter_judge(filter, change).passes;

    struct row row;
    struct fault fault;
    if (!filter_shape(filter, change, &row, &fault)) {
        table_name_add(&line->name, change->db, change->name, name_width);
        styled_add_untrusted(&line->diff, SPAN_DELETE, bytes_of_text(fault.message));
        return;
    }
    table_name_add(&line->name, row.db, row.name, name_width);
    diff_add_change(&line->diff, &row,
                    (struct diff_limits){ VALUE_CHARACTERS, (size_t)characters });
}

static struct change_line *find_line(struct line_cache *cache, spot at)
{
    for (int i = 0; i < cache->count; i++) {
        if (cache->lines[i].at == at)
            return &cache->lines[i];
    }
    return nullptr;
}

static struct change_line *claim_line(struct line_cache *cache, spot at)
{
    struct change_line *line = cache->lines;
    while (line->on_screen)
        line++;
    line->at = at;
    line->on_screen = true;
    return line;
}

/* Fills `spots` from the top down, so that the cursor is among them and rows move no more than they
 * must. Returns how many there are. */
static int choose_spots(struct change_list *list, spot cursor, spot *spots, int height)
{
    struct scrollback *scrollback = &list->scrollback;
    spot top = cursor;
    bool far = scrollback->top == SPOT_NONE && !list->following;
    for (int above = 0; above < (far ? height / 3 : height - 1); above++) {
        spot previous = scrollback_step(scrollback, top, -1);
        if (previous == SPOT_NONE || (!list->following && previous < scrollback->top))
            break;
        top = previous;
    }

    int count = 0;
    for (spot at = top; at != SPOT_NONE && count < height; at = scrollback_step(scrollback, at, +1))
        spots[count++] = at;
    bool complete = scrollback_count(scrollback).complete;
    while (count < height && complete &&
           (top = scrollback_step(scrollback, spots[0], -1)) != SPOT_NONE) {
        memmove(spots + 1, spots, (size_t)count++ * sizeof *spots);
        spots[0] = top;
    }
    if (complete)
        scrollback->top = spots[0];
    return count;
}

static void write_lines(struct change_list *list, struct area area, const spot *spots, int count)
{
    struct line_cache *cache = prepare_cache(list, area);
    for (int i = 0; i < cache->count; i++) {
        struct change_line *line = &cache->lines[i];
        line->on_screen = line->at >= spots[0] && line->at <= spots[count - 1] &&
                          scrollback_is_shown(&list->scrollback, line->at);
    }
    for (int i = 0; i < count; i++) {
        struct kept_change kept;
        const struct change *change = scrollback_read(&list->scrollback, spots[i], &kept);
        struct change_line *line = find_line(cache, spots[i]);
        if (!line || line->table != change->table) {
            line = line ? line : claim_line(cache, spots[i]);
            write_line(line, list->scrollback.filter, change, cache->characters,
                       area.width * 2 / 5);
        }
        int width = text_width(buffer_text(&line->name.text));
        if (width > list->name_width && width <= area.width / 4)
            list->name_width = width;
    }
}

static bool is_marked(const struct change *change, const struct change_id marks[2])
{
    if (!marks || !marks[0].start.file[0])
        return false;
    const struct change_id *last = &marks[marks[1].start.file[0] ? 1 : 0];
    return change_id_compare(change, &marks[0]) >= 0 && change_id_compare(change, last) <= 0;
}

static void draw_time(struct pen *pen, int64_t commit_us, bool has_fraction)
{
    char text[CLOCK_TEXT_SIZE];
    bool with_day = pen->end >= WIDE_SCREEN && !clock_is_today(commit_us);
    pen_text(pen, STYLE_FAINT, inquiry_time(commit_us, with_day, text));
    if (has_fraction && pen->end >= NARROW_SCREEN)
        pen_format(pen, STYLE_FAINT, ".%03d", (int)(commit_us % SECOND_US / MILLISECOND_US));
}

static void draw_line(const struct change_list *list, struct pen *pen, const struct change *change,
                      const struct change_line *line)
{
    draw_time(pen, change->transaction->commit_us, !list->status.stream.mariadb);
    pen_format(pen, style_of_span(diff_sign_style(change->op)), " %c ", diff_sign(change->op));
    int diff_column = pen->column + list->name_width;
    pen_styled(pen, &line->name, list->highlight);
    pen_pad(pen, diff_column);
    pen_pad(pen, pen->column + 2);
    pen->skip = list->shift;
    pen_styled(pen, &line->diff, list->highlight);
    pen->skip = 0;
    pen_pad(pen, pen->end);
}

int change_list_draw(struct change_list *list, struct area area, bool focused,
                     const struct change_id marks[2])
{
    spot cursor = change_list_cursor(list);
    if (area.height > 0)
        list->height = area.height;
    if (cursor == SPOT_NONE || area.height <= 0)
        return 0;

    spot *spots = memory_new((size_t)area.height, sizeof *spots);
    int count = choose_spots(list, cursor, spots, area.height);
    write_lines(list, area, spots, count);
    for (int i = 0; i < count; i++) {
        struct kept_change kept;
        const struct change *change = scrollback_read(&list->scrollback, spots[i], &kept);
        const struct change_line *line = find_line(list->lines, spots[i]);
        struct pen pen = pen_at(area, i);
        pen.selected = focused && spots[i] == cursor;
        bool unconfirmed = change->table && change->table->names == NAMES_UNCONFIRMED;
        pen_text(&pen, STYLE_MARK, is_marked(change, marks) ? "▌" : unconfirmed ? "?" : " ");
        pen.dimmed = line->hidden;
        draw_line(list, &pen, change, line);
    }
    free(spots);
    return count;
}
