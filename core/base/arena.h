/* Memory that is freed all at once and never moves. Zeroed, it is empty and ready. */
#pragma once

#include "core/base/buffer.h"

struct arena {
    struct arena_block *newest;
    uint8_t *next;
    size_t left;
    size_t held_bytes;
    struct buffer draft;
};

void arena_grow(struct arena *arena, size_t size);
/* Forgets every allocation, keeping one modest block for the next ones. */
void arena_reset(struct arena *arena);
void arena_release(struct arena *arena);
/* Zeroed. */
[[gnu::returns_nonnull]] void *arena_new(struct arena *arena, size_t count, size_t size);
/* A copy with a NUL after it. */
struct bytes arena_copy(struct arena *arena, struct bytes bytes);
/* A copy; NULL for NULL. */
const char *arena_text(struct arena *arena, const char *text);

/* An emptied buffer in which to build bytes of unknown size, and then arena_copy them. */
static inline struct buffer *arena_draft(struct arena *arena)
{
    arena->draft.size = 0;
    return &arena->draft;
}

/* Not zeroed; aligned for any type. */
static inline void *arena_take(struct arena *arena, size_t size)
{
    size_t rounded = (size | (alignof(max_align_t) - 1)) + 1;
    if (__builtin_expect(arena->left < rounded, 0))
        arena_grow(arena, rounded);
    void *room = arena->next;
    arena->next += rounded;
    arena->left -= rounded;
    return room;
}
