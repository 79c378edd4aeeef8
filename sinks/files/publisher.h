/* Makes files appear exactly once. A batch has a hidden draft for each folder. They are sealed, the
 * checkpoint records where they go, and only then are they renamed: so after a crash, the drafts
 * that the checkpoint names are published and all others are removed. */
#pragma once

#include "sinks/files/store.h"

enum { PUBLISHER_STORES = 2 };

struct publisher {
    struct store *stores[PUBLISHER_STORES]; /* each gets every file */
    size_t store_count;
    const struct sink_options *options;
    char *staging; /* the folder of drafts */
    bool has_staging;
    uint64_t batch; /* the last one that was sealed */
    int64_t batch_us;
    /* Of that batch, until it is published. */
    json_t *folders;
    char *file_name;
    uint64_t fence;
};

/* Set `stores` first. Finishes what the checkpoint left to do. Release it even if it fails. */
bool publisher_start(struct publisher *publisher, const struct sink_options *options,
                     struct fault *fault);
/* The path of a draft of the next batch. Free it. */
char *publisher_draft_path(const struct publisher *publisher, size_t number);
bool publisher_append(struct publisher *publisher, struct store_draft *draft, struct bytes bytes,
                      struct fault *fault);
bool publisher_seal(struct publisher *publisher, const struct store_draft *draft,
                    struct fault *fault);
/* Takes `folders`: for each number of a sealed draft, where it goes. `time_us` is that of the
 * batch's first change, and `suffix` ends the files' name. */
bool publisher_end_batch(struct publisher *publisher, json_t *folders, int64_t time_us,
                         const char *suffix, struct fault *fault);
/* For the checkpoint, as a new reference. */
json_t *publisher_state(const struct publisher *publisher);
/* Once that is saved. */
bool publisher_publish(struct publisher *publisher, struct fault *fault);
/* Whether a file has a name of the kind that is published. */
bool publisher_owns_name(const char *name);
void publisher_release(struct publisher *publisher);
