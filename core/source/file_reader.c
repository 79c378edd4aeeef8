/* Reads events from binlog files, or from a pipe that carries one or more of them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/source/log_files.h"
#include "core/source/reader.h"

enum {
    STEP_BYTES = 256 * 1024,
    PIPE_WAIT_MS = 250,
    GROWTH_CHECKS = 50,
    GROWTH_CHECK_US = 20000,
    ROTATION_SECONDS = 2,
};

struct files {
    struct reader reader;
    const struct log *log;
    int descriptor;
    struct buffer input;
    size_t used;               /* of `input` */
    struct position next_file; /* named by a rotate event: a pipe has no other name for it */
    uint32_t rotated_seconds;
    bool may_end; /* the last event was one that ends a file, or is not known */
    bool said_idle;
};

static size_t unread(const struct files *files)
{
    return files->input.size - files->used;
}

static bool pipe_is_ready(const struct files *files, int wait_ms)
{
    struct pollfd input = { .fd = files->descriptor, .events = POLLIN };
    return poll(&input, 1, wait_ms) > 0;
}

/* Has `size` bytes unread afterwards, unless the file ends first. Memory follows what is really
 * read. A server that is writing the file gets a second to finish what it began. */
static bool fill(struct files *files, size_t size, bool must_come, struct fault *fault)
{
    struct buffer *input = &files->input;
    if (unread(files) >= size)
        return true;
    input->size = unread(files);
    if (input->size)
        memmove(input->data, input->data + files->used, input->size);
    files->used = 0;
    bool may_grow = files->reader.format.in_use && !files->log->is_pipe;
    for (int checks = 0; input->size < size;) {
        if (!cancel_check(files->log->cancel, fault))
            return false;
        if (files->log->is_pipe && !pipe_is_ready(files, PIPE_WAIT_MS))
            continue;
        ssize_t got = read(files->descriptor, buffer_reserve(input, STEP_BYTES), STEP_BYTES);
        if (got > 0)
            input->size += (size_t)got;
        else if (got < 0 && errno != EINTR && errno != EAGAIN)
            return file_fault(fault, "read", files->reader.position.file);
        else if (got == 0 && may_grow && (must_come || input->size) && checks++ < GROWTH_CHECKS)
            cancel_sleep(files->log->cancel, GROWTH_CHECK_US, fault);
        else if (got == 0)
            break;
    }
    return true;
}

static bool fail_cut(const struct files *files, const char *where, struct fault *fault)
{
    return fault_set(fault, FAULT_CORRUPT, "copy the file again, whole",
                     "the file is cut: it ends at offset %" PRIu64 ", %s",
                     files->reader.position.offset + unread(files), where);
}

static bool fail_encrypted(struct fault *fault)
{
    return fault_set(fault, FAULT_CONFIG,
                     "read it through its server, which has the key: mysql://user@host:port",
                     "the file is encrypted");
}

/* The header has been read, if the file has one. */
static bool read_event(struct files *files, struct event *event, struct fault *fault)
{
    struct reader *reader = &files->reader;
    uint32_t size = 0;
    if (unread(files) < EVENT_HEADER_SIZE)
        return fail_cut(files, "inside an event", fault);
    if (!event_claimed_size(files->input.data + files->used, &size, fault) ||
        !fill(files, size, true, fault))
        return false;
    if (unread(files) < size)
        return fail_cut(files, "inside an event", fault);
    if (!event_parse(bytes_of(files->input.data + files->used, size), &reader->format, event,
                     fault))
        return false;
    if (event->type == EVENT_START_ENCRYPTION)
        return fail_encrypted(fault);
    files->may_end = event->type == EVENT_ROTATE || event->type == EVENT_STOP;
    if (event->type == EVENT_ROTATE) {
        files->rotated_seconds = event->seconds;
        if (!reader_rotate_target(event, &files->next_file, fault))
            return false;
    }
    event->offset = reader->position.offset;
    reader->position.offset += size;
    files->used += size;
    return true;
}

static bool at_head(const struct files *files)
{
    struct bytes next = bytes_of(files->input.data + files->used, unread(files));
    return bytes_start_with(next, LOG_MAGIC) && next.size > POSITION_FIRST_OFFSET + EVENT_TYPE_AT &&
           next.data[POSITION_FIRST_OFFSET + EVENT_TYPE_AT] == EVENT_FORMAT;
}

/* Reads the magic number and the format event. */
static bool read_head(struct files *files, struct event *event, struct fault *fault)
{
    files->reader.position.offset = 0;
    files->next_file.file[0] = '\0';
    if (!fill(files, POSITION_FIRST_OFFSET + EVENT_HEADER_SIZE, true, fault))
        return false;
    struct bytes head = bytes_of(files->input.data + files->used, unread(files));
    if (bytes_start_with(head, LOG_ENCRYPTED_MAGIC))
        return fail_encrypted(fault);
    if (!bytes_start_with(head, LOG_MAGIC))
        return fault_set(fault, FAULT_CORRUPT,
                         "give the server's own file, not mysqlbinlog's text; unpack a "
                         "compressed one into a pipe: zcat FILE | rowtap tail -",
                         head.size ? "this is not a binlog file" : "the file is empty");
    if (head.size >= EVENT_HEADER_SIZE && !at_head(files))
        return event_damaged(fault, "format");
    files->used += POSITION_FIRST_OFFSET;
    files->reader.position.offset = POSITION_FIRST_OFFSET;
    return read_event(files, event, fault);
}

static bool enter_file(struct files *files, const struct log_file *file, struct event *event,
                       struct fault *fault)
{
    if (files->descriptor >= 0)
        close(files->descriptor);
    files->descriptor = strcmp(file->path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                     : open(file->path, O_RDONLY | O_CLOEXEC);
    files->reader.position = position_at(file->name, 0);
    files->reader.format = (struct log_format){};
    files->input.size = files->used = 0;
    if (files->descriptor >= 0)
        return read_head(files, event, fault);
    file_fault(fault, "read", file->path);
    return false;
}

/* A pipe has no file names. But a file that follows a rotation was made at that time, and any other
 * when the server started. */
static bool enter_piped(struct files *files, struct event *event, struct fault *fault)
{
    struct reader *reader = &files->reader;
    bool rotated = files->next_file.file[0] != '\0';
    uint64_t number = position_file_number(&reader->position) + 1;
    if (rotated)
        reader->position = files->next_file;
    if (!read_head(files, event, fault))
        return false;
    int64_t later = (int64_t)event->seconds - files->rotated_seconds;
    bool follows = rotated ? llabs(later) <= ROTATION_SECONDS : reader->format.starts_run;
    reader->passed_gap |= !follows;
    if (!rotated || !follows)
        snprintf(reader->position.file, sizeof reader->position.file, "stdin.%06" PRIu64, number);
    return true;
}

/* Only a crash leaves a file without its last event, and the server then starts the next. */
static bool enter_next(struct files *files, size_t next, struct event *event, struct fault *fault)
{
    struct reader *reader = &files->reader;
    struct position end = reader->position;
    bool ended = files->may_end;
    if (!enter_file(files, &files->log->files[next], event, fault))
        return false;
    bool gap = log_has_gap_before(files->log, next);
    reader->passed_gap |= gap;
    if (gap || ended || reader->format.starts_run || !position_file_number(&end))
        return true;
    reader->position = end;
    files->input.size = files->used = 0;
    return fail_cut(files, "before its last event", fault);
}

static enum reader_result advance(struct files *files, bool unfinished, struct event *event,
                                  struct fault *fault)
{
    const struct log *log = files->log;
    if (!fill(files, EVENT_HEADER_SIZE, unfinished, fault))
        return READER_FAILED;
    bool ok = true;
    if (log->is_pipe && at_head(files)) {
        ok = enter_piped(files, event, fault);
    } else if (unread(files)) {
        ok = read_event(files, event, fault);
    } else if (unfinished) {
        ok = fail_cut(files, "inside a transaction", fault);
    } else {
        size_t next = (size_t)log_find_file(log, files->reader.position.file) + 1;
        if (log->is_pipe || next == 0 || next == log->file_count)
            return READER_END;
        ok = enter_next(files, next, event, fault);
    }
    return ok ? READER_EVENT : READER_FAILED;
}

static enum reader_result files_next(struct reader *reader, bool unfinished, struct event *event,
                                     struct fault *fault)
{
    struct files *files = (struct files *)reader;
    if (files->log->is_pipe && !unfinished && unread(files) == 0 &&
        !pipe_is_ready(files, files->said_idle ? PIPE_WAIT_MS : 0)) {
        files->said_idle = true;
        return cancel_check(files->log->cancel, fault) ? READER_IDLE : READER_FAILED;
    }
    files->said_idle = false;
    enum reader_result result = advance(files, unfinished, event, fault);
    if (result == READER_FAILED)
        reader_locate(reader, reader->position.offset, fault);
    return result;
}

static void files_close(struct reader *reader)
{
    struct files *files = (struct files *)reader;
    if (files->descriptor >= 0)
        close(files->descriptor);
    buffer_release(&files->input);
    free(files);
}

static bool move_to(struct files *files, const struct position *from, struct fault *fault)
{
    struct event format;
    if (!log_check_position(files->log, from, fault))
        return false;
    const struct log_file *file = &files->log->files[log_find_file(files->log, from->file)];
    if (!enter_file(files, file, &format, fault))
        return reader_locate(&files->reader, files->reader.position.offset, fault);
    if (from->offset <= files->reader.position.offset)
        return true;
    files->input.size = files->used = 0;
    files->reader.position.offset = from->offset;
    files->may_end = true;
    return lseek(files->descriptor, (off_t)from->offset, SEEK_SET) >= 0 ||
           file_fault(fault, "read", file->path);
}

struct reader *file_reader_open(struct log *log, const struct position *from, struct fault *fault)
{
    struct files *files = memory_new(1, sizeof *files);
    files->reader = (struct reader){ .next = files_next, .close = files_close };
    files->log = log;
    files->descriptor = -1;
    if (!move_to(files, from, fault)) {
        files_close(&files->reader);
        return nullptr;
    }
    return &files->reader;
}
