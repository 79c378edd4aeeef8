/* The largest transactions of all that has been read. */
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/commands.h"
#include "tui/console/inquiry.h"

enum {
    TIME_WIDTH = 14,
    FIGURE_WIDTH = 10,
    POSITION_WIDTH = 28,
    WIDE_SCREEN = 130,
    BAR_FROM_WIDTH = 100,
};

struct transactions {
    struct view view;
    enum largest_order order;
    struct large_transaction items[LARGEST_KEPT];
    size_t count;
    struct choice choice;
    struct position selected; /* unset until the user moves */
    int first_row;
};

static bool has_shown_table(struct console *console, const struct large_transaction *large)
{
    for (size_t i = 0; i < large->table_count; i++)
        if (i == LARGEST_TABLES ||
            rules_judge_table(console->filter.rules, large->tables[i].db, large->tables[i].name)
                .passes)
            return true;
    return false;
}

static void refresh(struct console *console, struct transactions *transactions)
{
    size_t count =
        largest_read(meter_largest(console->watch.meter), transactions->order, transactions->items);
    transactions->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct large_transaction *large = &transactions->items[i];
        if (!has_shown_table(console, large))
            continue;
        if (position_compare(&large->transaction.start, &transactions->selected) == 0)
            transactions->choice.selected = transactions->count;
        transactions->items[transactions->count++] = *large;
    }
}

static double measure(const struct transactions *transactions, size_t index)
{
    const struct large_transaction *large = &transactions->items[index];
    return (double)largest_measure(transactions->order, &large->transaction, &large->tally);
}

static int bar_width(int width)
{
    return width >= WIDE_SCREEN ? 22 : width >= BAR_FROM_WIDTH ? 10 : 0;
}

static void draw_headings(const struct transactions *transactions, struct pen pen)
{
    static const char *const headings[LARGEST_ORDER_COUNT][2] = { { "BYTES", "BYTES▼" },
                                                                  { "ROWS", "ROWS▼" },
                                                                  { "DURATION", "DURATION▼" } };
    pen_pad(&pen, 1);
    pen_left(&pen, STYLE_HEADING, "COMMITTED", TIME_WIDTH);
    for (enum largest_order order = 0; order < LARGEST_ORDER_COUNT; order++) {
        bool sorts = order == transactions->order;
        pen_right(&pen, sorts ? STYLE_STRONG : STYLE_HEADING, headings[order][sorts], FIGURE_WIDTH);
    }
    pen_pad(&pen, pen.column + bar_width(pen.end) + 2);
    if (pen.end >= WIDE_SCREEN)
        pen_left(&pen, STYLE_HEADING, "POSITION", POSITION_WIDTH);
    pen_text(&pen, STYLE_HEADING, "TABLES");
}

static void draw_ops(struct pen *pen, const struct tally *tally)
{
    static const struct {
        const char *sign;
        enum style style;
    } ops[] = { [OP_INSERT] = { "+", STYLE_INSERT },
                [OP_UPDATE] = { "~", STYLE_UPDATE },
                [OP_DELETE] = { "-", STYLE_DELETE } };
    for (size_t op = 0; op < COUNT_OF(ops); op++)
        if (tally->ops[op] > 0)
            pen_text(pen, ops[op].style, ops[op].sign);
    if (tally_statements(tally) > 0)
        pen_text(pen, STYLE_STATEMENT, "!");
}

static void draw_tables(struct pen *pen, const struct large_transaction *large)
{
    draw_ops(pen, &large->tally);
    for (size_t i = 0; i < large->table_count && i < LARGEST_TABLES; i++) {
        const struct large_table *table = &large->tables[i];
        pen_text(pen, STYLE_FAINT, i > 0 ? ", " : " ");
        pen_format(pen, STYLE_TABLE, "%s%s%s", table->db, table->name[0] ? "." : "", table->name);
    }
    if (large->table_count > LARGEST_TABLES)
        pen_format(pen, STYLE_FAINT, " and %zu more", large->table_count - LARGEST_TABLES);
}

static void draw_line(const struct transactions *transactions, size_t index, struct pen pen)
{
    const struct large_transaction *large = &transactions->items[index];
    int64_t seconds = transaction_seconds(&large->transaction);
    char text[POSITION_TEXT_SIZE];
    pen.selected = index == transactions->choice.selected;
    pen_pad(&pen, 1);
    pen_left(&pen, STYLE_FAINT, inquiry_time(large->transaction.commit_us, true, text), TIME_WIDTH);
    pen_right(&pen, STYLE_PLAIN, amount_bytes(large->tally.bytes, text), FIGURE_WIDTH);
    pen_right(&pen, STYLE_PLAIN, amount_count(tally_rows(&large->tally), text), FIGURE_WIDTH);
    pen_right(&pen, seconds > 1 ? STYLE_WARNING : STYLE_FAINT, amount_seconds(seconds, text),
              FIGURE_WIDTH);
    struct pen bar = pen_part(&pen, bar_width(pen.end));
    double highest = measure(transactions, 0);
    pen_pad(&bar, bar.column + 2);
    pen_bar(&bar, STYLE_GRAPH, highest > 0 ? measure(transactions, index) / highest : 0,
            pen_room(&bar));
    pen_pad(&pen, pen.column + 2);
    if (pen.end >= WIDE_SCREEN)
        pen_left(&pen, STYLE_FAINT, position_text(&large->transaction.start, text), POSITION_WIDTH);
    draw_tables(&pen, large);
    pen_pad(&pen, pen.end);
}

static void draw_selected(const struct large_transaction *large, struct area area)
{
    const struct transaction *transaction = &large->transaction;
    char text[POSITION_TEXT_SIZE];
    struct pen pen = pen_title(area, position_text(&transaction->start, text), false);
    if (transaction->thread_id > 0)
        pen_note(&pen, STYLE_FAINT, "thread %u", transaction->thread_id);
    if (transaction->gtid[0])
        pen_note(&pen, STYLE_FAINT, "%s", transaction->gtid);
    pen_rule(&pen);
    pen = pen_at(area, 1);
    for (enum change_op op = 0; op < OP_COUNT; op++) {
        if (large->tally.ops[op] == 0)
            continue;
        pen_format(&pen, STYLE_STRONG, " %s", amount_count(large->tally.ops[op], text));
        pen_format(&pen, STYLE_FAINT, " %s%s ", change_op_name(op),
                   large->tally.ops[op] > 1 && op != OP_DDL ? "s" : "");
    }
    for (size_t i = 0; i < large->table_count && i < LARGEST_TABLES; i++) {
        pen_format(&pen, STYLE_TABLE, "  %s", large->tables[i].name);
        pen_format(&pen, STYLE_PLAIN, " %s", amount_bytes(large->tables[i].bytes, text));
    }
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct transactions *transactions = (struct transactions *)view;
    refresh(console, transactions);
    struct pen title = pen_title(area_take_top(&area, 1), "Largest transactions", true);
    pen_note(&title, STYLE_PLAIN, "by %s", largest_order_name(transactions->order));
    inquiry_note_reach(console, &title);
    if (rules_have(console->filter.rules, RULE_INCLUDE) ||
        rules_have(console->filter.rules, RULE_EXCLUDE))
        pen_note(&title, STYLE_FAINT, "of those with a table that is shown");
    pen_rule(&title);
    if (transactions->count == 0) {
        paint_empty(area, "No transaction has been read yet.",
                    "S reads from an earlier time, such as -8h");
        return;
    }
    draw_headings(transactions, pen_at(area_take_top(&area, 1), 0));
    struct area footer = area_take_bottom(&area, 2);
    struct choice *choice = &transactions->choice;
    choice_fit(choice, transactions->count, area.height);
    transactions->first_row = area.top;
    for (int i = 0; i < area.height && choice->top + (size_t)i < transactions->count; i++)
        draw_line(transactions, choice->top + (size_t)i, pen_at(area, i));
    draw_selected(&transactions->items[choice->selected], footer);
}

static bool tend(struct console *console, struct view *, int64_t)
{
    inquiry_read_on(console);
    return false;
}

static void sort_by(struct console *console, struct transactions *transactions,
                    enum largest_order order)
{
    transactions->order = order % LARGEST_ORDER_COUNT;
    transactions->choice = (struct choice){};
    transactions->selected = (struct position){};
    refresh(console, transactions);
}

static void select_item(struct transactions *transactions, size_t index)
{
    if (index >= transactions->count)
        return;
    transactions->choice.selected = index;
    transactions->selected = transactions->items[index].transaction.start;
}

static void move(struct console *console, struct view *view, enum motion motion)
{
    struct transactions *transactions = (struct transactions *)view;
    if (motion == MOTION_LEFT || motion == MOTION_RIGHT) {
        sort_by(console, transactions,
                transactions->order + (motion == MOTION_RIGHT ? 1 : LARGEST_ORDER_COUNT - 1));
        return;
    }
    choice_move(&transactions->choice, motion, transactions->count);
    select_item(transactions, transactions->choice.selected);
}

static void click(struct console *, struct view *view, int row, int)
{
    struct transactions *transactions = (struct transactions *)view;
    if (row >= transactions->first_row)
        select_item(transactions,
                    transactions->choice.top + (size_t)(row - transactions->first_row));
}

const struct transaction *transactions_selected(const struct console *console)
{
    const struct transactions *transactions = (const struct transactions *)console->view;
    if (console->view->type != &transactions_view ||
        transactions->choice.selected >= transactions->count)
        return nullptr;
    return &transactions->items[transactions->choice.selected].transaction;
}

static void open_selected(struct console *console, struct view *view)
{
    struct transactions *transactions = (struct transactions *)view;
    select_item(transactions, transactions->choice.selected);
    if (transactions_selected(console))
        transaction_open(console, transactions_selected(console));
}

/* Here it is a transaction that is selected, and not the change in the list beneath. */
static const struct change *no_change(struct view *, struct kept_change *)
{
    return nullptr;
}

const struct view_type transactions_view = {
    .name = "t",
    .bar = "open rank-next undo seek",
    .is_page = true,
    .draw = draw,
    .tend = tend,
    .move = move,
    .open = open_selected,
    .selected = no_change,
    .click = click,
};

void command_transactions(struct console *console, const char *argument)
{
    enum largest_order order = LARGEST_BY_BYTES;
    struct fault fault = {};
    if (argument[0] && !largest_order_named(argument, &order, &fault)) {
        console_fail(console, &fault);
        return;
    }
    struct view *view = console_return_to(console, &transactions_view);
    if (!view) {
        view = memory_new(1, sizeof(struct transactions));
        view->type = &transactions_view;
        console_push(console, view);
    } else if (!argument[0]) {
        return;
    }
    sort_by(console, (struct transactions *)view, order);
}

void command_rank_next(struct console *console, const char *)
{
    command_transactions(console, "");
    command_move(console, MOTION_RIGHT);
}

void command_rank_previous(struct console *console, const char *)
{
    command_transactions(console, "");
    command_move(console, MOTION_LEFT);
}

void complete_ranking(struct console *, struct completion *completion)
{
    for (enum largest_order order = 0; order < LARGEST_ORDER_COUNT; order++)
        completion_offer(completion, largest_order_name(order));
}
