/* Follows the mirror's forward by its heartbeats. */
#include "core/forward/verify_table.h"

#include "core/base/clock.h"

static constexpr int64_t POLL_US = 100 * MILLISECOND_US;
static constexpr int64_t SILENCE_US = 6 * SECOND_US; /* heartbeats come every second */
static constexpr int64_t DELIVERY_WAIT_US = 60 * SECOND_US;

static const char *text_in(const json_t *report, const char *name)
{
    const char *text = json_string_value(json_object_get(report, name));
    return text ? text : "";
}

static bool is_in_state(const json_t *report, enum forward_state state)
{
    return strcmp(text_in(report, "state"), forward_state_name(state)) == 0;
}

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
    if (place_parse(text_in(pulse->report, "position"), &place, &ignored) &&
        place.kind == PLACE_POSITION)
        pulse->saved = place.position;
    pulse->ended = !pulse->report || is_in_state(pulse->report, FORWARD_DONE) ||
                   is_in_state(pulse->report, FORWARD_FAILED);
    pulse->streaming = is_in_state(pulse->report, FORWARD_RUNNING);
    return true;
}

bool pulse_confirm(struct comparison *comparison, const struct pulse *pulse, bool *running,
                   struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    struct pulse now = {};
    int64_t deadline_us = clock_steady_us() + SILENCE_US;
    bool done;
    do {
        done = pulse_read(comparison, &now, fault);
        *running = done && !now.ended && !json_equal(now.report, pulse->report);
    } while (done && !*running && !now.ended && !json_equal(now.report, verifier->silent) &&
             clock_steady_us() < deadline_us &&
             (done = cancel_sleep(verifier->options->cancel, POLL_US, fault)));
    if (done && !*running && now.report && !json_equal(now.report, verifier->silent)) {
        listener_notice(verifier->listener, NOTICE_INFO,
                        "the forward is not running, so changes after %s count as differences",
                        text_in(now.report, "position"));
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
                            text_in(pulse.report, "state"));
            break;
        }
        done = cancel_sleep(verifier->options->cancel, POLL_US, fault);
        if (!done)
            break;
    }
    json_decref(pulse.report);
    return done;
}
