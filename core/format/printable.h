/* Makes untrusted text harmless on a terminal. Any thread may call. */
#pragma once

#include "core/base/buffer.h"

/* Adds the text as one line of valid UTF-8. Control characters, invisible and direction-changing
 * characters and bytes that are not UTF-8 become \n, \x1b, \u202e and the like; with `ascii`, so
 * does all that is not ASCII. */
void printable_add(struct buffer *out, struct bytes text, bool ascii);
/* The same, but line feeds and tabs stay. */
void printable_add_lines(struct buffer *out, struct bytes text);
/* How many bytes at the start printable_add would leave as they are. */
size_t printable_run(struct bytes text, bool ascii);
/* Adds the escape for the first character, and returns that character's size. */
size_t printable_escape(struct buffer *out, struct bytes text);
/* The first `count` characters, or all if there are fewer. */
struct bytes printable_head(struct bytes text, size_t count);
