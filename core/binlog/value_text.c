#include "core/binlog/value_text.h"

#include <math.h>

#include "core/binlog/digits.h"
#include "core/binlog/shortest.h"

enum {
    SCALAR_ROOM = 48 + DIGITS_SLACK, /* any number or time */
    PLAIN_DIGITS = 15, /* the servers use an exponent past this many places from the point */
};

void text_add_uint(struct buffer *out, uint64_t number)
{
    buffer_commit(out, digits_put(buffer_reserve(out, SCALAR_ROOM), number));
}

void text_add_int(struct buffer *out, int64_t number)
{
    uint8_t *to = buffer_reserve(out, SCALAR_ROOM);
    *to = '-';
    uint64_t magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    buffer_commit(out, digits_put(to + (number < 0), magnitude));
}

static uint8_t *put_zeros(uint8_t *to, int count)
{
    memset(to, '0', (size_t)count);
    return to + count;
}

/* `point` counts the digits before the point, and is negative for zeros after it. */
static uint8_t *put_real(uint8_t *to, const char *digits, int count, int point)
{
    if (point <= -PLAIN_DIGITS || (point > PLAIN_DIGITS && count <= point)) {
        to = put_real(to, digits, count, 1);
        *to++ = 'e';
        if (point <= 0)
            *to++ = '-';
        return digits_put_small(to, (uint32_t)(point > 0 ? point - 1 : 1 - point));
    }
    if (point <= 0)
        return mempcpy(put_zeros(mempcpy(to, "0.", 2), -point), digits, (size_t)count);
    if (point >= count)
        return put_zeros(mempcpy(to, digits, (size_t)count), point - count);
    to = mempcpy(to, digits, (size_t)point);
    *to++ = '.';
    return mempcpy(to, digits + point, (size_t)(count - point));
}

/* Lays out "-1.25e+02" as the servers do. */
static void add_scientific(struct buffer *out, char *text, const char *end)
{
    uint8_t *to = buffer_reserve(out, SCALAR_ROOM);
    if (*text == '-')
        *to++ = (uint8_t)*text++;
    const char *mark = end[-4] == 'e' ? end - 4 : end - 5;
    int exponent = 0;
    for (const char *digit = mark + 2; digit < end; digit++)
        exponent = exponent * 10 + (*digit - '0');
    if (text[1] == '.') {
        text[1] = text[0];
        text++;
    }
    int point = 1 + (mark[1] == '-' ? -exponent : exponent);
    buffer_commit(out, put_real(to, text, (int)(mark - text), point));
}

/* Only a vector can hold these. JSON has no such numbers, so they are strings. */
static void add_not_finite(struct buffer *out, double number)
{
    buffer_add_text(out, isnan(number) ? "\"NaN\"" : number < 0 ? "\"-Infinity\"" : "\"Infinity\"");
}

void text_add_float(struct buffer *out, float number)
{
    char text[SHORTEST_SIZE];
    if (isfinite(number))
        add_scientific(out, text, shortest_float(text, number));
    else
        add_not_finite(out, number);
}

void text_add_double(struct buffer *out, double number)
{
    char text[SHORTEST_SIZE];
    if (isfinite(number))
        add_scientific(out, text, shortest_double(text, number));
    else
        add_not_finite(out, number);
}

static uint8_t *put_date(uint8_t *to, const struct moment *moment)
{
    to = digits_put_pair(digits_put_pair(to, moment->year / 100U), moment->year % 100U);
    *to++ = '-';
    to = digits_put_pair(to, moment->month);
    *to++ = '-';
    return digits_put_pair(to, moment->day);
}

static uint8_t *put_time(uint8_t *to, const struct moment *moment)
{
    to =
        moment->hour < 100 ? digits_put_pair(to, moment->hour) : digits_put_small(to, moment->hour);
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

void text_add_moment(struct buffer *out, const struct value *value)
{
    const struct moment moment = value->moment;
    enum value_kind kind = value->kind;
    uint8_t *to = buffer_reserve(out, SCALAR_ROOM);
    if (kind == VALUE_TIME) {
        *to = '-';
        to = put_time(to + moment.negative, &moment);
    } else {
        to = put_date(to, &moment);
        *to = ' ';
        if (kind != VALUE_DATE)
            to = put_time(to + 1, &moment);
    }
    buffer_commit(out, to);
}

void text_add_iso_time(struct buffer *out, int64_t epoch_us)
{
    struct moment moment = moment_from_epoch_us(epoch_us);
    uint8_t *to = put_date(buffer_reserve(out, SCALAR_ROOM), &moment);
    *to++ = 'T';
    to = put_time(to, &moment);
    *to++ = 'Z';
    buffer_commit(out, to);
}

static void add_vector(struct buffer *out, struct bytes floats)
{
    buffer_add_char(out, '[');
    for (size_t at = 0; at + sizeof(float) <= floats.size; at += sizeof(float)) {
        union {
            uint32_t bits;
            float number;
        } element;
        memcpy(&element.bits, floats.data + at, sizeof element.bits);
        element.bits = le32toh(element.bits);
        if (at > 0)
            buffer_add_char(out, ',');
        text_add_float(out, element.number);
    }
    buffer_add_char(out, ']');
}

void text_add_value(struct buffer *out, const struct value *value)
{
    switch (value->kind) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        break;
    case VALUE_INT:
        text_add_int(out, value->integer);
        break;
    case VALUE_UINT:
        text_add_uint(out, value->natural);
        break;
    case VALUE_SIGNLESS:
        text_add_int(out, value->integer);
        buffer_add_text(out, " (");
        text_add_uint(out, value_unsigned_reading(value));
        buffer_add_char(out, ')');
        break;
    case VALUE_FLOAT:
        text_add_float(out, value->single);
        break;
    case VALUE_DOUBLE:
        text_add_double(out, value->real);
        break;
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        text_add_moment(out, value);
        break;
    case VALUE_VECTOR:
        add_vector(out, value->bytes);
        break;
    default:
        buffer_add_bytes(out, value->bytes);
    }
}
