/* Sixteen bytes at a time. The compiler makes SSE2 or NEON of this, which every x86-64 and arm64
 * machine has. */
#pragma once

#include <endian.h>

#include "core/base/bytes.h"

enum { LANE_COUNT = 16 };

typedef uint8_t lanes __attribute__((vector_size(LANE_COUNT)));
typedef uint64_t lane_halves __attribute__((vector_size(LANE_COUNT)));
typedef uint32_t lane_quarters __attribute__((vector_size(LANE_COUNT)));

static inline lanes lanes_load(const uint8_t *from)
{
    lanes loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

/* Each of 1 to 16 bytes in some lane, and nothing else in any. It reads no byte beyond them. */
static inline lanes lanes_gather(const uint8_t *from, size_t size)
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

/* Whether any lane has its top bit set. */
static inline bool lanes_any(lanes marks)
{
    lane_halves halves = (lane_halves)marks;
    return ((halves[0] | halves[1]) & 0x8080808080808080) != 0;
}

/* The first lane with its top bit set; there must be one. */
static inline size_t lanes_first(lanes marks)
{
    lane_halves halves = (lane_halves)(marks & 0x80);
    return halves[0] ? (size_t)__builtin_ctzll(le64toh(halves[0])) / 8
                     : 8 + (size_t)__builtin_ctzll(le64toh(halves[1])) / 8;
}
