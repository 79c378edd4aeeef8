/* A cursor in a list that scrolls. Zeroed, it is on the first item. */
#pragma once

#include <stddef.h>

enum motion {
    MOTION_NONE,
    MOTION_UP,
    MOTION_DOWN,
    MOTION_PAGE_UP,
    MOTION_PAGE_DOWN,
    MOTION_FIRST,
    MOTION_LAST,
    MOTION_LEFT,
    MOTION_RIGHT,
};

struct choice {
    size_t selected;
    size_t top;
    size_t height;
};

void choice_move(struct choice *choice, enum motion motion, size_t count);
/* For text that has no cursor: moves only `top`. */
void choice_scroll(struct choice *choice, enum motion motion, size_t count);
/* Call before drawing: keeps the selection among `count` items, and among the `height` shown. */
void choice_fit(struct choice *choice, size_t count, int height);
