/* What a stream's `from` and `until` mean in the log that it has opened. */
#pragma once

#include "core/stream/track.h"

/* Zeroed, it never ends. */
struct range_end {
    bool has_position;
    struct position position;
    bool has_time;
    int64_t time_us;
    bool has_gtids;
    struct gtid_set gtids;
};

/* Turns times into the server's, and a time of day into the one that was meant. */
void range_settle_times(int64_t clock_offset_us, struct place *from, struct place *until);
bool range_end_find(const struct track *track, const struct place *until, struct range_end *end,
                    struct fault *fault);
/* After the seek. Fails with FAULT_USAGE if the end, in the same terms as the start, is before it.
 */
bool range_check_order(const struct track *track, const struct place *from,
                       const struct place *until, const struct range_end *end, struct fault *fault);
/* For a range that has ended before its first transaction. */
void range_tell_empty(const struct track *track, const struct position *start,
                      const struct place *until);
/* Whether the track's mark is at the end, or the group that it has read lies beyond it. */
bool range_end_is_reached(const struct range_end *end, const struct track *track, bool caught_up);
void range_end_release(struct range_end *end);
