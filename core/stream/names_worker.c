#include "core/stream/names_worker.h"

#include <errno.h>
#include <pthread.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

static constexpr int64_t LOOK_US = 30 * MILLISECOND_US;

enum { CATCHING_UP_BYTES = 512 * 1024 }; /* in that time */

struct worker {
    struct proof *proof;
    struct cancel *cancel;
    void (*finish)(void *context, const struct errand *errand);
    void *context;
    pthread_t thread;
    _Atomic uint64_t stream_bytes;
    atomic_size_t awaited; /* errands not done whose names are unconfirmed */
    int64_t calm_until_us;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    /* One list: those before `current` are done. */
    struct errand *first;
    struct errand *current;
    struct errand *last;
};

void errand_free(struct errand *errand)
{
    free((char *)errand->question.table.db);
    free((char *)errand->question.table.name);
    table_release((struct table *)errand->question.mapped);
    definition_release(errand->question.known);
    table_release(errand->unconfirmed);
    definition_release(errand->answer.definition);
    free(errand);
}

static bool is_awaited(const struct errand *errand)
{
    return errand->unconfirmed && errand->unconfirmed->names == NAMES_UNCONFIRMED;
}

/* A scan for mere details would halve the speed of a stream that is catching up. */
static void await_calm(struct worker *worker)
{
    struct fault ignored = {};
    while (worker->awaited == 0 && clock_steady_us() >= worker->calm_until_us) {
        uint64_t before = worker->stream_bytes;
        if (!cancel_sleep(worker->cancel, LOOK_US, &ignored))
            return;
        if (worker->stream_bytes - before < CATCHING_UP_BYTES)
            worker->calm_until_us = clock_steady_us() + SECOND_US;
    }
}

void worker_note_reading(struct worker *worker, uint64_t bytes)
{
    atomic_fetch_add_explicit(&worker->stream_bytes, bytes, memory_order_relaxed);
}

/* False once cancelled. */
static bool run_errand(struct worker *worker, struct errand *errand)
{
    if (!errand->unconfirmed) {
        proof_remember(worker->proof, &errand->question);
        return true;
    }
    await_calm(worker);
    struct fault fault = {};
    for (unsigned failures = 1;
         !proof_find(worker->proof, &errand->question, &errand->answer, &fault); failures++)
        if (!cancel_sleep(worker->cancel, clock_backoff_us(failures), &fault))
            return false;
    worker->finish(worker->context, errand);
    worker->awaited -= is_awaited(errand);
    return true;
}

static void *work(void *context)
{
    struct worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    while (!cancel_is_triggered(worker->cancel)) {
        struct errand *errand = worker->current;
        if (!errand) {
            pthread_cond_wait(&worker->wake, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        bool done = run_errand(worker, errand);
        pthread_mutex_lock(&worker->lock);
        if (done)
            worker->current = errand->next;
    }
    pthread_mutex_unlock(&worker->lock);
    return nullptr;
}

static void free_worker(struct worker *worker)
{
    while (worker->first) {
        struct errand *errand = worker->first;
        worker->first = errand->next;
        errand_free(errand);
    }
    proof_free(worker->proof);
    cancel_free(worker->cancel);
    pthread_cond_destroy(&worker->wake);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

struct worker *names_worker_start(const struct proof_options *options,
                                  void (*finish)(void *context, const struct errand *errand),
                                  void *context, struct fault *fault)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    struct proof_options own = *options;
    own.cancel = worker->cancel = cancel_new_child(options->cancel);
    worker->proof = proof_new(&own);
    worker->finish = finish;
    worker->context = context;
    pthread_mutex_init(&worker->lock, nullptr);
    pthread_cond_init(&worker->wake, nullptr);
    errno = pthread_create(&worker->thread, nullptr, work, worker);
    if (errno == 0)
        return worker;
    fault_errno(fault, FAULT_RETRY, "raise the limit on processes", "cannot start a thread");
    free_worker(worker);
    return nullptr;
}

void worker_stop(struct worker *worker)
{
    if (!worker)
        return;
    cancel_trigger(worker->cancel);
    pthread_mutex_lock(&worker->lock);
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, nullptr);
    free_worker(worker);
}

const struct errand *worker_ask(struct worker *worker, const struct question *question,
                                struct table *unconfirmed)
{
    struct errand *errand = memory_new(1, sizeof *errand);
    errand->question = *question;
    errand->question.table =
        (struct table_name){ memory_text(question->table.db), memory_text(question->table.name) };
    errand->question.mapped = question->mapped ? table_copy(question->mapped) : nullptr;
    definition_hold(question->known);
    errand->unconfirmed = table_hold(unconfirmed);
    worker->awaited += is_awaited(errand);
    pthread_mutex_lock(&worker->lock);
    *(worker->first ? &worker->last->next : &worker->first) = errand;
    worker->last = errand;
    if (!worker->current)
        worker->current = errand;
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->lock);
    return errand;
}

struct errand *worker_collect(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    struct errand *errand = worker->first == worker->current ? nullptr : worker->first;
    if (errand)
        worker->first = errand->next;
    pthread_mutex_unlock(&worker->lock);
    return errand;
}
