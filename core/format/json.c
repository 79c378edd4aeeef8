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
    /* Where each column of the last image starts in the output, and where the last one ends. */
    size_t member_starts[TABLE_MAX_COLUMNS + 1];
};

static void add_binary(struct buffer *out, const struct value *value)
{
    if (value->untyped)
        buffer_add_text(out, "{\"base64\":");
    buffer_add_char(out, '"');
    text_add_base64(out, value->bytes);
    buffer_add_char(out, '"');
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

/* NULL for a value that may not fit in VALUE_PUT_ROOM, or is rare: that is for add_long_value. */
[[gnu::always_inline]] static inline uint8_t *put_short_value(uint8_t *to,
                                                              const struct value *value)
{
    switch (value->kind) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        return mempcpy(to, "null", 4);
    case VALUE_INT:
        return put_int(to, value->integer);
    case VALUE_UINT:
        return digits_put(to, value->natural);
    case VALUE_FLOAT:
        return put_float(to, value->single);
    case VALUE_DOUBLE:
        return put_double(to, value->real);
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        *to = '"';
        to = put_moment(to + 1, value);
        *to = '"';
        return to + 1;
    case VALUE_DECIMAL:
    case VALUE_TEXT:
    case VALUE_ENUM:
    case VALUE_SET: {
        size_t size = value->bytes.size;
        if (size > SHORT_TEXT_SIZE || !put_plain_text(to + 1, value->bytes.data, size))
            return nullptr;
        to[0] = to[size + 1] = '"';
        return to + size + 2;
    }
    default:
        return nullptr;
    }
}

static void add_long_value(struct buffer *out, const struct value *value)
{
    if (value->kind == VALUE_SIGNLESS)
        add_signless(out, value);
    else if (value->kind == VALUE_BINARY)
        add_binary(out, value);
    else if (value->kind == VALUE_JSON || value->kind == VALUE_VECTOR)
        text_add_value(out, value);
    else
        text_add_json_utf8(out, value->bytes);
}

void format_json_value(struct buffer *out, const struct value *value)
{
    uint8_t *end = put_short_value(buffer_reserve(out, VALUE_PUT_ROOM), value);
    if (end)
        buffer_commit(out, end);
    else
        add_long_value(out, value);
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
    struct buffer lead = {};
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

/* Adds columns from `first` to before `end`, and notes where each starts. */
static void add_members(struct buffer *out, const struct members *names, const struct value *values,
                        size_t first, size_t end, size_t *starts)
{
    size_t room = names->text.size + (end - first) * VALUE_PUT_ROOM;
    uint8_t *to = buffer_reserve(out, room);
    for (size_t i = first; i < end; i++) {
        starts[i] = (size_t)(to - out->data);
        if (values[i].kind == VALUE_ABSENT)
            continue;
        uint8_t *named = members_put_piece(to, names, names->starts[i], names->starts[i + 1]);
        to = put_short_value(named, &values[i]);
        if (__builtin_expect(!to, 0)) {
            buffer_commit(out, named);
            add_long_value(out, &values[i]);
            to = buffer_reserve(out, room);
        }
    }
    buffer_commit(out, to);
}

/* What an update left alone is copied from the text of the before image. */
static void add_after_members(struct buffer *out, const struct members *names,
                              const struct row *row, size_t *starts)
{
    size_t count = row->table->column_count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool copied = row_is_copy(row, first);
        end = row->before ? first + 1 : count;
        while (end < count && row_is_copy(row, end) == copied)
            end++;
        if (!copied) {
            add_members(out, names, row->after, first, end, starts);
        } else {
            members_repeat(out, starts[first], starts[end]);
        }
    }
}

static void add_edits(struct buffer *out, const struct members *names, const struct row *row)
{
    size_t start = 0;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (!row->after[i].edited)
            continue;
        if (start == 0) {
            buffer_add_text(out, ",\"edits\":");
            start = out->size;
        }
        members_add_name(out, names, i);
        buffer_add_bytes(out, row->after[i].bytes);
    }
    if (start != 0)
        members_close(out, start);
}

static void add_images(struct buffer *out, const struct members *names, const struct row *row,
                       size_t *starts)
{
    buffer_add_text(out, ",\"key\":");
    add_key(out, names, row);
    if (row->before) {
        buffer_add_text(out, ",\"before\":");
        add_members(out, names, row->before, 0, row->table->column_count, starts);
        starts[row->table->column_count] = out->size;
        members_close(out, starts[0]);
    }
    if (row->after) {
        buffer_add_text(out, ",\"after\":");
        size_t start = out->size;
        add_after_members(out, names, row, starts);
        members_close(out, start);
        if (row->change->after.has_options)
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
                       struct fault *)
{
    struct json_formatter *json = (struct json_formatter *)formatter;
    const struct members *names = row->table ? names_of(json, row) : nullptr;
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
        add_images(out, names, row, json->member_starts);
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

static struct formatter *json_open(const struct format_options *)
{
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
