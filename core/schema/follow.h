/* Applies a statement to the known definitions, and says what it does to tables. */
#pragma once

#include "core/schema/schema.h"
#include "core/schema/statement.h"

/* Zeroed, it is empty and ready. */
struct effect_list {
    struct effect *items; /* their tables are held */
    size_t count;
};

/* Adds to `effects`, which may be NULL. They borrow from `ddl` and `arena`. */
void schema_follow(struct schema *schema, const struct ddl *ddl, struct effect_list *effects,
                   struct arena *arena);
/* Leaves it empty and usable. */
void effect_list_release(struct effect_list *effects);
/* Whether the text of an ALTER shows that it touches no column, row or unique key. */
bool ddl_keeps_rows_and_key(const struct ddl *ddl);
