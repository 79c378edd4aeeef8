#include "tui/console/worker.h"

#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

enum { NOTICES_KEPT = 64, EXIT_PATIENCE_S = 1 };

struct notice {
    enum notice_level level;
    char *text;
};

struct crew {
    int descriptor;
    atomic_bool woken;
    struct listener listener;
    struct worker *dismissed;
    pthread_mutex_t lock;                /* guards the rest, and each worker's progress */
    struct notice notices[NOTICES_KEPT]; /* when full, the newest is replaced */
    size_t notice_count;
};

static void post_notice(void *context, enum notice_level level, const char *text)
{
    struct crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    if (crew->notice_count == NOTICES_KEPT)
        free(crew->notices[--crew->notice_count].text);
    crew->notices[crew->notice_count++] = (struct notice){ level, memory_text(text) };
    pthread_mutex_unlock(&crew->lock);
    crew_wake(crew);
}

struct crew *crew_new(void)
{
    struct crew *crew = memory_new(1, sizeof *crew);
    crew->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    crew->listener = (struct listener){ .notice = post_notice, .context = crew };
    pthread_mutex_init(&crew->lock, nullptr);
    return crew;
}

/* Joins the dismissed workers that end by the deadline; with none, those that have ended. */
static void reap(struct crew *crew, const struct timespec *deadline)
{
    for (struct worker **link = &crew->dismissed; *link;) {
        struct worker *worker = *link;
        if (deadline ? pthread_timedjoin_np(worker->thread, nullptr, deadline)
                     : pthread_tryjoin_np(worker->thread, nullptr)) {
            link = &worker->next_dismissed;
            continue;
        }
        *link = worker->next_dismissed;
        struct cancel *cancel = worker->cancel;
        worker->release(worker);
        cancel_free(cancel);
    }
}

bool crew_free(struct crew *crew)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_PATIENCE_S;
    reap(crew, &deadline);
    if (crew->dismissed)
        return false;
    crew_tend(crew, nullptr);
    close(crew->descriptor);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
    return true;
}

int crew_descriptor(const struct crew *crew)
{
    return crew->descriptor;
}

void crew_wake(struct crew *crew)
{
    if (!atomic_exchange(&crew->woken, true))
        eventfd_write(crew->descriptor, 1);
}

bool crew_tend(struct crew *crew, const struct listener *reader)
{
    eventfd_t wakes = 0;
    eventfd_read(crew->descriptor, &wakes);
    bool woken = atomic_exchange(&crew->woken, false);
    reap(crew, nullptr);

    pthread_mutex_lock(&crew->lock);
    for (size_t i = 0; i < crew->notice_count; i++) {
        listener_notice(reader, crew->notices[i].level, "%s", crew->notices[i].text);
        free(crew->notices[i].text);
    }
    crew->notice_count = 0;
    pthread_mutex_unlock(&crew->lock);
    return woken;
}

const struct listener *crew_listener(struct crew *crew)
{
    return &crew->listener;
}

static void hear_notice(void *context, enum notice_level level, const char *text)
{
    struct worker *worker = context;
    if (!cancel_is_triggered(worker->cancel) && (!worker->quiet || level == NOTICE_WARNING))
        post_notice(worker->crew, level, text);
}

static void hear_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    struct worker *worker = context;
    struct progress progress = { .done = done, .total = total };
    if (done != total)
        snprintf(progress.task, sizeof progress.task, "%s", task);
    pthread_mutex_lock(&worker->crew->lock);
    worker->progress = progress;
    pthread_mutex_unlock(&worker->crew->lock);
    crew_wake(worker->crew);
}

static void *work(void *context)
{
    struct worker *worker = context;
    worker->run(worker);
    worker->finished = true;
    crew_wake(worker->crew);
    return nullptr;
}

void worker_start(struct worker *worker, struct crew *crew)
{
    worker->crew = crew;
    worker->cancel = cancel_new();
    worker->listener =
        (struct listener){ .notice = hear_notice, .progress = hear_progress, .context = worker };
    worker->thread = vital_thread(work, worker);
}

void worker_dismiss(struct worker *worker)
{
    cancel_trigger(worker->cancel);
    worker->next_dismissed = worker->crew->dismissed;
    worker->crew->dismissed = worker;
}

struct progress worker_progress(struct worker *worker)
{
    pthread_mutex_lock(&worker->crew->lock);
    struct progress progress = worker->progress;
    pthread_mutex_unlock(&worker->crew->lock);
    return progress;
}
