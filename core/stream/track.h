/* Whole transactions from one connection, or from files, and the bookmark of how far they have
 * been used. After a failure only the bookmark is of use. */
#pragma once

#include "core/stream/bookmark.h"
#include "core/stream/group.h"

struct track {
    struct log *log;
    struct reader *reader;
    const struct listener *listener;
    struct bookmark mark;
    struct group group;
    bool unused; /* `group` is complete, and starts at the mark */
};

/* Connects, and reads nothing yet. */
struct track *track_new(const struct source *source, struct cancel *cancel,
                        const struct listener *listener, struct fault *fault);
void track_free(struct track *track);
/* Reads on from a position that is known to be between transactions. */
bool track_attach(struct track *track, const struct position *position, struct fault *fault);

/* Gives the same complete group until track_pass. Skipped groups count as GROUP_BETWEEN. */
enum group_result track_next(struct track *track, struct fault *fault);
/* Moves the mark past the group. */
void track_pass(struct track *track);
/* The server's clock minus this machine's. */
int64_t track_clock_offset_us(const struct track *track);
