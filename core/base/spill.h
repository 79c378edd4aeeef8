/* Bytes that are appended and read back, any number of them in bounded memory: past 4 MB they go
 * to an unnamed file in $TMPDIR or /var/tmp. Zeroed, it is empty and ready. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

struct spill {
    struct buffer tail; /* what follows the file's bytes */
    uint64_t file_size;
    int descriptor;
    bool has_file;
    struct buffer window; /* the part of the file that was read last */
    uint64_t window_start;
};

static inline uint64_t spill_size(const struct spill *spill)
{
    return spill->file_size + spill->tail.size;
}

bool spill_add(struct spill *spill, struct bytes bytes, struct fault *fault);
/* Borrows, until the next call, part or all of what one spill_add gave. Reading is fast both
 * forwards and backwards. */
bool spill_read(struct spill *spill, uint64_t offset, size_t size, struct bytes *bytes,
                struct fault *fault);
/* Forgets all but the first `size` bytes. */
void spill_truncate(struct spill *spill, uint64_t size);
/* Moves what is in memory to the file. */
bool spill_page_out(struct spill *spill, struct fault *fault);
void spill_release(struct spill *spill);
