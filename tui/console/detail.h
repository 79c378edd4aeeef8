/* One change in full: where it is in the log, and every column before and after. */
#pragma once

#include "tui/console/console.h"

extern const struct view_type detail_view;

/* Opens the selected change. */
void detail_open(struct console *console);
/* If the top view is the detail, has it show the change that is now selected in the list below. */
void detail_follow_cursor(struct console *console);
/* The row that the top view shows, with its selected column; NULL if that is not the detail of a
 * row. It lasts while the view shows that change. */
const struct row *detail_row(struct console *console, size_t *column);
/* The short form, with only what changed. `change` may be NULL. */
void detail_draw_summary(struct console *console, const struct change_list *list,
                         const struct change *change, struct area area);
