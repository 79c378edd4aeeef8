#include "core/forward/course.h"

#include "core/base/clock.h"
#include "core/format/amount.h"

/* A job with an end, whose source has never answered, more likely has the wrong address. */
bool course_may_retry(const struct course *course, const struct fault *fault)
{
    bool cannot_begin = course->until.kind != PLACE_UNSET && course->state &&
                        !course->checkpoint.point.bookmark && course->failures == 0;
    return fault->kind == FAULT_RETRY && !cannot_begin;
}

bool course_wait_to_retry(struct course *course, struct fault *fault)
{
    struct monitor *monitor = course->monitor;
    if (monitor->stopping)
        return fault_set(fault, FAULT_CANCELLED, nullptr, "stopped");
    int64_t wait_us = clock_backoff_us(++course->failures);
    char wait[AMOUNT_TEXT_SIZE];
    listener_notice(course->options->listener, NOTICE_WARNING, "%s; retrying in %s%s%s",
                    fault->message, amount_duration(wait_us, wait), *fault->hint ? ": " : "",
                    fault->hint);
    monitor->status.state = FORWARD_RETRYING;
    monitor->status.fault = *fault;
    monitor->status.retries++;
    monitor->status.rows_per_second = 0;
    monitor_publish(monitor);
    return cancel_sleep(monitor->source_cancel, wait_us, fault);
}

bool course_check_bookmark(const json_t *bookmark, struct fault *fault)
{
    return bookmark || fault_set(fault, FAULT_CONFIG, "rename the file",
                                 "a checkpoint cannot name a binlog file whose name is not UTF-8");
}

bool course_store_checkpoint(struct course *course, struct fault *fault)
{
    course->checkpoint.rules = rules_digest(course->rules);
    if (!checkpoint_save(&course->checkpoint, course->state, fault))
        return false;
    course->unsaved = course->restart = false;
    struct forward_status *status = &course->monitor->status;
    stream_bookmark_position(course->checkpoint.point.bookmark, &status->saved);
    status->saved_at_us = clock_wall_us();
    return true;
}
