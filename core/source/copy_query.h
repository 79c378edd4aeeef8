/* The SELECT behind a copy. Private to copy.c. */
#pragma once

#include "core/source/copy.h"

/* It gives a field for each column that is not hidden; for an ENUM or SET, the number and then the
 * text. Strings come in their column's own character set. */
bool copy_add_query(struct buffer *sql, const struct table *table,
                    const struct copy_request *request, struct fault *fault);
