/* A thread that answers questions in turn, so that a stream need not wait for a scan. */
#pragma once

#include "core/stream/names_proof.h"

struct errand {
    struct question question;  /* its map and definition are held, and its name is owned */
    struct table *unconfirmed; /* held; with NULL, the known definition is only remembered */
    struct answer answer;
    struct errand *next;
};

/* `finish` is called on the thread for each errand that has a table, once it has its answer. */
struct worker *names_worker_start(const struct proof_options *options,
                                  void (*finish)(void *context, const struct errand *errand),
                                  void *context, struct fault *fault);
/* Takes NULL. Errands that are not done are dropped. */
void worker_stop(struct worker *worker);
/* The result only identifies the errand, until worker_collect returns it. */
const struct errand *worker_ask(struct worker *worker, const struct question *question,
                                struct table *unconfirmed);
/* The stream has read that much more. Errands for details alone wait while it is catching up. */
void worker_note_reading(struct worker *worker, uint64_t bytes);
/* The oldest errand that is done, for the caller to free; or NULL. */
struct errand *worker_collect(struct worker *worker);
void errand_free(struct errand *errand);
