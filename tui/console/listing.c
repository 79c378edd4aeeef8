/* Views that list changes from a stream of their own: one transaction, and one row's history. */
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/format/diff.h"
#include "core/rules/trail.h"
#include "tui/console/commands.h"
#include "tui/console/detail.h"
#include "tui/console/home.h"
#include "tui/console/inquiry.h"

enum { SUMMARY_LINES = 7, SUMMARY_FROM_LINES = 16, KEY_CHARACTERS = 32, SCROLLBACK_SHARE = 4 };
enum { PROGRESS_WIDTH = 20 };

struct listing {
    struct view view;
    char *title;
    struct filter filter;
    struct change_list *list;
    struct trail *trail; /* a history's; the feed owns it, and uses it until it has ended */
    uint64_t rows;
    bool end_told;
};

static void count_row(void *listing, const struct change *change)
{
    ((struct listing *)listing)->rows += change->table != nullptr;
}

static void start_list(struct console *console, struct listing *listing,
                       struct feed_options options)
{
    options.scrollback_bytes = console->job->scrollback_bytes / SCROLLBACK_SHARE;
    options.quiet = true;
    change_list_free(listing->list);
    listing->list = change_list_new(console->crew, &listing->filter, &options);
    listing->list->observe = count_row;
    listing->list->observer = listing;
    listing->rows = 0;
    listing->list->following = listing->trail != nullptr;
}

/* Takes over the title. */
static struct listing *push_listing(struct console *console, const struct view_type *type,
                                    char *title)
{
    struct listing *listing = memory_new(1, sizeof *listing);
    listing->view.type = type;
    listing->title = title;
    listing->filter.rules = inquiry_open_rules(console);
    console_push(console, &listing->view);
    return listing;
}

static void draw_reading(const struct console *console, const struct change_list *list,
                         struct pen pen)
{
    const struct log *log = console->watch.listing;
    const struct stream_status *stream = &list->status.stream;
    pen_text(&pen, STYLE_STRONG, " Reading the log…  ");
    uint64_t total =
        log && stream->has_end ? log_bytes_between(log, &stream->start, &stream->end) : 0;
    if (total > 0) {
        char size[AMOUNT_TEXT_SIZE];
        char share[AMOUNT_TEXT_SIZE];
        double fraction = (double)stream->bytes_read / (double)total;
        pen_bar(&pen, STYLE_GRAPH, fraction, PROGRESS_WIDTH);
        pen_format(&pen, STYLE_PLAIN, " %s of %s  ", amount_percent(fraction, share),
                   amount_bytes(total, size));
    }
    pen_text(&pen, STYLE_FAINT, "Esc cancels");
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct listing *listing = (struct listing *)view;
    struct change_list *list = listing->list;
    if (listing->trail && !change_list_is_over(list) && !list->full)
        draw_reading(console, list, pen_at(area_take_bottom(&area, 1), 0));
    struct kept_change kept;
    const struct change *change = change_list_selected(list, &kept);
    if (change && area.height >= SUMMARY_FROM_LINES)
        detail_draw_summary(console, list, change, area_take_bottom(&area, SUMMARY_LINES));
    home_draw_list(console, list, area, listing->title, true);
}

static bool keeps(void *trail, const struct change *change)
{
    return trail_keeps(trail, change);
}

static bool wants_table(void *trail, const char *db, const char *name)
{
    return trail_wants_table(trail, db, name);
}

static void free_trail(void *trail)
{
    trail_free(trail);
}

static void follow_trail(struct console *console, struct listing *listing, struct trail *trail,
                         struct stream_options stream)
{
    listing->trail = trail;
    stream.wants_table = wants_table;
    stream.context = trail;
    start_list(
        console, listing,
        (struct feed_options){
            .stream = stream, .keeps = keeps, .free_context = free_trail, .context = trail });
}

static void tell_of_history(struct console *console, struct listing *listing)
{
    const struct change_list *list = listing->list;
    char position[POSITION_TEXT_SIZE];
    struct buffer count = {};
    amount_add_counted(&count, listing->rows, "change");
    position_text(&list->status.stream.start, position);
    if (*trail_doubt(listing->trail))
        console_warn(console, "%s since %s, but %s.", buffer_text(&count), position,
                     trail_doubt(listing->trail));
    else
        console_say(console, "%s since %s, where the log starts.", buffer_text(&count), position);
    buffer_release(&count);
}

static bool tend(struct console *console, struct view *view, int64_t)
{
    struct listing *listing = (struct listing *)view;
    struct change_list *list = listing->list;
    if (listing->end_told || !change_list_is_over(list))
        return false;
    bool failed = list->status.phase == FEED_FAILED;
    struct trail *again = listing->trail && !failed ? trail_again(listing->trail) : nullptr;
    if (again) {
        struct stream_options stream = list->options.stream;
        stream.from = place_at(&list->status.stream.start);
        stream.until = place_at(&list->status.stream.position);
        follow_trail(console, listing, again, stream);
        return true;
    }
    listing->end_told = true;
    if (failed)
        console_fail(console, &list->status.fault);
    else if (listing->trail)
        tell_of_history(console, listing);
    return false;
}

static struct change_list *list_of(struct console *, struct view *view)
{
    return ((struct listing *)view)->list;
}

static void close_view(struct view *view)
{
    struct listing *listing = (struct listing *)view;
    change_list_free(listing->list);
    filter_release(&listing->filter);
    free(listing->title);
    free(listing);
}

const struct view_type transaction_view = {
    .bar = "open undo history context search copy",
    .is_page = true,
    .draw = draw,
    .tend = tend,
    .list = list_of,
    .close = close_view,
};

static const struct view_type history_view = {
    .bar = "open context transaction undo search copy",
    .is_page = true,
    .draw = draw,
    .tend = tend,
    .list = list_of,
    .close = close_view,
};

void transaction_open(struct console *console, const struct transaction *transaction)
{
    if (!watch_can_reread(console))
        return;
    char position[POSITION_TEXT_SIZE];
    char size[AMOUNT_TEXT_SIZE];
    struct position end = position_at(transaction->start.file, transaction->end_offset);
    struct feed_options options = { .stream = inquiry_stream_options(console, &transaction->start),
                                    .first = { transaction->start, 0 } };
    options.stream.until = place_at(&end);
    options.stream.never_wait_for_names = true;
    char *title = memory_format("Transaction %s, %s", position_text(&transaction->start, position),
                                amount_bytes(transaction->bytes, size));
    start_list(console, push_listing(console, &transaction_view, title), options);
}

void command_transaction(struct console *console, const char *)
{
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    if (!change)
        return;
    struct transaction transaction = *change->transaction;
    if (!console_return_to(console, &transaction_view) ||
        position_compare(&console_list(console)->options.first.start, &transaction.start) != 0)
        transaction_open(console, &transaction);
}

void command_context(struct console *console, const char *)
{
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    if (!change)
        return;
    struct change_id id = change_id_of(change);
    if (!console->filter.shows_hidden && !filter_judge(&console->filter, change).passes)
        console_warn(console,
                     "The rules hide that change, so the cursor is beside it. . shows it.");
    watch_show_change(console, &id);
}

static struct trail *trail_of_selected(struct console *console, struct styled *title,
                                       struct fault *fault)
{
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    struct row row;
    if (!change || !row_decode(&console->filter.decoder, change, &row, fault))
        return nullptr;
    struct trail *trail = trail_of_row(&row, fault);
    diff_add_table(title, row.db, row.name);
    styled_add(title, SPAN_PLAIN, " ");
    /* The title must not give away a masked key. */
    if (trail && rules_shape(console->filter.rules, &row, fault))
        diff_add_key(title, &row, KEY_CHARACTERS);
    return trail;
}

/* The database of the only table of that name that has changed; otherwise NULL. */
static const char *find_db(const struct console *console, const char *name)
{
    struct meter_view view = {};
    meter_read(console->watch.meter, &view);
    const char *db = nullptr;
    size_t count = 0;
    for (size_t i = 0; i < view.count; i++) {
        if (strcasecmp(view.lines[i].name, name) == 0) {
            db = view.lines[i].db;
            count++;
        }
    }
    meter_view_release(&view);
    return count == 1 ? db : nullptr;
}

/* Reads a name, bare or in backticks, and returns what follows it. */
static const char *read_name(const char *text, struct buffer *name)
{
    bool quoted = *text == '`';
    size_t size = strcspn(text + quoted, quoted ? "`" : ". ");
    buffer_add(name, text + quoted, size);
    text += quoted + size;
    return text + (quoted && *text);
}

static struct trail *trail_of_argument(struct console *console, const char *argument,
                                       struct styled *title, struct fault *fault)
{
    struct buffer first = {};
    struct buffer second = {};
    const char *key = read_name(argument, &first);
    bool has_db = *key == '.';
    key = has_db ? read_name(key + 1, &second) : key;
    const char *name = buffer_text(has_db ? &second : &first);
    const char *db = has_db ? buffer_text(&first) : find_db(console, name);
    struct trail *trail = db ? trail_of_key(db, name, key, fault) : nullptr;
    if (db) {
        diff_add_table(title, db, name);
        styled_add_untrusted(title, SPAN_PLAIN, bytes_of_text(key));
    } else {
        fault_set(fault, FAULT_USAGE, "type it as :history shop.orders 4711",
                  "name the table with its database");
    }
    buffer_release(&first);
    buffer_release(&second);
    return trail;
}

void command_history(struct console *console, const char *argument)
{
    if (!watch_can_reread(console))
        return;
    struct fault fault = {};
    struct styled title = { .unstyled = true };
    styled_add(&title, SPAN_PLAIN, "History of ");
    struct trail *trail = argument[0] ? trail_of_argument(console, argument, &title, &fault)
                                      : trail_of_selected(console, &title, &fault);
    if (trail) {
        struct listing *listing =
            push_listing(console, &history_view, buffer_take_text(&title.text));
        follow_trail(console, listing, trail, inquiry_stream_options(console, nullptr));
    } else if (fault.kind != FAULT_NONE) {
        console_fail(console, &fault);
    }
    styled_release(&title);
}
