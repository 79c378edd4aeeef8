/* Values that take more than a glance to get from a column's bytes. */
#pragma once

#include "core/binlog/table.h"
#include "core/binlog/value.h"

/* The servers' largest max_allowed_packet. */
enum { FIELD_MAX_INFLATED_BYTES = 1 << 30 };

/* An ENUM by its number or a SET by its mask. False when the column has no such member. */
bool field_member(const struct column *column, uint64_t number, struct value *value,
                  struct arena *arena);
/* BINARY, UUID, INET4 or INET6, whose trailing zero bytes the log leaves out. False for damage. */
bool field_padded(const struct column *column, struct bytes stored, struct value *value,
                  struct arena *arena);
/* Replaces the bytes of one of MariaDB's COMPRESSED columns by their contents. False for damage. */
bool field_inflate(struct bytes *stored, struct arena *arena);
/* The size that such bytes claim for their contents; 0 if they are not compressed. */
uint64_t field_inflated_size(struct bytes stored);
/* As SELECT gives a CHAR. */
static inline void field_trim(struct value *value)
{
    while (value->bytes.size > 0 && value->bytes.data[value->bytes.size - 1] == ' ')
        value->bytes.size--;
}
