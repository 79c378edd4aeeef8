/* How each style looks, on the terminal's own background, be that dark or light. */
#pragma once

#include "tui/console/paint.h"

/* Call once the screen is open. */
void palette_start(void);
bool palette_is_rich(void);
void palette_use(enum style style, bool selected);
