/* How far the readers of a served log have come. Its sink writes these and any thread reads them.
 * They belong to the forward, so that counters outlast a retry. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum reader_stage { READERS_OFFERED, READERS_FETCHED, READERS_ACKNOWLEDGED, READER_STAGES };

enum reader_request {
    REQUEST_SUBSCRIBE,
    REQUEST_UNSUBSCRIBE,
    REQUEST_GET, /* one that found something */
    REQUEST_ACK,
    REQUEST_ROLLBACK,
    REQUEST_KINDS,
};

/* Canal's bounds of a request's duration. The last takes all. */
static constexpr int64_t READERS_WITHIN_US[] = { 2500, 10'000, 25'000, 100'000, INT64_MAX };

enum { READERS_BOUNDS = sizeof READERS_WITHIN_US / sizeof *READERS_WITHIN_US };

struct readers {
    atomic_bool served; /* otherwise the rest is zero */
    struct {
        _Atomic uint64_t rows;
        _Atomic uint64_t entries;
        _Atomic uint64_t bytes;
        /* When the oldest change that waits to reach this stage was committed; or 0. */
        _Atomic int64_t waiting_since_us;
    } stages[READER_STAGES];
    _Atomic uint64_t requests[REQUEST_KINDS];
    _Atomic uint64_t answered_within[READERS_BOUNDS];
    _Atomic uint64_t answering_us;
    _Atomic uint64_t empty_batches;
    _Atomic uint64_t errors;
    _Atomic uint64_t bytes_sent;
    _Atomic uint64_t full_us; /* how long the forward has waited for room */
    _Atomic uint64_t subscriptions;
    _Atomic uint64_t connections;
};
