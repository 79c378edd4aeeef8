/* The bytes of one value, before and after, with those that differ in colour. */
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/format/diff.h"
#include "tui/console/commands.h"
#include "tui/console/detail.h"
#include "tui/console/inquiry.h"

enum { OFFSET_CELLS = 9, SHORT_OFFSET_CELLS = 7, SHORT_OFFSET_LIMIT = 1 << 24, MOST_BYTES = 32 };

struct side {
    const char *label;
    struct bytes bytes; /* borrowed from the detail below */
    enum span_style style;
};

struct hex_view {
    struct view view;
    const struct row *row;
    size_t column;
    struct side sides[2];
    size_t side_count;
    size_t size;   /* of the longer */
    size_t offset; /* of a byte on the first line */
    size_t width;  /* bytes on a line */
    struct choice lines;
};

static int side_cells(size_t width)
{
    return (int)(4 * width + (width - 1) / 8 + 2);
}

static int offset_cells(const struct hex_view *hex)
{
    return hex->size < SHORT_OFFSET_LIMIT ? SHORT_OFFSET_CELLS : OFFSET_CELLS;
}

static void lay_out(struct hex_view *hex, struct area area)
{
    int room = (area.width - offset_cells(hex)) / (int)hex->side_count;
    hex->width = MOST_BYTES;
    while (hex->width > 1 && side_cells(hex->width) + 1 > room)
        hex->width /= 2;
    hex->lines.top = hex->offset / hex->width;
    hex->lines.height = area.height > 0 ? (size_t)area.height : 1;
}

static void draw_line(const struct hex_view *hex, struct pen pen, size_t offset)
{
    struct styled line = {};
    pen_pad(&pen, 1);
    for (size_t i = 0; i < hex->side_count; i++) {
        const struct side *side = &hex->sides[i];
        styled_clear(&line);
        diff_add_hex_line(&line, side->bytes, hex->sides[1 - i].bytes, offset, hex->width,
                          side->style);
        pen.skip = OFFSET_CELLS - (i == 0 ? offset_cells(hex) : 0);
        pen_styled(&pen, &line, nullptr);
        pen_pad(&pen, 1 + offset_cells(hex) + side_cells(hex->width) + 1);
    }
    styled_release(&line);
}

static void draw(struct console *, struct view *view, struct area area)
{
    struct hex_view *hex = (struct hex_view *)view;
    const struct row *row = hex->row;
    struct pen title =
        pen_title(area_take_top(&area, 1), row->table->columns[hex->column].name, true);
    pen_note(&title, STYLE_FAINT, "%s %s.%s", change_op_name(row->op), row->db, row->name);
    struct pen headings = pen_at(area_take_top(&area, 1), 0);
    lay_out(hex, area);
    for (size_t i = 0; i < hex->side_count; i++) {
        char size[AMOUNT_TEXT_SIZE];
        pen_pad(&headings, 2 + offset_cells(hex) + (int)i * (side_cells(hex->width) + 1));
        pen_text(&headings, STYLE_HEADING, hex->sides[i].label);
        pen_format(&headings, STYLE_FAINT, "  %s bytes",
                   amount_count(hex->sides[i].bytes.size, size));
    }
    size_t offset = hex->lines.top * hex->width;
    for (int i = 0; i < area.height && offset < hex->size; i++, offset += hex->width)
        draw_line(hex, pen_at(area, i), offset);
    if (offset < hex->size)
        pen_note(&title, STYLE_FAINT, "more below");
    pen_rule(&title);
}

static void move(struct console *, struct view *view, enum motion motion)
{
    struct hex_view *hex = (struct hex_view *)view;
    choice_scroll(&hex->lines, motion, (hex->size + hex->width - 1) / hex->width);
    hex->offset = hex->lines.top * hex->width;
}

static const struct view_type hex_view = {
    .bar = "",
    .is_page = true,
    .draw = draw,
    .move = move,
};

static void add_side(struct hex_view *hex, const char *label, const struct value *value,
                     enum span_style style)
{
    bool has_bytes = value->kind == VALUE_BINARY || value->kind == VALUE_TEXT ||
                     value->kind == VALUE_JSON || value->kind == VALUE_VECTOR;
    if (!has_bytes)
        return;
    hex->sides[hex->side_count++] = (struct side){ label, value->bytes, style };
    hex->size = value->bytes.size > hex->size ? value->bytes.size : hex->size;
}

void hex_view_open(struct console *console)
{
    size_t column = 0;
    const struct row *row = detail_row(console, &column);
    struct hex_view hex = { .view.type = &hex_view, .width = 1 };
    if (row && row->before && (!row->after || row_changed(row, column)))
        add_side(&hex, "BEFORE", &row->before[column], SPAN_OLD);
    if (row && row->after)
        add_side(&hex, "AFTER", row_value(row, column), SPAN_NEW);
    if (hex.side_count == 0) {
        console_warn(console, "Open a change, and select a column that holds bytes or text.");
        return;
    }
    hex.row = row;
    hex.column = column;
    size_t same =
        hex.side_count == 2 ? diff_common_start(hex.sides[0].bytes, hex.sides[1].bytes) : 0;
    hex.offset = same > 2 * MOST_BYTES ? same - MOST_BYTES : 0;
    struct hex_view *opened = memory_new(1, sizeof hex);
    *opened = hex;
    console_push(console, &opened->view);
}

void command_hex(struct console *console, const char *)
{
    hex_view_open(console);
}
