/* ClickHouse's column types: what each can hold, and which suits a MySQL column. */
#pragma once

#include "core/binlog/table.h"

enum family {
    FAMILY_UNKNOWN, /* rowtap cannot write it */
    FAMILY_INTEGER,
    FAMILY_BOOL,
    FAMILY_FLOAT,
    FAMILY_DECIMAL,
    FAMILY_DATE,
    FAMILY_DATETIME,
    FAMILY_STRING,
    FAMILY_FIXED_STRING,
    FAMILY_ENUM,
    FAMILY_UUID,
    FAMILY_FLOATS, /* Array(Float32) */
};

struct label {
    struct bytes text;
    int number;
};

struct type {
    const char *text; /* as ClickHouse spells it */
    const char *bare; /* without Nullable and LowCardinality */
    enum family family;
    bool nullable;
    bool is_signed;
    size_t size;     /* of a value; 0 if that varies */
    unsigned digits; /* of a decimal */
    unsigned scale;  /* of a decimal, or of a second */
    /* ClickHouse takes any date, and prints one outside these as another. */
    int64_t first_s;
    int64_t last_s;
    const char *zone_name;   /* NULL for the server's */
    const struct zone *zone; /* set by the caller; NULL for UTC */
    const struct label *labels;
    size_t label_count;
};

/* `release` is the server's, as in endpoint.h. */
struct type type_parse(struct arena *arena, const char *text, unsigned release);
struct type type_for_column(struct arena *arena, const struct column *column, bool nullable,
                            unsigned release);
/* The type of that bare name. */
struct type type_named(struct arena *arena, const char *bare, bool nullable, unsigned release);
/* Whether `wide` is of the same family, and holds each value of `narrow` but NULL. */
bool type_covers(const struct type *wide, const struct type *narrow);
