/* The line at the bottom, where a command or its argument is typed. It has the usual editing keys,
 * history, completion and a preview. Passwords show as stars and stay out of the history. */
#pragma once

#include "tui/console/commands.h"

struct prompt *prompt_new(const char *state_folder);
void prompt_free(struct prompt *prompt);

/* For that command's argument; with NULL, for a whole command. */
void prompt_open(struct console *console, const struct command *command);
bool prompt_is_open(const struct prompt *prompt);
void prompt_press(struct console *console, int key);
/* Brings the completions and the preview up to date. */
void prompt_tend(struct console *console);
/* Takes its lines off the bottom of the area, and returns a pen at the cursor. */
struct pen prompt_draw(struct console *console, struct area *area);
