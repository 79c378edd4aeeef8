/* Draws text. All text may be untrusted: it is escaped, measured in cells and clipped. Where the
 * locale is not UTF-8, the console's own lines, arrows and bars become ASCII. */
#pragma once

#include "core/format/styled.h"

enum style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_TABLE,
    STYLE_COLUMN,
    STYLE_KEY,
    STYLE_OLD,
    STYLE_NEW,
    STYLE_SPECIAL,
    STYLE_INSERT,
    STYLE_UPDATE,
    STYLE_DELETE,
    STYLE_STATEMENT,
    STYLE_STRONG,
    STYLE_ACCENT, /* keys, and the title of the pane that has them */
    STYLE_HEADING,
    STYLE_RULE,
    STYLE_GRAPH,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_ERROR,
    STYLE_MARK,
    STYLE_MATCH,
    STYLE_BANNER, /* a line of column headings */
    STYLE_BANNER_STRONG,
    STYLE_BADGE_GOOD,
    STYLE_BADGE_BUSY,
    STYLE_BADGE_WARNING,
    STYLE_BADGE_ERROR,
    STYLE_BADGE_QUIET,
    STYLE_COUNT,
};

/* Whole lines of the screen. */
struct area {
    int top;
    int height;
    int width;
};

/* Writes along one line, up to `end`. What does not fit ends in an ellipsis. */
struct pen {
    int row; /* negative: it only measures */
    int column;
    int end;
    int skip;       /* cells to leave out first */
    int last_width; /* of the character before the column; 0 after an ellipsis */
    bool selected;
    bool dimmed;
    bool banner; /* all is drawn as STYLE_BANNER, or if strong or accented as STYLE_BANNER_STRONG */
};

bool paint_is_ascii(void);
/* An empty line for values that go on the screen. */
struct styled paint_new_line(void);
enum style style_of_span(enum span_style style);
int text_width(const char *text);

/* Cut lines off an area, as many as it has. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);

/* A line outside the area gives a pen that draws nothing. */
struct pen pen_at(struct area area, int line);
/* The next cells as a pen of their own, blanked; `pen` moves past them. */
struct pen pen_part(struct pen *pen, int width);
int pen_room(const struct pen *pen);
void pen_bytes(struct pen *pen, enum style style, struct bytes text);
void pen_text(struct pen *pen, enum style style, const char *text);
[[gnu::format(printf, 3, 4)]] void pen_format(struct pen *pen, enum style style, const char *format,
                                              ...);
/* `highlight` may be NULL; it is found ignoring ASCII case. */
void pen_styled(struct pen *pen, const struct styled *line, const char *highlight);
/* Draws what fits from byte `*offset` on, and moves that on. False once nothing is left. On the
 * `last` line, what is left ends in an ellipsis. */
bool pen_wrap(struct pen *pen, const struct styled *line, size_t *offset, bool last);
/* In a cell of that width. */
void pen_left(struct pen *pen, enum style style, const char *text, int width);
void pen_right(struct pen *pen, enum style style, const char *text, int width);
/* Spaces up to that column. */
void pen_pad(struct pen *pen, int column);
void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count);

/* A pane's title line is "─ Title ── note ── note ───": pen_title, any pen_note, pen_rule. A note
 * that does not fit is left out. */
struct pen pen_title(struct area area, const char *title, bool focused);
[[gnu::format(printf, 3, 4)]] void pen_note(struct pen *pen, enum style style, const char *format,
                                            ...);
void pen_rule(struct pen *pen);
/* One cell of a sparkline. Anything above zero shows. */
void pen_spark(struct pen *pen, enum style style, double value, double highest);
void pen_bar(struct pen *pen, enum style style, double fraction, int width);

/* Breaks text between words and at line ends, from line `line` of the area on, `indent` cells in.
 * Returns the line after it, also when that is outside the area. */
int paint_paragraph(struct area area, int line, int indent, enum style style, const char *text);
/* Says in the middle of an area why it is empty, and what to do. */
void paint_empty(struct area area, const char *why, const char *advice);
