/* Maxwell's JSON, with its default fields. */
#include <ctype.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/vital.h"
#include "core/binlog/value_text.h"
#include "core/format/canal_value.h"
#include "core/format/envelope.h"
#include "core/format/geometry.h"

static void add_set(struct buffer *out, const struct column *column, uint64_t mask)
{
    buffer_add_char(out, '[');
    for (size_t i = 0; mask != 0 && i < column->label_count; i++, mask >>= 1) {
        if (mask & 1) {
            text_add_json_utf8(out, column->labels[i]);
            buffer_add_text(out, mask > 1 ? "," : "");
        }
    }
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_char(out, ']');
}

static void add_geometry(struct buffer *out, const struct value *value)
{
    buffer_add_char(out, '"');
    if (!geometry_add_text(out, value->bytes))
        text_add_base64(out, value->bytes);
    buffer_add_char(out, '"');
}

[[gnu::always_inline]] static inline void add_value(struct envelope *, struct buffer *out,
                                                    const struct column *column,
                                                    const struct value *value)
{
    if (value->kind == VALUE_DECIMAL)
        buffer_add_bytes(out, value->bytes);
    else if (value->kind == VALUE_ENUM && value->natural == 0)
        buffer_add_text(out, "null");
    else if (value->kind == VALUE_SET)
        add_set(out, column, value->natural);
    else if (value->kind == VALUE_BINARY && column->type == COLUMN_GEOMETRY)
        add_geometry(out, value);
    else
        format_json_value(out, value);
}

static void add_place(struct buffer *out, const char *db, const char *name)
{
    envelope_add_string(out, "{\"database\":", db);
    if (*name)
        envelope_add_string(out, ",\"table\":", name);
}

/* The tail has `,"pk.name":` for each column of the key, and the marks say where each starts. */
static void describe(struct envelope_table *entry, const struct row *row)
{
    const struct table *table = row->table;
    add_place(&entry->head, row->db, row->name);
    entry->marks = memory_new(table->key_count + 1, sizeof *entry->marks);
    for (size_t i = 0; i < table->key_count; i++) {
        char *name = memory_format("pk.%s", table->columns[table->key[i]].name);
        for (char *letter = name; *letter; letter++)
            *letter = (char)(isascii(*letter) && isupper(*letter) ? *letter | ' ' : *letter);
        envelope_add_string(&entry->tail, ",", name);
        buffer_add_char(&entry->tail, ':');
        entry->marks[i + 1] = entry->tail.size;
        free(name);
    }
}

static void stamp(struct envelope *envelope, const struct transaction *transaction, int64_t)
{
    buffer_add_text(&envelope->stamp, "\",\"ts\":");
    text_add_int(&envelope->stamp, transaction->commit_us / SECOND_US);
    if (transaction->xid != 0) {
        buffer_add_text(&envelope->stamp, ",\"xid\":");
        text_add_uint(&envelope->stamp, transaction->xid);
    }
}

static void add_row(struct envelope *envelope, struct envelope_table *entry, const struct row *row,
                    struct buffer *out)
{
    buffer_add_bytes(out, buffer_bytes(&entry->head));
    buffer_add_text(out, ",\"type\":\"");
    buffer_add_text(out, change_op_name(row->op == OP_SNAPSHOT ? OP_INSERT : row->op));
    buffer_add_bytes(out, buffer_bytes(&envelope->stamp));
    /* The delete of a split update is followed by its insert. */
    if (row->change->last && (row->op == row->change->op || row->op == OP_INSERT)) {
        buffer_add_text(out, ",\"commit\":true");
    } else if (row->op != OP_SNAPSHOT) {
        buffer_add_text(out, ",\"xoffset\":");
        text_add_uint(out, row->change->row);
    }
    buffer_add_text(out, ",\"data\":");
    envelope_add_newest(envelope, entry, row, add_value, out);
    if (row->op == OP_UPDATE) {
        buffer_add_text(out, ",\"old\":");
        envelope_add_former(envelope, entry, row, add_value, out);
    }
    buffer_add_text(out, "}\n");
}

static void add_definition(struct buffer *out, const char *lead, const struct table *table)
{
    if (!table || table->names == NAMES_POSITIONAL)
        return;
    buffer_add_text(out, lead);
    add_place(out, table->db, table->name);
    buffer_add_text(out, ",\"columns\":[");
    struct buffer type = {};
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].hidden)
            continue;
        const char *opening = type.data ? ",{\"type\":" : "{\"type\":";
        type.size = 0;
        canal_add_mysql_type(&type, &table->columns[i]);
        type.size = strcspn(buffer_text(&type), "( ");
        envelope_add_string(out, opening, buffer_text(&type));
        envelope_add_string(out, ",\"name\":", table->columns[i].name);
        buffer_add_char(out, '}');
    }
    buffer_release(&type);
    buffer_add_text(out, "],\"primary-key\":");
    envelope_add_key_names(out, table, true);
    buffer_add_char(out, '}');
}

/* NULL where Maxwell has no message. */
static const char *type_of_statement(const struct row *row)
{
    const struct statement *statement = row->change->statement;
    if (strcmp(statement->object, "DATABASE") == 0)
        return strcmp(statement->verb, "CREATE") == 0 ? "database-create"
               : strcmp(statement->verb, "DROP") == 0 ? "database-drop"
                                                      : "database-alter";
    static const char *const types[CANAL_DINDEX + 1] = {
        [CANAL_CREATE] = "table-create",     [CANAL_ERASE] = "table-drop",
        [CANAL_ALTER] = "table-alter",       [CANAL_RENAME] = "table-alter",
        [CANAL_CINDEX] = "table-alter",      [CANAL_DINDEX] = "table-alter",
        [CANAL_TRUNCATE] = "table-truncate",
    };
    return types[canal_event_of(row)];
}

static void add_statement(struct envelope *, const struct row *row, struct buffer *out)
{
    const struct statement *statement = row->change->statement;
    const char *type = type_of_statement(row);
    if (!type)
        return;
    add_place(out, row->db, row->name);
    envelope_add_string(out, ",\"type\":", type);
    if (statement->effect_count > 0 && row->op == OP_DDL) {
        add_definition(out, ",\"old\":", statement->effects[0].before);
        add_definition(out, ",\"def\":", statement->effects[0].after);
    }
    buffer_add_text(out, ",\"ts\":");
    text_add_int(out, row->change->transaction->commit_us / MILLISECOND_US);
    buffer_add_text(out, ",\"sql\":");
    text_add_json_string(out, row->sql);
    buffer_add_text(out, "}\n");
}

/* So that compaction keeps every row of a table with no key. */
static void add_random_uuid(struct buffer *out)
{
    static const uint8_t ends[] = { 4, 6, 8, 10, 16 };
    uint8_t bits[16];
    vital_random(bits, sizeof bits);
    bits[6] = (bits[6] & 0x0F) | 0x40;
    bits[8] = (bits[8] & 0x3F) | 0x80;
    buffer_add_text(out, ",\"_uuid\":\"");
    for (size_t i = 0, start = 0; i < sizeof ends; start = ends[i++]) {
        text_add_hex(out, bytes_of(bits + start, ends[i] - start));
        buffer_add_text(out, i + 1 < sizeof ends ? "-" : "\"");
    }
}

static void maxwell_key(struct formatter *formatter, const struct row *row, struct buffer *out)
{
    struct envelope *envelope = (struct envelope *)formatter;
    const struct envelope_table *entry = envelope_table(envelope, row);
    const struct table *table = row->table;
    bool has_key = row_has_key(row);
    buffer_add_bytes(out, buffer_bytes(&entry->head));
    for (size_t i = 0; has_key && i < table->key_count; i++) {
        buffer_add(out, entry->tail.data + entry->marks[i], entry->marks[i + 1] - entry->marks[i]);
        add_value(envelope, out, &table->columns[table->key[i]], row_value(row, table->key[i]));
    }
    if (!has_key)
        add_random_uuid(out);
    buffer_add_char(out, '}');
}

static struct formatter *maxwell_open(const struct format_options *options)
{
    static const struct envelope_style style = {
        .size = sizeof(struct envelope),
        .describe = describe,
        .stamp = stamp,
        .add_row = add_row,
        .add_statement = add_statement,
    };
    return envelope_open(&maxwell_format, &style, options);
}

const struct format maxwell_format = {
    .name = "maxwell",
    .help = "Maxwell's JSON",
    .needs_definitions = true,
    .key_change = KEY_CHANGE_SPLIT,
    .open = maxwell_open,
    .write = envelope_write,
    .key = maxwell_key,
    .close = envelope_close,
};
