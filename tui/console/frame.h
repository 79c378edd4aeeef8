/* Draws the whole screen. */
#pragma once

#include "tui/console/console.h"

void frame_draw(struct console *console);
