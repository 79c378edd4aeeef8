/* The connections to one MongoDB deployment, and what makes their writes durable.
 *
 * Writes wait for the primary alone, and destination_flush then makes one journaled, majority
 * write. That covers all before it if the same process has been primary throughout, which is
 * checked. Behind mongos there are many primaries, so there each write waits for its majority. */
#pragma once

#include "sinks/mongodb/client.h"
#include "sinks/mongodb/document.h"
#include "sinks/mongodb/escape.h"

#define FLUSH_RECORDS "flushes"
#define HEARTBEAT_RECORDS "heartbeats"

enum { CONNECTION_COUNT = 3, CLIENT_COUNT = CONNECTION_COUNT + 1 };

struct destination {
    struct sink sink;
    const struct sink_options *options;
    struct client *client;
    struct client *clients[CONNECTION_COUNT]; /* share a large batch; the first is `client` */
    struct client *patient;
    bson_t *hello; /* the primary's, at the start */
    bool sharded;
    bool replicated; /* a replica set, not behind mongos */
    struct encoder encoder;
    struct fence *fence;         /* NULL without a lease */
    struct databases *databases; /* see databases.h */
    struct change_log *log;      /* NULL for a mirror */
};

static inline struct destination *destination_of(struct sink *sink)
{
    return (struct destination *)sink;
}

/* For an index below CLIENT_COUNT: `clients`, and then `patient`. */
static inline struct client **destination_client_at(struct destination *destination, size_t index)
{
    return index < CONNECTION_COUNT ? &destination->clients[index] : &destination->patient;
}

/* Disconnect even if connecting fails. */
bool destination_connect(struct destination *destination, struct fault *fault);
void destination_disconnect(struct destination *destination);
/* Fails with FAULT_RETRY if the reply to a write is from another primary than the first. */
bool destination_check_reply(const struct destination *destination, const bson_t *reply,
                             struct fault *fault);
bool destination_flush(struct destination *destination, struct fault *fault);
/* Sets `fields`, which it frees, in the forward's document in rowtap.heartbeats. */
bool destination_report(struct destination *destination, bson_t *fields, struct fault *fault);
/* A JSON object as a new document, and back. */
bson_t *record_from_json(const json_t *object);
json_t *record_to_json(const bson_t *record);
