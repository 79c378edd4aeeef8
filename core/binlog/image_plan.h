/* How to walk and decode one table's rows. Private to image.c and image_plan.c. */
#pragma once

#include "core/binlog/table.h"

/* Those before STEP_DECIMAL are at most 8 bytes, and those after it start with their length. */
enum step_kind {
    STEP_SIGNED,
    STEP_UNSIGNED,
    STEP_SIGNLESS,
    STEP_FLOAT,
    STEP_DOUBLE,
    STEP_BIT,
    STEP_YEAR,
    STEP_TEMPORAL,
    STEP_MEMBER,
    STEP_SMALL_DECIMAL,
    STEP_DECIMAL,
    STEP_ASCII_FIRST, /* text in a set where ASCII needs no conversion */
    STEP_STRING,
    STEP_COMPRESSED,
    STEP_BYTES,
    STEP_PADDED,
    STEP_JSON,
    STEP_VECTOR,
};

struct step {
    uint8_t kind;
    uint8_t size; /* of the value, or of its length */
    bool hidden;
    uint64_t mask; /* keeps `size` bytes of a word */
};

/* Fixed-size columns, and then one with a length. */
struct stride {
    size_t fixed_size;
    struct step last;
};

struct image_plan {
    struct step *steps; /* one for each column */
    /* A row with every column and no NULL is these strides and then `tail_size` bytes. */
    struct stride *strides;
    size_t stride_count;
    size_t tail_size;
    size_t json_count;
    bool has_compressed;
};

static inline bool step_has_length(const struct step *step)
{
    return step->kind > STEP_DECIMAL;
}
