/* A destination that takes every change, in commit order, already chosen and shaped by the rules.
 * Rows of a first copy come first, as OP_SNAPSHOT, each chunk of them as one transaction. They
 * have the position of the first real transaction, so position and row alone do not identify them.
 *
 * After a crash it is given exactly the changes that followed the last flush that was saved, even
 * if that was in the middle of a transaction. Only a failover can repeat older ones. No flush comes
 * during the copy of a table that has no key, or a masked one, since that cannot be resumed. */
#pragma once

#include "core/forward/sink.h"

struct sink_log {
    /* Borrows the row for the call. `serial` rises, with gaps, from change to change through the
     * whole series of checkpoints, failovers included. A transaction begins at the first write
     * after `open` or `commit`. */
    bool (*write)(struct sink *sink, const struct row *row, uint64_t serial, struct fault *fault);
    /* Optional: ends a transaction of which something was written. */
    bool (*commit)(struct sink *sink, const struct transaction *transaction, struct fault *fault);
    /* Optional: nothing more is coming just now, so send what is buffered. It need not be durable.
     * While the source is quiet or the forward is paused, this comes about every 250 ms. */
    bool (*idle)(struct sink *sink, struct fault *fault);
    /* Optional: when to flush, by clock_steady_us; 0 for straight after this write. With this, a
     * sink that has unflushed writes is flushed only when it says so, and at the end; without it,
     * about once a second. */
    int64_t (*due_us)(struct sink *sink);
    /* It needs to know no more of a table than the formatter of sink_open_formatter does. */
    bool is_text;

    /* Both or neither, for a sink whose readers acknowledge in their own time. Its `flush` does not
     * wait for them, and the checkpoint follows this instead: the serial of the newest change that
     * is acknowledged along with all before it, or 0. */
    uint64_t (*acknowledged)(struct sink *sink);
    /* Whether it can take another write, waiting up to 100 ms for that. Asked before each. */
    bool (*has_room)(struct sink *sink);
};
