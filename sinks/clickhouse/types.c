#include "sinks/clickhouse/types.h"

#include <stdio.h>

#include "core/base/memory.h"
#include "sinks/clickhouse/endpoint.h"
#include "sinks/clickhouse/names.h"

static constexpr int64_t YEAR_1_S = -62135596800;
static constexpr int64_t YEAR_1900_S = -2208988800;
static constexpr int64_t YEAR_2106_S = 4291747200;
static constexpr int64_t YEAR_2262_S = 9214646400;
static constexpr int64_t YEAR_2300_S = 10413792000;
static constexpr int64_t YEAR_10000_S = 253402300800;

enum { DAY_S = 86400, OLD_DECIMAL_DIGITS = 38, MICROSECOND_SCALE = 6, TYPE_TEXT_SIZE = 48 };

static const struct type plain_types[] = {
    { .bare = "Bool", .family = FAMILY_BOOL, .size = 1 },
    { .bare = "Float32", .family = FAMILY_FLOAT, .size = 4 },
    { .bare = "Float64", .family = FAMILY_FLOAT, .size = 8 },
    { .bare = "String", .family = FAMILY_STRING },
    { .bare = "UUID", .family = FAMILY_UUID, .size = 16 },
    { .bare = "Array(Float32)", .family = FAMILY_FLOATS },
    { .bare = "Date", .family = FAMILY_DATE, .size = 2, .last_s = (int64_t)UINT16_MAX * DAY_S },
    { .bare = "Date32",
      .family = FAMILY_DATE,
      .size = 4,
      .first_s = YEAR_1900_S,
      .last_s = YEAR_2300_S - 1 },
};

static bool skip(const char **at, const char *word)
{
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static long take_number(const char **at)
{
    char *end = nullptr;
    long number = strtol(*at, &end, 10);
    *at = end;
    return number;
}

static void parse_labels(struct arena *arena, const char *at, struct type *type)
{
    struct label *labels = arena_new(arena, strlen(at) / strlen("'' = 1") + 1, sizeof *labels);
    type->labels = labels;
    for (; *at == '\''; skip(&at, ", ")) {
        labels[type->label_count].text = unquote(arena, &at);
        skip(&at, " = ");
        labels[type->label_count++].number = (int)take_number(&at);
    }
    type->family = type->label_count ? FAMILY_ENUM : FAMILY_UNKNOWN;
}

static void parse_time(struct arena *arena, const char *at, unsigned release, struct type *type)
{
    type->family = FAMILY_DATETIME;
    type->size = 4;
    type->last_s = UINT32_MAX;
    if (skip(&at, "64(")) {
        type->size = 8;
        type->scale = (unsigned)take_number(&at);
        bool all_years = release >= RELEASE_ALL_YEARS && type->scale <= MICROSECOND_SCALE;
        int64_t end_s = type->scale <= MICROSECOND_SCALE ? YEAR_2300_S : YEAR_2262_S;
        type->first_s = all_years ? YEAR_1_S : YEAR_1900_S;
        type->last_s = (all_years ? YEAR_10000_S : end_s) - 1;
    }
    at = strchr(at, '\'');
    if (at)
        type->zone_name = (const char *)unquote(arena, &at).data;
}

static void parse_bare(struct arena *arena, const char *at, unsigned release, struct type *type)
{
    type->is_signed = at[0] == 'I';
    if (skip(&at, "Int") || skip(&at, "UInt")) {
        type->size = (size_t)take_number(&at) / 8;
        type->family = type->size ? FAMILY_INTEGER : FAMILY_UNKNOWN;
    } else if (skip(&at, "Decimal(")) {
        type->family = FAMILY_DECIMAL;
        type->digits = (unsigned)take_number(&at);
        type->scale = skip(&at, ",") ? (unsigned)take_number(&at) : 0;
        type->size = (size_t)4 << ((type->digits > 9) + (type->digits > 18) + (type->digits > 38));
    } else if (skip(&at, "FixedString(")) {
        type->family = FAMILY_FIXED_STRING;
        type->size = (size_t)take_number(&at);
    } else if (skip(&at, "Enum")) {
        type->size = (size_t)take_number(&at) / 8;
        if (skip(&at, "("))
            parse_labels(arena, at, type);
    } else if (skip(&at, "DateTime")) {
        parse_time(arena, at, release, type);
    }
}

struct type type_parse(struct arena *arena, const char *text, unsigned release)
{
    const char *at = text;
    size_t wrappers = skip(&at, "LowCardinality(");
    bool nullable = skip(&at, "Nullable(");
    wrappers += nullable;
    size_t size = strlen(at) < wrappers ? 0 : strlen(at) - wrappers;
    const char *bare = (const char *)arena_copy(arena, bytes_of(at, size)).data;
    struct type type = {};
    for (size_t i = 0; i < COUNT_OF(plain_types); i++)
        if (strcmp(bare, plain_types[i].bare) == 0)
            type = plain_types[i];
    if (!type.family)
        parse_bare(arena, bare, release, &type);
    /* These print 0 as a zero date, and know no year after 2105. */
    if (release < RELEASE_MODERN && type.last_s && type.first_s == 0) {
        type.first_s = type.family == FAMILY_DATE ? DAY_S : 1;
        type.last_s = YEAR_2106_S - 1;
    }
    type.text = arena_text(arena, text);
    type.bare = bare;
    type.nullable = nullable;
    return type;
}

struct type type_named(struct arena *arena, const char *bare, bool nullable, unsigned release)
{
    char *text = nullable ? memory_format("Nullable(%s)", bare) : memory_text(bare);
    struct type type = type_parse(arena, text, release);
    free(text);
    return type;
}

static unsigned integer_bits(const struct column *column)
{
    switch (column->type) {
    case COLUMN_TINYINT:
        return 8;
    case COLUMN_SMALLINT:
    case COLUMN_YEAR:
        return 16;
    case COLUMN_MEDIUMINT:
    case COLUMN_INT:
        return 32;
    case COLUMN_BIT:
        return 8U << ((column->length > 8) + (column->length > 16) + (column->length > 32));
    default:
        return 64;
    }
}

static const char *bare_name(const struct column *column, bool modern, char text[TYPE_TEXT_SIZE])
{
    switch (column->type) {
    case COLUMN_FLOAT:
        return "Float32";
    case COLUMN_DOUBLE:
        return "Float64";
    case COLUMN_VECTOR:
        return "Array(Float32)";
    case COLUMN_DATE:
        return modern ? "Date32" : "Date";
    case COLUMN_DECIMAL:
        snprintf(text, TYPE_TEXT_SIZE, "Decimal(%u, %u)", column->length, column->scale);
        return modern || column->length <= OLD_DECIMAL_DIGITS ? text : "String";
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        if (!modern)
            return column->scale ? "String" : "DateTime('UTC')";
        snprintf(text, TYPE_TEXT_SIZE, "DateTime64(%u, 'UTC')",
                 column->scale < MICROSECOND_SCALE ? column->scale : MICROSECOND_SCALE);
        return text;
    default:
        break;
    }
    bool is_natural = column->type == COLUMN_BIT || column->type == COLUMN_YEAR;
    if (column->type > COLUMN_BIGINT && !is_natural)
        return "String";
    snprintf(text, TYPE_TEXT_SIZE, "%sInt%u",
             is_natural || column->sign == SIGN_UNSIGNED ? "U" : "", integer_bits(column));
    return text;
}

struct type type_for_column(struct arena *arena, const struct column *column, bool nullable,
                            unsigned release)
{
    bool modern = release >= RELEASE_MODERN;
    if (modern && (column->type == COLUMN_ENUM || column->type == COLUMN_SET))
        return type_parse(arena,
                          nullable ? "LowCardinality(Nullable(String))" : "LowCardinality(String)",
                          release);
    char text[TYPE_TEXT_SIZE];
    /* An array cannot be Nullable. No vector is empty, so the empty array stands for NULL. */
    return type_named(arena, bare_name(column, modern, text),
                      nullable && column->type != COLUMN_VECTOR, release);
}

bool type_covers(const struct type *wide, const struct type *narrow)
{
    if (wide->family != narrow->family || wide->size < narrow->size || wide->scale < narrow->scale)
        return false;
    if (wide->family == FAMILY_INTEGER)
        return wide->is_signed == narrow->is_signed ||
               (wide->is_signed && wide->size > narrow->size);
    return wide->family != FAMILY_DECIMAL ||
           wide->digits - wide->scale >= narrow->digits - narrow->scale;
}
