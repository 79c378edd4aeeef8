#include "core/source/connection.h"

#include <errmsg.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/vital.h"
#include "core/binlog/event.h"
#include "core/source/unreached.h"

enum { LOGIN_SECONDS = 10, CANCEL_CHECK_US = 20000 };

enum server_error {
    ERROR_TOO_MANY_CONNECTIONS = 1040,
    ERROR_ACCESS_DENIED = 1045,
    ERROR_SHUTTING_DOWN = 1053,
    ERROR_HOST_BLOCKED = 1129,
    ERROR_HOST_NOT_ALLOWED = 1130,
    ERROR_TABLE_DENIED = 1142,
    ERROR_COLUMN_DENIED = 1143,
    ERROR_NET_READ = 1158,
    ERROR_NET_READ_TIMEOUT = 1159,
    ERROR_NET_WRITE = 1160,
    ERROR_NET_WRITE_TIMEOUT = 1161,
    ERROR_TOO_MANY_FOR_USER = 1203,
    ERROR_LOCK_WAIT = 1205,
    ERROR_DEADLOCK = 1213,
    ERROR_USER_LIMIT = 1226,
    ERROR_NEEDS_PRIVILEGE = 1227,
    ERROR_INTERRUPTED = 1317,
    ERROR_NO_PASSWORD_DENIED = 1698,
    ERROR_PASSWORD_EXPIRED = 1820,
    ERROR_LOGIN_EXPIRED = 1862,
    ERROR_KILLED = 1927,
    ERROR_OFFLINE = 3032,
    ERROR_NEEDS_TLS = 3159,
    ERROR_IDLE_TOO_LONG = 4031,
};

bool connection_lacks_privilege(const struct server *server, const char *privilege,
                                struct fault *fault)
{
    const char *account = server->facts.account;
    fault_set(fault, FAULT_CONFIG, nullptr, "%s lacks the %s privilege", account, privilege);
    return fault_hint(fault,
                      "as an administrator, run: "
                      "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %s;",
                      account);
}

static bool is_passing(unsigned code)
{
    static const unsigned passing[] = {
        CR_CONNECTION_ERROR, CR_CONN_HOST_ERROR,
        CR_UNKNOWN_HOST,     CR_SERVER_GONE_ERROR,
        CR_SERVER_LOST,      CR_SERVER_LOST_EXTENDED,
        CR_MALFORMED_PACKET, CR_SERVER_HANDSHAKE_ERR,
        ERROR_SHUTTING_DOWN, ERROR_TOO_MANY_CONNECTIONS,
        ERROR_NET_READ,      ERROR_NET_READ_TIMEOUT,
        ERROR_NET_WRITE,     ERROR_NET_WRITE_TIMEOUT,
        ERROR_LOCK_WAIT,     ERROR_TOO_MANY_FOR_USER,
        ERROR_DEADLOCK,      ERROR_USER_LIMIT,
        ERROR_INTERRUPTED,   ERROR_KILLED,
        ERROR_OFFLINE,       ERROR_IDLE_TOO_LONG,
    };
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (code == passing[i])
            return true;
    return code == 0;
}

/* The libraries report a broken connection and a refused certificate under one code. */
static bool is_tls_refusal(const struct server *server, const char *cause)
{
    static const char *const words[] = { "certificate", "verif", "support", "key",  "no such file",
                                         "unsafe",      "PEM",   "cipher",  "x509", "protocol" };
    for (size_t i = 0; server->socket < 0 && i < COUNT_OF(words); i++)
        if (strcasestr(cause, words[i]))
            return true;
    return false;
}

/* Both libraries call it a lost connection when they cannot hold a packet, and it would be lost
 * again at each retry. */
static bool lacks_memory(MYSQL *mysql)
{
    enum { SOCKET_IS_SOUND = 1 };
    return (errno == ENOMEM && mysql->net.error == SOCKET_IS_SOUND) ||
           mysql_errno(mysql) == CR_OUT_OF_MEMORY;
}

bool connection_fault(struct server *server, struct fault *fault)
{
    static const char reach_hint[] = "check that the server is running, and its host and port";
    if (lacks_memory(server->mysql))
        vital_lack_memory();
    if (!cancel_check(server->cancel, fault))
        return false;
    char label[SOURCE_LABEL_SIZE];
    source_label(server->source, label);
    const char *cause = mysql_error(server->mysql);
    unsigned code = server->error_code = mysql_errno(server->mysql);
    if (code == CR_IPSOCK_ERROR || code == CR_SOCKET_CREATE_ERROR)
        return fault_set(fault, FAULT_RETRY, file_limit_hint, "cannot connect to %s: %s", label,
                         cause);
    if (code == ERROR_ACCESS_DENIED || code == ERROR_NO_PASSWORD_DENIED)
        return fault_set(fault, FAULT_CONFIG,
                         "check the user and the password, which can come from the URL, -p, "
                         "~/.my.cnf or MYSQL_PWD",
                         "%s refused the login: %s", label, cause);
    if (code == ERROR_HOST_NOT_ALLOWED || code == ERROR_HOST_BLOCKED)
        return fault_set(fault, FAULT_CONFIG, "ask for an account that may connect from this host",
                         "%s refused the login: %s", label, cause);
    if (code == ERROR_PASSWORD_EXPIRED || code == ERROR_LOGIN_EXPIRED)
        return fault_set(fault, FAULT_CONFIG, "give it a new one with ALTER USER",
                         "%s refused the login: the account's password has expired", label);
    if (code == ERROR_NEEDS_TLS)
        return fault_set(fault, FAULT_CONFIG, "use --ssl-mode=REQUIRED", "%s refused the login: %s",
                         label, cause);
    if (code == ERROR_TABLE_DENIED || code == ERROR_COLUMN_DENIED)
        return connection_lacks_privilege(server, "SELECT", fault);
    if (code == ERROR_NEEDS_PRIVILEGE)
        return connection_lacks_privilege(
            server, strstr(cause, "SLAVE") ? "REPLICATION SLAVE" : "REPLICATION CLIENT", fault);
    if (code == CR_SSL_CONNECTION_ERROR && is_tls_refusal(server, cause))
        return fault_set(fault, FAULT_CONFIG,
                         "check --ssl-mode, --ssl-ca, --ssl-cert and --ssl-key",
                         "cannot use TLS with %s: %s", label, cause);
    if (code != CR_SSL_CONNECTION_ERROR && !is_passing(code))
        return fault_set(fault, FAULT_CONFIG, nullptr, "%s answered with error %u: %s", label, code,
                         cause);
    return fault_set(fault, FAULT_RETRY, reach_hint, "%s %s: %s",
                     server->socket < 0 ? "cannot connect to" : "no answer from", label,
                     server->socket < 0 && server->unreached ? server->unreached : cause);
}

/* A login cannot be interrupted, so it runs on a thread of its own, which a cancelled caller
 * leaves behind. Whichever of the two finishes last frees it. */
struct login {
    atomic_bool one_left;
    MYSQL *mysql;
    char *host;
    char *user;
    char *password;
    char *socket;
    unsigned port;
    bool succeeded;
    const char *unreached;
};

static atomic_bool login_was_left;

bool server_library_may_be_busy(void)
{
    return login_was_left;
}

static void login_leave(struct login *login)
{
    if (!atomic_exchange(&login->one_left, true))
        return;
    if (login->mysql)
        mysql_close(login->mysql);
    free(login->host);
    free(login->user);
    free(login->password);
    free(login->socket);
    free(login);
}

static void *login_run(void *context)
{
    struct login *login = context;
    mysql_thread_init();
    client_become_login_thread();
    login->succeeded = mysql_real_connect(login->mysql, login->host, login->user, login->password,
                                          nullptr, login->port, login->socket, 0) != nullptr;
    if (!login->succeeded)
        login->unreached = unreached_cause(login->mysql, login->host, login->port);
    login_leave(login);
    mysql_thread_end();
    return nullptr;
}

static MYSQL *new_handle(const struct source *source, enum tls_mode mode, unsigned patience_seconds)
{
    MYSQL *mysql = vital_block(mysql_init(nullptr));
    unsigned login_seconds = LOGIN_SECONDS;
    unsigned protocol = source_uses_socket(source) ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned local_files = 0;
    unsigned long largest_packet = EVENT_MAX_SIZE;
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &login_seconds);
    mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &patience_seconds);
    mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &patience_seconds);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &local_files);
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "rowtap");
    client_set_security(mysql, source, mode);
    return mysql;
}

static bool log_in(struct server *server, enum tls_mode mode, unsigned patience_seconds,
                   struct fault *fault)
{
    const struct source *source = server->source;
    struct login *login = memory_new(1, sizeof *login);
    login->mysql = new_handle(source, mode, patience_seconds);
    login->host = memory_text(source->host ? source->host : "localhost");
    login->user = memory_text(source->user);
    login->password = memory_text(source->password ? source->password : "");
    login->socket = memory_text(source->socket);
    login->port = source->port;
    pthread_t thread = vital_thread(login_run, login);
    for (;;) {
        int64_t check_us = clock_wall_us() + CANCEL_CHECK_US;
        struct timespec check = { check_us / SECOND_US, check_us % SECOND_US * 1000 };
        if (pthread_timedjoin_np(thread, nullptr, &check) == 0)
            break;
        if (!cancel_check(server->cancel, fault)) {
            login_was_left = true;
            pthread_detach(thread);
            login_leave(login);
            return false;
        }
    }
    server->mysql = login->mysql;
    login->mysql = nullptr;
    server->unreached = login->unreached;
    bool succeeded = login->succeeded;
    login_leave(login);
    return succeeded || connection_fault(server, fault);
}

static bool log_in_securely(struct server *server, unsigned patience_seconds, struct fault *fault)
{
    const struct source *source = server->source;
    enum tls_mode mode = source->tls_mode;
    if ((mode == TLS_VERIFY_CA || mode == TLS_VERIFY_IDENTITY) && !source_has_authority(source))
        return fault_set(fault, FAULT_USAGE, "name the authority's certificate with --ssl-ca",
                         "this --ssl-mode has nothing to verify the server against");
    /* As for the mysql client, a Unix socket is private enough. */
    if (mode == TLS_PREFERRED && source_uses_socket(source))
        mode = TLS_DISABLED;
    if (!log_in(server, mode, patience_seconds, fault)) {
        bool not_offered = server->error_code == CR_SSL_CONNECTION_ERROR &&
                           strstr(mysql_error(server->mysql), "does not support");
        if (mode != TLS_PREFERRED || !not_offered)
            return false;
        mysql_close(server->mysql);
        server->mysql = nullptr;
        if (!log_in(server, TLS_DISABLED, patience_seconds, fault))
            return false;
    }
    server->facts.tls = mysql_get_ssl_cipher(server->mysql) != nullptr;
    char label[SOURCE_LABEL_SIZE];
    return server->facts.tls || mode == TLS_PREFERRED || mode == TLS_DISABLED ||
           fault_set(fault, FAULT_CONFIG, "set up TLS on the server, or use --ssl-mode=PREFERRED",
                     "TLS is required, but %s does not offer it", source_label(source, label));
}

struct server *connection_open(const struct source *source, unsigned patience_seconds,
                               struct cancel *cancel, struct fault *fault)
{
    struct server *server = memory_new(1, sizeof *server);
    *server = (struct server){ .source = source, .cancel = cancel, .socket = -1 };
    bool ok = log_in_securely(server, patience_seconds, fault);
    if (ok && (server->socket = fcntl(client_socket(server->mysql), F_DUPFD_CLOEXEC, 0)) < 0)
        ok = fault_errno(fault, FAULT_RETRY, file_limit_hint, "cannot connect");
    if (!ok) {
        server_close(server);
        return nullptr;
    }
    cancel_watch_socket(cancel, server->socket);
    return server;
}
