/* Which field of a definition is which column of a table map. */
#pragma once

#include "core/schema/definition.h"

struct placement {
    const struct field **fields; /* for each column; NULL where that is not certain */
    size_t visible_count;        /* the columns that follow are the server's hidden ones */
};

/* False when the definition contradicts the map. The result lives in `arena`. */
bool placement_find(const struct table *mapped, const struct definition *definition,
                    struct placement *placement, struct arena *arena);
/* Whether system versioning gave the table two hidden columns. */
bool placement_hides_period(const struct definition *definition);
/* Whether the column is logged as one of MariaDB's UUID, INET4 and INET6 would be. */
bool placement_may_be_address(const struct column *column);
