#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"

enum { READ_STEP_BYTES = 64 * 1024 };

const char file_limit_hint[] = "raise the limit on open files (ulimit -Hn, or LimitNOFILE=)";

bool file_write_all(int descriptor, struct bytes bytes)
{
    while (bytes.size) {
        ssize_t written = write(descriptor, bytes.data, bytes.size);
        /* Whoever shares a pipe or a terminal may have made it non-blocking. */
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){ .fd = descriptor, .events = POLLOUT }, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes = bytes_after(bytes, (size_t)written);
    }
    return true;
}

bool file_fault(struct fault *fault, const char *verb, const char *path)
{
    if (errno == EMFILE || errno == ENFILE)
        return fault_errno(fault, FAULT_RETRY, file_limit_hint, "cannot %s %s", verb, path);
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    const char *hint = full ? "free some space on that disk"
                       : errno == EROFS
                           ? "choose another folder, or under systemd add it to ReadWritePaths="
                           : "check the path and its permissions";
    return fault_errno(fault, full ? FAULT_RETRY : FAULT_CONFIG, hint, "cannot %s %s", verb, path);
}

static bool check_size(const char *path, uint64_t size, size_t limit_bytes, struct fault *fault)
{
    return size <= limit_bytes ||
           fault_set(fault, FAULT_CONFIG, "check that it is the file you meant",
                     "%s is over the limit of %zu bytes", path, limit_bytes);
}

bool file_read(const char *path, size_t limit_bytes, struct buffer *contents, struct fault *fault)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_fault(fault, "read", path);
    size_t start = contents->size;
    struct stat about;
    bool ok = fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode) ||
              check_size(path, (uint64_t)about.st_size, limit_bytes, fault);
    for (ssize_t got = 1; ok && got != 0;) {
        got = read(descriptor, buffer_reserve(contents, READ_STEP_BYTES), READ_STEP_BYTES);
        if (got > 0)
            contents->size += (size_t)got;
        if (got < 0 && errno != EINTR)
            ok = file_fault(fault, "read", path);
        else
            ok = check_size(path, contents->size - start, limit_bytes, fault);
    }
    close(descriptor);
    return ok;
}

bool file_sync_parent(const char *path, struct fault *fault)
{
    char *copy = memory_text(path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (folder >= 0 && fsync(folder) == 0) || file_fault(fault, "sync the folder of", path);
    if (folder >= 0)
        close(folder);
    free(copy);
    return ok;
}

bool file_replace(const char *path, struct bytes contents, struct fault *fault)
{
    char *draft = memory_format("%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    bool ok = descriptor >= 0 && file_write_all(descriptor, contents) && fsync(descriptor) == 0 &&
              rename(draft, path) == 0;
    if (!ok)
        file_fault(fault, "write", path);
    if (descriptor >= 0) {
        close(descriptor);
        if (!ok)
            unlink(draft);
    }
    free(draft);
    return ok && file_sync_parent(path, fault);
}

bool file_make_shared_folders(const char *path, mode_t mode, struct fault *fault)
{
    char *copy = memory_format("%s/", path);
    bool ok = true;
    for (char *slash = strchr(copy + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(copy, mode) == 0)
            ok = file_sync_parent(copy, fault);
        else if (errno != EEXIST)
            ok = file_fault(fault, "make the folder", copy);
        *slash = '/';
    }
    free(copy);
    return ok;
}

/* Not /tmp, which is often memory. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

bool file_temporary_fault(struct fault *fault, const char *verb)
{
    int cause = errno;
    char *action = memory_format("%s a temporary file in", verb);
    errno = cause;
    file_fault(fault, action, temporary_folder());
    free(action);
    return fault_hint(fault, "set TMPDIR to a writable folder with room for the changes");
}

bool file_open_temporary(int *descriptor, struct fault *fault)
{
    char *path = memory_format("%s/rowtap-XXXXXX", temporary_folder());
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor >= 0)
        unlink(path);
    else
        file_temporary_fault(fault, "make");
    free(path);
    return *descriptor >= 0;
}

bool file_make_folders(const char *path, struct fault *fault)
{
    return file_make_shared_folders(path, S_IRWXU, fault);
}

bool file_create(const char *path, int *descriptor, struct fault *fault)
{
    *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (*descriptor < 0 && errno == EEXIST)
        return fault_set(fault, FAULT_USAGE, "choose another name", "%s is there already", path);
    return *descriptor >= 0 || file_fault(fault, "create", path);
}
