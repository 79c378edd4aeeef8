#include "sinks/canal/packet.h"

#include "core/base/clock.h"
#include "core/base/cursor.h"

enum { VERSION = 1, BODY_FIELD = 5 };

enum java_unit { NANOSECONDS, MICROSECONDS, MILLISECONDS, SECONDS, MINUTES, HOURS, DAYS };

static bool is_request(Wire__PacketType type)
{
    return type == WIRE__PACKET_TYPE__SUBSCRIBE || type == WIRE__PACKET_TYPE__UNSUBSCRIBE ||
           type == WIRE__PACKET_TYPE__GET || type == WIRE__PACKET_TYPE__CLIENT_ACK ||
           type == WIRE__PACKET_TYPE__ROLLBACK;
}

static bool parse_contents(struct bytes contents, bool first, struct packet *packet)
{
    Wire__Packet *outer = wire__packet__unpack(nullptr, contents.size, contents.data);
    if (!outer)
        return false;
    packet->type = first ? WIRE__PACKET_TYPE__LOGIN : outer->type;
    if (first)
        packet->login = wire__login__unpack(nullptr, outer->body.len, outer->body.data);
    else if (is_request(packet->type))
        packet->request = wire__request__unpack(nullptr, outer->body.len, outer->body.data);
    wire__packet__free_unpacked(outer, nullptr);
    return packet->login || packet->request || (!first && !is_request(packet->type));
}

enum packet_result packet_parse(struct bytes input, bool first, struct packet *packet,
                                struct fault *fault)
{
    struct cursor in = cursor_over(input);
    size_t size = cursor_uint_big(&in, PACKET_LENGTH_BYTES);
    if (size > PACKET_MOST_BYTES) {
        fault_set(fault, FAULT_USAGE, nullptr,
                  "a frame of %zu bytes is over the limit of %d; this port speaks Canal's protocol",
                  size, PACKET_MOST_BYTES);
        return PACKET_BAD;
    }
    struct bytes contents = cursor_bytes(&in, size);
    if (in.overrun)
        return PACKET_PARTIAL;
    *packet = (struct packet){ .size = PACKET_LENGTH_BYTES + size };
    if (parse_contents(contents, first, packet))
        return PACKET_WHOLE;
    fault_set(fault, FAULT_USAGE, nullptr, "the frame is not a packet of Canal's protocol");
    return PACKET_BAD;
}

void packet_release(struct packet *packet)
{
    wire__login__free_unpacked(packet->login, nullptr);
    wire__request__free_unpacked(packet->request, nullptr);
}

int64_t packet_wait_us(const Wire__Request *get)
{
    static const int64_t units_us[] = {
        [MICROSECONDS] = 1,         [MILLISECONDS] = MILLISECOND_US, [SECONDS] = SECOND_US,
        [MINUTES] = 60 * SECOND_US, [HOURS] = 3600 * SECOND_US,      [DAYS] = 86400 * SECOND_US,
    };
    if (get->timeout <= 0)
        return get->timeout == -1 ? 0 : INT64_MAX;
    if (get->unit == NANOSECONDS)
        return get->timeout / 1000;
    int64_t unit_us = units_us[get->unit > 0 && get->unit <= DAYS ? get->unit : MILLISECONDS];
    return get->timeout > INT64_MAX / unit_us ? INT64_MAX : get->timeout * unit_us;
}

/* `more_bytes` of the body follow. */
static void add_packet(struct buffer *out, Wire__PacketType type, const ProtobufCMessage *body,
                       size_t more_bytes)
{
    Wire__Packet packet = WIRE__PACKET__INIT;
    packet.has_version = packet.has_type = true;
    packet.version = VERSION;
    packet.type = type;
    field_add_message(out, &packet.base);
    size_t size = protobuf_c_message_get_packed_size(body) + more_bytes;
    if (size > 0)
        buffer_commit(out,
                      field_put_length(buffer_reserve(out, FIELD_HEAD_BYTES), BODY_FIELD, size));
    field_add_message(out, body);
}

static void add_frame(struct buffer *out, Wire__PacketType type, const ProtobufCMessage *body,
                      size_t more_bytes)
{
    size_t start = out->size;
    buffer_add(out, &(uint32_t){}, PACKET_LENGTH_BYTES);
    add_packet(out, type, body, more_bytes);
    uint32_t length = htobe32((uint32_t)(out->size - start - PACKET_LENGTH_BYTES + more_bytes));
    memcpy(out->data + start, &length, sizeof length);
}

void packet_add_handshake(struct buffer *out, const uint8_t seed[PACKET_SEED_BYTES])
{
    Wire__Handshake handshake = WIRE__HANDSHAKE__INIT;
    handshake.has_seed = true;
    handshake.seed = field_bytes(bytes_of(seed, PACKET_SEED_BYTES));
    add_frame(out, WIRE__PACKET_TYPE__HANDSHAKE, &handshake.base, 0);
}

void packet_add_ack(struct buffer *out, enum packet_error error, const char *message)
{
    struct arena arena = {};
    Wire__Ack ack = WIRE__ACK__INIT;
    if (error != ERROR_NONE) {
        ack.has_error_code = ack.has_error_message = true;
        ack.error_code = (int32_t)error;
        ack.error_message = field_string(bytes_of_text(message), &arena);
    }
    add_frame(out, WIRE__PACKET_TYPE__ACK, &ack.base, 0);
    arena_release(&arena);
}

static Wire__Messages batch_head(int64_t id)
{
    Wire__Messages messages = WIRE__MESSAGES__INIT;
    messages.has_batch_id = true;
    messages.batch_id = id;
    return messages;
}

void packet_add_batch_head(struct buffer *out, int64_t id, size_t entry_bytes)
{
    Wire__Messages head = batch_head(id);
    add_frame(out, WIRE__PACKET_TYPE__MESSAGES, &head.base, entry_bytes);
}

void packet_add_message_head(struct buffer *out, int64_t id, size_t entry_bytes)
{
    Wire__Messages head = batch_head(id);
    add_packet(out, WIRE__PACKET_TYPE__MESSAGES, &head.base, entry_bytes);
}
