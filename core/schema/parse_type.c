/* Column types, under all their names. */
#include <openssl/crypto.h>

#include "core/base/memory.h"
#include "core/binlog/temporal.h"
#include "core/schema/parser.h"

enum {
    TINY_BYTES = 0xff,
    PLAIN_BYTES = 0xffff,
    MEDIUM_BYTES = 0xffffff,
    FLOAT_MAX_BITS = 24,
    MAX_LABELS = 65535,
    DEFAULT_DIMENSIONS = 2048,
};

struct type_name {
    const char *words;
    enum column_type type;
    uint32_t length;
    const char *charset;
    uint64_t needs_mode;
};

/* A name comes before those that start it. */
static const struct type_name type_names[] = {
    { "INT", .type = COLUMN_INT },
    { "VARCHAR", .type = COLUMN_VARCHAR },
    { "BIGINT", .type = COLUMN_BIGINT },
    { "TINYINT", .type = COLUMN_TINYINT },
    { "SMALLINT", .type = COLUMN_SMALLINT },
    { "MEDIUMINT", .type = COLUMN_MEDIUMINT },
    { "MIDDLEINT", .type = COLUMN_MEDIUMINT },
    { "INTEGER", .type = COLUMN_INT },
    { "INT1", .type = COLUMN_TINYINT },
    { "INT2", .type = COLUMN_SMALLINT },
    { "INT3", .type = COLUMN_MEDIUMINT },
    { "INT4", .type = COLUMN_INT },
    { "INT8", .type = COLUMN_BIGINT },
    { "BOOL", .type = COLUMN_TINYINT, .length = 1 },
    { "BOOLEAN", .type = COLUMN_TINYINT, .length = 1 },
    { "DECIMAL", .type = COLUMN_DECIMAL, .length = 10 },
    { "DEC", .type = COLUMN_DECIMAL, .length = 10 },
    { "NUMERIC", .type = COLUMN_DECIMAL, .length = 10 },
    { "FIXED", .type = COLUMN_DECIMAL, .length = 10 },
    { "NUMBER", .type = COLUMN_DOUBLE },
    { "FLOAT", .type = COLUMN_FLOAT },
    { "FLOAT4", .type = COLUMN_FLOAT },
    { "FLOAT8", .type = COLUMN_DOUBLE },
    { "DOUBLE PRECISION", .type = COLUMN_DOUBLE },
    { "DOUBLE", .type = COLUMN_DOUBLE },
    { "REAL", .type = COLUMN_FLOAT, .needs_mode = MODE_REAL_AS_FLOAT },
    { "REAL", .type = COLUMN_DOUBLE },
    { "BIT", .type = COLUMN_BIT, .length = 1 },
    { "YEAR", .type = COLUMN_YEAR },
    { "SQL_TSI_YEAR", .type = COLUMN_YEAR },
    { "DATE", .type = COLUMN_DATETIME, .needs_mode = MODE_ORACLE },
    { "DATE", .type = COLUMN_DATE },
    { "mariadb_schema . DATE", .type = COLUMN_DATE },
    { "TIME", .type = COLUMN_TIME },
    { "DATETIME", .type = COLUMN_DATETIME },
    { "TIMESTAMP", .type = COLUMN_DATETIME, .needs_mode = MODE_MAXDB },
    { "TIMESTAMP", .type = COLUMN_TIMESTAMP },
    { "CHAR VARYING", .type = COLUMN_VARCHAR },
    { "CHARACTER VARYING", .type = COLUMN_VARCHAR },
    { "VARCHARACTER", .type = COLUMN_VARCHAR },
    { "VARCHAR2", .type = COLUMN_VARCHAR },
    { "CHAR", .type = COLUMN_CHAR, .length = 1 },
    { "CHARACTER", .type = COLUMN_CHAR, .length = 1 },
    { "NATIONAL CHAR VARYING", .type = COLUMN_VARCHAR, .charset = "utf8mb3" },
    { "NATIONAL CHARACTER VARYING", .type = COLUMN_VARCHAR, .charset = "utf8mb3" },
    { "NATIONAL VARCHAR", .type = COLUMN_VARCHAR, .charset = "utf8mb3" },
    { "NCHAR VARYING", .type = COLUMN_VARCHAR, .charset = "utf8mb3" },
    { "NCHAR VARCHAR", .type = COLUMN_VARCHAR, .charset = "utf8mb3" },
    { "NVARCHAR", .type = COLUMN_VARCHAR, .charset = "utf8mb3" },
    { "NATIONAL CHAR", .type = COLUMN_CHAR, .length = 1, .charset = "utf8mb3" },
    { "NATIONAL CHARACTER", .type = COLUMN_CHAR, .length = 1, .charset = "utf8mb3" },
    { "NCHAR", .type = COLUMN_CHAR, .length = 1, .charset = "utf8mb3" },
    { "BINARY", .type = COLUMN_CHAR, .length = 1, .charset = "binary" },
    { "VARBINARY", .type = COLUMN_VARCHAR, .charset = "binary" },
    { "RAW", .type = COLUMN_VARCHAR, .charset = "binary" },
    { "TINYTEXT", .type = COLUMN_TEXT, .length = TINY_BYTES },
    { "TEXT", .type = COLUMN_TEXT, .length = PLAIN_BYTES },
    { "MEDIUMTEXT", .type = COLUMN_TEXT, .length = MEDIUM_BYTES },
    { "LONGTEXT", .type = COLUMN_TEXT, .length = UINT32_MAX },
    { "CLOB", .type = COLUMN_TEXT, .length = UINT32_MAX },
    { "TINYBLOB", .type = COLUMN_TEXT, .length = TINY_BYTES, .charset = "binary" },
    { "BLOB", .type = COLUMN_TEXT, .length = PLAIN_BYTES, .charset = "binary" },
    { "MEDIUMBLOB", .type = COLUMN_TEXT, .length = MEDIUM_BYTES, .charset = "binary" },
    { "LONGBLOB", .type = COLUMN_TEXT, .length = UINT32_MAX, .charset = "binary" },
    { "LONG VARBINARY", .type = COLUMN_TEXT, .length = MEDIUM_BYTES, .charset = "binary" },
    { "LONG VARCHAR", .type = COLUMN_TEXT, .length = MEDIUM_BYTES },
    { "LONG CHAR VARYING", .type = COLUMN_TEXT, .length = MEDIUM_BYTES },
    { "LONG", .type = COLUMN_TEXT, .length = MEDIUM_BYTES },
    { "ENUM", .type = COLUMN_ENUM },
    { "SET", .type = COLUMN_SET },
    { "JSON", .type = COLUMN_JSON },
    { "VECTOR", .type = COLUMN_VECTOR, .length = DEFAULT_DIMENSIONS },
    { "UUID", .type = COLUMN_UUID },
    { "INET4", .type = COLUMN_INET4 },
    { "INET6", .type = COLUMN_INET6 },
};

static const char *const shapes[] = {
    "geometry",     "point",          "linestring",
    "polygon",      "multipoint",     "multilinestring",
    "multipolygon", "geomcollection", "geometrycollection",
};

static void name_charset(struct clause *clause, const char *name)
{
    clause->names_charset = true;
    clause->field.text.charset = charset_by_name(name);
}

static bool read_type_name(struct parser *parser, struct clause *clause)
{
    const struct dialect *dialect = parser->lexer.dialect;
    uint64_t mode =
        dialect->mariadb ? dialect->sql_mode : dialect->sql_mode & ~(uint64_t)MODE_ORACLE;
    for (size_t i = 0; i < COUNT_OF(type_names); i++) {
        const struct type_name *name = &type_names[i];
        if ((name->needs_mode & ~mode) || !parser_accept(parser, name->words))
            continue;
        clause->field.type = name->type;
        clause->field.length = name->length;
        if (name->charset)
            name_charset(clause, name->charset);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (parser_accept(parser, shapes[i])) {
            clause->field.type = COLUMN_GEOMETRY;
            clause->field.shape = shapes[i];
            return true;
        }
    }
    return false;
}

/* x'41', 0x41, b'1000001' or 0b1000001. */
static bool read_numeric_label(struct parser *parser, struct bytes *label)
{
    bool hex = parser_accept(parser, "x");
    bool quoted = hex || parser_accept(parser, "b");
    struct bytes digits = lexer_value(&parser->lexer, parser->arena);
    parser_skip_item(parser);
    if (!quoted) {
        hex = bytes_start_with(digits, "0x");
        if (!hex && !bytes_start_with(digits, "0b"))
            return false;
        digits = bytes_after(digits, 2);
    }
    size_t width = hex ? 4 : 1;
    size_t size = (digits.size * width + 7) / 8;
    uint8_t *bytes = arena_new(parser->arena, size + 1, 1);
    for (size_t i = 0; i < digits.size; i++) {
        int digit = OPENSSL_hexchar2int(digits.data[digits.size - 1 - i]);
        if (digit < 0 || digit >= 1 << width)
            return false;
        bytes[size - 1 - i * width / 8] |= (uint8_t)(digit << i * width % 8);
    }
    *label = bytes_of(bytes, size);
    return true;
}

static void read_labels(struct parser *parser, struct clause *clause)
{
    struct field *field = &clause->field;
    struct bytes *labels = nullptr;
    const struct charset *strings = parser->lexer.dialect->strings;
    bool *raw = nullptr;
    bool known = true;
    do {
        size_t place = field->label_count++;
        labels = parser_extend(parser, labels, place, sizeof *labels);
        raw = parser_extend(parser, raw, place, sizeof *raw);
        bool string = parser->lexer.token.kind == TOKEN_STRING;
        raw[place] = !string || (strings && charset_is_binary(strings));
        if (string) {
            struct bytes text = parser->lexer.token.text;
            known = known && !(parser->mode_unknown && memchr(text.data, '\\', text.size));
            labels[place] = lexer_value(&parser->lexer, parser->arena);
            if (strings && utf8_is_valid(labels[place]))
                labels[place] = charset_narrow(strings, labels[place], parser->arena);
            lexer_advance(&parser->lexer);
        } else if (!read_numeric_label(parser, &labels[place])) {
            known = false;
        }
    } while (field->label_count < MAX_LABELS && parser_accept(parser, ","));
    field->labels = known ? labels : nullptr;
    clause->raw_labels = raw;
}

static void read_sizes(struct parser *parser, struct field *field)
{
    uint32_t first = parser_number(parser);
    bool pair = parser_accept(parser, ",");
    uint32_t scale = pair ? parser_number(parser) : 0;
    bool is_time = field->type >= COLUMN_TIME && field->type <= COLUMN_TIMESTAMP;
    bool takes_pair = field->type >= COLUMN_DECIMAL && field->type <= COLUMN_DOUBLE;
    if (scale > first || scale > UINT8_MAX || (pair && !takes_pair) ||
        (is_time && first > TEMPORAL_MAX_SCALE))
        parser_fail(parser);
    field->scale = (uint8_t)scale;
    if (is_time) {
        field->scale = (uint8_t)first;
    } else if (field->type == COLUMN_FLOAT && !pair) {
        field->type = first > FLOAT_MAX_BITS ? COLUMN_DOUBLE : COLUMN_FLOAT;
    } else if (first || field->type == COLUMN_CHAR) {
        field->length = first;
        field->length_in_characters = field->type == COLUMN_TEXT;
    }
}

/* MySQL 8.0.19 stopped printing display widths, but for tinyint(1) and ZEROFILL. */
void settle_display_width(const struct dialect *dialect, struct field *field)
{
    static const uint8_t usual[][2] = { { 4, 3 }, { 6, 5 }, { 9, 8 }, { 11, 10 }, { 20, 20 } };
    enum { FIRST_WITHOUT_WIDTHS = 80019, YEAR_WIDTH = 4 };
    bool shown = dialect->mariadb || dialect->version < FIRST_WITHOUT_WIDTHS;
    if (dialect->author != AUTHOR_PERSON)
        return;
    if (field->type == COLUMN_YEAR)
        field->length = shown ? YEAR_WIDTH : 0;
    if (!field_is_integer(field))
        return;
    bool boolean = field->type == COLUMN_TINYINT && field->length == 1 && !field->is_unsigned;
    if (!shown && !field->zerofill && !boolean)
        field->length = 0;
    else if (field->length == 0 && field->type < COUNT_OF(usual))
        field->length = usual[field->type][field->is_unsigned];
}

bool parse_type(struct parser *parser, struct clause *clause)
{
    struct field *field = &clause->field;
    const struct dialect *dialect = parser->lexer.dialect;
    field->typed = true;
    if (parser_accept(parser, "SERIAL")) {
        field->type = COLUMN_BIGINT;
        field->is_unsigned = true;
        return true;
    }
    /* In MariaDB's Oracle mode, these two mean other types without a size. */
    bool sized_number = lexer_sees(&parser->lexer, "NUMBER (");
    bool unsized_blob = parser_sees_any(parser, "BLOB") && !lexer_sees(&parser->lexer, "BLOB (");
    if (!read_type_name(parser, clause))
        parser_fail(parser);
    if (sized_number)
        field->type = COLUMN_DECIMAL;
    if (unsized_blob && dialect->mariadb && (dialect->sql_mode & MODE_ORACLE))
        field->length = UINT32_MAX;
    if (field->type == COLUMN_JSON && dialect->mariadb) {
        field->type = COLUMN_TEXT;
        field->length = UINT32_MAX;
        name_charset(clause, "utf8mb4");
    }
    if (!parser_accept(parser, "("))
        return false;
    if (field->type == COLUMN_ENUM || field->type == COLUMN_SET)
        read_labels(parser, clause);
    else
        read_sizes(parser, field);
    parser_expect(parser, ")");
    return false;
}
