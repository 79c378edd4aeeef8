#include "core/source/reader.h"

#include <inttypes.h>

struct reader *reader_open(struct log *log, const struct position *from, enum reader_mode mode,
                           struct fault *fault)
{
    return log->server ? dump_reader_open(log, from, mode, fault)
                       : file_reader_open(log, from, fault);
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
