#include "tui/job/signals.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/vital.h"

struct signals {
    pthread_t thread;
    sigset_t awaited;
    struct cancel *cancel;
    void (*on_hangup)(void *context);
    void *context;
    atomic_bool stopping;
};

static void *await_signals(void *argument)
{
    struct signals *signals = argument;
    int64_t first_us = 0;
    int number;
    while (sigwait(&signals->awaited, &number) == 0 && !signals->stopping) {
        if (number == SIGHUP && signals->on_hangup) {
            signals->on_hangup(signals->context);
        } else if (first_us == 0) {
            first_us = clock_steady_us();
            cancel_trigger(signals->cancel);
        } else if (number != SIGHUP && clock_steady_us() - first_us >= SECOND_US) {
            /* Sooner than that it is an echo: timeout and sudo signal both child and group. */
            _exit(128 + number);
        }
    }
    return nullptr;
}

struct signals *signals_start(void (*on_hangup)(void *context), void *context)
{
    struct signals *signals = memory_new(1, sizeof *signals);
    signals->cancel = cancel_new();
    signals->on_hangup = on_hangup;
    signals->context = context;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    sigemptyset(&signals->awaited);
    sigaddset(&signals->awaited, SIGINT);
    sigaddset(&signals->awaited, SIGTERM);
    struct sigaction hangup;
    sigaction(SIGHUP, nullptr, &hangup);
    bool under_nohup = hangup.sa_handler == SIG_IGN;
    if (on_hangup || !under_nohup)
        sigaddset(&signals->awaited, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals->awaited, nullptr);
    signals->thread = vital_thread(await_signals, signals);
    return signals;
}

struct cancel *signals_cancel(struct signals *signals)
{
    return signals->cancel;
}

void signals_stop(struct signals *signals)
{
    signals->stopping = true;
    pthread_kill(signals->thread, SIGINT);
    pthread_join(signals->thread, nullptr);
    cancel_free(signals->cancel);
    free(signals);
}
