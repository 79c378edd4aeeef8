/* The commonest writers of value_text.h, inline and at a pointer, for a format's inner loop. Each
 * needs VALUE_PUT_ROOM bytes there and returns the end of what it wrote. */
#pragma once

#include "core/binlog/digits.h"
#include "core/binlog/lanes.h"
#include "core/binlog/value.h"

enum { VALUE_PUT_ROOM = 64, SHORT_TEXT_SIZE = 2 * LANE_COUNT };

uint8_t *put_float(uint8_t *to, float number);
uint8_t *put_double(uint8_t *to, double number);

[[gnu::always_inline]] static inline uint8_t *put_int(uint8_t *to, int64_t number)
{
    *to = '-';
    return digits_put(to + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

static inline uint8_t *put_date(uint8_t *to, const struct moment *moment)
{
    unsigned year = moment->year;
    to = digits_put_pair(digits_put_pair(to, year / 100), year % 100);
    *to++ = '-';
    to = digits_put_pair(to, moment->month);
    *to++ = '-';
    return digits_put_pair(to, moment->day);
}

static inline uint8_t *put_time(uint8_t *to, const struct moment *moment)
{
    unsigned hour = moment->hour;
    to = hour < 100 ? digits_put_pair(to, hour) : digits_put_small(to, hour);
    *to++ = ':';
    to = digits_put_pair(to, moment->minute);
    *to++ = ':';
    to = digits_put_pair(to, moment->second);
    if (moment->fraction_digits == 0)
        return to;
    *to++ = '.';
    digits_put_fixed(to, moment->microsecond, 6);
    return to + moment->fraction_digits;
}

[[gnu::always_inline]] static inline uint8_t *put_moment(uint8_t *to, const struct value *value)
{
    if (value->kind == VALUE_DATE)
        return put_date(to, &value->moment);
    if (value->kind != VALUE_TIME) {
        to = put_date(to, &value->moment);
        *to++ = ' ';
    } else if (value->moment.negative) {
        *to++ = '-';
    }
    return put_time(to, &value->moment);
}

static inline lanes mark_json_escapes(lanes block)
{
    return (lanes)((block < ' ') | (block == '"') | (block == '\\'));
}

/* Copies up to SHORT_TEXT_SIZE bytes, and returns whether JSON takes them with no escape. */
[[gnu::always_inline]] static inline bool put_plain_text(uint8_t *to, const uint8_t *from,
                                                         size_t size)
{
    if (size >= LANE_COUNT) {
        lanes first = lanes_load(from);
        lanes last = lanes_load(from + size - LANE_COUNT);
        memcpy(to, &first, LANE_COUNT);
        memcpy(to + size - LANE_COUNT, &last, LANE_COUNT);
        return !lanes_any(mark_json_escapes(first) | mark_json_escapes(last));
    }
    if (size == 0)
        return true;
    lanes gathered = lanes_gather(from, size);
    lanes_scatter(to, size, gathered);
    return !lanes_any(mark_json_escapes(gathered));
}
