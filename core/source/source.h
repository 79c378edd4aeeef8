/* Where changes come from: a server, or binlog files. Plain data that its users borrow, so it must
 * outlive them. */
#pragma once

#include <stdint.h>

#include "core/base/text_list.h"

/* As for the mysql client. */
enum tls_mode { TLS_PREFERRED, TLS_DISABLED, TLS_REQUIRED, TLS_VERIFY_CA, TLS_VERIFY_IDENTITY };

struct source {
    struct text_list files; /* paths, folders or "-"; none for a server */

    const char *host; /* NULL or "localhost", with a socket or no port: the Unix socket */
    uint16_t port;    /* 0: the default */
    const char *socket;
    const char *user;
    const char *password;
    enum tls_mode tls_mode;
    const char *tls_ca;
    const char *tls_ca_folder;
    const char *tls_crl;
    const char *tls_crl_folder;
    const char *tls_cert;
    const char *tls_key;
    uint32_t server_id;           /* 0: choose one that evicts nobody */
    const struct source *standby; /* the server to fail over to, or NULL */
};

enum { SOURCE_LABEL_SIZE = 320, SOURCE_USUAL_PORT = 3306 };

static inline bool source_is_server(const struct source *source)
{
    return source->files.count == 0;
}

static inline bool source_has_authority(const struct source *source)
{
    return source->tls_ca || source->tls_ca_folder;
}

bool source_uses_socket(const struct source *source);
/* "db1:3306", or the first file. Never a password. Returns `label`. */
const char *source_label(const struct source *source, char label[SOURCE_LABEL_SIZE]);
