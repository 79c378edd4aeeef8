/* All that differs between Oracle's client library and MariaDB's. */
#pragma once

#include <mysql.h>

#include "core/base/bytes.h"
#include "core/source/source.h"

const char *client_library_name(void);
/* Before connecting. A connection that must have TLS is checked afterwards as well. */
void client_set_security(MYSQL *mysql, const struct source *source, enum tls_mode mode);
/* For a thread that does nothing but log in. */
void client_become_login_thread(void);
int client_socket(MYSQL *mysql);

/* These fail with the cause in mysql_errno. */
bool client_register_replica(MYSQL *mysql, uint32_t server_id);
bool client_start_dump(MYSQL *mysql, const char *file, uint32_t offset, uint16_t flags,
                       uint32_t server_id);
/* `event` is borrowed until the next call, and empty when the server ends the dump. */
bool client_read_event(MYSQL *mysql, struct bytes *event);
