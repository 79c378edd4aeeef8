#include "core/stream/range.h"

#include "core/base/clock.h"

static int64_t server_now_us(const struct track *track)
{
    return clock_wall_us() + track_clock_offset_us(track);
}

void range_settle_times(const struct track *track, struct place *from, struct place *until)
{
    if (from->relative)
        from->time_us += track_clock_offset_us(track);
    if (until->relative)
        until->time_us += track_clock_offset_us(track);
    /* At three in the morning, 23:50 is last night's, and so is an end of 23:55. */
    if (from->day_before_us && from->time_us > server_now_us(track) + 60 * SECOND_US)
        from->time_us = from->day_before_us;
    if (until->day_before_us && from->kind == PLACE_TIME && until->day_before_us > from->time_us &&
        until->time_us > server_now_us(track))
        until->time_us = until->day_before_us;
}

static bool find_position(const struct log *log, const struct position *position,
                          struct range_end *end, struct fault *fault)
{
    struct position newest = log_end(log);
    end->has_position = true;
    end->position = log->is_pipe ? position_at(newest.file, position->offset) : *position;
    /* A file that is yet to be written is a fair end. */
    if (log->is_pipe || position_file_number(position) > position_file_number(&newest))
        return true;
    struct position head = position_at(position->file, POSITION_FIRST_OFFSET);
    return log_check_position(log, &head, fault);
}

bool range_end_find(const struct track *track, const struct place *until, struct range_end *end,
                    struct fault *fault)
{
    const struct log *log = track->log;
    end->position = log_end(log);
    switch (until->kind) {
    case PLACE_UNSET:
        break;
    case PLACE_NOW:
        end->has_position = log->server != nullptr;
        break;
    case PLACE_OLDEST:
        end->has_position = true;
        end->position = log_oldest(log);
        break;
    case PLACE_POSITION:
        return find_position(log, &until->position, end, fault);
    case PLACE_TIME:
        end->has_time = true;
        end->time_us = until->time_us;
        break;
    case PLACE_GTIDS:
        end->has_gtids = true;
        if (log->server && !server_facts(log->server)->gtids)
            return fault_set(fault, FAULT_CONFIG, "give a time, or a file and offset",
                             "the server has GTIDs off");
        return gtid_set_parse(until->gtids, &end->gtids, fault);
    }
    return true;
}

bool range_end_is_reached(const struct range_end *end, const struct track *track, bool caught_up)
{
    if (end->has_position)
        return position_compare(&track->mark.position, &end->position) >= 0;
    if (end->has_gtids)
        return gtid_set_covers(&track->mark.executed, &end->gtids);
    if (end->has_time && track->unused)
        return track->group.transaction.commit_us >= end->time_us;
    return end->has_time && caught_up && server_now_us(track) >= end->time_us;
}

void range_end_release(struct range_end *end)
{
    gtid_set_release(&end->gtids);
}
