#include "sinks/canal/columns.h"

#include "core/base/memory.h"
#include "sinks/canal/fields.h"

enum { KEEP_BYTES = 1 << 20 };

enum row_field { BEFORE = 1, AFTER };

enum column_field { SQL_TYPE = 2, UPDATED = 5, IS_NULL = 6, VALUE = 8 };

struct column_plan {
    struct bytes fixed; /* the fields that are the same in each row */
    bool type_varies;
};

struct table_plan {
    struct arena arena;
    struct column_plan columns[];
};

static void free_plan(void *entry)
{
    struct table_plan *plan = entry;
    arena_release(&plan->arena);
    free(plan);
}

static struct column_plan plan_column(const struct table *table, size_t index, struct arena *arena)
{
    const struct column *column = &table->columns[index];
    struct column_plan plan = { .type_varies = canal_sql_type_varies(column) };
    struct buffer type = {};
    canal_add_mysql_type(&type, column);
    Wire__Column fixed = WIRE__COLUMN__INIT;
    fixed.has_index = index > 0;
    fixed.index = (uint32_t)index;
    fixed.has_sql_type = !plan.type_varies;
    fixed.sql_type = canal_sql_type(column, nullptr);
    fixed.has_is_key = fixed.is_key = table_is_key(table, index);
    fixed.has_name = fixed.has_mysql_type = true;
    fixed.name = field_string(bytes_of_text(column->name), arena);
    fixed.mysql_type = field_string(buffer_bytes(&type), arena);
    uint8_t *packed = arena_new(arena, wire__column__get_packed_size(&fixed), 1);
    plan.fixed = bytes_of(packed, wire__column__pack(&fixed, packed));
    buffer_release(&type);
    return plan;
}

static const struct table_plan *plan_of(struct columns *columns, struct table *table)
{
    struct table_plan *plan = table_cache_get(&columns->tables, table);
    if (plan)
        return plan;
    plan = memory_new(1, sizeof *plan + table->column_count * sizeof *plan->columns);
    for (size_t i = 0; i < table->column_count; i++)
        if (!table->columns[i].hidden)
            plan->columns[i] = plan_column(table, i, &plan->arena);
    columns->tables.free_entry = free_plan;
    table_cache_put(&columns->tables, table, plan);
    return plan;
}

static struct bytes text_of(struct columns *columns, const struct column *column,
                            const struct value *value)
{
    if (value->kind == VALUE_TEXT || value->kind == VALUE_DECIMAL || value->kind == VALUE_JSON)
        return value->bytes;
    columns->value.size = 0;
    if (value->kind != VALUE_NULL)
        canal_add_value(&columns->value, &columns->zone, column, value);
    return buffer_bytes(&columns->value);
}

static void add_image(struct columns *columns, const struct table_plan *table_plan,
                      const struct row *row, enum row_field side)
{
    const struct value *values = side == BEFORE ? row->before : row->after;
    for (size_t i = 0; values && i < row->table->column_count; i++) {
        const struct value *value = &values[i];
        if (value->kind == VALUE_ABSENT)
            continue;
        const struct column *column = &row->table->columns[i];
        const struct column_plan *plan = &table_plan->columns[i];
        struct bytes text = text_of(columns, column, value);

        uint8_t varying[4 * FIELD_HEAD_BYTES];
        uint8_t *end = varying;
        if (plan->type_varies)
            end = field_put_number(end, SQL_TYPE, canal_sql_type(column, value));
        if (side == AFTER && (!row->before || row_changed(row, i)))
            end = field_put_number(end, UPDATED, true);
        end = field_put_number(end, IS_NULL, value->kind == VALUE_NULL);
        if (text.size > 0)
            end = field_put_length(end, VALUE, text.size);

        size_t varying_size = (size_t)(end - varying);
        size_t size = plan->fixed.size + varying_size + text.size;
        uint8_t *to = buffer_reserve(&columns->row, FIELD_HEAD_BYTES + sizeof varying + size);
        to = mempcpy(field_put_length(to, side, size), plan->fixed.data, plan->fixed.size);
        memcpy(to, varying, sizeof varying); /* all of it, since a fixed size needs no call */
        buffer_commit(&columns->row, to + varying_size);
        buffer_add_bytes(&columns->row, text);
    }
}

struct bytes columns_encode(struct columns *columns, const struct row *row)
{
    const struct table_plan *plan = plan_of(columns, row->table);
    buffer_reset(&columns->row, KEEP_BYTES);
    buffer_reset(&columns->value, KEEP_BYTES);
    add_image(columns, plan, row, BEFORE);
    add_image(columns, plan, row, AFTER);
    return buffer_bytes(&columns->row);
}

void columns_release(struct columns *columns)
{
    table_cache_release(&columns->tables);
    buffer_release(&columns->row);
    buffer_release(&columns->value);
}
