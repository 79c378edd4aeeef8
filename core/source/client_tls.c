/* --ssl-mode, as each client library must be told it. */
#include "core/source/client.h"

#include <dlfcn.h>
#include <openssl/ssl.h>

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

#ifdef MARIADB_PACKAGE_VERSION

#include <errmsg.h>
#include <mysql/plugin_auth.h>
#include <pthread.h>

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

#ifdef MARIADB_TLS_VERIFY_HOST

#include <ma_pvio.h>
#include <openssl/x509v3.h>

/* How MARIADB_TLS starts. Its header, too, includes one that is not installed. */
struct tls_link {
    void *data;
    MARIADB_PVIO *pvio;
    SSL *ssl;
};

static int refuse_certificate(MYSQL *mysql, const char *cause)
{
    mysql->net.tls_verify_status = MARIADB_TLS_VERIFY_ERROR;
    mysql->methods->set_error(mysql, CR_SSL_CONNECTION_ERROR, "HY000",
                              "the server's certificate is refused: %s", cause);
    return 1;
}

static int verify_chain(const struct tls_link *tls, unsigned)
{
    if (!SSL_get0_peer_certificate(tls->ssl))
        return refuse_certificate(tls->pvio->mysql, "there is none");
    long result = SSL_get_verify_result(tls->ssl);
    return result != X509_V_OK &&
           refuse_certificate(tls->pvio->mysql, X509_verify_cert_error_string(result));
}

static int verify_identity(const struct tls_link *tls, unsigned flags)
{
    if (verify_chain(tls, flags))
        return 1;
    MYSQL *mysql = tls->pvio->mysql;
    X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
    return X509_check_host(certificate, mysql->host, 0, 0, nullptr) != 1 &&
           X509_check_ip_asc(certificate, mysql->host, 0) != 1 &&
           refuse_certificate(mysql, "it is for another host name");
}

/* From 3.4 the library checks the host's name along with the chain, but never that of 127.0.0.1. */
static void verify_as_asked(MYSQL *mysql, enum tls_mode mode)
{
    const char *library = "";
    mariadb_get_infov(mysql, MARIADB_TLS_LIBRARY, &library);
    if (bytes_start_with(bytes_of_text(library), "OpenSSL"))
        mysql_optionsv(mysql, MARIADB_OPT_TLS_VERIFICATION_CALLBACK,
                       mode == TLS_VERIFY_CA ? verify_chain : verify_identity);
}

#endif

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
#ifdef MARIADB_TLS_VERIFY_HOST
    if (check_host)
        verify_as_asked(mysql, mode);
#endif
}

#else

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

#endif
