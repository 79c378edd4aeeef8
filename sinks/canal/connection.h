/* One client's connection. All of this is for the clients' thread. */
#pragma once

#include "sinks/canal/port.h"

struct port {
    struct port *next;
    struct listen_address address;
    struct event_loop loop;
    struct outlet *outlets;
    struct connection *connections;
    uint64_t accepted;
};

struct connection {
    struct port *port;
    struct connection *next;
    uint64_t number; /* from 1 */
    struct bufferevent *events;
    struct event *timer; /* for the login, and then for a request that waits */
    uint8_t seed[PACKET_SEED_BYTES];
    Wire__Login *login;    /* once a destination of the port has admitted it */
    struct outlet *outlet; /* the last that it named, and was admitted to */
    bool has_spoken;       /* its first packet is done with */
    bool roams;            /* it has used more than one */
    bool closing;          /* once its last answer is out */
    int64_t active_us;
    int64_t waiting_since_us; /* of its first request, which stays in the input meanwhile; or 0 */
    int64_t batch_id;         /* of its last answer, or 0 */
};

void connection_accept(struct port *port, evutil_socket_t socket);
void connection_close(struct connection *connection);
/* Makes it one of the outlet's connections, of which there may be only so many. */
void connection_join(struct connection *connection, struct outlet *outlet);
/* Has its first request tried again after that long, or sooner by connection_wake. */
void connection_wait(struct connection *connection, int64_t duration_us);
void connection_wake(struct connection *connection);
bool connection_is_sending(const struct connection *connection);
/* Takes the buffer's memory. */
void connection_send(struct connection *connection, struct buffer *bytes);
/* Sends Canal's ACK: a success, with ERROR_NONE and no fault, or a refusal. */
void connection_answer(struct connection *connection, enum packet_error error,
                       const struct fault *fault);
/* From then on, its own idle limits hold. */
void connection_log_in(struct connection *connection, Wire__Login *login);

/* In requests.c. False: it must wait, and will be given again. */
bool requests_serve(struct connection *connection, struct packet *packet);
