/* Keeps passwords and their hashes out of statement text. */
#pragma once

#include "core/schema/ddl.h"

/* The statement with '<secret>' in place of each secret. Borrows `sql` when it has none, and uses
 * `arena` otherwise. `ddl` is its parsed form. */
struct bytes secrets_remove(struct bytes sql, const struct dialect *dialect, const struct ddl *ddl,
                            struct arena *arena);
