#include "core/binlog/value_text.h"

#include <math.h>

#include "core/binlog/shortest.h"
#include "core/binlog/value_put.h"

enum {
    PLAIN_DIGITS = 15, /* the servers use an exponent past this many places from the point */
    BLOCK_SIZE = 24,   /* a copy of a fixed size needs no call; this is more than all the digits */
};

static uint8_t *put_block(uint8_t *to, const char *from, int count)
{
    memcpy(to, from, BLOCK_SIZE);
    return to + count;
}

/* `point` counts the digits before the point, and is negative for zeros after it. */
static uint8_t *put_plain_real(uint8_t *to, const char *digits, int count, int point)
{
    static const char zeros[] = "0.000000000000000000000000";
    if (point <= 0)
        return put_block(put_block(to, zeros, 2 - point), digits, count);
    if (point >= count)
        return put_block(put_block(to, digits, count), zeros + 2, point - count);
    to = put_block(to, digits, point);
    *to++ = '.';
    return put_block(to, digits + point, count - point);
}

/* Lays out "-1.25e+02" as the servers do. */
static uint8_t *put_real(uint8_t *to, char *text, const char *end)
{
    if (*text == '-')
        *to++ = (uint8_t)*text++;
    const char *mark = end[-4] == 'e' ? end - 4 : end - 5;
    int exponent =
        (end[-2] - '0') * 10 + end[-1] - '0' + (mark == end - 5 ? mark[2] - '0' : 0) * 100;
    if (text[1] == '.') {
        text[1] = text[0];
        text++;
    }
    int count = (int)(mark - text);
    int point = 1 + (mark[1] == '-' ? -exponent : exponent);
    if (point > -PLAIN_DIGITS && (point <= PLAIN_DIGITS || point < count))
        return put_plain_real(to, text, count, point);
    to = put_plain_real(to, text, count, 1);
    *to++ = 'e';
    *to = '-';
    return digits_put_small(to + (point <= 0), (uint32_t)exponent);
}

/* No server stores these, but damage can make them. JSON has no such numbers: use strings. */
static uint8_t *put_not_finite(uint8_t *to, double number)
{
    const char *text = isnan(number) ? "\"NaN\"" : number < 0 ? "\"-Infinity\"" : "\"Infinity\"";
    return mempcpy(to, text, strlen(text));
}

uint8_t *put_float(uint8_t *to, float number)
{
    char text[SHORTEST_SIZE + BLOCK_SIZE];
    return isfinite(number) ? put_real(to, text, shortest_float(text, number))
                            : put_not_finite(to, number);
}

/* Most stored doubles were typed, such as 19.9. No two numbers of 15 digits share a double, so if
 * this one's first six decimals read back to it, they are its shortest form. NULL otherwise. */
static uint8_t *put_round_double(uint8_t *to, double number)
{
    const uint32_t million = 1000000;
    double size = fabs(number);
    if (!(size < 1e9))
        return nullptr;
    int64_t millionths = (int64_t)(size * million + 0.5);
    if ((double)millionths / million != size)
        return nullptr;
    *to = '-';
    to = digits_put(to + (signbit(number) != 0), (uint64_t)millionths / million);
    uint32_t fraction = (uint32_t)((uint64_t)millionths % million);
    if (fraction == 0)
        return to;
    *to++ = '.';
    uint64_t spread = digits_spread(fraction);
    return digits_put_last(to, spread, 6) - __builtin_clzll(spread) / 8;
}

uint8_t *put_double(uint8_t *to, double number)
{
    uint8_t *end = put_round_double(to, number);
    if (end)
        return end;
    char text[SHORTEST_SIZE + BLOCK_SIZE];
    return isfinite(number) ? put_real(to, text, shortest_double(text, number))
                            : put_not_finite(to, number);
}

void text_add_uint(struct buffer *out, uint64_t number)
{
    buffer_commit(out, digits_put(buffer_reserve(out, VALUE_PUT_ROOM), number));
}

void text_add_int(struct buffer *out, int64_t number)
{
    buffer_commit(out, put_int(buffer_reserve(out, VALUE_PUT_ROOM), number));
}

void text_add_float(struct buffer *out, float number)
{
    buffer_commit(out, put_float(buffer_reserve(out, VALUE_PUT_ROOM), number));
}

void text_add_double(struct buffer *out, double number)
{
    buffer_commit(out, put_double(buffer_reserve(out, VALUE_PUT_ROOM), number));
}

void text_add_moment(struct buffer *out, const struct value *value)
{
    buffer_commit(out, put_moment(buffer_reserve(out, VALUE_PUT_ROOM), value));
}

void text_add_iso_time(struct buffer *out, int64_t epoch_us)
{
    struct moment moment = moment_from_epoch_us(epoch_us);
    uint8_t *to = put_date(buffer_reserve(out, VALUE_PUT_ROOM), &moment);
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
