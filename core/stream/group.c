#include "core/stream/group.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/gtid_event.h"
#include "core/binlog/query.h"
#include "core/binlog/rows_event.h"
#include "core/schema/ddl.h"

struct savepoint {
    uint64_t held_size;
    uint64_t changes_end;
};

static void forget(struct group *group)
{
    spill_truncate(&group->held, 0);
    if (group->savepoints.count)
        map_release(&group->savepoints, free);
    group->outcome = GROUP_COMMITTED;
    group->gtid.number = 0;
    group->xa_name.size = 0;
    group->client_collation = 0;
    group->plain_bytes = group->changes_end = group->statements_end = 0;
    group->undone_count = 0;
    group->open = group->begun = group->exact_time = false;
}

static void start(struct group *group, const struct reader *reader, const struct event *event)
{
    struct transaction *transaction = &group->transaction;
    transaction->start = reader->position;
    transaction->start.offset = event->offset;
    transaction->server_id = event->server_id;
    transaction->commit_us = transaction->begin_us = event->seconds * SECOND_US;
    transaction->xid = 0;
    transaction->clock = (struct logical_clock){};
    transaction->thread_id = 0;
    transaction->without_rollback = false;
    group->format = reader->format;
    group->open = true;
}

static bool hold(struct group *group, const struct event *event, struct fault *fault)
{
    struct held_event header = {
        .offset = event->offset,
        .plain_end = group->plain_bytes,
        .body_size = (uint32_t)event->body.size,
        .flags = event->flags,
        .type = event->type,
    };
    return spill_add(&group->held, bytes_of(&header, sizeof header), fault) &&
           spill_add(&group->held, event->body, fault);
}

static bool hold_change(struct group *group, const struct event *event, struct fault *fault)
{
    bool ok = hold(group, event, fault);
    group->changes_end = spill_size(&group->held);
    return ok;
}

static void undo_since(struct group *group, struct savepoint since)
{
    while (group->undone_count && group->undone[group->undone_count - 1].from >= since.held_size)
        group->undone_count--;
    group->undone = memory_extend(group->undone, group->undone_count, sizeof *group->undone);
    group->undone[group->undone_count++] =
        (struct undone){ since.held_size, spill_size(&group->held) };
    group->changes_end =
        since.changes_end > group->statements_end ? since.changes_end : group->statements_end;
}

/* The server quotes the name as the session prefers, and ignores its case and accents. */
static struct bytes savepoint_key(struct bytes name, struct arena *arena)
{
    struct dialect dialect = { .sql_mode = MODE_ANSI_QUOTES };
    struct lexer lexer = lexer_start(name, &dialect);
    return bytes_of_text(name_fold_accents((const char *)lexer_value(&lexer, arena).data, arena));
}

static bool use_savepoint(struct group *group, enum query_role role, struct bytes name,
                          struct fault *fault)
{
    struct arena arena = {};
    struct bytes key = savepoint_key(name, &arena);
    struct savepoint *savepoint = map_get(&group->savepoints, key);
    if (role == QUERY_SAVEPOINT) {
        if (!savepoint)
            map_put(&group->savepoints, key, savepoint = memory_new(1, sizeof *savepoint));
        *savepoint = (struct savepoint){ spill_size(&group->held), group->changes_end };
    } else if (savepoint) {
        undo_since(group, *savepoint);
    }
    arena_release(&arena);
    return savepoint || fault_set(fault, FAULT_CORRUPT, "go on from a later position",
                                  "a rollback names a savepoint that is not in the log, so the "
                                  "committed rows cannot be told");
}

static bool accept_query(struct group *group, const struct event *event, struct fault *fault)
{
    struct query query;
    struct bytes subject;
    if (!query_parse(event, &group->format, &query, fault))
        return false;
    group->transaction.thread_id = query.thread_id;
    group->client_collation = query.client_collation;
    enum query_role role = query_role(&query, &subject);
    switch (role) {
    case QUERY_BEGIN:
        group->begun = true;
        return true;
    case QUERY_SAVEPOINT:
    case QUERY_ROLLBACK_TO:
        return use_savepoint(group, role, subject, fault);
    case QUERY_XA_END:
    case QUERY_XA_COMMIT:
    case QUERY_XA_ROLLBACK:
        group->xa_name.size = 0;
        buffer_add_bytes(&group->xa_name, subject);
        if (role != QUERY_XA_END) {
            group->outcome = role == QUERY_XA_COMMIT ? GROUP_XA_COMMIT : GROUP_XA_ROLLBACK;
            group->open = false;
        }
        return true;
    case QUERY_ROLLBACK:
        undo_since(group, (struct savepoint){});
        [[fallthrough]];
    case QUERY_COMMIT:
        group->transaction.without_rollback = true;
        group->open = false;
        return true;
    case QUERY_IGNORED:
        group->open = group->begun;
        return true;
    case QUERY_STATEMENT:
        break;
    }
    group->open = group->begun;
    bool ok = hold_change(group, event, fault);
    group->statements_end = group->changes_end;
    return ok;
}

static bool accept_gtid(struct group *group, const struct event *event, struct fault *fault)
{
    struct gtid_event parsed;
    if (!gtid_event_parse(event, &parsed, fault))
        return false;
    group->gtid = parsed.gtid;
    group->transaction.clock = parsed.clock;
    group->begun = parsed.begins;
    group->exact_time = parsed.commit_us != 0;
    if (group->exact_time)
        group->transaction.commit_us = parsed.commit_us;
    return true;
}

/* Events that carry no change, and may stand anywhere. */
static bool accept_other(const struct event *event, struct fault *fault)
{
    switch (event->type) {
    case EVENT_STOP:
    case EVENT_ROTATE:
    case EVENT_INTVAR:
    case EVENT_APPEND_BLOCK:
    case EVENT_DELETE_FILE:
    case EVENT_RAND:
    case EVENT_USER_VAR:
    case EVENT_FORMAT:
    case EVENT_BEGIN_LOAD:
    case EVENT_HEARTBEAT:
    case EVENT_IGNORABLE:
    case EVENT_PREVIOUS_GTIDS:
    case EVENT_TRANSACTION_CONTEXT:
    case EVENT_VIEW_CHANGE:
    case EVENT_CHECKPOINT:
    case EVENT_GTID_LIST:
    case EVENT_START_ENCRYPTION:
        return true;
    case EVENT_INCIDENT:
        return fault_set(fault, FAULT_CORRUPT,
                         "see the server's error log; go on from a later position, and copy any "
                         "mirror again",
                         "the server logged an incident: it made changes that are not in the log");
    default:
        return (event->flags & EVENT_FLAG_IGNORABLE) ||
               fault_set(fault, FAULT_CORRUPT, "use a newer rowtap, or go on from a later position",
                         "unknown or misplaced event of type %u, which may hold changes",
                         event->type);
    }
}

/* Takes a plain event of an open group. */
static bool accept_plain(struct group *group, const struct event *event, struct fault *fault)
{
    struct cursor in = cursor_over(event->body);
    if (event->seconds && event->seconds * SECOND_US < group->transaction.begin_us)
        group->transaction.begin_us = event->seconds * SECOND_US;
    if (rows_event_kind(event->type) != ROWS_NONE)
        return hold_change(group, event, fault);
    switch (event->type) {
    case EVENT_TABLE_MAP:
    case EVENT_ROWS_QUERY:
    case EVENT_ANNOTATE_ROWS:
        return hold(group, event, fault);
    case EVENT_QUERY:
    case EVENT_EXECUTE_LOAD:
        return accept_query(group, event, fault);
    case EVENT_XID:
        group->transaction.xid = cursor_uint(&in, 8);
        group->open = false;
        return true;
    case EVENT_XA_PREPARE:
        group->outcome = cursor_byte(&in) ? GROUP_COMMITTED : GROUP_PREPARED; /* ONE PHASE? */
        group->open = false;
        return true;
    default:
        return accept_other(event, fault);
    }
}

static bool accept_unpacked(void *context, const struct event *event, struct fault *fault)
{
    struct group *group = context;
    group->plain_bytes += event->size;
    return group->open ? accept_plain(group, event, fault)
                       : event_damaged(fault, "compressed transaction");
}

static bool accept_event(struct group *group, struct event *event, struct fault *fault)
{
    if (event->type == EVENT_PAYLOAD)
        return expander_unpack(&group->expander, event, accept_unpacked, group, fault);
    size_t framing = event->size - event->body.size;
    if (event_is_mariadb_compressed(event) && !expander_inflate(&group->expander, event, fault))
        return false;
    bool first = group->plain_bytes == 0;
    group->plain_bytes += framing + event->body.size;
    if (!event_opens_transaction(event))
        return accept_plain(group, event, fault);
    return first ? accept_gtid(group, event, fault)
                 : fault_set(fault, FAULT_CORRUPT, "go on from this position",
                             "a transaction starts here, but the one before it never ended");
}

static enum group_result without_event(enum reader_result result)
{
    switch (result) {
    case READER_IDLE:
        return GROUP_IDLE;
    case READER_CAUGHT_UP:
        return GROUP_CAUGHT_UP;
    case READER_END:
        return GROUP_END;
    default:
        return GROUP_FAILED;
    }
}

enum group_result group_read(struct group *group, struct reader *reader, struct gtid_set *earlier,
                             struct fault *fault)
{
    forget(group);
    struct event event;
    do {
        enum reader_result result = reader->next(reader, group->open, &event, fault);
        if (result != READER_EVENT)
            return without_event(result);
        /* A server that crashed left this transaction unfinished, and rolled it back. */
        if (event.type == EVENT_FORMAT)
            forget(group);
        if (!group->open && (event_opens_transaction(&event) || event.type == EVENT_QUERY))
            start(group, reader, &event);
        bool between = !group->open;
        bool ok = between ? accept_other(&event, fault) : accept_event(group, &event, fault);
        if (ok && earlier && event_lists_gtids(&event))
            ok = gtid_event_parse_list(&event, earlier, fault);
        if (!ok) {
            reader_locate(reader, event.offset, fault);
            return GROUP_FAILED;
        }
        if (between)
            return GROUP_BETWEEN;
    } while (group->open);
    group->transaction.last_event_offset = event.offset;
    group->transaction.end_offset = reader->position.offset;
    group->transaction.bytes = reader->position.offset - group->transaction.start.offset;
    return GROUP_COMPLETE;
}

void group_release(struct group *group)
{
    spill_release(&group->held);
    map_release(&group->savepoints, free);
    buffer_release(&group->xa_name);
    text_list_release(&group->renames);
    expander_release(&group->expander);
    free(group->undone);
    *group = (struct group){};
}
