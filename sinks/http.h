/* HTTP and HTTPS through libcurl, for one thread. Connections and cookies are kept between
 * requests, and redirects are not followed. No fault holds a URL, which may have a secret in it. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/cancel.h"

enum { HTTP_REPLY_LIMIT_BYTES = 64 << 20 };

/* The strings are copied, and each may be NULL. */
struct http_options {
    const char *user; /* for Basic authentication */
    const char *password;
    const char *ca_file; /* in place of the system's authorities: the setting "to-ca" */
    unsigned patience_s; /* give up after this long without a byte; 0 means 60 */
    struct cancel *cancel;
};

/* Whoever names an authority expects TLS, so a scheme that lacks it is refused. */
bool http_check_tls(const char *scheme, const char *tls_scheme, const char *ca_file,
                    struct fault *fault);

/* Sets `*piece` to the next bytes of a body, which stay valid until the next call. */
typedef bool http_source(void *context, struct bytes *piece, struct fault *fault);
typedef bool http_receiver(void *context, struct bytes piece, struct fault *fault);

struct http_request {
    const char *method;
    const char *url;
    const char *const *headers; /* "Name: value", ending with NULL; may be NULL */
    bool negotiate;             /* authenticate by Kerberos */
    /* For PUT and POST: `body`, or else `source_size` bytes from `source`. */
    struct bytes body;
    http_source *source;
    uint64_t source_size;
    /* Optional: takes the body of a 2xx reply as it comes, however long it is. */
    http_receiver *receiver;
    void *context;
};

/* Borrowed until the next request. */
struct http_reply {
    long status;
    struct bytes body;    /* with a NUL after it */
    const char *location; /* where a redirect leads, or NULL */
};

struct http *http_new(const struct http_options *options);
void http_free(struct http *http);
/* True when there was a whole reply, of any status. A server that cannot be reached is FAULT_RETRY,
 * and one that cannot be trusted is FAULT_CONFIG. */
bool http_send(struct http *http, const struct http_request *request, struct http_reply *reply,
               struct fault *fault);
/* Adds "https://host:port". */
void http_add_origin(struct buffer *out, bool tls, const char *host, unsigned port);
