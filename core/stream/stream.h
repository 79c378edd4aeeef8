/* A cursor over a binlog that yields committed changes in commit order. A transaction is read
 * whole, spilling to disk if need be, before any of it comes out, so a lost connection never shows
 * as a gap or a repeat. To pause, stop calling; to seek, open another. One thread uses it, and
 * `cancel` stops it from any other. */
#pragma once

#include <jansson.h>

#include "core/source/log.h"
#include "core/stream/change.h"

/* What to do about a range with nothing in it. A range that goes on from a bookmark is never
 * checked. */
enum range_check {
    RANGE_UNCHECKED,
    RANGE_TOLD,    /* the listener hears of it */
    RANGE_ORDERED, /* the same, and FAULT_USAGE if it plainly ends before it starts */
};

/* All that it points to must outlive the stream. */
struct stream_options {
    const struct source *source;
    struct place from;  /* unset: now on a server, oldest for files */
    struct place until; /* unset: follow a server for ever, and read files to their end */
    json_t *bookmark;   /* go on from here instead of `from` */
    enum range_check range_check;
    const char *schema_file;
    const char *history_dir;
    bool never_wait_for_names; /* see NAMES_UNCONFIRMED */
    /* Look definitions up even where the log has the names: for declared types, generated
     * columns, foreign keys and the `before` of effects. */
    bool full_definitions;
    bool track_gtids; /* needed for stream_bookmark and stream_gtids; opening is slower */
    /* The caller opens another after FAULT_RETRY, and can take a transaction twice. So one that
     * waits for a lost server's definitions fails, to be read from the standby. */
    bool reopens;
    /* Optional. Rows of a table that is not wanted still come, but may have positional names. Asked
     * once for each definition. */
    bool (*wants_table)(void *context, const char *db, const char *name);
    void *context;
    struct cancel *cancel;
    /* Hears where a seek ended, of warnings and reconnections, and the progress of scans. */
    const struct listener *listener;
};

enum stream_result {
    STREAM_CHANGE,
    STREAM_COMMIT, /* a transaction is complete, even one with no changes */
    STREAM_IDLE,   /* between transactions, and the next call may wait: flush now. A quiet or
                      unreachable server gives one about every 250 ms */
    STREAM_END,
    STREAM_FAILED, /* for good; FAULT_CANCELLED after `cancel` */
};

struct stream_status {
    struct position position; /* all before it has come out; a transaction boundary */
    struct position start;
    bool has_end;
    struct position end;     /* where it will stop, when that is known in advance */
    int64_t commit_us;       /* of the last transaction; 0 before the first */
    int64_t clock_offset_us; /* the server's clock minus this machine's */
    uint64_t bytes_read;
    uint32_t failovers;
    bool at_live_end;  /* the server has said that nothing follows: lag is zero */
    bool reconnecting; /* `trouble` says why */
    struct fault trouble;
    const struct source *source;   /* the one in use, which may be the standby */
    char server[SERVER_TEXT_SIZE]; /* "MySQL 8.4.2" */
    bool mariadb;
};

/* Connects and seeks, which can take long. It does not retry: FAULT_RETRY is for the caller. */
struct stream *stream_open(const struct stream_options *options, struct fault *fault);
void stream_close(struct stream *stream);
/* Sets `*change` for STREAM_CHANGE. */
enum stream_result stream_next(struct stream *stream, const struct change **change,
                               struct fault *fault);
/* Both stay at one address and are brought up to date by stream_next. */
const struct stream_status *stream_status(const struct stream *stream);
const struct transaction *stream_transaction(const struct stream *stream);
/* Up to its end, or else to the end of the log as last listed. */
uint64_t stream_bytes_left(const struct stream *stream);

/* All that is needed to go on from the status's position, as a new reference: with the GTID set,
 * the server's identity and the table definitions. Call it between transactions. Opening with it
 * fails with FAULT_GONE if that log was purged or reset, and refuses another server unless the
 * GTIDs apply there or it is the standby. */
json_t *stream_bookmark(struct stream *stream);
bool stream_bookmark_position(const json_t *bookmark, struct position *position);
/* Adds the executed set, the current transaction included; nothing when GTIDs are off. */
void stream_gtids(const struct stream *stream, struct buffer *text);
