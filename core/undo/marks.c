#include "core/undo/marks.h"

#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"

enum { FIRST_SLOTS = 1 << 12, MEMORY_SLOTS = 1 << 20, GROWTH = 4, GROUP_SLOTS = 16 };

/* Free while it has no bits. */
struct mark {
    uint64_t hash;
    uint64_t bits;
};

/* Slots are read a group at a time. Where the file has a hole or has ended, they are free. */
static const struct mark *read_group(struct marks *marks, uint64_t first,
                                     struct mark copy[GROUP_SLOTS])
{
    if (marks->slots)
        return &marks->slots[first];
    memset(copy, 0, GROUP_SLOTS * sizeof *copy);
    if (pread(marks->descriptor, copy, GROUP_SLOTS * sizeof *copy, (off_t)(first * sizeof *copy)) <
        0)
        file_temporary_fault(&marks->fault, "read");
    return copy;
}

/* The slot that has the hash, or the free one where it belongs. */
static uint64_t find(struct marks *marks, uint64_t hash, uint64_t *bits)
{
    for (uint64_t first = hash * GROUP_SLOTS;; first += GROUP_SLOTS) {
        first &= marks->slot_count - 1;
        struct mark copy[GROUP_SLOTS];
        const struct mark *group = read_group(marks, first, copy);
        for (size_t i = 0; i < GROUP_SLOTS; i++) {
            *bits = group[i].bits;
            if (group[i].bits == 0 || group[i].hash == hash)
                return first + i;
        }
    }
}

static void store(struct marks *marks, struct mark mark)
{
    uint64_t former = 0;
    uint64_t slot = find(marks, mark.hash, &former);
    marks->count += former == 0;
    mark.bits |= former;
    if (marks->slots)
        marks->slots[slot] = mark;
    else if (mark.bits != former && pwrite(marks->descriptor, &mark, sizeof mark,
                                           (off_t)(slot * sizeof mark)) != sizeof mark)
        file_temporary_fault(&marks->fault, "write");
}

static void grow(struct marks *marks)
{
    struct marks wider = { .slot_count =
                               marks->slot_count ? marks->slot_count * GROWTH : FIRST_SLOTS };
    if (wider.slot_count <= MEMORY_SLOTS)
        wider.slots = memory_new(wider.slot_count, sizeof *wider.slots);
    else if (!file_open_temporary(&wider.descriptor, &marks->fault))
        return;
    for (uint64_t first = 0; first < marks->slot_count; first += GROUP_SLOTS) {
        struct mark copy[GROUP_SLOTS];
        const struct mark *group = read_group(marks, first, copy);
        for (size_t i = 0; i < GROUP_SLOTS && group[i].bits; i++)
            store(&wider, group[i]);
    }
    if (marks->fault.kind)
        wider.fault = marks->fault;
    marks_release(marks);
    *marks = wider;
}

uint64_t marks_get(struct marks *marks, uint64_t hash)
{
    uint64_t bits = 0;
    if (marks->count > 0)
        find(marks, hash, &bits);
    return bits;
}

void marks_add(struct marks *marks, uint64_t hash, uint64_t bits)
{
    if (bits == 0 || marks->fault.kind)
        return;
    if (marks->count * 4 >= marks->slot_count * 3)
        grow(marks);
    if (!marks->fault.kind)
        store(marks, (struct mark){ hash, bits });
}

void marks_release(struct marks *marks)
{
    if (!marks->slots && marks->slot_count > 0)
        close(marks->descriptor);
    free(marks->slots);
    *marks = (struct marks){};
}
