#include "core/base/arena.h"

#include <stdckdint.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

/* So that a sanitizer sees the end and the life of each allocation. */
#ifdef ARENA_SEPARATE_BLOCKS
enum { FIRST_BLOCK_BYTES = 0, LARGEST_KEPT_BYTES = 0 };
#else
enum { FIRST_BLOCK_BYTES = 512, LARGEST_KEPT_BYTES = 256 * 1024 };
#endif

struct arena_block {
    struct arena_block *older;
    size_t size;
    uint8_t room[];
};

static void start_block(struct arena *arena, struct arena_block *block)
{
    block->older = arena->newest;
    arena->newest = block;
    arena->next = block->room;
    arena->left = block->size;
    arena->held_bytes += block->size;
}

void arena_grow(struct arena *arena, size_t size)
{
    size_t usual = arena->held_bytes + FIRST_BLOCK_BYTES;
    if (usual > LARGEST_KEPT_BYTES)
        usual = LARGEST_KEPT_BYTES;
    if (size < usual)
        size = usual;
    struct arena_block *block = memory_resize(nullptr, 1, sizeof *block + size);
    block->size = size;
    start_block(arena, block);
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_release(struct arena *arena)
{
    free_blocks(arena->newest);
    buffer_release(&arena->draft);
    *arena = (struct arena){};
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->newest;
    if (!kept || kept->size > LARGEST_KEPT_BYTES || arena->draft.capacity > LARGEST_KEPT_BYTES) {
        arena_release(arena);
        return;
    }
    free_blocks(kept->older);
    arena->newest = nullptr;
    arena->held_bytes = 0;
    start_block(arena, kept);
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t total = 0;
    if (ckd_mul(&total, count, size) || total > SIZE_MAX / 4)
        vital_lack_memory();
    return memset(arena_take(arena, total), 0, total);
}

struct bytes arena_copy(struct arena *arena, struct bytes bytes)
{
    uint8_t *copy = arena_take(arena, bytes.size + 1);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return bytes_of(copy, bytes.size);
}

const char *arena_text(struct arena *arena, const char *text)
{
    return text ? (const char *)arena_copy(arena, bytes_of_text(text)).data : nullptr;
}
