/* One line of UTF-8 with a cursor, edited by readline's keys. Zeroed, it is empty and ready. */
#pragma once

#include "core/base/buffer.h"

struct line_editor {
    struct buffer text;
    size_t cursor;
};

/* Keys that do not edit are ignored. */
void line_editor_press(struct line_editor *editor, int key);
/* Replaces the bytes from `start` up to the cursor. */
void line_editor_replace(struct line_editor *editor, size_t start, struct bytes text);
void line_editor_set(struct line_editor *editor, const char *text);
/* Wipes the text, which may have held a password. */
void line_editor_release(struct line_editor *editor);
