/* Writes BSON straight into a buffer. An element's type comes before its name but is often known
 * only once its value is written, so value writers return the type and encode_settle stores it. */
#pragma once

#include <bson/bson.h>
#include <endian.h>

#include "core/base/buffer.h"

static inline void encode_int32(struct buffer *out, int32_t number)
{
    uint32_t little = htole32((uint32_t)number);
    buffer_add(out, &little, sizeof little);
}

static inline void encode_int64(struct buffer *out, int64_t number)
{
    uint64_t little = htole64((uint64_t)number);
    buffer_add(out, &little, sizeof little);
}

static inline void encode_double(struct buffer *out, double number)
{
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    encode_int64(out, bits);
}

static inline void encode_string(struct buffer *out, struct bytes text)
{
    encode_int32(out, (int32_t)(text.size + 1));
    buffer_add_bytes(out, text);
    buffer_add_char(out, 0);
}

static inline void encode_binary(struct buffer *out, struct bytes bytes)
{
    encode_int32(out, (int32_t)bytes.size);
    buffer_add_char(out, BSON_SUBTYPE_BINARY);
    buffer_add_bytes(out, bytes);
}

/* Starts an element; its value follows. Returns its place, for encode_settle. */
static inline size_t encode_element(struct buffer *out, bson_type_t type, struct bytes name)
{
    size_t place = out->size;
    uint8_t *next = buffer_reserve(out, name.size + 2);
    next[0] = (uint8_t)type;
    memcpy(next + 1, name.data, name.size);
    next[name.size + 1] = 0;
    out->size += name.size + 2;
    return place;
}

static inline size_t encode_named(struct buffer *out, bson_type_t type, const char *name)
{
    return encode_element(out, type, bytes_of_text(name));
}

/* Starts an element of an array. */
static inline size_t encode_item(struct buffer *out, bson_type_t type, uint32_t index)
{
    char digits[16];
    const char *name;
    size_t size = bson_uint32_to_string(index, &name, digits, sizeof digits);
    return encode_element(out, type, bytes_of(name, size));
}

static inline void encode_settle(struct buffer *out, size_t element, bson_type_t type)
{
    out->data[element] = (uint8_t)type;
}

/* Starts a document or an array. Returns its place, for encode_close. */
static inline size_t encode_open(struct buffer *out)
{
    encode_int32(out, 0);
    return out->size - sizeof(int32_t);
}

static inline size_t encode_open_named(struct buffer *out, const char *name)
{
    encode_named(out, BSON_TYPE_DOCUMENT, name);
    return encode_open(out);
}

static inline void encode_length_at(struct buffer *out, size_t place, size_t length)
{
    uint32_t little = htole32((uint32_t)length);
    memcpy(out->data + place, &little, sizeof little);
}

static inline void encode_close(struct buffer *out, size_t start)
{
    buffer_add_char(out, 0);
    encode_length_at(out, start, out->size - start);
}

static inline void encode_text_field(struct buffer *out, const char *name, struct bytes text)
{
    encode_named(out, BSON_TYPE_UTF8, name);
    encode_string(out, text);
}

static inline void encode_int64_field(struct buffer *out, const char *name, int64_t number)
{
    encode_named(out, BSON_TYPE_INT64, name);
    encode_int64(out, number);
}

static inline void encode_bool_field(struct buffer *out, const char *name, bool truth)
{
    encode_named(out, BSON_TYPE_BOOL, name);
    buffer_add_char(out, truth ? 1 : 0);
}

static inline struct bytes encoded_bytes(const bson_t *document)
{
    return bytes_of(bson_get_data(document), document->len);
}

/* The whole element that `iterator` is at: its type, name and value. */
static inline struct bytes encoded_element(const bson_iter_t *iterator)
{
    return bytes_of(iterator->raw + iterator->off, iterator->next_off - iterator->off);
}

static inline struct bytes encoded_value(const bson_iter_t *iterator)
{
    return bytes_after(encoded_element(iterator), bson_iter_key_len(iterator) + 2);
}

/* Initialises `document` with just that element. The caller destroys it. */
static inline void encoded_wrap(bson_t *document, struct bytes element)
{
    uint32_t size = (uint32_t)element.size + 5;
    uint32_t little = htole32(size);
    bson_init(document);
    uint8_t *data = bson_reserve_buffer(document, size);
    memcpy(data, &little, sizeof little);
    memcpy(data + sizeof little, element.data, element.size);
    data[size - 1] = 0;
}
