#include "sinks/clickhouse/records.h"

#include <sys/param.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "sinks/clickhouse/names.h"
#include "sinks/clickhouse/row_binary.h"

#define RECORDS RECORDS_DB ".records"

enum { RECORD_FORMAT = 1 };

static const char *const kind_names[] = {
    [RECORD_CLAIM] = "claim",   [RECORD_MARK] = "mark",           [RECORD_SWEEP] = "sweep",
    [RECORD_REPAIR] = "repair", [RECORD_HEARTBEAT] = "heartbeat",
};

static bool read_record(struct records *records, struct cursor *in, record_visitor *visit,
                        void *context, struct fault *fault)
{
    struct bytes kind = read_string(in);
    const char *subject = (const char *)arena_copy(&records->arena, read_string(in)).data;
    const char *source = (const char *)arena_copy(&records->arena, read_string(in)).data;
    uint64_t format = cursor_uint(in, 1);
    struct bytes text = read_string(in);
    uint64_t version = cursor_uint(in, 8);
    records->newest = MAX(records->newest, version);
    if (format != RECORD_FORMAT)
        return fault_set(fault, FAULT_CONFIG, "use the rowtap that wrote it",
                         RECORDS " has a record of format %u, and this rowtap reads format %d",
                         (unsigned)format, RECORD_FORMAT);
    json_t *document = json_loadb((const char *)text.data, text.size, 0, nullptr);
    for (enum record_kind i = 0; document && i < RECORD_KIND_COUNT; i++)
        if (bytes_equal(kind, bytes_of_text(kind_names[i])))
            visit(context, i, subject, source, document);
    json_decref(document);
    return true;
}

bool records_read(struct records *records, enum record_kind kind, const char *subject,
                  record_visitor *visit, void *context, struct fault *fault)
{
    struct endpoint *endpoint = records->endpoint;
    struct arena *arena = &records->arena;
    arena_reset(arena);
    if (!endpoint_run(endpoint, ERRAND_ASK, fault,
                      "SELECT kind, subject, source, format, document, _version FROM " RECORDS
                      " FINAL WHERE kind = %s AND subject = %s FORMAT RowBinary",
                      kind == RECORD_KIND_COUNT ? "kind" : quote_text(arena, kind_names[kind]),
                      subject ? quote_text(arena, subject) : "subject")) {
        /* The records that this run made are gone, and with them what it knows of its tables. */
        if (!endpoint_missed_table(endpoint) || records->table_exists)
            return false;
        *fault = (struct fault){};
        return true;
    }
    records->table_exists = true;
    for (struct cursor in = endpoint_reply(endpoint); in.left;)
        if (!read_record(records, &in, visit, context, fault))
            return false;
    return true;
}

static void keep_document(void *context, enum record_kind, const char *, const char *,
                          json_t *document)
{
    json_t **kept = context;
    json_decref(*kept);
    *kept = json_incref(document);
}

bool records_get(struct records *records, enum record_kind kind, const char *subject,
                 json_t **document, struct fault *fault)
{
    *document = nullptr;
    return records_read(records, kind, subject, keep_document, document, fault);
}

void records_put(struct records *records, enum record_kind kind, const char *subject,
                 const char *source, json_t *document)
{
    struct buffer *out = &records->unsent;
    if (!out->size)
        buffer_add_text(out, "INSERT INTO " RECORDS
                             " (kind, subject, source, format, document, _version) FORMAT "
                             "RowBinary\n");
    char *text = document ? json_dumps(document, JSON_COMPACT) : nullptr;
    uint64_t now_us = (uint64_t)clock_wall_us();
    records->newest = MAX(records->newest + 1, now_us);
    add_string(out, bytes_of_text(kind_names[kind]));
    add_string(out, bytes_of_text(subject));
    add_string(out, bytes_of_text(source));
    add_number(out, RECORD_FORMAT, 1);
    add_string(out, bytes_of_text(text ? text : ""));
    add_number(out, records->newest, 8);
    free(text);
    json_decref(document);
}

void add_engine(struct buffer *out, const struct endpoint *endpoint, const char *order)
{
    buffer_format(out, " ENGINE = ReplacingMergeTree(_version) ORDER BY (%s)", order);
    /* Otherwise a power cut can take rows that the checkpoint has passed. */
    if (endpoint_is_modern(endpoint))
        buffer_add_text(out, " SETTINGS fsync_after_insert = 1, fsync_part_directory = 1");
}

static bool create_table(struct records *records, struct fault *fault)
{
    struct endpoint *endpoint = records->endpoint;
    struct buffer *engine = arena_draft(&records->arena);
    add_engine(engine, endpoint, "subject, kind, source");
    records->table_exists =
        endpoint_run(endpoint, ERRAND_WRITE, fault, "CREATE DATABASE IF NOT EXISTS " RECORDS_DB) &&
        endpoint_run(endpoint, ERRAND_WRITE, fault,
                     "CREATE TABLE IF NOT EXISTS " RECORDS " (kind String, subject String, source "
                     "String, format UInt8, document String, _version UInt64)%s",
                     buffer_text(engine));
    return records->table_exists;
}

bool records_send(struct records *records, struct fault *fault)
{
    return !records->unsent.size ||
           ((records->table_exists || create_table(records, fault)) &&
            endpoint_start_insert(records->endpoint, RECORDS, &records->unsent, fault) &&
            endpoint_finish_insert(records->endpoint, fault));
}

void records_release(struct records *records)
{
    buffer_release(&records->unsent);
    arena_release(&records->arena);
}
