/* Messages on their way to Kafka. Each is kept until all have been reported on, because a broker
 * refuses a whole batch for the fault of one message. */
#pragma once

#include "core/base/arena.h"
#include "sinks/kafka/client.h"

struct letter {
    const struct kafka_topic *topic;
    int32_t partition;
    struct bytes key;   /* null when its data is NULL */
    struct bytes value; /* likewise: a tombstone */
    const char *header; /* a name that outlives the outbox, or NULL */
    struct bytes header_value;
};

/* Zeroed, it is ready to be started. It must not move. */
struct outbox {
    struct kafka_client client;
    struct arena arena;
    struct posted *first;
    struct posted *last;
    size_t held_bytes;
    size_t count;
    bool has_failures;
};

/* Release it even if it fails. */
bool outbox_start(struct outbox *outbox, const struct sink_options *options, const struct url *url,
                  struct fault *fault);
/* Copies the letter. `row` names it if it is rejected. */
bool outbox_post(struct outbox *outbox, const struct letter *letter, const struct row *row,
                 struct fault *fault);
/* Waits until each letter is acknowledged, or kept as a dead letter. */
bool outbox_settle(struct outbox *outbox, struct fault *fault);
void outbox_release(struct outbox *outbox);
