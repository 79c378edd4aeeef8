/* Puts a new track at the first transaction of a place. It bisects the files by their heads and
 * reads at most one of them through. Set `mark.has_gtids` first if the executed set is wanted. */
#pragma once

#include "core/stream/track.h"

/* Times are by the server's clock. Says where it ended up, unless that is obvious. */
bool seek_place(struct track *track, const struct place *place, struct fault *fault);
/* Starts at the first transaction that is not in the set, and skips any later one that is. */
bool seek_after_gtids(struct track *track, const struct gtid_set *set, struct fault *fault);
