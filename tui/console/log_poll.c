#include "tui/console/log_poll.h"

#include <semaphore.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

struct listing {
    struct log log;
    int64_t begun_us;
    struct log_file files[];
};

struct log_poll {
    struct worker worker;
    const struct source *source;
    sem_t asked;
    atomic_bool is_asked;
    _Atomic(struct listing *) fresh; /* whoever takes it out owns it */
    struct listing *latest;          /* the screen thread's */
};

static void hand_over(struct log_poll *poll, const struct log *log, int64_t begun_us)
{
    size_t size = log->file_count * sizeof *log->files;
    struct listing *listing = memory_new(1, sizeof *listing + size);
    memcpy(listing->files, log->files, size);
    listing->log = (struct log){ .files = listing->files, .file_count = log->file_count };
    listing->begun_us = begun_us;
    free(atomic_exchange(&poll->fresh, listing));
    crew_wake(poll->worker.crew);
}

/* A failure is left for the stream to report, as it meets the same. */
static void run(struct worker *worker)
{
    struct log_poll *poll = (struct log_poll *)worker;
    struct log *log = nullptr;
    struct fault fault;
    do {
        int64_t begun_us = clock_steady_us();
        bool listed = log ? log_refresh(log, &fault)
                          : (log = log_open(poll->source, worker->cancel, &fault)) != nullptr;
        if (listed)
            hand_over(poll, log, begun_us);
        cancel_sleep(worker->cancel, SECOND_US, &fault);
        poll->is_asked = false;
        sem_wait(&poll->asked);
    } while (!cancel_is_triggered(worker->cancel));
    if (log)
        log_close(log);
}

static void release(struct worker *worker)
{
    struct log_poll *poll = (struct log_poll *)worker;
    sem_destroy(&poll->asked);
    free(poll->fresh);
    free(poll->latest);
    free(poll);
}

struct log_poll *log_poll_start(struct crew *crew, const struct source *source)
{
    struct log_poll *poll = memory_new(1, sizeof *poll);
    poll->worker = (struct worker){ .run = run, .release = release };
    poll->source = source;
    poll->is_asked = true;
    sem_init(&poll->asked, 0, 0);
    worker_start(&poll->worker, crew);
    return poll;
}

void log_poll_close(struct log_poll *poll)
{
    if (!poll)
        return;
    worker_dismiss(&poll->worker);
    sem_post(&poll->asked);
}

void log_poll_ask(struct log_poll *poll)
{
    if (!atomic_exchange(&poll->is_asked, true))
        sem_post(&poll->asked);
}

const struct log *log_poll_latest(struct log_poll *poll, int64_t *begun_us)
{
    struct listing *fresh = atomic_exchange(&poll->fresh, nullptr);
    if (fresh) {
        free(poll->latest);
        poll->latest = fresh;
    }
    *begun_us = poll->latest ? poll->latest->begun_us : 0;
    return poll->latest ? &poll->latest->log : nullptr;
}
