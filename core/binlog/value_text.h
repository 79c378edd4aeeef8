/* The one set of value writers. Each appends to `out`. */
#pragma once

#include "core/base/buffer.h"
#include "core/binlog/value.h"

void text_add_int(struct buffer *out, int64_t number);
void text_add_uint(struct buffer *out, uint64_t number);
/* The shortest digits that read back to the same value. */
void text_add_float(struct buffer *out, float number);
void text_add_double(struct buffer *out, double number);
void text_add_hex(struct buffer *out, struct bytes bytes);
void text_add_base64(struct buffer *out, struct bytes bytes);
/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
void text_add_json_string(struct buffer *out, struct bytes text);
/* The same, and faster, for text that is known to be valid UTF-8, such as a value's. */
void text_add_json_utf8(struct buffer *out, struct bytes text);
/* "2027-01-02T10:17:03.120345Z" */
void text_add_iso_time(struct buffer *out, int64_t epoch_us);
/* A value whose kind has a moment. */
void text_add_moment(struct buffer *out, const struct value *value);
/* As SELECT prints it, with no quotes or escapes; binary as its raw bytes; nothing for NULL; a
 * vector as a JSON array; a VALUE_SIGNLESS as "-1 (255)". */
void text_add_value(struct buffer *out, const struct value *value);

/* False for a zero, partial or impossible date. Reads the moment as UTC. */
bool moment_to_epoch_us(const struct moment *moment, int64_t *epoch_us);
struct moment moment_from_epoch_us(int64_t epoch_us);
/* A TIME's signed length. */
int64_t moment_duration_us(const struct moment *moment);
