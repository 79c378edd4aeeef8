#include "sinks/event_loop.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/thread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/vital.h"

struct call {
    void (*function)(void *context);
    void *context;
    sem_t done;
};

bool listen_address_resolve(const char *host, uint16_t port, struct listen_address *address,
                            struct fault *fault)
{
    char service[NI_MAXSERV];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *found = nullptr;
    int error =
        getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (error)
        return fault_set(fault, error == EAI_AGAIN ? FAULT_RETRY : FAULT_CONFIG,
                         "name an address of this machine", "cannot listen on %s: %s", host,
                         gai_strerror(error));
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *next = found->ai_next; next; next = next->ai_next)
        if (next->ai_family == AF_INET && chosen->ai_family != AF_INET)
            chosen = next;
    *address = (struct listen_address){ .size = chosen->ai_addrlen };
    memcpy(&address->socket, chosen->ai_addr, chosen->ai_addrlen);
    char numbers[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numbers, sizeof numbers, nullptr, 0,
                NI_NUMERICHOST);
    snprintf(address->text, sizeof address->text,
             chosen->ai_family == AF_INET ? "%s:%u" : "[%s]:%u", numbers, port);
    freeaddrinfo(found);
    return true;
}

/* libevent would write to standard error, over the console's screen. */
static void drop_message(int, const char *)
{
}

static void prepare_library(void)
{
    event_set_mem_functions(vital_malloc, vital_realloc, free);
    event_set_log_callback(drop_message);
    evthread_use_pthreads();
}

static void resume_accepting(evutil_socket_t, short, void *listener)
{
    evconnlistener_enable(listener);
}

/* With no descriptor to spare, the same connection would be offered again at once. */
static void pause_accepting(struct evconnlistener *listener, void *)
{
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){ .tv_usec = 100000 });
}

bool event_loop_open(struct event_loop *loop, const struct listen_address *address,
                     struct fault *fault)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_library);
    *loop = (struct event_loop){ .base = event_base_new() };
    if (loop->base)
        loop->listener = evconnlistener_new_bind(
            loop->base, nullptr, nullptr,
            LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
            (const struct sockaddr *)&address->socket, (int)address->size);
    if (loop->listener) {
        evconnlistener_set_error_cb(loop->listener, pause_accepting);
        return true;
    }
    bool in_use = errno == EADDRINUSE;
    fault_errno(fault, in_use ? FAULT_RETRY : FAULT_CONFIG,
                in_use ? "stop the program that has this port, or choose another"
                       : "name an address of this machine, and a port above 1023",
                "cannot listen on %s", address->text);
    event_loop_close(loop);
    return false;
}

static void *run(void *base)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return nullptr;
}

/* The thread takes no signals, so that a write to a closed socket merely fails. */
void event_loop_start(struct event_loop *loop)
{
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    loop->thread = vital_thread(run, loop->base);
    pthread_sigmask(SIG_SETMASK, &former, nullptr);
}

static void answer_call(evutil_socket_t, short, void *context)
{
    struct call *call = context;
    call->function(call->context);
    sem_post(&call->done);
}

void event_loop_call(struct event_loop *loop, void (*function)(void *context), void *context)
{
    struct call call = { .function = function, .context = context };
    sem_init(&call.done, 0, 0);
    if (event_base_once(loop->base, -1, EV_TIMEOUT, answer_call, &call, nullptr) != 0)
        vital_lack_memory();
    while (sem_wait(&call.done) != 0)
        continue;
    sem_destroy(&call.done);
}

void event_loop_stop(struct event_loop *loop)
{
    event_base_loopexit(loop->base, nullptr);
    pthread_join(loop->thread, nullptr);
}

void event_loop_close(struct event_loop *loop)
{
    if (loop->listener)
        evconnlistener_free(loop->listener);
    if (loop->base)
        event_base_free(loop->base);
    *loop = (struct event_loop){};
}
