/* Sixteen bytes at a time. The compiler makes SSE2 or NEON of this, which every x86-64 and arm64
 * machine has. */
#pragma once

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/base/bytes.h"

enum { LANE_COUNT = 16 };

typedef uint8_t lanes [[gnu::vector_size(LANE_COUNT)]];
typedef uint64_t lane_halves [[gnu::vector_size(LANE_COUNT)]];
typedef uint32_t lane_quarters [[gnu::vector_size(LANE_COUNT)]];

static inline lanes lanes_load(const uint8_t *from)
{
    lanes loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

/* Each of 1 to 16 bytes in some lane, and nothing else in any. It reads no byte beyond them. */
[[gnu::always_inline]] static inline lanes lanes_gather(const uint8_t *from, size_t size)
{
    if (size >= 8) {
        uint64_t first;
        uint64_t last;
        memcpy(&first, from, 8);
        memcpy(&last, from + size - 8, 8);
        return (lanes)(lane_halves){ first, last };
    }
    uint32_t first;
    uint32_t last;
    if (size >= 4) {
        memcpy(&first, from, 4);
        memcpy(&last, from + size - 4, 4);
    } else {
        first = last =
            from[0] * 0x0101U | (uint32_t)from[size / 2] << 16 | (uint32_t)from[size - 1] << 24;
    }
    return (lanes)(lane_quarters){ first, last, first, last };
}

/* Writes the bytes that lanes_gather read. */
static inline void lanes_scatter(uint8_t *to, size_t size, lanes gathered)
{
    if (size >= 8) {
        memcpy(to, &gathered, 8);
        memcpy(to + size - 8, (uint8_t *)&gathered + 8, 8);
    } else if (size >= 4) {
        memcpy(to, &gathered, 4);
        memcpy(to + size - 4, (uint8_t *)&gathered + 4, 4);
    } else {
        uint32_t three = ((lane_quarters)gathered)[0];
        to[0] = (uint8_t)three;
        to[size / 2] = (uint8_t)(three >> 16);
        to[size - 1] = (uint8_t)(three >> 24);
    }
}

/* The top bit of each lane, the first lane's lowest. */
static inline unsigned lanes_bits(lanes marks)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)marks);
#else
    const uint64_t collect = 0x0102040810204080;
    lane_halves halves = (lane_halves)(marks >> 7);
    return (unsigned)(le64toh(halves[0]) * collect >> 56 | le64toh(halves[1]) * collect >> 56 << 8);
#endif
}

static inline bool lanes_any(lanes marks)
{
    return lanes_bits(marks) != 0;
}

/* The first lane with its top bit set; there must be one. */
static inline size_t lanes_first(lanes marks)
{
    return (size_t)__builtin_ctz(lanes_bits(marks));
}

/* Whether `mark`, which judges each lane by itself, sets the top bit for any of the bytes. */
[[gnu::always_inline]] static inline bool lanes_mark_any(struct bytes text,
                                                         lanes (*mark)(lanes block))
{
    if (text.size <= LANE_COUNT)
        return text.size > 0 && lanes_any(mark(lanes_gather(text.data, text.size)));
    for (size_t at = 0; at + LANE_COUNT < text.size; at += LANE_COUNT)
        if (lanes_any(mark(lanes_load(text.data + at))))
            return true;
    return lanes_any(mark(lanes_load(text.data + text.size - LANE_COUNT)));
}
