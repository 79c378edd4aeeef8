#include "sinks/clickhouse/endpoint.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/base/vital.h"
#include "core/forward/state.h"
#include "sinks/clickhouse/errors.h"
#include "sinks/clickhouse/row_binary.h"

static constexpr int64_t EARLIER_QUERY_WAIT_US = 5 * SECOND_US;
static constexpr int64_t EARLIER_QUERY_POLL_US = 50 * MILLISECOND_US;

enum { USUAL_PORT = 8123, USUAL_TLS_PORT = 8443, LONG_PATIENCE_S = 6 * 3600, HTTP_OK = 200 };
enum { ROW_MARKER = 1, SESSION_TIMEOUT_S = 3600 };

static bool check_url(const struct url *url, struct fault *fault)
{
    if (url->host_count != 1)
        return fault_set(fault, FAULT_USAGE, "write clickhouse://USER:PASSWORD@HOST:8123",
                         "the URL must name one ClickHouse server");
    if (url->path[0] && url->path[1])
        return fault_set(fault, FAULT_USAGE,
                         "leave it out: each table goes to a database of its own name, or where "
                         "--route sends it",
                         "a ClickHouse URL takes no database or path");
    for (size_t i = 0; i < url->parameter_count; i++)
        if (strcasecmp(url->parameters[i].name, "user") != 0 &&
            strcasecmp(url->parameters[i].name, "password") != 0)
            return fault_set(fault, FAULT_USAGE,
                             "use only user and password; for TLS, write clickhouses://",
                             "parameter %zu of the URL is not known", i + 1);
    return true;
}

static const char *credential(const struct url *url, const char *given, const char *parameter,
                              const char *variable)
{
    if (!given)
        given = url_parameter(url, parameter);
    return given ? given : getenv(variable);
}

static uint64_t hash_of_forward(const struct endpoint *endpoint)
{
    return XXH3_64bits(endpoint->options->name, strlen(endpoint->options->name));
}

static void set_up(struct endpoint *endpoint, const struct url *url)
{
    const struct sink_options *options = endpoint->options;
    const char *user = credential(url, url->user, "user", "CLICKHOUSE_USER");
    struct http_options settings = {
        .user = user && *user ? user : "default",
        .password = credential(url, url->password, "password", "CLICKHOUSE_PASSWORD"),
        .ca_file = sink_setting(options, "to-ca", nullptr),
        .cancel = options->cancel,
    };
    endpoint->quick = http_new(&settings);
    settings.patience_s = LONG_PATIENCE_S;
    endpoint->patient = http_new(&settings);

    bool tls = strcmp(url->scheme, "clickhouses") == 0;
    unsigned usual_port = tls ? USUAL_TLS_PORT : USUAL_PORT;
    struct buffer address = {};
    http_add_origin(&address, tls, url->hosts->name,
                    url->hosts->port ? url->hosts->port : usual_port);
    endpoint->label = memory_format("ClickHouse at %s", strstr(buffer_text(&address), "//") + 2);
    buffer_add_text(&address, "/?database=system");
    /* The server runs one query of a name at a time, so nothing that a killed or timed-out run left
     * under way can land after what this one does. */
    if (options->series && *options->series)
        buffer_format(&address, "&query_id=rowtap-%016" PRIx64, hash_of_forward(endpoint));
    endpoint->address = buffer_take_text(&address);
}

static bool meet_server(struct endpoint *endpoint, struct fault *fault)
{
    if (!endpoint_run(endpoint, ERRAND_ASK, fault, "SELECT version(), timezone() FORMAT RowBinary"))
        return false;
    struct cursor in = endpoint_reply(endpoint);
    char *version = memory_bytes(read_string(&in));
    endpoint->zone = memory_bytes(read_string(&in));
    char *dot = nullptr;
    unsigned long year = strtoul(version, &dot, 10);
    if (*dot == '.' && !in.overrun && !in.left)
        endpoint->release = (unsigned)(100 * year + strtoul(dot + 1, nullptr, 10));
    free(version);
    return endpoint->release || errors_refuse_stranger(endpoint->label, HTTP_OK, fault);
}

struct endpoint *endpoint_open(const struct sink_options *options, struct fault *fault)
{
    struct url url;
    if (!url_parse(options->url, &url, fault))
        return nullptr;
    struct endpoint *endpoint = memory_new(1, sizeof *endpoint);
    endpoint->options = options;
    bool done =
        check_url(&url, fault) &&
        http_check_tls(url.scheme, "clickhouses", sink_setting(options, "to-ca", nullptr), fault);
    if (done)
        set_up(endpoint, &url);
    url_release(&url);
    if (done && meet_server(endpoint, fault))
        return endpoint;
    endpoint_close(endpoint);
    return nullptr;
}

void endpoint_close(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    struct fault ignored;
    endpoint_finish_insert(endpoint, &ignored);
    http_free(endpoint->quick);
    http_free(endpoint->patient);
    buffer_release(&endpoint->url);
    buffer_release(&endpoint->query);
    buffer_release(&endpoint->parcel);
    free(endpoint->addressee);
    free(endpoint->label);
    free(endpoint->address);
    free(endpoint->session);
    free(endpoint->zone);
    free(endpoint);
}

/* A reading account may not change settings, so only writes carry any. */
static const char *url_for(struct endpoint *endpoint, enum errand errand, bool streams)
{
    struct buffer *url = &endpoint->url;
    url->size = 0;
    buffer_add_text(url, endpoint->address);
    /* Otherwise the status 200 may be sent before the query has failed. */
    if (!streams)
        buffer_add_text(url, "&wait_end_of_query=1");
    if (errand >= ERRAND_WRITE && endpoint_is_modern(endpoint))
        buffer_add_text(url, "&async_insert=0&input_format_skip_unknown_fields=0"
                             "&input_format_with_names_use_header=1"
                             "&input_format_with_types_use_header=1&alter_sync=1"
                             "&max_partitions_per_insert_block=0&send_progress_in_http_headers=0");
    /* With one thread, an INSERT SELECT of up to a million rows is one part. */
    if (errand == ERRAND_WORK && endpoint->release >= RELEASE_DROP_SETTING)
        buffer_add_text(url, "&max_table_size_to_drop=0&max_insert_threads=1");
    if (errand >= ERRAND_WRITE && endpoint->session)
        buffer_add_text(url, endpoint->session);
    return buffer_text(url);
}

static bool send_once(struct endpoint *endpoint, enum errand errand, struct http_request *request,
                      struct fault *fault)
{
    /* libcurl repeats a request whose kept connection breaks, so the patient one is not kept. */
    static const char *const closing[] = { "Connection: close", nullptr };
    const struct sink_options *options = endpoint->options;
    bool is_long = errand == ERRAND_SEARCH || errand == ERRAND_WORK;
    request->method = "POST";
    request->url = url_for(endpoint, errand, request->receiver != nullptr);
    request->headers = is_long ? closing : nullptr;
    endpoint->code = 0;
    if (errand >= ERRAND_WRITE && options->fence &&
        !options->state->type->check(options->state, fault))
        return false;
    if (!http_send(is_long ? endpoint->patient : endpoint->quick, request, &endpoint->reply, fault))
        return fault->kind != FAULT_CANCELLED && fault_locate(fault, "%s", endpoint->label);
    if (endpoint->reply.status == HTTP_OK)
        return true;
    endpoint->code = errors_explain(endpoint->label, endpoint->reply.body, fault);
    return !endpoint->code &&
           errors_refuse_stranger(endpoint->label, endpoint->reply.status, fault);
}

static bool send_in_turn(struct endpoint *endpoint, enum errand errand,
                         struct http_request *request, struct fault *fault)
{
    int64_t deadline_us = clock_steady_us() + EARLIER_QUERY_WAIT_US;
    while (!send_once(endpoint, errand, request, fault)) {
        bool is_busy =
            endpoint->code == CODE_SAME_QUERY_RUNS || endpoint->code == CODE_SESSION_IN_USE;
        if (!is_busy || clock_steady_us() > deadline_us ||
            !cancel_sleep(endpoint->options->cancel, EARLIER_QUERY_POLL_US, fault))
            return false;
        *fault = (struct fault){};
    }
    return true;
}

bool endpoint_run(struct endpoint *endpoint, enum errand errand, struct fault *fault,
                  const char *format, ...)
{
    if (!endpoint_finish_insert(endpoint, fault))
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *query = memory_format_list(format, arguments);
    va_end(arguments);
    bool done = send_in_turn(endpoint, errand,
                             &(struct http_request){ .body = bytes_of_text(query) }, fault);
    free(query);
    return done;
}

static void name_session(struct endpoint *endpoint, uint64_t fence, const char *more)
{
    free(endpoint->session);
    endpoint->session =
        memory_format("&session_id=rowtap-%016" PRIx64 "-%" PRIu64 "&session_timeout=%d%s",
                      hash_of_forward(endpoint), fence, SESSION_TIMEOUT_S, more);
}

/* Each holder writes only in a session that it opens once, and its successor closes that. */
bool endpoint_fence(struct endpoint *endpoint, uint64_t former, struct fault *fault)
{
    if (endpoint->release < RELEASE_CLOSES_SESSIONS)
        return true;
    name_session(endpoint, former, "&close_session=1");
    if (!endpoint_run(endpoint, ERRAND_WRITE, fault, "SELECT 1"))
        return false;
    name_session(endpoint, endpoint->options->fence, "");
    if (!endpoint_run(endpoint, ERRAND_WRITE, fault, "SELECT 1"))
        return false;
    name_session(endpoint, endpoint->options->fence, "&session_check=1");
    return true;
}

struct cursor endpoint_reply(const struct endpoint *endpoint)
{
    return cursor_over(endpoint->reply.body);
}

bool endpoint_missed_table(const struct endpoint *endpoint)
{
    return endpoint->code == CODE_UNKNOWN_TABLE || endpoint->code == CODE_UNKNOWN_DATABASE;
}

bool endpoint_insert(struct endpoint *endpoint, struct bytes insert, struct fault *fault)
{
    return endpoint_finish_insert(endpoint, fault) &&
           send_in_turn(endpoint, ERRAND_WRITE, &(struct http_request){ .body = insert }, fault);
}

static void *send_parcel(void *context)
{
    struct endpoint *endpoint = context;
    struct http_request request = { .body = buffer_bytes(&endpoint->parcel) };
    endpoint->sender_fault = (struct fault){};
    send_in_turn(endpoint, ERRAND_WRITE, &request, &endpoint->sender_fault);
    return nullptr;
}

bool endpoint_start_insert(struct endpoint *endpoint, const char *table, struct buffer *insert,
                           struct fault *fault)
{
    if (!endpoint_finish_insert(endpoint, fault))
        return false;
    buffer_release(&endpoint->parcel);
    endpoint->parcel = *insert;
    *insert = (struct buffer){};
    free(endpoint->addressee);
    endpoint->addressee = memory_text(table);
    endpoint->sender = vital_thread(send_parcel, endpoint);
    endpoint->sending = true;
    return true;
}

bool endpoint_finish_insert(struct endpoint *endpoint, struct fault *fault)
{
    if (!endpoint->sending)
        return true;
    pthread_join(endpoint->sender, nullptr);
    endpoint->sending = false;
    endpoint->code = 0; /* it is not the next query's */
    buffer_release(&endpoint->parcel);
    if (endpoint->sender_fault.kind == FAULT_NONE)
        return true;
    *fault = endpoint->sender_fault;
    return fault->kind != FAULT_CANCELLED && fault_locate(fault, "writing %s", endpoint->addressee);
}

struct scan {
    row_reader *read_row;
    void *context;
    struct buffer unread;
};

static bool take_piece(void *context, struct bytes piece, struct fault *fault)
{
    struct scan *scan = context;
    buffer_add_bytes(&scan->unread, piece);
    struct bytes rest = buffer_bytes(&scan->unread);
    while (rest.size && rest.data[0] == ROW_MARKER) {
        struct cursor in = cursor_over(bytes_after(rest, 1));
        if (!scan->read_row(scan->context, &in, fault))
            return false;
        if (in.overrun)
            break;
        rest = cursor_rest(&in);
    }
    if (rest.size < scan->unread.size)
        memmove(scan->unread.data, rest.data, rest.size);
    scan->unread.size = rest.size;
    return true;
}

/* A query that fails late puts its error after the rows. The marker tells them apart. */
bool endpoint_scan(struct endpoint *endpoint, const char *columns_and_source, row_reader *read_row,
                   void *context, struct fault *fault)
{
    struct scan scan = { .read_row = read_row, .context = context };
    endpoint->query.size = 0;
    buffer_format(&endpoint->query, "SELECT toUInt8(%d), %s FORMAT RowBinary", ROW_MARKER,
                  columns_and_source);
    struct http_request request = { .body = buffer_bytes(&endpoint->query),
                                    .receiver = take_piece,
                                    .context = &scan };
    bool done = endpoint_finish_insert(endpoint, fault) &&
                send_in_turn(endpoint, ERRAND_SEARCH, &request, fault);
    if (scan.unread.size && (done || fault->kind == FAULT_RETRY)) {
        if (!errors_explain(endpoint->label, buffer_bytes(&scan.unread), fault) && done)
            fault_set(fault, FAULT_RETRY, nullptr, "%s: its reply was cut short", endpoint->label);
        done = false;
    }
    buffer_release(&scan.unread);
    return done;
}
