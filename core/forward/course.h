/* What lasts from one attempt of a forward to the next. */
#pragma once

#include "core/forward/checkpoint.h"
#include "core/forward/monitor.h"

struct course {
    const struct forward_options *options;
    struct rules *rules;
    struct monitor *monitor;
    struct state *state;
    struct checkpoint checkpoint;
    bool unsaved;   /* the checkpoint starts a series, and the store does not have it yet */
    bool restart;   /* --restart is yet to be obeyed */
    json_t *former; /* the delivery's state in the checkpoint that --restart replaces, or NULL */
    bool announced; /* has said that it resumes */
    struct place until; /* `now` is pinned by the first attempt */
    unsigned failures;  /* in a row */
};

bool course_may_retry(const struct course *course, const struct fault *fault);
/* Tells of the fault and backs off. Fails if the forward is stopped meanwhile. */
bool course_wait_to_retry(struct course *course, struct fault *fault);
/* Fails on NULL, which is what a stream gives when it cannot make one. */
bool course_check_bookmark(const json_t *bookmark, struct fault *fault);
bool course_store_checkpoint(struct course *course, struct fault *fault);
