/* Takes transactions from the track, and hands out their changes. */
#include "core/stream/resume.h"
#include "core/stream/stream_state.h"
#include "core/stream/way_on.h"

static void report_lost_rows(struct stream *stream)
{
    char position[POSITION_TEXT_SIZE];
    listener_notice(stream->options.listener, NOTICE_WARNING,
                    "%s commits an XA transaction that was prepared in a file that is missing, so "
                    "its rows are not in the log",
                    position_text(&stream->transaction.start, position));
    stream->text.size = 0;
    buffer_add_text(&stream->text, "XA COMMIT ");
    struct bytes name = buffer_bytes(&stream->track->group.xa_name);
    buffer_add(&stream->text, name.data, utf8_valid_size(name));
    stream->lost_statement = (struct statement){
        .kind = STATEMENT_DML,
        .verb = "XA",
        .object = "",
        .session_db = "",
        .time_zone = "",
        .sql = buffer_bytes(&stream->text),
    };
    stream->unpacker.change = (struct change){
        .op = OP_STATEMENT,
        .transaction = &stream->transaction,
        .db = "",
        .name = "",
        .statement = &stream->lost_statement,
        .sql = stream->lost_statement.sql,
        .bytes = stream->transaction.bytes,
        .last = true,
    };
    stream->lost_rows = true;
}

/* Sets `*rows` to the group whose changes this one commits. */
static bool settle_xa(struct stream *stream, struct group **rows, struct fault *fault)
{
    struct group *group = *rows;
    if (group->outcome == GROUP_PREPARED)
        return prepared_keep(&stream->prepared, group, fault);
    bool found = prepared_take(&stream->prepared, group, &stream->xa_rows);
    if (group->outcome == GROUP_XA_ROLLBACK)
        return true;
    if (!found && !prepared_look_back(stream->track->log, group, &stream->xa_rows, &found, fault))
        return false;
    if (!found) {
        report_lost_rows(stream);
        return true;
    }
    *rows = &stream->xa_rows;
    stream->transaction.bytes += stream->xa_rows.transaction.bytes;
    stream->transaction.begin_us = stream->xa_rows.transaction.begin_us;
    return true;
}

static bool begin_transaction(struct stream *stream, struct fault *fault)
{
    struct group *group = &stream->track->group;
    struct transaction *transaction = &stream->transaction;
    *transaction = group->transaction;
    transaction->failovers = stream->status.failovers;
    stream->text.size = 0;
    if (group->gtid.number)
        gtid_write(&group->gtid, &stream->text);
    memcpy(transaction->gtid, buffer_text(&stream->text), stream->text.size + 1);
    if (group->outcome != GROUP_COMMITTED && !settle_xa(stream, &group, fault))
        return false;
    unpacker_start(&stream->unpacker, group, transaction);
    stream->unpacking = true;
    stream->status.at_live_end = false;
    stream->failures = 0;
    return true;
}

static enum stream_result commit(struct stream *stream)
{
    struct stream_status *status = &stream->status;
    stream->unpacking = false;
    status->bytes_read += stream->transaction.end_offset - stream->transaction.start.offset;
    names_note_reading(stream->unpacker.names, stream->transaction.bytes);
    status->commit_us = stream->transaction.commit_us;
    status->position.offset = stream->transaction.end_offset;
    track_pass(stream->track);
    return STREAM_COMMIT;
}

static bool is_left_to_standby(const struct stream *stream)
{
    return stream->options.reopens && stream->options.source->standby &&
           clock_steady_us() - stream->lost_at_us >= RESUME_FAILOVER_AFTER_US;
}

static enum stream_result unpack(struct stream *stream, struct fault *fault)
{
    if (stream->lost_rows) {
        stream->lost_rows = false;
        return STREAM_CHANGE;
    }
    for (;;) {
        enum unpack_result result = unpacker_next(&stream->unpacker, fault);
        if (result != UNPACK_FAILED) {
            if (stream->status.reconnecting)
                stream_note_recovery(stream);
            if (result == UNPACK_CHANGE && stream->unpacker.change.statement)
                prepared_follow(&stream->prepared, stream->unpacker.change.statement);
            return result == UNPACK_CHANGE ? STREAM_CHANGE : commit(stream);
        }
        /* The names need the server, and part of the transaction may be out already. */
        if (fault->kind != FAULT_RETRY)
            return STREAM_FAILED;
        stream_note_trouble(stream, fault);
        if (is_left_to_standby(stream) ||
            !cancel_sleep(stream->options.cancel, clock_backoff_us(stream->failures), fault))
            return STREAM_FAILED;
    }
}

/* After a stall the heartbeat may be an old one, with changes behind it in the library's buffer. */
static enum stream_result confirm_end(struct stream *stream, struct fault *fault)
{
    struct track *track = stream->track;
    struct position end = track->mark.position;
    if (track->log->server && !server_log_end(track->log->server, &end, fault))
        return stream_lose_track(stream, fault);
    return position_compare(&track->mark.position, &end) >= 0 ? STREAM_END : STREAM_IDLE;
}

/* What is missing may have changed any table, and ended any XA transaction. */
static void pass_gap(struct stream *stream)
{
    struct track *track = stream->track;
    track->reader->passed_gap = false;
    if (track->log->is_pipe)
        listener_notice(stream->options.listener, NOTICE_WARNING,
                        "%s does not follow the file before it in the pipe, so changes are missing",
                        track->mark.position.file);
    names_pass_gap(stream->unpacker.names, &track->mark.position);
    mapped_tables_release(&stream->unpacker.tables);
    prepared_release(&stream->prepared);
}

static enum stream_result read_on(struct stream *stream, struct fault *fault)
{
    struct track *track = stream->track;
    while (!range_end_is_reached(&stream->end, track, false)) {
        if (!track->reader)
            return stream_reconnect(stream, fault);
        if (track->unused)
            return begin_transaction(stream, fault) ? unpack(stream, fault)
                                                    : stream_lose_track(stream, fault);
        switch (track_next(track, fault)) {
        case GROUP_COMPLETE:
            break;
        case GROUP_BETWEEN:
            stream->status.position = track->mark.position;
            if (track->reader->passed_gap)
                pass_gap(stream);
            if (!stream_review_server(stream, fault))
                return stream_lose_track(stream, fault);
            break;
        case GROUP_CAUGHT_UP:
            stream->status.at_live_end = true;
            stream->failures = 0;
            if (!stream_review_server(stream, fault))
                return stream_lose_track(stream, fault);
            return range_end_is_reached(&stream->end, track, true) ? confirm_end(stream, fault)
                                                                   : STREAM_IDLE;
        case GROUP_IDLE:
            return stream_review_server(stream, fault) ? STREAM_IDLE
                                                       : stream_lose_track(stream, fault);
        case GROUP_END:
            return STREAM_END;
        case GROUP_FAILED:
            return stream_lose_track(stream, fault);
        }
    }
    return STREAM_END;
}

enum stream_result stream_next(struct stream *stream, const struct change **change,
                               struct fault *fault)
{
    *change = &stream->unpacker.change;
    if (!stream->unpacking && !cancel_check(stream->options.cancel, fault))
        return STREAM_FAILED;
    enum stream_result result = stream->unpacking ? unpack(stream, fault) : read_on(stream, fault);
    if (result == STREAM_FAILED)
        way_on_suggest(stream->track, fault);
    if (result == STREAM_END && stream->status.bytes_read == 0 && !stream->options.bookmark &&
        stream->options.range_check != RANGE_UNCHECKED)
        range_tell_empty(stream->track, &stream->status.start, &stream->options.until);
    return result;
}

const struct stream_status *stream_status(const struct stream *stream)
{
    return &stream->status;
}

const struct transaction *stream_transaction(const struct stream *stream)
{
    return &stream->transaction;
}

uint64_t stream_bytes_left(const struct stream *stream)
{
    return log_bytes_between(stream->track->log, &stream->status.position, &stream->end.position);
}

json_t *stream_bookmark(struct stream *stream)
{
    return bookmark_to_json(&stream->track->mark, names_save(stream->unpacker.names));
}

bool stream_bookmark_position(const json_t *bookmark, struct position *position)
{
    const char *file = json_string_value(json_object_get(bookmark, "file"));
    if (file)
        *position =
            position_at(file, (uint64_t)json_integer_value(json_object_get(bookmark, "offset")));
    return file != nullptr;
}

void stream_gtids(const struct stream *stream, struct buffer *text)
{
    const struct track *track = stream->track;
    struct gtid_set set = {};
    bookmark_gtids(&track->mark, &set);
    if (stream->unpacking && track->mark.has_gtids)
        gtid_set_add(&set, &track->group.gtid);
    gtid_set_write(&set, text);
    gtid_set_release(&set);
}
