/* Opens a session's stream, sink and delivery, and closes them. */
#include "core/forward/session.h"

#include "core/forward/dead_letters.h"
#include "core/forward/rivals.h"
#include "core/rules/guards.h"

static bool wants_table(void *context, const char *db, const char *name)
{
    struct session *session = context;
    return rules_judge_table(session->rules, db, name).passes ||
           (session->type->watches && session->delivery &&
            session->type->watches(session->delivery, db, name));
}

static bool explain_purge(struct session *session, struct fault *fault)
{
    session->monitor->status.needs = CONSENT_RESTART;
    return fault_hint(fault, "%s",
                      session->sink_options.as_log
                          ? "changes have been lost to this forward: add --restart to go on from "
                            "--from, with --snapshot for a new copy"
                          : "add --restart, without --from, to make a new copy");
}

/* A file and offset would mean nothing on a standby. */
static void pin_until(struct course *course, const struct stream_status *status)
{
    if (course->until.kind == PLACE_NOW && status->has_end && !course->options->source->standby)
        course->until = place_at(&status->end);
}

static bool open_stream(struct session *session, struct fault *fault)
{
    struct course *course = session->course;
    const struct forward_options *options = session->options;
    json_t *bookmark = course->checkpoint.point.bookmark;
    json_decref(session->stream_options.bookmark);
    session->stream_options = (struct stream_options){
        .source = options->source,
        .from = options->from,
        .until = course->until,
        /* With only an end in the past, a first run takes its place for the runs to come. */
        .range_check = options->from.kind == PLACE_UNSET ? RANGE_TOLD : RANGE_ORDERED,
        .bookmark = json_incref(bookmark),
        .schema_file = bookmark ? nullptr : options->schema_file,
        .history_dir = options->history_dir,
        .track_gtids = true,
        .reopens = true,
        .full_definitions = sink_needs_definitions(options->sink, &session->sink_options) ||
                            rules_need_definitions(session->rules),
        .wants_table = wants_table,
        .context = session,
        .cancel = session->monitor->source_cancel,
        .listener = options->listener,
    };
    session->stream = stream_open(&session->stream_options, fault);
    if (!session->stream)
        return false;
    if (sink_setting(&session->sink_options, "canal-gtids", nullptr))
        session->sink_options.gtids_of = session->stream;
    session->status = stream_status(session->stream);
    session->failovers = session->status->failovers;
    pin_until(course, session->status);
    if (!bookmark) {
        checkpoint_start(&course->checkpoint, stream_bookmark(session->stream),
                         session->sink_options.as_log);
        course->unsaved = true;
    }
    return course_check_bookmark(course->checkpoint.point.bookmark, fault);
}

static bool check_guards(struct session *session, struct fault *fault)
{
    uint32_t checked = session->course->checkpoint.guards;
    return (checked && checked == guards_digest(session->rules)) ||
           guards_check(session->rules, &session->stream_options, fault);
}

static bool open_sink(struct session *session, struct fault *fault)
{
    const struct forward_options *options = session->options;
    const struct checkpoint *checkpoint = &session->course->checkpoint;
    struct sink_options *sink_options = &session->sink_options;
    if (session->sink)
        return true;
    sink_options->series = checkpoint->series;
    json_decref(sink_options->saved);
    sink_options->saved = json_incref(checkpoint->sink);
    if (options->dead_letter && !sink_options->dead_letters &&
        !(sink_options->dead_letters = dead_letters_open(options->dead_letter, fault)))
        return false;
    session->sink = options->sink->open(sink_options, fault);
    return session->sink != nullptr;
}

/* Readers may not retry a refused connection, so their port opens first and stays open while the
 * source is out of reach. A start at the log's end tries the source once before that, so that what
 * is committed after the port has opened is delivered. A port that is taken holds nothing up here.
 */
static bool open_stream_for_readers(struct session *session, struct fault *fault)
{
    struct course *course = session->course;
    enum place_kind from = session->options->from.kind;
    bool is_anchored =
        course->checkpoint.point.bookmark || (from != PLACE_UNSET && from != PLACE_NOW);
    if (is_anchored && !open_sink(session, fault) && fault->kind != FAULT_RETRY)
        return false;
    while (!open_stream(session, fault)) {
        struct fault told_later = {};
        if (!course_may_retry(course, fault) || !open_sink(session, &told_later) ||
            !course_wait_to_retry(course, fault) || !session_may_write(session, fault))
            return false;
    }
    return true;
}

/* A stop while it waits for a rival's heartbeat leaves the sink's work half done. */
static bool keep_sink_alive(void *context, struct fault *fault)
{
    struct session *session = context;
    if (!session->beat_us || session_keep_alive(session, fault))
        return true;
    session->cannot_save = true;
    return false;
}

static struct session new_session(struct course *course)
{
    const struct forward_options *options = course->options;
    bool as_log = forward_is_log(options);
    return (struct session){
        .course = course,
        .options = options,
        .rules = course->rules,
        .monitor = course->monitor,
        .type = as_log ? &log_delivery : &mirror_delivery,
        .sink_options = { .url = options->to,
                          .name = options->name,
                          .as_log = as_log,
                          .wants_ddl = rules_name_statements(course->rules),
                          .settings = options->settings,
                          .fence = course->state->fence,
                          .state = course->state,
                          .cancel = course->monitor->sink_cancel,
                          .readers = &course->monitor->readers,
                          .listener = options->listener,
                          .keep_alive = keep_sink_alive },
    };
}

static bool take_over(struct session *session, struct fault *fault)
{
    struct sink *sink = session->sink;
    bool was_another = false;
    return rivals_check_own(session, &was_another, fault) &&
           (!sink->type->take_over || sink->type->take_over(sink, fault));
}

/* Only a start that is refused leaves no checkpoint: one that must wait for the destination keeps
 * its place in the log. */
static bool open_session(struct session *session, struct fault *fault)
{
    if (!(session->options->sink->listens ? open_stream_for_readers : open_stream)(session, fault))
        return false;
    if (check_guards(session, fault) && open_sink(session, fault) && take_over(session, fault) &&
        session_open_delivery(session, fault))
        return session_save(session, fault) && session_beat(session, fault);
    struct fault ignored = {};
    if (session->course->unsaved && (fault->kind == FAULT_RETRY || fault->kind == FAULT_CANCELLED))
        course_store_checkpoint(session->course, &ignored);
    return false;
}

static void close_session(struct session *session)
{
    if (session->delivery)
        session->type->close(session->delivery);
    if (session->sink)
        session->sink->type->close(session->sink);
    if (session->stream)
        stream_close(session->stream);
    dead_letters_close(session->sink_options.dead_letters);
    json_decref(session->sink_options.saved);
    json_decref(session->stream_options.bookmark);
    table_cache_release(&session->counts);
    point_release(&session->point);
}

enum session_end session_run(struct course *course, struct fault *fault)
{
    struct session session = new_session(course);
    session.sink_options.context = &session;
    bool ok = open_session(&session, fault) && session_deliver(&session, fault);
    if (!ok && fault->kind == FAULT_GONE && course->checkpoint.point.bookmark)
        explain_purge(&session, fault);
    close_session(&session);
    if (!ok)
        return SESSION_FAILED;
    return session.reopen ? SESSION_AGAIN : SESSION_DONE;
}
