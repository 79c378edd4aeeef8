/* Takes a definition forwards or backwards through a statement. Each function gives a new
 * definition, or NULL when the statement cannot be followed or does not fit the definition. */
#pragma once

#include "core/schema/ddl.h"

/* `database` is the default character set of the table's database. */
struct definition *definition_create(const struct ddl *ddl, struct charset_choice database);
/* Sets `*origins`, in `arena`, to each new field's place in `before`, or -1. */
struct definition *definition_alter(const struct definition *before, const struct ddl *ddl,
                                    struct charset_choice database, const int **origins,
                                    struct arena *arena);
/* What held before an ALTER, with gaps where the statement does not say. */
struct definition *definition_invert(const struct definition *after, const struct ddl *ddl);
/* Whether an ALTER can have changed the stored value of a column that it kept. */
bool definition_values_differ(const struct definition *before, const struct definition *after,
                              const int *origins);

/* The part of definition_alter that deals with indexes and foreign keys, in two steps: while the
 * columns have their old names, and once they have their new ones. */
bool alter_drop_keys(struct definition *draft, const struct ddl *ddl);
bool alter_add_keys(struct definition *draft, const struct definition *before,
                    const struct ddl *ddl, struct arena *scratch);
/* Two steps of alter_add_keys: for the first `kept` indexes, which were there before; then for all.
 */
void indexes_carry_over(struct definition *draft, size_t kept, const struct definition *before,
                        const struct ddl *ddl);
void indexes_arrange(struct definition *draft, bool added, const struct definition *before,
                     const struct ddl *ddl, struct arena *scratch);
/* Names that the server gave to foreign keys follow their table. For a copy not yet shared. */
void alter_rename_references(struct definition *definition, const char *from, const char *to);
/* Whether the server would let the index stand in for a primary key. */
bool index_identifies_rows(const struct definition *definition, const struct index *index);
