/* What a client may ask, and what it is told. A successful ack or rollback has no answer. */
#include "core/base/clock.h"
#include "core/forward/state.h"
#include "sinks/canal/connection.h"

/* The port opens with its first destination, and others may be a moment behind. */
static constexpr int64_t DESTINATION_WAIT_US = 3 * SECOND_US;

enum { USUAL_SIZE = 1000, MOST_ID_DIGITS = 5 };

static bool refuse(struct connection *connection, enum packet_error error, const char *hint,
                   const char *message)
{
    struct fault fault;
    fault_set(&fault, FAULT_USAGE, hint, "%s", message);
    connection_answer(connection, error, &fault);
    return true;
}

static bool refuse_login(struct connection *connection)
{
    connection->closing = true;
    return refuse(connection, ERROR_REFUSED, nullptr, "auth failed: wrong user or password");
}

/* Has the request wait until it is that old. False if it already is. */
static bool wait_for(struct connection *connection, int64_t duration_us)
{
    int64_t left_us = duration_us - (connection->active_us - connection->waiting_since_us);
    if (left_us > 0)
        connection_wait(connection, left_us);
    return left_us > 0;
}

static void count(const struct connection *connection, enum reader_request request)
{
    struct outlet *outlet = connection->outlet;
    outlet->options->readers->requests[request]++;
    outlet->options->readers->subscriptions = subscription_count(&outlet->subscription);
}

static bool subscribe(struct connection *connection, const Wire__Request *request)
{
    struct outlet *outlet = connection->outlet;
    struct fault fault;
    bool ok = subscription_add(&outlet->subscription, request->client_id, request->filter, &fault);
    connection_answer(connection, ok ? ERROR_NONE : ERROR_REFUSED, ok ? nullptr : &fault);
    count(connection, REQUEST_SUBSCRIBE);
    port_wake(outlet);
    return true;
}

static bool unsubscribe(struct connection *connection, const Wire__Request *request)
{
    subscription_remove(&connection->outlet->subscription, request->client_id);
    connection_answer(connection, ERROR_NONE, nullptr);
    count(connection, REQUEST_UNSUBSCRIBE);
    return true;
}

/* Without its taker an open batch would hold up all later ones, so it comes again. A batch that is
 * no longer open is not worth the memory of a client that has yet to read it. */
static void tidy_batches(const struct connection *connection)
{
    struct queue *queue = &connection->outlet->queue;
    uint64_t taker = queue_oldest_taker(queue);
    const struct connection *holder = connection->port->connections;
    while (holder && holder->number != taker)
        holder = holder->next;
    if (taker && !holder)
        queue_roll_back(queue, 0, nullptr);
    for (struct connection *other = connection->port->connections, *next; other; other = next) {
        next = other->next;
        if (other->outlet == connection->outlet && other->batch_id > 0 &&
            other->batch_id < queue->oldest_id && connection_is_sending(other))
            connection_close(other);
    }
}

static void send_batch(struct connection *connection, struct take *take)
{
    struct buffer head = {};
    packet_add_batch_head(&head, take->id, take->entries.size);
    connection_send(connection, &head);
    connection->batch_id = take->id;
    if (take->id == PACKET_NO_BATCH) {
        connection->outlet->options->readers->empty_batches++;
        return;
    }
    connection_send(connection, &take->entries);
    count(connection, REQUEST_GET);
}

static bool get(struct connection *connection, const Wire__Request *request)
{
    struct outlet *outlet = connection->outlet;
    struct state *state = outlet->options->state;
    struct fault fault;
    if (state->type->check && !state->type->check(state, &fault))
        return refuse(connection, ERROR_REFUSED, "connect to the one that has taken over",
                      "this process no longer holds the lease");
    tidy_batches(connection);
    struct take take = {
        .size = request->number > 0 && request->number <= INT32_MAX ? (uint64_t)request->number
                                                                    : USUAL_SIZE,
        .must_be_full = wait_for(connection, packet_wait_us(request)),
        .filter = outlet->subscription.filter,
        .taker = connection->number,
        .id = PACKET_NO_BATCH,
    };
    enum take_result result = queue_take(&outlet->queue, &take, &fault);
    if (result == TAKE_LATER)
        connection_wait(connection, MILLISECOND_US);
    if (result == TAKE_LATER || (result == TAKE_NOTHING && take.must_be_full))
        return false;
    if (result == TAKE_FAILED)
        connection_answer(connection, ERROR_REFUSED, &fault);
    else
        send_batch(connection, &take);
    return true;
}

static bool settle(struct connection *connection, int64_t id, enum reader_request how)
{
    struct outlet *outlet = connection->outlet;
    if (how == REQUEST_ACK && id == 0)
        return refuse(connection, ERROR_NO_BATCH_ID, nullptr, "an ack needs a batch id");
    struct fault fault;
    if (!(how == REQUEST_ACK ? queue_acknowledge : queue_roll_back)(&outlet->queue, id, &fault))
        connection_answer(connection, ERROR_REFUSED, &fault);
    count(connection, how);
    port_wake(outlet);
    return true;
}

static bool serve_admitted(struct connection *connection, Wire__PacketType type,
                           const Wire__Request *request)
{
    if (type == WIRE__PACKET_TYPE__SUBSCRIBE)
        return subscribe(connection, request);
    if (type == WIRE__PACKET_TYPE__UNSUBSCRIBE)
        return unsubscribe(connection, request);
    if (!subscription_has(&connection->outlet->subscription, request->client_id))
        return type == WIRE__PACKET_TYPE__ROLLBACK ||
               refuse(connection, ERROR_REFUSED, "subscribe first",
                      "this client id is not subscribed");
    if (type == WIRE__PACKET_TYPE__GET)
        return get(connection, request);
    return settle(connection, request->number,
                  type == WIRE__PACKET_TYPE__CLIENT_ACK ? REQUEST_ACK : REQUEST_ROLLBACK);
}

static bool is_client_id(const char *text)
{
    text += *text == '-';
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits <= MOST_ID_DIGITS && !text[digits];
}

static bool refuse_destination(struct connection *connection, const char *name)
{
    struct fault fault;
    fault_set(&fault, FAULT_USAGE, "check its name, and rowtap's log",
              "the destination %.200s is not running on this port", name);
    connection_answer(connection, ERROR_REFUSED, &fault);
    return true;
}

static bool serve_request(struct connection *connection, Wire__PacketType type,
                          const Wire__Request *request)
{
    if (!*request->destination || !*request->client_id)
        return refuse(connection, ERROR_NO_IDENTITY, nullptr,
                      "the destination or client id is empty");
    if (!is_client_id(request->client_id))
        return refuse(connection, ERROR_REFUSED, "use 1001", "the client id is not a short number");
    bool settles = type == WIRE__PACKET_TYPE__CLIENT_ACK || type == WIRE__PACKET_TYPE__ROLLBACK;
    if (settles && request->number == PACKET_NO_BATCH)
        return true;
    struct outlet *outlet = connection->port->outlets;
    while (outlet && strcmp(outlet->name, request->destination) != 0)
        outlet = outlet->next;
    if (!outlet)
        return type == WIRE__PACKET_TYPE__ROLLBACK ||
               (!wait_for(connection, DESTINATION_WAIT_US) &&
                refuse_destination(connection, request->destination));
    if (outlet != connection->outlet) {
        /* Closing on a rollback would lose the reason, since the client reads nothing then. */
        if (!account_admits(&outlet->account, connection->login, connection->seed))
            return type == WIRE__PACKET_TYPE__ROLLBACK || refuse_login(connection);
        connection_join(connection, outlet);
    }
    return serve_admitted(connection, type, request);
}

/* A login names no destination, so any of the port's may admit it for now. */
static bool log_in(struct connection *connection, struct packet *packet)
{
    const struct outlet *outlet = connection->port->outlets;
    while (outlet && !account_admits(&outlet->account, packet->login, connection->seed))
        outlet = outlet->next;
    if (!outlet)
        return false;
    connection_log_in(connection, packet->login);
    packet->login = nullptr;
    return true;
}

static bool finish_login(struct connection *connection)
{
    const Wire__Login *login = connection->login;
    if (!*login->destination || !*login->client_id) {
        connection_answer(connection, ERROR_NONE, nullptr);
        return true;
    }
    Wire__Request request = WIRE__REQUEST__INIT;
    request.destination = login->destination;
    request.client_id = login->client_id;
    request.filter = login->filter;
    return serve_request(connection, WIRE__PACKET_TYPE__SUBSCRIBE, &request);
}

bool requests_serve(struct connection *connection, struct packet *packet)
{
    if (packet->request)
        return serve_request(connection, packet->type, packet->request);
    if (!packet->login)
        return refuse(connection, ERROR_REFUSED, nullptr, "this type of packet is not supported");
    if (!connection->login && !log_in(connection, packet))
        return refuse_login(connection);
    return finish_login(connection);
}
