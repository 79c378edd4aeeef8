/* Dates and times as the servers encode them. */
#pragma once

#include "core/binlog/value.h"
#include "core/binlog/wire.h"

enum { TEMPORAL_MAX_SCALE = 6 };

/* 3 to 8 bytes. */
uint8_t temporal_size(enum wire_type type, unsigned scale);
/* `stored` is a column's bytes, read as a little-endian integer. False for damage. */
bool temporal_decode(enum wire_type type, unsigned scale, uint64_t stored, struct value *value);
/* The 64-bit form inside a JSON document; `kind` says what it holds. False for damage. */
bool temporal_unpack(enum value_kind kind, int64_t packed, struct value *value);
