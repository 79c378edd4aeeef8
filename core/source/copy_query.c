#include "core/source/copy_query.h"

#include "core/binlog/value_text.h"
#include "core/schema/literal.h"

static void add_expression(struct buffer *sql, const char *before, const struct column *column,
                           const char *after)
{
    buffer_add_text(sql, before);
    sql_add_name(sql, column->name);
    buffer_add_text(sql, after);
}

static void add_unconverted(struct buffer *sql, const struct column *column)
{
    if (!column->charset || charset_is_binary(column->charset) ||
        charset_is_utf8(column->charset)) {
        sql_add_name(sql, column->name);
        return;
    }
    /* The cast alone gives NULL for a value over max_allowed_packet. */
    add_expression(sql, "IFNULL(CAST(", column, " AS BINARY), ");
    add_expression(sql, "", column, ")");
}

static void add_fields(struct buffer *sql, const struct column *column)
{
    switch (column->type) {
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        /* The column itself prints with six digits, or at its declared scale. */
        add_expression(sql, "", column, " * 1e0");
        break;
    case COLUMN_YEAR:
        /* MariaDB's YEAR(2) prints without its century. */
        if (column->declared && strstr(column->declared, "(2)"))
            add_expression(sql, "YEAR(", column, ")");
        else
            sql_add_name(sql, column->name);
        break;
    case COLUMN_BIT:
        add_expression(sql, "", column, " | 0");
        break;
    case COLUMN_ENUM:
    case COLUMN_SET:
        add_expression(sql, "", column, " | 0, ");
        add_unconverted(sql, column);
        break;
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_TEXT:
        add_unconverted(sql, column);
        break;
    default:
        sql_add_name(sql, column->name);
    }
}

static const struct column *key_column(const struct table *table, size_t part)
{
    return &table->columns[table->key[part]];
}

/* Labels would compare as text, but an index has them in the order of their numbers. */
static bool add_key_literal(struct buffer *sql, const struct column *column,
                            const struct value *value)
{
    if (value->kind != VALUE_ENUM && value->kind != VALUE_SET)
        return sql_add_literal(sql, column, value);
    text_add_uint(sql, value->natural);
    return true;
}

static bool add_comparison(struct buffer *sql, const struct table *table, const struct value *key,
                           size_t part, const char *sign)
{
    sql_add_operand(sql, key_column(table, part), &key[part]);
    buffer_add_text(sql, sign);
    return add_key_literal(sql, key_column(table, part), &key[part]);
}

/* Spelled out as (a > 1 OR a = 1 AND (b > 2)), since (a, b) > (1, 2) does not use the index. */
static bool add_bound(struct buffer *sql, const struct table *table, const struct value *key,
                      const char *sign, const char *last_sign)
{
    bool known = true;
    for (size_t part = 0; part < table->key_count; part++) {
        bool is_last = part + 1 == table->key_count;
        buffer_add_text(sql, " AND (");
        known &= add_comparison(sql, table, key, part, is_last ? last_sign : sign);
        if (!is_last) {
            buffer_add_text(sql, " OR ");
            add_comparison(sql, table, key, part, " = ");
        }
    }
    for (size_t part = 0; part < table->key_count; part++)
        buffer_add_char(sql, ')');
    return known;
}

static bool add_key_list(struct buffer *sql, const struct table *table, const struct value *keys,
                         size_t count)
{
    if (count == 0) {
        buffer_add_text(sql, " AND FALSE");
        return true;
    }
    bool known = true;
    enum column_type type = key_column(table, 0)->type;
    if (table->key_count == 1 && type != COLUMN_FLOAT && type != COLUMN_DOUBLE) {
        add_expression(sql, " AND ", key_column(table, 0), " IN (");
        for (size_t i = 0; i < count; i++) {
            buffer_add_text(sql, i > 0 ? "," : "");
            known &= add_key_literal(sql, key_column(table, 0), &keys[i]);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            for (size_t part = 0; part < table->key_count; part++) {
                buffer_add_text(sql, part > 0 ? " AND " : i > 0 ? " OR " : " AND (");
                known &= add_comparison(sql, table, keys + i * table->key_count, part, " = ");
            }
        }
    }
    buffer_add_char(sql, ')');
    return known;
}

static bool add_conditions(struct buffer *sql, const struct table *table,
                           const struct copy_request *request)
{
    if (table->key_count == 0)
        return !request->after && !request->until && !request->keys;
    buffer_add_text(sql, " WHERE TRUE");
    if ((request->after && !add_bound(sql, table, request->after, " > ", " > ")) ||
        (request->until && !add_bound(sql, table, request->until, " < ", " <= ")) ||
        (request->keys && !add_key_list(sql, table, request->keys, request->key_count)))
        return false;
    for (size_t part = 0; request->limit > 0 && part < table->key_count; part++)
        add_expression(sql, part > 0 ? ", " : " ORDER BY ", key_column(table, part), "");
    return true;
}

bool copy_add_query(struct buffer *sql, const struct table *table,
                    const struct copy_request *request, struct fault *fault)
{
    const char *separator = "SELECT ";
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].hidden)
            continue;
        buffer_add_text(sql, separator);
        add_fields(sql, &table->columns[i]);
        separator = ", ";
    }
    buffer_add_text(sql, " FROM ");
    sql_add_table(sql, table->db, table->name);
    if (!add_conditions(sql, table, request))
        return fault_set(fault, FAULT_CONFIG, "give the table a primary key",
                         "cannot find rows of %s.%s without their whole key", table->db,
                         table->name);
    if (request->limit > 0) {
        buffer_add_text(sql, " LIMIT ");
        text_add_uint(sql, request->limit);
    }
    if (request->locking)
        buffer_format(sql, " %s", request->locking);
    return true;
}
