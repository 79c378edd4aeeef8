#include "sinks/mongodb/datum.h"

#include "core/base/clock.h"
#include "core/base/cursor.h"
#include "core/binlog/value_text.h"
#include "sinks/mongodb/decimal128.h"
#include "sinks/mongodb/structure.h"

bool datum_is_wide(const struct column *column)
{
    switch (column->type) {
    case COLUMN_TINYINT:
    case COLUMN_SMALLINT:
    case COLUMN_MEDIUMINT:
    case COLUMN_YEAR:
    case COLUMN_ENUM:
        return false;
    case COLUMN_INT:
        return column->sign == SIGN_UNSIGNED;
    case COLUMN_BIT:
        return column->length > 31;
    default:
        return true;
    }
}

static bson_type_t encode_integer(struct buffer *out, int64_t number, bool wide)
{
    if (wide || number != (int32_t)number) {
        encode_int64(out, number);
        return BSON_TYPE_INT64;
    }
    encode_int32(out, (int32_t)number);
    return BSON_TYPE_INT32;
}

static bson_type_t encode_natural(struct buffer *out, uint64_t number, bool wide)
{
    const int64_t exponent_zero = INT64_C(0x3040000000000000);
    if (number <= INT64_MAX)
        return encode_integer(out, (int64_t)number, wide);
    encode_int64(out, (int64_t)number);
    encode_int64(out, exponent_zero);
    return BSON_TYPE_DECIMAL128;
}

/* Year 0 is left out because most drivers fail on the whole document that has it. */
static bson_type_t encode_date(struct buffer *out, const struct moment *moment, bool *exact)
{
    int64_t epoch_us;
    if (moment->year == 0 || !moment_to_epoch_us(moment, &epoch_us)) {
        *exact = false;
        return BSON_TYPE_NULL;
    }
    int64_t lost_us = moment->microsecond % MILLISECOND_US;
    *exact &= lost_us == 0;
    encode_int64(out, (epoch_us - lost_us) / MILLISECOND_US);
    return BSON_TYPE_DATE_TIME;
}

static bson_type_t encode_vector(struct buffer *out, struct bytes floats)
{
    size_t start = encode_open(out);
    struct cursor in = cursor_over(floats);
    for (uint32_t i = 0; in.left >= sizeof(float); i++) {
        uint32_t bits = (uint32_t)cursor_uint(&in, sizeof bits);
        float number;
        memcpy(&number, &bits, sizeof number);
        encode_item(out, BSON_TYPE_DOUBLE, i);
        encode_double(out, number);
    }
    encode_close(out, start);
    return BSON_TYPE_ARRAY;
}

bson_type_t datum_encode_text(struct buffer *out, const struct value *value)
{
    size_t start = encode_open(out);
    text_add_value(out, value);
    buffer_add_char(out, 0);
    encode_length_at(out, start, out->size - start - sizeof(int32_t));
    return BSON_TYPE_UTF8;
}

bson_type_t datum_encode(struct buffer *out, const struct value *value, bool wide, bool *exact)
{
    switch (value->kind) {
    case VALUE_INT:
        return encode_integer(out, value->integer, wide);
    case VALUE_UINT:
        return encode_natural(out, value->natural, wide);
    case VALUE_FLOAT:
    case VALUE_DOUBLE:
        encode_double(out, value->kind == VALUE_FLOAT ? value->single : value->real);
        return BSON_TYPE_DOUBLE;
    case VALUE_DECIMAL:
        *exact &= decimal128_encode(out, value->bytes);
        return BSON_TYPE_DECIMAL128;
    case VALUE_DATE:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        return encode_date(out, &value->moment, exact);
    case VALUE_TIME:
        return datum_encode_text(out, value);
    case VALUE_TEXT:
    case VALUE_ENUM:
    case VALUE_SET:
        encode_string(out, value->bytes);
        return BSON_TYPE_UTF8;
    case VALUE_BINARY:
        encode_binary(out, value->bytes);
        return BSON_TYPE_BINARY;
    case VALUE_JSON:
        return structure_encode(out, value->bytes, exact);
    case VALUE_VECTOR:
        return encode_vector(out, value->bytes);
    case VALUE_SIGNLESS:
        *exact = false;
        break;
    case VALUE_ABSENT:
    case VALUE_NULL:
        break;
    }
    return BSON_TYPE_NULL;
}

bson_type_t datum_encode_key(struct buffer *out, const struct value *value, bool wide)
{
    if (value->kind == VALUE_TEXT && value->stored) {
        encode_binary(out, *value->stored);
        return BSON_TYPE_BINARY;
    }
    if (value_hides_member(value))
        return encode_natural(out, value->natural, false);
    size_t start = out->size;
    bool exact = true;
    bson_type_t type = datum_encode(out, value, wide, &exact);
    if (exact)
        return type;
    out->size = start;
    return datum_encode_text(out, value);
}

void datum_add_canonical(struct buffer *out, const bson_iter_t *value)
{
    bson_iter_t inner;
    if (BSON_ITER_HOLDS_INT(value)) {
        buffer_add_char(out, BSON_TYPE_INT64);
        encode_int64(out, bson_iter_as_int64(value));
    } else if (BSON_ITER_HOLDS_DOCUMENT(value) && bson_iter_recurse(value, &inner)) {
        buffer_add_char(out, BSON_TYPE_DOCUMENT);
        while (bson_iter_next(&inner)) {
            datum_add_canonical(out, &inner);
            buffer_add(out, bson_iter_key(&inner), bson_iter_key_len(&inner) + 1);
        }
        buffer_add_char(out, 0);
    } else {
        buffer_add_char(out, (char)bson_iter_type(value));
        buffer_add_bytes(out, encoded_value(value));
    }
}

void datum_add_canonical_element(struct buffer *out, struct bytes element)
{
    bson_t document;
    bson_iter_t value;
    encoded_wrap(&document, element);
    if (bson_iter_init(&value, &document) && bson_iter_next(&value))
        datum_add_canonical(out, &value);
    bson_destroy(&document);
}
