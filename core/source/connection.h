/* The inside of a struct server, for the parts of this folder that speak the protocol. */
#pragma once

#include "core/source/client.h"
#include "core/source/server.h"

struct server {
    const struct source *source;
    struct cancel *cancel;
    MYSQL *mysql;
    int socket; /* a duplicate: the library closes its own without notice when a read fails */
    struct server_facts facts;
    MYSQL_RES *result;
    struct bytes *fields;
    size_t field_count;
    unsigned error_code;
    const char *unreached;     /* why the login failed, if the library has no words for it */
    struct text_list settings; /* that server_set has made */
};

/* Logs in, and no more. A read that gets nothing for `patience_seconds` fails. */
struct server *connection_open(const struct source *source, unsigned patience_seconds,
                               struct cancel *cancel, struct fault *fault);
/* Turns the library's last error into a fault with its remedy. */
bool connection_fault(struct server *server, struct fault *fault);
bool connection_lacks_privilege(const struct server *server, const char *privilege,
                                struct fault *fault);
