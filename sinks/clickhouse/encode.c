#include "sinks/clickhouse/encode.h"

#include <float.h>
#include <math.h>
#include <stdckdint.h>

#include "core/base/clock.h"
#include "core/binlog/value_text.h"
#include "sinks/clickhouse/row_binary.h"
#include "sinks/clickhouse/zone.h"

enum { DAY_S = 86400, WIDE_LIMBS = 8, UUID_TEXT_SIZE = 36 };

static const uint32_t powers_of_ten[] = { 1,      10,      100,      1000,      10000,
                                          100000, 1000000, 10000000, 100000000, 1000000000 };

/* A DECIMAL's text, without the zeros that add nothing. */
struct numeral {
    bool negative;
    struct bytes whole;
    struct bytes fraction;
};

static struct numeral read_numeral(struct bytes text)
{
    struct numeral numeral = { .negative = text.size && text.data[0] == '-' };
    const uint8_t *start = text.data + numeral.negative;
    const uint8_t *end = text.data + text.size;
    while (start < end && *start == '0')
        start++;
    const uint8_t *point = start;
    while (point < end && *point != '.')
        point++;
    const uint8_t *fraction = point + (point < end);
    while (end > fraction && end[-1] == '0')
        end--;
    numeral.whole = bytes_of(start, (size_t)(point - start));
    numeral.fraction = bytes_of(fraction, (size_t)(end - fraction));
    return numeral;
}

static unsigned digit_at(const struct numeral *numeral, size_t index)
{
    if (index < numeral->whole.size)
        return numeral->whole.data[index] - '0';
    index -= numeral->whole.size;
    return index < numeral->fraction.size ? numeral->fraction.data[index] - '0' : 0;
}

/* Its first `count` digits as an integer in two's complement. */
static void add_digits(struct buffer *out, const struct numeral *numeral, size_t count, size_t size)
{
    if (size <= sizeof(uint64_t)) {
        uint64_t number = 0;
        for (size_t i = 0; i < count; i++)
            number = number * 10 + digit_at(numeral, i);
        add_number(out, numeral->negative ? -number : number, size);
        return;
    }
    uint32_t limbs[WIDE_LIMBS] = {};
    for (size_t i = 0; i < count; i++) {
        uint64_t carry = digit_at(numeral, i);
        for (size_t k = 0; k < WIDE_LIMBS; k++, carry >>= 32)
            limbs[k] = (uint32_t)(carry += (uint64_t)limbs[k] * 10);
    }
    uint64_t carry = numeral->negative;
    for (size_t k = 0; k < WIDE_LIMBS && k < size / sizeof *limbs; k++, carry >>= 32)
        add_number(out, carry += numeral->negative ? ~limbs[k] : limbs[k], sizeof *limbs);
}

static bool is_integer(const struct value *value)
{
    return value->kind == VALUE_INT || value->kind == VALUE_UINT;
}

static bool encode_decimal(struct buffer *out, const struct type *type, const struct value *value)
{
    struct buffer text = {};
    if (is_integer(value))
        text_add_value(&text, value);
    else if (value->kind != VALUE_DECIMAL)
        return false;
    struct numeral numeral = read_numeral(text.size ? buffer_bytes(&text) : value->bytes);
    bool fits =
        numeral.whole.size + type->scale <= type->digits && numeral.fraction.size <= type->scale;
    if (fits)
        add_digits(out, &numeral, numeral.whole.size + type->scale, type->size);
    if (text.data)
        buffer_release(&text);
    return fits;
}

static bool add_integer(struct buffer *out, const struct type *type, uint64_t number, bool negative)
{
    size_t bits = 8 * type->size - type->is_signed;
    if ((negative && !type->is_signed) || (bits < 64 && (negative ? ~number : number) >> bits))
        return false;
    add_number(out, number, type->size < sizeof number ? type->size : sizeof number);
    for (size_t done = sizeof number; done < type->size; done += sizeof number)
        add_number(out, negative ? UINT64_MAX : 0, sizeof number);
    return true;
}

static bool encode_integer(struct buffer *out, const struct type *type, const struct value *value)
{
    if (is_integer(value))
        return add_integer(out, type, value->natural,
                           value->kind == VALUE_INT && value->integer < 0);
    if (value->kind != VALUE_DECIMAL)
        return false;
    struct numeral numeral = read_numeral(value->bytes);
    uint64_t number = 0;
    for (size_t i = 0; i < numeral.whole.size; i++)
        if (ckd_mul(&number, number, 10) || ckd_add(&number, number, digit_at(&numeral, i)))
            return false;
    bool negative = numeral.negative && number;
    return !numeral.fraction.size && (!negative || number - 1 <= INT64_MAX) &&
           add_integer(out, type, negative ? -number : number, negative);
}

/* A float that is read from so few digits prints as those digits again. */
static bool read_short_decimal(struct bytes text, bool single, double *number)
{
    struct numeral numeral = read_numeral(text);
    size_t count = numeral.whole.size + numeral.fraction.size;
    if (count > (single ? FLT_DIG : DBL_DIG))
        return false;
    double divisor = 1;
    *number = 0;
    for (size_t i = 0; i < count; i++) {
        *number = *number * 10 + digit_at(&numeral, i);
        divisor *= i < numeral.whole.size ? 1 : 10;
    }
    *number /= numeral.negative ? -divisor : divisor;
    if (single)
        *number = (float)*number;
    return true;
}

static bool encode_float(struct buffer *out, const struct type *type, const struct value *value)
{
    bool single = type->size == sizeof(float);
    double number = 0;
    if (value->kind == VALUE_DOUBLE || value->kind == VALUE_FLOAT) {
        number = value->kind == VALUE_DOUBLE ? value->real : value->single;
    } else if (is_integer(value)) {
        number = value->kind == VALUE_INT ? (double)value->integer : (double)value->natural;
        if (fabs(number) >= 0x1p53)
            return false;
    } else if (value->kind != VALUE_DECIMAL || !read_short_decimal(value->bytes, single, &number)) {
        return false;
    }
    union {
        float single;
        double real;
        uint32_t single_bits;
        uint64_t bits;
    } both = { .real = number };
    if (single && fabs(number) > FLT_MAX)
        return false;
    if (single)
        both.single = (float)number;
    add_number(out, single ? both.single_bits : both.bits, type->size);
    return !single || both.single == number;
}

static bool encode_time(struct buffer *out, const struct type *type, const struct value *value)
{
    int64_t epoch_us = 0;
    if ((value->kind != VALUE_DATE && value->kind != VALUE_DATETIME &&
         value->kind != VALUE_TIMESTAMP) ||
        !moment_to_epoch_us(&value->moment, &epoch_us))
        return false;
    uint32_t microsecond = value->moment.microsecond;
    int64_t seconds = (epoch_us - microsecond) / SECOND_US;
    if ((type->zone && value->kind != VALUE_TIMESTAMP && !zone_to_instant(type->zone, &seconds)) ||
        seconds < type->first_s || seconds > type->last_s)
        return false;
    if (type->family == FAMILY_DATE) {
        add_number(out, (uint64_t)(seconds / DAY_S), type->size);
        return seconds % DAY_S == 0 && microsecond == 0;
    }
    uint64_t per_second = powers_of_ten[type->scale % 10];
    uint64_t fraction = microsecond * per_second;
    add_number(out, (uint64_t)seconds * per_second + fraction / SECOND_US, type->size);
    return fraction % SECOND_US == 0;
}

static bool has_text(const struct value *value)
{
    return value->kind >= VALUE_DECIMAL && value->kind != VALUE_VECTOR &&
           (value->kind < VALUE_DATE || value->kind > VALUE_TIMESTAMP);
}

static bool encode_string(struct buffer *out, const struct value *value)
{
    if (has_text(value)) {
        add_string(out, value->bytes);
        return true;
    }
    struct buffer text = {};
    text_add_value(&text, value);
    add_string(out, buffer_bytes(&text));
    buffer_release(&text);
    return true;
}

static bool encode_enum(struct buffer *out, const struct type *type, struct bytes text)
{
    for (size_t i = 0; i < type->label_count; i++) {
        if (bytes_equal(type->labels[i].text, text)) {
            add_number(out, (uint64_t)type->labels[i].number, type->size);
            return true;
        }
    }
    return false;
}

/* Only the spelling that ClickHouse prints. */
static bool encode_uuid(struct buffer *out, struct bytes text)
{
    static const char hex[] = "0123456789abcdef";
    uint64_t half = 0;
    size_t digits = 0;
    for (size_t i = 0; text.size == UUID_TEXT_SIZE && i < text.size; i++) {
        bool is_dash = i == 8 || i == 13 || i == 18 || i == 23;
        const char *digit = text.data[i] ? strchr(hex, text.data[i]) : nullptr;
        if (is_dash ? text.data[i] != '-' : !digit)
            return false;
        if (is_dash)
            continue;
        half = half << 4 | (uint64_t)(digit - hex);
        if (++digits % 16 == 0)
            add_number(out, half, sizeof half);
    }
    return digits > 0;
}

bool put_value(struct buffer *out, const struct type *type, const struct value *value)
{
    if (value->kind <= VALUE_NULL) {
        put_blank(out, type);
        return value->kind == VALUE_NULL && (type->nullable || type->family == FAMILY_FLOATS);
    }
    if (type->nullable)
        buffer_add_char(out, 0);
    switch (type->family) {
    case FAMILY_STRING:
        return encode_string(out, value);
    case FAMILY_INTEGER:
        return encode_integer(out, type, value);
    case FAMILY_BOOL:
        return is_integer(value) && value->natural <= 1 && encode_integer(out, type, value);
    case FAMILY_FLOAT:
        return encode_float(out, type, value);
    case FAMILY_DECIMAL:
        return encode_decimal(out, type, value);
    case FAMILY_DATE:
    case FAMILY_DATETIME:
        return encode_time(out, type, value);
    case FAMILY_ENUM:
        return has_text(value) && encode_enum(out, type, value->bytes);
    case FAMILY_UUID:
        return value->kind == VALUE_TEXT && encode_uuid(out, value->bytes);
    case FAMILY_FIXED_STRING:
        if (!has_text(value) || value->bytes.size != type->size)
            return false;
        buffer_add_bytes(out, value->bytes);
        return true;
    case FAMILY_FLOATS:
        if (value->kind != VALUE_VECTOR || value->bytes.size % sizeof(float))
            return false;
        add_size(out, value->bytes.size / sizeof(float));
        buffer_add_bytes(out, value->bytes);
        return true;
    default:
        return false;
    }
}

void put_blank(struct buffer *out, const struct type *type)
{
    if (type->nullable) {
        buffer_add_char(out, 1);
    } else if (type->family == FAMILY_ENUM) {
        add_number(out, (uint64_t)type->labels[0].number, type->size);
    } else {
        size_t size = type->size ? type->size : 1;
        memset(buffer_reserve(out, size), 0, size);
        out->size += size;
    }
}

void skip_value(struct cursor *in, const struct type *type)
{
    if (type->nullable && cursor_byte(in))
        return;
    if (type->family == FAMILY_FLOATS)
        cursor_skip(in, read_size(in) * sizeof(float));
    else
        cursor_skip(in, type->size ? type->size : read_size(in));
}
