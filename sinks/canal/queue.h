/* A destination's entries from when they are made until they are acknowledged, and the batches that
 * are open. When it is full, the forward waits and the binlog is the buffer. */
#pragma once

#include <pthread.h>

#include "core/base/buffer.h"
#include "core/forward/readers.h"
#include "sinks/canal/entry.h"
#include "sinks/canal/filter.h"

enum { QUEUE_MOST_BATCHES = 4096 };

struct open_batch {
    struct entry *last;
    uint64_t taker;
};

struct queue {
    /* Set these before queue_init. */
    size_t capacity_bytes;
    bool counts_entries; /* a get's size is not in KiB */
    bool ddl_alone;
    struct readers *readers;

    _Atomic uint64_t acknowledged; /* a serial */
    atomic_bool full;

    pthread_mutex_t lock; /* guards the next three */
    pthread_cond_t room;
    struct entry_list entries;
    uint64_t wanted; /* what must yet be added, in a get's measure, before one can be full; or 0 */

    /* For the clients' thread. Ids from `oldest_id` up to `next_id` are open. */
    struct open_batch batches[QUEUE_MOST_BATCHES];
    int64_t oldest_id;
    int64_t next_id;
    int64_t acknowledged_id;
};

void queue_init(struct queue *queue);
void queue_release(struct queue *queue);

/* For the forward's thread. */

/* Takes the entries. True if a get that waits should be tried again. */
bool queue_add(struct queue *queue, struct entry_list *entries);
bool queue_wait_for_room(struct queue *queue, int64_t duration_us);

/* For the clients' thread. */

struct take {
    uint64_t size;
    bool must_be_full;
    struct client_filter *filter;
    uint64_t taker;
    /* The result. The caller releases the buffer. */
    int64_t id;
    struct buffer entries;
};

enum take_result { TAKE_DONE, TAKE_NOTHING, TAKE_LATER, TAKE_FAILED };

/* Opens a batch. What the filter hides counts as acknowledged along with all before it. */
enum take_result queue_take(struct queue *queue, struct take *take, struct fault *fault);
/* Both must name the oldest open batch. A rollback forgets them all, and may name 0 instead. */
bool queue_acknowledge(struct queue *queue, int64_t id, struct fault *fault);
bool queue_roll_back(struct queue *queue, int64_t id, struct fault *fault);
/* Who took the oldest open batch; 0 when there is none. */
uint64_t queue_oldest_taker(const struct queue *queue);
