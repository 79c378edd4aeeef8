/* Names and values as SQL. Each function appends to `out`. The text means the same whatever bytes
 * the value holds and whatever NO_BACKSLASH_ESCAPES and ANSI_QUOTES are, and a literal never has a
 * control character. The session that runs it must use utf8mb4 and time_zone='+00:00'. */
#pragma once

#include "core/base/buffer.h"
#include "core/binlog/table.h"
#include "core/binlog/value.h"

/* `name` */
void sql_add_name(struct buffer *out, const char *name);
/* `db`.`name` */
void sql_add_table(struct buffer *out, const char *db, const char *name);
/* UTF-8 text as a string literal. */
void sql_add_string(struct buffer *out, struct bytes text);
/* A VALUE_JSON, with the SQL types of its members. */
void sql_add_document(struct buffer *out, const struct value *value);
/* An expression that stores exactly this value in the column, and equals it. An ENUM or SET may be
 * its label, which does not sort as the column does. False, with nothing added, for a value that is
 * absent or VALUE_SIGNLESS. */
bool sql_add_literal(struct buffer *out, const struct column *column, const struct value *value);
/* The column, in a form that can be compared with that value's literal. */
void sql_add_operand(struct buffer *out, const struct column *column, const struct value *value);
/* "`name` = literal" or "`name` IS NULL". Text is compared by the column's collation, so that an
 * index applies; with `exact`, also byte for byte. Fails as sql_add_literal does. */
bool sql_add_match(struct buffer *out, const struct column *column, const struct value *value,
                   bool exact);
