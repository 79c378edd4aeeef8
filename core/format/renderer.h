/* Turns changes into text by rules and a format, and gives it out in order, in whole lines. A
 * second thread takes some of the rows of large transactions. For one calling thread. */
#pragma once

#include "core/format/format.h"
#include "core/rules/rules.h"

/* Called on the caller's thread. */
typedef bool renderer_output(void *context, struct bytes lines, struct fault *fault);

/* Borrows the rules. */
struct renderer *renderer_new(const struct format *format, const struct format_options *options,
                              struct rules *rules, renderer_output *output, void *context);
void renderer_free(struct renderer *renderer);

/* The fault may be an earlier change's. All before that change has then been given out, and nothing
 * after it ever is. */
bool renderer_add(struct renderer *renderer, const struct change *change, struct fault *fault);
bool renderer_commit(struct renderer *renderer, struct fault *fault);
/* Gives out all that was added. */
bool renderer_flush(struct renderer *renderer, struct fault *fault);
bool renderer_is_empty(const struct renderer *renderer);
