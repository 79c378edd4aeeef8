/* UTF-8, strictly: no surrogates, no overlong forms. */
#pragma once

#include "core/base/arena.h"
#include "core/binlog/lanes.h"

enum { UTF8_REPLACEMENT = 0xFFFD };

bool utf8_is_valid(struct bytes text);
/* Borrows valid text. Otherwise a copy, with U+FFFD for each byte that is not valid. */
struct bytes utf8_repair(struct bytes text, struct arena *arena);
/* The size of the longest valid beginning. */
size_t utf8_valid_size(struct bytes text);

[[gnu::always_inline]] static inline bool utf8_is_ascii(struct bytes text)
{
    if (text.size <= LANE_COUNT)
        return text.size == 0 || !lanes_any(lanes_gather(text.data, text.size));
    lanes seen = lanes_load(text.data + text.size - LANE_COUNT);
    for (size_t at = 0; at + LANE_COUNT < text.size; at += LANE_COUNT)
        seen |= lanes_load(text.data + at);
    return !lanes_any(seen);
}

/* Reads a character of valid text, up to `end` or, if that is NULL, a NUL. */
static inline uint32_t utf8_take(const uint8_t **at, const uint8_t *end)
{
    uint32_t code = *(*at)++;
    if (code < 0x80)
        return code;
    code &= code >= 0xF0 ? 0x07 : code >= 0xE0 ? 0x0F : 0x1F;
    while (*at != end && (**at & 0xC0) == 0x80)
        code = code << 6 | (*(*at)++ & 0x3F);
    return code;
}

/* Writes 1 to 4 bytes and returns their end. */
static inline uint8_t *utf8_put(uint8_t *to, uint32_t code)
{
    if (code < 0x80) {
        *to++ = (uint8_t)code;
        return to;
    }
    if (code < 0x800) {
        *to++ = (uint8_t)(0xC0 | code >> 6);
    } else {
        if (code < 0x10000) {
            *to++ = (uint8_t)(0xE0 | code >> 12);
        } else {
            *to++ = (uint8_t)(0xF0 | code >> 18);
            *to++ = (uint8_t)(0x80 | (code >> 12 & 0x3F));
        }
        *to++ = (uint8_t)(0x80 | (code >> 6 & 0x3F));
    }
    *to++ = (uint8_t)(0x80 | (code & 0x3F));
    return to;
}
