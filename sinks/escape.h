/* Percent-escapes for names that a destination cannot take. Two names never give the same result.
 */
#pragma once

#include "core/base/buffer.h"

enum { ESCAPE_HASH_BYTES = 18 };

/* Adds the byte at `at` of a C string: as %XX if it is `special`, or a percent sign that could be
 * taken for an escape. */
void escape_add_byte(struct buffer *out, const char *at, bool special);
/* Cuts the name that begins at `start` to `limit` bytes, between characters. It then ends in "%~"
 * and a hash, which take ESCAPE_HASH_BYTES. */
void escape_shorten(struct buffer *out, size_t start, size_t limit);
/* "db.table", with the dots of `db` escaped. */
void escape_qualified(struct buffer *out, const char *db, const char *table);
