#include "core/binlog/query.h"

#include "core/base/cursor.h"
#include "core/base/memory.h"

enum setting {
    SETTING_SQL_MODE = 1,
    SETTING_CHARSETS = 4,
    SETTING_TIME_ZONE = 5,
    SETTING_CATALOG = 6,
    SETTING_INVOKER = 11,
    SETTING_UPDATED_DATABASES = 12,
    SETTING_MICROSECONDS = 13,
    SETTING_EXPLICIT_DEFAULTS = 16,
    SETTING_DDL_XID = 17,
    SETTING_MARIADB_MICROSECONDS = 128,
    SETTING_MARIADB_DDL_XID = 129,
    SETTING_MARIADB_GTID_FLAGS = 130,
    SETTING_MARIADB_COLLATIONS = 131,
};

enum {
    LOAD_FIELDS_SIZE = 13,
    TOO_MANY_DATABASES = 254,
    ALTER_STARTED = 2,
    ALTER_COMMITTED = 4,
    ALTER_UNDONE = 8,
};

/* The sizes of the settings that only need to be passed over. */
static const uint8_t skipped_sizes[UINT8_MAX + 1] = {
    [0] = 4, [3] = 4, [7] = 2, [8] = 2, [9] = 8, [10] = 4, [18] = 2, [19] = 1, [20] = 1,
};

static void skip_database_names(struct cursor *in)
{
    uint8_t count = cursor_byte(in);
    for (uint8_t ended = 0; count != TOO_MANY_DATABASES && ended < count && !in->overrun;)
        if (cursor_byte(in) == 0)
            ended++;
}

/* False for a setting from a later version, whose size cannot be told. Those come last. */
static bool read_setting(struct cursor *in, struct query *query)
{
    uint8_t setting = cursor_byte(in);
    switch (setting) {
    case SETTING_SQL_MODE:
        query->sql_mode = cursor_uint(in, 8);
        return true;
    case SETTING_CHARSETS:
        query->client_collation = (uint16_t)cursor_uint(in, 2);
        query->connection_collation = (uint16_t)cursor_uint(in, 2);
        query->server_collation = (uint16_t)cursor_uint(in, 2);
        return true;
    case SETTING_EXPLICIT_DEFAULTS:
        query->explicit_defaults_for_timestamp = cursor_byte(in) ? 1 : 0;
        return true;
    case SETTING_DDL_XID:
    case SETTING_MARIADB_DDL_XID:
        query->took_effect = cursor_uint(in, 8) != 0;
        return true;
    case SETTING_INVOKER:
        cursor_skip(in, cursor_byte(in));
        [[fallthrough]];
    case SETTING_CATALOG:
        cursor_skip(in, cursor_byte(in));
        return true;
    case SETTING_TIME_ZONE:
        query->time_zone = cursor_bytes(in, cursor_byte(in));
        return true;
    case SETTING_MICROSECONDS:
    case SETTING_MARIADB_MICROSECONDS:
        query->microseconds = (uint32_t)cursor_uint(in, 3);
        return true;
    case SETTING_UPDATED_DATABASES:
        skip_database_names(in);
        return true;
    case SETTING_MARIADB_COLLATIONS:
        cursor_skip(in, (size_t)cursor_byte(in) * 4);
        return true;
    case SETTING_MARIADB_GTID_FLAGS: {
        uint8_t flags = cursor_byte(in);
        query->tentative = flags & (ALTER_STARTED | ALTER_UNDONE);
        cursor_skip(in, flags & (ALTER_COMMITTED | ALTER_UNDONE) ? 8 : 0);
        return true;
    }
    default:
        cursor_skip(in, skipped_sizes[setting]);
        return skipped_sizes[setting] != 0;
    }
}

bool query_parse(const struct event *event, const struct log_format *format, struct query *query,
                 struct fault *fault)
{
    *query = (struct query){
        .explicit_defaults_for_timestamp = -1,
        .thread_specific = event->flags & EVENT_FLAG_THREAD_SPECIFIC,
        .mariadb = format->mariadb,
        .server_version = format->server_version,
    };
    struct cursor in = cursor_over(event->body);
    query->thread_id = (uint32_t)cursor_uint(&in, 4);
    cursor_skip(&in, 4);
    size_t db_size = cursor_byte(&in);
    query->error_code = (uint16_t)cursor_uint(&in, 2);
    size_t settings_size = cursor_uint(&in, 2);
    cursor_skip(&in, event->type == EVENT_EXECUTE_LOAD ? LOAD_FIELDS_SIZE : 0);
    struct cursor settings = cursor_over(cursor_bytes(&in, settings_size));
    query->db = cursor_bytes(&in, db_size);
    cursor_skip(&in, 1);
    query->sql = cursor_rest(&in);
    while (settings.left && read_setting(&settings, query))
        continue;
    return !(in.overrun || settings.overrun) || event_damaged(fault, "query");
}

enum query_role query_role(const struct query *query, struct bytes *subject)
{
    /* Those that end in a blank are followed by a subject. */
    static const struct {
        const char *words;
        enum query_role role;
    } roles[] = {
        { "BEGIN", QUERY_BEGIN },
        { "COMMIT", QUERY_COMMIT },
        { "ROLLBACK", QUERY_ROLLBACK },
        { "SAVEPOINT ", QUERY_SAVEPOINT },
        { "ROLLBACK TO ", QUERY_ROLLBACK_TO },
        { "XA START ", QUERY_BEGIN },
        { "XA END ", QUERY_XA_END },
        { "XA COMMIT ", QUERY_XA_COMMIT },
        { "XA ROLLBACK ", QUERY_XA_ROLLBACK },
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!bytes_start_with(query->sql, roles[i].words))
            continue;
        size_t size = strlen(roles[i].words);
        *subject = bytes_after(query->sql, size);
        if (subject->size == 0 || roles[i].words[size - 1] == ' ')
            return roles[i].role;
    }
    return query->tentative ? QUERY_IGNORED : QUERY_STATEMENT;
}
