#include "sinks/clickhouse/clickhouse.h"

#include "core/base/memory.h"
#include "core/base/vital.h"
#include "core/format/printable.h"
#include "sinks/clickhouse/amend.h"
#include "sinks/clickhouse/backlog.h"
#include "sinks/clickhouse/fitting.h"
#include "sinks/clickhouse/follow.h"

enum { PREVIEW_CHARACTERS = 200 };

static void clickhouse_close(struct sink *sink)
{
    struct warehouse *warehouse = warehouse_of(sink);
    endpoint_close(warehouse->endpoint);
    records_release(&warehouse->records);
    map_release(&warehouse->sites, site_free);
    map_release(&warehouse->zones, free);
    buffer_release(&warehouse->row);
    buffer_release(&warehouse->handle);
    free(warehouse->holders);
    free(warehouse);
}

static struct sink *clickhouse_open(const struct sink_options *options, struct fault *fault)
{
    struct endpoint *endpoint = endpoint_open(options, fault);
    if (!endpoint)
        return nullptr;
    struct warehouse *warehouse = memory_new(1, sizeof *warehouse);
    warehouse->sink.type = &clickhouse_sink;
    warehouse->options = options;
    warehouse->endpoint = warehouse->records.endpoint = endpoint;
    warehouse->repairs = !*options->series;
    vital_random(&warehouse->next_copy, sizeof warehouse->next_copy);
    warehouse->next_copy /= 2; /* so that it never wraps */
    uint64_t former = (uint64_t)json_integer_value(json_object_get(options->saved, "fence"));
    /* The last heartbeat has its writer's clock, which the next must pass. */
    json_t *heartbeat = nullptr;
    bool done =
        (!options->fence || endpoint_fence(endpoint, former, fault)) &&
        records_get(&warehouse->records, RECORD_HEARTBEAT, options->name, &heartbeat, fault);
    json_decref(heartbeat);
    warehouse->holder_version = warehouse->records.newest;
    if (done)
        return &warehouse->sink;
    clickhouse_close(&warehouse->sink);
    return nullptr;
}

static bool clickhouse_probe(const struct sink_options *options, struct fault *fault)
{
    struct endpoint *endpoint = endpoint_open(options, fault);
    bool answers = endpoint != nullptr;
    endpoint_close(endpoint);
    return answers;
}

struct overtaking {
    const struct warehouse *warehouse;
    const struct site *site;
};

static void compare_repair(void *context, enum record_kind, const char *subject, const char *,
                           json_t *document)
{
    struct overtaking *overtaking = context;
    const struct site *site = map_get(&overtaking->warehouse->sites, bytes_of_text(subject));
    uint64_t version = (uint64_t)json_integer_value(json_object_get(document, "version"));
    if (site && version >= site->newest + MIRROR_VERSION_STEP)
        overtaking->site = site;
}

/* A repair of rows that someone gave a high version would hide the changes that follow it. */
static bool check_repairs(struct warehouse *warehouse, struct fault *fault)
{
    struct overtaking overtaking = { .warehouse = warehouse };
    return records_read(&warehouse->records, RECORD_REPAIR, nullptr, compare_repair, &overtaking,
                        fault) &&
           (!overtaking.site ||
            fault_set(fault, FAULT_RETRY, nullptr,
                      "a repair has raised the versions in %s, so the last changes are sent again",
                      overtaking.site->live.label));
}

static bool clickhouse_flush(struct sink *sink, json_t **state, struct fault *fault)
{
    struct warehouse *warehouse = warehouse_of(sink);
    if (warehouse->options->fence)
        *state = json_pack("{sI}", "fence", (json_int_t)warehouse->options->fence);
    bool checks = warehouse->wrote && !warehouse->repairs;
    warehouse->wrote = false;
    return backlog_drain(warehouse, fault) && (!checks || check_repairs(warehouse, fault));
}

static bool clickhouse_heartbeat(struct sink *sink, json_t *report, struct fault *fault)
{
    struct warehouse *warehouse = warehouse_of(sink);
    records_put(&warehouse->records, RECORD_HEARTBEAT, warehouse->options->name, "",
                json_incref(report));
    return records_send(&warehouse->records, fault);
}

static void clickhouse_preview(const struct row *row, bool merged, struct buffer *out)
{
    if (!row->table) {
        buffer_add_text(out, "A statement is no row: the mirror follows its effect.\n");
        return;
    }
    struct outline outline = {};
    outline_design(&outline, row->table, merged, RELEASE_MODERN);
    buffer_format(out, "%s %s.%s, ordered by (%s):\n", row->after ? "Stored in" : "Deleted from",
                  row->db, row->name, outline.order);
    struct buffer text = {};
    const struct field *field = outline.fields;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (row->table->columns[i].hidden)
            continue;
        const struct value *value = row_value(row, i);
        text.size = 0;
        format_json_value(&text, value);
        if (value->kind != VALUE_ABSENT && (row->after || field->in_key)) {
            buffer_format(out, "  %s %s = ", field->name, field->type.text);
            printable_add(out, printable_head(buffer_bytes(&text), PREVIEW_CHARACTERS), false);
            buffer_add_char(out, '\n');
        }
        field++;
    }
    buffer_format(out, "  _sign Int8 = %d\n", row->after != nullptr);
    buffer_release(&text);
    outline_release(&outline);
}

/* The share, once all that came before is in ClickHouse; or NULL. */
static struct share *reach(struct sink *sink, struct target *target, struct fault *fault)
{
    return backlog_drain(warehouse_of(sink), fault) ? share_of(sink, target) : nullptr;
}

static bool mirror_inspect(struct sink *sink, struct target *target, struct holding *holding,
                           struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && share_inspect(share, holding, fault);
}

static bool mirror_prepare(struct sink *sink, struct target *target, struct table *table,
                           struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && fitting_prepare(share, table, fault);
}

static bool mirror_mark(struct sink *sink, struct target *const *targets, size_t count,
                        json_t *mark, struct fault *fault)
{
    struct warehouse *warehouse = warehouse_of(sink);
    if (!backlog_drain(warehouse, fault))
        return false;
    for (size_t i = 0; i < count; i++)
        share_put_mark(share_of(sink, targets[i]), mark);
    return records_send(&warehouse->records, fault);
}

static bool mirror_write(struct sink *sink, struct target *target, const struct write *writes,
                         size_t count, uint64_t version, struct fault *fault)
{
    return amend_rows(share_of(sink, target), writes, count, version, fault);
}

static bool mirror_clear(struct sink *sink, struct target *target, bool drop, uint64_t version,
                         struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && fitting_clear(share, drop, version, fault);
}

static bool mirror_stage(struct sink *sink, struct target *target, struct table *table,
                         struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && fitting_stage(share, table, fault);
}

static bool mirror_publish(struct sink *sink, struct target *target, struct table *table,
                           uint64_t version, struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && fitting_publish(share, table, version, fault);
}

static bool mirror_rename(struct sink *sink, struct target *from, struct target *to, bool *done,
                          struct fault *fault)
{
    struct share *share = reach(sink, from, fault);
    return share && follow_rename(share, share_of(sink, to), done, fault);
}

static bool mirror_reshape(struct sink *sink, struct target *target, const struct reshape *reshape,
                           bool *done, struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && follow_reshape(share, reshape, done, fault);
}

static bool mirror_unlink(struct sink *sink, struct target *target, const struct unlink *unlink,
                          uint64_t version, struct fault *fault)
{
    struct share *share = reach(sink, target, fault);
    return share && amend_unlink(share, unlink, version, fault);
}

static const struct sink_mirror clickhouse_mirror = {
    .inspect = mirror_inspect,
    .prepare = mirror_prepare,
    .mark = mirror_mark,
    .write = mirror_write,
    .clear = mirror_clear,
    .stage = mirror_stage,
    .publish = mirror_publish,
    .forget = share_forget,
    .rename = mirror_rename,
    .reshape = mirror_reshape,
    .unlink = mirror_unlink,
    .reader = &clickhouse_reader,
};

const struct sink_type clickhouse_sink = {
    .schemes = (const char *const[]){ "clickhouse", "clickhouses", nullptr },
    .open = clickhouse_open,
    .probe = clickhouse_probe,
    .flush = clickhouse_flush,
    .heartbeat = clickhouse_heartbeat,
    .close = clickhouse_close,
    .preview = clickhouse_preview,
    .mirror = &clickhouse_mirror,
};
