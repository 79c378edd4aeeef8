/* Reads events from a server, as a replica does. */
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "core/base/memory.h"
#include "core/base/vital.h"
#include "core/source/connection.h"
#include "core/source/reader.h"

enum {
    SILENCE_SECONDS = 10, /* forty missed heartbeats */
    CATCH_UP_PATIENCE_MS = 2,
    DUMP_STOP_AT_END = 1,
    DUMP_SEND_ANNOTATIONS = 2, /* MariaDB; on MySQL this bit means something else */
    ERROR_ACCESS_DENIED = 1045,
    ERROR_READING_LOG = 1236,
    ERROR_SAME_ID = 4052,
};

struct dump {
    struct reader reader;
    struct server *server;
    enum reader_mode mode;
    struct position next_file;  /* entered at the next format event */
    struct position listed_end; /* until here, more is sure to come */
    uint64_t skip_until;        /* in the first file */
    int64_t ready_bytes;        /* at least this many can be read without waiting */
    bool said_idle;
    bool ran_dry;
    uint32_t chosen_id; /* the source's server id, if this dump is the one that has it */
    struct dump *next_chosen;
};

/* A server allows one dump for each id, and one process may have several. */
static struct {
    pthread_mutex_t lock;
    struct dump *first;
} chosen = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void take_chosen_id(struct dump *dump, uint32_t id)
{
    pthread_mutex_lock(&chosen.lock);
    struct dump **link = &chosen.first;
    while (*link && (*link)->chosen_id != id)
        link = &(*link)->next_chosen;
    if (!*link) {
        *link = dump;
        dump->chosen_id = id;
    }
    pthread_mutex_unlock(&chosen.lock);
}

static void give_back_chosen_id(struct dump *dump)
{
    pthread_mutex_lock(&chosen.lock);
    struct dump **link = &chosen.first;
    while (*link != dump)
        link = &(*link)->next_chosen;
    *link = dump->next_chosen;
    pthread_mutex_unlock(&chosen.lock);
}

static bool dump_fault(struct dump *dump, struct fault *fault)
{
    struct server *server = dump->server;
    connection_fault(server, fault);
    const char *cause = mysql_error(server->mysql);
    if (server->error_code == ERROR_SAME_ID || strstr(cause, "same server_")) {
        return fault_set(fault, dump->chosen_id ? FAULT_CONFIG : FAULT_RETRY,
                         "leave out --server-id, or give each replica its own",
                         "another replica connected with the same server id");
    }
    if (server->error_code != ERROR_READING_LOG)
        return false;
    bool lacks_gtid = strstr(cause, "GTID_MODE = ON") != nullptr;
    if (lacks_gtid || strstr(cause, "GTID_MODE = OFF")) {
        fault_set(fault, FAULT_WITHHELD, nullptr,
                  "the server does not send transactions from before GTIDs were turned %s",
                  lacks_gtid ? "on" : "off");
        fault_hint(fault,
                   "to read them, give rowtap the binlog files, or run SET GLOBAL gtid_mode = "
                   "%s_PERMISSIVE; and set it back afterwards",
                   lacks_gtid ? "ON" : "OFF");
        return reader_locate(&dump->reader, dump->reader.position.offset, fault);
    }
    /* What follows only repeats the position, three times. */
    const char *rest = strstr(cause, "; the first event");
    bool gone = strcasestr(cause, "could not find") || strcasestr(cause, "could not open") ||
                strstr(cause, "> file size") || strstr(cause, "impossible position");
    fault_set(fault, gone ? FAULT_GONE : FAULT_CORRUPT, "go on from a later position",
              "the server cannot read its log: %.*s", rest ? (int)(rest - cause) : INT_MAX, cause);
    return reader_locate(&dump->reader, dump->reader.position.offset, fault);
}

/* The library may hold more than the socket does, so "no" can be wrong. That costs a flush. */
static bool input_is_ready(struct dump *dump)
{
    if (dump->ready_bytes > 0)
        return true;
    struct pollfd input = { .fd = dump->server->socket, .events = POLLIN };
    int waiting = 0;
    ioctl(input.fd, FIONREAD, &waiting);
    dump->ready_bytes = waiting / 2; /* the rest allows for framing and TLS */
    bool worth_waiting = waiting == 0 && !dump->ran_dry &&
                         position_compare(&dump->reader.position, &dump->listed_end) < 0;
    dump->ran_dry = waiting == 0 && !(worth_waiting && poll(&input, 1, CATCH_UP_PATIENCE_MS) > 0);
    return !dump->ran_dry;
}

static enum reader_result receive(struct dump *dump, struct event *event, struct fault *fault)
{
    struct bytes raw;
    if (!client_read_event(dump->server->mysql, &raw)) {
        dump_fault(dump, fault);
        return READER_FAILED;
    }
    if (raw.size == 0) {
        if (dump->mode == READER_TO_END)
            return READER_END;
        char label[SOURCE_LABEL_SIZE];
        fault_set(fault, FAULT_RETRY, nullptr, "%s is shutting down",
                  source_label(dump->server->source, label));
        return READER_FAILED;
    }
    dump->ready_bytes -= (int64_t)raw.size;
    if (raw.size > EVENT_TYPE_AT && (raw.data[EVENT_TYPE_AT] == EVENT_HEARTBEAT ||
                                     raw.data[EVENT_TYPE_AT] == EVENT_HEARTBEAT_V2))
        return READER_CAUGHT_UP;
    if (!event_parse(raw, &dump->reader.format, event, fault) ||
        (event->type == EVENT_ROTATE && !reader_rotate_target(event, &dump->next_file, fault))) {
        reader_locate(&dump->reader, dump->reader.position.offset, fault);
        return READER_FAILED;
    }
    return READER_EVENT;
}

/* Headers have 32 bits of offset, so the full one is counted here. They still tell of events that
 * the server left out. */
static void place_event(struct dump *dump, struct event *event)
{
    struct position *position = &dump->reader.position;
    if (event->type == EVENT_FORMAT && dump->next_file.file[0]) {
        *position = dump->next_file;
        dump->next_file.file[0] = '\0';
    }
    uint64_t end = position->offset + event->size;
    if (event->claimed_end)
        end += (uint32_t)(event->claimed_end - (uint32_t)end);
    event->offset = end - event->size;
    position->offset = end;
}

static enum reader_result dump_next(struct reader *reader, bool unfinished, struct event *event,
                                    struct fault *fault)
{
    struct dump *dump = (struct dump *)reader;
    if (!unfinished && dump->mode == READER_FOLLOW && !dump->said_idle && !input_is_ready(dump)) {
        dump->said_idle = true;
        return READER_IDLE;
    }
    for (;;) {
        /* A socket that was shut down still gives what it had received. */
        if (!cancel_check(dump->server->cancel, fault))
            return READER_FAILED;
        enum reader_result result = receive(dump, event, fault);
        if (result == READER_CAUGHT_UP) {
            /* After a pause, heartbeats that have queued up say nothing about the present. */
            if (unfinished || input_is_ready(dump))
                continue;
            dump->said_idle = true;
        }
        if (result != READER_EVENT)
            return result;
        if (event->flags & EVENT_FLAG_ARTIFICIAL)
            continue;
        place_event(dump, event);
        dump->said_idle = false;
        return READER_EVENT;
    }
}

void dump_reader_interrupt(struct reader *reader)
{
    shutdown(((struct dump *)reader)->server->socket, SHUT_RDWR);
}

static void dump_close(struct reader *reader)
{
    struct dump *dump = (struct dump *)reader;
    server_close(dump->server);
    if (dump->chosen_id)
        give_back_chosen_id(dump);
    free(dump);
}

/* From the upper half of the range, where people do not number their servers. */
static uint32_t choose_server_id(struct dump *dump)
{
    uint32_t random = 0;
    if (dump->server->source->server_id)
        take_chosen_id(dump, dump->server->source->server_id);
    if (dump->chosen_id)
        return dump->chosen_id;
    vital_random(&random, sizeof random);
    return random | UINT32_C(1) << 31;
}

static bool request_dump(struct dump *dump, struct fault *fault)
{
    /* MySQL tells replicas apart by a UUID when they have one, and then evicts none by its id. */
    static const char session[] =
        "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',"
        " @master_heartbeat_period = 250000000, @source_heartbeat_period = 250000000,"
        " @slave_uuid = UUID(), @replica_uuid = UUID(), @mariadb_slave_capability = 4,"
        " net_write_timeout = 31536000";
    struct server *server = dump->server;
    bool follow = dump->mode == READER_FOLLOW;
    uint32_t server_id = follow ? choose_server_id(dump) : 0;
    if (!server_query(server, session, fault))
        return false;
    if (follow && !client_register_replica(server->mysql, server_id))
        return mysql_errno(server->mysql) == ERROR_ACCESS_DENIED
                   ? connection_lacks_privilege(server, "REPLICATION SLAVE", fault)
                   : dump_fault(dump, fault);
    struct position *position = &dump->reader.position;
    if (position->offset > UINT32_MAX) {
        /* The request has 32 bits for the offset. */
        dump->skip_until = position->offset;
        position->offset = POSITION_FIRST_OFFSET;
    }
    unsigned flags =
        (follow ? 0U : DUMP_STOP_AT_END) | (server->facts.mariadb ? DUMP_SEND_ANNOTATIONS : 0U);
    return client_start_dump(server->mysql, position->file, (uint32_t)position->offset,
                             (uint16_t)flags, server_id) ||
           dump_fault(dump, fault);
}

/* Whatever the offset, the server first sends a rotate event and the file's format event. */
static bool read_opening(struct dump *dump, struct fault *fault)
{
    struct position *position = &dump->reader.position;
    struct event event = {};
    while (event.type != EVENT_FORMAT || position->offset < dump->skip_until) {
        bool has_format = event.type == EVENT_FORMAT;
        struct event next;
        enum reader_result result = receive(dump, &next, fault);
        if (result == READER_FAILED)
            return false;
        if (result != READER_EVENT)
            return fault_set(fault, FAULT_RETRY, nullptr, "the server ended its dump of %s early",
                             position->file);
        if (has_format || (next.type == EVENT_FORMAT && position->offset == POSITION_FIRST_OFFSET))
            position->offset += next.size;
        if (!has_format) {
            event = next;
            dump->next_file.file[0] = '\0';
        }
    }
    return true;
}

struct reader *dump_reader_open(struct log *log, const struct position *from, enum reader_mode mode,
                                struct fault *fault)
{
    struct dump *dump = memory_new(1, sizeof *dump);
    dump->reader = (struct reader){ .next = dump_next, .close = dump_close, .position = *from };
    dump->mode = mode;
    dump->listed_end = log_end(log);
    dump->server = connection_open(log->source, SILENCE_SECONDS, log->cancel, fault);
    if (dump->server)
        dump->server->facts = *server_facts(log->server);
    if (!dump->server || !request_dump(dump, fault) || !read_opening(dump, fault)) {
        dump_close(&dump->reader);
        return nullptr;
    }
    return &dump->reader;
}
