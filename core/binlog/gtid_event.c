#include "core/binlog/gtid_event.h"

#include "core/base/cursor.h"

enum tagged_field {
    FIELD_UUID = 1,
    FIELD_NUMBER = 2,
    FIELD_TAG = 3,
    FIELD_LAST_COMMITTED = 4,
    FIELD_SEQUENCE_NUMBER = 5,
    FIELD_COMMIT_TIME = 6,
};

enum {
    MARIADB_STANDALONE = 1,
    LOGICAL_CLOCK_SIZE = 17,
    COMMIT_TIME_SIZE = 7,
    LIST_WITH_TAGS = 1,
};

static constexpr uint64_t COMMIT_TIME_MASK = (UINT64_C(1) << 55) - 1;

/* The trailing one bits of the first byte count the bytes that follow it. */
static uint64_t read_varying(struct cursor *in)
{
    unsigned first = cursor_byte(in);
    unsigned more = (unsigned)__builtin_ctz(~first);
    uint64_t rest = more ? cursor_uint(in, more) : 0;
    return more == 8 ? rest : rest << (7 - more) | first >> (more + 1);
}

static void read_uuid(struct cursor *in, struct gtid_origin *origin)
{
    struct bytes uuid = cursor_bytes(in, GTID_UUID_SIZE);
    memcpy(origin->uuid, uuid.data, uuid.size);
}

static void read_tag(struct cursor *in, struct gtid_origin *origin)
{
    struct bytes tag = cursor_bytes(in, read_varying(in));
    if (tag.size <= GTID_TAG_LIMIT)
        *(char *)mempcpy(origin->tag, tag.data, tag.size) = '\0';
    if (strspn(origin->tag, "abcdefghijklmnopqrstuvwxyz0123456789_") != tag.size)
        cursor_fail(in);
}

static void read_tagged(struct cursor *in, struct gtid_event *parsed)
{
    /* The encoding's version, its size, and the last field that may not be ignored. */
    for (int i = 0; i < 3; i++)
        read_varying(in);
    for (uint64_t field = 0; field < FIELD_COMMIT_TIME && !in->overrun;) {
        field = read_varying(in);
        if (field == FIELD_UUID)
            for (size_t i = 0; i < GTID_UUID_SIZE; i++)
                parsed->gtid.origin.uuid[i] = (uint8_t)read_varying(in);
        else if (field == FIELD_NUMBER)
            parsed->gtid.number = read_varying(in) >> 1;
        else if (field == FIELD_TAG)
            read_tag(in, &parsed->gtid.origin);
        else if (field == FIELD_LAST_COMMITTED)
            parsed->clock.last_committed = read_varying(in) >> 1;
        else if (field == FIELD_SEQUENCE_NUMBER)
            parsed->clock.sequence_number = read_varying(in) >> 1;
        else if (field == FIELD_COMMIT_TIME)
            parsed->commit_us = (int64_t)(read_varying(in) & COMMIT_TIME_MASK);
        else
            read_varying(in);
    }
}

bool gtid_event_parse(const struct event *event, struct gtid_event *parsed, struct fault *fault)
{
    *parsed = (struct gtid_event){};
    struct gtid *gtid = &parsed->gtid;
    struct cursor in = cursor_over(event->body);
    if (event->type == EVENT_TAGGED_GTID) {
        read_tagged(&in, parsed);
    } else if (event->type == EVENT_MARIADB_GTID) {
        gtid->number = cursor_uint(&in, 8);
        gtid->origin.mariadb = true;
        gtid->origin.domain = (uint32_t)cursor_uint(&in, 4);
        gtid->origin.server_id = event->server_id;
        parsed->begins = !(cursor_byte(&in) & MARIADB_STANDALONE);
    } else {
        cursor_skip(&in, 1);
        read_uuid(&in, &gtid->origin);
        gtid->number = cursor_uint(&in, 8);
        if (event->type == EVENT_ANONYMOUS_GTID)
            gtid->number = 0;
        if (in.left >= LOGICAL_CLOCK_SIZE) {
            cursor_skip(&in, 1);
            parsed->clock.last_committed = cursor_uint(&in, 8);
            parsed->clock.sequence_number = cursor_uint(&in, 8);
            if (in.left >= COMMIT_TIME_SIZE)
                parsed->commit_us =
                    (int64_t)(cursor_uint(&in, COMMIT_TIME_SIZE) & COMMIT_TIME_MASK);
        }
    }
    return !in.overrun || event_damaged(fault, "GTID");
}

static void read_mariadb_list(struct cursor *in, struct gtid_set *set)
{
    uint64_t count = cursor_uint(in, 4) & 0x0fffffff;
    if (count > GTID_ORIGIN_LIMIT)
        cursor_fail(in);
    for (; count && !in->overrun; count--) {
        struct gtid gtid = { .origin.mariadb = true };
        gtid.origin.domain = (uint32_t)cursor_uint(in, 4);
        gtid.origin.server_id = (uint32_t)cursor_uint(in, 4);
        gtid.number = cursor_uint(in, 8);
        gtid_set_add(set, &gtid);
    }
}

static void read_mysql_list(struct cursor *in, struct gtid_set *set)
{
    uint64_t count = cursor_uint(in, 8);
    bool with_tags = count >> 56 == LIST_WITH_TAGS;
    if (with_tags)
        count = count << 8 >> 16;
    if (count > GTID_ORIGIN_LIMIT)
        cursor_fail(in);
    for (; count && !in->overrun; count--) {
        struct gtid_origin origin = {};
        read_uuid(in, &origin);
        if (with_tags)
            read_tag(in, &origin);
        /* The server writes them in order. Out of order, each would move all the others. */
        for (uint64_t ranges = cursor_uint(in, 8), after = 0; ranges && !in->overrun; ranges--) {
            uint64_t first = cursor_uint(in, 8);
            if (first < after)
                cursor_fail(in);
            after = cursor_uint(in, 8);
            if (after > first)
                gtid_set_add_range(set, &origin, first, after - 1);
            else
                cursor_fail(in);
        }
    }
}

bool gtid_event_parse_list(const struct event *event, struct gtid_set *set, struct fault *fault)
{
    struct cursor in = cursor_over(event->body);
    if (event->type == EVENT_GTID_LIST)
        read_mariadb_list(&in, set);
    else
        read_mysql_list(&in, set);
    return !in.overrun || event_damaged(fault, "GTID list");
}
