#include "core/forward/rivals.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/forward/heartbeat.h"
#include "core/forward/sink_reader.h"

static bool read_report(struct session *session, const char *forward, json_t **report,
                        struct fault *fault)
{
    const struct sink_mirror *mirror = session->sink->type->mirror;
    *report = nullptr;
    return !mirror || !mirror->reader->report ||
           mirror->reader->report(session->sink, forward, report, fault);
}

static bool is_running(struct session *session, const char *forward, const json_t *report,
                       bool *running, struct fault *fault)
{
    if (heartbeat_has_ended(report))
        return true;
    int64_t wait_us = HEARTBEAT_SILENCE_US - heartbeat_age_us(report);
    return wait_us <= 0 || heartbeat_await_next(session->sink, forward, report, wait_us,
                                                session->monitor->source_cancel, running, fault);
}

static int process_of(const json_t *report)
{
    return (int)json_integer_value(json_object_get(report, "pid"));
}

bool rivals_check_own(struct session *session, bool *was_another, struct fault *fault)
{
    const char *name = session->options->name;
    json_t *report = nullptr;
    bool running = false;
    bool ok = read_report(session, name, &report, fault);
    *was_another =
        report && strcmp(heartbeat_text(report, "seat"), session->course->state->seat) != 0;
    ok = ok && (!*was_another || is_running(session, name, report, &running, fault));
    if (ok && running)
        ok = fault_set(
            fault, FAULT_CONFIG,
            "stop that one first; give both --state mongodb://... so that one stands by; or, if "
            "they mirror different tables, give this one its own --name",
            "the forward %s is already running with another --state, as process %d on %s", name,
            process_of(report), heartbeat_text(report, "host"));
    json_decref(report);
    return ok;
}

bool rivals_check_writer(struct session *session, const char *forward, const struct target *target,
                         struct fault *fault)
{
    json_t *report = nullptr;
    bool running = false;
    bool ok = read_report(session, forward, &report, fault) &&
              is_running(session, forward, report, &running, fault);
    if (ok && running) {
        snprintf(session->monitor->status.rival, FORWARD_TEXT_SIZE, "%s", forward);
        ok = fault_set(
            fault, FAULT_CONFIG, "stop that one first, or send the table elsewhere with --route",
            "%s.%s in the destination is kept by the forward %s, which is already "
            "running as process %d on %s",
            target->db, target->name, forward, process_of(report), heartbeat_text(report, "host"));
    }
    json_decref(report);
    return ok;
}
