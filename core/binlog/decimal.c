#include "core/binlog/decimal.h"

enum { GROUP_DIGITS = 9 };

static const uint8_t group_sizes[GROUP_DIGITS + 1] = { 0, 1, 1, 2, 2, 3, 3, 4, 4, 4 };

struct groups {
    const uint8_t *next;
    uint8_t invert;   /* a negative number has every bit inverted */
    uint8_t sign_bit; /* still to be taken off the first byte */
    bool damaged;
};

static unsigned side_size(unsigned digits)
{
    return digits / GROUP_DIGITS * 4 + group_sizes[digits % GROUP_DIGITS];
}

uint8_t decimal_size(unsigned digits, unsigned scale)
{
    return (uint8_t)(side_size(digits - scale) + side_size(scale));
}

static inline uint32_t take_group(struct groups *groups, unsigned digits)
{
    uint32_t number = (uint8_t)(*groups->next++ ^ groups->invert ^ groups->sign_bit);
    groups->sign_bit = 0;
    for (unsigned i = 1; i < group_sizes[digits]; i++)
        number = number << 8 | (uint8_t)(*groups->next++ ^ groups->invert);
    if (number >= digits_power(digits)) {
        groups->damaged = true;
        return 0;
    }
    return number;
}

static inline uint8_t *put_group(uint8_t *to, uint32_t number, unsigned digits)
{
    if (digits < GROUP_DIGITS)
        return digits_put_fixed(to, number, digits);
    *to++ = (uint8_t)('0' + number / digits_power(8));
    return digits_put_fixed(to, number % digits_power(8), 8);
}

uint8_t *decimal_put(uint8_t *to, const uint8_t *stored, unsigned digits, unsigned scale)
{
    bool negative = stored[0] < 0x80;
    struct groups groups = { .next = stored, .invert = negative ? 0xFF : 0, .sign_bit = 0x80 };
    *to = '-';
    to += negative;
    const uint8_t *first = to;
    for (unsigned left = digits - scale; left > 0;) {
        unsigned count = (left - 1) % GROUP_DIGITS + 1;
        uint32_t number = take_group(&groups, count);
        if (to != first)
            to = put_group(to, number, count);
        else if (number != 0)
            to = digits_put(to, number);
        left -= count;
    }
    if (to == first)
        *to++ = '0';
    if (scale > 0)
        *to++ = '.';
    for (unsigned left = scale; left > 0;) {
        unsigned count = left < GROUP_DIGITS ? left : GROUP_DIGITS;
        to = put_group(to, take_group(&groups, count), count);
        left -= count;
    }
    return groups.damaged ? nullptr : to;
}

uint8_t *decimal_put_small(uint8_t *to, uint64_t stored, unsigned size, unsigned scale)
{
    uint64_t sign_bit = UINT64_C(1) << (8 * size - 1);
    bool negative = stored < sign_bit;
    uint64_t bits = (negative ? ~stored : stored) & (sign_bit - 1);
    uint64_t whole = bits >> 8 * group_sizes[scale];
    uint32_t fraction = (uint32_t)(bits - (whole << 8 * group_sizes[scale]));
    if (fraction >= digits_power(scale) || (uint32_t)whole >= digits_power(GROUP_DIGITS))
        return nullptr;
    *to = '-';
    to = digits_put(to + negative, (whole >> 32) * digits_power(GROUP_DIGITS) + (uint32_t)whole);
    if (scale == 0)
        return to;
    *to++ = '.';
    return scale == 2 ? digits_put_pair(to, fraction) : digits_put_fixed(to, fraction, scale);
}
