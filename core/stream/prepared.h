/* XA transactions whose rows are in the log and whose outcome is not yet. */
#pragma once

#include "core/schema/statement.h"
#include "core/stream/group.h"

/* Zeroed, it is empty. */
struct prepared {
    struct map groups;
    size_t memory_bytes;
};

/* Takes the contents of a prepared group, and leaves it empty. */
bool prepared_keep(struct prepared *prepared, struct group *group, struct fault *fault);
/* Replaces `rows` with the prepared part of the transaction that `outcome` commits or rolls back.
 * False if it was not kept. */
bool prepared_take(struct prepared *prepared, const struct group *outcome, struct group *rows);
/* The same for one that was prepared before the stream's start, by looking back through the log.
 * `*found` is false if the log no longer has it. */
bool prepared_look_back(struct log *log, const struct group *outcome, struct group *rows,
                        bool *found, struct fault *fault);
/* Call for each statement that the stream passes. */
void prepared_follow(struct prepared *prepared, const struct statement *statement);
void prepared_release(struct prepared *prepared);
