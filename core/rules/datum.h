/* A column's value or a literal, made ready for exact comparison. */
#pragma once

#include <locale.h>

#include "core/base/buffer.h"
#include "core/binlog/value.h"

enum datum_kind {
    DATUM_NULL,
    DATUM_INTEGER,
    DATUM_DECIMAL,
    DATUM_FLOAT,
    DATUM_DOUBLE,
    DATUM_DATE, /* with or without a time of day */
    DATUM_DURATION,
    DATUM_LABEL, /* ENUM or SET: a number against numbers, and otherwise text */
    DATUM_TEXT,
    DATUM_BYTES,
};

struct datum {
    enum datum_kind kind;
    __int128 whole; /* an integer, a label's number, or a time as a number that sorts */
    double real;
    struct bytes text; /* of decimals, labels, text and bytes */
};

enum order {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
    ORDER_NULL = 8,
    ORDER_MISMATCH = 16, /* as between a date and 'soon' */
};

/* The value must not be absent. */
struct datum datum_of_value(const struct value *value);
/* The size of the number that the text starts with, or 0. */
size_t datum_number_size(struct bytes text);
/* All of `text` must be a number. */
struct datum datum_of_number(struct bytes text);
/* Text compares without case, by `letters`, unless one side is bytes. */
enum order datum_compare(const struct datum *left, const struct datum *right, locale_t letters);
/* SQL's LIKE. With no `letters`, byte by byte. */
bool datum_like(struct bytes text, struct bytes pattern, locale_t letters);
