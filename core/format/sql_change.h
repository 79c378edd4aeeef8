/* The statement that takes one row from one state to another, in either direction of time. */
#pragma once

#include "core/base/buffer.h"
#include "core/stream/row.h"

struct sql_change {
    const char *db;
    const char *name;
    const struct table *table;
    const struct value *from; /* NULL: insert the row */
    const struct value *to;   /* NULL: delete it */
    /* Do nothing unless the row is as in `from`, or for an insert, unless its key is free. */
    bool guarded;
    bool keep_auto_updated; /* leave ON UPDATE columns as they are found */
    struct bytes condition; /* more for a WHERE clause, starting with " AND" */
};

/* The settings that the statements need, one a line. */
void sql_add_session(struct buffer *out);
/* Fails, with the remedy, unless the row's names and values are certain. With `whole`, every column
 * must have been logged. */
bool sql_check_row(const struct row *row, bool whole, struct fault *fault);
/* Whether an update assigns the column. */
bool sql_assigns(const struct sql_change *change, size_t column);
/* Adds one line, for a row that passed the check. False, with nothing added, for an update that has
 * nothing to assign. */
bool sql_add_change(struct buffer *out, const struct sql_change *change);
/* Adds "-- " and the text as one line, which nothing in the text can end. */
void sql_add_comment(struct buffer *out, struct bytes text);
/* Adds a SET if `*off`, which follows the session's state, is not as wanted. */
void sql_set_foreign_key_checks(struct buffer *out, bool *off, bool wanted_off);
