/* Opens a stream at a place or a bookmark, and closes it. */
#include "core/base/memory.h"
#include "core/stream/resume.h"
#include "core/stream/seek.h"
#include "core/stream/stream_state.h"
#include "core/stream/way_on.h"

bool stream_open_names(struct stream *stream, json_t *saved, struct fault *fault)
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
    if (ok && !stream_definitions_carry_over(&bookmark, &stream->track->mark))
        *saved_names = nullptr;
    bookmark_release(&bookmark);
    if (!ok)
        return false;
    range_settle_times(track_clock_offset_us(stream->track), &stream->options.from,
                       &stream->options.until);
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
    for (size_t i = 1; i < log->file_count; i++)
        if (log_has_gap_before(log, i))
            listener_notice(stream->options.listener, NOTICE_WARNING,
                            "the files between %s and %s are missing, and so are their changes",
                            log->files[i - 1].name, log->files[i].name);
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
    range_settle_times(track_clock_offset_us(track), &options->from, &options->until);
    if ((server && !check_format(stream, fault)) ||
        !range_end_find(track, &options->until, &stream->end, fault))
        return false;
    track->mark.has_gtids = (options->track_gtids || standby || stream->end.has_gtids) &&
                            (!server || server_facts(server)->gtids);
    return seek_place(track, &options->from, fault) &&
           (options->range_check != RANGE_ORDERED ||
            range_check_order(track, &options->from, &options->until, &stream->end, fault));
}

struct stream *stream_open(const struct stream_options *options, struct fault *fault)
{
    struct stream *stream = memory_new(1, sizeof *stream);
    stream->options = *options;
    stream->unpacker.options = &stream->options;
    json_t *saved_names = nullptr;
    if (!(options->bookmark ? open_at_bookmark(stream, &saved_names, fault)
                            : open_at_place(stream, fault)) ||
        !stream_open_names(stream, saved_names, fault)) {
        if (stream->track)
            way_on_suggest(stream->track, fault);
        stream_close(stream);
        return nullptr;
    }
    stream->track->reader->passed_gap = false; /* on the way to the start */
    stream_describe_source(stream);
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
