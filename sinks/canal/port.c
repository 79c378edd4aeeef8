#include <event2/event.h>

#include "core/base/memory.h"
#include "sinks/canal/connection.h"

/* Forwards know nothing of each other, yet may share a port. The lock also covers each change to a
 * port's list of outlets. */
static pthread_mutex_t ports_lock = PTHREAD_MUTEX_INITIALIZER;
static struct port *ports;

static struct port **find_port(const struct listen_address *address)
{
    struct port **link = &ports;
    while (*link && strcmp((*link)->address.text, address->text) != 0)
        link = &(*link)->next;
    return link;
}

static void take_client(struct evconnlistener *, evutil_socket_t socket, struct sockaddr *, int,
                        void *port)
{
    connection_accept(port, socket);
}

/* Also those that wait for the outlet to appear. */
static void wake_connections(evutil_socket_t, short, void *context)
{
    struct outlet *outlet = context;
    for (struct connection *next = outlet->port->connections; next; next = next->next)
        if (next->outlet == outlet || !next->outlet)
            connection_wake(next);
}

void port_wake(struct outlet *outlet)
{
    event_active(outlet->wake, 0, 0);
}

static void add_outlet(void *context)
{
    struct outlet *outlet = context;
    struct port *port = outlet->port;
    outlet->wake = event_new(port->loop.base, -1, 0, wake_connections, outlet);
    outlet->next = port->outlets;
    port->outlets = outlet;
    evconnlistener_set_cb(port->loop.listener, take_client, port);
    port_wake(outlet);
}

/* Batch ids start again, so no connection may live to acknowledge an old one. */
static void remove_outlet(void *context)
{
    struct outlet *outlet = context;
    struct port *port = outlet->port;
    struct outlet **link = &port->outlets;
    while (*link != outlet)
        link = &(*link)->next;
    *link = outlet->next;
    event_free(outlet->wake);
    if (!port->outlets)
        evconnlistener_set_cb(port->loop.listener, nullptr, nullptr);
    for (struct connection *connection = port->connections, *next; connection; connection = next) {
        next = connection->next;
        if (connection->outlet == outlet || connection->roams || !port->outlets)
            connection_close(connection);
    }
}

static struct port *open_port(const struct listen_address *address, struct fault *fault)
{
    struct port *port = memory_new(1, sizeof *port);
    port->address = *address;
    if (!event_loop_open(&port->loop, address, fault)) {
        free(port);
        return nullptr;
    }
    event_loop_start(&port->loop);
    return port;
}

static bool check_name(const struct port *port, const char *name, struct fault *fault)
{
    for (const struct outlet *other = port->outlets; other; other = other->next)
        if (strcmp(other->name, name) == 0)
            return fault_set(fault, FAULT_CONFIG, "give this one another destination or port",
                             "the forward %s already serves %s on %s", other->options->name, name,
                             port->address.text);
    return true;
}

bool port_attach(struct outlet *outlet, const struct listen_address *address, struct fault *fault)
{
    pthread_mutex_lock(&ports_lock);
    struct port **link = find_port(address);
    if (!*link)
        *link = open_port(address, fault);
    if (*link && check_name(*link, outlet->name, fault)) {
        outlet->port = *link;
        event_loop_call(&outlet->port->loop, add_outlet, outlet);
    }
    pthread_mutex_unlock(&ports_lock);
    return outlet->port != nullptr;
}

void port_detach(struct outlet *outlet)
{
    struct port *port = outlet->port;
    pthread_mutex_lock(&ports_lock);
    event_loop_call(&port->loop, remove_outlet, outlet);
    if (!port->outlets) {
        *find_port(&port->address) = port->next;
        event_loop_stop(&port->loop);
        event_loop_close(&port->loop);
        free(port);
    }
    pthread_mutex_unlock(&ports_lock);
    outlet->port = nullptr;
}

bool port_probe(const struct listen_address *address, struct fault *fault)
{
    struct event_loop loop = {};
    pthread_mutex_lock(&ports_lock);
    bool ok = *find_port(address) || event_loop_open(&loop, address, fault);
    event_loop_close(&loop);
    pthread_mutex_unlock(&ports_lock);
    return ok;
}
