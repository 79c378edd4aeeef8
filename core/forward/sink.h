/* A destination: a log (sink_log.h), a mirror (sink_mirror.h), or either. A sink only opens,
 * writes, flushes and closes, on its forward's thread. After any failure it is closed; on
 * FAULT_RETRY the forward opens it again and repeats all that followed the checkpoint. No fault may
 * hold a password or a value that did not come from a row given to the sink. */
#pragma once

#include <jansson.h>

#include "core/base/cancel.h"
#include "core/format/format.h"

/* It outlives the sink, as does all that it points to. */
struct sink_options {
    const char *url;  /* may hold a password */
    const char *name; /* the forward's */
    /* Names this series of checkpoints: 16 hex digits, new at the first start and at --restart. */
    const char *series;
    bool as_log;                   /* which of the type's two tables of functions will be called */
    bool wants_ddl;                /* as in struct format_options */
    json_t *settings;              /* read them with the functions below */
    json_t *saved;                 /* what `flush` last put in the checkpoint, or NULL */
    uint64_t fence;                /* rises with each new holder of a lease; 0 without leases */
    struct state *state;           /* whose lease a sink may check, from any thread; or NULL */
    const struct stream *gtids_of; /* with "canal-gtids", once it is open; otherwise NULL */
    /* Triggered some seconds after a stop was asked for: give up whatever waits. */
    struct cancel *cancel;
    const struct listener *listener;
    struct readers *readers;           /* for a log that is served; NULL in a probe */
    struct dead_letters *dead_letters; /* for the sink_reject functions; may be NULL */
    /* For sink_keep_alive; NULL outside a forward. */
    bool (*keep_alive)(void *context, struct fault *fault);
    void *context;
};

/* A sink's own state starts with this. */
struct sink {
    const struct sink_type *type;
};

struct sink_type {
    const char *const *schemes; /* "mongodb", "mongodb+srv", NULL */
    /* Its readers connect to it, so it is opened, with no series yet, before the source answers. */
    bool listens;
    struct sink *(*open)(const struct sink_options *options, struct fault *fault);
    /* Optional: no other process runs this forward, so end or undo what an earlier attempt left.
     * It comes before any write, except those of a repair beside a running forward. */
    bool (*take_over)(struct sink *sink, struct fault *fault);
    /* Optional, for `check`: whether the destination answers. It changes nothing there, and the
     * options have no series. */
    bool (*probe)(const struct sink_options *options, struct fault *fault);
    /* True means that all writes so far are durable, so the checkpoint may move. It may set
     * `*state`, which starts as NULL, to a new reference to keep in that checkpoint. */
    bool (*flush)(struct sink *sink, json_t **state, struct fault *fault);
    /* Optional: the checkpoint with that state is saved. A crash may come between the two, so
     * `open` must finish what `saved` in its options says is left, and discard what is newer. */
    bool (*saved)(struct sink *sink, struct fault *fault);
    /* Optional: keep this object, which tells how the forward is doing, where people can read it.
     * Comes every second or so, and when the forward stops. */
    bool (*heartbeat)(struct sink *sink, json_t *report, struct fault *fault);
    /* Does not flush. */
    void (*close)(struct sink *sink);
    /* Optional, for the console: adds lines that show what it would store for a shaped row. No I/O.
     * `merged` says that other tables may be routed to the same place. */
    void (*preview)(const struct row *row, bool merged, struct buffer *out);
    /* Optional, for `check`: adds a phrase on where the table's changes go, if patterns among the
     * settings decide that. No I/O; settings that `probe` would refuse add nothing. */
    void (*explain)(const struct sink_options *options, const char *db, const char *name,
                    struct buffer *out);
    /* At least one. With both, it is a mirror unless the user says --log. */
    const struct sink_log *log;
    const struct sink_mirror *mirror;
};

/* Settings go by their names on the command line, without dashes in front. */

/* The last value given, or `otherwise`. */
const char *sink_setting(const struct sink_options *options, const char *name,
                         const char *otherwise);
/* Each value of a repeatable setting in turn; NULL past the last. */
const char *sink_setting_at(const struct sink_options *options, const char *name, size_t index);
/* Leaves `*number` as it is when the setting is absent. Fails with FAULT_USAGE. */
bool sink_setting_number(const struct sink_options *options, const char *name, uint64_t least,
                         uint64_t most, uint64_t *number, struct fault *fault);
/* Whether its stream must have `full_definitions`, which costs a second reading of a backlog. */
bool sink_needs_definitions(const struct sink_type *type, const struct sink_options *options);
/* The formatter that "format" names, json by default. The sink closes it. */
struct formatter *sink_open_formatter(const struct sink_options *options, struct fault *fault);

/* Call now and then in long work, on the forward's thread, or it is taken for dead. It may read and
 * write a heartbeat through the sink. */
bool sink_keep_alive(const struct sink_options *options, struct fault *fault);

/* The destination will never take this change. True: it was kept as a dead letter, so go on without
 * it. False: fail with `fault`, which names the table, the key and the position. */
bool sink_reject_row(const struct sink_options *options, const struct row *row, const char *reason,
                     struct fault *fault);
/* The same for a sink that learns of it later and has only what it sent. `identity` is what
 * sink_identify_row gave, or as much of that as the sink can tell. */
bool sink_reject_message(const struct sink_options *options, const char *identity,
                         struct bytes message, const char *reason, struct fault *fault);
/* Adds "shop.orders id=7 at binlog.000007:1942". */
void sink_identify_row(struct buffer *out, const struct row *row);
