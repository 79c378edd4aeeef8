#include "core/base/spill.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/file.h"

enum { MEMORY_BYTES = 4 * 1024 * 1024, WINDOW_BYTES = 256 * 1024 };

static bool append_to_file(struct spill *spill, struct bytes bytes, struct fault *fault)
{
    if (!spill->has_file) {
        spill->has_file = file_open_temporary(&spill->descriptor, fault);
        if (!spill->has_file)
            return false;
    }
    if (lseek(spill->descriptor, (off_t)spill->file_size, SEEK_SET) < 0 ||
        !file_write_all(spill->descriptor, bytes))
        return file_temporary_fault(fault, "write");
    spill->file_size += bytes.size;
    return true;
}

static bool flush_tail(struct spill *spill, struct fault *fault)
{
    if (!append_to_file(spill, buffer_bytes(&spill->tail), fault))
        return false;
    spill->tail.size = 0;
    return true;
}

bool spill_add(struct spill *spill, struct bytes bytes, struct fault *fault)
{
    size_t limit = spill->has_file ? WINDOW_BYTES : MEMORY_BYTES;
    if (spill->tail.size + bytes.size > limit) {
        if (!flush_tail(spill, fault))
            return false;
        if (bytes.size > limit)
            return append_to_file(spill, bytes, fault);
    }
    buffer_add_bytes(&spill->tail, bytes);
    return true;
}

bool spill_page_out(struct spill *spill, struct fault *fault)
{
    if (!flush_tail(spill, fault))
        return false;
    buffer_release(&spill->tail);
    return true;
}

static bool move_window(struct spill *spill, uint64_t offset, size_t size, struct fault *fault)
{
    size_t wanted = size > WINDOW_BYTES ? size : WINDOW_BYTES;
    bool backwards = offset < spill->window_start;
    if (backwards)
        offset = offset + size > wanted ? offset + size - wanted : 0;
    if (wanted > spill->file_size - offset)
        wanted = (size_t)(spill->file_size - offset);
    spill->window_start = offset;
    spill->window.size = 0;
    uint8_t *room = buffer_reserve(&spill->window, wanted);
    while (spill->window.size < wanted) {
        size_t done = spill->window.size;
        ssize_t got = pread(spill->descriptor, room + done, wanted - done, (off_t)(offset + done));
        if (got > 0)
            spill->window.size += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return file_temporary_fault(fault, "read");
    }
    return true;
}

bool spill_read(struct spill *spill, uint64_t offset, size_t size, struct bytes *bytes,
                struct fault *fault)
{
    if (offset >= spill->file_size) {
        *bytes = bytes_of(spill->tail.data + (offset - spill->file_size), size);
        return true;
    }
    bool in_window =
        offset >= spill->window_start && offset + size <= spill->window_start + spill->window.size;
    if (!in_window && !move_window(spill, offset, size, fault))
        return false;
    *bytes = bytes_of(spill->window.data + (offset - spill->window_start), size);
    return true;
}

void spill_truncate(struct spill *spill, uint64_t size)
{
    if (size == 0 && spill->has_file) {
        spill_release(spill);
    } else if (size >= spill->file_size) {
        spill->tail.size = (size_t)(size - spill->file_size);
    } else {
        spill->file_size = size;
        spill->tail.size = 0;
        spill->window.size = 0;
    }
}

void spill_release(struct spill *spill)
{
    if (spill->has_file)
        close(spill->descriptor);
    buffer_release(&spill->tail);
    buffer_release(&spill->window);
    *spill = (struct spill){};
}
