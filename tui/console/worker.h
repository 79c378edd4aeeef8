/* The console's threads. The screen thread starts them, and never waits for one before it exits.
 * They wake it through a descriptor, and leave it notices. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/base/cancel.h"
#include "core/base/listener.h"

enum { PROGRESS_TASK_SIZE = 96 };

struct progress {
    char task[PROGRESS_TASK_SIZE]; /* empty when nothing long is going on */
    uint64_t done;
    uint64_t total;
};

/* The first member of whatever runs on a thread. Its owner sets the first three fields. */
struct worker {
    void (*run)(struct worker *worker);
    void (*release)(struct worker *worker); /* frees the owner, on the screen thread */
    bool quiet;                             /* pass on only warnings */

    struct crew *crew;
    struct cancel *cancel;
    struct listener listener;
    atomic_bool finished;
    pthread_t thread;
    struct progress progress;
    struct worker *next_dismissed;
};

struct crew *crew_new(void);
/* Waits briefly for dismissed workers. False if one is stuck, as in a name lookup. */
bool crew_free(struct crew *crew);
/* Readable from crew_wake until crew_tend. */
int crew_descriptor(const struct crew *crew);
void crew_wake(struct crew *crew);
/* Releases the workers that have ended, and hands over the notices. True if it was woken. */
bool crew_tend(struct crew *crew, const struct listener *reader);
/* For threads that are not workers. */
const struct listener *crew_listener(struct crew *crew);

void worker_start(struct worker *worker, struct crew *crew);
/* Cancels it, and has it released once its thread has ended. */
void worker_dismiss(struct worker *worker);
struct progress worker_progress(struct worker *worker);
