#include "core/stream/range.h"

#include <stdio.h>

#include "core/base/clock.h"

/* A time from another clock may be this far from the server's, and still mean the present. */
static constexpr int64_t CLOCK_SLACK_US = 60 * SECOND_US;

static int64_t server_now_us(const struct track *track)
{
    return clock_wall_us() + track_clock_offset_us(track);
}

void range_settle_times(int64_t clock_offset_us, struct place *from, struct place *until)
{
    int64_t now_us = clock_wall_us() + clock_offset_us;
    if (from->relative)
        from->time_us += clock_offset_us;
    if (until->relative)
        until->time_us += clock_offset_us;
    /* At three in the morning, 23:50 is last night's, and so is an end of 23:55. */
    if (from->day_before_us && from->time_us > now_us + CLOCK_SLACK_US)
        from->time_us = from->day_before_us;
    if (until->day_before_us && from->kind == PLACE_TIME && until->day_before_us > from->time_us &&
        until->time_us > now_us)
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

enum { PLACE_TEXT_SIZE = POSITION_TEXT_SIZE };

static const char *place_text(const struct place *place, char text[PLACE_TEXT_SIZE])
{
    switch (place->kind) {
    case PLACE_TIME:
        return clock_local_text(place->time_us, text);
    case PLACE_POSITION:
        return position_text(&place->position, text);
    case PLACE_GTIDS:
        snprintf(text, PLACE_TEXT_SIZE, "%s%s", place->one_gtid ? "" : "gtid:", place->gtids);
        return text;
    case PLACE_OLDEST:
        return "oldest";
    default:
        return "now";
    }
}

static bool is_backwards(const struct track *track, const struct place *from,
                         const struct place *until, const struct range_end *end)
{
    const struct log *log = track->log;
    bool from_now = log->server && (from->kind == PLACE_NOW || from->kind == PLACE_UNSET);
    struct position now = log_end(log);
    switch (until->kind) {
    case PLACE_TIME:
        return from_now ? until->time_us < server_now_us(track)
                        : from->kind == PLACE_TIME && until->time_us < from->time_us;
    case PLACE_NOW:
        return log->server && from->kind == PLACE_TIME &&
               from->time_us > server_now_us(track) + CLOCK_SLACK_US;
    case PLACE_POSITION:
    case PLACE_OLDEST:
        if (log->is_pipe)
            return from->kind == PLACE_POSITION && end->position.offset < from->position.offset;
        return (from_now || from->kind == PLACE_POSITION) &&
               position_compare(&end->position, from_now ? &now : &from->position) < 0;
    case PLACE_GTIDS:
        return from->one_gtid && !from->after && range_end_is_reached(end, track, false);
    default:
        return false;
    }
}

bool range_check_order(const struct track *track, const struct place *from,
                       const struct place *until, const struct range_end *end, struct fault *fault)
{
    char start[PLACE_TEXT_SIZE];
    char stop[PLACE_TEXT_SIZE];
    return !is_backwards(track, from, until, end) ||
           fault_set(fault, FAULT_USAGE, "give a --from that is earlier than --until",
                     "the range ends before it starts: it is from %s until %s",
                     place_text(from, start), place_text(until, stop));
}

void range_tell_empty(const struct track *track, const struct position *start,
                      const struct place *until)
{
    char from[POSITION_TEXT_SIZE];
    char stop[PLACE_TEXT_SIZE];
    if (until->kind != PLACE_UNSET && until->kind != PLACE_NOW)
        listener_notice(track->listener, NOTICE_WARNING,
                        "the range is empty: no transaction from %s on comes before %s",
                        position_text(start, from), place_text(until, stop));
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
