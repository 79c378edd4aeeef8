#include "tui/console/detail.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "tui/console/commands.h"
#include "tui/console/detail_parts.h"
#include "tui/console/inquiry.h"

enum {
    LABEL_WIDTH = 14,
    VALUE_LINES = 3,
    EXPANDED_LINES = 1000,
    LINES_AROUND_COLUMNS = 12,
    SQL_CHARACTERS = 64 * 1024,
    SMALL_BLOCK = 4096,
};

/* It keeps its own copy of the change and the rules, so nothing moves under it. */
struct detail {
    struct view view;
    struct block *block;
    struct kept_change kept;
    struct filter filter;
    char *verdict;
    struct row row;
    bool decoded;
    struct fault fault;
    size_t column;
    bool expanded;
    bool column_moved;
    struct choice lines; /* only scrolls */
    size_t line_count;
    int column_lines[2]; /* where the selected column starts and ends */
};

static void decode(struct detail *detail)
{
    detail->kept.event = nullptr;
    const struct change *change = block_read(detail->block, 0, &detail->kept);
    struct verdict verdict = filter_judge(&detail->filter, change);
    free(detail->verdict);
    detail->verdict =
        verdict.rule == VERDICT_BY_DEFAULT && filter_enabled_count(&detail->filter) == 0
            ? nullptr
            : filter_explain(&detail->filter, verdict);
    detail->decoded = filter_shape(&detail->filter, change, &detail->row, &detail->fault);
}

static size_t column_count(const struct detail *detail)
{
    return detail->decoded && detail->row.table ? detail->row.table->column_count : 0;
}

static void load(struct detail *detail, const struct change *change)
{
    struct block *block = block_new(SMALL_BLOCK, change);
    block_add(block, change);
    block_release(detail->block);
    detail->block = block;
    decode(detail);
    detail->expanded = false;
    detail->lines.top = 0;
    if (detail->column >= column_count(detail))
        detail->column = 0;
}

static struct pen start_fact(struct sheet *sheet, const char *label)
{
    struct pen pen = sheet_next(sheet);
    pen_pad(&pen, 3);
    pen_left(&pen, STYLE_FAINT, label, LABEL_WIDTH - 3);
    return pen;
}

static void draw_long_fact(struct sheet *sheet, const char *label, enum style style,
                           const char *text)
{
    int line = sheet->line;
    sheet_paragraph(sheet, LABEL_WIDTH, style, text);
    struct sheet label_line = *sheet;
    label_line.line = line;
    start_fact(&label_line, label);
}

static void draw_transaction(struct sheet *sheet, const struct transaction *transaction)
{
    char text[POSITION_TEXT_SIZE];
    struct pen pen = start_fact(sheet, "committed");
    const char *zone = strrchr(clock_local_text(transaction->commit_us, text), ' ');
    pen_bytes(&pen, STYLE_PLAIN, bytes_of(text, (size_t)(zone - text)));
    if (transaction->commit_us % SECOND_US > 0)
        pen_format(&pen, STYLE_PLAIN, ".%06" PRId64, transaction->commit_us % SECOND_US);
    pen_text(&pen, STYLE_PLAIN, zone);

    pen = start_fact(sheet, "by");
    if (transaction->thread_id > 0)
        pen_format(&pen, STYLE_PLAIN, "thread %" PRIu32 " on ", transaction->thread_id);
    pen_format(&pen, STYLE_PLAIN, "server id %" PRIu32, transaction->server_id);

    pen = start_fact(sheet, "position");
    pen_text(&pen, STYLE_PLAIN, position_text(&transaction->start, text));
    pen_format(&pen, STYLE_FAINT, "   a transaction of %s", amount_bytes(transaction->bytes, text));

    pen = start_fact(sheet, "GTID");
    pen_text(&pen, transaction->gtid[0] ? STYLE_PLAIN : STYLE_FAINT,
             transaction->gtid[0] ? transaction->gtid : "none");
}

static void draw_changed(struct pen pen, const struct row *row)
{
    const char *separator = "";
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (row_changed(row, i)) {
            pen_format(&pen, STYLE_PLAIN, "%s%s", separator, row->table->columns[i].name);
            separator = ", ";
        }
    }
    if (!separator[0])
        pen_text(&pen, STYLE_FAINT, "no column that is shown");
}

static void draw_facts(struct sheet *sheet, const struct detail *detail)
{
    const struct change *change = &detail->kept.change;
    draw_transaction(sheet, change->transaction);
    if (detail->decoded && detail->row.op == OP_UPDATE)
        draw_changed(start_fact(sheet, "changed"), &detail->row);
    if (detail->verdict)
        draw_long_fact(sheet, "rules", STYLE_PLAIN, detail->verdict);
    if (change->table && change->table->names == NAMES_UNCONFIRMED)
        draw_long_fact(sheet, "names", STYLE_WARNING,
                       "today's; the log is being checked for DDL since this change");
    else if (change->table && change->table->doubt)
        draw_long_fact(sheet, "names", STYLE_WARNING, change->table->doubt);
    sheet->line++;
}

static void draw_statement(struct console *console, struct sheet *sheet,
                           const struct detail *detail)
{
    const struct row *row = &detail->row;
    if (row->sql.size > 0) {
        struct sheet label_line = *sheet;
        detail_draw_sql(sheet, LABEL_WIDTH, STYLE_SPECIAL, row->sql, SQL_CHARACTERS);
        start_fact(&label_line, "statement");
    } else if (detail->kept.change.sql.size > 0) {
        draw_long_fact(sheet, "statement", STYLE_FAINT, "withheld by a drop or mask rule");
    } else {
        draw_long_fact(sheet, "statement", STYLE_FAINT,
                       console->watch.list->status.stream.mariadb
                           ? "not in the log; binlog_annotate_row_events=ON puts it there"
                           : "not in the log; binlog_rows_query_log_events=ON puts it there");
    }
}

static void draw_columns(struct sheet *sheet, struct detail *detail)
{
    const struct row *row = &detail->row;
    struct column_layout layout = detail_lay_out(row, sheet->area.width, false);
    detail_draw_headings(sheet, row, layout);
    for (size_t i = 0; i < row->table->column_count; i++) {
        bool selected = i == detail->column;
        int first = sheet->line;
        if (!row->table->columns[i].hidden)
            detail_draw_column(sheet, row, i, layout,
                               selected && detail->expanded ? EXPANDED_LINES : VALUE_LINES,
                               selected);
        if (selected) {
            detail->column_lines[0] = first;
            detail->column_lines[1] = sheet->line;
        }
    }
    sheet->line++;
}

static void draw_sheet(struct console *console, struct detail *detail, struct area area)
{
    struct sheet sheet = { .area = area, .scroll = (int)detail->lines.top };
    draw_facts(&sheet, detail);
    if (!detail->decoded) {
        sheet_paragraph(&sheet, 3, STYLE_ERROR, detail->fault.message);
        sheet_paragraph(&sheet, 3, STYLE_PLAIN, detail->fault.hint);
    } else {
        if (detail->row.table)
            draw_columns(&sheet, detail);
        draw_statement(console, &sheet, detail);
    }
    detail->line_count = (size_t)sheet.line;
}

static void reveal_column(struct console *console, struct detail *detail, struct area area)
{
    draw_sheet(console, detail, (struct area){ .width = area.width });
    int top = (int)detail->lines.top;
    if (top < detail->column_lines[1] - area.height)
        top = detail->column_lines[1] - area.height;
    if (top > detail->column_lines[0])
        top = detail->column_lines[0];
    detail->lines.top = (size_t)top;
    detail->column_moved = false;
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct detail *detail = (struct detail *)view;
    const struct change *change = &detail->kept.change;
    if (change->table && change->table->settled)
        decode(detail);
    struct pen title = detail_title(area_take_top(&area, 1), console_list(console), change,
                                    detail->decoded ? &detail->row : nullptr, true);
    detail->lines.height = area.height > 0 ? (size_t)area.height : 1;
    if (detail->column_moved)
        reveal_column(console, detail, area);
    draw_sheet(console, detail, area);
    if (detail->lines.top + detail->lines.height < detail->line_count)
        pen_note(&title, STYLE_FAINT, "more below");
    pen_rule(&title);
}

static bool move_column(struct detail *detail, int direction)
{
    for (size_t i = detail->column + (size_t)direction; i < column_count(detail);
         i += (size_t)direction) {
        if (!detail->row.table->columns[i].hidden) {
            detail->column = i;
            detail->column_moved = true;
            return true;
        }
    }
    return false;
}

void detail_follow_cursor(struct console *console)
{
    struct kept_change kept;
    const struct change *change = change_list_selected(console_list(console), &kept);
    if (change && console->view->type == &detail_view)
        load((struct detail *)console->view, change);
}

static void move(struct console *console, struct view *view, enum motion motion)
{
    struct detail *detail = (struct detail *)view;
    if (motion == MOTION_LEFT || motion == MOTION_RIGHT) {
        struct change_list *list = console_list(console);
        spot next = scrollback_step(&list->scrollback, change_list_cursor(list),
                                    motion == MOTION_LEFT ? -1 : +1);
        if (next != SPOT_NONE)
            change_list_select(list, next);
        detail_follow_cursor(console);
        return;
    }
    bool by_line = motion == MOTION_UP || motion == MOTION_DOWN;
    if (by_line && !detail->expanded && move_column(detail, motion == MOTION_UP ? -1 : +1))
        return;
    choice_scroll(&detail->lines, motion, detail->line_count);
}

static void expand(struct console *console, struct view *view)
{
    struct detail *detail = (struct detail *)view;
    if (column_count(detail) > 0 && row_value(&detail->row, detail->column)->kind == VALUE_BINARY) {
        hex_view_open(console);
        return;
    }
    detail->expanded = !detail->expanded && column_count(detail) > 0;
    detail->column_moved = column_count(detail) > 0;
}

static const struct change *selected(struct view *view, struct kept_change *kept)
{
    kept->event = nullptr;
    return block_read(((struct detail *)view)->block, 0, kept);
}

static void close_view(struct view *view)
{
    struct detail *detail = (struct detail *)view;
    filter_release(&detail->filter);
    block_release(detail->block);
    free(detail->verdict);
    free(detail);
}

const struct view_type detail_view = {
    .bar = "expand right history undo copy as hex left",
    .is_page = true,
    .draw = draw,
    .move = move,
    .open = expand,
    .selected = selected,
    .close = close_view,
};

/* An update of a wide table opens where it changed something. */
static void select_distant_change(struct detail *detail, int columns_in_sight)
{
    for (size_t i = 0; i < column_count(detail) && detail->row.op == OP_UPDATE; i++) {
        if (row_changed(&detail->row, i) && !detail->row.table->columns[i].hidden) {
            detail->column_moved = (int)i >= columns_in_sight;
            detail->column = detail->column_moved ? i : 0;
            return;
        }
    }
}

void detail_open(struct console *console)
{
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    if (!change)
        return;
    struct change_list *list = console_list(console);
    change_list_select(list, change_list_cursor(list));
    struct detail *detail = memory_new(1, sizeof *detail);
    detail->view.type = &detail_view;
    detail->filter.rules = rules_copy(list->scrollback.filter->rules);
    load(detail, change);
    select_distant_change(detail, console->screen.height - LINES_AROUND_COLUMNS);
    console_push(console, &detail->view);
}

const struct row *detail_row(struct console *console, size_t *column)
{
    struct detail *detail = (struct detail *)console->view;
    if (console->view->type != &detail_view || column_count(detail) == 0)
        return nullptr;
    *column = detail->column;
    return &detail->row;
}
