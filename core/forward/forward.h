/* Delivers a stream to a destination, at least once, resuming from its checkpoint. Retry, back-off,
 * batching, the first copy and checkpoints are here and in no sink. */
#pragma once

#include <jansson.h>

#include "core/forward/readers.h"
#include "core/rules/rules.h"
#include "core/stream/stream.h"

enum forward_copy { COPY_BY_DEFAULT, COPY_FIRST, COPY_NOTHING };

/* A forward copies this struct, its strings, its rules and its settings; `source` and `listener`
 * must outlive it. */
struct forward_options {
    const struct source *source;
    const struct sink_type *sink; /* from sinks/sinks.h */
    const char *to;               /* the URL, which may hold a password */
    const struct rules *rules;
    struct place from;
    struct place until;
    const char *name;  /* NULL: derived from source and destination */
    const char *state; /* a folder or a URL */
    /* For a URL, from sinks/sinks.h; NULL for a folder. */
    const struct state_type *state_type;
    const char *schema_file;
    const char *history_dir;
    const char *dead_letter;
    enum forward_copy copy;
    uint64_t copy_rows_per_second; /* 0: no limit */
    bool log;                      /* one document for each change, not a mirror */
    bool restart;
    bool adopt;
    bool rewind;
    bool spares_other_rules; /* fail with CONSENT_NAME on a checkpoint that other rules saved */
    /* Options for sinks, such as "format", by their names on the command line. Each value is a
     * string, or for a repeatable option an array of them. May be NULL. */
    json_t *settings;
    struct inventory *seen; /* NULL, or gets the log's tables: read it after forward_finish */
    const struct listener *listener; /* called on the forward's thread */
};

enum forward_state {
    FORWARD_STARTING,
    FORWARD_STANDBY, /* another process holds the lease */
    FORWARD_COPYING,
    FORWARD_RUNNING,
    FORWARD_PAUSED,
    FORWARD_RETRYING,
    FORWARD_DONE, /* reached its end, or was stopped, with its position saved */
    FORWARD_FAILED,
};

/* The consent whose lack made the forward fail; a console asks for it and starts again. */
enum forward_consent { CONSENT_NONE, CONSENT_ADOPT, CONSENT_REWIND, CONSENT_RESTART, CONSENT_NAME };

enum { FORWARD_TEXT_SIZE = 256 };

struct forward_status {
    enum forward_state state;
    char name[FORWARD_TEXT_SIZE];
    char destination[FORWARD_TEXT_SIZE]; /* with no password */
    struct position read;
    struct position saved; /* its file is empty before the first checkpoint */
    int64_t saved_at_us;
    int64_t lag_us; /* grows by the clock while the forward is not reading: paused, or held up */
    int64_t trouble_since_us; /* when it began to retry, or failed; otherwise 0 */
    int64_t recovered_us;     /* when the last trouble ended; otherwise 0 */
    uint64_t rows;            /* delivered by this run */
    uint64_t rows_per_second;
    uint64_t retries;
    uint64_t transactions; /* read by this run, before any rule */
    uint64_t bytes_read;
    /* While copying, rows; for a range with a known end, bytes of log. `total` may be 0. */
    uint64_t done;
    uint64_t total;
    int64_t time_left_us;
    char copying[FORWARD_TEXT_SIZE]; /* the table */
    struct fault fault;              /* the last one; FAULT_NONE if there has been none */
    enum forward_consent needs;
    char rival[FORWARD_TEXT_SIZE]; /* the running forward that it gave way to, if any */
};

struct forward_counts {
    const char *db;
    const char *name;
    uint64_t rows[OP_COUNT];
    uint64_t bytes[OP_COUNT]; /* of log */
};

/* "RUNNING" */
const char *forward_state_name(enum forward_state state);

/* Whether it delivers every change rather than keeping a mirror. */
bool forward_is_log(const struct forward_options *options);
/* The name that was given, or else the one that follows from source and destination. Free it. */
char *forward_name(const struct forward_options *options);

/* Starts a thread and returns at once. Any thread may call the rest, but only one may
 * call the last three, which wait. */
struct forward *forward_start(const struct forward_options *options);
/* One that has failed before it could start, for the metrics to show. */
struct forward *forward_new_failed(const char *name, const struct fault *fault);
void forward_get_status(struct forward *forward, struct forward_status *status);
/* What this run has delivered, by source table. `visit` must not call the forward. */
void forward_visit_counts(struct forward *forward,
                          void (*visit)(void *context, const struct forward_counts *counts),
                          void *context);
/* It lives as long as the forward. */
const struct readers *forward_readers(struct forward *forward);
void forward_pause(struct forward *forward, bool paused);
/* Asks it to flush, save and end. */
void forward_stop(struct forward *forward);
/* For a caller that cannot wait in forward_finish: cancels each side that has had its time since a
 * stop was asked for. */
void forward_hurry(struct forward *forward, int64_t waited_us);
/* Whether it has ended, or does within that time. */
bool forward_wait(struct forward *forward, int64_t duration_us);
/* Stops it and waits for its thread, for a few seconds at most if the destination hangs. The status
 * is then final. */
void forward_finish(struct forward *forward);
/* Finishes it first. */
void forward_free(struct forward *forward);
