/* The terminal: opening it, keys and signals, and leaving it as it was found however the process
 * ends. For the screen thread. */
#pragma once

#include "core/base/fault.h"
#include "tui/console/paint.h"

/* A key is a character, or one of these. */
enum {
    PRESS_NONE = 0,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\r',
    PRESS_ESCAPE = 27,
    PRESS_BACKSPACE = 127,
    PRESS_UP = -100,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_DELETE,
    PRESS_BACK_TAB,
    PRESS_F1,
    PRESS_F2,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_CLICK,
    PRESS_REDRAW, /* the size has changed */
    PRESS_LEAVE,  /* a signal asks the process to end, or the terminal is gone */
};

#define PRESS_CONTROL(letter) ((letter) - 'A' + 1)

struct press {
    int key;
    int row; /* of a click */
    int column;
};

/* Call before any thread starts. Keys come from the controlling terminal if `input_is_data`. */
struct terminal *terminal_open(bool input_is_data, struct fault *fault);
void terminal_close(struct terminal *terminal);
/* Restores an open terminal for a process that is about to end. From any thread, or a signal
 * handler. Nothing that is drawn afterwards shows. */
void terminal_rescue(void);

/* Until there is input, `also` is readable (it may be -1), or that much time has passed. True for
 * input. */
bool terminal_wait(struct terminal *terminal, int also, int64_t duration_us);
/* PRESS_NONE when there is no more. */
struct press terminal_read(struct terminal *terminal);
/* "Enter", "^D". Returns `text`. */
const char *press_name(int key, char text[8]);

/* Blanks the frame, and returns all of it. */
struct area terminal_begin_frame(void);
/* The cursor is hidden unless a pen is given for it. */
void terminal_end_frame(const struct pen *cursor);
void terminal_repaint(void);
void terminal_suspend(void);
/* Returns whether the mouse is now in use. */
bool terminal_toggle_mouse(struct terminal *terminal);
/* Asks the terminal to put text on the clipboard; it does not say whether it did. */
void terminal_copy(struct bytes text);
