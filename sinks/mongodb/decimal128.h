/* MySQL's DECIMAL has up to 65 digits; Decimal128 has 34. */
#pragma once

#include "core/base/buffer.h"

/* Adds the 16 bytes of the Decimal128 nearest to `text`, which is digits with an optional sign and
 * point. It keeps the scale where there is room. Returns whether the value is exact. */
bool decimal128_encode(struct buffer *out, struct bytes text);
