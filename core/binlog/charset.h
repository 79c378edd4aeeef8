/* The servers' character sets. Each is a constant, so pointers compare. Any thread may call. */
#pragma once

#include "core/base/arena.h"
#include "core/base/fault.h"
#include "core/binlog/utf8.h"
#include "core/binlog/value.h"

struct charset;

/* NULL when unknown. Names ignore case, and "utf8" means utf8mb3. */
const struct charset *charset_by_name(const char *name);
const struct charset *charset_by_collation_name(const char *name);
const struct charset *charset_by_collation(uint32_t id, bool mariadb);

const char *charset_name(const struct charset *charset);
bool charset_is_binary(const struct charset *charset);
bool charset_is_utf8(const struct charset *charset);
/* Whether bytes below 0x80, with no others among them, are ASCII. */
bool charset_extends_ascii(const struct charset *charset);
unsigned charset_min_bytes(const struct charset *charset);
unsigned charset_max_bytes(const struct charset *charset);

/* The text in UTF-8, as the server converts it for a utf8mb4 client. Borrows `text` when it is
 * the same, and uses `arena` otherwise. */
struct bytes charset_to_utf8(const struct charset *charset, struct bytes text, struct arena *arena);
/* Valid UTF-8 as the set would store it, with ? for each character that it lacks. A copy, with a
 * NUL after it. */
struct bytes charset_narrow(const struct charset *charset, struct bytes text, struct arena *arena);
/* A string column's bytes as a value. `charset` may be NULL, for unknown. */
void charset_read(const struct charset *charset, struct bytes stored, struct value *value,
                  struct arena *arena);
/* Fails when this system's iconv lacks the set; its text would then be converted to U+FFFD. */
bool charset_check(const struct charset *charset, struct fault *fault);
