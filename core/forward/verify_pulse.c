/* Follows the mirror's forward by its heartbeats. */
#include "core/forward/verify_table.h"

#include "core/forward/heartbeat.h"

static constexpr int64_t POLL_US = 100 * MILLISECOND_US;
static constexpr int64_t DELIVERY_WAIT_US = 60 * SECOND_US;

bool pulse_read(struct comparison *comparison, struct pulse *pulse, struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    json_decref(pulse->report);
    *pulse = (struct pulse){};
    if (verifier->reader->report &&
        !verifier->reader->report(verifier->sink, comparison->forward, &pulse->report, fault))
        return false;
    struct place place;
    struct fault ignored;
    if (place_parse(heartbeat_text(pulse->report, "position"), &place, &ignored) &&
        place.kind == PLACE_POSITION)
        pulse->saved = place.position;
    pulse->ended = heartbeat_has_ended(pulse->report);
    pulse->streaming = heartbeat_has_state(pulse->report, FORWARD_RUNNING);
    return true;
}

bool pulse_confirm(struct comparison *comparison, const struct pulse *pulse, bool *running,
                   struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    struct pulse now = {};
    *running = false;
    int64_t wait_us = json_equal(pulse->report, verifier->silent) ? 0 : HEARTBEAT_SILENCE_US;
    bool done = (!verifier->reader->report ||
                 heartbeat_await_next(verifier->sink, comparison->forward, pulse->report, wait_us,
                                      verifier->options->cancel, running, fault)) &&
                pulse_read(comparison, &now, fault);
    if (done && !*running && now.report && !json_equal(now.report, verifier->silent)) {
        listener_notice(verifier->listener, NOTICE_INFO,
                        "the forward is not running, so changes after %s count as differences",
                        heartbeat_text(now.report, "position"));
        json_decref(verifier->silent);
        verifier->silent = json_incref(now.report);
    }
    json_decref(now.report);
    return done;
}

bool pulse_await_delivery(struct comparison *comparison, struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    struct position end;
    if (verifier->gave_up_waiting)
        return true;
    if (!verifier_server(verifier, fault) || !server_log_end(verifier->server, &end, fault))
        return false;
    struct pulse pulse = {};
    int64_t deadline_us = clock_steady_us() + DELIVERY_WAIT_US;
    bool done;
    while ((done = pulse_read(comparison, &pulse, fault)) && !pulse.ended &&
           !(pulse.streaming && position_compare(&pulse.saved, &end) >= 0)) {
        verifier->gave_up_waiting = clock_steady_us() > deadline_us;
        if (verifier->gave_up_waiting) {
            listener_notice(verifier->listener, NOTICE_WARNING,
                            "the forward is %s and has not caught up in a minute, so some "
                            "differences may yet pass by themselves",
                            heartbeat_text(pulse.report, "state"));
            break;
        }
        done = cancel_sleep(verifier->options->cancel, POLL_US, fault);
        if (!done)
            break;
    }
    json_decref(pulse.report);
    return done;
}
