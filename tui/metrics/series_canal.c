/* Canal's names and units, for the dashboards and alerts that were made for it. */
#include <math.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "tui/metrics/series.h"

enum figure { ONE, TRANSACTIONS, BYTES_READ };

enum client_figure { SUBSCRIPTIONS, BYTES_SENT, EMPTY_BATCHES, ERRORS, FULL_MS, ANSWERING_MS };

static double figure(const struct subject *subject, unsigned which)
{
    const struct forward_status *status = &subject->status;
    if (which == ONE)
        return status->state == FORWARD_FAILED ? NAN : 1;
    return (double)(which == TRANSACTIONS ? status->transactions : status->bytes_read);
}

static double delay_ms(const struct subject *subject, unsigned stage)
{
    return floor((double)series_delay_us(subject, stage) / MILLISECOND_US);
}

/* Where rowtap itself sends the rows on, the three stages are one. */
static double rows(const struct subject *subject, unsigned stage)
{
    const struct readers *readers = forward_readers(subject->forward);
    return (double)(readers->served ? readers->stages[stage].rows : subject->status.rows);
}

static double entries(const struct subject *subject, unsigned stage)
{
    const struct readers *readers = forward_readers(subject->forward);
    return readers->served ? (double)readers->stages[stage].entries : NAN;
}

static double bytes(const struct subject *subject, unsigned stage)
{
    const struct readers *readers = forward_readers(subject->forward);
    return readers->served ? (double)readers->stages[stage].bytes : NAN;
}

static double requests(const struct subject *subject, unsigned kind)
{
    const struct readers *readers = forward_readers(subject->forward);
    return readers->served ? (double)readers->requests[kind] : NAN;
}

static double answered(const struct subject *subject, unsigned bound)
{
    const struct readers *readers = forward_readers(subject->forward);
    return readers->served ? (double)readers->answered_within[bound] : NAN;
}

static double client_figure(const struct subject *subject, unsigned which)
{
    const struct readers *readers = forward_readers(subject->forward);
    const uint64_t figures[] = {
        [SUBSCRIPTIONS] = readers->subscriptions,
        [BYTES_SENT] = readers->bytes_sent,
        [EMPTY_BATCHES] = readers->empty_batches,
        [ERRORS] = readers->errors,
        [FULL_MS] = readers->full_us / MILLISECOND_US,
        [ANSWERING_MS] = readers->answering_us / MILLISECOND_US,
    };
    return readers->served ? (double)figures[which] : NAN;
}

#define NAME(ending) "canal_instance" ending
#define PACKETS(help, type, kind)                                                                  \
    { NAME("_client_packets"), "counter", help, ",packetType=\"" type "\"", requests, kind }
#define LATENCY(ending, help, labels, value, which)                                                \
    { NAME("_client_request_latency" ending), "histogram", help, labels, value, which }

static const struct family families[] = {
    { NAME(""), "gauge", "1 unless the destination has failed", ",mode=\"spring\"", figure, ONE },
    { NAME("_transactions"), "counter", "Transactions read", nullptr, figure, TRANSACTIONS },
    { NAME("_received_binlog_bytes"), "counter", "Their size", ",parser=\"0\"", figure,
      BYTES_READ },
    { NAME("_traffic_delay"), "gauge", "Lag of reading, in ms", nullptr, delay_ms,
      READERS_OFFERED },
    { NAME("_put_delay"), "gauge", "Lag of buffering, in ms", nullptr, delay_ms, READERS_OFFERED },
    { NAME("_get_delay"), "gauge", "Lag of fetching, in ms", nullptr, delay_ms, READERS_FETCHED },
    { NAME("_ack_delay"), "gauge", "Lag of acknowledging, in ms", nullptr, delay_ms,
      READERS_ACKNOWLEDGED },
    { NAME("_put_rows"), "counter", "Rows buffered", nullptr, rows, READERS_OFFERED },
    { NAME("_get_rows"), "counter", "Rows fetched", nullptr, rows, READERS_FETCHED },
    { NAME("_ack_rows"), "counter", "Rows acknowledged", nullptr, rows, READERS_ACKNOWLEDGED },
    { NAME("_store_produce_seq"), "counter", "Entries buffered", nullptr, entries,
      READERS_OFFERED },
    { NAME("_store_consume_seq"), "counter", "Entries let go", nullptr, entries,
      READERS_ACKNOWLEDGED },
    { NAME("_store_produce_mem"), "counter", "Bytes buffered", nullptr, bytes, READERS_OFFERED },
    { NAME("_store_consume_mem"), "counter", "Bytes let go", nullptr, bytes, READERS_ACKNOWLEDGED },
    { NAME("_sink_blocking_time"), "counter", "Time with a full buffer, in ms", nullptr,
      client_figure, FULL_MS },
    { NAME("_subscriptions"), "gauge", "Subscribed clients", nullptr, client_figure,
      SUBSCRIPTIONS },
    { NAME("_client_bytes"), "counter", "Bytes sent to clients", nullptr, client_figure,
      BYTES_SENT },
    { NAME("_client_empty_batches"), "counter", "Gets that found nothing", nullptr, client_figure,
      EMPTY_BATCHES },
    { NAME("_client_request_error"), "counter", "Refused requests", ",errorCode=\"400\"",
      client_figure, ERRORS },
    PACKETS("Requests of clients", "SUBSCRIPTION", REQUEST_SUBSCRIBE),
    PACKETS(nullptr, "UNSUBSCRIPTION", REQUEST_UNSUBSCRIBE),
    PACKETS(nullptr, "GET", REQUEST_GET),
    PACKETS(nullptr, "CLIENTACK", REQUEST_ACK),
    PACKETS(nullptr, "CLIENTROLLBACK", REQUEST_ROLLBACK),
    LATENCY("_bucket", "Time to answer a request, in ms", ",le=\"2.5\"", answered, 0),
    LATENCY("_bucket", nullptr, ",le=\"10.0\"", answered, 1),
    LATENCY("_bucket", nullptr, ",le=\"25.0\"", answered, 2),
    LATENCY("_bucket", nullptr, ",le=\"100.0\"", answered, 3),
    LATENCY("_bucket", nullptr, ",le=\"+Inf\"", answered, 4),
    LATENCY("_count", nullptr, nullptr, answered, 4),
    LATENCY("_sum", nullptr, nullptr, client_figure, ANSWERING_MS),
};

void series_add_canal(struct buffer *out, const struct subject *subjects, size_t count)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        series_add_family(out, &families[i], true, subjects, count);
}
