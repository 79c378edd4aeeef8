#include "core/source/unreached.h"

#include <errmsg.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/source/source.h"

enum { PATIENCE_SECONDS = 5 }; /* more than the kernel looks for a host on the local network */

/* The errno of a plain connection to the host, or 0. */
static int connect_error(const char *host, unsigned port)
{
    char service[16];
    snprintf(service, sizeof service, "%u", port ? port : (unsigned)SOURCE_USUAL_PORT);
    struct addrinfo *addresses = nullptr;
    if (getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses))
        return 0;
    int error = 0;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
        int probe = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (probe < 0)
            continue;
        setsockopt(probe, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        error = connect(probe, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
        close(probe);
        if (error == 0 || error == ECONNREFUSED)
            break;
    }
    freeaddrinfo(addresses);
    return error == EINPROGRESS ? ETIMEDOUT : error;
}

const char *unreached_cause(MYSQL *mysql, const char *host, unsigned port)
{
    const char *message = mysql_error(mysql);
    const char *bracket = strrchr(message, '(');
    int error = bracket ? (int)strtol(bracket + 1, nullptr, 10) : 0;
    switch (mysql_errno(mysql)) {
    case CR_UNKNOWN_HOST:
        return error < 0 ? gai_strerror(error) : "The host name is not known";
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
        /* MariaDB's library tells how the attempt began, and drops how it ended. */
        if (error == EINPROGRESS)
            error = connect_error(host, port);
        return error > 0 ? strerrordesc_np(error) : "The connection failed";
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
        /* Here the number is whatever errno happened to hold. */
        if (strstr(message, "initial communication packet"))
            return "The port is open, but no MySQL server answered on it";
        return "The connection broke or fell silent during the login";
    default:
        return nullptr;
    }
}
