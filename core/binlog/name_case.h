/* Letter case in the names of columns, indexes, tables and savepoints, as the servers have it. */
#pragma once

#include "core/base/arena.h"

/* Ignores case. False if either is NULL. */
bool names_match(const char *left, const char *right);
/* In lower case, as a server with lower_case_table_names has it. */
const char *name_fold(const char *name, struct arena *arena);
/* The same for all names that the server takes for one savepoint. */
const char *name_fold_accents(const char *name, struct arena *arena);
