/* Picks out the changes to one row, following it through changes of its key. Offer it every change
 * of a range, in order, on one thread. Where the row came from under another key is known only
 * afterwards: trail_again then gives a trail for a second reading of the same range. */
#pragma once

#include "core/stream/row.h"

/* Of the row as the change leaves it. Fails for a statement or a table with no key. */
struct trail *trail_of_row(const struct row *row, struct fault *fault);
/* `key` has the values as a person types them: 4711, id=4711, 7,'two words', 0x00ff. */
struct trail *trail_of_key(const char *db, const char *name, const char *key, struct fault *fault);
void trail_free(struct trail *trail);

bool trail_wants_table(const struct trail *trail, const char *db, const char *name);
/* Statements that change the table are kept too. */
bool trail_keeps(struct trail *trail, const struct change *change);
/* NULL when one reading was enough. */
struct trail *trail_again(const struct trail *trail);
/* Why changes may have been missed, or "". */
const char *trail_doubt(const struct trail *trail);
