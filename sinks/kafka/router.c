#include "sinks/kafka/router.h"

#include <inttypes.h>
#include <strings.h>

#include "core/base/memory.h"
#include "sinks/template.h"

enum { TOPIC_LIMIT_BYTES = 249 };

static const char topic_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

/* Tables whose names differ only outside ASCII must not share a topic. */
static void add_name(struct buffer *out, const char *name)
{
    for (const char *next = name; *next; next++) {
        if (*next != '.' && strchr(topic_characters, *next))
            buffer_add_char(out, *next);
        else
            buffer_format(out, "_%02x", (uint8_t)*next);
    }
    if (!*name)
        buffer_add_char(out, '_');
}

static const struct template_style style = { .add_name = add_name };

static bool check_topic(struct router *router, struct fault *fault)
{
    if (!template_check(router->topic, &style, fault))
        return false;
    template_expand(&router->text, router->topic, &style,
                    &(struct template_values){ .db = "d", .name = "t" });
    size_t size = router->text.size;
    return (size > 0 && size <= TOPIC_LIMIT_BYTES &&
            strspn(buffer_text(&router->text), topic_characters) == size) ||
           fault_set(fault, FAULT_USAGE,
                     "write kafka://BROKER:9092/TOPIC, with letters, digits and . _ - in the topic",
                     "'%s' is not the name of a topic", router->topic);
}

static bool read_rules(struct canal_rules *rules, const struct sink_options *options,
                       const char *setting, enum canal_rule_shape shape, struct fault *fault)
{
    return canal_rules_add(rules, sink_setting(options, setting, ""), shape, fault) ||
           fault_locate(fault, "--%s", setting);
}

static uint64_t count_of_rule(const struct canal_rule *rule)
{
    char *end = nullptr;
    uint64_t count = rule->argument ? strtoull(rule->argument, &end, 10) : 0;
    return count <= INT32_MAX && end && !*end ? count : 0;
}

static bool read_counts(struct router *router, const struct sink_options *options,
                        struct fault *fault)
{
    if (!read_rules(&router->count_rules, options, "topic-partitions", RULE_THEN_ARGUMENT, fault))
        return false;
    for (size_t i = 0; i < router->count_rules.count; i++)
        if (count_of_rule(&router->count_rules.items[i]) == 0)
            return fault_set(fault, FAULT_USAGE, "write TOPIC:COUNT,TOPIC:COUNT",
                             "--topic-partitions has no count for '%s'",
                             router->count_rules.items[i].text);
    return sink_setting_number(options, "partition-count", 1, INT32_MAX, &router->partition_count,
                               fault);
}

static bool read_partitioning(struct router *router, const struct sink_options *options,
                              struct fault *fault)
{
    static const char *const words[] = { [BY_KEY] = "key",
                                         [BY_TABLE] = "table",
                                         [BY_DATABASE] = "database" };
    const char *word = sink_setting(options, "partition-by", nullptr);
    if (router->hash_rules.count > 0) {
        router->partitioning = BY_CANAL_HASH;
        return !word || fault_set(fault, FAULT_USAGE, "give one of them",
                                  "--partition-by and --partition-hash both choose the partition");
    }
    for (router->partitioning = BY_KEY; router->partitioning < BY_NUMBER; router->partitioning++)
        if (!word || strcasecmp(word, words[router->partitioning]) == 0)
            return true;
    return sink_setting_number(options, "partition-by", 0, INT32_MAX, &router->number, fault) ||
           fault_hint(fault, "give key, table, database, or the number of a partition");
}

static void free_route(void *entry)
{
    free(((struct route *)entry)->columns);
    free(entry);
}

bool router_read(struct router *router, const char *topic, const struct sink_options *options,
                 struct fault *fault)
{
    router->topic = memory_text(topic);
    router->routes.free_entry = free_route;
    router->hashes_database = !sink_setting(options, "no-database-hash", nullptr);
    return check_topic(router, fault) &&
           read_rules(&router->hash_rules, options, "partition-hash", RULE_THEN_ARGUMENT, fault) &&
           read_rules(&router->topic_rules, options, "dynamic-topic", ARGUMENT_THEN_RULE, fault) &&
           read_counts(router, options, fault) && read_partitioning(router, options, fault);
}

bool router_has_one_route(const struct router *router)
{
    return router->partitioning == BY_NUMBER && router->topic_rules.count == 0 &&
           !strchr(router->topic, '{');
}

static void replace_dots(struct buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        text->data[i] = text->data[i] == '.' ? '_' : text->data[i];
}

static const char *topic_of(struct router *router, const struct row *row)
{
    struct buffer *topic = &router->text;
    struct buffer chosen = {};
    topic->size = 0;
    if (canal_rules_add_topic(&router->topic_rules, row->db, row->name, &chosen)) {
        replace_dots(&chosen);
        add_name(topic, buffer_text(&chosen));
    } else {
        template_expand(topic, router->topic, &style,
                        &(struct template_values){ .db = row->db, .name = row->name });
    }
    buffer_release(&chosen);
    if (router->topic_rules.count > 0)
        replace_dots(topic);
    template_shorten(topic, 0, TOPIC_LIMIT_BYTES);
    return buffer_text(topic);
}

static int32_t partition_of_hash(const struct route *route, uint32_t hash)
{
    return (int32_t)(llabs((int32_t)hash) % route->partition_count);
}

static bool names_column(const char *list, const char *name)
{
    for (size_t size = 0; *list; list += size + (list[size] != '\0')) {
        size = strcspn(list, "^");
        if (size == strlen(name) && strncasecmp(list, name, size) == 0)
            return true;
    }
    return false;
}

static const struct canal_rule *hash_rule_of(const struct router *router, const struct row *row)
{
    char *subject = memory_format("%s.%s", row->db, row->name);
    const struct canal_rule *rule = canal_rules_find(&router->hash_rules, subject);
    free(subject);
    return rule;
}

static void apply_hash_rule(const struct router *router, struct route *route, const struct row *row)
{
    const struct table *table = row->table;
    const struct canal_rule *rule = table ? hash_rule_of(router, row) : nullptr;
    if (!rule)
        return;
    if (!rule->argument) {
        route->partition = partition_of_hash(route, canal_hash(bytes_of_text(row->name)));
        return;
    }
    route->seed = router->hashes_database ? canal_hash(bytes_of_text(row->db)) : 0;
    route->columns = memory_new(table->column_count, sizeof *route->columns);
    bool by_key = strcasecmp(rule->argument, "$pk$") == 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (by_key ? table_is_key(table, i) : names_column(rule->argument, table->columns[i].name))
            route->columns[route->column_count++] = i;
}

static bool count_partitions(const struct router *router, struct route *route, struct fault *fault)
{
    const struct kafka_topic *topic = route->topic;
    const struct canal_rule *rule = canal_rules_find(&router->count_rules, topic->name);
    uint64_t count = rule ? count_of_rule(rule) : router->partition_count;
    uint64_t needed = router->partitioning == BY_NUMBER ? router->number + 1 : count;
    route->partition_count = count > 0 ? (int32_t)count : topic->partition_count;
    return needed <= (uint64_t)topic->partition_count ||
           fault_set(fault, FAULT_CONFIG, "add partitions to it, or ask for fewer",
                     "topic %s has %d partitions, and the options need %" PRIu64, topic->name,
                     topic->partition_count, needed);
}

static bool plan_route(struct router *router, struct kafka_client *client, const struct row *row,
                       struct route *route, struct fault *fault)
{
    *route = (struct route){ .topic = kafka_client_topic(client, topic_of(router, row), fault) };
    if (!route->topic || !count_partitions(router, route, fault))
        return false;
    if (router->partitioning == BY_CANAL_HASH)
        apply_hash_rule(router, route, row);
    else if (router->partitioning == BY_NUMBER)
        route->partition = (int32_t)router->number;
    else
        route->partition = partition_of_hash(
            route,
            canal_hash(bytes_of_text(router->partitioning == BY_DATABASE ? row->db : row->name)));
    return true;
}

const struct route *router_route(struct router *router, struct kafka_client *client,
                                 const struct row *row, struct fault *fault)
{
    struct route *route = &router->statement_route;
    if (!row->table)
        return plan_route(router, client, row, route, fault) ? route : nullptr;
    if ((route = table_cache_get(&router->routes, row->table)))
        return route;
    route = memory_new(1, sizeof *route);
    if (!plan_route(router, client, row, route, fault)) {
        free(route);
        return nullptr;
    }
    table_cache_put(&router->routes, row->table, route);
    return route;
}

int32_t router_partition(struct router *router, const struct route *route, const struct row *row,
                         struct bytes key)
{
    if (router->partitioning == BY_KEY && key.size > 0)
        return rd_kafka_msg_partitioner_murmur2(route->topic->handle, key.data, key.size,
                                                route->partition_count, nullptr, nullptr);
    if (!route->columns)
        return route->partition;
    uint32_t hash = route->seed;
    for (size_t i = 0; i < route->column_count; i++) {
        router->text.size = 0;
        canal_add_value(&router->text, &router->zone, &row->table->columns[route->columns[i]],
                        row_value(row, route->columns[i]));
        hash ^= canal_hash(buffer_bytes(&router->text));
    }
    return partition_of_hash(route, hash);
}

void router_explain(struct router *router, const char *db, const char *name, struct buffer *out)
{
    const struct row row = { .db = db, .name = name };
    const struct canal_rule *rule = hash_rule_of(router, &row);
    if (router->topic_rules.count > 0 || router->hash_rules.count > 0)
        buffer_format(out, "topic %s", topic_of(router, &row));
    if (rule)
        buffer_format(out, ", partition by %s", rule->argument ? rule->argument : "table");
    else if (router->hash_rules.count > 0)
        buffer_add_text(out, ", partition 0");
}

void router_release(struct router *router)
{
    free(router->topic);
    canal_rules_release(&router->hash_rules);
    canal_rules_release(&router->topic_rules);
    canal_rules_release(&router->count_rules);
    table_cache_release(&router->routes);
    buffer_release(&router->text);
}
