/* A client's filter: a comma list of expressions over "db.table". For one thread. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/fault.h"

enum filter_answer {
    FILTER_HIDES,
    FILTER_PASSES,
    FILTER_LATER, /* it has had its share of the thread: ask again */
    FILTER_FAILED,
};

/* Whether the text has no expression, and so asks for no filter. */
bool client_filter_is_blank(const char *text);
/* Fails with FAULT_USAGE. */
struct client_filter *client_filter_new(const char *text, struct fault *fault);
/* Takes NULL. */
void client_filter_free(struct client_filter *filter);
/* `names` are an entry's, of which one must match. A NULL filter passes all. */
enum filter_answer client_filter_judge(struct client_filter *filter, struct bytes names,
                                       struct fault *fault);
