/* What the server has now. */
#pragma once

#include "core/schema/ddl.h"
#include "core/source/server.h"

/* Visits each base table that the account may see, in order of name. `rows` is an estimate, and
 * 0 unless asked for, since asking is slow with many tables. */
bool catalog_list_tables(struct server *server, bool with_rows,
                         void (*visit)(void *context, const char *db, const char *name,
                                       uint64_t rows),
                         void *context, struct fault *fault);
/* Visits each table that is not InnoDB's, or `only` that one. */
bool catalog_list_engines(struct server *server, const struct table_name *only,
                          void (*visit)(void *context, struct table_name table,
                                        const struct engine *engine),
                          void *context, struct fault *fault);
/* Sets `*table` to today's definition, which the caller releases; NULL if there is no such table.
 */
bool catalog_read_table(struct server *server, const char *db, const char *name,
                        struct table **table, struct fault *fault);

enum catalog_finding { CATALOG_FOUND, CATALOG_MISSING, CATALOG_DENIED, CATALOG_NOT_UNDERSTOOD };

/* Makes the session show whole definitions. Call it before catalog_read_definition. */
bool catalog_prepare(struct server *server, struct fault *fault);
/* Sets `*definition`, which the caller releases, for CATALOG_FOUND, and to NULL otherwise. */
bool catalog_read_definition(struct server *server, struct table_name table,
                             enum catalog_finding *finding, struct definition **definition,
                             struct fault *fault);
/* A database's default; NULL if the account does not see the database. */
bool catalog_read_charset(struct server *server, const char *db, const struct charset **charset,
                          struct fault *fault);
/* Sets `*number` to an expression over the table's row of information_schema.tables, or to 0. */
bool catalog_ask_about_table(struct server *server, const char *what, const char *db,
                             const char *name, uint64_t *number, struct fault *fault);
