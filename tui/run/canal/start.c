/* Where a destination's first run starts: at the cursor in meta.dat, or where the keys say. */
#include <errno.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/url.h"
#include "tui/run/canal/instance.h"

enum { DEFAULT_FALLBACK_SECONDS = 60, MAX_FALLBACK_SECONDS = 1000000000 };

struct saved_cursor {
    const char *host;
    json_int_t port;
    struct position position;
    json_int_t time_ms; /* 0 when not known */
    const char *gtids;  /* may be NULL */
};

static bool read_cursor(json_t *stored, struct saved_cursor *cursor)
{
    json_t *address = json_object_get(json_object_get(stored, "identity"), "sourceAddress");
    json_t *place = json_object_get(stored, "postion"); /* Canal's spelling */
    const char *file = json_string_value(json_object_get(place, "journalName"));
    json_t *offset = json_object_get(place, "position");
    if (!file || !*file || !json_is_integer(offset) || json_integer_value(offset) < 0)
        return false;
    *cursor = (struct saved_cursor){
        .host = json_string_value(json_object_get(address, "address")),
        .port = json_integer_value(json_object_get(address, "port")),
        .position = position_at(file, (uint64_t)json_integer_value(offset)),
        .time_ms = json_integer_value(json_object_get(place, "timestamp")),
        .gtids = json_string_value(json_object_get(place, "gtid")),
    };
    return true;
}

static bool is_earlier(const struct saved_cursor *left, const struct saved_cursor *right)
{
    bool same_log = left->port == right->port &&
                    (!left->host || !right->host || strcmp(left->host, right->host) == 0);
    return same_log ? position_compare(&left->position, &right->position) < 0
                    : left->time_ms < right->time_ms;
}

/* Canal may have saved the host's name where its configuration has the address. */
static bool is_same_host(const char *left, const char *right)
{
    if (strcasecmp(left, right) == 0)
        return true;
    struct addrinfo *lefts = nullptr;
    struct addrinfo *rights = nullptr;
    bool same = false;
    if (getaddrinfo(left, nullptr, nullptr, &lefts) != 0)
        return false;
    if (getaddrinfo(right, nullptr, nullptr, &rights) == 0) {
        for (const struct addrinfo *one = lefts; one; one = one->ai_next)
            for (const struct addrinfo *other = rights; other; other = other->ai_next)
                same |= bytes_equal(bytes_of(one->ai_addr, one->ai_addrlen),
                                    bytes_of(other->ai_addr, other->ai_addrlen));
        freeaddrinfo(rights);
    }
    freeaddrinfo(lefts);
    return same;
}

static bool is_of_source(struct instance *instance, const struct saved_cursor *cursor)
{
    const struct argument *source = arguments_find(instance->command_line, "source");
    struct url url;
    struct fault ignored;
    source = source ? source : arguments_find(&instance->arguments, "source");
    if (!cursor->host || !url_parse(source->value, &url, &ignored))
        return true;
    bool same = url.host_count == 1 && url.hosts->port == cursor->port &&
                is_same_host(url.hosts->name, cursor->host);
    url_release(&url);
    return same;
}

static const char *blame(struct instance *instance, const char *path)
{
    instance->origin = path;
    instance->key = "cursor";
    return "restore the file, or move it away and set canal.instance.master.timestamp to a time "
           "before Canal stopped";
}

static const char *place_of_cursor(struct instance *instance, const struct saved_cursor *cursor,
                                   bool by_gtids, const char *path)
{
    char text[POSITION_TEXT_SIZE];
    if (by_gtids && cursor->gtids && *cursor->gtids)
        return instance_format(instance, "gtid:%s", cursor->gtids);
    if (is_of_source(instance, cursor))
        return instance_format(instance, "after:%s", position_text(&cursor->position, text));
    const char *fallback =
        instance_number(instance, INSTANCE_KEY("fallbackIntervalInSeconds"), MAX_FALLBACK_SECONDS);
    json_int_t seconds = fallback ? strtoll(fallback, nullptr, 10) : DEFAULT_FALLBACK_SECONDS;
    const char *hint = blame(instance, path);
    if (cursor->time_ms <= 0) {
        instance_refuse(instance, hint, "it is from another server, and has no timestamp");
        return nullptr;
    }
    instance_warn(instance, instance_format(instance,
                                            "it is from another server, %s:%lld, so a first start "
                                            "goes by time and repeats %lld seconds",
                                            cursor->host, cursor->port, seconds));
    return instance_format(instance, "%lld", cursor->time_ms - seconds * 1000);
}

/* The place of the client that is furthest behind, or NULL if none has a cursor. */
static const char *read_clients(struct instance *instance, json_t *clients, bool by_gtids,
                                const char *path, const char **filter)
{
    struct saved_cursor earliest = {};
    for (size_t i = 0; i < json_array_size(clients); i++) {
        json_t *client = json_array_get(clients, i);
        json_t *stored = json_object_get(client, "cursor");
        json_t *text = json_object_get(json_object_get(client, "clientIdentity"), "filter");
        if (json_string_length(text) > 0)
            *filter = arena_text(&instance->arena, json_string_value(text));
        struct saved_cursor cursor;
        if (!stored || json_is_null(stored))
            continue;
        if (!read_cursor(stored, &cursor))
            instance_refuse(instance, blame(instance, path), "it has no file and offset");
        else if (!*earliest.position.file || is_earlier(&cursor, &earliest))
            earliest = cursor;
    }
    return *earliest.position.file ? place_of_cursor(instance, &earliest, by_gtids, path) : nullptr;
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* Canal runs in bin, beside conf. A folder that was moved has its meta.dat with it. */
static const char *find_meta(struct instance *instance)
{
    const char *data = instance_word(instance, "canal.file.data.dir");
    const char *path = nullptr;
    if (data && strcmp(data, "../conf") != 0)
        path = *data == '/' ? instance_format(instance, "%s/%s/meta.dat", data, instance->name)
                            : instance_format(instance, "%s/%s%s/%s/meta.dat", instance->folder,
                                              strncmp(data, "../", 3) == 0 ? "" : "../bin/", data,
                                              instance->name);
    if (!path || is_absent(path))
        path = instance_format(instance, "%s/%s/meta.dat", instance->folder, instance->name);
    return is_absent(path) ? nullptr : path;
}

static const char *read_meta(struct instance *instance, bool by_gtids, const char **filter)
{
    const char *path = find_meta(instance);
    if (!path || instance->failed)
        return nullptr;
    struct buffer text = {};
    instance->failed = !file_read(path, CONFIG_LIMIT_BYTES, &text, instance->fault);
    const char *start = strchr(buffer_text(&text), '{');
    json_t *meta = start ? json_loads(start, 0, nullptr) : nullptr;
    json_t *clients = json_object_get(meta, "clientDatas");
    if (!json_is_array(clients) && !json_object_get(meta, "destination"))
        instance_refuse(instance, blame(instance, path), "the file is cut short, or not Canal's");
    const char *place = read_clients(instance, clients, by_gtids, path, filter);
    instance->origin = path;
    json_decref(meta);
    buffer_release(&text);
    return place;
}

static const char *read_positive(struct instance *instance, const char *key)
{
    const char *number = instance_number(instance, key, INT64_MAX);
    return number && number[strspn(number, "0")] ? number : nullptr;
}

/* Only the keys that decide are read, so that the others are named as ignored. */
static const char *read_keys(struct instance *instance, bool by_gtids)
{
    const char *gtids = by_gtids ? instance_word(instance, INSTANCE_KEY("master.gtid")) : nullptr;
    if (gtids)
        return instance_format(instance, "gtid:%s", gtids);
    const char *file = instance_word(instance, INSTANCE_KEY("master.journal.name"));
    const char *offset = file ? read_positive(instance, INSTANCE_KEY("master.position")) : nullptr;
    const char *time = offset ? nullptr : read_positive(instance, INSTANCE_KEY("master.timestamp"));
    if (time || !file)
        return time;
    return instance_format(instance, "%s:%s", file, offset ? offset : "4");
}

const char *canal_read_start(struct instance *instance)
{
    const char *filter = nullptr;
    const char *store = instance_word(instance, INSTANCE_KEY("global.spring.xml"));
    bool by_gtids = instance_flag(instance, INSTANCE_KEY("gtidon"), false);
    if (by_gtids)
        instance_add(instance, "canal-gtids", nullptr);
    bool forgets = store && strstr(store, "memory-instance");
    const char *place = forgets ? nullptr : read_meta(instance, by_gtids, &filter);
    if (arguments_find(instance->command_line, "from"))
        return filter;
    if (!place)
        place = read_keys(instance, by_gtids);
    if (place) {
        instance_add(instance, "from", place);
        config_note(instance->config, NOTICE_INFO, "%s: with no checkpoint it starts at %s, by %s",
                    instance->name, place, instance->origin);
    } else if (store && strstr(store, "default-instance") &&
               instance_word(instance, "canal.zkServers")) {
        instance_refuse(instance,
                        instance_format(instance,
                                        "save the node /otter/canal/destinations/%s/1001/cursor's "
                                        "journalName and position as canal.instance.master."
                                        "journal.name and canal.instance.master.position",
                                        instance->name),
                        "Canal's position is in ZooKeeper, and starting at the end leaves a gap");
    }
    return filter;
}
