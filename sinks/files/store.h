/* Where files are kept: a folder on this machine, or one in HDFS. Paths are relative to that
 * folder, and are "" or start with a slash. */
#pragma once

#include <stdlib.h>
#include <sys/types.h>

#include "core/base/url.h"
#include "core/forward/sink.h"

/* A file that is being written. */
struct store_draft {
    char *path;
    size_t number; /* the drafts of one batch count from 0 */
    uint64_t size; /* of all that was appended */
};

/* A store's own state starts with this. */
struct store {
    const struct store_type *type;
};

struct store_type {
    /* Whether it is likely to take files. Changes nothing. */
    bool (*probe)(struct store *store, struct fault *fault);
    /* With its parents. It may be there already. */
    bool (*make_folder)(struct store *store, const char *path, struct fault *fault);
    bool (*append)(struct store *store, const struct store_draft *draft, struct bytes bytes,
                   struct fault *fault);
    /* Makes its contents durable, and checks its size. */
    bool (*seal)(struct store *store, const struct store_draft *draft, struct fault *fault);
    /* Renames a sealed draft, making the folder if need be. It never replaces a file, and does
     * nothing if the draft is gone. */
    bool (*publish)(struct store *store, const char *draft, const char *folder, const char *path,
                    struct fault *fault);
    /* Optional: makes durable the names in a folder, which need not be there. */
    bool (*sync_folder)(struct store *store, const char *path, struct fault *fault);
    /* Removes from the folder, which need not be there, each file that store_is_stale picks. */
    bool (*remove_drafts)(struct store *store, const char *path, uint64_t fence,
                          struct fault *fault);
    /* Removes the folder of drafts if it is empty. */
    void (*remove_folder)(struct store *store, const char *path);
    void (*close)(struct store *store);
};

/* A draft's name is a dot and its writer's fence, and then more. Those with a higher fence belong
 * to a later holder of the lease. */
static inline bool store_is_stale(const char *name, uint64_t fence)
{
    return name[0] != '.' || strtoull(name + 1, nullptr, 10) <= fence;
}

/* Whoever may read the files may enter their folders. */
static inline mode_t store_folder_mode(mode_t file_mode)
{
    return file_mode | 0700 | (file_mode & 0044) >> 2;
}

static inline bool store_refuse_to_replace(const char *root, const char *path, struct fault *fault)
{
    return fault_set(fault, FAULT_CONFIG,
                     "the checkpoint is older than the files: move that one away, or use --restart",
                     "%s%s is there already", root, path);
}

struct store *local_store_open(const char *root, mode_t file_mode);
/* Removes the files under the root that `is_ours` picks by name and that are older than that. */
void local_store_expire(struct store *store, bool (*is_ours)(const char *name), uint64_t age_s);

/* `url` must outlive it. */
struct store *webhdfs_store_open(const struct sink_options *options, const struct url *url,
                                 const char *root, mode_t file_mode, struct fault *fault);
