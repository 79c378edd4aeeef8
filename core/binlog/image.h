/* One row, before or after a change, as the server encoded it; and the one decoder. */
#pragma once

#include "core/base/cursor.h"
#include "core/base/fault.h"
#include "core/binlog/table.h"
#include "core/binlog/value.h"

struct image {
    struct bytes encoded;   /* `data` is NULL when the change has no such image */
    const uint8_t *present; /* a bit for each column that was logged; NULL when all were */
    bool has_options;       /* the after image of a partial JSON update starts with options */
};

/* Makes the table's plan, once its columns are final and before it is shared. Fails when the
 * size of some column's values cannot be known. */
bool image_prepare(struct table *table, struct fault *fault);
/* Moves `in` over one row and sets `image->encoded`, given its other fields. Damage sets
 * `in->overrun`. Counting rows costs only this. */
void image_measure(const struct table *table, struct cursor *in, struct image *image);
/* Fills one value for each column. `before` (or NULL) has the documents that partial JSON updates
 * apply to. Values borrow from the image, the table and `arena`. */
bool image_decode(const struct table *table, const struct image *image, const struct value *before,
                  struct value *values, struct arena *arena, struct fault *fault);
/* The same for an update's after image, and faster: a value that has the bytes that it had in
 * `old_image` is a copy, bit for bit, of the one in `before`. */
bool image_decode_update(const struct table *table, const struct image *old_image,
                         const struct image *image, const struct value *before,
                         struct value *values, struct arena *arena, struct fault *fault);
/* For a versioned table: whether the row is current rather than history. */
bool image_is_current(const struct table *table, const struct image *image);
