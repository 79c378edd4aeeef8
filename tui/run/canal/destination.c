/* Canal's tcp and kafka modes, as a destination with its settings. */
#include <inttypes.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/url.h"
#include "sinks/canal/canal.h"
#include "sinks/canal/message.h"
#include "tui/run/canal/instance.h"

#define CLIENT_PORT "11111"
#define METRICS_PORT "11112"
#define JAAS_BLANKS " \t\r\n"

enum { BUFFER_UNITS = 16384, BUFFER_UNIT_BYTES = 1024 };

static const char *encoded(struct instance *instance, const char *text)
{
    struct buffer *out = arena_draft(&instance->arena);
    url_add_encoded(out, bytes_of_text(text), "");
    return arena_text(&instance->arena, buffer_text(out));
}

/* As it stands in a URL; empty when not given. */
static const char *read_host(struct instance *instance)
{
    const char *host = instance_word(instance, "canal.ip");
    if (host && strchr(host, ':') && *host != '[')
        return instance_format(instance, "[%s]", host);
    return host ? host : "";
}

static void read_transaction_filter(struct instance *instance)
{
    if (instance_flag(instance, INSTANCE_KEY("filter.transaction.entry"), false))
        instance_add(instance, "canal-no-transactions", nullptr);
}

static uint64_t read_factor(struct instance *instance, const char *key, uint64_t otherwise)
{
    const char *digits = instance_number(instance, key, INT32_MAX);
    uint64_t number = digits ? strtoull(digits, nullptr, 10) : 0;
    return number > 0 ? number : otherwise;
}

static void read_buffer_size(struct instance *instance)
{
    uint64_t bytes = read_factor(instance, INSTANCE_KEY("memory.buffer.size"), BUFFER_UNITS);
    bytes *= read_factor(instance, INSTANCE_KEY("memory.buffer.memunit"), BUFFER_UNIT_BYTES);
    instance_add(
        instance, "canal-buffer",
        instance_format(instance, "%" PRIu64,
                        bytes < CANAL_MOST_BUFFER_BYTES ? bytes : CANAL_MOST_BUFFER_BYTES));
}

static void read_tcp(struct instance *instance, const char *client_filter)
{
    const char *host = read_host(instance);
    const char *port = instance_number(instance, "canal.port", UINT16_MAX);
    const char *hash = instance_word(instance, "canal.passwd");
    if (hash)
        instance_add(instance, "canal-password-hash", hash + (*hash == '*'));
    const char *user = instance_word(instance, "canal.user");
    if (user && !hash)
        instance_refuse(instance, "set canal.passwd too", "a user needs a password");
    instance_add(instance, "to",
                 instance_format(instance, "canal://%s%s%s:%s/%s",
                                 user ? encoded(instance, user) : "", user ? "@" : "", host,
                                 port ? port : CLIENT_PORT, encoded(instance, instance->name)));
    if (!*host && !hash)
        config_note(instance->config, NOTICE_WARNING,
                    "only clients on this machine can connect; for others, set canal.passwd, or "
                    "canal.ip = 0.0.0.0");
    const char *mode = instance_word(instance, INSTANCE_KEY("memory.batch.mode"));
    if (mode && strcasecmp(mode, "ITEMSIZE") == 0)
        instance_add(instance, "canal-batch", "entries");
    read_buffer_size(instance);
    read_transaction_filter(instance);
    if (instance_flag(instance, INSTANCE_KEY("get.ddl.isolation"), false))
        instance_add(instance, "canal-ddl-alone", nullptr);
    if (!client_filter)
        return;
    instance_add(instance, "canal-filter", client_filter);
    config_note(instance->config, NOTICE_INFO,
                "%s: the client's filter in meta.dat, %s, can only narrow filter.regex",
                instance->name, client_filter);
}

/* Java's client allows blanks, and PLAINTEXT:// before each. */
static const char *read_brokers(struct instance *instance)
{
    const char *list = instance_word(
        instance, instance_either(instance, "canal.mq.servers", "kafka.bootstrap.servers"));
    if (!list)
        instance_refuse(instance, "set kafka.bootstrap.servers", "no broker is named");
    char *copy = memory_text(list);
    struct buffer *out = arena_draft(&instance->arena);
    for (char *rest = copy; rest;) {
        const char *broker = strsep(&rest, ", \t");
        const char *scheme_end = strstr(broker, "://");
        if (*broker)
            buffer_format(out, "%s%s", out->size ? "," : "", scheme_end ? scheme_end + 3 : broker);
    }
    free(copy);
    return arena_text(&instance->arena, buffer_text(out));
}

static void add_property(struct instance *instance, const char *name, const char *value)
{
    if (value)
        instance_add(instance, "property", instance_format(instance, "%s=%s", name, value));
}

/* Of "value", 'value' or a bare one. Moves past it. */
static const char *take_jaas_value(struct instance *instance, const char **next)
{
    *next += strspn(*next, JAAS_BLANKS);
    const char *stops = **next == '"' ? "\"" : **next == '\'' ? "'" : JAAS_BLANKS ";";
    *next += **next == '"' || **next == '\'';
    struct buffer *out = arena_draft(&instance->arena);
    for (; **next && !strchr(stops, **next); ++*next) {
        *next += **next == '\\' && (*next)[1];
        buffer_add_char(out, **next);
    }
    return arena_text(&instance->arena, buffer_text(out));
}

/* The value of name="value" in a JAAS entry, or NULL. Canal's sample has a literal \n right before
 * a name, so only its end is looked for. */
static const char *jaas_option(struct instance *instance, const char *entry, const char *name)
{
    for (const char *next = entry; (next = strchr(next, '='));) {
        const char *end = next++;
        while (end > entry && strchr(JAAS_BLANKS, end[-1]))
            end--;
        const char *value = take_jaas_value(instance, &next);
        size_t size = strlen(name);
        if ((size_t)(end - entry) >= size && strncmp(end - size, name, size) == 0)
            return value;
    }
    return nullptr;
}

/* Those that mean the same to librdkafka. What is left tunes Java's producer, or weakens it. */
static void read_producer(struct instance *instance)
{
    static const char *const alike[] = {
        "kafka.client.id",      "kafka.enable.idempotence",         "kafka.security.protocol",
        "kafka.sasl.mechanism", "kafka.sasl.kerberos.service.name",
    };
    static const char *const renamed[][3] = {
        { "canal.mq.compressionType", "kafka.compression.type", "compression.type" },
        { "canal.mq.maxRequestSize", "kafka.max.request.size", "message.max.bytes" },
        { "canal.mq.lingerMs", "kafka.linger.ms", "linger.ms" },
    };
    for (size_t i = 0; i < COUNT_OF(alike); i++)
        add_property(instance, alike[i] + strlen("kafka."), instance_word(instance, alike[i]));
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        add_property(
            instance, renamed[i][2],
            instance_word(instance, instance_either(instance, renamed[i][0], renamed[i][1])));
    const char *login = instance_text(instance, "kafka.sasl.jaas.config");
    if (login) {
        add_property(instance, "sasl.username", jaas_option(instance, login, "username"));
        add_property(instance, "sasl.password", jaas_option(instance, login, "password"));
    }
}

static void read_partitioning(struct instance *instance)
{
    const char *rules = instance_text(instance, "canal.mq.partitionHash");
    if (!rules) {
        const char *partition = instance_number(instance, "canal.mq.partition", INT32_MAX);
        instance_add(instance, "partition-by", partition ? partition : "0");
        return;
    }
    instance_add(instance, "partition-hash", rules);
    const char *count = instance_number(instance, "canal.mq.partitionsNum", INT32_MAX);
    instance_add(instance, "partition-count", count ? count : "1");
    const char *counts = instance_word(instance, "canal.mq.dynamicTopicPartitionNum");
    if (counts)
        instance_add(instance, "topic-partitions", counts);
    if (!instance_flag(instance, "canal.mq.database.hash", true))
        instance_add(instance, "no-database-hash", nullptr);
}

static void read_kafka(struct instance *instance)
{
    const char *brokers = read_brokers(instance);
    bool is_flat = instance_flag(
        instance, instance_either(instance, "canal.mq.flatMessage", "canal.mq.flat.message"), true);
    const char *topic = instance_word(instance, "canal.mq.topic");
    instance_add(instance, "to",
                 instance_format(instance, "kafka://%s/%s", brokers,
                                 encoded(instance, topic ? topic : instance->name)));
    instance_add(instance, "format", is_flat ? "canal" : CANAL_MESSAGE_FORMAT);
    if (!is_flat)
        read_transaction_filter(instance);
    const char *rules = instance_text(instance, "canal.mq.dynamicTopic");
    if (rules)
        instance_add(instance, "dynamic-topic", rules);
    read_partitioning(instance);
    read_producer(instance);
}

/* Tutorials give the mode in canal.instance.mode, where Canal expects spring or manager. */
static const char *read_mode(struct instance *instance)
{
    const char *mode = instance_word(instance, "canal.serverMode");
    const char *own = instance_word(instance, INSTANCE_KEY("mode"));
    if (own && strcasecmp(own, "spring") != 0 && strcasecmp(own, "manager") != 0)
        return own;
    return mode ? instance_word(instance, "canal.serverMode") : "tcp";
}

void canal_read_destination(struct instance *instance, const char *client_filter)
{
    const char *host = read_host(instance);
    const char *port = instance_number(instance, "canal.metrics.pull.port", UINT16_MAX);
    instance_add(
        instance, "metrics",
        instance_format(instance, "%s:%s", *host ? host : "127.0.0.1", port ? port : METRICS_PORT));
    if (!*host && !arguments_find(instance->command_line, "metrics"))
        config_note(instance->config, NOTICE_INFO,
                    "metrics are served on loopback; for Prometheus on another machine, set "
                    "canal.ip or give --metrics 0.0.0.0:%s",
                    port ? port : METRICS_PORT);
    if (arguments_find(instance->command_line, "to"))
        return;
    const char *mode = read_mode(instance);
    if (!mode || strcasecmp(mode, "tcp") == 0)
        read_tcp(instance, client_filter);
    else if (strcasecmp(mode, "kafka") == 0)
        read_kafka(instance);
    else
        instance_refuse(instance, "use tcp or kafka, or give a destination with --to",
                        instance_format(instance, "rowtap has no mode '%.100s'", mode));
}
