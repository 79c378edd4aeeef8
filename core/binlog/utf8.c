#include "core/binlog/utf8.h"

enum { CONTEXT_SIZE = 3 };

static bool continues(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

/* The size of the character that starts with a byte over 0x7F, or 0 if it is not valid. */
static size_t sequence_size(const uint8_t *at, size_t left)
{
    uint8_t lead = at[0];
    if (left < 2 || lead < 0xC2 || lead > 0xF4 || !continues(at[1]))
        return 0;
    if (lead < 0xE0)
        return 2;
    if (left < 3 || !continues(at[2]))
        return 0;
    if (lead < 0xF0)
        return (lead == 0xE0 && at[1] < 0xA0) || (lead == 0xED && at[1] > 0x9F) ? 0 : 3;
    if (left < 4 || !continues(at[3]))
        return 0;
    return (lead == 0xF0 && at[1] < 0x90) || (lead == 0xF4 && at[1] > 0x8F) ? 0 : 4;
}

size_t utf8_valid_size(struct bytes text)
{
    size_t at = 0;
    while (at < text.size) {
        if (text.data[at] >= 0x80) {
            size_t size = sequence_size(text.data + at, text.size - at);
            if (size == 0)
                break;
            at += size;
        } else if (text.size - at >= LANE_COUNT) {
            lanes block = lanes_load(text.data + at);
            at += lanes_any(block) ? lanes_first(block) : LANE_COUNT;
        } else {
            at++;
        }
    }
    return at;
}

/* Marks each byte that is wrong, given the three before it, which must be there to read. */
static inline lanes mark_errors(const uint8_t *at)
{
    lanes byte = lanes_load(at);
    lanes last = lanes_load(at - 1);
    lanes must_continue =
        (lanes)((last >= 0xC0) | (lanes_load(at - 2) >= 0xE0) | (lanes_load(at - 3) >= 0xF0));
    lanes never_valid = (lanes)((byte >= 0xF5) | ((byte & 0xFE) == 0xC0));
    lanes under_a0 = (lanes)((byte & 0x20) == 0);
    lanes under_90 = (lanes)((byte & 0x30) == 0);
    return (must_continue ^ (lanes)((byte & 0xC0) == 0x80)) | never_valid |
           ((lanes)(last == 0xE0) & under_a0) | ((lanes)(last == 0xED) & ~under_a0) |
           ((lanes)(last == 0xF0) & under_90) | ((lanes)(last == 0xF4) & ~under_90);
}

bool utf8_is_valid(struct bytes text)
{
    if (text.size < CONTEXT_SIZE + LANE_COUNT)
        return utf8_is_ascii(text) || utf8_valid_size(text) == text.size;
    uint8_t first[CONTEXT_SIZE + LANE_COUNT] = {};
    memcpy(first + CONTEXT_SIZE, text.data, LANE_COUNT);
    const uint8_t *end = text.data + text.size;
    lanes errors = mark_errors(end - LANE_COUNT);
    for (const uint8_t *at = text.data + LANE_COUNT; end - at > LANE_COUNT; at += LANE_COUNT)
        errors |= mark_errors(at);
    errors |= mark_errors(first + CONTEXT_SIZE);
    return !lanes_any(errors) && end[-1] < 0xC0 && end[-2] < 0xE0 && end[-3] < 0xF0;
}

struct bytes utf8_repair(struct bytes text, struct arena *arena)
{
    if (utf8_is_valid(text))
        return text;
    uint8_t *start = arena_take(arena, text.size * 3);
    uint8_t *to = start;
    for (;;) {
        size_t valid = utf8_valid_size(text);
        to = mempcpy(to, text.data, valid);
        if (valid == text.size)
            return bytes_of(start, (size_t)(to - start));
        to = utf8_put(to, UTF8_REPLACEMENT);
        text = bytes_after(text, valid + 1);
    }
}
