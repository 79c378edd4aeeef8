#include "core/binlog/charset.h"

#include <strings.h>

#include "core/base/cursor.h"
#include "core/base/memory.h"
#include "core/binlog/charset_list.h"

enum {
    FIRST_MARIADB_ID = 576,
    NO_PAD_IDS = 1024, /* MariaDB adds this to a collation's id for its NO PAD twin */
    GB18030_FIRST_SUPPLEMENTARY = 189000,
    LAST_CODE = 0x10FFFF,
};

static const struct charset *find_name(const char *name, size_t size)
{
    if (size == strlen("utf8") && strncasecmp(name, "utf8", size) == 0) {
        name = "utf8mb3";
        size = strlen(name);
    }
    for (size_t i = 0; i < CHARSET_COUNT; i++)
        if (strlen(charset_list[i].name) == size &&
            strncasecmp(charset_list[i].name, name, size) == 0)
            return &charset_list[i];
    return nullptr;
}

const struct charset *charset_by_name(const char *name)
{
    return find_name(name, strlen(name));
}

const struct charset *charset_by_collation_name(const char *name)
{
    return find_name(name, strcspn(name, "_"));
}

const struct charset *charset_by_collation(uint32_t id, bool mariadb)
{
    /* MySQL leaves the higher ids to collations that its users define. */
    if (id == 0 || (!mariadb && id >= FIRST_MARIADB_ID))
        return nullptr;
    if (id > NO_PAD_IDS && id < 2 * NO_PAD_IDS)
        id -= NO_PAD_IDS;
    for (size_t i = 0; i < CHARSET_COUNT; i++) {
        const struct id_range *ranges = charset_list[i].collations;
        for (size_t range = 0; range < COUNT_OF(charset_list[i].collations); range++)
            if (id >= ranges[range].first && id <= ranges[range].last)
                return &charset_list[i];
    }
    return nullptr;
}

const char *charset_name(const struct charset *charset)
{
    return charset->name;
}

bool charset_is_binary(const struct charset *charset)
{
    return charset->encoding == ENCODING_BINARY;
}

bool charset_is_utf8(const struct charset *charset)
{
    return charset->encoding == ENCODING_UTF8;
}

bool charset_extends_ascii(const struct charset *charset)
{
    return charset->encoding <= ENCODING_UTF8 || charset->encoding >= ENCODING_SINGLE;
}

unsigned charset_min_bytes(const struct charset *charset)
{
    if (charset->encoding == ENCODING_UTF32)
        return 4;
    return charset->encoding >= ENCODING_UCS2 && charset->encoding <= ENCODING_UTF16LE ? 2 : 1;
}

unsigned charset_max_bytes(const struct charset *charset)
{
    return charset->max_bytes;
}

bool charset_check(const struct charset *charset, struct fault *fault)
{
    if (charset->encoding < ENCODING_SEVEN_BITS || charset_map(charset))
        return true;
    return fault_set(fault, FAULT_CONFIG, "install the C library's iconv modules",
                     "this system cannot convert the character set %s (%s)", charset->name,
                     charset->iconv_name);
}

static uint32_t take_unit(enum encoding encoding, struct cursor *in)
{
    if (encoding == ENCODING_UTF16LE)
        return (uint32_t)cursor_uint(in, 2);
    return (uint32_t)cursor_uint_big(in, encoding == ENCODING_UTF32 ? 4 : 2);
}

static uint32_t take_wide(enum encoding encoding, struct cursor *in)
{
    uint32_t code = take_unit(encoding, in);
    if ((encoding == ENCODING_UTF16 || encoding == ENCODING_UTF16LE) &&
        code >> 10 == 0xD800 >> 10) {
        uint32_t low = take_unit(encoding, in);
        if (low >> 10 == 0xDC00 >> 10)
            return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    bool is_surrogate = code >> 11 == 0xD800 >> 11;
    return in->overrun || is_surrogate || code > LAST_CODE ? UTF8_REPLACEMENT | CODE_AMBIGUOUS
                                                           : code;
}

static uint32_t gb18030_code(const uint32_t *map, const uint8_t *bytes)
{
    uint32_t number = (bytes[0] - 0x81U) * 12600 + (bytes[1] & 15U) * 1260 +
                      (bytes[2] - 0x81U) * 10 + (bytes[3] & 15U);
    if (number < SLOT_COUNT - SLOT_FOUR_BYTES)
        return map[SLOT_FOUR_BYTES + number];
    uint32_t above = number - GB18030_FIRST_SUPPLEMENTARY;
    return above <= LAST_CODE - 0x10000 ? 0x10000 + above : CODE_UNMAPPED;
}

[[gnu::always_inline]] static inline size_t character_size(enum encoding encoding,
                                                           const uint8_t *at, size_t left)
{
    if (encoding <= ENCODING_SINGLE || at[0] <= 0x80 || left == 1)
        return 1;
    if (encoding == ENCODING_SJIS && at[0] >= 0xA0 && at[0] < 0xE0)
        return 1;
    if (encoding == ENCODING_EUCJP && at[0] == 0x8F)
        return left >= 3 ? 3 : 1;
    if (encoding == ENCODING_GB18030 && at[1] >= '0' && at[1] <= '9')
        return left >= 4 ? 4 : 1;
    /* The server does not let a stray first byte swallow a quote after it. */
    return at[1] >= 0x40 ? 2 : 1;
}

[[gnu::always_inline]] static inline uint32_t take_mapped(enum encoding encoding,
                                                          const uint32_t *map, struct cursor *in)
{
    const uint8_t *at = in->next;
    switch (cursor_bytes(in, character_size(encoding, at, in->left)).size) {
    case 2:
        return map[at[0] << 8 | at[1]];
    case 3:
        return map[(at[1] & 0x7F) << 8 | at[2]];
    case 4:
        return gb18030_code(map, at);
    default:
        return map[at[0]];
    }
}

/* Reads and writes a whole block, but moves only over the ASCII that it starts with. */
[[gnu::always_inline]] static inline uint8_t *put_ascii_run(uint8_t *to, struct cursor *in)
{
    lanes block = lanes_load(in->next);
    size_t size = lanes_any(block) ? lanes_first(block) : LANE_COUNT;
    memcpy(to, &block, LANE_COUNT);
    cursor_skip(in, size);
    return to + size;
}

[[gnu::always_inline]] static inline uint8_t *put_converted(uint8_t *to, enum encoding encoding,
                                                            const uint32_t *map, struct bytes text,
                                                            bool *ambiguous)
{
    uint32_t seen = 0;
    for (struct cursor in = cursor_over(text); in.left > 0;) {
        if (encoding >= ENCODING_SINGLE && *in.next < 0x80 && in.left >= LANE_COUNT) {
            to = put_ascii_run(to, &in);
            continue;
        }
        uint32_t code = encoding >= ENCODING_SEVEN_BITS ? take_mapped(encoding, map, &in)
                                                        : take_wide(encoding, &in);
        seen |= code;
        to = utf8_put(to, code & (CODE_AMBIGUOUS - 1));
    }
    *ambiguous = seen & CODE_AMBIGUOUS;
    return to;
}

/* Sets `*ambiguous` when other bytes give the same text. */
static struct bytes convert(const struct charset *charset, struct bytes text, struct arena *arena,
                            bool *ambiguous)
{
    enum encoding encoding = charset->encoding;
    const uint32_t *map = encoding >= ENCODING_SEVEN_BITS ? charset_map(charset) : nullptr;
    if (encoding <= ENCODING_UTF8 || (encoding >= ENCODING_SEVEN_BITS && !map)) {
        struct bytes repaired = utf8_repair(text, arena);
        *ambiguous = repaired.data != text.data;
        return repaired;
    }
    uint8_t *start = arena_take(arena, text.size * 3);
    uint8_t *to;
    /* The commonest each get a loop of their own, with no tests for the others. */
    if (encoding == ENCODING_SINGLE)
        to = put_converted(start, ENCODING_SINGLE, map, text, ambiguous);
    else if (encoding == ENCODING_DOUBLE)
        to = put_converted(start, ENCODING_DOUBLE, map, text, ambiguous);
    else
        to = put_converted(start, encoding, map, text, ambiguous);
    return bytes_of(start, (size_t)(to - start));
}

struct bytes charset_to_utf8(const struct charset *charset, struct bytes text, struct arena *arena)
{
    bool ambiguous;
    if (utf8_is_ascii(text) && charset_extends_ascii(charset))
        return text;
    return convert(charset, text, arena, &ambiguous);
}

static bool has_character(const struct charset *charset, uint32_t code)
{
    if (charset->encoding == ENCODING_BINARY || charset->max_bytes == 4)
        return true;
    if (code > UINT16_MAX)
        return false;
    const uint32_t *map = charset->encoding >= ENCODING_SEVEN_BITS ? charset_map(charset) : nullptr;
    return !map || charset_map_has(charset, map, code);
}

struct bytes charset_narrow(const struct charset *charset, struct bytes text, struct arena *arena)
{
    uint8_t *start = arena_new(arena, text.size + 1, 1);
    uint8_t *to = start;
    for (const uint8_t *at = text.data; text.size && at < text.data + text.size;) {
        uint32_t code = utf8_take(&at, text.data + text.size);
        to = utf8_put(to, has_character(charset, code) ? code : '?');
    }
    return bytes_of(start, (size_t)(to - start));
}

/* Control characters would be a sign of binary data, or of UTF-16. */
static inline lanes mark_unprintable(lanes block)
{
    return (lanes)(((block < ' ') | (block > '~')) & (block != '\t') & (block != '\n') &
                   (block != '\r'));
}

void charset_read(const struct charset *charset, struct bytes stored, struct value *value,
                  struct arena *arena)
{
    if (charset ? charset_is_binary(charset) : lanes_mark_any(stored, mark_unprintable)) {
        *value = (struct value){ .kind = VALUE_BINARY, .untyped = !charset, .bytes = stored };
        return;
    }
    bool ambiguous = false;
    struct bytes text = charset ? convert(charset, stored, arena, &ambiguous) : stored;
    *value = (struct value){ .kind = VALUE_TEXT, .bytes = text };
    if (ambiguous)
        value->stored = memcpy(arena_take(arena, sizeof stored), &stored, sizeof stored);
}
