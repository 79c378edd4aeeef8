#include "tui/run/member.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/base/vital.h"
#include "core/format/amount.h"
#include "tui/job/rule_warnings.h"
#include "tui/run/journal.h"

static constexpr int64_t LOOK_INTERVAL_US = 200 * MILLISECOND_US;
static constexpr int64_t PROGRESS_INTERVAL_US = 30 * SECOND_US;

static void tell_copy(const struct member *member, const struct forward_status *status)
{
    char done[AMOUNT_TEXT_SIZE];
    char total[AMOUNT_TEXT_SIZE];
    journal_line(JOURNAL_INFO, member->name, "copying %s: %s of about %s rows", status->copying,
                 amount_count(status->done, done), amount_count(status->total, total));
}

static void tell_running(const struct member *member, const struct forward_status *status)
{
    char position[POSITION_TEXT_SIZE];
    journal_line(JOURNAL_INFO, member->name, "running at %s",
                 position_text(&status->read, position));
}

static void tell_end(const struct member *member, const struct forward_status *status, bool stopped)
{
    char rows[AMOUNT_TEXT_SIZE];
    char position[POSITION_TEXT_SIZE];
    if (status->state == FORWARD_FAILED)
        journal_fault(member->name, "failed", &status->fault);
    else
        journal_line(JOURNAL_INFO, member->name, "%s after %s %s%s%s",
                     stopped ? "stopped" : "reached its end", amount_count(status->rows, rows),
                     status->rows == 1 ? "change" : "changes",
                     *status->saved.file ? "; saved " : "",
                     *status->saved.file ? position_text(&status->saved, position) : "");
}

static void watch(struct member *member)
{
    enum forward_state told = FORWARD_STARTING;
    int64_t next_progress_us = 0;
    struct forward_status status;
    do {
        forward_get_status(member->forward, &status);
        if (status.state == FORWARD_COPYING && clock_steady_us() >= next_progress_us) {
            tell_copy(member, &status);
            next_progress_us = clock_steady_us() + PROGRESS_INTERVAL_US;
        } else if (status.state == FORWARD_RUNNING && told != FORWARD_RUNNING) {
            tell_running(member, &status);
        }
        told = status.state;
    } while (!forward_wait(member->forward, LOOK_INTERVAL_US) &&
             !cancel_is_triggered(member->leaving));
}

static void *attend(void *context)
{
    struct member *member = context;
    struct inventory seen = {};
    rule_warnings_start(member->job, &seen, member->leaving);
    watch(member);
    forward_finish(member->forward);
    rule_warnings_finish(member->job, &seen, false);
    struct forward_status status;
    forward_get_status(member->forward, &status);
    tell_end(member, &status, cancel_is_triggered(member->leaving));
    member->ended = true;
    return nullptr;
}

struct member *member_start(struct config_forward *described)
{
    struct member *member = memory_new(1, sizeof *member);
    struct job *job = described->job;
    described->job = nullptr;
    member->job = job;
    member->name = memory_text(described->name);
    member->listener = (struct listener){ .notice = journal_notice, .context = member->name };
    member->leaving = cancel_new();
    if (!job) {
        member->forward = forward_new_failed(member->name, &described->mistake);
        journal_fault(member->name, "failed", &described->mistake);
        member->ended = true;
        return member;
    }
    job->forward.listener = &member->listener;

    char source[SOURCE_LABEL_SIZE];
    char *destination = url_public(job->forward.to);
    journal_line(JOURNAL_INFO, member->name, "starting, from %s to %s",
                 source_label(&job->source, source), destination);
    free(destination);
    member->forward = forward_start(&job->forward);
    member->thread = vital_thread(attend, member);
    return member;
}

void member_stop(struct member *member)
{
    cancel_trigger(member->leaving);
    forward_stop(member->forward);
}

bool member_has_failed(struct member *member)
{
    struct forward_status status;
    forward_get_status(member->forward, &status);
    return status.state == FORWARD_FAILED;
}

bool member_finish(struct member *member)
{
    member_stop(member);
    if (member->job)
        pthread_join(member->thread, nullptr);
    return !member_has_failed(member);
}

void member_free(struct member *member)
{
    forward_free(member->forward);
    if (member->job)
        job_free(member->job);
    cancel_free(member->leaving);
    free(member->name);
    free(member);
}
