#include "tui/console/detail_parts.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/format/diff.h"
#include "core/format/printable.h"
#include "tui/console/detail.h"

enum {
    GUTTER = 3,
    GAP = 2,
    LONGEST_TYPE = 24,
    KEY_CHARACTERS = 32,
    NARROWEST_VALUE = 22,
    WIDEST_VALUE = 64,
    TYPES_WIDTH = 100
};

/* The summary decodes its row for each frame. */
enum { SUMMARY_BYTES = 1 << 20 };

void sheet_paragraph(struct sheet *sheet, int indent, enum style style, const char *text)
{
    sheet->line = sheet->scroll +
                  paint_paragraph(sheet->area, sheet->line - sheet->scroll, indent, style, text);
}

/* How many changes its transaction has, if the end of that is in the list; otherwise 0. */
static uint64_t count_in_transaction(const struct change_list *list, const struct change *change)
{
    const struct scrollback *scrollback = &list->scrollback;
    struct change_id end = { change->transaction->start, UINT64_MAX };
    spot after = scrollback_find(scrollback, &end);
    spot before = scrollback_before(scrollback, after != SPOT_NONE ? after : SPOT_END);
    struct kept_change kept;
    const struct change *last = change->last ? change : scrollback_read(scrollback, before, &kept);
    return last && last->last && position_compare(&last->transaction->start, &end.start) == 0
               ? last->row + 1
               : 0;
}

struct pen detail_title(struct area area, const struct change_list *list,
                        const struct change *change, const struct row *row, bool focused)
{
    const char *db = row ? row->db : change->db;
    const char *name = row ? row->name : change->name;
    struct styled key = paint_new_line();
    if (row)
        diff_add_key(&key, row, KEY_CHARACTERS);
    char *title = memory_format("%s %s%s%s%s%s", change_op_name(change->op), db, name[0] ? "." : "",
                                name, key.text.size > 0 ? " " : "", buffer_text(&key.text));
    struct pen pen = pen_title(area, title, focused);
    free(title);
    styled_release(&key);

    uint64_t count = count_in_transaction(list, change);
    if (count > 0)
        pen_note(&pen, STYLE_FAINT, "change %" PRIu64 " of %" PRIu64, change->row + 1, count);
    else
        pen_note(&pen, STYLE_FAINT, "change %" PRIu64, change->row + 1);
    return pen;
}

static int widest(int width, const char *text, int limit)
{
    int wanted = text ? text_width(text) : 0;
    wanted = wanted < limit ? wanted : limit;
    return wanted > width ? wanted : width;
}

/* No wider than its values need, so that old and new stand close together. */
static int width_before(const struct row *row, int limit, bool only_changed)
{
    struct styled value = paint_new_line();
    int width = NARROWEST_VALUE;
    for (size_t i = 0; i < row->table->column_count && width < limit; i++) {
        styled_clear(&value);
        if (!only_changed || row_changed(row, i))
            diff_add_value(&value, &row->before[i], SPAN_PLAIN, (size_t)limit);
        width = widest(width, buffer_text(&value.text), limit);
    }
    styled_release(&value);
    return width + GAP < limit ? width + GAP : limit;
}

struct column_layout detail_lay_out(const struct row *row, int width, bool is_summary)
{
    struct column_layout layout = { .name = 14 };
    for (size_t i = 0; i < row->table->column_count; i++) {
        const struct column *column = &row->table->columns[i];
        layout.name = widest(layout.name, column->name, width / 4);
        if (!is_summary && width >= TYPES_WIDTH)
            layout.type = widest(layout.type, column->declared, LONGEST_TYPE);
    }
    layout.name += GAP;
    layout.type += layout.type > 0 ? GAP : 0;
    int room = width - GUTTER - layout.name - layout.type;
    layout.values[0] = !row->before ? 0
                       : row->after ? width_before(row, room / 2, is_summary)
                                    : room;
    layout.values[1] = row->after ? room - layout.values[0] : 0;
    return layout;
}

void detail_draw_headings(struct sheet *sheet, const struct row *row, struct column_layout layout)
{
    struct pen pen = sheet_next(sheet);
    pen_pad(&pen, GUTTER);
    pen_left(&pen, STYLE_HEADING, "COLUMN", layout.name);
    if (layout.type > 0)
        pen_left(&pen, STYLE_HEADING, "TYPE", layout.type);
    if (row->before)
        pen_left(&pen, STYLE_HEADING, "BEFORE", layout.values[0]);
    if (row->after)
        pen_left(&pen, STYLE_HEADING, "AFTER", layout.values[1]);
}

static bool is_in_key(const struct table *table, size_t column)
{
    for (size_t i = 0; i < table->key_count; i++) {
        if (table->key[i] == column)
            return true;
    }
    return false;
}

static void draw_label(struct pen *pen, const struct row *row, size_t column,
                       struct column_layout layout)
{
    const struct column *definition = &row->table->columns[column];
    bool marked = row->op != OP_UPDATE || row_changed(row, column);
    pen_format(pen, style_of_span(diff_sign_style(row->op)), " %c ",
               marked ? diff_sign(row->op) : ' ');
    pen_left(pen, is_in_key(row->table, column) ? STYLE_KEY : STYLE_PLAIN, definition->name,
             layout.name - GAP);
    pen_pad(pen, pen->column + GAP);
    if (layout.type > 0 && definition->declared)
        pen_left(pen, STYLE_FAINT, definition->declared, layout.type - GAP);
}

/* Of long values that differ somewhere far in, the part or the paths that do. */
static void draw_parts(struct sheet *sheet, const struct row *row, size_t column, int indent,
                       size_t characters, int lines)
{
    struct styled line = paint_new_line();
    diff_add_update(&line, row->table->columns[column].name, &row->before[column],
                    &row->after[column], characters);
    size_t offset = 0;
    for (bool more = true; more && lines-- > 0;) {
        struct pen pen = sheet_next(sheet);
        pen_pad(&pen, indent);
        more = pen_wrap(&pen, &line, &offset, lines == 0);
    }
    styled_release(&line);
}

void detail_draw_column(struct sheet *sheet, const struct row *row, size_t column,
                        struct column_layout layout, int lines, bool selected)
{
    const struct value *images[] = { row->before, row->after };
    bool changed = row_changed(row, column);
    enum span_style styles[] = { changed ? SPAN_OLD : SPAN_PLAIN, changed ? SPAN_NEW : SPAN_PLAIN };
    struct styled values[2] = { paint_new_line(), paint_new_line() };
    size_t offsets[2] = {};
    int widths[2];
    for (size_t i = 0; i < 2; i++) {
        widths[i] = layout.values[i] > GAP ? layout.values[i] - GAP : 0;
        if (images[i])
            diff_add_value(&values[i], &images[i][column], styles[i],
                           (size_t)widths[i] * (size_t)lines + 1);
    }

    int indent = GUTTER + layout.name + layout.type;
    bool more = true;
    for (int line = 0; more && line < lines; line++) {
        struct pen pen = sheet_next(sheet);
        pen.selected = selected && line == 0;
        if (line == 0)
            draw_label(&pen, row, column, layout);
        pen_pad(&pen, indent);
        more = false;
        for (size_t i = 0; i < 2; i++) {
            struct pen cell = pen_part(&pen, widths[i]);
            more |= pen_wrap(&cell, &values[i], &offsets[i], line == lines - 1);
            pen_pad(&pen, pen.column + (images[i] ? GAP : 0));
        }
        pen_pad(&pen, pen.end);
    }
    if (changed && lines > 1 &&
        diff_shows_parts(&row->before[column], &row->after[column], WIDEST_VALUE))
        draw_parts(sheet, row, column, indent, WIDEST_VALUE, lines);
    styled_release(&values[0]);
    styled_release(&values[1]);
}

void detail_draw_sql(struct sheet *sheet, int indent, enum style style, struct bytes sql,
                     size_t limit)
{
    struct bytes head = printable_head(sql, limit);
    struct buffer text = {};
    for (size_t i = 0; i < head.size; i++) {
        if (head.data[i] == '\0')
            buffer_add_text(&text, "\\0");
        else if (head.data[i] != '\r')
            buffer_add_char(&text, head.data[i] == '\t' ? ' ' : (char)head.data[i]);
    }
    if (head.size < sql.size)
        buffer_add_text(&text, "…");
    sheet_paragraph(sheet, indent, style, buffer_text(&text));
    buffer_release(&text);
}

static void draw_summary_columns(struct sheet *sheet, const struct row *row, struct pen *title)
{
    struct column_layout layout = detail_lay_out(row, sheet->area.width, true);

    detail_draw_headings(sheet, row, layout);
    size_t left_out = 0;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (row->table->columns[i].hidden)
            continue;
        if ((row->op == OP_UPDATE && !row_changed(row, i)) || sheet->line >= sheet->area.height)
            left_out++;
        else
            detail_draw_column(sheet, row, i, layout, 1, false);
    }
    if (left_out > 0)
        pen_note(title, STYLE_FAINT, "Enter shows %zu more", left_out);
}

void detail_draw_summary(struct console *console, const struct change_list *list,
                         const struct change *change, struct area area)
{
    struct area title_area = area_take_top(&area, 1);
    struct sheet sheet = { .area = area };
    if (!change) {
        struct pen title = pen_at(title_area, 0);
        pen_rule(&title);
        return;
    }
    struct row row;
    struct fault fault;
    bool is_small = change->before.encoded.size + change->after.encoded.size < SUMMARY_BYTES;
    bool decoded = is_small && filter_shape(&console->filter, change, &row, &fault);
    struct pen title = detail_title(title_area, list, change, decoded ? &row : nullptr, false);
    char position[POSITION_TEXT_SIZE];
    pen_note(&title, STYLE_FAINT, "%s", position_text(&change->transaction->start, position));
    if (change->transaction->thread_id > 0)
        pen_note(&title, STYLE_FAINT, "thread %" PRIu32, change->transaction->thread_id);

    if (!is_small)
        sheet_paragraph(&sheet, GUTTER, STYLE_FAINT, "This row is large: Enter opens it.");
    else if (!decoded)
        sheet_paragraph(&sheet, GUTTER, STYLE_ERROR, fault.message);
    else if (!row.table)
        detail_draw_sql(&sheet, GUTTER, STYLE_SPECIAL, row.sql,
                        (size_t)area.height * (size_t)area.width);
    else
        draw_summary_columns(&sheet, &row, &title);
    pen_rule(&title);
}
