#include "core/format/printable.h"

#include "core/base/memory.h"
#include "core/binlog/lanes.h"

/* Characters that a terminal obeys, or that hide or reorder their neighbours. */
static const struct {
    uint32_t first;
    uint32_t last;
} unsafe_ranges[] = {
    { 0x0080, 0x009f }, { 0x00ad, 0x00ad }, { 0x061c, 0x061c }, { 0x180e, 0x180e },
    { 0x200b, 0x200b }, { 0x200e, 0x200f }, { 0x2028, 0x202e }, { 0x2060, 0x206f },
    { 0xfeff, 0xfeff }, { 0xfff9, 0xfffb }, { 0xfffe, 0xffff }, { 0xe0000, 0xe007f },
};

static bool is_unsafe(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(unsafe_ranges) && code >= unsafe_ranges[i].first; i++)
        if (code <= unsafe_ranges[i].last)
            return true;
    return false;
}

/* The size of the multi-byte character that starts the text, or 0 if there is none. */
static size_t read_wide(struct bytes text, uint32_t *code)
{
    static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    uint8_t lead = text.data[0];
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || size > text.size)
        return 0;
    *code = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text.data[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < lowest[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

static inline lanes mark_not_plain(lanes block)
{
    return (lanes)((block < ' ') | (block >= 0x7f));
}

/* At least the one plain byte that is there, and at most a block. */
static size_t plain_size(struct bytes text, size_t at)
{
    if (text.size < LANE_COUNT)
        return 1;
    size_t start = at < text.size - LANE_COUNT ? at : text.size - LANE_COUNT;
    unsigned marks = lanes_bits(mark_not_plain(lanes_load(text.data + start))) | 1U << LANE_COUNT;
    return (size_t)__builtin_ctz(marks >> (at - start));
}

size_t printable_run(struct bytes text, bool ascii)
{
    if (text.size < LANE_COUNT && !lanes_mark_any(text, mark_not_plain))
        return text.size;
    size_t done = 0;
    while (done < text.size) {
        if (text.data[done] >= ' ' && text.data[done] < 0x7f) {
            done += plain_size(text, done);
            continue;
        }
        uint32_t code = 0;
        size_t size = ascii ? 0 : read_wide(bytes_after(text, done), &code);
        if (size == 0 || is_unsafe(code))
            break;
        done += size;
    }
    return done;
}

static void add_code(struct buffer *out, char letter, uint32_t code, unsigned digits)
{
    buffer_add_char(out, '\\');
    buffer_add_char(out, letter);
    while (digits-- > 0)
        buffer_add_char(out, "0123456789abcdef"[code >> (4 * digits) & 15]);
}

size_t printable_escape(struct buffer *out, struct bytes text)
{
    uint32_t code = 0;
    size_t size = read_wide(text, &code);
    if (size > 0) {
        add_code(out, code > 0xffff ? 'U' : 'u', code, code > 0xffff ? 8 : 4);
        return size;
    }
    uint8_t byte = text.data[0];
    if (byte == '\n' || byte == '\r' || byte == '\t')
        buffer_add_text(out, byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t");
    else
        add_code(out, 'x', byte, 2);
    return 1;
}

void printable_add(struct buffer *out, struct bytes text, bool ascii)
{
    while (text.size > 0) {
        size_t run = printable_run(text, ascii);
        buffer_add(out, text.data, run);
        text = bytes_after(text, run);
        if (text.size > 0)
            text = bytes_after(text, printable_escape(out, text));
    }
}

void printable_add_lines(struct buffer *out, struct bytes text)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '\n' && text.data[i] != '\t')
            continue;
        printable_add(out, bytes_of(text.data + start, i - start), false);
        buffer_add_char(out, (char)text.data[i]);
        start = i + 1;
    }
    printable_add(out, bytes_after(text, start), false);
}

struct bytes printable_head(struct bytes text, size_t count)
{
    if (text.size <= count)
        return text;
    size_t size = 0;
    for (; count > 0 && size < text.size; count--) {
        uint32_t code = 0;
        size_t wide = text.data[size] < 0x80 ? 0 : read_wide(bytes_after(text, size), &code);
        size += wide ? wide : 1;
    }
    return bytes_of(text.data, size);
}
