#include "sinks/canal/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <netinet/tcp.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/vital.h"

static constexpr int64_t LOGIN_WITHIN_US = 10 * SECOND_US;
static constexpr int64_t USUAL_IDLE_US = 3600 * SECOND_US;

/* For each destination, and for those that have named none yet. */
enum { MOST_CONNECTIONS = 64 };

enum { MOST_WRITE_BYTES = 4 << 20 };

static struct timeval time_of(int64_t duration_us)
{
    return (struct timeval){ .tv_sec = duration_us / SECOND_US,
                             .tv_usec = duration_us % SECOND_US };
}

static void switch_on(const struct connection *connection, int level, int option)
{
    setsockopt(bufferevent_getfd(connection->events), level, option, &(int){ 1 }, sizeof(int));
}

static void leave(struct connection *connection)
{
    if (connection->outlet)
        connection->outlet->options->readers->connections--;
}

void connection_close(struct connection *connection)
{
    struct connection **link = &connection->port->connections;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    leave(connection);
    bufferevent_free(connection->events);
    event_free(connection->timer);
    wire__login__free_unpacked(connection->login, nullptr);
    free(connection);
}

/* The newcomer stays, so that connections which a client has leaked lock nobody out. */
static void make_room(const struct connection *newcomer)
{
    size_t count = 0;
    struct connection *idlest = nullptr;
    for (struct connection *other = newcomer->port->connections; other; other = other->next) {
        if (other == newcomer || other->outlet != newcomer->outlet)
            continue;
        count++;
        if (!idlest || other->active_us <= idlest->active_us)
            idlest = other;
    }
    if (count >= MOST_CONNECTIONS)
        connection_close(idlest);
}

void connection_join(struct connection *connection, struct outlet *outlet)
{
    connection->roams |= connection->outlet != nullptr;
    leave(connection);
    connection->outlet = outlet;
    outlet->options->readers->connections++;
    make_room(connection);
}

bool connection_is_sending(const struct connection *connection)
{
    return evbuffer_get_length(bufferevent_get_output(connection->events)) > 0;
}

static void free_sent(const void *data, size_t, void *)
{
    free((void *)data);
}

void connection_send(struct connection *connection, struct buffer *bytes)
{
    if (connection->outlet)
        connection->outlet->options->readers->bytes_sent += bytes->size;
    if (evbuffer_add_reference(bufferevent_get_output(connection->events), bytes->data, bytes->size,
                               free_sent, nullptr) != 0)
        vital_lack_memory();
    *bytes = (struct buffer){};
}

void connection_answer(struct connection *connection, enum packet_error error,
                       const struct fault *fault)
{
    char *message =
        fault ? memory_format("%s%s%s", fault->message, *fault->hint ? ": " : "", fault->hint)
              : nullptr;
    struct buffer frame = {};
    packet_add_ack(&frame, error, message);
    connection_send(connection, &frame);
    if (fault && connection->outlet)
        connection->outlet->options->readers->errors++;
    free(message);
}

void connection_wait(struct connection *connection, int64_t duration_us)
{
    struct timeval duration = time_of(duration_us < USUAL_IDLE_US ? duration_us : USUAL_IDLE_US);
    evtimer_add(connection->timer, &duration);
}

void connection_wake(struct connection *connection)
{
    if (connection->waiting_since_us)
        connection_wait(connection, 0);
}

static struct timeval idle_limit(int32_t asked_ms)
{
    return time_of(asked_ms > 0 ? asked_ms * MILLISECOND_US : USUAL_IDLE_US);
}

void connection_log_in(struct connection *connection, Wire__Login *login)
{
    connection->login = login;
    evtimer_del(connection->timer);
    struct timeval reading = idle_limit(login->read_timeout_ms);
    struct timeval writing = idle_limit(login->write_timeout_ms);
    bufferevent_set_timeouts(connection->events, &reading, &writing);
}

static void count_duration(const struct connection *connection)
{
    struct readers *readers = connection->outlet->options->readers;
    int64_t duration_us = clock_steady_us() - connection->waiting_since_us;
    readers->answering_us += (uint64_t)duration_us;
    for (size_t i = READERS_BOUNDS; i > 0 && duration_us <= READERS_WITHIN_US[i - 1]; i--)
        readers->answered_within[i - 1]++;
}

static bool serve_next(struct connection *connection)
{
    struct evbuffer *input = bufferevent_get_input(connection->events);
    size_t size = evbuffer_get_length(input);
    struct packet packet;
    struct fault fault;
    enum packet_result result = packet_parse(bytes_of(evbuffer_pullup(input, -1), size),
                                             !connection->has_spoken, &packet, &fault);
    if (result == PACKET_BAD) {
        connection_answer(connection, ERROR_REFUSED, &fault);
        connection->closing = true;
    }
    if (result != PACKET_WHOLE)
        return false;
    connection->active_us = clock_steady_us();
    connection->batch_id = 0;
    if (!connection->waiting_since_us)
        connection->waiting_since_us = connection->active_us;
    bool served = requests_serve(connection, &packet);
    packet_release(&packet);
    if (served && connection->outlet)
        count_duration(connection);
    if (served) {
        connection->has_spoken = true;
        connection->waiting_since_us = 0;
        evbuffer_drain(input, packet.size);
    }
    return served;
}

/* A client that does not read its answer is asked nothing more, so it holds one at most. */
static void serve(struct bufferevent *events, void *context)
{
    struct connection *connection = context;
    while (!connection_is_sending(connection)) {
        if (connection->closing) {
            connection_close(connection);
            return;
        }
        if (evbuffer_get_length(bufferevent_get_input(events)) == 0 || !serve_next(connection))
            return;
    }
}

static void take_input(struct bufferevent *events, void *context)
{
    /* Java's client writes a frame in two pieces, and holds the second back until the first is
     * acknowledged. The kernel would put that off for 40 ms. */
    switch_on(context, IPPROTO_TCP, TCP_QUICKACK);
    serve(events, context);
}

static void take_trouble(struct bufferevent *, short, void *context)
{
    connection_close(context);
}

static void take_time(evutil_socket_t, short, void *context)
{
    struct connection *connection = context;
    if (connection->login)
        serve(connection->events, connection);
    else
        connection_close(connection);
}

void connection_accept(struct port *port, evutil_socket_t socket)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    *connection = (struct connection){
        .port = port,
        .next = port->connections,
        .number = ++port->accepted,
        .events = bufferevent_socket_new(port->loop.base, socket, BEV_OPT_CLOSE_ON_FREE),
        .timer = evtimer_new(port->loop.base, take_time, connection),
        .active_us = clock_steady_us(),
    };
    if (!connection->events || !connection->timer)
        vital_lack_memory();
    vital_random(connection->seed, sizeof connection->seed);
    port->connections = connection;
    make_room(connection);
    switch_on(connection, IPPROTO_TCP, TCP_NODELAY);
    switch_on(connection, SOL_SOCKET, SO_KEEPALIVE);
    bufferevent_setcb(connection->events, take_input, serve, take_trouble, connection);
    bufferevent_setwatermark(connection->events, EV_READ, 0,
                             PACKET_LENGTH_BYTES + PACKET_MOST_BYTES);
    bufferevent_set_max_single_write(connection->events, MOST_WRITE_BYTES);
    bufferevent_enable(connection->events, EV_READ);
    connection_wait(connection, LOGIN_WITHIN_US);
    struct buffer frame = {};
    packet_add_handshake(&frame, connection->seed);
    connection_send(connection, &frame);
}
