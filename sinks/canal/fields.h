/* Writing protobuf. A message may be written in pieces, so protobuf-c packs what is rare or fixed,
 * and what comes with every value is added to that directly. */
#pragma once

#include "core/base/buffer.h"
#include "core/binlog/utf8.h"
#include "sinks/canal/canal.pb-c.h"

enum { FIELD_HEAD_BYTES = 11 }; /* the most for a tag, of a field below 16, and a number */

static inline uint8_t *field_put(uint8_t *to, unsigned tag, uint64_t number)
{
    *to++ = (uint8_t)tag;
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

static inline uint8_t *field_put_number(uint8_t *to, unsigned field, int64_t number)
{
    return field_put(to, field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT, (uint64_t)number);
}

/* Starts a field of that many bytes. */
static inline uint8_t *field_put_length(uint8_t *to, unsigned field, size_t size)
{
    return field_put(to, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size);
}

static inline void field_add_message(struct buffer *out, const ProtobufCMessage *message)
{
    uint8_t *to = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    buffer_commit(out, to + protobuf_c_message_pack(message, to));
}

static inline ProtobufCBinaryData field_bytes(struct bytes bytes)
{
    return (ProtobufCBinaryData){ .len = bytes.size, .data = (uint8_t *)bytes.data };
}

/* Java drops the whole batch if one string is not UTF-8. */
static inline ProtobufCBinaryData field_string(struct bytes text, struct arena *arena)
{
    return field_bytes(utf8_repair(text, arena));
}
