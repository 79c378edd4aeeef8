#include "core/base/cancel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

/* What a trigger reaches: a child, or else a socket. */
struct dependent {
    struct cancel *child;
    int socket;
};

struct cancel {
    atomic_bool triggered;
    struct cancel *parent;
    pthread_mutex_t lock; /* a parent's is taken before its child's */
    pthread_cond_t wake;
    struct dependent *dependents;
    size_t dependent_count;
};

static void reach(struct dependent dependent)
{
    if (dependent.child)
        cancel_trigger(dependent.child);
    else
        shutdown(dependent.socket, SHUT_RDWR);
}

static void attach(struct cancel *cancel, struct dependent dependent)
{
    if (!cancel)
        return;
    pthread_mutex_lock(&cancel->lock);
    cancel->dependents =
        memory_extend(cancel->dependents, cancel->dependent_count, sizeof dependent);
    cancel->dependents[cancel->dependent_count++] = dependent;
    if (cancel->triggered)
        reach(dependent);
    pthread_mutex_unlock(&cancel->lock);
}

static void detach(struct cancel *cancel, struct dependent dependent)
{
    if (!cancel)
        return;
    pthread_mutex_lock(&cancel->lock);
    for (size_t i = 0; i < cancel->dependent_count; i++) {
        struct dependent *known = &cancel->dependents[i];
        if (known->child == dependent.child && known->socket == dependent.socket) {
            *known = cancel->dependents[--cancel->dependent_count];
            break;
        }
    }
    pthread_mutex_unlock(&cancel->lock);
}

struct cancel *cancel_new(void)
{
    return cancel_new_child(nullptr);
}

struct cancel *cancel_new_child(struct cancel *parent)
{
    struct cancel *cancel = memory_new(1, sizeof *cancel);
    pthread_mutex_init(&cancel->lock, nullptr);
    pthread_cond_init(&cancel->wake, nullptr);
    cancel->parent = parent;
    attach(parent, (struct dependent){ .child = cancel });
    return cancel;
}

void cancel_free(struct cancel *cancel)
{
    if (!cancel)
        return;
    detach(cancel->parent, (struct dependent){ .child = cancel });
    pthread_cond_destroy(&cancel->wake);
    pthread_mutex_destroy(&cancel->lock);
    free(cancel->dependents);
    free(cancel);
}

void cancel_trigger(struct cancel *cancel)
{
    pthread_mutex_lock(&cancel->lock);
    cancel->triggered = true;
    for (size_t i = 0; i < cancel->dependent_count; i++)
        reach(cancel->dependents[i]);
    pthread_cond_broadcast(&cancel->wake);
    pthread_mutex_unlock(&cancel->lock);
}

bool cancel_is_triggered(const struct cancel *cancel)
{
    return cancel && cancel->triggered;
}

bool cancel_check(const struct cancel *cancel, struct fault *fault)
{
    return !cancel_is_triggered(cancel) || fault_set(fault, FAULT_CANCELLED, nullptr, "cancelled");
}

bool cancel_sleep(struct cancel *cancel, int64_t duration_us, struct fault *fault)
{
    int64_t end_us = clock_steady_us() + duration_us;
    struct timespec end = { .tv_sec = end_us / SECOND_US, .tv_nsec = end_us % SECOND_US * 1000 };
    if (!cancel) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr);
        return true;
    }
    pthread_mutex_lock(&cancel->lock);
    while (!cancel->triggered && clock_steady_us() < end_us)
        pthread_cond_clockwait(&cancel->wake, &cancel->lock, CLOCK_MONOTONIC, &end);
    pthread_mutex_unlock(&cancel->lock);
    return cancel_check(cancel, fault);
}

void cancel_watch_socket(struct cancel *cancel, int socket)
{
    attach(cancel, (struct dependent){ .socket = socket });
}

void cancel_unwatch_socket(struct cancel *cancel, int socket)
{
    detach(cancel, (struct dependent){ .socket = socket });
}
