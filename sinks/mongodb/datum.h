/* One column value as BSON. */
#pragma once

#include "core/binlog/table.h"
#include "core/binlog/value.h"
#include "sinks/mongodb/encode.h"

/* Whether the column's integers need 64 bits. */
bool datum_is_wide(const struct column *column);
/* Adds the nearest value that BSON has and returns its type. Clears `*exact` if they differ. */
bson_type_t datum_encode(struct buffer *out, const struct value *value, bool wide, bool *exact);
/* MySQL's text, as a string. */
bson_type_t datum_encode_text(struct buffer *out, const struct value *value);
/* As part of an _id: MongoDB finds two of these equal only when MySQL would. */
bson_type_t datum_encode_key(struct buffer *out, const struct value *value, bool wide);

/* Adds a form of the value that is the same for integers of either width, as after an ALTER. */
void datum_add_canonical(struct buffer *out, const bson_iter_t *value);
/* The same for the value of a whole element. */
void datum_add_canonical_element(struct buffer *out, struct bytes element);
