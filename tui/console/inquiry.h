/* What the views that look into the log share. */
#pragma once

#include "core/base/clock.h"
#include "tui/console/console.h"

/* For a stream that reads the log again and waits for proven names. It may start before `from`,
 * since a --schema file holds only where the console began. NULL is the oldest position. */
struct stream_options inquiry_stream_options(struct console *console, const struct position *from);
/* A copy of the console's rules that hides no change, but still drops, masks and routes. */
struct rules *inquiry_open_rules(const struct console *console);
/* Like watch_show_change, but the open views stay. */
void inquiry_show_beneath(struct console *console, const struct change_id *id);
/* Lets a stream that waits at a full scrollback go on, unless the user has a place in it. */
void inquiry_read_on(struct console *console);
/* A title's note of how much of the log the meter has seen. */
void inquiry_note_reach(const struct console *console, struct pen *title);
/* In the local zone: "10:42:00", or "01-02 10:42:00". Returns `text`. */
const char *inquiry_time(int64_t wall_us, bool with_day, char text[CLOCK_TEXT_SIZE]);

/* listing.c */
extern const struct view_type transaction_view;
void transaction_open(struct console *console, const struct transaction *transaction);

/* transactions.c */
extern const struct view_type transactions_view;
/* NULL unless that view is on top and has one. */
const struct transaction *transactions_selected(const struct console *console);

/* table_view.c */
void table_view_open(struct console *console, const struct meter_line *line);
/* The table that the list on top is narrowed to, or NULL. It lasts as long as the meter. */
const struct meter_line *table_view_focus(struct console *console);

/* hex_view.c: of the detail's selected column. */
void hex_view_open(struct console *console);

/* timeline_view.c */
extern const struct view_type timeline_view;
/* The header's line. */
void timeline_draw_strip(const struct console *console, struct pen pen);

/* undo_view.c */
extern const struct view_type undo_view;
/* The start of the top view's SQL, which is all of it if a clipboard can take that much; its `data`
 * is NULL if that is another view. */
struct bytes undo_view_text(const struct console *console);
