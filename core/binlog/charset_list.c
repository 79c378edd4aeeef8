#include "core/binlog/charset_list.h"

static const struct correction latin1_corrections[] = {
    { 0x81, 0x81, 0x0081 },
    { 0x8D, 0x8D, 0x008D },
    { 0x8F, 0x90, 0x008F },
    { 0x9D, 0x9D, 0x009D },
    {},
};

static const struct correction armscii8_corrections[] = {
    { 0xA1, 0xA1, 0x2741 }, { 0xA2, 0xA2, 0x00A7 }, { 0xAD, 0xAD, 0x055F },
    { 0xFE, 0xFE, 0x2019 }, { 0xFF, 0xFF, 0x0027 }, {},
};

static const struct correction big5_corrections[] = {
    { 0xA145, 0xA145, 0x2022 }, { 0xA14E, 0xA14E, 0xFF64 }, { 0xA15A, 0xA15A, 0xFFFD },
    { 0xA1C2, 0xA1C2, 0x203E }, { 0xA1C3, 0xA1C3, 0xFFFD }, { 0xA1C5, 0xA1C5, 0xFFFD },
    { 0xA1E3, 0xA1E3, 0x223C }, { 0xA1F2, 0xA1F2, 0x2641 }, { 0xA1F3, 0xA1F3, 0x2609 },
    { 0xA1FE, 0xA1FE, 0xFFFD }, { 0xA240, 0xA240, 0xFFFD }, { 0xA241, 0xA241, 0xFF0F },
    { 0xA242, 0xA242, 0xFF3C }, { 0xA244, 0xA244, 0x00A5 }, { 0xA246, 0xA247, 0x00A2 },
    { 0xA2CC, 0xA2CC, 0xFFFD }, { 0xA2CE, 0xA2CE, 0xFFFD }, { 0xA3E1, 0xA3E1, 0 },
    { 0xC6A1, 0xC6A1, 0x30FE }, { 0xC6A2, 0xC6A3, 0x309D }, { 0xC6A4, 0xC6A4, 0x3005 },
    { 0xC6A5, 0xC6F7, 0x3041 }, { 0xC6F8, 0xC6FE, 0x30A1 }, { 0xC740, 0xC77E, 0x30A8 },
    { 0xC7A1, 0xC7B0, 0x30E7 }, { 0xC7B1, 0xC7B2, 0x0414 }, { 0xC7B3, 0xC7B3, 0x0401 },
    { 0xC7B4, 0xC7BA, 0x0416 }, { 0xC7BB, 0xC7CD, 0x0423 }, { 0xC7CE, 0xC7CE, 0x0451 },
    { 0xC7CF, 0xC7E8, 0x0436 }, { 0xC7E9, 0xC7F2, 0x2460 }, { 0xC7F3, 0xC7FC, 0x2474 },
    { 0xC7FD, 0xC8FE, 0 },      { 0xF9DD, 0xF9FE, 0 },      {},
};

static const struct correction cp1256_corrections[] = {
    { 0x8A, 0x8A, 0 }, { 0x8F, 0x8F, 0 }, { 0x98, 0x98, 0 },
    { 0x9A, 0x9A, 0 }, { 0x9F, 0x9F, 0 }, { 0xAA, 0xAA, 0 },
    { 0xC0, 0xC0, 0 }, { 0xFF, 0xFF, 0 }, {},
};

static const struct correction cp866_corrections[] = {
    { 0xFC, 0xFC, 0x207F },
    { 0xFD, 0xFD, 0x00B2 },
    {},
};

static const struct correction dec8_corrections[] = {
    { 0xA0, 0xA0, 0x00A0 },
    {},
};

static const struct correction gb18030_corrections[] = {
    { 0xA6D9, 0xA6DF, 0xE78D },   { 0xA6EC, 0xA6ED, 0xE794 },   { 0xA6F3, 0xA6F3, 0xE796 },
    { 0xFE51, 0xFE53, 0xE816 },   { 0xFE59, 0xFE59, 0xE81E },   { 0xFE61, 0xFE61, 0xE826 },
    { 0xFE66, 0xFE67, 0xE82B },   { 0xFE6C, 0xFE6D, 0xE831 },   { 0xFE76, 0xFE76, 0xE83B },
    { 0xFE7E, 0xFE7E, 0xE843 },   { 0xFE90, 0xFE91, 0xE854 },   { 0xFEA0, 0xFEA0, 0xE864 },
    { 0x14A71, 0x14A78, 0x9FB4 }, { 0x198A4, 0x198AD, 0xFE10 }, {},
};

static const struct correction geostd8_corrections[] = {
    { 0x80, 0x80, 0x20AC }, { 0x81, 0x81, 0 },      { 0x83, 0x83, 0 }, { 0x88, 0x88, 0 },
    { 0x8A, 0x8A, 0 },      { 0x8C, 0x90, 0 },      { 0x98, 0x9A, 0 }, { 0x9C, 0x9F, 0 },
    { 0xE6, 0xFC, 0 },      { 0xFD, 0xFD, 0x2116 }, { 0xFE, 0xFF, 0 }, {},
};

static const struct correction greek_corrections[] = {
    { 0xA1, 0xA1, 0x02BD }, { 0xA2, 0xA2, 0x02BC }, { 0xA4, 0xA5, 0 }, { 0xAA, 0xAA, 0 }, {},
};

static const struct correction hebrew_corrections[] = {
    { 0xAF, 0xAF, 0x203E },
    {},
};

static const struct correction keybcs2_corrections[] = {
    { 0x80, 0x80, 0x010C }, { 0x83, 0x83, 0x010F }, { 0x85, 0x85, 0x010E }, { 0x86, 0x86, 0x0164 },
    { 0x87, 0x87, 0x010D }, { 0x88, 0x88, 0x011B }, { 0x89, 0x89, 0x011A }, { 0x8A, 0x8A, 0x0139 },
    { 0x8B, 0x8B, 0x00CD }, { 0x8C, 0x8C, 0x013E }, { 0x8D, 0x8D, 0x013A }, { 0x8F, 0x8F, 0x00C1 },
    { 0x91, 0x91, 0x017E }, { 0x92, 0x92, 0x017D }, { 0x95, 0x95, 0x00D3 }, { 0x96, 0x96, 0x016F },
    { 0x97, 0x97, 0x00DA }, { 0x98, 0x98, 0x00FD }, { 0x9B, 0x9B, 0x0160 }, { 0x9C, 0x9C, 0x013D },
    { 0x9D, 0x9D, 0x00DD }, { 0x9E, 0x9E, 0x0158 }, { 0x9F, 0x9F, 0x0165 }, { 0xA4, 0xA4, 0x0148 },
    { 0xA5, 0xA5, 0x0147 }, { 0xA6, 0xA6, 0x016E }, { 0xA7, 0xA7, 0x00D4 }, { 0xA8, 0xA8, 0x0161 },
    { 0xA9, 0xA9, 0x0159 }, { 0xAA, 0xAA, 0x0155 }, { 0xAB, 0xAB, 0x0154 }, {},
};

static const struct correction koi8u_corrections[] = {
    { 0x95, 0x95, 0x2022 },
    {},
};

static const struct correction macroman_corrections[] = {
    { 0xC6, 0xC6, 0x2206 },
    { 0xF0, 0xF0, 0xF8FF },
    {},
};

static const struct correction sjis_corrections[] = {
    { 0x5C, 0x5C, 0x005C },
    { 0x7E, 0x7E, 0x007E },
    { 0x815F, 0x815F, 0x005C },
    {},
};

static const struct correction swe7_corrections[] = {
    { 0x24, 0x24, 0x0024 },
    { 0x7F, 0x7F, 0 },
    {},
};

static const struct correction tis620_corrections[] = {
    { 0x80, 0x9F, 0x0080 },
    { 0xA0, 0xA0, 0xFFFD },
    { 0xDB, 0xDB, 0xFFFD },
    { 0xDC, 0xDC, 0xFFFD },
    { 0xDD, 0xDD, 0xFFFD },
    { 0xDE, 0xDE, 0xFFFD },
    { 0xFC, 0xFC, 0xFFFD },
    { 0xFD, 0xFD, 0xFFFD },
    { 0xFE, 0xFE, 0xFFFD },
    { 0xFF, 0xFF, 0xFFFD },
    {},
};

static const struct correction ujis_corrections[] = {
    { 0x22B7, 0x22B7, 0x007E },
    { 0x75A1, 0x75FE, 0xE3AC },
    { 0x76A1, 0x76FE, 0xE40A },
    { 0x77A1, 0x77FE, 0xE468 },
    { 0x78A1, 0x78FE, 0xE4C6 },
    { 0x79A1, 0x79FE, 0xE524 },
    { 0x7AA1, 0x7AFE, 0xE582 },
    { 0x7BA1, 0x7BFE, 0xE5E0 },
    { 0x7CA1, 0x7CFE, 0xE63E },
    { 0x7DA1, 0x7DFE, 0xE69C },
    { 0x7EA1, 0x7EFE, 0xE6FA },
    { 0xA1C0, 0xA1C0, 0x005C },
    { 0xF5A1, 0xF5FE, 0xE000 },
    { 0xF6A1, 0xF6FE, 0xE05E },
    { 0xF7A1, 0xF7FE, 0xE0BC },
    { 0xF8A1, 0xF8FE, 0xE11A },
    { 0xF9A1, 0xF9FE, 0xE178 },
    { 0xFAA1, 0xFAFE, 0xE1D6 },
    { 0xFBA1, 0xFBFE, 0xE234 },
    { 0xFCA1, 0xFCFE, 0xE292 },
    { 0xFDA1, 0xFDFE, 0xE2F0 },
    { 0xFEA1, 0xFEFE, 0xE34E },
    {},
};

/* The commonest come first. Collation ids from 576 are MariaDB's. */
const struct charset charset_list[CHARSET_COUNT] = {
    { "utf8mb4",
      4,
      ENCODING_UTF8,
      nullptr,
      nullptr,
      { { 45, 46 }, { 224, 247 }, { 255, 323 }, { 608, 639 }, { 2304, 2559 } } },
    { "binary", 1, ENCODING_BINARY, nullptr, nullptr, { { 63, 63 } } },
    { "latin1",
      1,
      ENCODING_SINGLE,
      "CP1252",
      latin1_corrections,
      { { 5, 5 }, { 8, 8 }, { 15, 15 }, { 31, 31 }, { 47, 49 }, { 94, 94 } } },
    { "utf8mb3",
      3,
      ENCODING_UTF8,
      nullptr,
      nullptr,
      { { 33, 33 },
        { 76, 76 },
        { 83, 83 },
        { 192, 215 },
        { 223, 223 },
        { 576, 607 },
        { 2048, 2303 } } },
    { "armscii8",
      1,
      ENCODING_SINGLE,
      "ARMSCII-8",
      armscii8_corrections,
      { { 32, 32 }, { 64, 64 } } },
    { "ascii", 1, ENCODING_SINGLE, "ASCII", nullptr, { { 11, 11 }, { 65, 65 } } },
    { "big5", 2, ENCODING_DOUBLE, "BIG5", big5_corrections, { { 1, 1 }, { 84, 84 } } },
    { "cp1250",
      1,
      ENCODING_SINGLE,
      "CP1250",
      nullptr,
      { { 26, 26 }, { 34, 34 }, { 44, 44 }, { 66, 66 }, { 99, 99 } } },
    { "cp1251", 1, ENCODING_SINGLE, "CP1251", nullptr, { { 14, 14 }, { 23, 23 }, { 50, 52 } } },
    { "cp1256", 1, ENCODING_SINGLE, "CP1256", cp1256_corrections, { { 57, 57 }, { 67, 67 } } },
    { "cp1257", 1, ENCODING_SINGLE, "CP1257", nullptr, { { 29, 29 }, { 58, 59 } } },
    { "cp850", 1, ENCODING_SINGLE, "IBM850", nullptr, { { 4, 4 }, { 80, 80 } } },
    { "cp852", 1, ENCODING_SINGLE, "IBM852", nullptr, { { 40, 40 }, { 81, 81 } } },
    { "cp866", 1, ENCODING_SINGLE, "IBM866", cp866_corrections, { { 36, 36 }, { 68, 68 } } },
    { "cp932", 2, ENCODING_SJIS, "CP932", nullptr, { { 95, 96 } } },
    { "dec8", 1, ENCODING_SINGLE, "DEC-MCS", dec8_corrections, { { 3, 3 }, { 69, 69 } } },
    { "eucjpms", 3, ENCODING_EUCJP, "EUC-JP-MS", nullptr, { { 97, 98 } } },
    { "euckr", 2, ENCODING_DOUBLE, "UHC", nullptr, { { 19, 19 }, { 85, 85 } } },
    { "gb18030", 4, ENCODING_GB18030, "GB18030", gb18030_corrections, { { 248, 250 } } },
    { "gb2312", 2, ENCODING_DOUBLE, "EUC-CN", nullptr, { { 24, 24 }, { 86, 86 } } },
    { "gbk", 2, ENCODING_DOUBLE, "GBK", nullptr, { { 28, 28 }, { 87, 87 } } },
    { "geostd8", 1, ENCODING_SINGLE, "GEORGIAN-PS", geostd8_corrections, { { 92, 93 } } },
    { "greek", 1, ENCODING_SINGLE, "ISO-8859-7", greek_corrections, { { 25, 25 }, { 70, 70 } } },
    { "hebrew", 1, ENCODING_SINGLE, "ISO-8859-8", hebrew_corrections, { { 16, 16 }, { 71, 71 } } },
    { "hp8", 1, ENCODING_SINGLE, "HP-ROMAN8", nullptr, { { 6, 6 }, { 72, 72 } } },
    { "keybcs2", 1, ENCODING_SINGLE, "IBM437", keybcs2_corrections, { { 37, 37 }, { 73, 73 } } },
    { "koi8r", 1, ENCODING_SINGLE, "KOI8-R", nullptr, { { 7, 7 }, { 74, 74 } } },
    { "koi8u", 1, ENCODING_SINGLE, "KOI8-U", koi8u_corrections, { { 22, 22 }, { 75, 75 } } },
    { "latin2",
      1,
      ENCODING_SINGLE,
      "ISO-8859-2",
      nullptr,
      { { 2, 2 }, { 9, 9 }, { 21, 21 }, { 27, 27 }, { 77, 77 } } },
    { "latin5", 1, ENCODING_SINGLE, "ISO-8859-9", nullptr, { { 30, 30 }, { 78, 78 } } },
    { "latin7",
      1,
      ENCODING_SINGLE,
      "ISO-8859-13",
      nullptr,
      { { 20, 20 }, { 41, 42 }, { 79, 79 } } },
    { "macce", 1, ENCODING_SINGLE, "MAC-CENTRALEUROPE", nullptr, { { 38, 38 }, { 43, 43 } } },
    { "macroman",
      1,
      ENCODING_SINGLE,
      "MACINTOSH",
      macroman_corrections,
      { { 39, 39 }, { 53, 53 } } },
    { "sjis", 2, ENCODING_SJIS, "SJIS", sjis_corrections, { { 13, 13 }, { 88, 88 } } },
    { "swe7",
      1,
      ENCODING_SEVEN_BITS,
      "SEN_850200_C",
      swe7_corrections,
      { { 10, 10 }, { 82, 82 } } },
    { "tis620", 1, ENCODING_SINGLE, "TIS-620", tis620_corrections, { { 18, 18 }, { 89, 89 } } },
    { "ucs2",
      2,
      ENCODING_UCS2,
      nullptr,
      nullptr,
      { { 35, 35 }, { 90, 90 }, { 128, 151 }, { 159, 159 }, { 640, 671 }, { 2560, 2815 } } },
    { "ujis", 3, ENCODING_EUCJP, "EUC-JP", ujis_corrections, { { 12, 12 }, { 91, 91 } } },
    { "utf16",
      4,
      ENCODING_UTF16,
      nullptr,
      nullptr,
      { { 54, 55 }, { 101, 124 }, { 672, 703 }, { 2816, 3071 } } },
    { "utf16le", 4, ENCODING_UTF16LE, nullptr, nullptr, { { 56, 56 }, { 62, 62 } } },
    { "utf32",
      4,
      ENCODING_UTF32,
      nullptr,
      nullptr,
      { { 60, 61 }, { 160, 183 }, { 736, 767 }, { 3072, 3327 } } },
};
