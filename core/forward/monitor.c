#include "core/forward/monitor.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

/* A forward that works or waits for the server reports more often than this. */
static constexpr int64_t STALE_AFTER_US = 2 * SECOND_US;

void monitor_init(struct monitor *monitor)
{
    monitor->source_cancel = cancel_new();
    monitor->sink_cancel = cancel_new();
    monitor->sampled_us = clock_steady_us();
    pthread_mutex_init(&monitor->lock, nullptr);
}

static void free_counts(void *entry)
{
    struct monitor_counts *counts = entry;
    free(counts->db);
    free(counts->name);
    free(counts);
}

void monitor_release(struct monitor *monitor)
{
    map_release(&monitor->counts, free_counts);
    pthread_mutex_destroy(&monitor->lock);
    cancel_free(monitor->source_cancel);
    cancel_free(monitor->sink_cancel);
}

static void sample_rate(struct monitor *monitor)
{
    struct forward_status *status = &monitor->status;
    int64_t now_us = clock_steady_us();
    int64_t elapsed_us = now_us - monitor->sampled_us;
    if (elapsed_us < SECOND_US)
        return;
    status->rows_per_second =
        (status->rows - monitor->sampled_rows) * SECOND_US / (uint64_t)elapsed_us;
    monitor->sampled_us = now_us;
    monitor->sampled_rows = status->rows;
}

void monitor_publish(struct monitor *monitor)
{
    struct forward_status *status = &monitor->status;
    sample_rate(monitor);
    bool in_trouble = status->state == FORWARD_RETRYING || status->state == FORWARD_FAILED;
    if (in_trouble != (status->trouble_since_us != 0)) {
        status->trouble_since_us = in_trouble ? clock_wall_us() : 0;
        status->recovered_us = in_trouble ? 0 : clock_wall_us();
    }
    status->time_left_us = 0;
    if (status->copying[0] && status->rows_per_second && status->total > status->done)
        status->time_left_us =
            (int64_t)((status->total - status->done) * SECOND_US / status->rows_per_second);
    pthread_mutex_lock(&monitor->lock);
    monitor->published = *status;
    monitor->published_us = clock_steady_us();
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_set_lag(struct monitor *monitor, int64_t lag_us)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->published.lag_us = monitor->status.lag_us = lag_us;
    monitor->lag_measured_us = clock_steady_us();
    pthread_mutex_unlock(&monitor->lock);
}

struct bytes table_key(struct buffer *key, const char *db, const char *name)
{
    key->size = 0;
    buffer_add(key, db, strlen(db) + 1);
    buffer_add_text(key, name);
    return buffer_bytes(key);
}

struct monitor_counts *monitor_counts(struct monitor *monitor, const char *db, const char *name)
{
    struct buffer key = {};
    struct monitor_counts *counts = map_get(&monitor->counts, table_key(&key, db, name));
    if (!counts) {
        counts = memory_new(1, sizeof *counts);
        counts->db = memory_text(db);
        counts->name = memory_text(name);
        pthread_mutex_lock(&monitor->lock);
        map_put(&monitor->counts, buffer_bytes(&key), counts);
        pthread_mutex_unlock(&monitor->lock);
    }
    buffer_release(&key);
    return counts;
}

static void add_alone(_Atomic uint64_t *sum, uint64_t amount)
{
    atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

void monitor_count(struct monitor *monitor, struct monitor_counts *counts, enum change_op op,
                   uint64_t bytes)
{
    add_alone(&counts->rows[op], 1);
    add_alone(&counts->bytes[op], bytes);
    monitor->status.rows++;
}

void monitor_show_copy(struct monitor *monitor, const char *db, const char *name, uint64_t done,
                       uint64_t total)
{
    struct forward_status *status = &monitor->status;
    status->state = db ? FORWARD_COPYING : FORWARD_RUNNING;
    status->copying[0] = '\0';
    if (db)
        snprintf(status->copying, sizeof status->copying, "%s.%s", db, name);
    status->done = done;
    status->total = total > done ? total : done;
    monitor_publish(monitor);
}

void monitor_read(struct monitor *monitor, struct forward_status *status)
{
    pthread_mutex_lock(&monitor->lock);
    *status = monitor->published;
    int64_t now_us = clock_steady_us();
    bool is_due = status->state != FORWARD_DONE && status->state != FORWARD_STANDBY;
    if (is_due && monitor->lag_measured_us && now_us - monitor->lag_measured_us > STALE_AFTER_US)
        status->lag_us += now_us - monitor->lag_measured_us;
    if (now_us - monitor->published_us > STALE_AFTER_US)
        status->rows_per_second = 0;
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_visit_counts(struct monitor *monitor,
                          void (*visit)(void *context, const struct forward_counts *counts),
                          void *context)
{
    pthread_mutex_lock(&monitor->lock);
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&monitor->counts, &place));) {
        const struct monitor_counts *live = entry->value;
        struct forward_counts counts = { .db = live->db, .name = live->name };
        for (size_t op = 0; op < OP_COUNT; op++) {
            counts.rows[op] = live->rows[op];
            counts.bytes[op] = live->bytes[op];
        }
        visit(context, &counts);
    }
    pthread_mutex_unlock(&monitor->lock);
}
