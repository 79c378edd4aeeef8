/* "db.table" in limited room. The database gives way first, and each part keeps both its ends,
 * which is where shards and copies of a table differ. */
#pragma once

#include "tui/console/paint.h"

/* `name` is empty for a statement that names no table. */
void table_name_add(struct styled *line, const char *db, const char *name, int width);
/* In all of the pen's room. */
void table_name_draw(struct pen *pen, const char *db, const char *name);
