/* Looks for text in changes, ignoring ASCII case. For one thread. Zero it and call needle_set. */
#pragma once

#include "core/base/buffer.h"
#include "core/stream/row.h"

struct needle {
    char *text;
    bool fits_numbers;    /* it could be part of a number or a time */
    const char *found_in; /* the last hit's column, borrowed from its row, or words to that end */
    struct buffer scratch;
};

void needle_set(struct needle *needle, const char *text);
void needle_release(struct needle *needle);
/* In any value, before or after, in the table's name, or in a statement. "id=4711" also finds that
 * value, whole, in that column. */
bool needle_is_in(struct needle *needle, const struct row *row);
