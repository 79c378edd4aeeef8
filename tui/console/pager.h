/* A view of some text, which can be copied or saved. Lines of JSON are shown indented. */
#pragma once

#include "tui/console/console.h"

/* Takes over `text`, and leaves it empty. A pager on top is replaced. `note` is a
 * constant, or NULL. */
void pager_open(struct console *console, const char *title, const char *note, struct buffer *text);
/* The top view's text; its `data` is NULL if that is no pager. */
struct bytes pager_text(struct console *console);
