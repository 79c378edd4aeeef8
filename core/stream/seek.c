#include "core/stream/seek.h"

#include "core/base/clock.h"
#include "core/binlog/gtid_event.h"

enum { PROGRESS_STEP_BYTES = 4 * 1024 * 1024 };

enum goal_kind { GOAL_POSITION, GOAL_TIME, GOAL_AFTER_SET, GOAL_AFTER_ONE, GOAL_AT_ONE };

struct goal {
    enum goal_kind kind;
    struct position position;
    int64_t time_us;
    const struct gtid_set *set;
    struct gtid one;
};

/* A commit time in whole seconds may stand for any moment of that second. */
static bool time_is_reached(const struct group *group, int64_t time_us)
{
    return group->transaction.commit_us >= time_us - (group->exact_time ? 0 : time_us % SECOND_US);
}

static bool group_is_wanted(const struct track *track, const struct goal *goal)
{
    switch (goal->kind) {
    case GOAL_POSITION:
        return position_compare(&track->reader->position, &goal->position) > 0;
    case GOAL_TIME:
        return time_is_reached(&track->group, goal->time_us);
    case GOAL_AFTER_SET:
        /* The track skips those in the set; any from before GTIDs were on are older still. */
        return track->group.gtid.number || track->mark.ahead.count == 0;
    case GOAL_AFTER_ONE:
        return gtid_set_has(&track->mark.executed, &goal->one);
    case GOAL_AT_ONE:
        return gtid_equal(&track->group.gtid, &goal->one) ||
               gtid_set_has(&track->mark.executed, &goal->one);
    }
    return true;
}

static bool attach_at_head(struct track *track, size_t file, struct fault *fault)
{
    struct position head = position_at(track->log->files[file].name, POSITION_FIRST_OFFSET);
    return track_attach(track, &head, fault);
}

/* Reads from the head of that file to the first wanted transaction, or to the log's listed end. */
static bool read_up_to(struct track *track, size_t file, const struct goal *goal,
                       struct fault *fault)
{
    const struct log *log = track->log;
    struct position end = log_end(log);
    uint64_t total = goal->kind == GOAL_POSITION ? goal->position.offset : log->files[file].size;
    uint64_t reported = 0;
    enum group_result result = GROUP_BETWEEN;
    while (result != GROUP_END && result != GROUP_FAILED &&
           (log->is_pipe || position_compare(&track->mark.position, &end) < 0)) {
        result = track_next(track, fault);
        if (result == GROUP_COMPLETE) {
            if (group_is_wanted(track, goal))
                break;
            track_pass(track);
        }
        uint64_t done = track->mark.position.offset;
        if (done > reported + PROGRESS_STEP_BYTES && done < total)
            listener_progress(track->listener, "seeking", reported = done, total);
    }
    if (reported)
        listener_progress(track->listener, "seeking", total, total);
    return result != GROUP_FAILED;
}

/* Whether all that the goal wants comes after the file's start. */
static bool file_precedes(struct log *log, size_t file, const struct goal *goal, bool *precedes,
                          struct fault *fault)
{
    struct position head = position_at(log->files[file].name, POSITION_FIRST_OFFSET);
    struct reader *reader = reader_open(log, &head, READER_TO_END, fault);
    if (!reader)
        return false;
    struct gtid_set earlier = {};
    bool ok = true;
    if (goal->kind == GOAL_TIME) {
        *precedes = (reader->format.created_seconds + INT64_C(1)) * SECOND_US <= goal->time_us;
    } else {
        struct event event = { .type = EVENT_START_ENCRYPTION };
        enum reader_result result = READER_EVENT;
        while (result == READER_EVENT && event.type == EVENT_START_ENCRYPTION)
            result = reader->next(reader, false, &event, fault);
        ok = result != READER_FAILED;
        if (result == READER_EVENT && event_lists_gtids(&event))
            ok = gtid_event_parse_list(&event, &earlier, fault);
        *precedes = goal->kind == GOAL_AFTER_SET ? gtid_set_covers(goal->set, &earlier)
                                                 : !gtid_set_has(&earlier, &goal->one);
    }
    gtid_set_release(&earlier);
    reader_close(reader);
    return ok;
}

/* Counts the files that precede the goal. */
static bool bisect(struct log *log, const struct goal *goal, size_t *count, struct fault *fault)
{
    *count = log->is_pipe ? 1 : 0;
    size_t high = log->file_count;
    /* What people look for is nearly always recent, so try the newest file first. */
    for (size_t middle = high - 1; *count < high; middle = *count + (high - *count) / 2) {
        bool precedes = false;
        if (!file_precedes(log, middle, goal, &precedes, fault))
            return false;
        if (precedes)
            *count = middle + 1;
        else
            high = middle;
    }
    return true;
}

/* `begun_us` is when the file in which the search started was begun. */
static void tell_time_found(const struct track *track, int64_t time_us, int64_t begun_us)
{
    char wanted[CLOCK_TEXT_SIZE];
    char time[CLOCK_TEXT_SIZE];
    char position[POSITION_TEXT_SIZE];
    clock_local_text(time_us, wanted);
    position_text(&track->mark.position, position);
    if (time_us < begun_us)
        listener_notice(track->listener, NOTICE_WARNING,
                        "the log does not reach back to %s, only to %s: starting at %s%s", wanted,
                        clock_local_text(begun_us, time), track->unused ? "" : "the end, ",
                        position);
    else if (track->unused)
        listener_notice(track->listener, NOTICE_INFO, "%s: starting at %s, committed %s", wanted,
                        position, clock_local_text(track->group.transaction.commit_us, time));
    else
        listener_notice(track->listener, NOTICE_INFO, "%s since %s: starting at the end, %s",
                        track->log->server ? "nothing was committed" : "the files have no commit",
                        wanted, position);
}

static bool seek_time(struct track *track, int64_t time_us, struct fault *fault)
{
    struct goal goal = { .kind = GOAL_TIME, .time_us = time_us };
    size_t count = 0;
    if (!bisect(track->log, &goal, &count, fault))
        return false;
    size_t file = count ? count - 1 : 0;
    if (!attach_at_head(track, file, fault))
        return false;
    int64_t begun_us = track->mark.file_created_seconds * SECOND_US;
    if (!read_up_to(track, file, &goal, fault))
        return false;
    tell_time_found(track, time_us, begun_us);
    return true;
}

static bool seek_gtid_goal(struct track *track, const struct goal *goal, struct fault *fault)
{
    size_t count = 0;
    track->mark.has_gtids = true;
    if (!bisect(track->log, goal, &count, fault))
        return false;
    if (count == 0 && goal->kind == GOAL_AT_ONE)
        return fault_set(
            fault, FAULT_GONE, "read an older file from a backup, or start from oldest",
            "that transaction is from before the oldest file, %s", track->log->files[0].name);
    if (count == 0)
        return fault_set(fault, FAULT_GONE,
                         "give a whole executed set that is newer, or start from oldest",
                         "transactions that follow those GTIDs were purged; the oldest file is %s",
                         track->log->files[0].name);
    return attach_at_head(track, count - 1, fault) && read_up_to(track, count - 1, goal, fault);
}

bool seek_after_gtids(struct track *track, const struct gtid_set *set, struct fault *fault)
{
    gtid_set_add_all(&track->mark.ahead, set);
    return seek_gtid_goal(track, &(struct goal){ .kind = GOAL_AFTER_SET, .set = set }, fault);
}

static bool server_has(struct server *server, const struct gtid_set *set, struct fault *fault)
{
    struct gtid_set executed = {};
    struct buffer text = {};
    bool ok = server_executed_gtids(server, &executed, fault);
    gtid_set_write(&executed, &text);
    if (ok && !server_facts(server)->gtids)
        ok = fault_set(fault, FAULT_CONFIG, "give a time, or a file and offset",
                       "the server has GTIDs off");
    else if (ok && !(gtid_set_covers(&executed, set) &&
                     (set->count == 0 || gtid_set_is_related(&executed, set))))
        ok = fault_set(fault, FAULT_CONFIG, "check the set, and that it is from this server",
                       "the server has not executed all of those GTIDs; it has %.400s",
                       text.size ? buffer_text(&text) : "none");
    buffer_release(&text);
    gtid_set_release(&executed);
    return ok;
}

static bool seek_transaction(struct track *track, const struct place *place, struct fault *fault)
{
    struct goal goal = { .kind = GOAL_AT_ONE };
    struct gtid_set set = {};
    struct buffer name = {};
    gtid_parse(place->gtids, &goal.one);
    gtid_set_add(&set, &goal.one);
    gtid_write(&goal.one, &name);
    bool ok = (!track->log->server || server_has(track->log->server, &set, fault)) &&
              seek_gtid_goal(track, &goal, fault);
    if (ok && !(track->unused && gtid_equal(&track->group.gtid, &goal.one)))
        ok = fault_set(fault, FAULT_CONFIG, "check the GTID, and that it is from this log",
                       "the log has no transaction %s", buffer_text(&name));
    if (ok && place->after)
        track_pass(track);
    char position[POSITION_TEXT_SIZE];
    if (ok)
        listener_notice(track->listener, NOTICE_INFO, "starting %s transaction %s, at %s",
                        place->after ? "after" : "with", buffer_text(&name),
                        position_text(&track->mark.position, position));
    buffer_release(&name);
    gtid_set_release(&set);
    return ok;
}

/* One MySQL GTID is no executed set that anyone has, so it is taken as a point, as on MariaDB. */
static bool seek_gtids(struct track *track, const char *text, struct fault *fault)
{
    struct gtid_set set = {};
    struct goal lone = { .kind = GOAL_AFTER_ONE };
    bool ok = gtid_set_parse(text, &set, fault) &&
              (!track->log->server || server_has(track->log->server, &set, fault)) &&
              (gtid_set_is_lone(&set, &lone.one) ? seek_gtid_goal(track, &lone, fault)
                                                 : seek_after_gtids(track, &set, fault));
    if (ok && set.count && !track->unused && !gtid_set_is_related(&track->mark.executed, &set))
        ok = fault_set(fault, FAULT_CONFIG, "check the set, or give a time or an offset",
                       "the log has none of those GTIDs");
    gtid_set_release(&set);
    char position[POSITION_TEXT_SIZE];
    if (ok)
        listener_notice(
            track->listener, NOTICE_INFO, "starting after gtid:%.200s, at %s%s", text,
            position_text(&track->mark.position, position),
            gtid_parse(text, &lone.one) ? "; the GTID alone starts with that transaction" : "");
    return ok;
}

/* Gives the header, but not the body, of the event that starts there. Any doubt means none does. */
static bool peek(struct log *log, const struct position *position, struct event *event)
{
    struct fault ignored;
    struct reader *reader = reader_open(log, position, READER_TO_END, &ignored);
    bool found = reader && reader->next(reader, false, event, &ignored) == READER_EVENT &&
                 event->offset == position->offset &&
                 (reader->format.checksums ||
                  event->claimed_end == (uint32_t)(position->offset + event->size));
    reader_close(reader);
    return found;
}

/* A look at one event spares reading the file up to it. */
static bool is_between_transactions(struct log *log, const struct position *position)
{
    struct position end = log_end(log);
    struct event event;
    return (log->server && position_compare(position, &end) == 0) ||
           (peek(log, position, &event) && event_opens_transaction(&event));
}

/* Only a commit or a statement is stepped over. If that does not end its transaction, the seek goes
 * back to the transaction's start; and a compressed transaction may have been dealt with in part.
 */
static void step_over_commit(struct log *log, struct position *position)
{
    struct event event;
    if (!log->is_pipe && peek(log, position, &event) &&
        (event.type == EVENT_XID || event.type == EVENT_QUERY))
        position->offset += event.size;
}

static bool seek_position(struct track *track, const struct position *position, struct fault *fault)
{
    struct log *log = track->log;
    if (!log->is_pipe && !log_check_position(log, position, fault))
        return false;
    bool needs_head = track->mark.has_gtids || log->is_pipe;
    if (!needs_head &&
        (position->offset == POSITION_FIRST_OFFSET || is_between_transactions(log, position)))
        return track_attach(track, position, fault);
    struct goal goal = { .kind = GOAL_POSITION, .position = *position };
    if (log->is_pipe)
        goal.position = position_at(log->files[0].name, position->offset);
    size_t file = (size_t)log_find_file(log, goal.position.file);
    if (!attach_at_head(track, file, fault) || !read_up_to(track, file, &goal, fault))
        return false;
    char wanted[POSITION_TEXT_SIZE];
    char found[POSITION_TEXT_SIZE];
    if (position_compare(&track->mark.position, &goal.position) < 0 && track->unused)
        listener_notice(track->listener, NOTICE_INFO,
                        "%s is inside a transaction: starting where that starts, at %s",
                        position_text(position, wanted),
                        position_text(&track->mark.position, found));
    return true;
}

bool seek_place(struct track *track, const struct place *place, struct fault *fault)
{
    struct position position = log_oldest(track->log);
    switch (place->kind) {
    case PLACE_TIME:
        return seek_time(track, place->time_us, fault);
    case PLACE_GTIDS:
        return place->one_gtid ? seek_transaction(track, place, fault)
                               : seek_gtids(track, place->gtids, fault);
    case PLACE_POSITION:
        position = place->position;
        if (place->after)
            step_over_commit(track->log, &position);
        break;
    case PLACE_NOW:
    case PLACE_UNSET:
        if (place->kind == PLACE_NOW || track->log->server) {
            position = log_end(track->log);
            track->mark.time_us = clock_wall_us() + track_clock_offset_us(track);
        }
        break;
    case PLACE_OLDEST:
        break;
    }
    return seek_position(track, &position, fault);
}
