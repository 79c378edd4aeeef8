#include "core/format/sql_change.h"

#include "core/format/printable.h"
#include "core/schema/literal.h"

void sql_add_session(struct buffer *out)
{
    /* Not strict, since a table can hold values that a strict session may not write. */
    buffer_add_text(out, "SET NAMES utf8mb4;\n"
                         "SET time_zone = '+00:00';\n"
                         "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';\n");
}

void sql_add_comment(struct buffer *out, struct bytes text)
{
    buffer_add_text(out, "-- ");
    printable_add(out, text, false);
    buffer_add_char(out, '\n');
}

static bool is_stored(const struct column *column)
{
    return !column->hidden && !column->generated;
}

static bool check_value(const struct column *column, const struct value *value, bool needed,
                        struct fault *fault)
{
    if (value->kind == VALUE_SIGNLESS)
        return fault_set(fault, FAULT_CONFIG, "give the table's definition with --schema",
                         "the log does not say whether column %s is unsigned", column->name);
    if (value->kind != VALUE_ABSENT || !(needed || value->edited))
        return true;
    return fault_set(
        fault, FAULT_CONFIG,
        "rows are logged whole only with binlog_row_image=FULL; for these, use a backup",
        "the row images are partial: column %s was not logged", column->name);
}

static bool check_key(const struct row *row, struct fault *fault)
{
    for (size_t i = 0; row->before && i < row->table->key_count; i++) {
        const struct column *column = &row->table->columns[row->table->key[i]];
        if (column->hidden)
            return fault_set(fault, FAULT_CONFIG, "do not --drop a column of the key",
                             "key column %s is left out, so SQL cannot find the row", column->name);
        if (!check_value(column, &row->before[row->table->key[i]], true, fault))
            return false;
    }
    return true;
}

static bool check_row(const struct row *row, bool whole, struct fault *fault)
{
    const struct table *table = row->table;
    if (table->names != NAMES_PROVEN)
        return fault_set(fault, FAULT_CONFIG, table->doubt,
                         "the names of its columns are not certain, so no SQL is written");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!is_stored(column))
            continue;
        if ((row->before && !check_value(column, &row->before[i], whole, fault)) ||
            (row->after && !check_value(column, &row->after[i], whole, fault)))
            return false;
    }
    return check_key(row, fault);
}

bool sql_check_row(const struct row *row, bool whole, struct fault *fault)
{
    char position[POSITION_TEXT_SIZE];
    return check_row(row, whole, fault) ||
           fault_locate(fault, "%s.%s at %s", row->change->db, row->change->name,
                        position_text(&row->change->transaction->start, position));
}

bool sql_assigns(const struct sql_change *change, size_t column)
{
    const struct column *definition = &change->table->columns[column];
    return is_stored(definition) && !(change->keep_auto_updated && definition->auto_updated) &&
           change->to[column].kind != VALUE_ABSENT &&
           !value_equal(&change->from[column], &change->to[column]);
}

/* Without its definition, any such column may have ON UPDATE CURRENT_TIMESTAMP. */
static bool may_update_itself(const struct column *column)
{
    bool is_moment = column->type == COLUMN_TIMESTAMP || column->type == COLUMN_DATETIME;
    return is_stored(column) && (column->auto_updated || (is_moment && !column->declared));
}

static void add_key_match(struct buffer *out, const struct table *table, const struct value *values)
{
    for (size_t i = 0; i < table->key_count; i++) {
        buffer_add_text(out, i ? " AND " : " WHERE ");
        sql_add_match(out, &table->columns[table->key[i]], &values[table->key[i]], false);
    }
}

static bool is_compared(const struct sql_change *change, size_t column)
{
    const struct table *table = change->table;
    const struct column *definition = &table->columns[column];
    if (!is_stored(definition) || change->from[column].kind == VALUE_ABSENT)
        return false;
    if (table->key_count == 0)
        return true;
    /* The key has been compared, but by collation. */
    if (table_is_key(table, column) && change->from[column].kind != VALUE_TEXT)
        return false;
    return change->guarded && (!change->to || sql_assigns(change, column));
}

/* Where the key finds the row, no index is needed, and UTF-8 can be compared in a plainer way. */
static void add_exact_match(struct buffer *out, const struct table *table, size_t index,
                            const struct value *value)
{
    const struct column *column = &table->columns[index];
    bool is_utf8 = value->kind == VALUE_TEXT && !value->stored && column->charset &&
                   column->type <= COLUMN_TEXT &&
                   strncmp(charset_name(column->charset), "utf8", strlen("utf8")) == 0;
    if (!is_utf8 || table->key_count == 0 || table_is_key(table, index)) {
        sql_add_match(out, column, value, true);
        return;
    }
    sql_add_name(out, column->name);
    buffer_add_text(out, " = CAST(");
    sql_add_literal(out, column, value);
    buffer_add_text(out, " AS BINARY)");
}

static void add_where(struct buffer *out, const struct sql_change *change)
{
    const struct table *table = change->table;
    size_t start = out->size;
    add_key_match(out, table, change->from);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_compared(change, i))
            continue;
        buffer_add_text(out, out->size > start ? " AND " : " WHERE ");
        add_exact_match(out, table, i, &change->from[i]);
    }
    buffer_add_bytes(out, change->condition);
    if (table->key_count == 0)
        buffer_add_text(out, " LIMIT 1");
}

static void add_list(struct buffer *out, const struct sql_change *change, bool of_values)
{
    size_t start = out->size;
    for (size_t i = 0; i < change->table->column_count; i++) {
        const struct column *column = &change->table->columns[i];
        if (!is_stored(column) || change->to[i].kind == VALUE_ABSENT)
            continue;
        if (out->size > start)
            buffer_add_text(out, ", ");
        if (of_values)
            sql_add_literal(out, column, &change->to[i]);
        else
            sql_add_name(out, column->name);
    }
}

static void add_insert(struct buffer *out, const struct sql_change *change)
{
    bool guarded = change->guarded && change->table->key_count > 0;
    buffer_add_text(out, "INSERT INTO ");
    sql_add_table(out, change->db, change->name);
    buffer_add_text(out, " (");
    add_list(out, change, false);
    buffer_add_text(out, guarded ? ") SELECT " : ") VALUES (");
    add_list(out, change, true);
    if (guarded) {
        buffer_add_text(out, " FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM ");
        sql_add_table(out, change->db, change->name);
        add_key_match(out, change->table, change->to);
    }
    buffer_add_char(out, ')');
}

static bool add_update(struct buffer *out, const struct sql_change *change)
{
    buffer_add_text(out, "UPDATE ");
    sql_add_table(out, change->db, change->name);
    size_t start = out->size;
    bool any = false;
    for (size_t i = 0; i < change->table->column_count; i++) {
        const struct column *column = &change->table->columns[i];
        bool assigned = sql_assigns(change, i);
        if (!assigned && !may_update_itself(column))
            continue;
        buffer_add_text(out, out->size > start ? ", " : " SET ");
        sql_add_name(out, column->name);
        buffer_add_text(out, " = ");
        if (assigned)
            sql_add_literal(out, column, &change->to[i]);
        else
            sql_add_name(out, column->name); /* stops the server from setting it */
        any |= assigned;
    }
    add_where(out, change);
    return any;
}

bool sql_add_change(struct buffer *out, const struct sql_change *change)
{
    size_t start = out->size;
    if (!change->from) {
        add_insert(out, change);
    } else if (!change->to) {
        buffer_add_text(out, "DELETE FROM ");
        sql_add_table(out, change->db, change->name);
        add_where(out, change);
    } else if (!add_update(out, change)) {
        out->size = start;
        return false;
    }
    buffer_add_text(out, ";\n");
    return true;
}

void sql_set_foreign_key_checks(struct buffer *out, bool *off, bool wanted_off)
{
    if (*off != wanted_off)
        buffer_add_text(out, wanted_off ? "SET foreign_key_checks = 0;\n"
                                        : "SET foreign_key_checks = 1;\n");
    *off = wanted_off;
}
