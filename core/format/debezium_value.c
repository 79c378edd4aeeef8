#include "core/format/debezium_value.h"

#include "core/base/clock.h"
#include "core/base/cursor.h"
#include "core/binlog/value_text.h"
#include "core/format/format.h"
#include "core/format/geometry.h"

enum {
    DECIMAL_LIMBS = 8, /* of 32 bits: 65 digits need 216 */
    WORD_DIGITS = 18,  /* fit in 63 bits */
};

static void add_bytes(struct buffer *out, struct bytes bytes)
{
    buffer_add_char(out, '"');
    text_add_base64(out, bytes);
    buffer_add_char(out, '"');
}

static void multiply_and_add(uint32_t limbs[DECIMAL_LIMBS], uint32_t factor, uint64_t carry)
{
    for (size_t i = 0; i < DECIMAL_LIMBS; i++) {
        carry += (uint64_t)limbs[i] * factor;
        limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
}

/* Big-endian two's complement, in the fewest bytes. */
static void add_trimmed(struct buffer *out, struct bytes bytes)
{
    while (bytes.size > 1 && bytes.data[0] == (bytes.data[1] & 0x80 ? 0xFF : 0))
        bytes = bytes_after(bytes, 1);
    add_bytes(out, bytes);
}

static void add_small_unscaled(struct buffer *out, struct bytes text)
{
    uint64_t number = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= '0')
            number = number * 10 + (uint64_t)(text.data[i] - '0');
    number = htobe64(bytes_start_with(text, "-") ? 0 - number : number);
    add_trimmed(out, bytes_of(&number, sizeof number));
}

/* The digits as one integer. */
static void add_unscaled(struct buffer *out, struct bytes text)
{
    uint32_t limbs[DECIMAL_LIMBS] = {};
    uint32_t group = 0;
    uint32_t factor = 1;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] >= '0') {
            group = group * 10 + (uint32_t)(text.data[i] - '0');
            factor *= 10;
        }
        if (factor == 1000000000 || i + 1 == text.size) {
            multiply_and_add(limbs, factor, group);
            group = 0;
            factor = 1;
        }
    }
    if (bytes_start_with(text, "-")) {
        for (size_t i = 0; i < DECIMAL_LIMBS; i++)
            limbs[i] = ~limbs[i];
        multiply_and_add(limbs, 1, 1);
    }
    uint32_t big[DECIMAL_LIMBS];
    for (size_t i = 0; i < DECIMAL_LIMBS; i++)
        big[i] = htobe32(limbs[DECIMAL_LIMBS - 1 - i]);
    add_trimmed(out, bytes_of(big, sizeof big));
}

static void add_bits(struct buffer *out, const struct column *column, uint64_t bits)
{
    uint64_t little = htole64(bits);
    if (column->length == 1)
        buffer_add_text(out, bits ? "true" : "false");
    else
        add_bytes(out, bytes_of(&little, column->length < 64 ? (column->length + 7) / 8 : 8));
}

static void add_geometry(struct buffer *out, const struct column *column, struct bytes stored)
{
    double x = 0;
    double y = 0;
    buffer_add_char(out, '{');
    if ((!column->declared || bytes_start_with(bytes_of_text(column->declared), "point")) &&
        geometry_point(stored, &x, &y)) {
        buffer_add_text(out, "\"x\":");
        text_add_double(out, x);
        buffer_add_text(out, ",\"y\":");
        text_add_double(out, y);
        buffer_add_char(out, ',');
    }
    struct cursor in = cursor_over(stored);
    uint64_t srid = cursor_uint(&in, GEOMETRY_SRID_SIZE);
    buffer_add_text(out, "\"wkb\":");
    add_bytes(out, cursor_rest(&in));
    buffer_add_text(out, ",\"srid\":");
    if (srid != 0)
        text_add_uint(out, srid);
    buffer_add_text(out, srid != 0 ? "}" : "null}");
}

static bool add_date(struct buffer *out, const struct value *value)
{
    int64_t epoch_us = 0;
    if (!moment_to_epoch_us(&value->moment, &epoch_us)) {
        buffer_add_text(out, "null");
        return false;
    }
    if (value->kind == VALUE_DATE) {
        text_add_int(out, epoch_us / (86400 * SECOND_US));
    } else if (value->kind == VALUE_DATETIME) {
        text_add_int(out, value->moment.fraction_digits > 3 ? epoch_us : epoch_us / MILLISECOND_US);
    } else {
        buffer_add_char(out, '"');
        size_t start = out->size;
        text_add_moment(out, value);
        out->data[start + strlen("2027-01-02")] = 'T';
        buffer_add_text(out, "Z\"");
    }
    return true;
}

void debezium_add_text_value(struct buffer *out, const struct column *column,
                             const struct value *value)
{
    if (value->kind == VALUE_TEXT || value->kind == VALUE_JSON)
        text_add_json_utf8(out, value->bytes);
    else if (value->kind == VALUE_UINT && column->type == COLUMN_BIT)
        add_bits(out, column, value->natural);
    else if (value->kind == VALUE_BINARY && column->type == COLUMN_GEOMETRY)
        add_geometry(out, column, value->bytes);
    else
        format_json_value(out, value);
}

bool debezium_add_value(struct buffer *out, const struct column *column, const struct value *value)
{
    switch (value->kind) {
    case VALUE_INT:
        text_add_int(out, value->integer);
        break;
    case VALUE_DECIMAL:
        (value->bytes.size <= WORD_DIGITS ? add_small_unscaled : add_unscaled)(out, value->bytes);
        break;
    case VALUE_TIME:
        text_add_int(out, moment_duration_us(&value->moment));
        break;
    case VALUE_DATE:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        return add_date(out, value);
    default:
        debezium_add_text_value(out, column, value);
    }
    return true;
}
