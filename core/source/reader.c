#include "core/source/reader.h"

#include <inttypes.h>

enum { BACKLOG_BYTES = 1024 * 1024 }; /* less is not worth a thread */

struct reader *reader_open(struct log *log, const struct position *from, enum reader_mode mode,
                           struct fault *fault)
{
    if (!log->server)
        return file_reader_open(log, from, fault);
    struct reader *dump = dump_reader_open(log, from, mode, fault);
    struct position end = log_end(log);
    return dump && mode == READER_FOLLOW && log_bytes_between(log, from, &end) > BACKLOG_BYTES
               ? read_ahead_start(dump, log)
               : dump;
}

void reader_close(struct reader *reader)
{
    if (reader)
        reader->close(reader);
}

bool reader_locate(const struct reader *reader, uint64_t offset, struct fault *fault)
{
    return fault_locate(fault, "%s:%" PRIu64, reader->position.file, offset);
}

bool reader_rotate_target(const struct event *event, struct position *target, struct fault *fault)
{
    struct bytes name = event_rotate_target(event);
    if (name.size == 0 || name.size >= POSITION_FILE_SIZE || memchr(name.data, '\0', name.size))
        return event_damaged(fault, "rotate");
    *target = (struct position){ .offset = POSITION_FIRST_OFFSET };
    memcpy(target->file, name.data, name.size);
    return true;
}
