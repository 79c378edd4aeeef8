/* What a foreign key did to the children of a changed row, which the server does not log. A child
 * table is told which values lost their parent where that is enough, and is otherwise copied again.
 */
#pragma once

#include "core/forward/mirror.h"

/* For the rows of one definition, while the links stay as they are. NULL if it has no children that
 * matter to the mirror. */
struct cascade *cascade_new(struct mirror *mirror, const struct table *parent);
void cascade_free(struct cascade *cascade);
/* `row` is a delete or an update, and is not shaped. */
bool cascade_apply(struct mirror *mirror, const struct cascade *cascade, const struct row *row,
                   struct fault *fault);
/* Asks for a copy of every table that a change to this one could reach. */
void cascade_mark_descendants(struct mirror *mirror, const char *db, const char *name,
                              const char *reason);

/* Whether this new state of a child's row must not be written until its orphans have been dealt
 * with. */
bool orphans_include(const struct mirrored *table, const struct row *row);
bool orphans_are_many(const struct mirrored *table);
bool orphans_send(struct mirror *mirror, struct mirrored *table, struct fault *fault);
void orphans_release(struct mirrored *table);
