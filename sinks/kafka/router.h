/* Which topic and partition a change goes to. */
#pragma once

#include "core/binlog/table_cache.h"
#include "core/format/canal_value.h"
#include "sinks/kafka/canal_rules.h"
#include "sinks/kafka/client.h"

enum partitioning { BY_KEY, BY_TABLE, BY_DATABASE, BY_NUMBER, BY_CANAL_HASH };

struct route {
    const struct kafka_topic *topic;
    int32_t partition_count;
    int32_t partition; /* for a change that is not placed by its values */
    /* BY_CANAL_HASH: what the hashes of these columns are mixed into. */
    uint32_t seed;
    size_t *columns;
    size_t column_count;
};

/* Zeroed, it is ready to be read. */
struct router {
    char *topic;
    enum partitioning partitioning;
    uint64_t number;
    uint64_t partition_count; /* 0: the topic's own */
    bool hashes_database;
    struct canal_rules hash_rules;
    struct canal_rules topic_rules;
    struct canal_rules count_rules;
    struct table_cache routes;
    struct route statement_route;
    struct buffer text;
    struct canal_zone zone;
};

/* Fails with FAULT_USAGE. Release it even then. */
bool router_read(struct router *router, const char *topic, const struct sink_options *options,
                 struct fault *fault);
/* Whether all changes go to one partition of one topic. */
bool router_has_one_route(const struct router *router);
/* Borrowed until the next call. */
const struct route *router_route(struct router *router, struct kafka_client *client,
                                 const struct row *row, struct fault *fault);
/* `key` identifies the row, and is empty when nothing does. */
int32_t router_partition(struct router *router, const struct route *route, const struct row *row,
                         struct bytes key);
/* Adds "topic shop_orders, partition by $pk$", if Canal's rules decide either. */
void router_explain(struct router *router, const char *db, const char *name, struct buffer *out);
void router_release(struct router *router);
