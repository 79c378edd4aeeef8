#include "core/stream/resume.h"

#include "core/base/clock.h"
#include "core/stream/seek.h"

/* Covers clocks that differ, and a standby that was behind. */
static constexpr int64_t OVERLAP_US = 60 * SECOND_US;

static bool fail_reset(const struct track *track, const struct position *position,
                       const char *cause, struct fault *fault)
{
    char text[POSITION_TEXT_SIZE];
    return fault_set(fault, FAULT_GONE,
                     "start from oldest for all that the log now holds, or from now; what had not "
                     "been read of the old log is lost",
                     "cannot go on from %s: %s; the oldest file is %s",
                     position_text(position, text), cause, track->log->files[0].name);
}

static bool resume_in_place(struct track *track, const struct bookmark *bookmark,
                            struct fault *fault)
{
    if (track->log->is_pipe)
        return fault_set(fault, FAULT_CONFIG, "give the files by name, or use --restart",
                         "a pipe cannot be read again from a saved position");
    bookmark_copy(&track->mark, bookmark);
    const struct log *log = track->log;
    const struct position *position = &bookmark->position;
    struct position end = log_end(log);
    long file = log_find_file(log, position->file);
    if (file >= 0 && log->files[file].size < position->offset)
        return fail_reset(
            track, position,
            "that file is now shorter, so the log was reset or lost its end in a crash", fault);
    if (log->server && position_file_number(position) > position_file_number(&end))
        return fail_reset(track, position, "the log was reset, and no longer has that file", fault);
    if (!log_check_position(log, position, fault) || !track_attach(track, position, fault))
        return false;
    return track->mark.file_created_seconds == bookmark->file_created_seconds ||
           fail_reset(track, position, "the log was reset, and that is now a different file",
                      fault);
}

/* `*related` stays false when the server has never had a transaction from the same writer. */
static bool resume_by_gtids(struct track *track, const struct gtid_set *read, bool *related,
                            struct fault *fault)
{
    struct gtid_set executed = {};
    char label[SOURCE_LABEL_SIZE];
    bool ok = server_executed_gtids(track->log->server, &executed, fault);
    *related = !ok || gtid_set_is_related(&executed, read);
    if (ok && *related && !gtid_set_covers(&executed, read))
        ok =
            fault_set(fault, FAULT_RETRY,
                      "let it catch up; if those transactions are lost, start again with --restart",
                      "%s lacks transactions that were already read from the other server",
                      source_label(track->log->source, label));
    gtid_set_release(&executed);
    return ok && *related && seek_after_gtids(track, read, fault);
}

/* Two unrelated MariaDB servers with one server id make the same GTIDs; a replica has its own. */
static bool has_same_server_id(const struct server_facts *facts, const struct bookmark *bookmark)
{
    return facts->mariadb &&
           strncmp(facts->identity, bookmark->identity, strcspn(facts->identity, ",") + 1) == 0;
}

static bool resume_elsewhere(struct track *track, const struct bookmark *bookmark, bool is_standby,
                             struct fault *fault)
{
    const struct server_facts *facts = server_facts(track->log->server);
    struct gtid_set read = {};
    bookmark_gtids(bookmark, &read);
    bool by_gtids = facts->gtids && read.count && !has_same_server_id(facts, bookmark);
    bool ok = false;
    bool applies = by_gtids || is_standby;
    if (by_gtids) {
        ok = resume_by_gtids(track, &read, &applies, fault);
    } else if (is_standby) {
        track->mark.has_gtids = facts->gtids;
        struct place earlier = { .kind = PLACE_TIME, .time_us = bookmark->time_us - OVERLAP_US };
        ok = seek_place(track, &earlier, fault);
    }
    gtid_set_release(&read);
    char label[SOURCE_LABEL_SIZE];
    char position[POSITION_TEXT_SIZE];
    source_label(track->log->source, label);
    if (!applies)
        return fault_set(
            fault, FAULT_CONFIG,
            "connect to that server or a replica of it with GTIDs, or start again "
            "with --restart",
            "the position %s is from another server (%s), and does not apply to %s (%s)",
            position_text(&bookmark->position, position), bookmark->identity, label,
            facts->identity);
    if (!ok)
        return false;
    track->mark.failovers = bookmark->failovers + 1;
    listener_notice(track->listener, NOTICE_WARNING, "failed over to %s at %s, %s", label,
                    position_text(&track->mark.position, position),
                    by_gtids ? "by GTID" : "by time: the last minute's changes come again");
    return true;
}

static struct track *resume_on(const struct source *source, const struct bookmark *bookmark,
                               bool is_standby, struct cancel *cancel,
                               const struct listener *listener, struct fault *fault)
{
    struct track *track = track_new(source, cancel, listener, fault);
    if (!track)
        return nullptr;
    /* Files may be a backup of the server's own, which their creation time shows. */
    bool in_place = !track->log->server || !bookmark->identity[0] ||
                    strcmp(server_facts(track->log->server)->identity, bookmark->identity) == 0;
    if (in_place ? resume_in_place(track, bookmark, fault)
                 : resume_elsewhere(track, bookmark, is_standby, fault))
        return track;
    track_free(track);
    return nullptr;
}

struct track *resume_track(const struct source *source, const struct bookmark *bookmark,
                           bool fail_over, struct cancel *cancel, const struct listener *listener,
                           struct fault *fault)
{
    const struct source *other = source->standby;
    char label[SOURCE_LABEL_SIZE];
    if (other && strcmp(source_label(other, label), bookmark->address) == 0) {
        other = source;
        source = source->standby;
    }
    struct track *track = resume_on(source, bookmark, false, cancel, listener, fault);
    if (track || !other || !fail_over || fault->kind != FAULT_RETRY)
        return track;
    return resume_on(other, bookmark, true, cancel, listener, fault);
}
