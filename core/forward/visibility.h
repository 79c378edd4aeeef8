/* A server writes a transaction to its log before SELECT can see it. These functions prove that
 * what the log holds has become visible, with no privilege but SELECT and REPLICATION CLIENT. On a
 * server that is never between commits the proof can fail; then `*proven` is false. */
#pragma once

#include "core/binlog/table.h"
#include "core/source/server.h"

/* A snapshot has every transaction before `from` and none from `until` on. */
struct window {
    struct position from;
    struct position until;
};

/* Sets `*visible` to a position, no earlier than `needed`, before which all is visible. It takes no
 * lock, and tries for about `patience_us`. */
bool visibility_wait(struct server *server, const struct position *needed, int64_t patience_us,
                     struct position *visible, bool *proven, struct fault *fault);
/* Without a proof, only a locking read is sure to see a transaction that is still committing. Gives
 * the clause for one that yields at once, since a reader that waits can deadlock the application.
 * NULL on failure. */
const char *visibility_locking(struct server *server, struct fault *fault);
/* Whether the last statement failed because such a read had to yield. */
bool visibility_was_locked(const struct server *server);
/* Starts a transaction whose snapshot of the table has all before `needed`, and whose window is
 * empty if that can be had. The caller commits it, proven or not. */
bool visibility_snapshot(struct server *server, const struct table *table,
                         const struct position *needed, struct window *window, bool *proven,
                         struct fault *fault);
