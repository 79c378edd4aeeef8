#include "core/stream/track.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

struct track *track_new(const struct source *source, struct cancel *cancel,
                        const struct listener *listener, struct fault *fault)
{
    struct log *log = log_open(source, cancel, fault);
    if (!log)
        return nullptr;
    struct track *track = memory_new(1, sizeof *track);
    track->log = log;
    track->listener = listener;
    return track;
}

void track_free(struct track *track)
{
    if (!track)
        return;
    reader_close(track->reader);
    log_close(track->log);
    group_release(&track->group);
    bookmark_release(&track->mark);
    free(track);
}

static void move_mark(struct track *track)
{
    track->mark.position = track->reader->position;
    track->mark.file_created_seconds = track->reader->format.created_seconds;
}

bool track_attach(struct track *track, const struct position *position, struct fault *fault)
{
    if (!(track->reader = reader_open(track->log, position, READER_FOLLOW, fault)))
        return false;
    move_mark(track);
    if (track->mark.time_us == 0)
        track->mark.time_us = track->mark.file_created_seconds * SECOND_US;
    if (track->log->server) {
        memcpy(track->mark.identity, server_facts(track->log->server)->identity, SERVER_TEXT_SIZE);
        source_label(track->log->source, track->mark.address);
    }
    return true;
}

void track_pass(struct track *track)
{
    struct bookmark *mark = &track->mark;
    track->unused = false;
    mark->position.offset = track->reader->position.offset;
    mark->time_us = track->group.transaction.commit_us;
    if (!mark->has_gtids)
        return;
    gtid_set_add(&mark->executed, &track->group.gtid);
    if (mark->ahead.count && gtid_set_covers(&mark->executed, &mark->ahead))
        gtid_set_release(&mark->ahead);
}

enum group_result track_next(struct track *track, struct fault *fault)
{
    if (track->unused)
        return GROUP_COMPLETE;
    struct bookmark *mark = &track->mark;
    struct group *group = &track->group;
    enum group_result result =
        group_read(group, track->reader, mark->has_gtids ? &mark->executed : nullptr, fault);
    if (result == GROUP_BETWEEN)
        move_mark(track);
    if (result != GROUP_COMPLETE)
        return result;
    if (group->gtid.number && gtid_set_has(&mark->ahead, &group->gtid)) {
        track_pass(track);
        return GROUP_BETWEEN;
    }
    track->unused = true;
    return GROUP_COMPLETE;
}

int64_t track_clock_offset_us(const struct track *track)
{
    return track->log->server ? server_facts(track->log->server)->clock_offset_us : 0;
}
