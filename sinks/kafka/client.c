#include "sinks/kafka/client.h"

#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

enum { STEP_MS = 100, METADATA_MS = 2000, USUAL_PORT = 9092, ERROR_SIZE = 512 };

static constexpr int64_t PATIENCE_US = 30 * SECOND_US;
static constexpr int64_t PATIENCE_WHEN_DOWN_US = 3 * SECOND_US;
static constexpr int64_t PATIENCE_FOR_TOPIC_US = 5 * SECOND_US;

static const char *const usual_settings[][2] = {
    { "client.id", "rowtap" },
    { "enable.idempotence", "true" },
    { "acks", "all" },
    { "compression.type", "lz4" },
    { "message.timeout.ms", "60000" },
    { "reconnect.backoff.max.ms", "1000" },
};

static void ignore_log(const rd_kafka_t *, int, const char *, const char *)
{
}

static void note_error(rd_kafka_t *, int error, const char *reason, void *context)
{
    struct kafka_client *client = context;
    if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->all_down = true;
    } else if (client->trouble.kind != FAULT_CONFIG) {
        bool refused = (error == RD_KAFKA_RESP_ERR__AUTHENTICATION && !strstr(reason, "Local: ")) ||
                       strstr(reason, "certificate verify failed");
        fault_set(&client->trouble, refused ? FAULT_CONFIG : FAULT_RETRY, nullptr, "%s", reason);
    }
}

static void pass_report(rd_kafka_t *, const rd_kafka_message_t *report, void *context)
{
    struct kafka_client *client = context;
    if (!report->err) {
        client->all_down = false;
        client->trouble.kind = FAULT_NONE;
    }
    client->on_report(client->context, report);
}

static bool can_lose_changes(const char *name, const char *value)
{
    if (strncmp(name, "topic.", strlen("topic.")) == 0)
        name += strlen("topic.");
    if (strcmp(name, "acks") == 0 || strcmp(name, "request.required.acks") == 0)
        return strcasecmp(value, "all") != 0 && strcmp(value, "-1") != 0;
    return strcmp(name, "delivery.report.only.error") == 0 || strcmp(name, "transactional.id") == 0;
}

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, struct fault *fault)
{
    if (can_lose_changes(name, value))
        return fault_set(fault, FAULT_USAGE, "leave it out",
                         "-X %s would let the checkpoint pass changes that Kafka has not kept",
                         name);
    char error[ERROR_SIZE];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, error, sizeof error);
    bool quotes_secret = result == RD_KAFKA_CONF_INVALID && url_name_is_secret(bytes_of_text(name));
    return result == RD_KAFKA_CONF_OK ||
           fault_set(fault, FAULT_USAGE, "kcat -X list shows librdkafka's settings", "-X %s: %s",
                     name, quotes_secret ? "the value is not accepted" : error);
}

static bool configure(const struct kafka_client *client, rd_kafka_conf_t *conf, struct fault *fault)
{
    const struct sink_options *options = client->options;
    const char *compression = sink_setting(options, "compress", nullptr);
    const char *authority = sink_setting(options, "to-ca", nullptr);
    bool ok = set(conf, "bootstrap.servers", client->brokers, fault);
    for (size_t i = 0; ok && i < COUNT_OF(usual_settings); i++)
        ok = set(conf, usual_settings[i][0], usual_settings[i][1], fault);
    ok = ok && (!compression || set(conf, "compression.type", compression, fault)) &&
         (!authority || (set(conf, "ssl.ca.location", authority, fault) &&
                         set(conf, "ssl.endpoint.identification.algorithm", "https", fault) &&
                         set(conf, "security.protocol", "ssl", fault)));
    const char *pair = nullptr;
    for (size_t i = 0; ok && (pair = sink_setting_at(options, "property", i)); i++) {
        char *name = memory_bytes(bytes_of(pair, strcspn(pair, "=")));
        ok = set(conf, name, pair + strlen(name) + (strchr(pair, '=') != nullptr), fault);
        free(name);
    }
    /* Without idempotence, a retry could overtake a later request. */
    char idempotent[sizeof "false"] = "";
    rd_kafka_conf_get(conf, "enable.idempotence", idempotent, &(size_t){ sizeof idempotent });
    return ok && (strcmp(idempotent, "true") == 0 || set(conf, "max.in.flight", "1", fault));
}

static char *list_brokers(const struct url *url)
{
    struct buffer list = {};
    for (size_t i = 0; i < url->host_count; i++) {
        const struct url_host *host = &url->hosts[i];
        bool ipv6 = strchr(host->name, ':') != nullptr;
        buffer_format(&list, "%s%s%s%s:%d", i > 0 ? "," : "", ipv6 ? "[" : "", host->name,
                      ipv6 ? "]" : "", host->port ? host->port : USUAL_PORT);
    }
    return buffer_take_text(&list);
}

bool kafka_client_fault(const struct kafka_client *client, rd_kafka_resp_err_t error,
                        const char *topic, struct fault *fault)
{
    enum fault_kind kind = FAULT_RETRY;
    const char *hint = "check that the brokers are up and can be reached";
    const char *cause = rd_kafka_err2str(error);
    switch (error) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        kind = FAULT_CONFIG;
        hint = "allow this user Describe and Write on the topic, and IdempotentWrite";
        break;
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
        kind = FAULT_CONFIG;
        hint = "check the topic's name and settings, and --compress";
        break;
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
        hint = "create the topic";
        break;
    default:
        if (error < 0 && client->trouble.kind != FAULT_NONE) {
            kind = client->trouble.kind;
            cause = client->trouble.message;
        }
        if (kind == FAULT_CONFIG)
            hint = "check the -X settings for TLS and SASL";
    }
    return fault_set(fault, kind, hint, "Kafka at %s%s%s: %s", client->brokers,
                     topic ? ", topic " : "", topic ? topic : "", cause);
}

static bool may_wait_on(const struct kafka_client *client, int64_t since_us, struct fault *fault)
{
    if (!cancel_check(client->options->cancel, fault))
        return false;
    if (client->trouble.kind == FAULT_CONFIG ||
        (client->all_down && clock_steady_us() - since_us > PATIENCE_WHEN_DOWN_US))
        return kafka_client_fault(client, RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN, nullptr, fault);
    return true;
}

bool kafka_client_drain(struct kafka_client *client, struct fault *fault)
{
    int64_t since_us = clock_steady_us();
    for (int left = rd_kafka_outq_len(client->producer);
         rd_kafka_flush(client->producer, STEP_MS) != RD_KAFKA_RESP_ERR_NO_ERROR;) {
        if (rd_kafka_outq_len(client->producer) < left) {
            left = rd_kafka_outq_len(client->producer);
            since_us = clock_steady_us();
        }
        if (!may_wait_on(client, since_us, fault))
            return false;
    }
    return true;
}

/* With no topic, it only asks for the brokers. */
static rd_kafka_resp_err_t read_metadata(struct kafka_client *client, struct kafka_topic *topic)
{
    const struct rd_kafka_metadata *metadata = nullptr;
    rd_kafka_resp_err_t error = rd_kafka_metadata(
        client->producer, 0, topic ? topic->handle : nullptr, &metadata, METADATA_MS);
    rd_kafka_poll(client->producer, 0);
    if (error)
        return error;
    client->all_down = false;
    if (topic && metadata->topic_cnt == 1) {
        topic->partition_count = metadata->topics[0].partition_cnt;
        error = metadata->topics[0].err;
    }
    rd_kafka_metadata_destroy(metadata);
    return topic && !error && topic->partition_count < 1 ? RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC : error;
}

static bool await_metadata(struct kafka_client *client, struct kafka_topic *topic,
                           struct fault *fault)
{
    int64_t since_us = clock_steady_us();
    for (rd_kafka_resp_err_t error; (error = read_metadata(client, topic));) {
        kafka_client_fault(client, error, topic ? topic->name : nullptr, fault);
        /* A broker calls a topic unknown while it creates it. */
        int64_t patience_us = error > 0 ? PATIENCE_FOR_TOPIC_US : PATIENCE_US;
        if (fault->kind != FAULT_RETRY || clock_steady_us() - since_us > patience_us ||
            !may_wait_on(client, since_us, fault) ||
            !cancel_sleep(client->options->cancel, STEP_MS * MILLISECOND_US, fault))
            return false;
    }
    return true;
}

bool kafka_client_start(struct kafka_client *client, const struct sink_options *options,
                        const struct url *url, struct fault *fault)
{
    client->options = options;
    client->brokers = list_brokers(url);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, ignore_log);
    rd_kafka_conf_set_error_cb(conf, note_error);
    rd_kafka_conf_set_dr_msg_cb(conf, pass_report);
    char error[ERROR_SIZE];
    if (configure(client, conf, fault) &&
        !(client->producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error, sizeof error)))
        fault_set(fault, FAULT_USAGE, "check the -X settings", "Kafka's client cannot start: %s",
                  error);
    if (client->producer)
        return await_metadata(client, nullptr, fault);
    rd_kafka_conf_destroy(conf);
    return false;
}

static void free_topic(void *entry)
{
    struct kafka_topic *topic = entry;
    rd_kafka_topic_destroy(topic->handle);
    free(topic);
}

const struct kafka_topic *kafka_client_topic(struct kafka_client *client, const char *name,
                                             struct fault *fault)
{
    struct kafka_topic *topic = map_get(&client->topics, bytes_of_text(name));
    if (topic)
        return topic;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client->producer, name, nullptr);
    if (!handle) {
        kafka_client_fault(client, RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, name, fault);
        return nullptr;
    }
    topic = memory_new(1, sizeof *topic);
    topic->handle = handle;
    topic->name = rd_kafka_topic_name(handle);
    if (!await_metadata(client, topic, fault)) {
        free_topic(topic);
        return nullptr;
    }
    map_put(&client->topics, bytes_of_text(name), topic);
    return topic;
}

void kafka_client_release(struct kafka_client *client)
{
    if (client->producer) {
        /* What is unsent must not arrive after the next producer has sent newer changes. */
        rd_kafka_purge(client->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_flush(client->producer, STEP_MS);
        map_release(&client->topics, free_topic);
        rd_kafka_destroy(client->producer);
    }
    free(client->brokers);
}
