/* What a forward's thread shares with the others: its status and counts, and their requests. */
#pragma once

#include <pthread.h>

#include "core/base/map.h"
#include "core/forward/forward.h"

struct monitor_counts {
    char *db;
    char *name;
    /* Written by the forward's thread alone. */
    _Atomic uint64_t rows[OP_COUNT];
    _Atomic uint64_t bytes[OP_COUNT];
};

struct monitor {
    struct forward_status status; /* the forward's thread's own; see monitor_publish */
    atomic_bool stopping;
    atomic_bool paused;
    atomic_bool delivering; /* there may be something to flush, so a stop must not cancel at once */
    struct cancel *source_cancel;
    struct cancel *sink_cancel;
    struct readers readers;

    pthread_mutex_t lock; /* guards the next four */
    struct forward_status published;
    int64_t published_us;
    int64_t lag_measured_us; /* 0 if never. Both are by the steady clock */
    struct map counts;

    int64_t sampled_us;
    uint64_t sampled_rows;
};

void monitor_init(struct monitor *monitor);
void monitor_release(struct monitor *monitor);

/* For the forward's thread. */

/* Works out the rate, and lets other threads see `status` as it is now. */
void monitor_publish(struct monitor *monitor);
void monitor_set_lag(struct monitor *monitor, int64_t lag_us);
/* The counts stay at one address. */
struct monitor_counts *monitor_counts(struct monitor *monitor, const char *db, const char *name);
void monitor_count(struct monitor *monitor, struct monitor_counts *counts, enum change_op op,
                   uint64_t bytes);
/* Shows how far a copy is, or with `db` NULL that none is running. `total` is an estimate. */
void monitor_show_copy(struct monitor *monitor, const char *db, const char *name, uint64_t done,
                       uint64_t total);

/* For any thread. */

void monitor_read(struct monitor *monitor, struct forward_status *status);
void monitor_visit_counts(struct monitor *monitor,
                          void (*visit)(void *context, const struct forward_counts *counts),
                          void *context);

/* A map key for a table, made in `key`. */
struct bytes table_key(struct buffer *key, const char *db, const char *name);
