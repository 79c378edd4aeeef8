/* Canal's FlatMessage, with one row in each message: Flink misreads `old` where there are more. */
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/canal_value.h"
#include "core/format/envelope.h"
#include "core/stream/stream.h"

struct canal_formatter {
    struct envelope envelope;
    struct canal_zone zone;
    struct buffer unescaped;
};

/* A table's marks say where its tail has a gap for each sqlType that depends on the value. */
enum { MARK_COLUMN, MARK_OFFSET, MARK_SIZE };

[[gnu::always_inline]] static inline void add_value(struct envelope *envelope, struct buffer *out,
                                                    const struct column *column,
                                                    const struct value *value)
{
    struct canal_formatter *canal = (struct canal_formatter *)envelope;
    switch (value->kind) {
    case VALUE_NULL:
        buffer_add_text(out, "null");
        break;
    case VALUE_DECIMAL:
    case VALUE_TEXT:
    case VALUE_JSON:
        text_add_json_utf8(out, value->bytes);
        break;
    case VALUE_BINARY:
    case VALUE_VECTOR:
        canal->unescaped.size = 0;
        canal_add_value(&canal->unescaped, &canal->zone, column, value);
        text_add_json_utf8(out, buffer_bytes(&canal->unescaped));
        break;
    default:
        buffer_add_char(out, '"');
        canal_add_value(out, &canal->zone, column, value);
        buffer_add_char(out, '"');
    }
}

static void describe_mysql_types(struct envelope_table *entry, const struct table *table)
{
    struct buffer type = {};
    buffer_add_text(&entry->head, ",\"isDdl\":false,\"mysqlType\":");
    size_t start = entry->head.size;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].hidden)
            continue;
        type.size = 0;
        canal_add_mysql_type(&type, &table->columns[i]);
        members_add_name(&entry->head, entry->members, i);
        text_add_json_string(&entry->head, buffer_bytes(&type));
    }
    members_close(&entry->head, start);
    buffer_add_text(&entry->head, ",\"old\":");
    buffer_release(&type);
}

static void describe_sql_types(struct envelope_table *entry, const struct table *table)
{
    entry->marks = memory_new(table->column_count * MARK_SIZE + 1, sizeof *entry->marks);
    size_t start = entry->tail.size;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->hidden)
            continue;
        members_add_name(&entry->tail, entry->members, i);
        if (canal_sql_type_varies(column)) {
            size_t *mark = &entry->marks[entry->mark_count++ * MARK_SIZE];
            mark[MARK_COLUMN] = i;
            mark[MARK_OFFSET] = entry->tail.size;
        } else {
            text_add_int(&entry->tail, canal_sql_type(column, nullptr));
        }
    }
    members_close(&entry->tail, start);
}

static void describe(struct envelope_table *entry, const struct row *row)
{
    describe_mysql_types(entry, row->table);
    buffer_add_text(&entry->tail, ",\"pkNames\":");
    size_t start = entry->tail.size;
    envelope_add_key_names(&entry->tail, row->table, false);
    if (entry->tail.size == start + strlen("[]")) {
        entry->tail.size = start;
        buffer_add_text(&entry->tail, "null");
    }
    buffer_add_text(&entry->tail, ",\"sql\":\"\",\"sqlType\":");
    describe_sql_types(entry, row->table);
    envelope_add_string(&entry->tail, ",\"table\":", row->name);
    envelope_add_string(&entry->lead, "],\"database\":", row->db);
}

static void stamp(struct envelope *envelope, const struct transaction *transaction, int64_t now_us)
{
    buffer_add_text(&envelope->stamp, ",\"es\":");
    text_add_int(&envelope->stamp, transaction->commit_us / SECOND_US * 1000);
    buffer_add_text(&envelope->stamp, ",\"gtid\":\"");
    if (envelope->options.gtids_of)
        stream_gtids(envelope->options.gtids_of, &envelope->stamp);
    buffer_add_text(&envelope->stamp, "\",\"id\":");
    /* From the position, so that it rises whichever formatter writes the row. */
    uint64_t offset =
        transaction->start.offset < UINT32_MAX ? transaction->start.offset : UINT32_MAX;
    text_add_uint(&envelope->stamp, position_file_number(&transaction->start) << 32 | offset);
    buffer_add_text(&envelope->late_stamp, ",\"ts\":");
    text_add_int(&envelope->late_stamp, now_us / MILLISECOND_US);
    buffer_add_text(&envelope->late_stamp, ",\"type\":\"");
}

static void add_ending(struct envelope *envelope, const struct row *row, struct buffer *out)
{
    buffer_add_bytes(out, buffer_bytes(&envelope->late_stamp));
    buffer_add_text(out, canal_event_name(canal_event_of(row)));
    buffer_add_text(out, "\"}\n");
}

static void add_tail(const struct envelope_table *entry, const struct row *row, struct buffer *out)
{
    size_t done = 0;
    for (size_t i = 0; i < entry->mark_count; i++) {
        const size_t *mark = &entry->marks[i * MARK_SIZE];
        buffer_add(out, entry->tail.data + done, mark[MARK_OFFSET] - done);
        done = mark[MARK_OFFSET];
        text_add_int(out, canal_sql_type(&row->table->columns[mark[MARK_COLUMN]],
                                         row_value(row, mark[MARK_COLUMN])));
    }
    buffer_add(out, entry->tail.data + done, entry->tail.size - done);
}

static void add_row(struct envelope *envelope, struct envelope_table *entry, const struct row *row,
                    struct buffer *out)
{
    buffer_add_text(out, "{\"data\":[");
    envelope_add_newest(envelope, entry, row, add_value, out);
    buffer_add_bytes(out, buffer_bytes(&entry->lead));
    buffer_add_bytes(out, buffer_bytes(&envelope->stamp));
    buffer_add_bytes(out, buffer_bytes(&entry->head));
    if (row->op == OP_UPDATE) {
        buffer_add_char(out, '[');
        envelope_add_former(envelope, entry, row, add_value, out);
        buffer_add_char(out, ']');
    } else {
        buffer_add_text(out, "null");
    }
    add_tail(entry, row, out);
    add_ending(envelope, row, out);
}

static void add_statement(struct envelope *envelope, const struct row *row, struct buffer *out)
{
    const char *db = nullptr;
    const char *name = nullptr;
    canal_subject(row, &db, &name);
    envelope_add_string(out, "{\"data\":null,\"database\":", db);
    buffer_add_bytes(out, buffer_bytes(&envelope->stamp));
    buffer_add_text(out, row->op == OP_STATEMENT ? ",\"isDdl\":false" : ",\"isDdl\":true");
    buffer_add_text(out, ",\"mysqlType\":null,\"old\":null,\"pkNames\":null,\"sql\":");
    text_add_json_string(out, row->sql);
    envelope_add_string(out, ",\"sqlType\":null,\"table\":", name);
    add_ending(envelope, row, out);
}

static struct formatter *canal_open(const struct format_options *options)
{
    static const struct envelope_style style = {
        .size = sizeof(struct canal_formatter),
        .describe = describe,
        .stamp = stamp,
        .add_row = add_row,
        .add_statement = add_statement,
    };
    return envelope_open(&canal_format, &style, options);
}

static void canal_close(struct formatter *formatter)
{
    buffer_release(&((struct canal_formatter *)formatter)->unescaped);
    envelope_close(formatter);
}

const struct format canal_format = {
    .name = "canal",
    .help = "Canal's FlatMessage, with one row in each",
    .needs_definitions = true,
    .key_change = KEY_CHANGE_SPLIT,
    .open = canal_open,
    .write = envelope_write,
    .close = canal_close,
};
