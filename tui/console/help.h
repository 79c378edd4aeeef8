/* The key bar. */
#pragma once

#include "tui/console/console.h"

void help_draw_bar(const struct console *console, struct pen pen);
