/* A server writes a transaction to its log before SELECT can see it. These functions prove that
 * what the log holds has become visible, with no lock and no privilege but SELECT and REPLICATION
 * CLIENT. On a server that is never between commits the proof can fail; then `*proven` is false. */
#pragma once

#include "core/source/server.h"

/* A snapshot has every transaction before `from` and none from `until` on. */
struct window {
    struct position from;
    struct position until;
};

/* Sets `*visible` to a position, no earlier than `needed`, before which all is visible. */
bool visibility_wait(struct server *server, const struct position *needed, struct position *visible,
                     bool *proven, struct fault *fault);
/* Starts a transaction whose snapshot has all before `needed`, and whose window is empty if that
 * can be had. The caller commits it, proven or not. */
bool visibility_snapshot(struct server *server, const struct position *needed,
                         struct window *window, bool *proven, struct fault *fault);
