#include "core/binlog/event.h"

#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/cursor.h"

enum {
    SIZE_AT = 9,
    FLAGS_AT = 17,
    FLAG_IN_USE = 1,
    VERSION_TEXT_SIZE = 50,
    FIRST_VERSION_WITH_CHECKSUMS = 50601,
};

static const char damage_hint[] = "use another copy of the file, or go on from a later position";

bool event_damaged(struct fault *fault, const char *kind)
{
    return fault_set(fault, FAULT_CORRUPT, damage_hint, "damaged %s event", kind);
}

bool event_check_size(uint64_t size, struct fault *fault)
{
    if (size >= EVENT_HEADER_SIZE && size <= EVENT_MAX_SIZE)
        return true;
    return fault_set(fault, FAULT_CORRUPT, damage_hint,
                     "damaged event: it claims an impossible size of %ju bytes%s", (uintmax_t)size,
                     size > EVENT_MAX_SIZE ? ", over the limit of 1040 MB" : "");
}

bool event_claimed_size(const uint8_t *header, uint32_t *size, struct fault *fault)
{
    memcpy(size, header + SIZE_AT, sizeof *size);
    *size = le32toh(*size);
    return event_check_size(*size, fault);
}

static bool checksum_matches(struct bytes raw, const struct event *event)
{
    if (event->body.size < EVENT_CHECKSUM_SIZE)
        return false;
    size_t covered = raw.size - EVENT_CHECKSUM_SIZE;
    struct cursor stored = cursor_over(bytes_after(raw, covered));
    uint32_t sum = 0;
    size_t done = 0;
    if (event->type == EVENT_FORMAT) {
        /* Closing the file clears this flag in place, so the checksum is made without it. */
        uint8_t flags = raw.data[FLAGS_AT] & (uint8_t)~FLAG_IN_USE;
        sum = libdeflate_crc32(libdeflate_crc32(0, raw.data, FLAGS_AT), &flags, 1);
        done = FLAGS_AT + 1;
    }
    return libdeflate_crc32(sum, raw.data + done, covered - done) ==
           cursor_uint(&stored, EVENT_CHECKSUM_SIZE);
}

static bool parse_format(const struct event *event, struct log_format *format, struct fault *fault)
{
    struct cursor in = cursor_over(event->body);
    uint64_t log_version = cursor_uint(&in, 2);
    struct bytes version = cursor_bytes(&in, VERSION_TEXT_SIZE);
    bool starts_run = cursor_uint(&in, 4) != 0;
    uint8_t header_size = cursor_byte(&in);
    if (in.overrun || log_version != 4 || header_size != EVENT_HEADER_SIZE ||
        in.left <= EVENT_CHECKSUM_SIZE)
        return event_damaged(fault, "format");
    char text[VERSION_TEXT_SIZE + 1] = {};
    memcpy(text, version.data, version.size);
    format->mariadb = strstr(text, "MariaDB") != nullptr;
    format->server_version = server_version_parse(text);
    format->in_use = event->flags & FLAG_IN_USE;
    format->created_seconds = event->seconds;
    format->starts_run = starts_run;
    bool says = format->mariadb || format->server_version >= FIRST_VERSION_WITH_CHECKSUMS;
    uint8_t algorithm = says ? in.next[in.left - EVENT_CHECKSUM_SIZE - 1] : 0;
    format->checksums = algorithm == 1;
    return algorithm <= 1 || event_damaged(fault, "format");
}

bool event_parse(struct bytes raw, struct log_format *format, struct event *event,
                 struct fault *fault)
{
    struct cursor in = cursor_over(raw);
    event->seconds = (uint32_t)cursor_uint(&in, 4);
    event->type = cursor_byte(&in);
    event->server_id = (uint32_t)cursor_uint(&in, 4);
    event->size = (uint32_t)cursor_uint(&in, 4);
    event->claimed_end = (uint32_t)cursor_uint(&in, 4);
    event->flags = (uint16_t)cursor_uint(&in, 2);
    event->body = cursor_rest(&in);
    if (in.overrun || event->size != raw.size)
        return fault_set(fault, FAULT_CORRUPT, damage_hint, "damaged event: its size is wrong");
    if (event->type == EVENT_FORMAT && !parse_format(event, format, fault))
        return false;
    /* Between two files, servers differ on whose setting the dump's own rotate event follows. */
    bool optional = event->type == EVENT_ROTATE && (event->flags & EVENT_FLAG_ARTIFICIAL);
    if (!format->checksums && !optional)
        return true;
    if (checksum_matches(raw, event))
        event->body.size -= EVENT_CHECKSUM_SIZE;
    else if (!optional)
        return fault_set(fault, FAULT_CORRUPT, damage_hint,
                         "damaged event: its checksum does not match");
    return true;
}

struct bytes event_rotate_target(const struct event *event)
{
    struct cursor in = cursor_over(event->body);
    cursor_skip(&in, 8);
    return cursor_rest(&in);
}

uint32_t server_version_parse(const char *text)
{
    uint32_t version = 0;
    for (int part = 0; part < 3; part++) {
        char *end = nullptr;
        version = version * 100 + (uint32_t)(strtoul(text, &end, 10) % 100);
        text = *end == '.' ? end + 1 : end;
    }
    return version;
}

void server_version_describe(uint32_t version, bool mariadb, char *text, size_t size)
{
    snprintf(text, size, "%s %u.%u.%u", mariadb ? "MariaDB" : "MySQL", version / 10000,
             version / 100 % 100, version % 100);
}
