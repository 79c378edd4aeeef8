#include "tui/metrics/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>

#include "core/base/memory.h"
#include "core/base/url.h"
#include "sinks/event_loop.h"

enum { MOST_CONNECTIONS = 32, MOST_HEADER_BYTES = 16 << 10, TIMEOUT_S = 10 };

struct http_server {
    struct event_loop loop;
    struct evhttp *http;
    http_handler *handler;
    void *context;
    struct bufferevent *latest[MOST_CONNECTIONS]; /* held, and so still open */
    size_t accepted;
};

static bool parse_address(const char *text, struct listen_address *address, struct fault *fault)
{
    bool is_port = text[strspn(text, "0123456789")] == '\0';
    char *whole =
        memory_format("%s%s%s", url_has_scheme(text) ? "" : "http://", is_port ? ":" : "", text);
    struct url url;
    bool ok = url_parse(whole, &url, fault) && strcmp(url.scheme, "http") == 0 && !url.user &&
              url.host_count == 1 && url.hosts->port != 0;
    if (ok)
        ok = listen_address_resolve(*url.hosts->name ? url.hosts->name : "127.0.0.1",
                                    url.hosts->port, address, fault);
    else
        fault_set(fault, FAULT_USAGE,
                  "write a port such as 9400, or 0.0.0.0:9400 for every address",
                  "that is not an address with a port from 1 to 65535");
    url_release(&url);
    free(whole);
    return ok;
}

static void let_go(struct bufferevent *connection)
{
    if (!connection)
        return;
    shutdown(bufferevent_getfd(connection), SHUT_RDWR);
    bufferevent_decref(connection);
}

/* evhttp has no limit on connections, and idle ones would take the forwards' file descriptors. */
static struct bufferevent *make_connection(struct event_base *base, void *context)
{
    struct http_server *server = context;
    struct bufferevent **slot = &server->latest[server->accepted++ % MOST_CONNECTIONS];
    let_go(*slot);
    *slot = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_incref(*slot);
    return *slot;
}

static void serve(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct buffer body = {};
    enum http_status status = server->handler(server->context, path ? path : "", &body);
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
        evbuffer_add(evhttp_request_get_output_buffer(request), buffer_text(&body), body.size);
    evhttp_send_reply(request, (int)status, nullptr, nullptr);
    buffer_release(&body);
}

struct http_server *http_server_start(const char *address, http_handler *handler, void *context,
                                      struct fault *fault)
{
    struct listen_address resolved;
    struct http_server *server = memory_new(1, sizeof *server);
    if (!parse_address(address, &resolved, fault) ||
        !event_loop_open(&server->loop, &resolved, fault)) {
        free(server);
        return nullptr;
    }
    server->handler = handler;
    server->context = context;
    server->http = evhttp_new(server->loop.base);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_timeout(server->http, TIMEOUT_S);
    evhttp_set_bevcb(server->http, make_connection, server);
    evhttp_set_gencb(server->http, serve, server);
    evhttp_bind_listener(server->http, server->loop.listener);
    server->loop.listener = nullptr;
    event_loop_start(&server->loop);
    return server;
}

void http_server_stop(struct http_server *server)
{
    if (!server)
        return;
    event_loop_stop(&server->loop);
    evhttp_free(server->http);
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        let_go(server->latest[i]);
    event_loop_close(&server->loop);
    free(server);
}
