/* The two lines at the top: the server, the state and the figures, then the timeline. */
#pragma once

#include "tui/console/console.h"

void header_draw(struct console *console, struct area area);
enum style style_of_lag(int64_t lag_us, enum style usual);
