/* MySQL's binary JSON, and the edits that a partial update logs in place of a document. */
#pragma once

#include "core/base/arena.h"

/* The server's own limit is 100. */
enum { JSON_MAX_DEPTH = 256 };

/* Adds the document as SELECT prints it, in valid UTF-8. False for damage. */
bool json_binary_print(struct buffer *out, struct bytes document);

/* Sets `*document`, which json_binary_print made, to what the edits make of it. False for damage,
 * and for an edit that does not fit the document. */
bool json_edits_apply(struct bytes edits, struct bytes *document, struct arena *arena);
/* Adds [{"op":"replace","path":"$.a","value":1}]. False for damage. */
bool json_edits_print(struct buffer *out, struct bytes edits);
