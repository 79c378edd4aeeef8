#include "core/forward/heartbeat.h"

#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/printable.h"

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

json_t *heartbeat_report(const struct monitor *monitor, const struct source *source)
{
    const struct forward_status *status = &monitor->status;
    char label[SOURCE_LABEL_SIZE];
    struct buffer time = {};
    text_add_iso_time(&time, clock_wall_us());
    json_t *report =
        json_pack("{si ss ss so si so so sI sI so sI so*}", "version", HEARTBEAT_VERSION, "time",
                  buffer_text(&time), "state", forward_state_name(status->state), "source",
                  safe_string(source_label(source, label)), "pid", (int)getpid(), "position",
                  position_string(&status->saved), "read", position_string(&status->read), "lag_ms",
                  (json_int_t)(status->lag_us / MILLISECOND_US), "rows", (json_int_t)status->rows,
                  "counts", count_rows(monitor), "retries", (json_int_t)status->retries, "stopped",
                  how_it_stopped(monitor));
    buffer_release(&time);
    return report;
}
