/* The writers of value_text.h that take runs of bytes. */
#include <openssl/evp.h>

#include "core/binlog/utf8.h"
#include "core/binlog/value_put.h"
#include "core/binlog/value_text.h"

enum {
    PIECE_SIZE = 3 * 4096, /* long values go in pieces, so that room for the worst case is small */
    LONGEST_ESCAPE = 6,
};

static const char hex_digits[] = "0123456789abcdef";

static struct bytes take_piece(struct bytes *rest)
{
    struct bytes piece = bytes_of(rest->data, rest->size < PIECE_SIZE ? rest->size : PIECE_SIZE);
    *rest = bytes_after(*rest, piece.size);
    return piece;
}

static inline lanes spell_nibbles(lanes nibbles)
{
    return nibbles + '0' + ((lanes)(nibbles > 9) & ('a' - '0' - 10));
}

void text_add_hex(struct buffer *out, struct bytes bytes)
{
    uint8_t *to = buffer_reserve(out, bytes.size * 2);
    size_t i = 0;
    for (; i + LANE_COUNT <= bytes.size; i += LANE_COUNT) {
        lanes high = spell_nibbles(lanes_load(bytes.data + i) >> 4);
        lanes low = spell_nibbles(lanes_load(bytes.data + i) & 15);
        for (size_t lane = 0; lane < LANE_COUNT; lane++) {
            *to++ = high[lane];
            *to++ = low[lane];
        }
    }
    for (; i < bytes.size; i++) {
        *to++ = (uint8_t)hex_digits[bytes.data[i] >> 4];
        *to++ = (uint8_t)hex_digits[bytes.data[i] & 15];
    }
    buffer_commit(out, to);
}

void text_add_base64(struct buffer *out, struct bytes bytes)
{
    uint8_t *to = buffer_reserve(out, (bytes.size / 3 + 1) * 4 + 1);
    while (bytes.size > 0) {
        struct bytes piece = take_piece(&bytes);
        to += EVP_EncodeBlock(to, piece.data, (int)piece.size);
    }
    buffer_commit(out, to);
}

/* The escapes are MySQL's, as its JSON documents are printed with them too. */
static inline uint8_t *put_character(uint8_t *to, uint8_t byte)
{
    static const char letters[' '] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r',
    };
    if (byte >= ' ') {
        *to = '\\';
        to += byte == '"' || byte == '\\';
        *to++ = byte;
    } else if (letters[byte]) {
        *to++ = '\\';
        *to++ = (uint8_t)letters[byte];
    } else {
        to = mempcpy(to, "\\u00", 4);
        *to++ = (uint8_t)hex_digits[byte >> 4];
        *to++ = (uint8_t)hex_digits[byte & 15];
    }
    return to;
}

[[gnu::always_inline]] static inline uint8_t *put_escaped(uint8_t *to, const uint8_t *from,
                                                          size_t left)
{
    while (left > LANE_COUNT) {
        lanes block = lanes_load(from);
        lanes marks = mark_json_escapes(block);
        size_t taken = LANE_COUNT;
        memcpy(to, &block, LANE_COUNT);
        if (__builtin_expect(lanes_any(marks), 0)) {
            size_t plain = lanes_first(marks);
            to = put_character(to + plain, from[plain]);
            taken = plain + 1;
        } else {
            to += LANE_COUNT;
        }
        from += taken;
        left -= taken;
    }
    if (put_plain_text(to, from, left))
        return to + left;
    for (size_t i = 0; i < left; i++)
        to = put_character(to, from[i]);
    return to;
}

static void add_escaped(struct buffer *out, struct bytes text)
{
    while (text.size > 0) {
        struct bytes piece = take_piece(&text);
        uint8_t *to = buffer_reserve(out, piece.size * LONGEST_ESCAPE);
        buffer_commit(out, put_escaped(to, piece.data, piece.size));
    }
}

void text_add_json_utf8(struct buffer *out, struct bytes text)
{
    if (text.size > PIECE_SIZE) {
        buffer_add_char(out, '"');
        add_escaped(out, text);
        buffer_add_char(out, '"');
        return;
    }
    uint8_t *to = buffer_reserve(out, text.size * LONGEST_ESCAPE + 2);
    *to++ = '"';
    to = put_escaped(to, text.data, text.size);
    *to++ = '"';
    buffer_commit(out, to);
}

void text_add_json_string(struct buffer *out, struct bytes text)
{
    buffer_add_char(out, '"');
    for (;;) {
        size_t valid = utf8_valid_size(text);
        add_escaped(out, bytes_of(text.data, valid));
        if (valid == text.size)
            break;
        buffer_commit(out, utf8_put(buffer_reserve(out, 3), UTF8_REPLACEMENT));
        text = bytes_after(text, valid + 1);
    }
    buffer_add_char(out, '"');
}
