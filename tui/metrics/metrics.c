#include "tui/metrics/metrics.h"

#include <pthread.h>

#include "config.h"
#include "core/base/memory.h"
#include "tui/metrics/http_server.h"
#include "tui/metrics/series.h"

struct metrics {
    pthread_mutex_t lock; /* guards the subjects */
    struct subject *subjects;
    size_t count;
    struct http_server *server;
};

struct metrics *metrics_new(void)
{
    struct metrics *metrics = memory_new(1, sizeof *metrics);
    pthread_mutex_init(&metrics->lock, nullptr);
    return metrics;
}

void metrics_add(struct metrics *metrics, struct forward *forward, const char *canal_destination)
{
    pthread_mutex_lock(&metrics->lock);
    metrics->subjects =
        memory_resize(metrics->subjects, metrics->count + 1, sizeof(struct subject));
    metrics->subjects[metrics->count++] =
        (struct subject){ .forward = forward, .canal_destination = memory_text(canal_destination) };
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_remove(struct metrics *metrics, struct forward *forward)
{
    pthread_mutex_lock(&metrics->lock);
    size_t kept = 0;
    for (size_t i = 0; i < metrics->count; i++) {
        if (metrics->subjects[i].forward == forward)
            free(metrics->subjects[i].canal_destination);
        else
            metrics->subjects[kept++] = metrics->subjects[i];
    }
    metrics->count = kept;
    pthread_mutex_unlock(&metrics->lock);
}

#ifdef HAVE_LIBEVENT

static bool has_ended(const struct subject *subject)
{
    return subject->status.state == FORWARD_DONE || subject->status.state == FORWARD_FAILED;
}

/* Prometheus refuses a series that comes twice, so of namesakes it sees the newest that runs. */
static size_t choose_subjects(const struct metrics *metrics, struct subject *chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < metrics->count; i++) {
        struct subject *subject = &metrics->subjects[i];
        forward_get_status(subject->forward, &subject->status);
        size_t at = 0;
        while (at < count && strcmp(chosen[at].status.name, subject->status.name) != 0)
            at++;
        if (at == count || has_ended(&chosen[at]) || !has_ended(subject))
            chosen[at] = *subject;
        count += at == count;
    }
    return count;
}

static enum http_status answer(void *context, const char *path, struct buffer *body)
{
    struct metrics *metrics = context;
    enum http_status status = HTTP_STATUS_OK;
    pthread_mutex_lock(&metrics->lock);
    struct subject *subjects = memory_new(metrics->count + 1, sizeof *subjects);
    size_t count = choose_subjects(metrics, subjects);
    if (strcmp(path, "/metrics") == 0 || strcmp(path, "/") == 0) {
        series_add_own(body, subjects, count);
        series_add_canal(body, subjects, count);
    } else if (strcmp(path, "/health") == 0 || strcmp(path, "/healthz") == 0) {
        status = series_add_health(body, subjects, count) ? status : HTTP_STATUS_UNAVAILABLE;
    } else {
        buffer_add_text(body, "ask for /metrics or /health\n");
        status = HTTP_STATUS_NOT_FOUND;
    }
    free(subjects);
    pthread_mutex_unlock(&metrics->lock);
    return status;
}

#endif

bool metrics_listen(struct metrics *metrics, const char *address, struct fault *fault)
{
    if (!address)
        return true;
#ifdef HAVE_LIBEVENT
    metrics->server = http_server_start(address, answer, metrics, fault);
#else
    fault_set(fault, FAULT_USAGE, "install libevent and build rowtap again",
              "this build cannot serve metrics");
#endif
    return metrics->server || fault_locate(fault, "--metrics");
}

void metrics_free(struct metrics *metrics)
{
#ifdef HAVE_LIBEVENT
    http_server_stop(metrics->server);
#endif
    for (size_t i = 0; i < metrics->count; i++)
        free(metrics->subjects[i].canal_destination);
    free(metrics->subjects);
    pthread_mutex_destroy(&metrics->lock);
    free(metrics);
}
