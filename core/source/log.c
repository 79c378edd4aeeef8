#include "core/source/log.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/source/log_files.h"

static void free_files(struct log_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(files[i].path);
    free(files);
}

static bool list_on_server(struct log *log, struct fault *fault)
{
    char label[SOURCE_LABEL_SIZE];
    if (!server_facts(log->server)->log_bin)
        return fault_set(fault, FAULT_CONFIG,
                         "add log_bin=binlog, binlog_format=ROW and server_id=1 under [mysqld] in "
                         "my.cnf, remove any skip-log-bin, and restart the server",
                         "the binlog is off on %s (log_bin is OFF)",
                         source_label(log->source, label));
    if (!server_query(log->server, "SHOW BINARY LOGS", fault))
        return false;
    for (const struct bytes *row; (row = server_next_row(log->server, fault));)
        if (server_field_count(log->server) >= 2 && row[0].data && row[1].data)
            log_files_add(log, (const char *)row[0].data,
                          strtoull((const char *)row[1].data, nullptr, 10), nullptr);
    if (fault->kind != FAULT_NONE)
        return false;
    if (log->file_count == 0)
        return fault_set(fault, FAULT_RETRY, nullptr, "%s lists no binlog file",
                         source_label(log->source, label));
    /* An encrypted file's listed size counts a header that its offsets do not. */
    struct position end;
    if (!server_log_end(log->server, &end, fault))
        return false;
    if (strcmp(end.file, log->files[log->file_count - 1].name) != 0)
        log_files_add(log, end.file, 0, nullptr);
    log->files[log->file_count - 1].size = end.offset;
    return true;
}

/* Keeps the old listing on failure. */
static bool list(struct log *log, struct fault *fault)
{
    struct log fresh = *log;
    fresh.files = nullptr;
    fresh.file_count = 0;
    if (!(log->server ? list_on_server(&fresh, fault) : log_files_find(&fresh, fault))) {
        free_files(fresh.files, fresh.file_count);
        return false;
    }
    free_files(log->files, log->file_count);
    *log = fresh;
    return true;
}

struct log *log_open(const struct source *source, struct cancel *cancel, struct fault *fault)
{
    struct log *log = memory_new(1, sizeof *log);
    log->source = source;
    log->cancel = cancel;
    if ((source_is_server(source) && !(log->server = server_connect(source, cancel, fault))) ||
        !list(log, fault)) {
        log_close(log);
        return nullptr;
    }
    return log;
}

void log_close(struct log *log)
{
    if (!log)
        return;
    server_close(log->server);
    free_files(log->files, log->file_count);
    free(log);
}

bool log_refresh(struct log *log, struct fault *fault)
{
    if (list(log, fault))
        return true;
    if (!log->server || fault->kind != FAULT_RETRY)
        return false;
    struct server *server = server_connect(log->source, log->cancel, fault);
    if (!server)
        return false;
    server_close(log->server);
    log->server = server;
    return list(log, fault);
}

struct position log_oldest(const struct log *log)
{
    return position_at(log->files[0].name, POSITION_FIRST_OFFSET);
}

struct position log_end(const struct log *log)
{
    const struct log_file *newest = &log->files[log->file_count - 1];
    return position_at(newest->name, newest->size);
}

long log_find_file(const struct log *log, const char *name)
{
    for (size_t i = log->file_count; i-- > 0;)
        if (strcmp(log->files[i].name, name) == 0)
            return (long)i;
    return -1;
}

bool log_has_gap_before(const struct log *log, size_t index)
{
    if (index == 0)
        return false;
    struct position earlier = position_at(log->files[index - 1].name, 0);
    struct position later = position_at(log->files[index].name, 0);
    uint64_t number = position_file_number(&earlier);
    return number && position_file_number(&later) && position_file_number(&later) != number + 1;
}

bool log_check_position(const struct log *log, const struct position *position, struct fault *fault)
{
    const char *oldest = log->files[0].name;
    const char *newest = log->files[log->file_count - 1].name;
    char text[POSITION_TEXT_SIZE];
    position_text(position, text);
    long index = log_find_file(log, position->file);
    if (index < 0) {
        bool purged = log->server && position_file_number(position) > 0 &&
                      position_compare_files(position->file, oldest) < 0;
        fault_set(fault, FAULT_GONE, nullptr,
                  "cannot read from %s: %s; the oldest file is %s and the newest is %s", text,
                  purged ? "that file was purged" : "there is no such file", oldest, newest);
        if (position_compare_files(position->file, newest) > 0)
            return fault_hint(fault, "give %s%s, oldest or now", newest,
                              log->file_count > 1 ? " or an earlier file" : "");
        return fault_hint(fault, "start from %s or later, or read a backup of the file", oldest);
    }
    uint64_t size = log->files[index].size;
    if (position->offset <= size || position->offset <= POSITION_FIRST_OFFSET)
        return true;
    fault_set(fault, FAULT_GONE, nullptr, "%s is past the end of that file, which is at %" PRIu64,
              text, size);
    return fault_hint(fault, "give an offset up to %" PRIu64 ", or the file's name alone", size);
}

/* Bytes of log before the position. */
static uint64_t distance(const struct log *log, const struct position *position)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < log->file_count; i++) {
        int order = position_compare_files(log->files[i].name, position->file);
        if (order >= 0)
            return order == 0 ? bytes + position->offset : bytes;
        bytes += log->files[i].size;
    }
    return bytes;
}

uint64_t log_bytes_between(const struct log *log, const struct position *from,
                           const struct position *until)
{
    uint64_t start = distance(log, from);
    uint64_t end = distance(log, until);
    return end > start ? end - start : 0;
}
