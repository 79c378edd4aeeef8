#include "sinks/mongodb/decimal128.h"

#include "sinks/mongodb/encode.h"

enum { MAX_DIGITS = 34, EXPONENT_BIAS = 6176, EXPONENT_SHIFT = 49 };

/* libbson parses decimals too, but refuses to round, and is several times slower. */
bool decimal128_encode(struct buffer *out, struct bytes text)
{
    const unsigned __int128 limit = (unsigned __int128)100000000000000000 * 100000000000000000;
    bool negative = bytes_start_with(text, "-");
    unsigned __int128 coefficient = 0;
    int digits = 0;
    int exponent = 0;
    bool in_fraction = false;
    bool exact = true;
    bool rounds_up = false;
    for (size_t i = negative; i < text.size; i++) {
        if (text.data[i] == '.') {
            in_fraction = true;
            continue;
        }
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digits < MAX_DIGITS) {
            coefficient = coefficient * 10 + digit;
            exponent -= in_fraction;
        } else {
            rounds_up |= digits == MAX_DIGITS && digit >= 5;
            exact &= digit == 0;
            exponent += !in_fraction;
        }
        digits += coefficient != 0;
    }
    coefficient += rounds_up;
    if (coefficient == limit) {
        coefficient /= 10;
        exponent++;
    }
    uint64_t high = (uint64_t)(coefficient >> 64) | (uint64_t)negative << 63 |
                    (uint64_t)(exponent + EXPONENT_BIAS) << EXPONENT_SHIFT;
    encode_int64(out, (int64_t)(uint64_t)coefficient);
    encode_int64(out, (int64_t)high);
    return exact;
}
