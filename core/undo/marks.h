/* Bits for each of any number of 64-bit hashes. Past 16 MB they are kept in a temporary file.
 * Failure sticks in `fault`, so check it once, at the end. Zeroed, it is empty and ready. */
#pragma once

#include <stdint.h>

#include "core/base/fault.h"

struct marks {
    struct mark *slots; /* NULL once they are in the file */
    int descriptor;
    uint64_t slot_count;
    uint64_t count;
    struct fault fault;
};

uint64_t marks_get(struct marks *marks, uint64_t hash);
/* Keeps the bits that were there. */
void marks_add(struct marks *marks, uint64_t hash, uint64_t bits);
void marks_release(struct marks *marks);
