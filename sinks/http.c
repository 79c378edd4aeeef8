#include "sinks/http.h"

#include <curl/curl.h>
#include <pthread.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

enum { CONNECT_TIMEOUT_S = 10, USUAL_PATIENCE_S = 60, UPLOAD_BUFFER_BYTES = 512 << 10 };

struct http {
    CURL *curl;
    struct cancel *cancel;
    bool has_user;
    struct buffer reply;
    char error[CURL_ERROR_SIZE];
    /* Of the request under way. */
    const struct http_request *request;
    struct bytes unsent;
    uint64_t left_bytes;
    struct fault *fault;
    bool callback_failed;
};

static long status_of(struct http *http)
{
    long status = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t give_body(char *to, size_t size, size_t count, void *context)
{
    struct http *http = context;
    const struct http_request *request = http->request;
    if (http->left_bytes == 0)
        return 0;
    if (http->unsent.size == 0 && !request->source(request->context, &http->unsent, http->fault)) {
        http->callback_failed = true;
        return CURL_READFUNC_ABORT;
    }
    size_t taken = size * count < http->unsent.size ? size * count : http->unsent.size;
    memcpy(to, http->unsent.data, taken);
    http->unsent = bytes_after(http->unsent, taken);
    http->left_bytes -= taken;
    return taken;
}

/* libcurl starts again when a kept connection turns out to be closed. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
    struct http *http = context;
    if (http->request->source || offset != 0 || origin != SEEK_SET)
        return CURL_SEEKFUNC_FAIL;
    http->unsent = http->request->body;
    http->left_bytes = http->unsent.size;
    return CURL_SEEKFUNC_OK;
}

static bool receive(struct http *http, struct bytes piece)
{
    const struct http_request *request = http->request;
    if (request->receiver && status_of(http) / 100 == 2)
        return request->receiver(request->context, piece, http->fault);
    buffer_add_bytes(&http->reply, piece);
    return http->reply.size <= HTTP_REPLY_LIMIT_BYTES ||
           fault_set(http->fault, FAULT_CONFIG, "check the address and port in --to",
                     "the reply is over the limit of %d bytes", HTTP_REPLY_LIMIT_BYTES);
}

static size_t take_reply(void *data, size_t size, size_t count, void *context)
{
    struct http *http = context;
    http->callback_failed = !receive(http, bytes_of(data, size * count));
    return http->callback_failed ? 0 : size * count;
}

static int check_cancel(void *context, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    struct http *http = context;
    return cancel_is_triggered(http->cancel);
}

bool http_check_tls(const char *scheme, const char *tls_scheme, const char *ca_file,
                    struct fault *fault)
{
    if (!ca_file || strcmp(scheme, tls_scheme) == 0)
        return true;
    fault_set(fault, FAULT_USAGE, nullptr, "--to-ca is given, but %s:// has no TLS", scheme);
    return fault_hint(fault, "write %s://", tls_scheme);
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

struct http *http_new(const struct http_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    struct http *http = memory_new(1, sizeof *http);
    http->cancel = options->cancel;
    http->has_user = options->user != nullptr;
    CURL *curl = http->curl = vital_block(curl_easy_init());
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "rowtap");
    curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     (long)(options->patience_s ? options->patience_s : USUAL_PATIENCE_S));
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_USERNAME, options->user ? options->user : "");
    curl_easy_setopt(curl, CURLOPT_PASSWORD, options->password ? options->password : "");
    if (options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    }
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, http);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, http);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancel);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    return http;
}

void http_free(struct http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    buffer_release(&http->reply);
    free(http);
}

static bool explain(struct http *http, CURLcode code, struct fault *fault)
{
    const char *cause = http->error[0] ? http->error : curl_easy_strerror(code);
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return fault_set(fault, FAULT_CONFIG,
                         "give the authority that signed the server's certificate with --to-ca, "
                         "and use the name that the certificate has",
                         "%s", cause);
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_URL_MALFORMAT:
        return fault_set(fault, FAULT_CONFIG, "check that --to names the server's HTTP port", "%s",
                         curl_easy_strerror(code));
    case CURLE_SSL_CONNECT_ERROR:
        return fault_set(fault, FAULT_RETRY, "check that the server speaks TLS on that port", "%s",
                         cause);
    default:
        return fault_set(fault, FAULT_RETRY, "check that the server is up and can be reached", "%s",
                         cause);
    }
}

static CURLcode perform(struct http *http, const struct http_request *request)
{
    CURL *curl = http->curl;
    /* Waiting for leave to send costs a round trip, or a second where a server gives none. */
    struct curl_slist *headers = curl_slist_append(nullptr, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++)
        headers = curl_slist_append(headers, *header);
    bool uploads = strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0;
    curl_easy_setopt(curl, uploads ? CURLOPT_UPLOAD : CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)http->left_bytes);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH,
                     request->negotiate ? CURLAUTH_NEGOTIATE
                     : http->has_user   ? CURLAUTH_BASIC
                                        : CURLAUTH_NONE);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, (struct curl_slist *)nullptr);
    curl_slist_free_all(headers);
    return code;
}

bool http_send(struct http *http, const struct http_request *request, struct http_reply *reply,
               struct fault *fault)
{
    if (strncmp(request->url, "http://", 7) != 0 && strncmp(request->url, "https://", 8) != 0)
        return explain(http, CURLE_UNSUPPORTED_PROTOCOL, fault);
    http->request = request;
    http->unsent = request->body;
    http->left_bytes = request->source ? request->source_size : request->body.size;
    http->fault = fault;
    http->callback_failed = false;
    http->reply.size = 0;
    CURLcode code = perform(http, request);
    if (code != CURLE_OK)
        return !http->callback_failed && cancel_check(http->cancel, fault) &&
               explain(http, code, fault);
    char *location = nullptr;
    curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &location);
    const char *text = buffer_text(&http->reply);
    *reply = (struct http_reply){
        .status = status_of(http),
        .body = bytes_of(text, http->reply.size),
        .location = location,
    };
    return true;
}

void http_add_origin(struct buffer *out, bool tls, const char *host, unsigned port)
{
    bool ipv6 = strchr(host, ':') != nullptr;
    buffer_format(out, "http%s://%s%s%s:%u", tls ? "s" : "", ipv6 ? "[" : "", host, ipv6 ? "]" : "",
                  port);
}
