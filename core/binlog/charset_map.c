/* iconv is asked once for each character, so that converting text needs no handle and no lock. */
#include <iconv.h>
#include <stdatomic.h>

#include "core/base/memory.h"
#include "core/binlog/charset_list.h"
#include "core/binlog/utf8.h"

/* After its slots, a map has a bit for each code point that they hold. */
enum { CODE_WORDS = (UINT16_MAX + 1) / 32 };

static size_t slot_count(enum encoding encoding)
{
    if (encoding <= ENCODING_SINGLE)
        return 256;
    return encoding == ENCODING_GB18030 ? SLOT_COUNT : SLOT_FOUR_BYTES;
}

/* Writes the character that has this slot and returns its size, or 0 if the slot is unused. */
static size_t slot_character(enum encoding encoding, size_t slot, char bytes[4])
{
    if (slot >= SLOT_FOUR_BYTES) {
        size_t number = slot - SLOT_FOUR_BYTES;
        bytes[0] = (char)(0x81 + number / 12600);
        bytes[1] = (char)('0' + number / 1260 % 10);
        bytes[2] = (char)(0x81 + number / 10 % 126);
        bytes[3] = (char)('0' + number % 10);
        return 4;
    }
    size_t size = 0;
    if (slot > 0xFF && slot < 0x8000) {
        if (encoding != ENCODING_EUCJP)
            return 0;
        bytes[size++] = (char)0x8F;
    }
    if (slot > 0xFF)
        bytes[size++] = (char)(slot >> 8 | 0x80);
    bytes[size++] = (char)slot;
    return size;
}

static uint16_t ask_iconv(iconv_t converter, char *from, size_t size)
{
    uint8_t code[2] = {};
    char *to = (char *)code;
    size_t room = sizeof code;
    if (iconv(converter, &from, &size, &to, &room) == (size_t)-1)
        return 0;
    return (uint16_t)(code[0] << 8 | code[1]);
}

/* ASCII keeps its own code points, so that it never needs a look at the map. */
static void mark_ambiguous(uint32_t *map, size_t count)
{
    uint8_t *uses = memory_new(UINT16_MAX + 1, 1);
    uses[UTF8_REPLACEMENT] = 2;
    for (size_t slot = 0; slot < count; slot++)
        uses[map[slot]] = uses[map[slot]] ? 2 : 1;
    for (size_t slot = 1; slot < count; slot++) {
        if (map[slot] == 0)
            map[slot] = CODE_UNMAPPED;
        else if (uses[map[slot]] > 1 && (slot >= 0x80 || map[slot] != slot))
            map[slot] |= CODE_AMBIGUOUS;
    }
    free(uses);
}

static uint32_t *make_map(const struct charset *charset)
{
    iconv_t converter = iconv_open("UTF-16BE", charset->iconv_name);
    if ((intptr_t)converter == -1)
        return nullptr;
    size_t count = slot_count(charset->encoding);
    uint32_t *map = memory_new(count + CODE_WORDS, sizeof *map);
    for (size_t slot = 0; slot < count; slot++) {
        char bytes[4];
        map[slot] = ask_iconv(converter, bytes, slot_character(charset->encoding, slot, bytes));
    }
    iconv_close(converter);
    for (const struct correction *fix = charset->corrections; fix && fix->last; fix++)
        for (uint32_t slot = fix->first; slot <= fix->last; slot++)
            map[slot] = fix->code ? fix->code + slot - fix->first : 0;
    for (size_t slot = 0; slot < count; slot++)
        map[count + map[slot] / 32] |= 1U << map[slot] % 32;
    mark_ambiguous(map, count);
    return map;
}

const uint32_t *charset_map(const struct charset *charset)
{
    static _Atomic(uint32_t *) maps[CHARSET_COUNT];
    _Atomic(uint32_t *) *shared = &maps[charset - charset_list];
    uint32_t *map = atomic_load(shared);
    if (map)
        return map;
    uint32_t *made = make_map(charset);
    if (atomic_compare_exchange_strong(shared, &map, made))
        return made;
    free(made);
    return map;
}

bool charset_map_has(const struct charset *charset, const uint32_t *map, uint32_t code)
{
    return map[slot_count(charset->encoding) + code / 32] >> code % 32 & 1;
}
