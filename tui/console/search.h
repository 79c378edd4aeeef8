/* Finding text in a list of changes, a slice at a time, and from there on in the log. */
#pragma once

#include "tui/console/console.h"

/* Takes NULL. */
void search_free(struct search *search);
/* True if the deadline left it with more to do. */
bool search_tend(struct console *console, int64_t deadline_us);
/* False if no list was being searched. */
bool search_cancel(struct console *console);
/* Removes the highlight. */
void search_forget(struct console *console);

/* search_log.c: starts a task that looks beyond `from`, which is -1 earlier or +1 later, and tells
 * search_conclude. */
void search_log_start(struct console *console, const char *text, const struct change_id *from,
                      int direction);
/* `hit` is NULL when that way has no more. */
void search_conclude(struct console *console, const struct change_id *hit, const char *found_in);
