/* A column's value or a literal, made ready for exact comparison. */
#pragma once

#include <locale.h>

#include "core/base/buffer.h"
#include "core/binlog/value.h"

/* Holds any signed or unsigned 64-bit value. */
typedef __int128 wide_integer;

enum comparand_kind {
    COMPARAND_NULL,
    COMPARAND_INTEGER,
    COMPARAND_DECIMAL,
    COMPARAND_FLOAT,
    COMPARAND_DOUBLE,
    COMPARAND_DATE, /* with or without a time of day */
    COMPARAND_DURATION,
    COMPARAND_LABEL, /* ENUM or SET: a number against numbers, and otherwise text */
    COMPARAND_TEXT,
    COMPARAND_BYTES,
};

struct comparand {
    enum comparand_kind kind;
    wide_integer whole; /* an integer, a label's number, or a time as a number that sorts */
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
struct comparand comparand_of_value(const struct value *value);
/* The size of the number that the text starts with, or 0. */
size_t comparand_number_size(struct bytes text);
/* All of `text` must be a number. */
struct comparand comparand_of_number(struct bytes text);
/* Text compares without case, by `letters`, unless one side is bytes. */
enum order comparand_compare(const struct comparand *left, const struct comparand *right,
                             locale_t letters);
/* Of two wide_integers, for qsort and bsearch. */
int comparand_order_integers(const void *left, const void *right);
/* SQL's LIKE. With no `letters`, byte by byte. */
bool comparand_like(struct bytes text, struct bytes pattern, locale_t letters);
