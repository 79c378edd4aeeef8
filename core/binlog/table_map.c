#include "core/binlog/table_map.h"

#include <fnmatch.h>

#include "core/base/cursor.h"
#include "core/binlog/value_text.h"
#include "core/binlog/wire.h"

enum { SURELY_SIGNS_YEARS = 80029 };

/* The optional fields that follow a map. */
enum field_type {
    FIELD_SIGNS = 1,
    FIELD_USUAL_CHARSET,
    FIELD_EACH_CHARSET,
    FIELD_NAMES,
    FIELD_SET_LABELS,
    FIELD_ENUM_LABELS,
    FIELD_GEOMETRY_TYPES,
    FIELD_KEY,
    FIELD_KEY_WITH_PREFIXES,
    FIELD_USUAL_LABEL_CHARSET,
    FIELD_EACH_LABEL_CHARSET,
    FIELD_TYPE_COUNT,
};

struct wire_facts {
    bool known;
    uint8_t meta_size;
    enum column_type type;
};

static const struct wire_facts wire_facts[UINT8_MAX + 1] = {
    [WIRE_TINY] = { true, 0, COLUMN_TINYINT },
    [WIRE_SHORT] = { true, 0, COLUMN_SMALLINT },
    [WIRE_INT24] = { true, 0, COLUMN_MEDIUMINT },
    [WIRE_LONG] = { true, 0, COLUMN_INT },
    [WIRE_LONGLONG] = { true, 0, COLUMN_BIGINT },
    [WIRE_DECIMAL] = { true, 2, COLUMN_DECIMAL },
    [WIRE_FLOAT] = { true, 1, COLUMN_FLOAT },
    [WIRE_DOUBLE] = { true, 1, COLUMN_DOUBLE },
    [WIRE_BIT] = { true, 2, COLUMN_BIT },
    [WIRE_YEAR] = { true, 0, COLUMN_YEAR },
    [WIRE_DATE] = { true, 0, COLUMN_DATE },
    [WIRE_NEWDATE] = { true, 0, COLUMN_DATE },
    [WIRE_TIME] = { true, 1, COLUMN_TIME },
    [WIRE_DATETIME] = { true, 1, COLUMN_DATETIME },
    [WIRE_TIMESTAMP] = { true, 1, COLUMN_TIMESTAMP },
    [WIRE_OLD_TIME] = { true, 0, COLUMN_TIME },
    [WIRE_OLD_DATETIME] = { true, 0, COLUMN_DATETIME },
    [WIRE_OLD_TIMESTAMP] = { true, 0, COLUMN_TIMESTAMP },
    [WIRE_STRING] = { true, 2, COLUMN_CHAR },
    [WIRE_VARCHAR] = { true, 2, COLUMN_VARCHAR },
    [WIRE_VARCHAR_COMPRESSED] = { true, 2, COLUMN_VARCHAR },
    [WIRE_BLOB] = { true, 1, COLUMN_TEXT },
    [WIRE_BLOB_COMPRESSED] = { true, 1, COLUMN_TEXT },
    [WIRE_JSON] = { true, 1, COLUMN_JSON },
    [WIRE_TYPED_ARRAY] = { true, 1, COLUMN_JSON },
    [WIRE_GEOMETRY] = { true, 1, COLUMN_GEOMETRY },
    [WIRE_VECTOR] = { true, 1, COLUMN_VECTOR },
};

struct reader {
    struct table *table;
    const struct log_format *format;
    struct cursor fields[FIELD_TYPE_COUNT]; /* `next` is NULL for one that was not logged */
};

/* CHAR, ENUM and SET share a type. The real one comes first, with two bits of the length in it. */
static void read_string_meta(struct column *column, uint8_t real_type, uint8_t low_length)
{
    column->wire_meta = (uint16_t)(((real_type & 0x30) ^ 0x30) << 4 | low_length);
    if (real_type == WIRE_ENUM || real_type == WIRE_SET) {
        column->wire_type = real_type;
        column->type = real_type == WIRE_ENUM ? COLUMN_ENUM : COLUMN_SET;
    } else {
        column->length = column->wire_meta;
    }
}

static void read_meta(struct column *column, struct cursor *in, bool mariadb)
{
    size_t size = wire_facts[column->wire_type].meta_size;
    uint16_t meta = size ? (uint16_t)cursor_uint(in, size) : 0;
    uint8_t first = (uint8_t)meta;
    uint8_t second = (uint8_t)(meta >> 8);
    column->wire_meta = meta;
    switch (column->wire_type) {
    case WIRE_DECIMAL:
        column->length = first;
        column->scale = second;
        break;
    case WIRE_BIT:
        column->length = second * 8U + first;
        break;
    case WIRE_TIME:
    case WIRE_DATETIME:
    case WIRE_TIMESTAMP:
        column->scale = first;
        break;
    case WIRE_OLD_TIME:
    case WIRE_OLD_DATETIME:
    case WIRE_OLD_TIMESTAMP:
        column->scale = mariadb ? COLUMN_SCALE_UNKNOWN : 0;
        break;
    case WIRE_STRING:
        read_string_meta(column, first, second);
        break;
    case WIRE_VARCHAR:
        column->length = meta;
        break;
    case WIRE_VARCHAR_COMPRESSED:
        column->length = meta > 0 ? meta - 1U : 0;
        break;
    case WIRE_BLOB:
    case WIRE_BLOB_COMPRESSED:
        column->length = first < 4 ? (1U << 8 * first) - 1 : UINT32_MAX;
        break;
    case WIRE_TYPED_ARRAY:
        cursor_skip(in, first == WIRE_VARCHAR ? 3 : wire_facts[first].meta_size);
        column->wire_meta = 4;
        column->hidden = true;
        break;
    default:
        break;
    }
}

static const char *positional_name(struct arena *arena, size_t index)
{
    struct buffer *name = arena_draft(arena);
    buffer_add_char(name, '@');
    text_add_uint(name, index + 1);
    return arena_text(arena, buffer_text(name));
}

static bool read_columns(struct reader *reader, struct cursor *in, struct fault *fault)
{
    struct table *table = reader->table;
    struct bytes types = cursor_bytes(in, table->column_count);
    struct cursor meta = cursor_over(cursor_bytes(in, cursor_packed(in)));
    struct bytes nullable = cursor_bytes(in, (table->column_count + 7) / 8);
    for (size_t i = 0; i < table->column_count && !in->overrun; i++) {
        struct column *column = &table->columns[i];
        column->wire_type = types.data[i];
        if (!wire_facts[column->wire_type].known)
            return fault_set(fault, FAULT_CORRUPT, "a newer rowtap may know it",
                             "column %zu of %s.%s has the unknown type %u", i + 1, table->db,
                             table->name, column->wire_type);
        column->type = wire_facts[column->wire_type].type;
        column->nullable = nullable.data[i / 8] >> (i % 8) & 1;
        column->name = positional_name(&table->arena, i);
        column->positional = true;
        read_meta(column, &meta, reader->format->mariadb);
    }
    if (meta.overrun)
        cursor_fail(in);
    return true;
}

static bool has_sign(const struct column *column, bool years_count)
{
    return column->type <= COLUMN_DOUBLE || (years_count && column->type == COLUMN_YEAR);
}

static bool sign_bit(const struct cursor *bits, size_t index)
{
    return index / 8 < bits->left && bits->next[index / 8] & 0x80 >> index % 8;
}

/* Whether the bits can be read that way: a YEAR is unsigned, and spare bits are zero. */
static bool signs_fit(const struct table *table, const struct cursor *bits, bool years_count)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (has_sign(&table->columns[i], years_count) && !sign_bit(bits, count++) &&
            table->columns[i].type == COLUMN_YEAR)
            return false;
    while (count % 8 != 0)
        if (sign_bit(bits, count++))
            return false;
    return count / 8 == bits->left;
}

/* Early releases of MySQL 8.0 gave YEAR no bit. A sign is known when each reading that is possible
 * gives the same. */
static void read_signs(struct reader *reader)
{
    const struct log_format *format = reader->format;
    struct cursor *bits = &reader->fields[FIELD_SIGNS];
    bool may_be_early = !format->mariadb && format->server_version < SURELY_SIGNS_YEARS;
    bool without_years = may_be_early && signs_fit(reader->table, bits, false);
    bool with_years = !without_years || signs_fit(reader->table, bits, true);
    size_t count = 0;
    size_t years = 0;
    for (size_t i = 0; bits->next && i < reader->table->column_count; i++) {
        struct column *column = &reader->table->columns[i];
        years += column->type == COLUMN_YEAR;
        if (!has_sign(column, false))
            continue;
        size_t index = with_years ? count + years : count;
        bool is_unsigned = sign_bit(bits, index);
        bits->overrun |= index / 8 >= bits->left;
        if (!without_years || is_unsigned == sign_bit(bits, count))
            column->sign = is_unsigned ? SIGN_UNSIGNED : SIGN_SIGNED;
        count++;
    }
}

static bool has_labels(const struct column *column)
{
    return column->type == COLUMN_ENUM || column->type == COLUMN_SET;
}

static bool has_text(const struct column *column)
{
    return column->type == COLUMN_CHAR || column->type == COLUMN_VARCHAR ||
           column->type == COLUMN_TEXT;
}

static bool is_in_charset_list(const struct column *column, bool mariadb)
{
    return has_text(column) || column->type == COLUMN_VECTOR ||
           (mariadb && column->type == COLUMN_GEOMETRY);
}

/* Either each column's collation is listed, or the usual one and then (index, collation) pairs. */
static void read_charsets(struct reader *reader, bool of_labels)
{
    struct cursor *each =
        &reader->fields[of_labels ? FIELD_EACH_LABEL_CHARSET : FIELD_EACH_CHARSET];
    struct cursor *others =
        &reader->fields[of_labels ? FIELD_USUAL_LABEL_CHARSET : FIELD_USUAL_CHARSET];
    uint64_t usual = others->next ? cursor_packed(others) : 0;
    size_t index = 0;
    for (size_t i = 0; i < reader->table->column_count; i++) {
        struct column *column = &reader->table->columns[i];
        if (of_labels ? !has_labels(column) : !is_in_charset_list(column, reader->format->mariadb))
            continue;
        uint64_t collation = each->next ? cursor_packed(each) : usual;
        struct cursor ahead = *others;
        if (ahead.left > 0 && cursor_packed(&ahead) == index) {
            collation = cursor_packed(&ahead);
            *others = ahead;
        }
        index++;
        if (of_labels || has_text(column))
            column->charset = charset_by_collation((uint32_t)collation, reader->format->mariadb);
    }
}

static void read_labels(struct table *table, struct cursor *in, enum column_type type)
{
    for (size_t i = 0; in->next && i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        if (column->type != type)
            continue;
        uint64_t count = cursor_packed(in);
        if (count > in->left || count > UINT16_MAX) {
            cursor_fail(in);
            return;
        }
        struct bytes *labels = arena_new(&table->arena, count, sizeof *labels);
        bool known = column->charset;
        for (size_t label = 0; label < count; label++) {
            labels[label] = cursor_bytes(in, cursor_packed(in));
            /* No text stands for other bytes, so the column's numbers must. */
            known = known && (!charset_is_binary(column->charset) || utf8_is_valid(labels[label]));
            if (known)
                labels[label] = arena_copy(
                    &table->arena, charset_to_utf8(column->charset, labels[label], &table->arena));
        }
        column->labels = known ? labels : nullptr;
        column->label_count = known ? count : 0;
    }
}

static const char *copy_name(struct arena *arena, struct bytes name)
{
    return (const char *)arena_copy(arena, utf8_repair(name, arena)).data;
}

static void read_names(struct table *table, struct cursor *in)
{
    table->names = in->next ? NAMES_PROVEN : NAMES_POSITIONAL;
    for (size_t i = 0; in->next && i < table->column_count; i++) {
        struct bytes name = cursor_bytes(in, cursor_packed(in));
        table->columns[i].name = copy_name(&table->arena, name);
        table->columns[i].positional = false;
        /* Early MySQL 8.0 logs a column for each indexed expression. */
        table->columns[i].hidden |=
            !table->mariadb && fnmatch("!hidden!*![0-9]*![0-9]*", table->columns[i].name, 0) == 0;
    }
}

static void read_key(struct table *table, struct cursor *in, bool has_prefixes)
{
    if (!in->next)
        return;
    table->key = arena_new(&table->arena, table->column_count, sizeof *table->key);
    table->key_count = 0;
    while (in->left > 0) {
        uint64_t index = cursor_packed(in);
        if (has_prefixes)
            cursor_packed(in);
        if (index >= table->column_count || table->key_count == table->column_count)
            cursor_fail(in);
        else
            table->key[table->key_count++] = index;
    }
}

static bool read_optional_fields(struct reader *reader, struct cursor *in)
{
    struct cursor *fields = reader->fields;
    while (in->left > 0) {
        uint8_t type = cursor_byte(in);
        struct bytes field = cursor_bytes(in, cursor_packed(in));
        if (type < FIELD_TYPE_COUNT)
            fields[type] = cursor_over(field);
    }
    if (in->overrun)
        return false;
    read_signs(reader);
    read_charsets(reader, false);
    read_charsets(reader, true);
    read_labels(reader->table, &fields[FIELD_ENUM_LABELS], COLUMN_ENUM);
    read_labels(reader->table, &fields[FIELD_SET_LABELS], COLUMN_SET);
    read_names(reader->table, &fields[FIELD_NAMES]);
    read_key(reader->table, &fields[FIELD_KEY], false);
    read_key(reader->table, &fields[FIELD_KEY_WITH_PREFIXES], true);
    for (size_t type = 0; type < FIELD_TYPE_COUNT; type++)
        if (fields[type].overrun)
            return false;
    return true;
}

void table_map_add_name(struct buffer *body, struct bytes name)
{
    buffer_add_char(body, (char)name.size);
    buffer_add_bytes(body, name);
    buffer_add_char(body, '\0');
}

static bool fail_damaged(struct fault *fault)
{
    return fault_set(fault, FAULT_CORRUPT, "check the log with mysqlbinlog",
                     "a table map event is damaged");
}

struct table *table_map_parse(struct bytes body, const struct log_format *format,
                              struct fault *fault)
{
    struct cursor in = cursor_over(body);
    struct bytes db = table_map_take_name(&in);
    struct bytes name = table_map_take_name(&in);
    uint64_t column_count = cursor_packed(&in);
    if (column_count == 0 || column_count > TABLE_MAX_COLUMNS || column_count > in.left) {
        fail_damaged(fault);
        return nullptr;
    }
    struct table *table = table_new(nullptr, nullptr, column_count);
    table->db = copy_name(&table->arena, db);
    table->name = copy_name(&table->arena, name);
    table->mariadb = format->mariadb;
    struct reader reader = { .table = table, .format = format };
    if (read_columns(&reader, &in, fault) &&
        (read_optional_fields(&reader, &in) || fail_damaged(fault)))
        return table;
    table_release(table);
    return nullptr;
}
