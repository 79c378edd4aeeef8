/* Queries over ClickHouse's HTTP interface, for one thread. They take effect in the order given. */
#pragma once

#include <pthread.h>

#include "core/base/cursor.h"
#include "core/forward/sink.h"
#include "sinks/http.h"

/* The first releases, as 100 * year + month, that are taken to have these. */
enum {
    RELEASE_MODERN = 2300, /* Date32, DateTime64, Decimal256, LowCardinality, typed headers */
    RELEASE_DROP_SETTING = 2400,
    RELEASE_CLOSES_SESSIONS = 2400,
    RELEASE_PLAIN_DOTS = 2604, /* the setting share_nested_offsets */
    RELEASE_ALL_YEARS = 2607,  /* DateTime64 from the year 1 to 9999 */
};

enum errand {
    ERRAND_ASK,    /* reads a little */
    ERRAND_SEARCH, /* reads a whole table */
    ERRAND_WRITE,  /* is brief, and may be repeated */
    ERRAND_WORK,   /* changes a whole table, and is never sent twice */
};

struct endpoint {
    const struct sink_options *options;
    struct http *quick;
    struct http *patient;
    char *label;   /* "ClickHouse at host:8123" */
    char *address; /* with the parameters of every request */
    char *session; /* further parameters of a write, or NULL */
    unsigned release;
    char *zone;
    struct buffer url;
    struct buffer query;
    struct http_reply reply;
    unsigned code; /* ClickHouse's, of the last failure; or 0 */
    /* An insert that goes on behind the caller's back. */
    bool sending;
    pthread_t sender;
    struct buffer parcel;
    char *addressee;
    struct fault sender_fault;
};

struct endpoint *endpoint_open(const struct sink_options *options, struct fault *fault);
void endpoint_close(struct endpoint *endpoint);

/* For the holder of a lease: from now on the server refuses writes of the holder that had the
 * `former` fence, which may be 0, even those that are on their way. */
bool endpoint_fence(struct endpoint *endpoint, uint64_t former, struct fault *fault);

static inline bool endpoint_is_modern(const struct endpoint *endpoint)
{
    return endpoint->release >= RELEASE_MODERN;
}

[[gnu::format(printf, 4, 5)]] bool endpoint_run(struct endpoint *endpoint, enum errand errand,
                                                struct fault *fault, const char *format, ...);
/* The last reply, for a query that ends in FORMAT RowBinary. Borrowed until the next query. */
struct cursor endpoint_reply(const struct endpoint *endpoint);
/* Whether the last failure was for want of a table or its database. */
bool endpoint_missed_table(const struct endpoint *endpoint);

bool endpoint_insert(struct endpoint *endpoint, struct bytes insert, struct fault *fault);
/* Takes the contents of `insert`, and leaves an empty buffer there. It returns before they are
 * sent: a failure comes out of the next call, with `table` in its message. */
bool endpoint_start_insert(struct endpoint *endpoint, const char *table, struct buffer *insert,
                           struct fault *fault);
bool endpoint_finish_insert(struct endpoint *endpoint, struct fault *fault);

/* Takes one row from the cursor, or leaves it overrun if the row is not whole yet. */
typedef bool row_reader(void *context, struct cursor *in, struct fault *fault);
/* Reads `SELECT columns_and_source` as it comes, in RowBinary. */
bool endpoint_scan(struct endpoint *endpoint, const char *columns_and_source, row_reader *read_row,
                   void *context, struct fault *fault);
