/* Decimal digits, written at a pointer. Each function returns the end of what it wrote. */
#pragma once

#include <endian.h>

#include "core/base/bytes.h"

/* A writer may scribble this far past the end that it returns. */
enum { DIGITS_SLACK = 8 };

/* 10 to the power of 0 to 9. */
static inline uint32_t digits_power(unsigned exponent)
{
    static const uint32_t powers[] = { 1,      10,      100,      1000,      10000,
                                       100000, 1000000, 10000000, 100000000, 1000000000 };
    return powers[exponent];
}

/* The eight digits of a number below 10^8, one in each byte and the first in the lowest: it is
 * split into halves, pairs and digits, all lanes at once, by multiplying with reciprocals. */
static inline uint64_t digits_spread(uint32_t number)
{
    uint64_t halves = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x7F0000007F;
    uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

static inline uint8_t *digits_put_last(uint8_t *to, uint64_t spread, unsigned count)
{
    uint64_t text = htole64((spread | 0x3030303030303030) >> (64 - 8 * count));
    memcpy(to, &text, sizeof text);
    return to + count;
}

/* Exactly `count` digits, 1 to 8, of a number below 10^8. */
static inline uint8_t *digits_put_fixed(uint8_t *to, uint32_t number, unsigned count)
{
    return digits_put_last(to, digits_spread(number), count);
}

/* A number below 100. */
static inline uint8_t *digits_put_pair(uint8_t *to, size_t number)
{
    static const char pairs[2 * (UINT8_MAX + 1)] =
        "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
        "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
        "8081828384858687888990919293949596979899";
    memcpy(to, pairs + 2 * (number & UINT8_MAX), 2);
    return to + 2;
}

/* A number below 10^8. */
[[gnu::always_inline]] static inline uint8_t *digits_put_small(uint8_t *to, uint32_t number)
{
    if (number < 100) {
        size_t single = number < 10;
        return digits_put_pair(to, single ? number * 10 : number) - single;
    }
    uint64_t spread = digits_spread(number);
    unsigned leading_zeros = (unsigned)__builtin_ctzll(spread) / 8;
    return digits_put_last(to, spread, 8 - leading_zeros);
}

[[gnu::always_inline]] static inline uint8_t *digits_put(uint8_t *to, uint64_t number)
{
    const uint64_t group = 100000000;
    if (number < group)
        return digits_put_small(to, (uint32_t)number);
    uint64_t high = number / group;
    if (high < group) {
        to = digits_put_small(to, (uint32_t)high);
    } else {
        to = digits_put_small(to, (uint32_t)(high / group));
        to = digits_put_fixed(to, (uint32_t)(high % group), 8);
    }
    return digits_put_fixed(to, (uint32_t)(number % group), 8);
}
