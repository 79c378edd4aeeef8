/* Compresses and stores the text of drafts on a thread of its own, in the order given, while the
 * caller renders more. Between scribe_give and scribe_finish, that thread has the compressor, the
 * publisher's stores and the drafts' sizes to itself. */
#pragma once

#include "sinks/files/compressor.h"
#include "sinks/files/publisher.h"

struct scribe *scribe_new(struct compressor *compressor, struct publisher *publisher);
/* Drops the text that still waits. Takes NULL. */
void scribe_free(struct scribe *scribe);

/* Takes all but the last `kept` bytes out of `text`. It waits while much text is
 * unwritten. The fault is that of earlier text, and nothing is stored after one. */
bool scribe_give(struct scribe *scribe, struct store_draft *draft, struct buffer *text, size_t kept,
                 struct fault *fault);
/* Returns once all is stored. */
bool scribe_finish(struct scribe *scribe, struct fault *fault);
