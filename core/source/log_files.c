#include "core/source/log_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"

void log_files_add(struct log *log, const char *name, uint64_t size, const char *path)
{
    log->files = memory_extend(log->files, log->file_count, sizeof *log->files);
    struct log_file *file = &log->files[log->file_count++];
    snprintf(file->name, sizeof file->name, "%s", name);
    file->size = size;
    file->path = memory_text(path);
}

static bool starts_like_a_binlog(const char *path)
{
    char magic[POSITION_FIRST_OFFSET + 1] = {};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool whole = read(descriptor, magic, POSITION_FIRST_OFFSET) == POSITION_FIRST_OFFSET;
    close(descriptor);
    return whole && (strcmp(magic, LOG_MAGIC) == 0 || strcmp(magic, LOG_ENCRYPTED_MAGIC) == 0);
}

/* The length of "binlog" in "binlog.000007", or 0 for a name with no such number. */
static size_t stem_size(const char *name)
{
    const char *dot = strrchr(name, '.');
    size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;
    return digits >= 6 && !dot[digits + 1] ? (size_t)(dot - name) : 0;
}

static bool same_stem(const char *left, const char *right)
{
    return stem_size(left) &&
           bytes_equal(bytes_of(left, stem_size(left)), bytes_of(right, stem_size(right)));
}

/* A data folder also holds relay logs, and other numbered files such as Aria's. */
static bool choose_series(const char *folder, struct dirent **entries, size_t count,
                          const char **chosen, struct fault *fault)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!stem_size(name) || strstr(name, "relay") || (*chosen && same_stem(name, *chosen)))
            continue;
        char *path = memory_format("%s/%s", folder, name);
        bool is_log = starts_like_a_binlog(path);
        free(path);
        if (is_log && *chosen)
            return fault_set(fault, FAULT_CONFIG, "name the files of one of them",
                             "%s holds two different logs: %s and %s", folder, *chosen, name);
        if (is_log)
            *chosen = name;
    }
    return true;
}

static bool add_folder(struct log *log, const char *folder, struct fault *fault)
{
    struct dirent **entries = nullptr;
    int found = scandir(folder, &entries, nullptr, alphasort);
    if (found < 0)
        return file_fault(fault, "read the folder", folder);
    size_t count = (size_t)found;
    size_t count_before = log->file_count;
    const char *chosen = nullptr;
    bool ok = choose_series(folder, entries, count, &chosen, fault);
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = memory_format("%s/%s", folder, name);
        struct stat about;
        /* A damaged member of the series is listed, so that reading it says what is wrong. */
        if (stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
            (chosen ? same_stem(name, chosen) : starts_like_a_binlog(path)))
            log_files_add(log, name, (uint64_t)about.st_size, path);
        free(path);
    }
    for (size_t i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return ok && (log->file_count > count_before ||
                  fault_set(fault, FAULT_CONFIG,
                            "name the folder with files such as binlog.000001, and check that "
                            "you may read them",
                            "%s holds no readable binlog file", folder));
}

/* What a shell's binlog.* matches beside the logs. */
static bool is_index(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (!strcmp(dot, ".index") || !strcmp(dot, ".idx") || !strcmp(dot, ".state"));
}

static bool add_path(struct log *log, const char *path, struct fault *fault)
{
    bool alone = log->source->files.count == 1;
    bool standard_input = strcmp(path, "-") == 0;
    struct stat about = {};
    if (!standard_input && stat(path, &about) != 0) {
        file_fault(fault, "read", path);
        return fault_hint(fault, "give binlog files, a folder, or mysql://user@host:port");
    }
    if (S_ISDIR(about.st_mode))
        return add_folder(log, path, fault);
    log->is_pipe = !S_ISREG(about.st_mode);
    if (log->is_pipe && !alone)
        return fault_set(fault, FAULT_USAGE, "join them with cat into one pipe",
                         "a pipe cannot be read along with other files");
    if (alone || !is_index(path))
        log_files_add(log, log->is_pipe ? "stdin" : basename(path), (uint64_t)about.st_size, path);
    return true;
}

static int compare_files(const void *left, const void *right)
{
    return position_compare_files(((const struct log_file *)left)->name,
                                  ((const struct log_file *)right)->name);
}

bool log_files_find(struct log *log, struct fault *fault)
{
    const struct text_list *paths = &log->source->files;
    for (size_t i = 0; i < paths->count; i++)
        if (!add_path(log, paths->items[i], fault))
            return false;
    if (log->file_count == 0)
        return fault_set(fault, FAULT_CONFIG, "name files such as binlog.000001",
                         "none of the files is a binlog");
    qsort(log->files, log->file_count, sizeof *log->files, compare_files);
    for (size_t i = 1; i < log->file_count; i++)
        if (compare_files(&log->files[i - 1], &log->files[i]) == 0)
            return fault_set(fault, FAULT_USAGE, "give each file once, from one server",
                             "%s is given twice: as %s and as %s", log->files[i].name,
                             log->files[i - 1].path, log->files[i].path);
    return true;
}
