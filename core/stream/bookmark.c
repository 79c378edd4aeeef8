#include "core/stream/bookmark.h"

#include <stdio.h>

enum { BOOKMARK_VERSION = 1 };

static json_t *set_to_json(const struct gtid_set *set)
{
    struct buffer text = {};
    gtid_set_write(set, &text);
    json_t *json = json_string(buffer_text(&text));
    buffer_release(&text);
    return json;
}

json_t *bookmark_to_json(const struct bookmark *bookmark, json_t *names)
{
    json_t *json = json_pack(
        "{si ss sI sI ss sI sI so*}", "version", BOOKMARK_VERSION, "file", bookmark->position.file,
        "offset", (json_int_t)bookmark->position.offset, "file_created",
        (json_int_t)bookmark->file_created_seconds, "server", bookmark->identity, "failovers",
        (json_int_t)bookmark->failovers, "time_us", (json_int_t)bookmark->time_us, "names", names);
    if (bookmark->identity[0])
        json_object_set_new(json, "address", json_string(bookmark->address));
    if (bookmark->has_gtids) {
        json_object_set_new(json, "gtids", set_to_json(&bookmark->executed));
        json_object_set_new(json, "gtids_ahead", set_to_json(&bookmark->ahead));
    }
    return json;
}

bool bookmark_from_json(json_t *json, struct bookmark *bookmark, json_t **names,
                        struct fault *fault)
{
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (version > BOOKMARK_VERSION)
        return fault_set(fault, FAULT_CONFIG, "use the newer rowtap that saved it",
                         "the saved position has format version %lld", version);
    const char *file = nullptr;
    const char *identity = nullptr;
    const char *address = "";
    const char *executed = nullptr;
    const char *ahead = "";
    json_int_t offset = 0;
    json_int_t created = 0;
    json_int_t failovers = 0;
    json_int_t time_us = 0;
    *names = json_object_get(json, "names");
    if (version != BOOKMARK_VERSION ||
        json_unpack(json, "{ss sI sI ss sI sI s?s s?s s?s}", "file", &file, "offset", &offset,
                    "file_created", &created, "server", &identity, "failovers", &failovers,
                    "time_us", &time_us, "address", &address, "gtids", &executed, "gtids_ahead",
                    &ahead) != 0 ||
        offset < POSITION_FIRST_OFFSET ||
        !gtid_set_parse(executed ? executed : "", &bookmark->executed, fault) ||
        !gtid_set_parse(ahead, &bookmark->ahead, fault))
        return fault_set(fault, FAULT_CORRUPT, "restore it, or start again with --restart",
                         "the saved position is damaged");
    bookmark->position = position_at(file, (uint64_t)offset);
    bookmark->file_created_seconds = (uint32_t)created;
    bookmark->failovers = (uint32_t)failovers;
    bookmark->time_us = time_us;
    bookmark->has_gtids = executed != nullptr;
    snprintf(bookmark->identity, sizeof bookmark->identity, "%s", identity);
    snprintf(bookmark->address, sizeof bookmark->address, "%s", address);
    return true;
}

void bookmark_copy(struct bookmark *copy, const struct bookmark *bookmark)
{
    *copy = *bookmark;
    copy->executed = copy->ahead = (struct gtid_set){};
    gtid_set_add_all(&copy->executed, &bookmark->executed);
    gtid_set_add_all(&copy->ahead, &bookmark->ahead);
}

void bookmark_gtids(const struct bookmark *bookmark, struct gtid_set *set)
{
    gtid_set_add_all(set, &bookmark->executed);
    gtid_set_add_all(set, &bookmark->ahead);
}

void bookmark_release(struct bookmark *bookmark)
{
    gtid_set_release(&bookmark->executed);
    gtid_set_release(&bookmark->ahead);
}
