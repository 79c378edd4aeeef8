/* One attempt of a forward: from its checkpoint until the end, a stop or a fault. It pulls changes
 * from the stream, hands them to a delivery (a log's or a mirror's), and saves checkpoints. */
#pragma once

#include "core/binlog/table_cache.h"
#include "core/forward/course.h"
#include "core/forward/sink.h"

/* A delivery's own state starts with this. */
struct delivery {
    struct session *session;
};

struct delivery_type {
    /* `saved` is NULL at the start of a series. It writes nothing to the destination yet. */
    struct delivery *(*open)(struct session *session, json_t *saved, struct fault *fault);
    /* Whether it looks at the rows of a table that the rules leave out. Optional. */
    bool (*watches)(struct delivery *delivery, const char *db, const char *name);
    bool (*change)(struct delivery *delivery, const struct change *change, struct fault *fault);
    /* Optional: the transaction is complete. */
    bool (*commit)(struct delivery *delivery, struct fault *fault);
    /* Passes on what it holds back. `idle`: nothing more is coming just now. */
    bool (*send)(struct delivery *delivery, bool idle, struct fault *fault);
    /* Between transactions: does one short step of copying, if any is due, and then sets `*worked`.
     * With `ending` the stream has ended, so all that is left is due. */
    bool (*work)(struct delivery *delivery, bool ending, bool *worked, struct fault *fault);
    /* Optional: the stream is on another server, and may repeat changes. */
    bool (*fail_over)(struct delivery *delivery, struct fault *fault);
    /* Optional: another process has written to the destination since `open`. */
    void (*distrust)(struct delivery *delivery);
    /* Gives the sink all that has come, and completes the point that a flush will make durable. It
     * may put an earlier point in its place. `last`: no change will follow in this session. */
    bool (*settle)(struct delivery *delivery, struct point *point, bool last, struct fault *fault);
    void (*close)(struct delivery *delivery);
};

extern const struct delivery_type log_delivery;
extern const struct delivery_type mirror_delivery;

struct session {
    struct course *course;
    const struct forward_options *options;
    struct rules *rules;
    struct monitor *monitor;
    struct stream *stream;
    const struct stream_status *status;
    struct stream_options stream_options;
    struct sink_options sink_options;
    struct sink *sink;
    const struct delivery_type *type;
    struct delivery *delivery;

    uint64_t delivered; /* the serial of the last change that was handed over */
    uint64_t read;      /* that of the last one read: lower while a resumed stream catches up */
    struct point point; /* the latest bookmark */
    bool in_transaction;
    bool bookmark_overdue; /* behind a slow sink, every save may fall inside a transaction */
    uint32_t failovers;
    bool crossed_servers; /* since the bookmark, so a count of changes after it means nothing */
    bool was_replaced;    /* by another process for a while, and the delivery has not been told */

    /* A delivery sets these. */
    bool changed;      /* there is something new to save */
    bool sink_decides; /* so do not save by the clock */
    bool cannot_save;  /* what is half done could not be resumed: a crash must undo it instead */
    bool reopen;       /* start again from a checkpoint, at the next transaction */

    struct table_cache counts;
    int64_t next_send_us;
    int64_t next_save_us;
    int64_t beat_us; /* of its last heartbeat; 0 before the first */
};

enum session_end { SESSION_DONE, SESSION_AGAIN, SESSION_FAILED };

enum session_end session_run(struct course *course, struct fault *fault);

/* For session_open.c. */

/* Takes up the checkpoint, once the stream and the sink are open. */
bool session_open_delivery(struct session *session, struct fault *fault);
bool session_beat(struct session *session, struct fault *fault);
/* Until the end, a stop, a fault or `reopen`. */
bool session_deliver(struct session *session, struct fault *fault);

/* For deliveries. */

/* Flushes and saves a checkpoint. A change that is being handed over is not part of it. */
bool session_save(struct session *session, struct fault *fault);
/* Sends, saves and reports, as far as each is due. */
bool session_tick(struct session *session, bool idle, struct fault *fault);
/* In a long step that cannot tick: writes a heartbeat if one is overdue. */
bool session_keep_alive(struct session *session, struct fault *fault);
/* Call before writing to the sink: fails if another process may have taken over. */
bool session_may_write(struct session *session, struct fault *fault);
/* Takes a serial for a copied row, which stands before the stream's first change. */
uint64_t session_add_serial(struct session *session);
void session_count(struct session *session, const struct change *change);
/* Where the changes that have been read so far end. */
struct position session_reached(const struct session *session);
/* Fails with FAULT_CANCELLED if the forward is asked to stop. The session still saves. */
bool session_check_stop(const struct session *session, struct fault *fault);
