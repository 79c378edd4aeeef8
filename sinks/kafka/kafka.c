/* Changes as Kafka messages, at least once, with each row's changes in order. */
#include <strings.h>

#include "config.h"
#include "core/base/memory.h"
#include "core/forward/sink_log.h"
#include "sinks/canal/message.h"
#include "sinks/kafka/outbox.h"
#include "sinks/kafka/router.h"
#include "sinks/sinks.h"

enum { KEEP_BYTES = 1 << 20 };

enum side { OLD, NEW, SIDES };

struct kafka {
    struct sink base;
    const struct sink_options *options;
    struct router router;
    struct outbox outbox;
    struct formatter *formatter;
    struct formatter *key_formatter; /* places the rows of a format that has no keys */
    struct buffer keys[SIDES];
    struct buffer value;
    char *headers[SIDES]; /* on the message under that side's key, naming the other key */
};

static void close_formatter(struct formatter *formatter)
{
    if (formatter)
        formatter->format->close(formatter);
}

static void kafka_close(struct sink *sink)
{
    struct kafka *kafka = (struct kafka *)sink;
    router_release(&kafka->router);
    outbox_release(&kafka->outbox);
    close_formatter(kafka->formatter);
    close_formatter(kafka->key_formatter);
    for (enum side side = OLD; side < SIDES; side++) {
        buffer_release(&kafka->keys[side]);
        free(kafka->headers[side]);
    }
    buffer_release(&kafka->value);
    free(kafka);
}

static bool check_url(const struct url *url, struct fault *fault)
{
    if (url->user || url->parameter_count > 0)
        return fault_set(fault, FAULT_USAGE,
                         "give them with -X, such as -X sasl.username=NAME -X sasl.password=SECRET",
                         "a Kafka URL takes no account and no parameters");
    return (url->host_count > 0 && *url->path) ||
           fault_set(fault, FAULT_USAGE, "write kafka://BROKER:9092/TOPIC",
                     "--to lacks a broker or a topic");
}

static struct formatter *open_formatter(const struct kafka *kafka, struct fault *fault)
{
#ifdef HAVE_CANAL
    if (strcasecmp(sink_setting(kafka->options, "format", ""), CANAL_MESSAGE_FORMAT) == 0)
        return canal_message_open(kafka->options, router_has_one_route(&kafka->router));
#endif
    return sink_open_formatter(kafka->options, fault);
}

static bool start(struct kafka *kafka, const struct url *url, struct fault *fault)
{
    const struct sink_options *options = kafka->options;
    if (!check_url(url, fault) || !router_read(&kafka->router, url->path + 1, options, fault) ||
        !(kafka->formatter = open_formatter(kafka, fault)))
        return false;
    const struct format *format = kafka->formatter->format;
    if (!format->key)
        kafka->key_formatter = json_format.open(&(struct format_options){});
    const char *prefix = format->header_prefix ? format->header_prefix : "rowtap.";
    kafka->headers[OLD] = memory_format("%snewkey", prefix);
    kafka->headers[NEW] = memory_format("%soldkey", prefix);
    return outbox_start(&kafka->outbox, options, url, fault);
}

static struct sink *kafka_open(const struct sink_options *options, struct fault *fault)
{
    struct url url;
    if (!url_parse(options->url, &url, fault))
        return nullptr;
    struct kafka *kafka = memory_new(1, sizeof *kafka);
    kafka->base.type = &kafka_sink;
    kafka->options = options;
    bool started = start(kafka, &url, fault);
    url_release(&url);
    if (started)
        return &kafka->base;
    kafka_close(&kafka->base);
    return nullptr;
}

static bool kafka_probe(const struct sink_options *options, struct fault *fault)
{
    struct sink *sink = kafka_open(options, fault);
    if (sink)
        kafka_close(sink);
    return sink != nullptr;
}

static void kafka_explain(const struct sink_options *options, const char *db, const char *name,
                          struct buffer *out)
{
    struct url url;
    struct router router = {};
    struct fault ignored;
    if (!url_parse(options->url, &url, &ignored))
        return;
    if (check_url(&url, &ignored) && router_read(&router, url.path + 1, options, &ignored))
        router_explain(&router, db, name, out);
    router_release(&router);
    url_release(&url);
}

/* Each message stands alone, so a format with a memory starts afresh for each. */
static bool format_value(struct kafka *kafka, const struct row *row, struct fault *fault)
{
    const struct format *format = kafka->formatter->format;
    buffer_reset(&kafka->value, KEEP_BYTES);
    if (!format->commit)
        return format->write(kafka->formatter, row, &kafka->value, fault);
    struct formatter *fresh = sink_open_formatter(kafka->options, fault);
    bool written = fresh && format->write(fresh, row, &kafka->value, fault);
    if (written)
        format->commit(fresh, &kafka->value);
    close_formatter(fresh);
    return written;
}

static void format_key(struct kafka *kafka, const struct row *row, enum side side)
{
    struct formatter *formatter = kafka->key_formatter ? kafka->key_formatter : kafka->formatter;
    kafka->keys[side].size = 0;
    if (row->table)
        formatter->format->key(formatter, row, &kafka->keys[side]);
}

/* Sends what was formatted under the key of that side. */
static bool post_value(struct kafka *kafka, const struct row *row, enum side side, bool key_changes,
                       struct fault *fault)
{
    if (kafka->value.size == 0)
        return true;
    const struct route *route = router_route(&kafka->router, &kafka->outbox.client, row, fault);
    if (!route)
        return false;
    struct bytes key = buffer_bytes(&kafka->keys[side]);
    struct bytes none = {};
    struct letter letter = {
        .topic = route->topic,
        .partition =
            router_partition(&kafka->router, route, row, key.size && row_has_key(row) ? key : none),
        .key = key.size > 0 && !kafka->key_formatter ? key : none,
        .value = bytes_of(kafka->value.data, kafka->value.size - strlen("\n")),
    };
    if (key_changes && letter.key.data) {
        letter.header = kafka->headers[side];
        letter.header_value = buffer_bytes(&kafka->keys[side == OLD ? NEW : OLD]);
    }
    if (!outbox_post(&kafka->outbox, &letter, row, fault))
        return false;
    if (row->op != OP_DELETE || !kafka->formatter->format->tombstones || !letter.key.data)
        return true;
    letter.value = none;
    return outbox_post(&kafka->outbox, &letter, row, fault);
}

static bool post(struct kafka *kafka, const struct row *row, enum side side, bool key_changes,
                 struct fault *fault)
{
    return format_value(kafka, row, fault) && post_value(kafka, row, side, key_changes, fault);
}

static bool post_key_change(struct kafka *kafka, const struct row *row, struct fault *fault)
{
    struct row halves[SIDES];
    row_split(row, &halves[OLD], &halves[NEW]);
    format_key(kafka, &halves[OLD], OLD);
    /* Half a row is no insert. */
    bool splits = kafka->formatter->format->key_change != KEY_CHANGE_REPEATED && row_is_whole(row);
    return post(kafka, splits ? &halves[OLD] : row, OLD, true, fault) &&
           post(kafka, splits ? &halves[NEW] : row, NEW, true, fault);
}

static bool kafka_write(struct sink *sink, const struct row *row, uint64_t, struct fault *fault)
{
    struct kafka *kafka = (struct kafka *)sink;
    format_key(kafka, row, NEW);
    if (row_changes_key(row) && (kafka->router.partitioning == BY_KEY ||
                                 kafka->formatter->format->key_change == KEY_CHANGE_ALWAYS_SPLIT))
        return post_key_change(kafka, row, fault);
    return post(kafka, row, NEW, false, fault);
}

static bool kafka_commit(struct sink *sink, const struct transaction *transaction,
                         struct fault *fault)
{
    struct kafka *kafka = (struct kafka *)sink;
    if (!kafka->formatter->format->end)
        return true;
    kafka->value.size = kafka->keys[NEW].size = 0;
    kafka->formatter->format->end(kafka->formatter, &kafka->value);
    struct change end = { .transaction = transaction, .db = "", .name = "" };
    struct row row = { .change = &end, .db = "", .name = "" };
    return post_value(kafka, &row, NEW, false, fault);
}

static bool kafka_idle(struct sink *sink, struct fault *)
{
    rd_kafka_poll(((struct kafka *)sink)->outbox.client.producer, 0);
    return true;
}

static bool kafka_flush(struct sink *sink, json_t **, struct fault *fault)
{
    return outbox_settle(&((struct kafka *)sink)->outbox, fault);
}

const struct sink_type kafka_sink = {
    .schemes = (const char *const[]){ "kafka", nullptr },
    .open = kafka_open,
    .probe = kafka_probe,
    .explain = kafka_explain,
    .flush = kafka_flush,
    .close = kafka_close,
    .log =
        &(const struct sink_log){
            .write = kafka_write,
            .commit = kafka_commit,
            .idle = kafka_idle,
            .is_text = true,
        },
};
