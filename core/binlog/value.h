/* One decoded column value. Every format and sink renders from these. Its bytes are borrowed from
 * the event, the table or the decoder's arena. */
#pragma once

#include "core/base/arena.h"

enum value_kind {
    VALUE_ABSENT, /* not logged, hidden or dropped: zero, so that cleared values are absent */
    VALUE_NULL,
    VALUE_INT,       /* integer: signed integer columns, YEAR */
    VALUE_UINT,      /* natural: unsigned integer columns, BIT */
    VALUE_SIGNLESS,  /* integer is the signed reading, which is negative; nothing tells whether the
                        column is unsigned. value_unsigned_reading gives the other. */
    VALUE_FLOAT,     /* single */
    VALUE_DOUBLE,    /* real */
    VALUE_DECIMAL,   /* bytes: "-12.50", at the column's scale, without zero fill */
    VALUE_DATE,      /* moment */
    VALUE_TIME,      /* moment */
    VALUE_DATETIME,  /* moment */
    VALUE_TIMESTAMP, /* moment, in UTC */
    VALUE_TEXT,      /* bytes: valid UTF-8. Also UUID, INET4 and INET6 */
    VALUE_ENUM,      /* bytes: the label in UTF-8; natural: its number from 1. With no known labels
                        the value is a VALUE_UINT instead */
    VALUE_SET,       /* bytes: the labels joined by commas; natural: the bit mask. Likewise */
    VALUE_BINARY,    /* bytes, as SELECT returns them. Also geometry */
    VALUE_JSON,      /* bytes: the document in UTF-8, as SELECT prints it */
    VALUE_VECTOR,    /* bytes: little-endian floats */
};

/* The fields as stored, so zero and impossible dates are kept. */
struct moment {
    uint32_t microsecond;
    uint16_t year;
    uint16_t hour; /* up to 838 in a TIME */
    uint8_t month;
    uint8_t day;
    uint8_t minute;
    uint8_t second;
    uint8_t fraction_digits;
    bool negative;
};

/* What a document's text was printed from. The text does not tell a DECIMAL from a DOUBLE, or a
 * DATE from a string: see JSON_WITH_TYPES. */
struct json_origin {
    struct bytes document;
    struct bytes edits;
};

struct value {
    enum value_kind kind;
    uint8_t width; /* VALUE_SIGNLESS: the column's size in bytes */
    /* VALUE_BINARY: the character set is unknown, so these bytes may be text. */
    bool untyped;
    /* VALUE_ABSENT: a JSON document did change, but only the edits were logged and not what they
     * apply to. bytes: [{"op":"replace","path":"$.a","value":1}] */
    bool edited;
    union {
        struct {
            union {
                int64_t integer;
                uint64_t natural;
                float single;
                double real;
                /* VALUE_TEXT: NULL, or the column's own bytes if others give the same text */
                const struct bytes *stored;
                const struct json_origin *origin; /* VALUE_JSON; NULL unless it is from the log */
            };
            struct bytes bytes;
        };
        struct moment moment;
    };
};

static inline uint64_t value_unsigned_reading(const struct value *value)
{
    return value->natural & (UINT64_MAX >> (64 - 8 * value->width));
}

/* Prints the document JSON_WITH_TYPES, into an empty buffer. False for damage. */
bool json_origin_print(struct buffer *out, const struct json_origin *origin);

/* The same stored value: bit for bit, not by collation. */
bool value_equal(const struct value *left, const struct value *right);
/* Whether other stored values of an ENUM or a SET can have the same text: the invalid value, and a
 * set whose empty label does not show. */
bool value_hides_member(const struct value *value);
/* A copy whose bytes are in `arena`. */
struct value value_copy(const struct value *value, struct arena *arena);
