/* A checkpoint as the file NAME.json, with a lock on NAME.lock that ends with the process. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/forward/state.h"

struct folder {
    struct state state;
    char *path;
    char *seat;
    int lock;
};

static void folder_close(struct state *state)
{
    struct folder *folder = (struct folder *)state;
    if (folder->lock >= 0)
        close(folder->lock);
    free(folder->path);
    free(folder->seat);
    free(folder);
}

static bool take_lock(struct folder *folder, const char *path, const char *name,
                      struct fault *fault)
{
    folder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (folder->lock < 0)
        return file_fault(fault, "open", path);
    if (flock(folder->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return file_fault(fault, "lock", path);
    return fault_set(fault, FAULT_CONFIG, "stop that one first, or give this one its own --name",
                     "the forward %s is already running: another holds the lock on %s", name, path);
}

/* The lock's inode on the running kernel, which no copy of the folder or the machine shares. */
static bool name_seat(struct folder *folder, const char *path, struct fault *fault)
{
    enum { BOOT_ID_LIMIT_BYTES = 64 };
    struct stat lock;
    if (stat(path, &lock) != 0)
        return file_fault(fault, "examine", path);
    struct buffer facts = {};
    /* Where /proc is hidden, the inode must do. */
    file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_LIMIT_BYTES, &facts, &(struct fault){});
    buffer_format(&facts, "%ju %ju", (uintmax_t)lock.st_dev, (uintmax_t)lock.st_ino);
    folder->state.seat = folder->seat =
        memory_format("%016" PRIx64, XXH3_64bits(facts.data, facts.size));
    buffer_release(&facts);
    return true;
}

/* A process that is killed while it saves leaves NAME.json.XXXXXX behind. */
static void remove_drafts(const char *location, const char *path)
{
    DIR *listing = opendir(location);
    if (!listing)
        return;
    int folder = dirfd(listing);
    char *pattern = memory_format("%s.[!.][!.][!.][!.][!.][!.]", strrchr(path, '/') + 1);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (folder >= 0 && fnmatch(pattern, entry->d_name, 0) == 0)
            unlinkat(folder, entry->d_name, 0);
    free(pattern);
    closedir(listing);
}

static struct state *folder_open(const struct state_options *options, struct fault *fault)
{
    struct buffer stem = {};
    buffer_format(&stem, "%s/", options->location);
    url_add_encoded(&stem, bytes_of_text(options->name), "");
    struct folder *folder = memory_new(1, sizeof *folder);
    folder->path = memory_format("%s.json", buffer_text(&stem));
    folder->lock = -1;
    folder->state = (struct state){ .type = &folder_state, .label = folder->path };
    if (options->only_loads) {
        buffer_release(&stem);
        return &folder->state;
    }
    buffer_add_text(&stem, ".lock");
    bool ok = file_make_folders(options->location, fault) &&
              take_lock(folder, buffer_text(&stem), options->name, fault) &&
              name_seat(folder, buffer_text(&stem), fault);
    buffer_release(&stem);
    if (!ok) {
        folder_close(&folder->state);
        return nullptr;
    }
    remove_drafts(options->location, folder->path);
    return &folder->state;
}

static bool folder_load(struct state *state, struct buffer *text, bool *found, struct fault *fault)
{
    const struct folder *folder = (struct folder *)state;
    *found = access(folder->path, F_OK) == 0 || errno != ENOENT;
    return !*found || file_read(folder->path, STATE_LIMIT_BYTES, text, fault);
}

static bool folder_save(struct state *state, struct bytes text, struct fault *fault)
{
    return file_replace(((struct folder *)state)->path, text, fault);
}

const struct state_type folder_state = {
    .schemes = (const char *const[]){ nullptr },
    .open = folder_open,
    .load = folder_load,
    .save = folder_save,
    .close = folder_close,
};
