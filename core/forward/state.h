/* Where a forward keeps its checkpoint, and how it comes to be the only one that runs. A store
 * keeps opaque text; the version and checksum are checkpoint.h's. For one thread. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/cancel.h"
#include "core/base/listener.h"

enum { STATE_LIMIT_BYTES = 256 << 20 };

struct state_options {
    const char *location; /* a folder, or a URL that may hold a password */
    const char *name;     /* the forward's; untrusted */
    struct cancel *cancel;
    const struct listener *listener;
    void (*on_standby)(void *context); /* called while `open` waits for a lease */
    void *context;
    bool only_loads; /* for a folder: take no lock */
};

/* A store's own state starts with this. */
struct state {
    const struct state_type *type;
    const char *label; /* where the checkpoint is, for messages; no password */
    /* Equal for two processes only if this store lets just one of them run. */
    const char *seat;
    uint64_t fence; /* rises with each new holder of a lease; 0 without leases */
};

struct state_type {
    const char *const *schemes; /* ends with NULL */
    /* Takes the sole right to run the forward. A folder refuses if another process has it; a store
     * with leases waits its turn. `cancel` is only for that wait: a stopping forward still saves.
     */
    struct state *(*open)(const struct state_options *options, struct fault *fault);
    /* Adds the checkpoint to `text` and sets `*found`, if there is one. */
    bool (*load)(struct state *state, struct buffer *text, bool *found, struct fault *fault);
    /* Atomic and durable. It must fail, changing nothing, once another holds the lease. */
    bool (*save)(struct state *state, struct bytes text, struct fault *fault);
    /* For a store with leases, which renews them on a thread of its own: fails with FAULT_RETRY
     * unless the lease is surely still held. Asked before each write to the destination, so it must
     * be cheap. After any failure such a store is closed and opened again. */
    bool (*check)(struct state *state, struct fault *fault);
    void (*close)(struct state *state);
};

extern const struct state_type folder_state;
