#include "core/forward/heartbeat.h"

#include <limits.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/printable.h"
#include "core/forward/sink_reader.h"

static constexpr int64_t POLL_US = 100 * MILLISECOND_US;

enum { HEARTBEAT_VERSION = 1 };

/* JSON takes only UTF-8, which a path or a message that was cut to size may not be. */
static json_t *safe_string(const char *text)
{
    struct buffer safe = {};
    printable_add(&safe, bytes_of_text(text), false);
    json_t *string = json_string(buffer_text(&safe));
    buffer_release(&safe);
    return string;
}

static json_t *position_string(const struct position *position)
{
    char text[POSITION_TEXT_SIZE];
    return safe_string(position_text(position, text));
}

static json_t *how_it_stopped(const struct monitor *monitor)
{
    if (monitor->status.state == FORWARD_FAILED)
        return safe_string(monitor->status.fault.message);
    if (monitor->status.state != FORWARD_DONE)
        return nullptr;
    return json_string(monitor->stopping ? "asked to stop" : "reached its end");
}

static json_t *count_rows(const struct monitor *monitor)
{
    uint64_t sums[OP_COUNT] = {};
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&monitor->counts, &place));)
        for (size_t op = 0; op < OP_COUNT; op++)
            sums[op] += ((struct monitor_counts *)entry->value)->rows[op];
    json_t *counts = json_object();
    for (enum change_op op = 0; op < OP_COUNT; op++)
        json_object_set_new(counts, change_op_name(op), json_integer((json_int_t)sums[op]));
    return counts;
}

json_t *heartbeat_report(const struct monitor *monitor, const struct source *source,
                         const char *seat)
{
    const struct forward_status *status = &monitor->status;
    char label[SOURCE_LABEL_SIZE];
    struct buffer time = {};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    int64_t now_us = clock_wall_us();
    text_add_iso_time(&time, now_us);
    json_t *report = json_pack(
        "{si ss sI ss so si so ss so so sI sI so sI so*}", "version", HEARTBEAT_VERSION, "time",
        buffer_text(&time), "time_us", (json_int_t)now_us, "state",
        forward_state_name(status->state), "source", safe_string(source_label(source, label)),
        "pid", (int)getpid(), "host", safe_string(host), "seat", seat, "position",
        position_string(&status->saved), "read", position_string(&status->read), "lag_ms",
        (json_int_t)(status->lag_us / MILLISECOND_US), "rows", (json_int_t)status->rows, "counts",
        count_rows(monitor), "retries", (json_int_t)status->retries, "stopped",
        how_it_stopped(monitor));
    buffer_release(&time);
    return report;
}

const char *heartbeat_text(const json_t *report, const char *name)
{
    const char *text = json_string_value(json_object_get(report, name));
    return text ? text : "";
}

bool heartbeat_has_state(const json_t *report, enum forward_state state)
{
    return strcmp(heartbeat_text(report, "state"), forward_state_name(state)) == 0;
}

bool heartbeat_has_ended(const json_t *report)
{
    return !report || heartbeat_has_state(report, FORWARD_DONE) ||
           heartbeat_has_state(report, FORWARD_FAILED);
}

int64_t heartbeat_age_us(const json_t *report)
{
    int64_t written_us = json_integer_value(json_object_get(report, "time_us"));
    int64_t now_us = clock_wall_us();
    return written_us > 0 && written_us < now_us ? now_us - written_us : 0;
}

bool heartbeat_await_next(struct sink *sink, const char *forward, const json_t *last,
                          int64_t duration_us, struct cancel *cancel, bool *running,
                          struct fault *fault)
{
    int64_t deadline_us = clock_steady_us() + duration_us;
    for (;;) {
        json_t *report = nullptr;
        if (!sink->type->mirror->reader->report(sink, forward, &report, fault))
            return false;
        bool ended = heartbeat_has_ended(report);
        *running = !ended && !json_equal(report, last);
        json_decref(report);
        if (ended || *running || clock_steady_us() >= deadline_us)
            return true;
        if (!cancel_sleep(cancel, POLL_US, fault))
            return false;
    }
}
