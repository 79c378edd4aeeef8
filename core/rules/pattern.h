/* A glob or a PCRE2 expression over db.table or db.table.column, ignoring case. For one thread. */
#pragma once

#include "core/base/fault.h"
#include "core/base/text_list.h"

enum pattern_scope { PATTERN_OF_TABLES, PATTERN_OF_COLUMNS };

enum pattern_answer { PATTERN_MISSES, PATTERN_MATCHES, PATTERN_TOO_COSTLY };

/* Adds the trimmed items of a comma list. Commas within backquotes, slashes, (), [] and {}, or
 * after a backslash, do not count. */
void pattern_split_list(const char *text, struct text_list *items);

/* Fails with FAULT_USAGE. */
struct pattern *pattern_new(const char *text, enum pattern_scope scope, struct fault *fault);
void pattern_free(struct pattern *pattern);

/* `column` is NULL for a pattern of tables. With no `name`, an expression sees `db` alone. */
enum pattern_answer pattern_match(struct pattern *pattern, const char *db, const char *name,
                                  const char *column);
/* Whether it could match some table of the database; or, given `name`, some column of the table. */
bool pattern_reaches(struct pattern *pattern, const char *db, const char *name);
/* The one database, table name or column name that it can match; NULL if there may be several. */
const char *pattern_only_db(const struct pattern *pattern);
const char *pattern_only_name(const struct pattern *pattern);
const char *pattern_only_column(const struct pattern *pattern);

/* The glob for exactly these names. `name` may be empty and `column` NULL. Free it. */
char *pattern_spell(const char *db, const char *name, const char *column);
