/* Keeps a stream attached to its server: watches it, reconnects and fails over. */
#include "core/stream/resume.h"
#include "core/stream/stream_state.h"

static constexpr int64_t REVIEW_EVERY_US = 5 * SECOND_US;

static void note_clock_offset(struct stream *stream)
{
    stream->status.clock_offset_us = track_clock_offset_us(stream->track);
    stream->clocks_wall_us = clock_wall_us();
    stream->clocks_steady_us = clock_steady_us();
}

/* Either clock may have been set. And after a reset,
 * a dump of the first file waits in silence until the new one is as long as the old. */
bool stream_review_server(struct stream *stream, struct fault *fault)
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

void stream_describe_source(struct stream *stream)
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

bool stream_definitions_carry_over(const struct bookmark *from, const struct bookmark *to)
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

void stream_note_trouble(struct stream *stream, const struct fault *fault)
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

void stream_note_recovery(struct stream *stream)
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
        json_t *saved = stream_definitions_carry_over(&old->mark, &track->mark)
                            ? names_save(stream->unpacker.names)
                            : nullptr;
        ok = stream->end.has_position
                 ? fault_set(fault, FAULT_CONFIG, "run it again",
                             "the server changed, and the end position means nothing on this one")
                 : stream_open_names(stream, saved, fault);
        json_decref(saved);
    }
    track_free(ok ? old : track);
    stream->track = ok ? track : old;
    return ok;
}

enum stream_result stream_reconnect(struct stream *stream, struct fault *fault)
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
        stream_describe_source(stream);
        stream_note_recovery(stream);
    } else if (fault->kind == FAULT_RETRY) {
        stream_note_trouble(stream, fault);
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
enum stream_result stream_lose_track(struct stream *stream, struct fault *fault)
{
    if (stream->track->log->server && fault->kind == FAULT_CORRUPT)
        look_for_reset(stream, fault);
    if (!stream->track->log->server || (fault->kind != FAULT_RETRY && fault->kind != FAULT_GONE))
        return STREAM_FAILED;
    reader_close(stream->track->reader);
    stream->track->reader = nullptr;
    stream->track->unused = false;
    stream_note_trouble(stream, fault);
    return STREAM_IDLE;
}
