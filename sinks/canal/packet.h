/* The frames of Canal's protocol, from and to bytes. No I/O. */
#pragma once

#include "core/base/fault.h"
#include "sinks/canal/fields.h"

enum { PACKET_LENGTH_BYTES = 4, PACKET_MOST_BYTES = 128 << 10, PACKET_SEED_BYTES = 8 };

enum { PACKET_NO_BATCH = -1 };

enum packet_error { ERROR_NONE, ERROR_REFUSED = 400, ERROR_NO_IDENTITY, ERROR_NO_BATCH_ID };

/* What a client sent. At most one of the pointers is set, and none for a type that is unknown. */
struct packet {
    size_t size; /* of the frame */
    Wire__PacketType type;
    Wire__Login *login;
    Wire__Request *request;
};

enum packet_result { PACKET_PARTIAL, PACKET_WHOLE, PACKET_BAD };

/* Reads the frame that `input` starts with. As in Canal, a connection's `first` is a login whatever
 * its type. Only PACKET_WHOLE leaves something to release. */
enum packet_result packet_parse(struct bytes input, bool first, struct packet *packet,
                                struct fault *fault);
void packet_release(struct packet *packet);
/* How long a get waits for a full batch: INT64_MAX is for ever. */
int64_t packet_wait_us(const Wire__Request *get);

void packet_add_handshake(struct buffer *out, const uint8_t seed[PACKET_SEED_BYTES]);
/* `message` is NULL with ERROR_NONE. */
void packet_add_ack(struct buffer *out, enum packet_error error, const char *message);
/* All of a batch but its entries, which must follow. */
void packet_add_batch_head(struct buffer *out, int64_t id, size_t entry_bytes);
/* The same without the frame's length, for Kafka. */
void packet_add_message_head(struct buffer *out, int64_t id, size_t entry_bytes);
