/* What is known of each character set. Private to the charset files. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum encoding {
    ENCODING_BINARY,
    ENCODING_UTF8,
    ENCODING_UCS2,
    ENCODING_UTF16,
    ENCODING_UTF16LE,
    ENCODING_UTF32,
    /* The rest are converted through a map. */
    ENCODING_SEVEN_BITS, /* with letters in place of some of ASCII */
    ENCODING_SINGLE,
    ENCODING_DOUBLE, /* any byte over 0x80 starts a pair */
    ENCODING_SJIS,   /* but for the half-width katakana */
    ENCODING_EUCJP,  /* 0x8F starts three bytes */
    ENCODING_GB18030,
};

/* A map has a slot for each character: a byte or a pair is its own slot; EUC-JP's three bytes are
 * the last two without the top bit; GB18030's four bytes count up from SLOT_FOUR_BYTES. */
enum { SLOT_FOUR_BYTES = 0x10000, SLOT_COUNT = SLOT_FOUR_BYTES + 39420 };

/* Where the servers differ from iconv: these slots have consecutive code points from `code`, or
 * with a `code` of 0 no character. A list ends with a `last` of 0. */
struct correction {
    uint32_t first;
    uint32_t last;
    uint16_t code;
};

struct id_range {
    uint16_t first;
    uint16_t last;
};

struct charset {
    const char *name;
    uint8_t max_bytes;
    enum encoding encoding;
    const char *iconv_name;
    const struct correction *corrections;
    struct id_range collations[7];
};

enum { CHARSET_COUNT = 41 };

extern const struct charset charset_list[CHARSET_COUNT];

enum {
    CODE_AMBIGUOUS = 1 << 24,             /* added to a code point that other bytes give too */
    CODE_UNMAPPED = '?' | CODE_AMBIGUOUS, /* what the servers make of a character not in Unicode */
};

/* The code point in each slot. It is made at first use and kept for the life
 * of the process. NULL when iconv lacks the set. */
const uint32_t *charset_map(const struct charset *charset);
/* Whether some slot has this code point, which is in the Basic Multilingual Plane. */
bool charset_map_has(const struct charset *charset, const uint32_t *map, uint32_t code);
