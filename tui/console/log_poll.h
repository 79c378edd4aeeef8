/* Lists the log's files on a thread of its own, about once a second for as long as asked. */
#pragma once

#include "core/source/log.h"
#include "tui/console/worker.h"

struct log_poll *log_poll_start(struct crew *crew, const struct source *source);
/* Returns at once. Takes NULL. */
void log_poll_close(struct log_poll *poll);
/* Asks for one more listing. */
void log_poll_ask(struct log_poll *poll);
/* The latest listing, with only its files, until the next call; NULL before the first. Sets
 * `*begun_us` to the steady time at which it was begun. */
const struct log *log_poll_latest(struct log_poll *poll, int64_t *begun_us);
