/* The frame that every event has: its header and its checksum. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/fault.h"

enum event_type {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD = 17,
    EVENT_EXECUTE_LOAD = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_WRITE_ROWS_V1 = 23,
    EVENT_UPDATE_ROWS_V1 = 24,
    EVENT_DELETE_ROWS_V1 = 25,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_IGNORABLE = 28,
    EVENT_ROWS_QUERY = 29,
    EVENT_WRITE_ROWS = 30,
    EVENT_UPDATE_ROWS = 31,
    EVENT_DELETE_ROWS = 32,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_TRANSACTION_CONTEXT = 36,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE_ROWS = 39,
    EVENT_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    /* MariaDB's own. */
    EVENT_ANNOTATE_ROWS = 160,
    EVENT_CHECKPOINT = 161,
    EVENT_MARIADB_GTID = 162,
    EVENT_GTID_LIST = 163,
    EVENT_START_ENCRYPTION = 164,
    EVENT_COMPRESSED_QUERY = 165,
    EVENT_COMPRESSED_WRITE_ROWS_V1 = 166,
    EVENT_COMPRESSED_DELETE_ROWS_V1 = 168,
    EVENT_COMPRESSED_WRITE_ROWS = 169,
    EVENT_COMPRESSED_DELETE_ROWS = 171,
};

enum {
    EVENT_HEADER_SIZE = 19,
    EVENT_TYPE_AT = 4,
    EVENT_CHECKSUM_SIZE = 4,
    EVENT_MAX_SIZE = 1040 * 1024 * 1024, /* the servers send at most 1 GB and a header */
    EVENT_FLAG_THREAD_SPECIFIC = 0x04,
    EVENT_FLAG_ARTIFICIAL = 0x20, /* made by the dump, and not in the file */
    EVENT_FLAG_IGNORABLE = 0x80,
};

struct event {
    uint8_t type;
    uint16_t flags;
    uint32_t seconds;
    uint32_t server_id;
    uint32_t size;
    uint32_t claimed_end; /* the low 32 bits of the offset after it, or 0 */
    uint64_t offset;      /* set by its reader */
    struct bytes body;
};

/* What the event that opens a file says about the rest. */
struct log_format {
    bool checksums;
    bool mariadb;
    bool in_use; /* the server had not closed the file */
    uint32_t created_seconds;
    bool starts_run; /* the server made the file when it started */
    uint32_t server_version;
};

/* Fails unless an event can be that size. */
bool event_check_size(uint64_t size, struct fault *fault);
/* The size that a whole header claims, checked likewise. */
bool event_claimed_size(const uint8_t *header, uint32_t *size, struct fault *fault);
/* Parses one whole event and verifies its checksum. A format event updates `format`. */
bool event_parse(struct bytes raw, struct log_format *format, struct event *event,
                 struct fault *fault);
/* Fails with FAULT_CORRUPT: the body of that kind of event makes no sense. */
bool event_damaged(struct fault *fault, const char *kind);
/* The file that a rotate event leads to; empty if it is damaged. */
struct bytes event_rotate_target(const struct event *event);

/* "8.4.2-log" gives 80402. */
uint32_t server_version_parse(const char *text);
/* "MySQL 8.4.2" */
void server_version_describe(uint32_t version, bool mariadb, char *text, size_t size);
