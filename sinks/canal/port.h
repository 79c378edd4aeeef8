/* A listening port, which the destinations of all forwards in the process share. It has a thread,
 * "the clients' thread", from its first destination until its last. */
#pragma once

#include "sinks/canal/account.h"
#include "sinks/canal/queue.h"
#include "sinks/canal/subscription.h"
#include "sinks/event_loop.h"

struct outlet {
    const char *name; /* Canal's "destination" */
    const struct sink_options *options;
    struct account account;
    struct subscription subscription;
    struct queue queue;

    /* The port's own. */
    struct port *port;
    struct outlet *next;
    struct event *wake;
};

/* For the outlet's forward. */

bool port_attach(struct outlet *outlet, const struct listen_address *address, struct fault *fault);
/* Closes the outlet's connections. No client touches it afterwards. */
void port_detach(struct outlet *outlet);
/* Has the gets that wait tried again. */
void port_wake(struct outlet *outlet);
/* Whether port_attach could listen there. */
bool port_probe(const struct listen_address *address, struct fault *fault);
