#include "core/binlog/utf8.h"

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

bool utf8_is_valid(struct bytes text)
{
    return utf8_is_ascii(text) || utf8_valid_size(text) == text.size;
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
