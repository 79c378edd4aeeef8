/* Answers GET and HEAD with plain text, on a thread of its own. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

enum http_status {
    HTTP_STATUS_OK = 200,
    HTTP_STATUS_NOT_FOUND = 404,
    HTTP_STATUS_UNAVAILABLE = 503,
};

typedef enum http_status http_handler(void *context, const char *path, struct buffer *body);

/* `address` is "HOST:PORT", or "PORT" for loopback. */
struct http_server *http_server_start(const char *address, http_handler *handler, void *context,
                                      struct fault *fault);
/* Takes NULL. */
void http_server_stop(struct http_server *server);
