#include "core/format/envelope.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"

enum { ROWS_PER_STAMP = 1024 };

static void free_table(void *entry)
{
    struct envelope_table *table = entry;
    members_free(table->members);
    buffer_release(&table->lead);
    buffer_release(&table->head);
    buffer_release(&table->tail);
    free(table->marks);
    free(table);
}

struct envelope_table *envelope_table(struct envelope *envelope, const struct row *row)
{
    struct envelope_table *table = table_cache_get(&envelope->tables, row->table);
    if (table)
        return table;
    table = memory_new(1, sizeof *table);
    table->members = members_new(row->table, (struct buffer){});
    envelope->style->describe(table, row);
    table_cache_put(&envelope->tables, row->table, table);
    return table;
}

static void refresh_stamp(struct envelope *envelope, const struct transaction *transaction)
{
    if (envelope->has_stamp && ++envelope->rows_since_stamp < ROWS_PER_STAMP &&
        envelope->stamped_at.offset == transaction->start.offset &&
        envelope->stamped_commit_us == transaction->commit_us &&
        strcmp(envelope->stamped_at.file, transaction->start.file) == 0)
        return;
    envelope->stamped_at = transaction->start;
    envelope->stamped_commit_us = transaction->commit_us;
    envelope->rows_since_stamp = 0;
    envelope->has_stamp = true;
    envelope->stamp.size = envelope->late_stamp.size = 0;
    envelope->style->stamp(envelope, transaction, clock_wall_us());
}

static bool has_edits(const struct row *row)
{
    for (size_t i = 0; row->after && i < row->table->column_count; i++)
        if (row->after[i].kind == VALUE_ABSENT && row->after[i].edited)
            return true;
    return false;
}

bool envelope_check_row(const char *format_name, bool needs_whole_rows, const struct row *row,
                        struct fault *fault)
{
    const struct table *table = row->table;
    if (table->names == NAMES_POSITIONAL)
        fault_set(fault, FAULT_CONFIG,
                  "supply them with --schema, leave the table out, or use --format json",
                  "the %s format needs its column names and types, which are not certain%s%s",
                  format_name, table->doubt ? ": " : "", table->doubt ? table->doubt : "");
    else if (needs_whole_rows ? !row_is_whole(row) : has_edits(row))
        fault_set(fault, FAULT_CONFIG,
                  "set binlog_row_image=FULL on the server, or use --format json",
                  "the server logged only part of %s, which readers of the %s format would misread",
                  needs_whole_rows ? "the row" : "a JSON document", format_name);
    else
        return true;
    char position[POSITION_TEXT_SIZE];
    return fault_locate(fault, "%s.%s at %s", row->change->db, row->change->name,
                        position_text(&row->change->transaction->start, position));
}

static void write_statement(struct envelope *envelope, const struct row *row, struct buffer *out)
{
    char position[POSITION_TEXT_SIZE];
    if (envelope->options.wants_ddl)
        envelope->style->add_statement(envelope, row, out);
    else if (row->op == OP_TRUNCATE)
        listener_notice(envelope->options.listener, NOTICE_WARNING,
                        "%s.%s was truncated at %s, which is left out because some readers of the "
                        "%s format fail on it; --op insert,update,delete,ddl sends it",
                        row->db, row->name,
                        position_text(&row->change->transaction->start, position),
                        envelope->base.format->name);
}

static bool check_row(struct envelope *envelope, struct envelope_table *table,
                      const struct row *row, struct fault *fault)
{
    if (row->table->names != NAMES_POSITIONAL && row_is_whole(row))
        return true;
    if (!envelope_check_row(envelope->base.format->name, envelope->style->needs_whole_rows, row,
                            fault))
        return false;
    if (!table->warned)
        listener_notice(envelope->options.listener, NOTICE_WARNING,
                        "the server logs only some columns of %s.%s, so the others are left out; "
                        "binlog_row_image=FULL logs them all",
                        row->db, row->name);
    table->warned = true;
    return true;
}

bool envelope_write(struct formatter *formatter, const struct row *row, struct buffer *out,
                    struct fault *fault)
{
    struct envelope *envelope = (struct envelope *)formatter;
    refresh_stamp(envelope, row->change->transaction);
    if (!row->table) {
        write_statement(envelope, row, out);
        return true;
    }
    struct envelope_table *table = envelope_table(envelope, row);
    if (!check_row(envelope, table, row, fault))
        return false;
    envelope->style->add_row(envelope, table, row, out);
    return true;
}

struct formatter *envelope_open(const struct format *format, const struct envelope_style *style,
                                const struct format_options *options)
{
    struct envelope *envelope = memory_new(1, style->size);
    envelope->base.format = format;
    envelope->style = style;
    envelope->options = *options;
    envelope->tables.free_entry = free_table;
    return &envelope->base;
}

void envelope_close(struct formatter *formatter)
{
    struct envelope *envelope = (struct envelope *)formatter;
    table_cache_release(&envelope->tables);
    buffer_release(&envelope->stamp);
    buffer_release(&envelope->late_stamp);
    free(envelope);
}

void envelope_add_string(struct buffer *out, const char *lead, const char *text)
{
    buffer_add_text(out, lead);
    text_add_json_string(out, bytes_of_text(text));
}

void envelope_add_key_names(struct buffer *out, const struct table *table, bool in_key_order)
{
    const char *separator = "";
    buffer_add_char(out, '[');
    for (size_t i = 0; i < (in_key_order ? table->key_count : table->column_count); i++) {
        size_t column = in_key_order ? table->key[i] : i;
        if (table->columns[column].hidden || !table_is_key(table, column))
            continue;
        envelope_add_string(out, separator, table->columns[column].name);
        separator = ",";
    }
    buffer_add_char(out, ']');
}
