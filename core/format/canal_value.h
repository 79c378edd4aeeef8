/* How Canal spells values, types and statements, in its JSON messages and its protocol alike.
 * A table's names must not be positional: see envelope_check_row. */
#pragma once

#include "core/base/buffer.h"
#include "core/stream/row.h"

enum { CANAL_ZONE_DAYS = 512 };

/* Remembers the local zone's offsets, since asking for one takes a lock. Zeroed, it is ready. */
struct canal_zone {
    struct {
        int32_t day; /* since 1970, plus one */
        int32_t offset_s;
    } days[CANAL_ZONE_DAYS];
};

/* Canal's EventType, with its numbers. */
enum canal_event {
    CANAL_INSERT = 1,
    CANAL_UPDATE,
    CANAL_DELETE,
    CANAL_CREATE,
    CANAL_ALTER,
    CANAL_ERASE,
    CANAL_QUERY,
    CANAL_TRUNCATE,
    CANAL_RENAME,
    CANAL_CINDEX,
    CANAL_DINDEX,
};

/* Adds Canal's string in UTF-8, with no quotes or escapes; nothing for NULL. */
void canal_add_value(struct buffer *out, struct canal_zone *zone, const struct column *column,
                     const struct value *value);
/* "decimal(8,2) unsigned" */
void canal_add_mysql_type(struct buffer *out, const struct column *column);
/* The number from java.sql.Types. With no value, the column's usual one. */
int canal_sql_type(const struct column *column, const struct value *value);
/* Whether that number depends on the value. */
bool canal_sql_type_varies(const struct column *column);

enum canal_event canal_event_of(const struct row *row);
/* "INSERT" */
const char *canal_event_name(enum canal_event event);
/* The table that Canal files a change under: for a RENAME, the new name. */
void canal_subject(const struct row *row, const char **db, const char **name);
