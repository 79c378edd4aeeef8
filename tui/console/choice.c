#include "tui/console/choice.h"

static size_t moved(size_t at, enum motion motion, size_t page, size_t last)
{
    size_t step = motion == MOTION_UP || motion == MOTION_DOWN || page == 0 ? 1 : page;
    if (motion == MOTION_UP || motion == MOTION_PAGE_UP)
        at = at > step ? at - step : 0;
    else if (motion == MOTION_DOWN || motion == MOTION_PAGE_DOWN)
        at += step;
    else if (motion == MOTION_FIRST)
        at = 0;
    return motion == MOTION_LAST || at > last ? last : at;
}

void choice_move(struct choice *choice, enum motion motion, size_t count)
{
    choice->selected = moved(choice->selected, motion, choice->height, count > 0 ? count - 1 : 0);
}

void choice_scroll(struct choice *choice, enum motion motion, size_t count)
{
    size_t last_top = count > choice->height ? count - choice->height : 0;
    choice->top = moved(choice->top, motion, choice->height, last_top);
}

void choice_fit(struct choice *choice, size_t count, int height)
{
    choice->height = height > 0 ? (size_t)height : 1;
    choice_move(choice, MOTION_NONE, count);
    if (choice->top > choice->selected)
        choice->top = choice->selected;
    if (choice->top + choice->height <= choice->selected)
        choice->top = choice->selected - choice->height + 1;
    choice_scroll(choice, MOTION_NONE, count);
}
