/* rowtap run: keeps the forwards of a configuration going until all have ended or a signal comes.
 */
#include "tui/run/run.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "tui/job/report.h"
#include "tui/job/signals.h"
#include "tui/metrics/metrics.h"
#include "tui/run/journal.h"
#include "tui/run/member.h"
#include "tui/run/systemd.h"

static constexpr int64_t LOOK_INTERVAL_US = 100 * MILLISECOND_US;
static constexpr int64_t LISTEN_INTERVAL_US = SECOND_US;

static const char NOT_RELOADED[] = "not reloaded, so the old configuration stays";

struct run {
    struct job *job;
    struct member **members;
    size_t count;
    atomic_bool reload_is_due;
    struct metrics *metrics;
    char *metrics_address;
    int64_t listen_again_us; /* 0 unless the address was not to be had */
    size_t told_counts[FORWARD_FAILED + 1];
};

static void ask_for_reload(void *context)
{
    ((struct run *)context)->reload_is_due = true;
}

static struct member *take_unchanged(struct run *run, const struct config_forward *described)
{
    for (size_t i = 0; i < run->count; i++) {
        struct member *member = run->members[i];
        if (!member || strcmp(member->name, described->name) != 0 || member_has_failed(member))
            continue;
        if (!described->job)
            journal_fault(member->name, NOT_RELOADED, &described->mistake);
        else if (!config_may_stay(member->job, described->job))
            continue;
        run->members[i] = nullptr;
        return member;
    }
    return nullptr;
}

/* Returns how many had failed. */
static size_t dismiss_members(struct run *run)
{
    size_t failed = 0;
    for (size_t i = 0; i < run->count; i++)
        if (run->members[i])
            member_stop(run->members[i]);
    for (size_t i = 0; i < run->count; i++) {
        if (!run->members[i])
            continue;
        failed += !member_finish(run->members[i]);
        metrics_remove(run->metrics, run->members[i]->forward);
        member_free(run->members[i]);
    }
    free((void *)run->members);
    return failed;
}

/* The old ones go first, since their successors need their locks and ports. Returns how many
 * forwards it started. */
static size_t obey(struct run *run, struct config *config)
{
    for (size_t i = 0; i < config->note_count; i++)
        journal_notice(nullptr, config->notes[i].level, config->notes[i].text);
    struct member **members = (struct member **)memory_new(config->count, sizeof(void *));
    for (size_t i = 0; i < config->count; i++)
        members[i] = take_unchanged(run, &config->forwards[i]);
    dismiss_members(run);
    run->members = members;
    run->count = config->count;
    size_t started = 0;
    for (size_t i = 0; i < run->count; i++) {
        if (members[i])
            continue;
        members[i] = member_start(&config->forwards[i]);
        metrics_add(run->metrics, members[i]->forward,
                    config->is_canal ? members[i]->name : nullptr);
        started++;
    }
    return started;
}

/* A port that is taken, as by the process that this one stands by for, holds up no forward. */
static bool serve_metrics(struct run *run, struct fault *fault)
{
    bool is_first_try = run->listen_again_us == 0;
    run->listen_again_us = 0;
    if (metrics_listen(run->metrics, run->metrics_address, fault))
        return true;
    if (fault->kind == FAULT_USAGE)
        return false;
    if (is_first_try)
        journal_fault(nullptr, "no metrics for now", fault);
    run->listen_again_us = clock_steady_us() + LISTEN_INTERVAL_US;
    return true;
}

static void reload(struct run *run)
{
    struct config config;
    struct fault fault = {};
    if (!config_read(run->job, &config, &fault)) {
        journal_fault(nullptr, NOT_RELOADED, &fault);
        return;
    }
    if (strcmp(config.metrics ? config.metrics : "",
               run->metrics_address ? run->metrics_address : "") != 0)
        journal_line(JOURNAL_WARNING, nullptr,
                     "the address of the metrics changes only at a restart");
    size_t started = obey(run, &config);
    journal_line(JOURNAL_INFO, nullptr, "reloaded %s: %zu started, %zu unchanged", run->job->config,
                 started, run->count - started);
    config_release(&config);
}

static bool all_have_ended(const struct run *run)
{
    for (size_t i = 0; i < run->count; i++)
        if (!run->members[i]->ended)
            return false;
    return true;
}

/* For systemctl status: "2 RUNNING, 1 FAILED". */
static void tell_states(struct run *run)
{
    size_t counts[FORWARD_FAILED + 1] = {};
    for (size_t i = 0; i < run->count; i++) {
        struct forward_status status;
        forward_get_status(run->members[i]->forward, &status);
        counts[status.state]++;
    }
    if (memcmp(counts, run->told_counts, sizeof counts) == 0)
        return;
    memcpy(run->told_counts, counts, sizeof counts);
    struct buffer text = {};
    for (enum forward_state state = FORWARD_STARTING; state <= FORWARD_FAILED; state++)
        if (counts[state] > 0)
            buffer_format(&text, "%s%zu %s", text.size ? ", " : "STATUS=", counts[state],
                          forward_state_name(state));
    systemd_notify(buffer_text(&text));
    buffer_release(&text);
}

static enum exit_status serve(struct run *run, struct cancel *cancel)
{
    struct fault ignored = {};
    systemd_notify("READY=1");
    while (!all_have_ended(run) && cancel_sleep(cancel, LOOK_INTERVAL_US, &ignored)) {
        if (atomic_exchange(&run->reload_is_due, false))
            reload(run);
        if (run->listen_again_us != 0 && clock_steady_us() >= run->listen_again_us)
            serve_metrics(run, &ignored);
        tell_states(run);
    }
    systemd_notify("STOPPING=1\nSTATUS=");
    if (cancel_is_triggered(cancel))
        journal_line(JOURNAL_INFO, nullptr, "stopping");
    size_t failed = dismiss_members(run);
    if (failed > 0)
        journal_line(JOURNAL_ERROR, nullptr, "%zu of %zu forwards failed", failed, run->count);
    return failed > 0 ? EXIT_FAILED : EXIT_DONE;
}

static bool start(struct run *run, struct fault *fault)
{
    struct config config;
    if (!config_read(run->job, &config, fault))
        return false;
    arguments_set(&run->job->arguments, "restart", nullptr); /* it is not for reloads */
    run->metrics_address = memory_text(config.metrics);
    bool started = serve_metrics(run, fault);
    if (started)
        obey(run, &config);
    config_release(&config);
    return started;
}

/* The journal would file the usual report as mere information. */
static enum exit_status refuse(const struct fault *fault)
{
    if (!systemd_reads_log())
        return report_fault(fault);
    journal_fault(nullptr, "not started", fault);
    return fault->kind == FAULT_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

enum exit_status run_main(struct job *job)
{
    struct run run = { .job = job };
    struct signals *signals = signals_start(ask_for_reload, &run);
    struct fault fault = {};
    run.metrics = metrics_new();
    enum exit_status status =
        start(&run, &fault) ? serve(&run, signals_cancel(signals)) : refuse(&fault);
    metrics_free(run.metrics);
    free(run.metrics_address);
    signals_stop(signals);
    return status;
}
