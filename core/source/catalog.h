/* What the server has now. */
#pragma once

#include "core/binlog/table.h"
#include "core/source/server.h"

/* Visits each base table that the account may see, in order of name. `rows` is an estimate, and
 * 0 unless asked for, since asking is slow with many tables. */
bool catalog_list_tables(struct server *server, bool with_rows,
                         void (*visit)(void *context, const char *db, const char *name,
                                       uint64_t rows),
                         void *context, struct fault *fault);
/* Sets `*table` to today's definition, which the caller releases; NULL if there is no such table.
 */
bool catalog_read_table(struct server *server, const char *db, const char *name,
                        struct table **table, struct fault *fault);
