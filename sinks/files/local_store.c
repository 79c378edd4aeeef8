/* Files on this machine. No descriptor stays open, so any number of drafts can be under way. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "sinks/files/store.h"

enum { STRIDE_BYTES = 2 << 20, CACHED_BYTES = 2 * STRIDE_BYTES };

struct local_store {
    struct store base;
    char *root;
    mode_t file_mode;
    struct buffer path;
};

/* Valid until the next call. */
static const char *whole_path(struct store *store, const char *path)
{
    struct local_store *local = (struct local_store *)store;
    local->path.size = 0;
    buffer_add_text(&local->path, local->root);
    buffer_add_text(&local->path, *local->root || *path ? path : "/");
    return buffer_text(&local->path);
}

static bool probe(struct store *store, struct fault *fault)
{
    char *copy = memory_text(whole_path(store, ""));
    char *folder = copy;
    while (access(folder, F_OK) != 0 && errno == ENOENT && strcmp(folder, ".") != 0)
        folder = dirname(folder);
    bool writable = access(folder, W_OK | X_OK) == 0 || file_fault(fault, "write in", folder);
    free(copy);
    return writable;
}

static bool make_folder(struct store *store, const char *path, struct fault *fault)
{
    mode_t mode = store_folder_mode(((struct local_store *)store)->file_mode);
    return file_make_shared_folders(whole_path(store, path), mode, fault);
}

/* A network file system may report a failed write only here. */
static bool finish(int descriptor, bool ok, const char *path, struct fault *fault)
{
    if (!ok)
        file_fault(fault, "write", path);
    if (descriptor >= 0 && close(descriptor) != 0 && ok)
        return file_fault(fault, "write", path);
    return ok;
}

/* The disk works while more is formatted, and leaves little for `seal` to wait for. What it has
 * taken leaves the cache, since the same pages again cost the kernel far less than new ones. */
static void write_behind(int descriptor, off_t start, off_t end)
{
    start -= start % STRIDE_BYTES;
    end -= end % STRIDE_BYTES;
    if (end == start)
        return;
    sync_file_range(descriptor, start, end - start, SYNC_FILE_RANGE_WRITE);
    if (start > CACHED_BYTES)
        posix_fadvise(descriptor, 0, start - CACHED_BYTES, POSIX_FADV_DONTNEED);
}

static bool append(struct store *store, const struct store_draft *draft, struct bytes bytes,
                   struct fault *fault)
{
    const char *path = whole_path(store, draft->path);
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_CREAT | O_NOFOLLOW,
                          ((struct local_store *)store)->file_mode);
    bool ok = descriptor >= 0 && file_write_all(descriptor, bytes);
    if (ok)
        write_behind(descriptor, (off_t)draft->size, (off_t)(draft->size + bytes.size));
    return finish(descriptor, ok, path, fault);
}

static bool seal(struct store *store, const struct store_draft *draft, struct fault *fault)
{
    const char *path = whole_path(store, draft->path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct stat facts = {};
    bool ok = descriptor >= 0 && fsync(descriptor) == 0 && fstat(descriptor, &facts) == 0;
    return finish(descriptor, ok, path, fault) &&
           ((uint64_t)facts.st_size == draft->size ||
            fault_set(fault, FAULT_RETRY, "let nothing else change hidden files in that folder",
                      "%s does not hold what was written to it", path));
}

static bool move(struct store *store, const char *from, const char *folder, const char *path,
                 struct fault *fault)
{
    if (access(from, F_OK) != 0)
        return errno == ENOENT || file_fault(fault, "read", from);
    if (access(whole_path(store, folder), F_OK) != 0 && !make_folder(store, folder, fault))
        return false;
    const char *to = whole_path(store, path);
    if (access(to, F_OK) == 0)
        return store_refuse_to_replace("", to, fault);
    return rename(from, to) == 0 || file_fault(fault, "publish", to);
}

static bool publish(struct store *store, const char *draft, const char *folder, const char *path,
                    struct fault *fault)
{
    char *from = memory_text(whole_path(store, draft));
    bool moved = move(store, from, folder, path, fault);
    free(from);
    return moved;
}

static bool sync_folder(struct store *store, const char *path, struct fault *fault)
{
    path = whole_path(store, path);
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return finish(descriptor, descriptor < 0 ? errno == ENOENT : fsync(descriptor) == 0, path,
                  fault);
}

static bool remove_drafts(struct store *store, const char *path, uint64_t fence,
                          struct fault *fault)
{
    path = whole_path(store, path);
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    DIR *folder = descriptor < 0 ? nullptr : fdopendir(descriptor);
    if (!folder)
        return finish(descriptor, errno == ENOENT, path, fault);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));)
        if (store_is_stale(entry->d_name, fence) && unlinkat(descriptor, entry->d_name, 0) != 0 &&
            errno != EISDIR && errno != ENOENT)
            ok = file_fault(fault, "empty", path);
    closedir(folder);
    return ok;
}

static void remove_folder(struct store *store, const char *path)
{
    rmdir(whole_path(store, path));
}

static void close_store(struct store *store)
{
    struct local_store *local = (struct local_store *)store;
    free(local->root);
    buffer_release(&local->path);
    free(local);
}

struct store *local_store_open(const char *root, mode_t file_mode)
{
    static const struct store_type type = {
        .probe = probe,
        .make_folder = make_folder,
        .append = append,
        .seal = seal,
        .publish = publish,
        .sync_folder = sync_folder,
        .remove_drafts = remove_drafts,
        .remove_folder = remove_folder,
        .close = close_store,
    };
    struct local_store *local = memory_new(1, sizeof *local);
    local->base.type = &type;
    local->root = memory_text(root);
    local->file_mode = file_mode;
    return &local->base;
}

void local_store_expire(struct store *store, bool (*is_ours)(const char *name), uint64_t age_s)
{
    time_t oldest = time(nullptr) - (time_t)age_s;
    char *roots[] = { ((struct local_store *)store)->root, nullptr };
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, nullptr);
    if (!walk)
        return;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F && entry->fts_statp->st_mtime < oldest &&
            is_ours(entry->fts_name) && unlink(entry->fts_accpath) == 0)
            entry->fts_parent->fts_number = 1;
        /* A folder goes with the last of its files. */
        if (entry->fts_info == FTS_DP && entry->fts_level > 0 && entry->fts_number &&
            rmdir(entry->fts_accpath) == 0)
            entry->fts_parent->fts_number = 1;
    }
    fts_close(walk);
}
