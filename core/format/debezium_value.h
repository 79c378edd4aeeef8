/* Values as Debezium's MySQL connector writes them by default. */
#pragma once

#include "core/base/buffer.h"
#include "core/binlog/table.h"

/* False for a date that is not in the calendar, which is written as null. */
bool debezium_add_value(struct buffer *out, const struct column *column, const struct value *value);
/* The same, but with decimals, dates and times as text that needs no schema to be read. */
void debezium_add_text_value(struct buffer *out, const struct column *column,
                             const struct value *value);
