/* Looks through a stretch of the log for statements. */
#include "core/binlog/compressed_event.h"
#include "core/binlog/gtid_event.h"
#include "core/source/reader.h"

enum { PROGRESS_STEP_BYTES = 8 * 1024 * 1024 };

struct scan {
    struct reader *reader;
    struct expander expander;
    bool (*visit)(void *context, const struct query *query, const struct position *at);
    void *context;
    bool in_transaction;
    bool stopped;
};

/* A compressed transaction needs no look: the server does not compress one that has statements. */
static bool look_at(struct scan *scan, struct event *event, struct fault *fault)
{
    if (event->type == EVENT_COMPRESSED_QUERY && !expander_inflate(&scan->expander, event, fault))
        return false;
    struct gtid_event gtid = {};
    if (event_opens_transaction(event) || event->type == EVENT_XID) {
        bool ok = event->type == EVENT_XID || gtid_event_parse(event, &gtid, fault);
        scan->in_transaction = gtid.begins;
        return ok;
    }
    if (event->type != EVENT_QUERY && event->type != EVENT_EXECUTE_LOAD)
        return true;
    struct query query;
    struct bytes subject;
    if (!query_parse(event, &scan->reader->format, &query, fault))
        return false;
    enum query_role role = query_role(&query, &subject);
    if (role == QUERY_BEGIN || role == QUERY_COMMIT || role == QUERY_ROLLBACK)
        scan->in_transaction = role == QUERY_BEGIN;
    query.in_transaction = scan->in_transaction;
    if (role == QUERY_STATEMENT) {
        struct position at = position_at(scan->reader->position.file, event->offset);
        scan->stopped = !scan->visit(scan->context, &query, &at);
    }
    return true;
}

bool log_scan_statements(struct log *log, const struct position *from, const struct position *until,
                         bool (*visit)(void *context, const struct query *query,
                                       const struct position *at),
                         void *context, const struct listener *listener, struct fault *fault)
{
    static const char task[] = "looking for DDL";
    if (position_compare(from, until) >= 0)
        return true;
    if (log->is_pipe)
        return fault_set(fault, FAULT_CONFIG, "save it to a file", "a pipe cannot be read twice");
    struct scan scan = { .visit = visit, .context = context };
    if (!(scan.reader = reader_open(log, from, READER_TO_END, fault)))
        return false;
    uint64_t total = log_bytes_between(log, from, until);
    uint64_t done = 0;
    uint64_t reported = 0;
    bool ok = true;
    uint64_t end = position_end_within(from, until);
    while (ok && !scan.stopped && scan.reader->position.offset < end) {
        struct event event;
        enum reader_result result = scan.reader->next(scan.reader, false, &event, fault);
        if (result == READER_END)
            ok =
                !log->server || fault_set(fault, FAULT_RETRY, nullptr, "the server ended its dump");
        if (result == READER_END || result == READER_FAILED) {
            ok = ok && result == READER_END;
            break;
        }
        if (result != READER_EVENT)
            continue;
        if (event.type == EVENT_FORMAT)
            end = position_end_within(&scan.reader->position, until);
        ok = look_at(&scan, &event, fault) || reader_locate(scan.reader, event.offset, fault);
        done += event.size;
        if (done - reported >= PROGRESS_STEP_BYTES && done < total)
            listener_progress(listener, task, reported = done, total);
    }
    if (reported)
        listener_progress(listener, task, total, total);
    expander_release(&scan.expander);
    reader_close(scan.reader);
    return ok;
}
