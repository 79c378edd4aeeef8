/* A librdkafka producer and its topics. No fault holds a secret setting. For one thread. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "core/base/map.h"
#include "core/base/url.h"
#include "core/forward/sink.h"

struct kafka_topic {
    rd_kafka_topic_t *handle;
    const char *name;
    int32_t partition_count;
};

/* Zero it and set `on_report` and `context`. It must not move. */
struct kafka_client {
    /* Called from within rd_kafka_poll and rd_kafka_flush, once for each message. */
    void (*on_report)(void *context, const rd_kafka_message_t *report);
    void *context;
    rd_kafka_t *producer;
    const struct sink_options *options;
    char *brokers;
    struct map topics;
    struct fault trouble; /* the last that the library told of */
    bool all_down;        /* since the last message was delivered */
};

/* Waits until a broker answers. Release it even if it fails. */
bool kafka_client_start(struct kafka_client *client, const struct sink_options *options,
                        const struct url *url, struct fault *fault);
void kafka_client_release(struct kafka_client *client);
/* Borrowed until the client is released. A broker that is set to do so creates the topic. */
const struct kafka_topic *kafka_client_topic(struct kafka_client *client, const char *name,
                                             struct fault *fault);
/* Waits for the report of every message. */
bool kafka_client_drain(struct kafka_client *client, struct fault *fault);
/* Fails with that error, of the kind and with the remedy that it calls for. `topic` may be NULL. */
bool kafka_client_fault(const struct kafka_client *client, rd_kafka_resp_err_t error,
                        const char *topic, struct fault *fault);
