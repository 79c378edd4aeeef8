/* The JSON of Debezium's MySQL connector, without schemas. */
#include "config.h"
#include "core/base/clock.h"
#include "core/binlog/value_text.h"
#include "core/format/debezium_value.h"
#include "core/format/envelope.h"

struct debezium_formatter {
    struct envelope envelope;
    bool nulled_date; /* in the row that is being written */
};

static void add_value(struct envelope *envelope, struct buffer *out, const struct column *column,
                      const struct value *value)
{
    if (envelope->base.format == &debezium_text_format)
        debezium_add_text_value(out, column, value);
    else if (!debezium_add_value(out, column, value))
        ((struct debezium_formatter *)envelope)->nulled_date = true;
}

static void add_place(struct buffer *out, const struct row *row)
{
    envelope_add_string(out, ",\"db\":", row->db);
    if (*row->name)
        envelope_add_string(out, ",\"table\":", row->name);
    else
        buffer_add_text(out, ",\"table\":null");
}

static void describe(struct envelope_table *entry, const struct row *row)
{
    add_place(&entry->head, row);
}

static void add_times(struct buffer *out, int64_t epoch_us)
{
    buffer_add_text(out, ",\"ts_ms\":");
    text_add_int(out, epoch_us / MILLISECOND_US);
    buffer_add_text(out, ",\"ts_us\":");
    text_add_int(out, epoch_us);
    buffer_add_text(out, ",\"ts_ns\":");
    text_add_int(out, epoch_us);
    buffer_add_text(out, epoch_us != 0 ? "000" : "");
}

static void stamp(struct envelope *envelope, const struct transaction *transaction, int64_t now_us)
{
    struct buffer *out = &envelope->stamp;
    buffer_add_text(out, "\"source\":{\"version\":\"rowtap-" PACKAGE_VERSION
                         "\",\"connector\":\"mysql\",\"name\":\"rowtap\"");
    add_times(out, transaction->commit_us);
    buffer_add_text(out, ",\"sequence\":null,\"server_id\":");
    text_add_uint(out, transaction->server_id);
    if (transaction->gtid[0])
        envelope_add_string(out, ",\"gtid\":", transaction->gtid);
    else
        buffer_add_text(out, ",\"gtid\":null");
    buffer_add_text(out, ",\"thread\":");
    if (transaction->thread_id != 0)
        text_add_uint(out, transaction->thread_id);
    else
        buffer_add_text(out, "null");
    envelope_add_string(out, ",\"query\":null,\"file\":", transaction->start.file);
    buffer_add_text(out, ",\"pos\":");
    text_add_uint(out, transaction->start.offset);
    buffer_add_text(out, ",\"row\":");
    add_times(&envelope->late_stamp, now_us);
}

static void add_source(struct envelope *envelope, const struct envelope_table *entry,
                       const struct row *row, struct buffer *out)
{
    buffer_add_bytes(out, buffer_bytes(&envelope->stamp));
    text_add_uint(out, row->change->row);
    if (entry)
        buffer_add_bytes(out, buffer_bytes(&entry->head));
    else
        add_place(out, row);
    if (row->op == OP_SNAPSHOT)
        buffer_add_text(out, ",\"snapshot\":\"true\"}");
    else
        buffer_add_text(out, ",\"snapshot\":\"false\"}");
}

static void add_image(struct envelope *envelope, const struct envelope_table *entry,
                      const struct row *row, const struct value *values, struct buffer *out)
{
    if (entry && values)
        envelope_add_image(envelope, entry, row, values, add_value, out);
    else
        buffer_add_text(out, "null");
}

static void add_event(struct envelope *envelope, const struct envelope_table *entry,
                      const struct row *row, struct buffer *out)
{
    static const char letters[OP_COUNT] = {
        [OP_INSERT] = 'c',   [OP_UPDATE] = 'u',   [OP_DELETE] = 'd',
        [OP_SNAPSHOT] = 'r', [OP_TRUNCATE] = 't',
    };
    buffer_add_text(out, "{\"before\":");
    add_image(envelope, entry, row, row->before, out);
    buffer_add_text(out, ",\"after\":");
    add_image(envelope, entry, row, row->after, out);
    buffer_add_char(out, ',');
    add_source(envelope, entry, row, out);
    buffer_add_text(out, ",\"transaction\":null,\"op\":\"");
    buffer_add_char(out, letters[row->op]);
    buffer_add_char(out, '"');
    buffer_add_bytes(out, buffer_bytes(&envelope->late_stamp));
    buffer_add_text(out, "}\n");
}

static void add_row(struct envelope *envelope, struct envelope_table *entry, const struct row *row,
                    struct buffer *out)
{
    struct debezium_formatter *debezium = (struct debezium_formatter *)envelope;
    debezium->nulled_date = false;
    if (row_changes_key(row)) {
        struct row old_row;
        struct row new_row;
        row_split(row, &old_row, &new_row);
        add_event(envelope, entry, &old_row, out);
        add_event(envelope, entry, &new_row, out);
    } else {
        add_event(envelope, entry, row, out);
    }
    if (debezium->nulled_date && !entry->warned)
        listener_notice(envelope->options.listener, NOTICE_WARNING,
                        "%s.%s has zero or impossible dates, which are null in the debezium "
                        "format; --format debezium-text keeps them",
                        row->db, row->name);
    entry->warned |= debezium->nulled_date;
}

static void add_statement(struct envelope *envelope, const struct row *row, struct buffer *out)
{
    if (row->op == OP_TRUNCATE)
        add_event(envelope, nullptr, row, out);
    if (row->op != OP_DDL)
        return;
    buffer_add_char(out, '{');
    add_source(envelope, nullptr, row, out);
    buffer_add_bytes(out, buffer_bytes(&envelope->late_stamp));
    envelope_add_string(out, ",\"databaseName\":", row->db);
    buffer_add_text(out, ",\"schemaName\":null,\"ddl\":");
    text_add_json_string(out, row->sql);
    buffer_add_text(out, ",\"tableChanges\":[]}\n");
}

static void debezium_key(struct formatter *formatter, const struct row *row, struct buffer *out)
{
    if (!row_has_key(row))
        return;
    struct envelope *envelope = (struct envelope *)formatter;
    const struct envelope_table *entry = envelope_table(envelope, row);
    size_t start = out->size;
    for (size_t i = 0; i < row->table->key_count; i++) {
        size_t column = row->table->key[i];
        members_add_name(out, entry->members, column);
        add_value(envelope, out, &row->table->columns[column], row_value(row, column));
    }
    members_close(out, start);
}

static const struct envelope_style style = {
    .size = sizeof(struct debezium_formatter),
    .needs_whole_rows = true,
    .describe = describe,
    .stamp = stamp,
    .add_row = add_row,
    .add_statement = add_statement,
};

static struct formatter *debezium_open(const struct format_options *options)
{
    return envelope_open(&debezium_format, &style, options);
}

static struct formatter *debezium_text_open(const struct format_options *options)
{
    return envelope_open(&debezium_text_format, &style, options);
}

#define DEBEZIUM_FORMAT                                                                            \
    .needs_definitions = true, .key_change = KEY_CHANGE_ALWAYS_SPLIT, .tombstones = true,          \
    .header_prefix = "__debezium.", .write = envelope_write, .key = debezium_key,                  \
    .close = envelope_close

const struct format debezium_format = {
    .name = "debezium",
    .help = "Debezium's JSON without schemas, with its default values",
    .open = debezium_open,
    DEBEZIUM_FORMAT,
};

const struct format debezium_text_format = {
    .name = "debezium-text",
    .help = "the same with decimals, dates and times as text, as Flink needs them",
    .open = debezium_text_open,
    DEBEZIUM_FORMAT,
};
