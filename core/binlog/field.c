#include "core/binlog/field.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "core/base/cursor.h"
#include "core/base/vital.h"
#include "core/binlog/value_text.h"

enum {
    INET6_WORDS = 8,
    DEFLATE_MAX_RATIO = 1032,
    /* The byte that starts a compressed value. */
    HEADER_METHOD = 0xF0,
    HEADER_ZLIB = 0x80,
    HEADER_UNWRAPPED = 0x08,
    HEADER_LENGTH_SIZE = 0x07,
};

static struct bytes join_members(const struct column *column, uint64_t mask, struct arena *arena)
{
    if ((mask & (mask - 1)) == 0)
        return column->labels[__builtin_ctzll(mask)];
    struct buffer *text = arena_draft(arena);
    for (; mask != 0; mask &= mask - 1) {
        /* Like the server, put no comma after an empty first label. */
        if (text->size > 0)
            buffer_add_char(text, ',');
        buffer_add_bytes(text, column->labels[__builtin_ctzll(mask)]);
    }
    return arena_copy(arena, buffer_bytes(text));
}

bool field_member(const struct column *column, uint64_t number, struct value *value,
                  struct arena *arena)
{
    *value = (struct value){ .kind = VALUE_UINT, .natural = number, .bytes = bytes_of("", 0) };
    if (!column->labels)
        return true;
    bool is_set = column->type == COLUMN_SET;
    value->kind = is_set ? VALUE_SET : VALUE_ENUM;
    if (number == 0)
        return true;
    if ((is_set ? 64 - (unsigned)__builtin_clzll(number) : number) > column->label_count)
        return false;
    value->bytes = is_set ? join_members(column, number, arena) : column->labels[number - 1];
    return true;
}

static void add_uuid(struct buffer *out, const uint8_t *bytes)
{
    static const uint8_t part_sizes[] = { 4, 2, 2, 2, 6 };
    for (size_t i = 0; i < sizeof part_sizes; i++) {
        if (i > 0)
            buffer_add_char(out, '-');
        text_add_hex(out, bytes_of(bytes, part_sizes[i]));
        bytes += part_sizes[i];
    }
}

static void add_inet4(struct buffer *out, const uint8_t *bytes)
{
    for (size_t i = 0; i < 4; i++) {
        if (i > 0)
            buffer_add_char(out, '.');
        text_add_uint(out, bytes[i]);
    }
}

static void add_inet6_word(struct buffer *out, unsigned word)
{
    for (int shift = 12; shift >= 0; shift -= 4)
        if (word >> shift != 0 || shift == 0)
            buffer_add_char(out, "0123456789abcdef"[word >> shift & 15]);
}

/* Not inet_ntop: MariaDB shortens even a single zero word to "::". */
static void add_inet6(struct buffer *out, const uint8_t *bytes)
{
    unsigned words[INET6_WORDS];
    size_t gap = INET6_WORDS;
    size_t gap_size = 0;
    for (size_t i = 0, run = 0; i < INET6_WORDS; i++) {
        words[i] = (unsigned)bytes[2 * i] << 8 | bytes[2 * i + 1];
        run = words[i] == 0 ? run + 1 : 0;
        if (run > gap_size) {
            gap_size = run;
            gap = i + 1 - run;
        }
    }
    if (gap == 0 && (gap_size == 6 || (gap_size == 5 && words[5] == 0xFFFF))) {
        buffer_add_text(out, gap_size == 6 ? "::" : "::ffff:");
        add_inet4(out, bytes + 12);
        return;
    }
    for (size_t i = 0; i < INET6_WORDS; i++) {
        if (i == gap) {
            buffer_add_text(out, "::");
            i += gap_size - 1;
            continue;
        }
        if (i > 0 && i != gap + gap_size)
            buffer_add_char(out, ':');
        add_inet6_word(out, words[i]);
    }
}

bool field_padded(const struct column *column, struct bytes stored, struct value *value,
                  struct arena *arena)
{
    enum column_type type = column->type;
    size_t size = type == COLUMN_CHAR ? column->length : type == COLUMN_INET4 ? 4 : 16;
    if (stored.size > size)
        return false;
    if (stored.size < size)
        stored = bytes_of(memcpy(arena_new(arena, size, 1), stored.data, stored.size), size);
    if (type == COLUMN_CHAR) {
        *value = (struct value){ .kind = VALUE_BINARY, .bytes = stored };
        return true;
    }
    struct buffer *text = arena_draft(arena);
    if (type == COLUMN_UUID)
        add_uuid(text, stored.data);
    else if (type == COLUMN_INET4)
        add_inet4(text, stored.data);
    else
        add_inet6(text, stored.data);
    *value = (struct value){ .kind = VALUE_TEXT, .bytes = arena_copy(arena, buffer_bytes(text)) };
    return true;
}

static uint64_t take_inflated_size(struct cursor *in, uint8_t header)
{
    size_t width = header & HEADER_LENGTH_SIZE;
    return (header & HEADER_METHOD) == HEADER_ZLIB && width ? cursor_uint_big(in, width) : 0;
}

uint64_t field_inflated_size(struct bytes stored)
{
    struct cursor in = cursor_over(stored);
    uint8_t header = cursor_byte(&in);
    return take_inflated_size(&in, header);
}

bool field_inflate(struct bytes *stored, struct arena *arena)
{
    struct cursor in = cursor_over(*stored);
    uint8_t header = cursor_byte(&in);
    if ((header & HEADER_METHOD) == 0) {
        *stored = cursor_rest(&in);
        return true;
    }
    uint64_t size = take_inflated_size(&in, header);
    if (size == 0 || size > FIELD_MAX_INFLATED_BYTES || size > in.left * DEFLATE_MAX_RATIO)
        return false;
    struct libdeflate_decompressor *inflater = vital_block(libdeflate_alloc_decompressor());
    uint8_t *room = arena_take(arena, size);
    enum libdeflate_result result =
        header & HEADER_UNWRAPPED
            ? libdeflate_deflate_decompress(inflater, in.next, in.left, room, size, nullptr)
            : libdeflate_zlib_decompress(inflater, in.next, in.left, room, size, nullptr);
    libdeflate_free_decompressor(inflater);
    *stored = bytes_of(room, size);
    return result == LIBDEFLATE_SUCCESS;
}
