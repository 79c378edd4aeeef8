#include <ctype.h>
#include <errno.h>

#include "core/base/memory.h"
#include "core/binlog/gtid_series.h"
#include "core/binlog/value_text.h"

enum { SET_TEXT_LIMIT = 1024 * 1024 };

static bool dash_precedes(size_t uuid_byte)
{
    return uuid_byte == 4 || uuid_byte == 6 || uuid_byte == 8 || uuid_byte == 10;
}

/* All that comes before the number. */
static void write_origin(const struct gtid_origin *origin, struct buffer *text)
{
    if (origin->mariadb) {
        text_add_uint(text, origin->domain);
        buffer_add_char(text, '-');
        text_add_uint(text, origin->server_id);
        return;
    }
    uint8_t *out = buffer_reserve(text, (size_t)3 * GTID_UUID_SIZE);
    for (size_t i = 0; i < GTID_UUID_SIZE; i++) {
        if (dash_precedes(i))
            *out++ = '-';
        *out++ = (uint8_t)"0123456789abcdef"[origin->uuid[i] >> 4];
        *out++ = (uint8_t)"0123456789abcdef"[origin->uuid[i] & 15];
    }
    buffer_commit(text, out);
    if (origin->tag[0]) {
        buffer_add_char(text, ':');
        buffer_add_text(text, origin->tag);
    }
}

void gtid_write(const struct gtid *gtid, struct buffer *text)
{
    write_origin(&gtid->origin, text);
    buffer_add_char(text, gtid->origin.mariadb ? '-' : ':');
    text_add_uint(text, gtid->number);
}

/* A MariaDB position names only the latest transaction of each domain. */
static bool is_overtaken(const struct gtid_set *set, const struct gtid_series *series)
{
    return series->origin.mariadb &&
           gtid_set_has(set, &(struct gtid){ series->origin, series->ranges->last + 1 });
}

static void write_series(const struct gtid_series *series, struct buffer *text)
{
    if (series->origin.mariadb) {
        gtid_write(&(struct gtid){ series->origin, series->ranges->last }, text);
        return;
    }
    write_origin(&series->origin, text);
    for (size_t i = 0; i < series->count; i++) {
        buffer_add_char(text, ':');
        text_add_uint(text, series->ranges[i].first);
        if (series->ranges[i].last > series->ranges[i].first) {
            buffer_add_char(text, '-');
            text_add_uint(text, series->ranges[i].last);
        }
    }
}

void gtid_set_write(const struct gtid_set *set, struct buffer *text)
{
    size_t start = text->size;
    for (size_t i = 0; i < set->count; i++) {
        if (is_overtaken(set, &set->series[i]))
            continue;
        if (text->size > start)
            buffer_add_char(text, ',');
        write_series(&set->series[i], text);
    }
}

static bool take(const char **text, char expected)
{
    if (**text != expected)
        return false;
    ++*text;
    return true;
}

static bool take_number(const char **text, uint64_t limit, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = nullptr;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0 && *number <= limit;
}

static bool take_uuid(const char **text, uint8_t uuid[GTID_UUID_SIZE])
{
    for (size_t i = 0; i < GTID_UUID_SIZE; i++) {
        if (dash_precedes(i) && !take(text, '-'))
            return false;
        if (!isxdigit((unsigned char)(*text)[0]) || !isxdigit((unsigned char)(*text)[1]))
            return false;
        char digits[] = { (*text)[0], (*text)[1], '\0' };
        uuid[i] = (uint8_t)strtoul(digits, nullptr, 16);
        *text += 2;
    }
    return true;
}

static bool parse_mariadb(const char *text, struct gtid_set *set)
{
    uint64_t domain = 0;
    uint64_t server_id = 0;
    struct gtid gtid = { .origin.mariadb = true };
    if (!take_number(&text, UINT32_MAX, &domain) || !take(&text, '-') ||
        !take_number(&text, UINT32_MAX, &server_id) || !take(&text, '-') ||
        !take_number(&text, UINT64_MAX - 1, &gtid.number) || *text)
        return false;
    gtid.origin.domain = (uint32_t)domain;
    gtid.origin.server_id = (uint32_t)server_id;
    gtid_set_add(set, &gtid);
    return true;
}

static bool parse_mysql(const char *text, struct gtid_set *set)
{
    struct gtid_origin origin = {};
    bool ends_in_range = false;
    if (!take_uuid(&text, origin.uuid))
        return false;
    while (set->count <= GTID_ORIGIN_LIMIT && take(&text, ':')) {
        struct gtid_range range = {};
        ends_in_range = isdigit((unsigned char)*text);
        if (!ends_in_range) {
            size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
            if (size == 0 || size > GTID_TAG_LIMIT)
                return false;
            *(char *)mempcpy(origin.tag, text, size) = '\0';
            text += size;
            continue;
        }
        if (!take_number(&text, INT64_MAX, &range.first))
            return false;
        range.last = range.first;
        if ((take(&text, '-') && !take_number(&text, INT64_MAX, &range.last)) || range.first == 0 ||
            range.last < range.first)
            return false;
        gtid_set_add_range(set, &origin, range.first, range.last);
    }
    return ends_in_range && !*text;
}

/* Drops what comes along when a set is pasted from the mysql client. */
static char *tidy(const char *text)
{
    struct buffer tidied = {};
    for (; *text; text++) {
        if (text[0] == '\\' && text[1] == 'n')
            text++;
        else if (!strchr(" \t\r\n'\"", *text))
            buffer_add_char(&tidied, (char)(*text >= 'A' && *text <= 'Z' ? *text | ' ' : *text));
    }
    return buffer_take_text(&tidied);
}

bool gtid_set_parse(const char *text, struct gtid_set *set, struct fault *fault)
{
    static const char hint[] = "write it as UUID:1-57 for MySQL, or as 0-1-57 for MariaDB";
    if (strlen(text) > SET_TEXT_LIMIT)
        return fault_set(fault, FAULT_USAGE, hint, "the GTID set is over the limit of 1 MB");
    char *items = tidy(text);
    char *rest = nullptr;
    bool ok = true;
    for (char *item = strtok_r(items, ",", &rest); ok && item;
         item = strtok_r(nullptr, ",", &rest)) {
        ok = (strchr(item, ':') ? parse_mysql(item, set) : parse_mariadb(item, set)) ||
             fault_set(fault, FAULT_USAGE, hint, "'%.200s' is not a GTID set", item);
        if (set->count > GTID_ORIGIN_LIMIT)
            ok = fault_set(fault, FAULT_USAGE, hint,
                           "the GTID set is over the limit of %d servers, tags or domains",
                           GTID_ORIGIN_LIMIT);
    }
    free(items);
    return ok;
}

bool gtid_parse(const char *text, struct gtid *gtid)
{
    struct gtid_set set = {};
    bool is_one = !strchr(text, ',') && gtid_set_parse(text, &set, &(struct fault){}) &&
                  set.count == 1 && (set.series->origin.mariadb || gtid_set_is_lone(&set, gtid));
    if (is_one)
        *gtid = (struct gtid){ set.series->origin, set.series->ranges->last };
    gtid_set_release(&set);
    return is_one;
}
