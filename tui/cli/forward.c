/* rowtap forward: runs one forward until it ends or a signal comes. */
#include <unistd.h>

#include "core/base/clock.h"
#include "core/format/amount.h"
#include "tui/cli/commands.h"
#include "tui/job/job.h"
#include "tui/job/report.h"
#include "tui/job/rule_warnings.h"
#include "tui/job/signals.h"
#include "tui/metrics/metrics.h"

static constexpr int64_t LOOK_INTERVAL_US = 100 * MILLISECOND_US;
static constexpr int64_t REDRAW_INTERVAL_US = 250 * MILLISECOND_US;
static constexpr int64_t LOG_INTERVAL_US = 5 * SECOND_US;

enum { BAR_CELLS = 20 };

static void add_copy_progress(struct buffer *line, const struct forward_status *status)
{
    char amount[AMOUNT_TEXT_SIZE];
    uint64_t total = status->total > status->done ? status->total : status->done + 1;
    uint64_t percent = status->done * 100 / total;
    buffer_format(line, "copying %s [", status->copying);
    for (uint64_t cell = 0; cell < BAR_CELLS; cell++)
        buffer_add_char(line, cell < percent * BAR_CELLS / 100 ? '#' : '.');
    buffer_format(line, "] %u%%  %s rows", (unsigned)percent, amount_count(status->done, amount));
    if (status->rows_per_second)
        buffer_format(line, "  %s rows/s", amount_count(status->rows_per_second, amount));
    if (status->time_left_us)
        buffer_format(line, "  %s left", amount_duration(status->time_left_us, amount));
}

static void add_streaming(struct buffer *line, const struct forward_status *status)
{
    char amount[AMOUNT_TEXT_SIZE];
    char position[POSITION_TEXT_SIZE];
    buffer_add_text(line, forward_state_name(status->state));
    if (status->state == FORWARD_RUNNING) {
        buffer_format(line, "  lag %s", amount_duration(status->lag_us, amount));
        buffer_format(line, "  %s rows/s", amount_count(status->rows_per_second, amount));
    }
    if (*status->saved.file)
        buffer_format(line, "  saved %s", position_text(&status->saved, position));
}

/* A log file gets no status line, so a long copy tells how far it is now and then. */
static void show_status(const struct forward_status *status, bool on_terminal)
{
    struct buffer line = {};
    bool copying = status->state == FORWARD_COPYING;
    (copying ? add_copy_progress : add_streaming)(&line, status);
    if (on_terminal)
        report_status(buffer_text(&line));
    else if (copying)
        report_line("%s", buffer_text(&line));
    buffer_release(&line);
}

/* True if it got past its start, so that a refusal is the only message. */
static bool wait_for_start(struct forward *forward, struct cancel *cancel)
{
    struct forward_status status;
    forward_get_status(forward, &status);
    while (status.state == FORWARD_STARTING && !cancel_is_triggered(cancel)) {
        forward_wait(forward, LOOK_INTERVAL_US);
        forward_get_status(forward, &status);
    }
    return status.state != FORWARD_STARTING && status.state != FORWARD_FAILED;
}

static void watch(struct forward *forward, struct cancel *cancel)
{
    bool on_terminal = isatty(STDERR_FILENO);
    int64_t started_us = clock_steady_us();
    int64_t next_show_us = started_us + (on_terminal ? 0 : SECOND_US);
    struct forward_status status;
    do {
        forward_get_status(forward, &status);
        if (clock_steady_us() >= next_show_us) {
            show_status(&status, on_terminal);
            next_show_us = clock_steady_us() + (on_terminal ? REDRAW_INTERVAL_US : LOG_INTERVAL_US);
        }
    } while (!forward_wait(forward, LOOK_INTERVAL_US) && !cancel_is_triggered(cancel));
    report_status(nullptr);
}

static enum exit_status report_end(const struct forward_status *status)
{
    if (status->state == FORWARD_FAILED)
        return report_fault(&status->fault);
    char amount[AMOUNT_TEXT_SIZE];
    char position[POSITION_TEXT_SIZE];
    if (*status->saved.file)
        report_line("delivered %s %s to %s; saved %s", amount_count(status->rows, amount),
                    status->rows == 1 ? "change" : "changes", status->destination,
                    position_text(&status->saved, position));
    return EXIT_DONE;
}

enum exit_status forward_main(struct job *job)
{
    struct fault fault;
    struct metrics *metrics = metrics_new();
    if (!metrics_listen(metrics, job->metrics, &fault)) {
        metrics_free(metrics);
        return report_fault(&fault);
    }
    struct signals *signals = signals_start(nullptr, nullptr);
    job->forward.listener = report_listener();
    struct inventory seen = {};
    job->forward.seen = source_is_server(&job->source) ? nullptr : &seen;
    struct forward *forward = forward_start(&job->forward);
    metrics_add(metrics, forward, nullptr);
    if (wait_for_start(forward, signals_cancel(signals)))
        rule_warnings_start(job, &seen, signals_cancel(signals));
    watch(forward, signals_cancel(signals));
    forward_finish(forward);
    struct forward_status status;
    forward_get_status(forward, &status);
    metrics_free(metrics);
    forward_free(forward);
    rule_warnings_finish(
        job, &seen, status.state == FORWARD_DONE && !cancel_is_triggered(signals_cancel(signals)));
    signals_stop(signals);
    return report_end(&status);
}
