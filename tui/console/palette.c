#include "tui/console/palette.h"

#include <curses.h>
#include <stdlib.h>

/* Mid-tones of the 256 colours, which have contrast on both black and white. */
enum {
    DEFAULT = -1,
    GREY = 244,
    GREEN = 35,
    RED = 167,
    AMBER = 172,
    BLUE = 33,
    TEAL = 37,
    VIOLET = 134,
    BLACK = 16,
    WHITE = 231,
    SELECTION = 24,
    BANNER = 239,
};

struct look {
    short colour;      /* of 256 */
    short basic;       /* of 8 */
    short on_selected; /* of 256 */
    attr_t attributes;
    attr_t monochrome; /* in place of a colour */
};

static const struct look looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = { DEFAULT, DEFAULT, WHITE, 0, 0 },
    [STYLE_FAINT] = { GREY, DEFAULT, 152, 0, A_DIM },
    [STYLE_TABLE] = { BLUE, COLOR_CYAN, 159, 0, 0 },
    [STYLE_COLUMN] = { GREY, DEFAULT, 152, 0, 0 },
    [STYLE_KEY] = { DEFAULT, DEFAULT, WHITE, A_BOLD, 0 },
    [STYLE_OLD] = { RED, COLOR_RED, 217, 0, 0 },
    [STYLE_NEW] = { GREEN, COLOR_GREEN, 157, 0, A_BOLD },
    [STYLE_SPECIAL] = { VIOLET, COLOR_MAGENTA, 225, 0, A_DIM },
    [STYLE_INSERT] = { GREEN, COLOR_GREEN, 157, A_BOLD, 0 },
    [STYLE_UPDATE] = { AMBER, COLOR_YELLOW, 222, A_BOLD, 0 },
    [STYLE_DELETE] = { RED, COLOR_RED, 217, A_BOLD, 0 },
    [STYLE_STATEMENT] = { VIOLET, COLOR_MAGENTA, 225, A_BOLD, 0 },
    [STYLE_STRONG] = { DEFAULT, DEFAULT, WHITE, A_BOLD, 0 },
    [STYLE_ACCENT] = { BLUE, COLOR_CYAN, 159, A_BOLD, 0 },
    [STYLE_HEADING] = { GREY, DEFAULT, 152, A_BOLD, 0 },
    [STYLE_RULE] = { GREY, DEFAULT, 67, A_DIM, A_DIM },
    [STYLE_GRAPH] = { TEAL, COLOR_CYAN, 123, 0, 0 },
    [STYLE_GOOD] = { GREEN, COLOR_GREEN, 157, 0, 0 },
    [STYLE_WARNING] = { AMBER, COLOR_YELLOW, 222, 0, 0 },
    [STYLE_ERROR] = { RED, COLOR_RED, 217, A_BOLD, 0 },
    [STYLE_MARK] = { AMBER, COLOR_YELLOW, 222, A_BOLD, 0 },
    [STYLE_MATCH] = { 220, COLOR_YELLOW, 0, A_REVERSE, A_UNDERLINE },
    [STYLE_BANNER] = { 252, DEFAULT, 0, 0, A_UNDERLINE },
    [STYLE_BANNER_STRONG] = { WHITE, DEFAULT, 0, A_BOLD, A_UNDERLINE },
    [STYLE_BADGE_GOOD] = { GREEN, COLOR_GREEN, 0, A_REVERSE | A_BOLD, 0 },
    [STYLE_BADGE_BUSY] = { 39, COLOR_CYAN, 0, A_REVERSE | A_BOLD, 0 },
    [STYLE_BADGE_WARNING] = { 214, COLOR_YELLOW, 0, A_REVERSE | A_BOLD, 0 },
    [STYLE_BADGE_ERROR] = { 203, COLOR_RED, 0, A_REVERSE | A_BOLD, 0 },
    [STYLE_BADGE_QUIET] = { 248, DEFAULT, 0, A_REVERSE | A_BOLD, 0 },
};

/* Without start_color, ncurses counts no colours. With more than 256, numbers mean RGB. */
bool palette_is_rich(void)
{
    return COLORS == 256;
}

static short pair_of(enum style style, bool selected)
{
    return (short)(1 + style + (selected ? STYLE_COUNT : 0));
}

static short background_of(enum style style)
{
    if (style == STYLE_BANNER || style == STYLE_BANNER_STRONG)
        return BANNER;
    return looks[style].attributes & A_REVERSE ? BLACK : DEFAULT;
}

void palette_start(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && no_colour[0]) || !has_colors())
        return;
    start_color();
    use_default_colors();
    for (enum style style = 0; style < STYLE_COUNT; style++) {
        const struct look *look = &looks[style];
        if (!palette_is_rich()) {
            init_pair(pair_of(style, false), look->basic, DEFAULT);
            continue;
        }
        init_pair(pair_of(style, false), look->colour, background_of(style));
        init_pair(pair_of(style, true), SELECTION, look->on_selected);
    }
}

void palette_use(enum style style, bool selected)
{
    const struct look *look = &looks[style];
    attr_t attributes = look->attributes;
    bool coloured = COLORS > 0 && (palette_is_rich() || look->basic != DEFAULT);
    if (!coloured)
        attributes |= look->monochrome;
    selected &= !(attributes & A_REVERSE);
    if (selected) {
        attributes = (attributes | A_REVERSE) & ~A_DIM;
        coloured = palette_is_rich();
    }
    attr_set(attributes, coloured ? pair_of(style, selected) : 0, nullptr);
}
