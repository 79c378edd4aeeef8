#include "core/source/client.h"

#include <dlfcn.h>
#include <openssl/ssl.h>

#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/vital.h"

static void set_certificates(MYSQL *mysql, const struct source *source, enum tls_mode mode)
{
    bool verifies = mode == TLS_VERIFY_CA || mode == TLS_VERIFY_IDENTITY;
    const struct {
        enum mysql_option option;
        const char *path;
        bool applies;
    } files[] = {
        { MYSQL_OPT_SSL_CA, source->tls_ca, verifies },
        { MYSQL_OPT_SSL_CAPATH, source->tls_ca_folder, verifies },
        { MYSQL_OPT_SSL_CRL, source->tls_crl, verifies },
        { MYSQL_OPT_SSL_CRLPATH, source->tls_crl_folder, verifies },
        { MYSQL_OPT_SSL_CERT, source->tls_cert, mode != TLS_DISABLED },
        { MYSQL_OPT_SSL_KEY, source->tls_key, mode != TLS_DISABLED },
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i].path && files[i].applies)
            mysql_options(mysql, files[i].option, files[i].path);
}

static thread_local bool logging_in;

/* Stands in for OpenSSL's own. Given no authority to check against, the client libraries check
 * nothing, yet parse all the system's certificates first: 45 ms for each connection. Only the
 * login's own thread is spared that, so the sinks' libraries trust what they always do. */
int SSL_CTX_set_default_verify_paths(SSL_CTX *ctx)
{
    if (logging_in)
        return 1;
    int (*real)(SSL_CTX *) = dlsym(RTLD_NEXT, "SSL_CTX_set_default_verify_paths");
    return real ? real(ctx) : 0;
}

void client_become_login_thread(void)
{
    logging_in = true;
}

enum { COMMAND_DUMP = 18, COMMAND_REGISTER = 21 };

static void add_uint(struct buffer *packet, uint64_t number, size_t width)
{
    for (size_t i = 0; i < width; i++)
        buffer_add_char(packet, (char)(number >> (8 * i)));
}

static struct buffer registration(uint32_t server_id)
{
    struct buffer packet = {};
    add_uint(&packet, server_id, 4);
    add_uint(&packet, strlen("rowtap"), 1);
    buffer_add_text(&packet, "rowtap");
    add_uint(&packet, 0, 4); /* no user, password or port */
    add_uint(&packet, 0, 8); /* no rank, and no id of its source */
    return packet;
}

#ifdef MARIADB_PACKAGE_VERSION

#include <errmsg.h>
#include <mysql/plugin_auth.h>
#include <pthread.h>

enum { END_MARK = 254, LONGEST_END_PACKET = 8 };

const char *client_library_name(void)
{
    return "MariaDB Connector/C";
}

/* Unless it is to check the host's name, this library logs in without TLS when the server offers
 * none. So the first method of login is this one, which runs before anything is sent. It has no
 * answer of its own, and the server then asks for the account's real method. */
static int insist_on_tls(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql)
{
    if (mysql->server_capabilities & CLIENT_SSL)
        return channel->write_packet(channel, nullptr, 0) == 0 ? CR_OK : CR_ERROR;
    mysql->methods->set_error(mysql, CR_SSL_CONNECTION_ERROR, "HY000", "%s",
                              "TLS is required, but the server does not support it");
    return CR_ERROR;
}

/* The library's header for this includes one that it does not install. */
enum { PLUGIN_OF_LOGIN = 2, PLUGIN_INTERFACE = 0x0100 };

static struct {
    MYSQL_CLIENT_PLUGIN_HEADER
    int (*authenticate)(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql);
} tls_plugin = {
    .type = PLUGIN_OF_LOGIN,
    .interface_version = PLUGIN_INTERFACE,
    .name = "rowtap_tls",
    .authenticate = insist_on_tls,
};

static void register_tls_plugin(void)
{
    MYSQL *mysql = mysql_init(nullptr);
    if (!mysql_client_register_plugin(mysql, (struct st_mysql_client_plugin *)&tls_plugin))
        vital_lack_memory();
    mysql_close(mysql);
}

void client_set_security(MYSQL *mysql, const struct source *source, enum tls_mode mode)
{
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    /* Naming an authority is what makes this library check the certificate's chain. From 3.4 it
     * checks both the chain and the host's name, or neither. */
    set_certificates(mysql, source, mode);
    bool all_or_nothing = mysql_get_client_version() >= 30400;
    my_bool use_tls = (my_bool)(mode != TLS_DISABLED);
    my_bool check_host =
        (my_bool)(mode == TLS_VERIFY_IDENTITY || (mode == TLS_VERIFY_CA && all_or_nothing));
    if (use_tls && mode != TLS_PREFERRED && !check_host) {
        pthread_once(&registered, register_tls_plugin);
        mysql_options(mysql, MYSQL_DEFAULT_AUTH, tls_plugin.name);
    }
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &use_tls);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &check_host);
}

int client_socket(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}

static bool send_command(MYSQL *mysql, int command, struct buffer *packet, bool await_reply)
{
    int failed = mysql->methods->db_command(mysql, (enum enum_server_command)command,
                                            (const char *)packet->data, packet->size,
                                            (my_bool)!await_reply, nullptr);
    buffer_release(packet);
    return !failed;
}

bool client_register_replica(MYSQL *mysql, uint32_t server_id)
{
    struct buffer packet = registration(server_id);
    return send_command(mysql, COMMAND_REGISTER, &packet, true);
}

bool client_start_dump(MYSQL *mysql, const char *file, uint32_t offset, uint16_t flags,
                       uint32_t server_id)
{
    struct buffer packet = {};
    add_uint(&packet, offset, 4);
    add_uint(&packet, flags, 2);
    add_uint(&packet, server_id, 4);
    buffer_add_text(&packet, file);
    return send_command(mysql, COMMAND_DUMP, &packet, false);
}

bool client_read_event(MYSQL *mysql, struct bytes *event)
{
    unsigned long size = mysql_net_read_packet(mysql);
    if (size == packet_error || size == 0)
        return false;
    bool ended = size <= LONGEST_END_PACKET && mysql->net.read_pos[0] == END_MARK;
    *event = bytes_of(mysql->net.read_pos + 1, ended ? 0 : size - 1);
    return true;
}

#else

const char *client_library_name(void)
{
    return "libmysqlclient";
}

void client_set_security(MYSQL *mysql, const struct source *source, enum tls_mode mode)
{
    static const unsigned modes[] = {
        [TLS_PREFERRED] = SSL_MODE_PREFERRED,
        [TLS_DISABLED] = SSL_MODE_DISABLED,
        [TLS_REQUIRED] = SSL_MODE_REQUIRED,
        [TLS_VERIFY_CA] = SSL_MODE_VERIFY_CA,
        [TLS_VERIFY_IDENTITY] = SSL_MODE_VERIFY_IDENTITY,
    };
    /* Without TLS, caching_sha2_password needs the server's key. MariaDB's library always asks. */
    bool fetch_key = true;
    set_certificates(mysql, source, mode);
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[mode]);
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &fetch_key);
}

int client_socket(MYSQL *mysql)
{
    return mysql->net.fd;
}

/* The library has no call that registers, and its headers leave this table undefined. It starts
 * like this in the versions below. Any other is left unregistered, which only hides the replica
 * from SHOW REPLICAS. */
struct MYSQL_METHODS {
    void (*others[2])();
    bool (*send_command)(MYSQL *mysql, enum enum_server_command command, const uint8_t *head,
                         size_t head_size, const uint8_t *rest, size_t rest_size, bool skip_reply,
                         MYSQL_STMT *statement);
};
enum { FIRST_KNOWN_VERSION = 8'00'31, LAST_KNOWN_VERSION = 9'99'99 };

bool client_register_replica(MYSQL *mysql, uint32_t server_id)
{
    unsigned long version = mysql_get_client_version();
    if (version < FIRST_KNOWN_VERSION || version > LAST_KNOWN_VERSION)
        return true;
    struct buffer packet = registration(server_id);
    bool failed =
        mysql->methods->send_command(mysql, (enum enum_server_command)COMMAND_REGISTER, nullptr, 0,
                                     packet.data, packet.size, false, nullptr);
    buffer_release(&packet);
    return !failed;
}

bool client_start_dump(MYSQL *mysql, const char *file, uint32_t offset, uint16_t flags,
                       uint32_t server_id)
{
    MYSQL_RPL request = {
        .file_name = file,
        .start_position = offset,
        .server_id = server_id,
        .flags = flags,
    };
    return mysql_binlog_open(mysql, &request) == 0;
}

bool client_read_event(MYSQL *mysql, struct bytes *event)
{
    MYSQL_RPL reply = {};
    if (mysql_binlog_fetch(mysql, &reply) != 0)
        return false;
    *event = reply.size ? bytes_of(reply.buffer + 1, reply.size - 1) : bytes_of(nullptr, 0);
    return true;
}

#endif
