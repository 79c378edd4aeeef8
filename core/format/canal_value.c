#include "core/format/canal_value.h"

#include <strings.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/binlog/shortest.h"
#include "core/binlog/value_text.h"

enum { DAY_S = 86400 };

enum java_type {
    JAVA_BIT = -7,
    JAVA_TINYINT = -6,
    JAVA_BIGINT = -5,
    JAVA_NULL = 0,
    JAVA_CHAR = 1,
    JAVA_DECIMAL = 3,
    JAVA_INTEGER = 4,
    JAVA_SMALLINT = 5,
    JAVA_REAL = 7,
    JAVA_DOUBLE = 8,
    JAVA_VARCHAR = 12,
    JAVA_DATE = 91,
    JAVA_TIME = 92,
    JAVA_TIMESTAMP = 93,
    JAVA_OTHER = 1111,
    JAVA_BLOB = 2004,
    JAVA_CLOB = 2005,
};

static const struct {
    const char *name;
    enum java_type usual;
    enum java_type wider; /* for an unsigned value with this bit set: */
    unsigned top_bit;
} types[] = {
    [COLUMN_TINYINT] = { "tinyint", JAVA_TINYINT, JAVA_SMALLINT, 7 },
    [COLUMN_SMALLINT] = { "smallint", JAVA_SMALLINT, JAVA_INTEGER, 15 },
    [COLUMN_MEDIUMINT] = { .name = "mediumint", .usual = JAVA_INTEGER },
    [COLUMN_INT] = { "int", JAVA_INTEGER, JAVA_BIGINT, 31 },
    [COLUMN_BIGINT] = { "bigint", JAVA_BIGINT, JAVA_DECIMAL, 63 },
    [COLUMN_DECIMAL] = { .name = "decimal", .usual = JAVA_DECIMAL },
    [COLUMN_FLOAT] = { .name = "float", .usual = JAVA_REAL },
    [COLUMN_DOUBLE] = { .name = "double", .usual = JAVA_DOUBLE },
    [COLUMN_BIT] = { .name = "bit", .usual = JAVA_BIT },
    [COLUMN_YEAR] = { .name = "year", .usual = JAVA_VARCHAR },
    [COLUMN_DATE] = { .name = "date", .usual = JAVA_DATE },
    [COLUMN_TIME] = { .name = "time", .usual = JAVA_TIME },
    [COLUMN_DATETIME] = { .name = "datetime", .usual = JAVA_TIMESTAMP },
    [COLUMN_TIMESTAMP] = { .name = "timestamp", .usual = JAVA_TIMESTAMP },
    [COLUMN_CHAR] = { .name = "char", .usual = JAVA_CHAR },
    [COLUMN_VARCHAR] = { .name = "varchar", .usual = JAVA_VARCHAR },
    [COLUMN_TEXT] = { .name = "text", .usual = JAVA_CLOB },
    [COLUMN_ENUM] = { .name = "enum", .usual = JAVA_INTEGER },
    [COLUMN_SET] = { .name = "set", .usual = JAVA_BIT },
    [COLUMN_JSON] = { .name = "json", .usual = JAVA_VARCHAR },
    [COLUMN_GEOMETRY] = { .name = "geometry", .usual = JAVA_BLOB },
    [COLUMN_VECTOR] = { .name = "vector", .usual = JAVA_VARCHAR },
    [COLUMN_UUID] = { .name = "uuid", .usual = JAVA_CHAR },
    [COLUMN_INET4] = { .name = "inet4", .usual = JAVA_VARCHAR },
    [COLUMN_INET6] = { .name = "inet6", .usual = JAVA_VARCHAR },
};

static void add_java_plain(struct buffer *out, const char *digits, int count, int exponent)
{
    if (exponent < 0)
        buffer_add(out, "0.00", (size_t)(1 - exponent));
    int at = 0;
    for (; at <= exponent; at++)
        buffer_add(out, at < count ? &digits[at] : "0", 1);
    if (exponent >= 0)
        buffer_add_char(out, '.');
    if (at < count)
        buffer_add(out, digits + at, (size_t)(count - at));
    else
        buffer_add_char(out, '0');
}

/* Lays out "-1.25e+02" as Java does. */
static void add_java_real(struct buffer *out, char *text, char *end)
{
    *end = '\0';
    if (*text == '-')
        buffer_add_char(out, *text++);
    const char *mark = strchr(text, 'e');
    if (!mark) {
        buffer_add_text(out, *text == 'n' ? "NaN" : "Infinity");
        return;
    }
    int exponent = 0;
    for (const char *digit = mark + 2; *digit; digit++)
        exponent = exponent * 10 + (mark[1] == '-' ? '0' - *digit : *digit - '0');
    if (text[1] == '.') {
        text[1] = text[0];
        text++;
    }
    bool plain = exponent >= -3 && exponent < 7;
    add_java_plain(out, text, (int)(mark - text), plain ? exponent : 0);
    if (!plain) {
        buffer_add_char(out, 'E');
        text_add_int(out, exponent);
    }
}

static int32_t local_offset_s(time_t epoch_s)
{
    struct tm local = {};
    localtime_r(&epoch_s, &local);
    return (int32_t)local.tm_gmtoff;
}

static int32_t zone_offset_s(struct canal_zone *zone, int64_t epoch_s)
{
    int32_t day = (int32_t)(epoch_s / DAY_S);
    size_t slot = (size_t)day % CANAL_ZONE_DAYS;
    if (zone->days[slot].day != day + 1) {
        time_t start_s = (time_t)day * DAY_S;
        int32_t offset_s = local_offset_s(start_s);
        if (offset_s != local_offset_s(start_s + DAY_S - 1))
            return local_offset_s(epoch_s);
        zone->days[slot].day = day + 1;
        zone->days[slot].offset_s = offset_s;
    }
    return zone->days[slot].offset_s;
}

static void add_local_time(struct buffer *out, struct canal_zone *zone, const struct value *value)
{
    struct value local = *value;
    int64_t epoch_us = 0;
    int32_t offset_s = moment_to_epoch_us(&value->moment, &epoch_us)
                           ? zone_offset_s(zone, epoch_us / SECOND_US)
                           : 0;
    if (offset_s != 0) {
        local.moment = moment_from_epoch_us(epoch_us + offset_s * SECOND_US);
        local.moment.fraction_digits = value->moment.fraction_digits;
    }
    text_add_moment(out, &local);
}

/* Each byte becomes the character of that number. BINARY(n) comes without its padding. */
static void add_latin(struct buffer *out, const struct column *column, struct bytes bytes)
{
    while (column->type == COLUMN_CHAR && bytes.size > 0 && bytes.data[bytes.size - 1] == 0)
        bytes.size--;
    uint8_t *to = buffer_reserve(out, 2 * bytes.size);
    /* With no branch, which binary data would make unpredictable. */
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned byte = bytes.data[i];
        unsigned wide = byte >> 7;
        *to = (uint8_t)(0xC0 | byte >> 6);
        to[wide] = (uint8_t)(byte & ~(wide << 6));
        to += 1 + wide;
    }
    buffer_commit(out, to);
}

void canal_add_value(struct buffer *out, struct canal_zone *zone, const struct column *column,
                     const struct value *value)
{
    char text[SHORTEST_SIZE];
    switch (value->kind) {
    case VALUE_INT:
        if (column->type == COLUMN_YEAR && value->integer == 0)
            buffer_add_text(out, "000");
        text_add_int(out, value->integer);
        break;
    case VALUE_UINT:
    case VALUE_ENUM:
    case VALUE_SET:
        text_add_uint(out, value->natural);
        break;
    case VALUE_FLOAT:
        add_java_real(out, text, shortest_float(text, value->single));
        break;
    case VALUE_DOUBLE:
        add_java_real(out, text, shortest_double(text, value->real));
        break;
    case VALUE_TIMESTAMP:
        add_local_time(out, zone, value);
        break;
    case VALUE_BINARY:
        add_latin(out, column, value->bytes);
        break;
    default:
        text_add_value(out, value);
    }
}

static bool is_binary_string(const struct column *column)
{
    return column->type >= COLUMN_CHAR && column->type <= COLUMN_TEXT && column->charset &&
           charset_is_binary(column->charset);
}

static void add_labels(struct buffer *out, const struct column *column)
{
    for (size_t i = 0; i < column->label_count; i++) {
        buffer_add_text(out, i == 0 ? "('" : ",'");
        for (size_t at = 0; at < column->labels[i].size; at++) {
            if (column->labels[i].data[at] == '\'')
                buffer_add_char(out, '\'');
            buffer_add(out, &column->labels[i].data[at], 1);
        }
        buffer_add_text(out, i + 1 < column->label_count ? "'" : "')");
    }
}

static void add_string_type(struct buffer *out, const struct column *column)
{
    bool binary = is_binary_string(column);
    uint32_t length = column->length;
    if (column->type == COLUMN_TEXT)
        buffer_format(out, "%s%s",
                      length <= 0xFF       ? "tiny"
                      : length <= 0xFFFF   ? ""
                      : length <= 0xFFFFFF ? "medium"
                                           : "long",
                      binary ? "blob" : "text");
    else
        buffer_format(out, "%s%s(%u)", column->type == COLUMN_VARCHAR ? "var" : "",
                      binary ? "binary" : "char",
                      length / (column->charset ? charset_max_bytes(column->charset) : 1));
}

void canal_add_mysql_type(struct buffer *out, const struct column *column)
{
    enum column_type type = column->type;
    if (column->declared) {
        buffer_add_text(out, column->declared);
        return;
    }
    if (type >= COLUMN_CHAR && type <= COLUMN_TEXT) {
        add_string_type(out, column);
        return;
    }
    buffer_add_text(out, types[type].name);
    if (type == COLUMN_DECIMAL)
        buffer_format(out, "(%u,%u)", column->length, column->scale);
    else if (type == COLUMN_BIT)
        buffer_format(out, "(%u)", column->length);
    else if (type >= COLUMN_TIME && type <= COLUMN_TIMESTAMP && column->scale > 0)
        buffer_format(out, "(%u)", column->scale);
    add_labels(out, column);
    if (type <= COLUMN_DOUBLE && column->sign == SIGN_UNSIGNED)
        buffer_add_text(out, " unsigned");
}

bool canal_sql_type_varies(const struct column *column)
{
    return (column->sign == SIGN_UNSIGNED && types[column->type].top_bit > 0) ||
           column->type == COLUMN_SET || column->type == COLUMN_JSON;
}

int canal_sql_type(const struct column *column, const struct value *value)
{
    unsigned top_bit = types[column->type].top_bit;
    if (value && value->kind == VALUE_UINT && top_bit > 0 && value->natural >> top_bit)
        return types[column->type].wider;
    if (value && value->kind == VALUE_NULL && column->type == COLUMN_SET)
        return JAVA_BLOB;
    if (value && value->kind == VALUE_NULL && column->type == COLUMN_JSON)
        return JAVA_OTHER;
    return is_binary_string(column) ? JAVA_BLOB : types[column->type].usual;
}

static const struct effect *renaming(const struct statement *statement)
{
    for (size_t i = 0; i < statement->effect_count; i++)
        if (statement->effects[i].kind == EFFECT_RENAME)
            return &statement->effects[i];
    return nullptr;
}

static enum canal_event event_of_statement(const struct statement *statement)
{
    static const struct {
        const char *verb;
        const char *object; /* NULL for any */
        enum canal_event event;
    } events[] = {
        { "CREATE", "TABLE", CANAL_CREATE },  { "ALTER", "TABLE", CANAL_ALTER },
        { "DROP", "TABLE", CANAL_ERASE },     { "CREATE", "INDEX", CANAL_CINDEX },
        { "DROP", "INDEX", CANAL_DINDEX },    { "INSERT", nullptr, CANAL_INSERT },
        { "REPLACE", nullptr, CANAL_INSERT }, { "UPDATE", nullptr, CANAL_UPDATE },
        { "DELETE", nullptr, CANAL_DELETE },
    };
    if (renaming(statement))
        return CANAL_RENAME;
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        if (strcasecmp(statement->verb, events[i].verb) == 0 &&
            (!events[i].object || strcasecmp(statement->object, events[i].object) == 0))
            return events[i].event;
    return CANAL_QUERY;
}

enum canal_event canal_event_of(const struct row *row)
{
    switch (row->op) {
    case OP_INSERT:
    case OP_SNAPSHOT:
        return CANAL_INSERT;
    case OP_UPDATE:
        return CANAL_UPDATE;
    case OP_DELETE:
        return CANAL_DELETE;
    case OP_TRUNCATE:
        return CANAL_TRUNCATE;
    default:
        return event_of_statement(row->change->statement);
    }
}

const char *canal_event_name(enum canal_event event)
{
    static const char *const names[] = {
        [CANAL_INSERT] = "INSERT", [CANAL_UPDATE] = "UPDATE",     [CANAL_DELETE] = "DELETE",
        [CANAL_CREATE] = "CREATE", [CANAL_ALTER] = "ALTER",       [CANAL_ERASE] = "ERASE",
        [CANAL_QUERY] = "QUERY",   [CANAL_TRUNCATE] = "TRUNCATE", [CANAL_RENAME] = "RENAME",
        [CANAL_CINDEX] = "CINDEX", [CANAL_DINDEX] = "DINDEX",
    };
    return names[event];
}

void canal_subject(const struct row *row, const char **db, const char **name)
{
    const struct change *change = row->change;
    bool routed = strcmp(row->db, change->db) != 0 || strcmp(row->name, change->name) != 0;
    const struct effect *effect =
        change->statement && !routed ? renaming(change->statement) : nullptr;
    *db = effect ? effect->new_db : row->db;
    *name = effect ? effect->new_name : row->name;
}
