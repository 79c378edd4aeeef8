/* A thread that runs libevent for one listening port: what Canal's protocol and the metrics share.
 */
#pragma once

#include <event2/listener.h>
#include <netdb.h>
#include <pthread.h>

#include "core/base/fault.h"

struct listen_address {
    struct sockaddr_storage socket;
    socklen_t size;
    char text[NI_MAXHOST + NI_MAXSERV]; /* in numbers: "127.0.0.1:11111" */
};

/* Of a name's addresses, an IPv4 one is preferred. */
bool listen_address_resolve(const char *host, uint16_t port, struct listen_address *address,
                            struct fault *fault);

struct event_loop {
    struct event_base *base;
    struct evconnlistener *listener; /* accepts once it has a callback */
    pthread_t thread;
};

/* Listens. A port that is in use is a FAULT_RETRY. A failure leaves nothing to close. */
bool event_loop_open(struct event_loop *loop, const struct listen_address *address,
                     struct fault *fault);
void event_loop_start(struct event_loop *loop);
/* Runs the function on the loop's thread, and waits for it. */
void event_loop_call(struct event_loop *loop, void (*function)(void *context), void *context);
/* Ends the thread, after which the caller frees its own events. */
void event_loop_stop(struct event_loop *loop);
/* Set `listener` to NULL first if another owner has freed it. */
void event_loop_close(struct event_loop *loop);
