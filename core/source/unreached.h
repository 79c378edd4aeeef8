/* Why a login never reached a server, in words. The client libraries give only a number. */
#pragma once

#include <mysql.h>

/* After a failed login. The text is constant, or NULL where the library's own says it all. This can
 * take a few seconds. */
const char *unreached_cause(MYSQL *mysql, const char *host, unsigned port);
