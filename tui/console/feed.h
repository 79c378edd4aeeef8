/* A thread that reads a stream into blocks. It runs a little ahead of the screen thread, which
 * takes them in order, and then waits: so to pause is to stop taking. */
#pragma once

#include "core/stream/block.h"
#include "core/stream/stream.h"
#include "tui/console/worker.h"

struct feed_options {
    /* The feed supplies `cancel` and `listener`, and copies the places' text. */
    struct stream_options stream;
    /* Optional: where the schema file holds, if that is not at `from`. */
    struct position schema_at;
    struct change_id first; /* optional: leave out what comes before this change */
    struct change_id limit; /* optional: end just before this change */
    /* Optional, and called on the feed's thread: whether to keep a change. */
    bool (*keeps)(void *context, const struct change *change);
    void (*free_context)(void *context); /* optional */
    void *context;
    size_t scrollback_bytes; /* sets the size of blocks, and how far ahead it runs */
    bool quiet;              /* do not say where it started */
};

enum feed_phase { FEED_OPENING, FEED_READING, FEED_ENDED, FEED_FAILED };

struct feed_status {
    enum feed_phase phase;
    struct stream_status stream;
    int64_t lag_us;     /* of the last transaction, when it was read */
    struct fault fault; /* for FEED_FAILED */
};

/* The oldest block that is not used up. */
struct feed_offer {
    struct block *block; /* NULL when there is none */
    uint32_t count;      /* slots that may be read */
    bool complete;       /* no more will be added */
};

struct feed *feed_start(struct crew *crew, const struct feed_options *options);
/* Returns at once. Takes NULL. */
void feed_close(struct feed *feed);
struct progress feed_progress(struct feed *feed);
/* The status is as of the end of the newest block. */
struct feed_offer feed_look(struct feed *feed, struct feed_status *status);
/* Goes on to the block after a complete one. */
void feed_advance(struct feed *feed);
/* Releases a block, keeping its memory for reuse if it can. `feed` may be NULL. */
void feed_recycle(struct feed *feed, struct block *block);
/* The part of the scrollback's bytes that is not the feed's. */
size_t feed_bytes_left(size_t scrollback_bytes);
