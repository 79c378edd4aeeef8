/* The main view: tables above, changes below, and on a tall screen the selected change. */
#pragma once

#include "tui/console/console.h"

struct view *home_new(void);
/* Draws a list under its title line, with the notes that any list has and its empty states. */
void home_draw_list(struct console *console, struct change_list *list, struct area area,
                    const char *title, bool focused);
