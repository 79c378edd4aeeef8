/* MySQL 5.7 lets a table be renamed while a prepared XA transaction has rows in it. Those rows take
 * effect at the commit, under the name that their table has by then. */
#pragma once

#include "core/schema/statement.h"
#include "core/stream/group.h"

/* Notes in a prepared group the renames among those effects. */
void late_renames_add(struct group *rows, const struct effect *effects, size_t count);
/* The same for all that the log has between the group and `until`. */
bool late_renames_find(struct group *rows, struct log *log, const struct position *until,
                       struct fault *fault);
/* The body of one of the group's table maps, with the table's latest name. It may use `room`. */
struct bytes late_renames_apply(const struct group *rows, struct bytes map, struct buffer *room);
