/* DECIMAL as the servers encode it: big-endian groups of nine digits on each side of the point. */
#pragma once

#include "core/binlog/digits.h"

enum {
    DECIMAL_MAX_DIGITS = 81, /* in a JSON document; a column has at most 65 */
    DECIMAL_EXTRA_ROOM = 5 + DIGITS_SLACK,
};

static inline bool decimal_is_sound(unsigned digits, unsigned scale)
{
    return digits >= 1 && digits <= DECIMAL_MAX_DIGITS && scale <= digits;
}

uint8_t decimal_size(unsigned digits, unsigned scale);
/* Writes the text at `to`, which has room for `digits + DECIMAL_EXTRA_ROOM` bytes, and returns its
 * end; or NULL for damage. `stored` has decimal_size bytes. */
uint8_t *decimal_put(uint8_t *to, const uint8_t *stored, unsigned digits, unsigned scale);
/* The same, quickly, for a size and a scale of at most 8, from the bytes as a big-endian integer.
 */
uint8_t *decimal_put_small(uint8_t *to, uint64_t stored, unsigned size, unsigned scale);
