#include <stdlib.h>

#include "core/binlog/value_text.h"
#include "tui/cli/top_report.h"

static void add_name(struct buffer *out, const char *name)
{
    uint8_t last = out->data[out->size - 1];
    buffer_format(out, "%s\"%s\":", last == '{' ? "" : ",", name);
}

static void add_number(struct buffer *out, const char *name, uint64_t number)
{
    add_name(out, name);
    text_add_uint(out, number);
}

static void add_text(struct buffer *out, const char *name, const char *text)
{
    add_name(out, name);
    if (text)
        text_add_json_string(out, bytes_of_text(text));
    else
        buffer_add_text(out, "null");
}

static void add_time(struct buffer *out, const char *name, int64_t wall_us)
{
    struct buffer text = {};
    text_add_iso_time(&text, wall_us);
    add_text(out, name, wall_us ? buffer_text(&text) : nullptr);
    buffer_release(&text);
}

static void add_position(struct buffer *out, const char *name, const struct position *position)
{
    char text[POSITION_TEXT_SIZE];
    add_text(out, name, position_text(position, text));
}

static void add_tally(struct buffer *out, const struct tally *tally)
{
    add_number(out, "bytes", tally->bytes);
    add_number(out, "rows", tally_rows(tally));
    add_number(out, "inserts", tally->ops[OP_INSERT]);
    add_number(out, "updates", tally->ops[OP_UPDATE]);
    add_number(out, "deletes", tally->ops[OP_DELETE]);
    add_number(out, "statements", tally_statements(tally));
}

static void begin_item(struct buffer *out, size_t index)
{
    buffer_add_text(out, index ? ",{" : "{");
}

static void begin_list(struct buffer *out, const char *name)
{
    add_name(out, name);
    buffer_add_char(out, '[');
}

static void add_columns(struct buffer *out, struct column_ranking ranking)
{
    begin_list(out, "columns");
    for (size_t i = 0; i < ranking.count; i++) {
        begin_item(out, i);
        add_text(out, "column", ranking.columns[i].name);
        add_number(out, "updates", ranking.columns[i].updates);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    free(ranking.columns);
}

static void add_transaction(struct buffer *out, const struct large_transaction *large)
{
    const struct transaction *transaction = &large->transaction;
    add_position(out, "position", &transaction->start);
    add_text(out, "gtid", *transaction->gtid ? transaction->gtid : nullptr);
    add_time(out, "time", transaction->commit_us);
    add_number(out, "seconds", (uint64_t)transaction_seconds(transaction));
    add_tally(out, &large->tally);
    add_number(out, "table_count", large->table_count);
    begin_list(out, "tables");
    for (size_t i = 0; i < large->table_count && i < LARGEST_TABLES; i++) {
        begin_item(out, i);
        add_text(out, "db", large->tables[i].db);
        add_text(out, "table", large->tables[i].name);
        add_number(out, "bytes", large->tables[i].bytes);
        add_number(out, "rows", large->tables[i].rows);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}");
}

void top_add_json(struct buffer *out, const struct top_report *report)
{
    buffer_add_char(out, '{');
    add_position(out, "from", &report->from);
    add_position(out, "until", &report->until);
    add_time(out, "first_time", report->view.first_us);
    add_time(out, "last_time", report->view.last_us);
    add_number(out, "transaction_count", report->view.transactions);
    add_tally(out, &report->view.total);
    begin_list(out, "tables");
    for (size_t i = 0; i < report->tables_shown; i++) {
        const struct meter_line *line = &report->view.lines[i];
        begin_item(out, i);
        add_text(out, "db", line->db);
        add_text(out, "table", line->name);
        add_tally(out, &line->total);
        if (report->columns)
            add_columns(out, column_tally_rank(report->columns, line->db, line->name));
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    begin_list(out, "transactions");
    for (size_t i = 0; i < report->largest_count; i++) {
        begin_item(out, i);
        add_transaction(out, &report->largest[i]);
    }
    buffer_add_text(out, "]}\n");
}
