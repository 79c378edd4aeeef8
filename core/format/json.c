/* rowtap's own format: one object for each change. */
#include "core/base/memory.h"
#include "core/binlog/table_cache.h"
#include "core/binlog/value_put.h"
#include "core/binlog/value_text.h"
#include "core/format/format.h"
#include "core/format/members.h"

struct json_formatter {
    struct formatter base;
    struct table_cache tables;
    /* What the last transaction's changes have around their row number. */
    struct transaction transaction;
    struct buffer before_row;
    struct buffer after_row;
};

static void add_quoted(struct buffer *out, const struct value *value,
                       void (*add)(struct buffer *out, const struct value *value))
{
    buffer_add_char(out, '"');
    add(out, value);
    buffer_add_char(out, '"');
}

static void add_base64(struct buffer *out, const struct value *value)
{
    text_add_base64(out, value->bytes);
}

static void add_binary(struct buffer *out, const struct value *value)
{
    if (value->untyped)
        buffer_add_text(out, "{\"base64\":");
    add_quoted(out, value, add_base64);
    if (value->untyped)
        buffer_add_char(out, '}');
}

static void add_signless(struct buffer *out, const struct value *value)
{
    buffer_add_text(out, "{\"signed\":");
    text_add_int(out, value->integer);
    buffer_add_text(out, ",\"unsigned\":");
    text_add_uint(out, value_unsigned_reading(value));
    buffer_add_char(out, '}');
}

static inline __attribute__((always_inline)) void add_value(struct buffer *out,
                                                            const struct value *value)
{
    switch (value->kind) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        buffer_add_text(out, "null");
        break;
    case VALUE_INT:
        text_add_int(out, value->integer);
        break;
    case VALUE_UINT:
        text_add_uint(out, value->natural);
        break;
    case VALUE_SIGNLESS:
        add_signless(out, value);
        break;
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        add_quoted(out, value, text_add_moment);
        break;
    case VALUE_DECIMAL:
    case VALUE_TEXT:
    case VALUE_ENUM:
    case VALUE_SET:
        text_add_json_utf8(out, value->bytes);
        break;
    case VALUE_BINARY:
        add_binary(out, value);
        break;
    case VALUE_FLOAT:
    case VALUE_DOUBLE:
    case VALUE_JSON:
    case VALUE_VECTOR:
        text_add_value(out, value);
        break;
    }
}

void format_json_value(struct buffer *out, const struct value *value)
{
    add_value(out, value);
}

static void add_place(struct buffer *out, const char *db, const char *name)
{
    buffer_add_text(out, "\",\"db\":");
    text_add_json_string(out, bytes_of_text(db));
    buffer_add_text(out, ",\"table\":");
    text_add_json_string(out, bytes_of_text(name));
}

/* Their lead has the database and the table. */
static const struct members *names_of(struct json_formatter *json, const struct row *row)
{
    struct members *names = table_cache_get(&json->tables, row->table);
    if (names)
        return names;
    struct buffer lead = { 0 };
    add_place(&lead, row->db, row->name);
    names = members_new(row->table, lead);
    table_cache_put(&json->tables, row->table, names);
    return names;
}

static void add_key(struct buffer *out, const struct members *names, const struct row *row)
{
    if (!row_has_key(row)) {
        buffer_add_text(out, "null");
        return;
    }
    size_t start = out->size;
    for (size_t i = 0; i < row->table->key_count; i++) {
        members_add_name(out, names, row->table->key[i]);
        format_json_value(out, row_value(row, row->table->key[i]));
    }
    members_close(out, start);
}

/* Returns whether it left out a document of which only edits are known. */
static bool add_image(struct buffer *out, const struct members *names, const struct value *values,
                      size_t count)
{
    size_t start = out->size;
    bool edited = false;
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind == VALUE_ABSENT) {
            edited |= values[i].edited;
            continue;
        }
        members_add_name(out, names, i);
        add_value(out, &values[i]);
    }
    members_close(out, start);
    return edited;
}

static void add_edits(struct buffer *out, const struct members *names, const struct row *row)
{
    buffer_add_text(out, ",\"edits\":");
    size_t start = out->size;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (row->after[i].edited) {
            members_add_name(out, names, i);
            buffer_add_bytes(out, row->after[i].bytes);
        }
    }
    members_close(out, start);
}

static void add_images(struct buffer *out, const struct members *names, const struct row *row)
{
    buffer_add_text(out, ",\"key\":");
    add_key(out, names, row);
    if (row->before) {
        buffer_add_text(out, ",\"before\":");
        add_image(out, names, row->before, row->table->column_count);
    }
    if (row->after) {
        buffer_add_text(out, ",\"after\":");
        if (add_image(out, names, row->after, row->table->column_count))
            add_edits(out, names, row);
    }
}

static bool is_same_transaction(const struct transaction *left, const struct transaction *right)
{
    return left->start.offset == right->start.offset && left->commit_us == right->commit_us &&
           strcmp(left->start.file, right->start.file) == 0 && strcmp(left->gtid, right->gtid) == 0;
}

static void start_transaction(struct json_formatter *json, const struct transaction *transaction)
{
    json->transaction = *transaction;
    struct buffer *out = &json->before_row;
    out->size = 0;
    buffer_add_text(out, ",\"time\":\"");
    text_add_iso_time(out, transaction->commit_us);
    buffer_add_text(out, "\",\"position\":");
    text_add_json_string(out, bytes_of_text(transaction->start.file));
    out->data[out->size - 1] = ':';
    text_add_uint(out, transaction->start.offset);
    buffer_add_text(out, "\",\"row\":");
    out = &json->after_row;
    out->size = 0;
    buffer_add_text(out, ",\"gtid\":");
    if (transaction->gtid[0])
        text_add_json_string(out, bytes_of_text(transaction->gtid));
    else
        buffer_add_text(out, "null");
}

static bool json_write(struct formatter *formatter, const struct row *row, struct buffer *out,
                       struct fault *fault)
{
    (void)fault;
    struct json_formatter *json = (struct json_formatter *)formatter;
    const struct members *names = row->table ? names_of(json, row) : NULL;
    const struct transaction *transaction = row->change->transaction;
    if (json->before_row.size == 0 || !is_same_transaction(&json->transaction, transaction))
        start_transaction(json, transaction);
    buffer_add_text(out, "{\"op\":\"");
    buffer_add_text(out, change_op_name(row->op));
    if (names)
        members_add_lead(out, names);
    else
        add_place(out, row->db, row->name);
    buffer_add_bytes(out, buffer_bytes(&json->before_row));
    text_add_uint(out, row->change->row);
    buffer_add_bytes(out, buffer_bytes(&json->after_row));
    if (names) {
        add_images(out, names, row);
    } else {
        buffer_add_text(out, ",\"sql\":");
        text_add_json_string(out, row->sql);
    }
    buffer_add_text(out, "}\n");
    return true;
}

static void json_key(struct formatter *formatter, const struct row *row, struct buffer *out)
{
    const struct members *names = names_of((struct json_formatter *)formatter, row);
    if (!row_has_key(row))
        return;
    size_t start = out->size;
    /* The lead starts with the quote that ends the operation. */
    buffer_add_bytes(out, bytes_of(names->text.data + 1, names->starts[0] - 1));
    buffer_add_text(out, ",\"key\":");
    add_key(out, names, row);
    members_close(out, start);
}

static struct formatter *json_open(const struct format_options *options)
{
    (void)options;
    struct json_formatter *json = memory_new(1, sizeof *json);
    json->base.format = &json_format;
    json->tables.free_entry = members_free;
    return &json->base;
}

static void json_close(struct formatter *formatter)
{
    struct json_formatter *json = (struct json_formatter *)formatter;
    table_cache_release(&json->tables);
    buffer_release(&json->before_row);
    buffer_release(&json->after_row);
    free(json);
}

const struct format json_format = {
    .name = "json",
    .help = "one object for each change, with its key and both images",
    .open = json_open,
    .write = json_write,
    .key = json_key,
    .close = json_close,
};
