/* Who wrote a logged CREATE TABLE. For CREATE ... SELECT, a copy of a temporary table and a table
 * that gets a generated key, the server logs what SHOW CREATE TABLE prints: in UTF-8, with
 * backslash escapes and with ? for an emoji, whatever the event says of the session. */
#pragma once

#include "core/schema/ddl.h"

enum origin { ORIGIN_CLIENT, ORIGIN_SERVER, ORIGIN_UNKNOWN };

enum origin origin_of(const struct query *query);
/* Whether a statement that was read as the client's would define another table as the server's. */
bool origin_matters(const struct logged_sql *logged, const struct ddl *ddl);
