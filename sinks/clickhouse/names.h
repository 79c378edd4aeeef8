/* MySQL's names as ClickHouse can take them, and any text in its SQL. Results are in the arena. */
#pragma once

#include "core/base/arena.h"

/* rowtap's own records. No table is mirrored into it. */
#define RECORDS_DB "rowtap"

const char *name_database(struct arena *arena, const char *db);
/* `database` is already escaped: the two names share one limit. */
const char *name_table(struct arena *arena, const char *database, const char *table);
const char *name_column(struct arena *arena, const char *column);
/* For a column in ORDER BY, where some words are escaped too. */
const char *name_key_column(struct arena *arena, const char *column, bool modern);
bool name_is_escaped_word(const char *name, const char *word);
/* A table beside `table`, whose name no mirror can have. */
const char *name_helper(struct arena *arena, const char *purpose, const char *table);
/* "db.table", with the dots of `db` escaped. */
const char *name_source(struct arena *arena, const char *db, const char *table);

/* `name` */
const char *quote_name(struct arena *arena, const char *name);
/* 'text' */
const char *quote_text(struct arena *arena, const char *text);
/* Reads what stands between the quotes at `*at`, and moves past them. */
struct bytes unquote(struct arena *arena, const char **at);
