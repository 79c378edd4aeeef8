#include "core/stream/stream.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/stream/prepared.h"
#include "core/stream/range.h"
#include "core/stream/resume.h"
#include "core/stream/seek.h"
#include "core/stream/unpacker.h"

static constexpr int64_t IDLE_STEP_US = 250 * MILLISECOND_US;
static constexpr int64_t REVIEW_EVERY_US = 5 * SECOND_US;

struct stream {
    struct stream_options options;
    struct stream_status status;
    struct track *track;
    struct range_end end;
    struct prepared prepared;
    struct group xa_rows;
    struct transaction transaction;
    struct buffer text;
    struct unpacker unpacker;
    bool unpacking;
    /* Stands for a commit whose rows are no longer in the log. */
    struct statement lost_statement;
    bool lost_rows;

    unsigned failures;
    int64_t lost_at_us;
    int64_t next_attempt_us;
    int64_t clocks_wall_us; /* when the offset was last measured, by both of our clocks */
    int64_t clocks_steady_us;
};

static bool open_names(struct stream *stream, json_t *saved, struct fault *fault)
{
    const struct stream_options *options = &stream->options;
    struct names *names = names_open(
        &(struct names_options){
            .log = stream->track->log,
            .start = stream->track->mark.position,
            .saved = saved,
            .schema_file =
                options->bookmark || stream->unpacker.names ? nullptr : options->schema_file,
            .history_dir = options->history_dir,
            .never_wait = options->never_wait_for_names,
            .full_definitions = options->full_definitions,
            .cancel = options->cancel,
            .listener = options->listener,
        },
        fault);
    if (!names)
        return false;
    mapped_tables_release(&stream->unpacker.tables);
    if (stream->unpacker.names)
        names_close(stream->unpacker.names);
    stream->unpacker.names = names;
    return true;
}

static void note_clock_offset(struct stream *stream)
{
    stream->status.clock_offset_us = track_clock_offset_us(stream->track);
    stream->clocks_wall_us = clock_wall_us();
    stream->clocks_steady_us = clock_steady_us();
}

/* Asks now and then for what a dump does not tell. Either clock may have been set. And after a
 * reset, a dump of the first file waits in silence until the new one is as long as the old. */
static bool review_server(struct stream *stream, struct fault *fault)
{
    struct server *server = stream->track->log->server;
    int64_t passed_us = clock_steady_us() - stream->clocks_steady_us;
    int64_t step_us = clock_wall_us() - stream->clocks_wall_us - passed_us;
    if (!server || (passed_us < REVIEW_EVERY_US && llabs(step_us) < IDLE_STEP_US))
        return true;
    struct position end;
    bool answered = server_read_clock(server, fault) && server_log_end(server, &end, fault);
    note_clock_offset(stream);
    if (!answered)
        return fault->kind != FAULT_RETRY;
    return position_compare(&end, &stream->track->mark.position) >= 0 ||
           fault_set(fault, FAULT_GONE, nullptr, "the server's log now ends before what was read");
}

static void describe_source(struct stream *stream)
{
    struct stream_status *status = &stream->status;
    const struct track *track = stream->track;
    const struct log_format *format = &track->reader->format;
    struct position end = log_end(track->log);
    status->source = track->log->source;
    status->position = track->mark.position;
    status->failovers = track->mark.failovers;
    note_clock_offset(stream);
    status->mariadb = format->mariadb;
    status->at_live_end = track->log->server && position_compare(&status->position, &end) >= 0;
    if (track->log->server)
        memcpy(status->server, server_facts(track->log->server)->version_text, SERVER_TEXT_SIZE);
    else
        server_version_describe(format->server_version, format->mariadb, status->server,
                                SERVER_TEXT_SIZE);
}

/* Definitions hold across a failover by GTID, which resumes at the same point, but not by time. */
static bool definitions_carry_over(const struct bookmark *from, const struct bookmark *to)
{
    struct gtid_set before = {};
    struct gtid_set after = {};
    bookmark_gtids(from, &before);
    bookmark_gtids(to, &after);
    bool carry =
        from->failovers == to->failovers || (before.count && gtid_set_covers(&after, &before));
    gtid_set_release(&before);
    gtid_set_release(&after);
    return carry;
}

static bool open_at_bookmark(struct stream *stream, json_t **saved_names, struct fault *fault)
{
    const struct stream_options *options = &stream->options;
    struct bookmark bookmark = {};
    bool ok = bookmark_from_json(options->bookmark, &bookmark, saved_names, fault);
    int64_t fail_over_us = clock_steady_us() + RESUME_FAILOVER_AFTER_US;
    while (ok) {
        bool fail_over = clock_steady_us() >= fail_over_us;
        stream->track = resume_track(options->source, &bookmark, fail_over, options->cancel,
                                     options->listener, fault);
        if (stream->track)
            break;
        ok = options->source->standby && !fail_over && fault->kind == FAULT_RETRY &&
             cancel_sleep(options->cancel, IDLE_STEP_US, fault);
    }
    if (ok && !definitions_carry_over(&bookmark, &stream->track->mark))
        *saved_names = nullptr;
    bookmark_release(&bookmark);
    if (!ok)
        return false;
    range_settle_times(stream->track, &stream->options.from, &stream->options.until);
    return range_end_find(stream->track, &options->until, &stream->end, fault);
}

static bool check_format(const struct stream *stream, struct fault *fault)
{
    static const char remedy[] =
        "run SET GLOBAL binlog_format = 'ROW'; (sessions take it when they reconnect) and put "
        "binlog_format=ROW under [mysqld] in my.cnf";
    const char *format = server_facts(stream->track->log->server)->binlog_format;
    enum place_kind from = stream->options.from.kind;
    if (strcmp(format, "STATEMENT") == 0 && (from == PLACE_UNSET || from == PLACE_NOW))
        return fault_set(fault, FAULT_CONFIG, remedy,
                         "binlog_format is STATEMENT, not ROW, so there are no rows to show");
    if (strcmp(format, "ROW") != 0)
        listener_notice(stream->options.listener, NOTICE_WARNING,
                        "binlog_format is %s, so most changes are logged as text, without their "
                        "rows: %s",
                        format, remedy);
    return true;
}

static void warn_of_missing_files(const struct stream *stream)
{
    const struct log *log = stream->track->log;
    for (size_t i = 1; i < log->file_count; i++) {
        struct position before = position_at(log->files[i - 1].name, 0);
        struct position after = position_at(log->files[i].name, 0);
        if (position_file_number(&before) &&
            position_file_number(&after) > position_file_number(&before) + 1)
            listener_notice(stream->options.listener, NOTICE_WARNING,
                            "the files between %s and %s are missing, and so are their changes",
                            before.file, after.file);
    }
}

static bool open_at_place(struct stream *stream, struct fault *fault)
{
    struct stream_options *options = &stream->options;
    const struct source *standby = options->source->standby;
    struct track *track = track_new(options->source, options->cancel, options->listener, fault);
    /* A file and offset mean nothing on another server. */
    if (!track && standby && fault->kind == FAULT_RETRY && options->from.kind != PLACE_POSITION &&
        options->until.kind != PLACE_POSITION)
        track = track_new(standby, options->cancel, options->listener, fault);
    if (!(stream->track = track))
        return false;
    struct server *server = track->log->server;
    if (!server)
        warn_of_missing_files(stream);
    range_settle_times(track, &options->from, &options->until);
    if ((server && !check_format(stream, fault)) ||
        !range_end_find(track, &options->until, &stream->end, fault))
        return false;
    track->mark.has_gtids = (options->track_gtids || standby || stream->end.has_gtids) &&
                            (!server || server_facts(server)->gtids);
    return seek_place(track, &options->from, fault);
}

struct stream *stream_open(const struct stream_options *options, struct fault *fault)
{
    struct stream *stream = memory_new(1, sizeof *stream);
    stream->options = *options;
    stream->unpacker.options = &stream->options;
    json_t *saved_names = nullptr;
    if (!(options->bookmark ? open_at_bookmark(stream, &saved_names, fault)
                            : open_at_place(stream, fault)) ||
        !open_names(stream, saved_names, fault)) {
        stream_close(stream);
        return nullptr;
    }
    describe_source(stream);
    const struct log *log = stream->track->log;
    stream->status.start = stream->status.position;
    stream->status.end = stream->end.position;
    stream->status.has_end = stream->end.has_position || (!log->server && !log->is_pipe);
    return stream;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    unpacker_release(&stream->unpacker);
    if (stream->unpacker.names)
        names_close(stream->unpacker.names);
    track_free(stream->track);
    range_end_release(&stream->end);
    prepared_release(&stream->prepared);
    group_release(&stream->xa_rows);
    buffer_release(&stream->text);
    free(stream);
}

static void note_trouble(struct stream *stream, const struct fault *fault)
{
    struct stream_status *status = &stream->status;
    if (!status->reconnecting)
        stream->lost_at_us = clock_steady_us();
    if (!status->reconnecting || strcmp(status->trouble.message, fault->message) != 0)
        listener_notice(stream->options.listener, NOTICE_WARNING, "%s; reconnecting",
                        fault->message);
    status->reconnecting = true;
    status->at_live_end = false;
    status->trouble = *fault;
    stream->next_attempt_us = clock_steady_us() + clock_backoff_us(++stream->failures);
}

static void note_recovery(struct stream *stream)
{
    char position[POSITION_TEXT_SIZE];
    stream->status.reconnecting = false;
    listener_notice(stream->options.listener, NOTICE_INFO, "reconnected at %s",
                    position_text(&stream->status.position, position));
}

/* Takes the new track, or leaves all as it was. */
static bool change_track(struct stream *stream, struct track *track, struct fault *fault)
{
    struct track *old = stream->track;
    bool ok = true;
    stream->track = track;
    if (track->mark.failovers != old->mark.failovers) {
        json_t *saved = definitions_carry_over(&old->mark, &track->mark)
                            ? names_save(stream->unpacker.names)
                            : nullptr;
        ok = stream->end.has_position
                 ? fault_set(fault, FAULT_CONFIG, "run it again",
                             "the server changed, and the end position means nothing on this one")
                 : open_names(stream, saved, fault);
        json_decref(saved);
    }
    track_free(ok ? old : track);
    stream->track = ok ? track : old;
    return ok;
}

static enum stream_result reconnect(struct stream *stream, struct fault *fault)
{
    const struct stream_options *options = &stream->options;
    int64_t now_us = clock_steady_us();
    int64_t wait_us = stream->next_attempt_us - now_us;
    if (wait_us > 0)
        return cancel_sleep(options->cancel, wait_us < IDLE_STEP_US ? wait_us : IDLE_STEP_US, fault)
                   ? STREAM_IDLE
                   : STREAM_FAILED;
    bool fail_over =
        !stream->end.has_position && now_us - stream->lost_at_us >= RESUME_FAILOVER_AFTER_US;
    struct track *track = resume_track(options->source, &stream->track->mark, fail_over,
                                       options->cancel, options->listener, fault);
    if (track && change_track(stream, track, fault)) {
        describe_source(stream);
        note_recovery(stream);
    } else if (fault->kind == FAULT_RETRY) {
        note_trouble(stream, fault);
    } else {
        return STREAM_FAILED;
    }
    return STREAM_IDLE;
}

/* To MySQL, a file that a reset has replaced under its dump looks damaged. */
static void look_for_reset(struct stream *stream, struct fault *fault)
{
    struct fault cause = {};
    track_free(resume_track(stream->options.source, &stream->track->mark, false,
                            stream->options.cancel, nullptr, &cause));
    if (cause.kind == FAULT_GONE)
        *fault = cause;
}

/* Reconnecting also finds out the truth about a file that the dump says is gone. */
static enum stream_result lose_track(struct stream *stream, struct fault *fault)
{
    if (stream->track->log->server && fault->kind == FAULT_CORRUPT)
        look_for_reset(stream, fault);
    if (!stream->track->log->server || (fault->kind != FAULT_RETRY && fault->kind != FAULT_GONE))
        return STREAM_FAILED;
    reader_close(stream->track->reader);
    stream->track->reader = nullptr;
    stream->track->unused = false;
    note_trouble(stream, fault);
    return STREAM_IDLE;
}

static void report_lost_rows(struct stream *stream)
{
    char position[POSITION_TEXT_SIZE];
    listener_notice(stream->options.listener, NOTICE_WARNING,
                    "%s commits an XA transaction that was prepared before the log's start, so "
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
                note_recovery(stream);
            return result == UNPACK_CHANGE ? STREAM_CHANGE : commit(stream);
        }
        /* The names need the server, and part of the transaction may be out already. */
        if (fault->kind != FAULT_RETRY)
            return STREAM_FAILED;
        note_trouble(stream, fault);
        if (!cancel_sleep(stream->options.cancel, clock_backoff_us(stream->failures), fault))
            return STREAM_FAILED;
    }
}

/* After a stall the heartbeat may be an old one, with changes behind it in the library's buffer. */
static enum stream_result confirm_end(struct stream *stream, struct fault *fault)
{
    struct track *track = stream->track;
    struct position end = track->mark.position;
    if (track->log->server && !server_log_end(track->log->server, &end, fault))
        return lose_track(stream, fault);
    return position_compare(&track->mark.position, &end) >= 0 ? STREAM_END : STREAM_IDLE;
}

static enum stream_result read_on(struct stream *stream, struct fault *fault)
{
    struct track *track = stream->track;
    while (!range_end_is_reached(&stream->end, track, false)) {
        if (!track->reader)
            return reconnect(stream, fault);
        if (track->unused)
            return begin_transaction(stream, fault) ? unpack(stream, fault)
                                                    : lose_track(stream, fault);
        switch (track_next(track, fault)) {
        case GROUP_COMPLETE:
            break;
        case GROUP_BETWEEN:
            stream->status.position = track->mark.position;
            if (!review_server(stream, fault))
                return lose_track(stream, fault);
            break;
        case GROUP_CAUGHT_UP:
            stream->status.at_live_end = true;
            stream->failures = 0;
            if (!review_server(stream, fault))
                return lose_track(stream, fault);
            return range_end_is_reached(&stream->end, track, true) ? confirm_end(stream, fault)
                                                                   : STREAM_IDLE;
        case GROUP_IDLE:
            return review_server(stream, fault) ? STREAM_IDLE : lose_track(stream, fault);
        case GROUP_END:
            return STREAM_END;
        case GROUP_FAILED:
            return lose_track(stream, fault);
        }
    }
    return STREAM_END;
}

enum stream_result stream_next(struct stream *stream, const struct change **change,
                               struct fault *fault)
{
    *change = &stream->unpacker.change;
    if (stream->unpacking)
        return unpack(stream, fault);
    return cancel_check(stream->options.cancel, fault) ? read_on(stream, fault) : STREAM_FAILED;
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
