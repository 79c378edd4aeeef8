#include "core/binlog/temporal.h"

#include "core/base/clock.h"
#include "core/base/cursor.h"
#include "core/binlog/digits.h"
#include "core/binlog/value_text.h"

enum {
    PACKED_FRACTION_BITS = 24,
    TIME_RANGE_SECONDS = 839 * 3600,
};

static unsigned fraction_size(unsigned scale)
{
    return (scale + 1) / 2;
}

uint8_t temporal_size(enum wire_type type, unsigned scale)
{
    /* An older type with a scale is MariaDB's own, from before it took MySQL 5.6's. */
    static const uint8_t old_time_sizes[] = { 3, 4, 4, 5, 5, 5, 6 };
    static const uint8_t old_datetime_sizes[] = { 8, 6, 6, 7, 7, 7, 8 };
    switch (type) {
    case WIRE_OLD_TIME:
        return old_time_sizes[scale];
    case WIRE_OLD_DATETIME:
        return old_datetime_sizes[scale];
    case WIRE_OLD_TIMESTAMP:
    case WIRE_TIMESTAMP:
        return (uint8_t)(4 + fraction_size(scale));
    case WIRE_DATETIME:
        return (uint8_t)(5 + fraction_size(scale));
    default:
        return (uint8_t)(3 + fraction_size(scale));
    }
}

static uint64_t magnitude_of(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

/* Takes the fraction off the low end. Each of its bytes holds two digits. */
static uint32_t take_fraction(uint64_t *number, unsigned scale)
{
    unsigned size = fraction_size(scale);
    uint32_t fraction = (uint32_t)*number & ((1U << 8 * size) - 1);
    *number >>= 8 * size;
    return fraction * digits_power(6 - 2 * size);
}

static void unpack_time(uint64_t bits, struct moment *moment)
{
    moment->second = bits & 63;
    moment->minute = bits >> 6 & 63;
    moment->hour = bits >> 12 & 1023;
}

static void unpack_datetime(uint64_t bits, struct moment *moment)
{
    uint32_t months = bits >> 22 & 0x1FFFF;
    unpack_time(bits & 0x1FFFF, moment);
    moment->day = bits >> 17 & 31;
    moment->month = (uint8_t)(months % 13);
    moment->year = (uint16_t)(months / 13);
}

/* A timestamp of zero is the zero date, not the epoch. */
static void set_timestamp(uint64_t seconds, uint32_t microsecond, struct moment *moment)
{
    if (seconds != 0 || microsecond != 0)
        *moment = moment_from_epoch_us((int64_t)seconds * SECOND_US);
    moment->microsecond = microsecond;
}

static uint8_t take_part(uint64_t *number, unsigned base)
{
    uint8_t part = (uint8_t)(*number % base);
    *number /= base;
    return part;
}

/* The oldest types hold the digits YYYYMMDDhhmmss; MariaDB's count fractions of a second. */
static uint64_t take_old_minutes(uint64_t number, unsigned scale, struct moment *moment)
{
    moment->microsecond = (uint32_t)(number % digits_power(scale)) * digits_power(6 - scale);
    number /= digits_power(scale);
    moment->second = take_part(&number, scale ? 60 : 100);
    moment->minute = take_part(&number, scale ? 60 : 100);
    return number;
}

static void decode_old_time(unsigned scale, uint64_t stored, struct moment *moment)
{
    int64_t number = (int64_t)(stored << 40) >> 40;
    if (scale)
        number = (int64_t)word_big_endian(stored, temporal_size(WIRE_OLD_TIME, scale)) -
                 (int64_t)TIME_RANGE_SECONDS * digits_power(scale);
    moment->negative = number < 0;
    moment->hour = (uint16_t)take_old_minutes(magnitude_of(number), scale, moment);
}

static void decode_old_datetime(unsigned scale, uint64_t stored, struct moment *moment)
{
    uint64_t number =
        scale ? word_big_endian(stored, temporal_size(WIRE_OLD_DATETIME, scale)) : stored;
    number = take_old_minutes(number, scale, moment);
    moment->hour = take_part(&number, scale ? 24 : 100);
    moment->day = take_part(&number, scale ? 32 : 100);
    moment->month = take_part(&number, scale ? 13 : 100);
    moment->year = (uint16_t)(number < UINT16_MAX ? number : UINT16_MAX);
}

static void decode_old_timestamp(unsigned scale, uint64_t stored, struct moment *moment)
{
    uint32_t fraction = scale ? (uint32_t)word_big_endian(stored >> 32, fraction_size(scale)) : 0;
    set_timestamp(scale ? word_big_endian(stored, 4) : stored, fraction * digits_power(6 - scale),
                  moment);
}

static void decode_time(unsigned scale, uint64_t stored, struct moment *moment)
{
    unsigned size = 3 + fraction_size(scale);
    int64_t number = (int64_t)word_big_endian(stored, size) - (INT64_C(1) << (8 * size - 1));
    uint64_t bits = magnitude_of(number);
    moment->negative = number < 0;
    moment->microsecond = take_fraction(&bits, scale);
    unpack_time(bits, moment);
}

static bool is_sound(const struct moment *moment)
{
    return moment->microsecond < SECOND_US && moment->second < 60 && moment->minute < 60 &&
           moment->day < 32 && moment->month < 13 && moment->year < 10000;
}

bool temporal_decode(enum wire_type type, unsigned scale, uint64_t stored, struct value *value)
{
    struct moment *moment = &value->moment;
    uint64_t bits;
    switch (type) {
    case WIRE_DATETIME:
        *value = (struct value){ .kind = VALUE_DATETIME };
        bits = word_big_endian(stored, 5 + fraction_size(scale));
        moment->microsecond = take_fraction(&bits, scale);
        unpack_datetime(bits, moment);
        break;
    case WIRE_TIMESTAMP: {
        *value = (struct value){ .kind = VALUE_TIMESTAMP };
        bits = word_big_endian(stored, 4 + fraction_size(scale));
        uint32_t microsecond = take_fraction(&bits, scale);
        set_timestamp(bits, microsecond, moment);
        break;
    }
    case WIRE_TIME:
        *value = (struct value){ .kind = VALUE_TIME };
        decode_time(scale, stored, moment);
        break;
    case WIRE_OLD_DATETIME:
        *value = (struct value){ .kind = VALUE_DATETIME };
        decode_old_datetime(scale, stored, moment);
        break;
    case WIRE_OLD_TIMESTAMP:
        *value = (struct value){ .kind = VALUE_TIMESTAMP };
        decode_old_timestamp(scale, stored, moment);
        break;
    case WIRE_OLD_TIME:
        *value = (struct value){ .kind = VALUE_TIME };
        decode_old_time(scale, stored, moment);
        break;
    default:
        *value = (struct value){ .kind = VALUE_DATE };
        moment->day = stored & 31;
        moment->month = stored >> 5 & 15;
        moment->year = (uint16_t)(stored >> 9);
    }
    moment->fraction_digits = (uint8_t)scale;
    return is_sound(moment);
}

bool temporal_unpack(enum value_kind kind, int64_t packed, struct value *value)
{
    uint64_t bits = magnitude_of(packed);
    *value = (struct value){ .kind = kind };
    value->moment.microsecond = (uint32_t)bits & ((1U << PACKED_FRACTION_BITS) - 1);
    value->moment.fraction_digits = TEMPORAL_MAX_SCALE;
    value->moment.negative = packed < 0;
    if (kind == VALUE_TIME)
        unpack_time(bits >> PACKED_FRACTION_BITS, &value->moment);
    else
        unpack_datetime(bits >> PACKED_FRACTION_BITS, &value->moment);
    return is_sound(&value->moment);
}
