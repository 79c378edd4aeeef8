/* What the full and the short form of a change's detail share. */
#pragma once

#include "tui/console/change_list.h"

/* Lines that are laid out from 0 while only some of them are in the area. */
struct sheet {
    struct area area;
    int scroll;
    int line;
};

struct column_layout {
    int name;
    int type;      /* 0 leaves it out */
    int values[2]; /* before and after; 0 for one that the change lacks */
};

static inline struct pen sheet_next(struct sheet *sheet)
{
    return pen_at(sheet->area, sheet->line++ - sheet->scroll);
}

void sheet_paragraph(struct sheet *sheet, int indent, enum style style, const char *text);

/* Starts the title line. `row` is NULL if the change could not be decoded. */
struct pen detail_title(struct area area, const struct change_list *list,
                        const struct change *change, const struct row *row, bool focused);
struct column_layout detail_lay_out(const struct row *row, int width, bool is_summary);
void detail_draw_headings(struct sheet *sheet, const struct row *row, struct column_layout layout);
/* Its values take up to `lines` lines. */
void detail_draw_column(struct sheet *sheet, const struct row *row, size_t column,
                        struct column_layout layout, int lines, bool selected);
/* Up to `limit` bytes of it. */
void detail_draw_sql(struct sheet *sheet, int indent, enum style style, struct bytes sql,
                     size_t limit);
