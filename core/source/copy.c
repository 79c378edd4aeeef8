#include "core/source/copy.h"

#include <ctype.h>

#include "core/base/cursor.h"
#include "core/base/memory.h"
#include "core/binlog/digits.h"
#include "core/binlog/shortest.h"
#include "core/binlog/temporal.h"
#include "core/source/copy_query.h"

enum { LONGEST_INDEX_BYTES = 3072 };

struct copy {
    struct server *server;
    const struct table *table;
    struct arena arena;
    struct value values[];
};

/* Also takes the one character after the digits. */
static uint64_t take_number(struct cursor *in)
{
    uint64_t number = 0;
    while (in->left > 0 && isdigit(*in->next))
        number = number * 10 + (uint64_t)(cursor_byte(in) - '0');
    cursor_skip(in, in->left > 0);
    return number;
}

static bool take_minus(struct cursor *in)
{
    bool negative = in->left > 0 && *in->next == '-';
    cursor_skip(in, negative);
    return negative;
}

static bool read_integer(struct bytes field, enum value_kind kind, struct value *value)
{
    struct cursor in = cursor_over(field);
    bool negative = take_minus(&in);
    uint64_t number = take_number(&in);
    *value = (struct value){ .kind = kind, .natural = negative ? 0 - number : number };
    return in.left == 0 && !(negative && kind == VALUE_UINT);
}

static bool read_real(struct bytes field, enum column_type type, struct value *value)
{
    double number = 0;
    bool sound = shortest_read((const char *)field.data, field.size, &number);
    if (type == COLUMN_FLOAT)
        *value = (struct value){ .kind = VALUE_FLOAT, .single = (float)number };
    else
        *value = (struct value){ .kind = VALUE_DOUBLE, .real = number };
    return sound;
}

static bool read_decimal(struct bytes field, struct value *value)
{
    /* ZEROFILL */
    while (field.size > 1 && field.data[0] == '0' && field.data[1] != '.')
        field = bytes_after(field, 1);
    *value = (struct value){ .kind = VALUE_DECIMAL, .bytes = field };
    return field.size > 0 && strspn((const char *)field.data, "-.0123456789") == field.size;
}

static bool read_moment(struct bytes field, enum value_kind kind, struct value *value)
{
    *value = (struct value){ .kind = kind };
    struct moment *moment = &value->moment;
    struct cursor in = cursor_over(field);
    moment->negative = take_minus(&in);
    if (kind != VALUE_TIME) {
        moment->year = (uint16_t)take_number(&in);
        moment->month = (uint8_t)take_number(&in);
        moment->day = (uint8_t)take_number(&in);
    }
    moment->hour = (uint16_t)take_number(&in);
    moment->minute = (uint8_t)take_number(&in);
    moment->second = (uint8_t)take_number(&in);
    if (in.left > TEMPORAL_MAX_SCALE)
        return false;
    moment->fraction_digits = (uint8_t)in.left;
    moment->microsecond =
        (uint32_t)take_number(&in) * digits_power(TEMPORAL_MAX_SCALE - moment->fraction_digits);
    return in.left == 0;
}

static bool read_member(const struct column *column, const struct bytes *fields,
                        struct value *value, struct arena *arena)
{
    if (!read_integer(fields[0], VALUE_UINT, value) || !fields[1].data)
        return false;
    value->kind = column->type == COLUMN_ENUM ? VALUE_ENUM : VALUE_SET;
    value->bytes = column->charset ? charset_to_utf8(column->charset, fields[1], arena)
                                   : utf8_repair(fields[1], arena);
    return true;
}

/* MySQL 5.7 leaves bare U+001F, and the line ends in a binary member's base64: that is not JSON. */
static struct bytes escape_controls(struct bytes text, struct arena *arena)
{
    if (!memchr(text.data, '\n', text.size) && !memchr(text.data, 0x1F, text.size))
        return text;
    struct buffer *escaped = arena_draft(arena);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\n')
            buffer_add_text(escaped, "\\n");
        else if (text.data[i] == 0x1F)
            buffer_add_text(escaped, "\\u001f");
        else
            buffer_add_char(escaped, (char)text.data[i]);
    }
    return arena_copy(arena, buffer_bytes(escaped));
}

static bool read_bytes(struct bytes field, enum value_kind kind, struct value *value)
{
    *value = (struct value){ .kind = kind, .bytes = field };
    return true;
}

/* False when the field cannot be of the column's type. */
static bool read_value(const struct column *column, const struct bytes *field, struct value *value,
                       struct arena *arena)
{
    switch (column->type) {
    case COLUMN_DECIMAL:
        return read_decimal(*field, value);
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        return read_real(*field, column->type, value);
    case COLUMN_BIT:
        return read_integer(*field, VALUE_UINT, value);
    case COLUMN_YEAR:
        return read_integer(*field, VALUE_INT, value);
    case COLUMN_DATE:
        return read_moment(*field, VALUE_DATE, value);
    case COLUMN_TIME:
        return read_moment(*field, VALUE_TIME, value);
    case COLUMN_DATETIME:
        return read_moment(*field, VALUE_DATETIME, value);
    case COLUMN_TIMESTAMP:
        return read_moment(*field, VALUE_TIMESTAMP, value);
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_TEXT:
        charset_read(column->charset, *field, value, arena);
        return true;
    case COLUMN_ENUM:
    case COLUMN_SET:
        return read_member(column, field, value, arena);
    case COLUMN_JSON:
        return read_bytes(escape_controls(utf8_repair(*field, arena), arena), VALUE_JSON, value);
    case COLUMN_GEOMETRY:
        return read_bytes(*field, VALUE_BINARY, value);
    case COLUMN_VECTOR:
        return read_bytes(*field, VALUE_VECTOR, value);
    case COLUMN_UUID:
    case COLUMN_INET4:
    case COLUMN_INET6:
        return read_bytes(utf8_repair(*field, arena), VALUE_TEXT, value);
    default:
        return read_integer(*field, column->sign == SIGN_UNSIGNED ? VALUE_UINT : VALUE_INT, value);
    }
}

/* A key over the start of a longer value has no order that a sort is sure to keep. */
bool copy_can_divide(const struct table *table)
{
    for (size_t i = 0; i < table->key_count; i++) {
        const struct column *column = &table->columns[table->key[i]];
        if (column->type == COLUMN_TEXT || column->length > LONGEST_INDEX_BYTES)
            return false;
    }
    return table->key_count > 0;
}

/* Where no index gives the key's order, the server sorts by only the first kilobyte of each value,
 * and the next range would skip rows. A collation's weights can be many times the text's size. */
bool copy_prepare(struct server *server, struct fault *fault)
{
    return server_query(server, "SET SESSION max_sort_length = 65536, sort_buffer_size = 4194304",
                        fault);
}

static bool start_query(struct server *server, const struct table *table,
                        const struct copy_request *request, struct fault *fault)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].charset && !charset_check(table->columns[i].charset, fault))
            return false;
    struct buffer sql = {};
    bool started = copy_add_query(&sql, table, request, fault) &&
                   server_query(server, buffer_text(&sql), fault);
    buffer_release(&sql);
    return started;
}

struct copy *copy_open(struct server *server, const struct table *table,
                       const struct copy_request *request, struct fault *fault)
{
    if (!start_query(server, table, request, fault))
        return nullptr;
    struct copy *copy = memory_new(1, sizeof *copy + table->column_count * sizeof *copy->values);
    copy->server = server;
    copy->table = table;
    return copy;
}

const struct value *copy_next(struct copy *copy, struct fault *fault)
{
    const struct table *table = copy->table;
    const struct bytes *field = server_next_row(copy->server, fault);
    if (!field)
        return nullptr;
    arena_reset(&copy->arena);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->hidden)
            continue;
        if (!field->data) {
            copy->values[i] = (struct value){ .kind = VALUE_NULL };
        } else if (!read_value(column, field, &copy->values[i], &copy->arena)) {
            fault_set(fault, FAULT_RETRY, nullptr,
                      "column %s of %s.%s changed its type during a copy", column->name, table->db,
                      table->name);
            return nullptr;
        }
        field += column->type == COLUMN_ENUM || column->type == COLUMN_SET ? 2 : 1;
    }
    return copy->values;
}

void copy_close(struct copy *copy)
{
    if (!copy)
        return;
    arena_release(&copy->arena);
    free(copy);
}
