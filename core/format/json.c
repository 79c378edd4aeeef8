/* rowtap's own format: one object for each change. */
#include "core/base/memory.h"
#include "core/binlog/table_cache.h"
#include "core/binlog/value_text.h"
#include "core/format/format.h"

/* Pieces are copied in blocks of this size, which is quicker than a call for their exact size. */
enum { BLOCK_SIZE = 32 };

struct json_formatter {
    struct formatter base;
    struct table_cache tables;
    /* What the last transaction's changes have around their row number. */
    struct transaction transaction;
    struct buffer before_row;
    struct buffer after_row;
};

/* `text` has the database and table, then `,"name":` for each column, then a spare block. */
struct table_names_text {
    struct buffer text;
    size_t starts[]; /* of each column's piece, and the end of the last */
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

static void free_names(void *entry)
{
    struct table_names_text *names = entry;
    buffer_release(&names->text);
    free(names);
}

static const struct table_names_text *names_of(struct json_formatter *json, const struct row *row)
{
    struct table *table = row->table;
    struct table_names_text *names = table_cache_get(&json->tables, table);
    if (names)
        return names;
    names = memory_new(1, sizeof *names + (table->column_count + 1) * sizeof *names->starts);
    add_place(&names->text, row->db, row->name);
    for (size_t i = 0; i < table->column_count; i++) {
        names->starts[i] = names->text.size;
        buffer_add_char(&names->text, ',');
        text_add_json_string(&names->text, bytes_of_text(table->columns[i].name));
        buffer_add_char(&names->text, ':');
    }
    names->starts[table->column_count] = names->text.size;
    memset(buffer_reserve(&names->text, BLOCK_SIZE), 0, BLOCK_SIZE);
    table_cache_put(&json->tables, table, names);
    return names;
}

static inline void add_piece(struct buffer *out, const struct table_names_text *names, size_t start,
                             size_t end)
{
    const uint8_t *from = names->text.data + start;
    size_t size = end - start;
    uint8_t *to = buffer_reserve(out, size + BLOCK_SIZE);
    out->size += size;
    for (size_t done = 0; done < size; done += BLOCK_SIZE)
        memcpy(to + done, from + done, BLOCK_SIZE);
}

static inline void add_name(struct buffer *out, const struct table_names_text *names, size_t column)
{
    add_piece(out, names, names->starts[column], names->starts[column + 1]);
}

/* Each member since `start` came with a comma before it; the first becomes the opening brace. */
static void close_object(struct buffer *out, size_t start)
{
    if (out->size == start)
        buffer_add_char(out, '{');
    out->data[start] = '{';
    buffer_add_char(out, '}');
}

static bool has_key(const struct row *row)
{
    for (size_t i = 0; i < row->table->key_count; i++)
        if (row_value(row, row->table->key[i])->kind == VALUE_ABSENT)
            return false;
    return row->table->key_count > 0;
}

static void add_key(struct buffer *out, const struct table_names_text *names, const struct row *row)
{
    if (!has_key(row)) {
        buffer_add_text(out, "null");
        return;
    }
    size_t start = out->size;
    for (size_t i = 0; i < row->table->key_count; i++) {
        add_name(out, names, row->table->key[i]);
        format_json_value(out, row_value(row, row->table->key[i]));
    }
    close_object(out, start);
}

/* Returns whether it left out a document of which only edits are known. */
static bool add_image(struct buffer *out, const struct table_names_text *names,
                      const struct value *values, size_t count)
{
    size_t start = out->size;
    bool edited = false;
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind == VALUE_ABSENT) {
            edited |= values[i].edited;
            continue;
        }
        add_name(out, names, i);
        add_value(out, &values[i]);
    }
    close_object(out, start);
    return edited;
}

static void add_edits(struct buffer *out, const struct table_names_text *names,
                      const struct row *row)
{
    buffer_add_text(out, ",\"edits\":");
    size_t start = out->size;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (row->after[i].edited) {
            add_name(out, names, i);
            buffer_add_bytes(out, row->after[i].bytes);
        }
    }
    close_object(out, start);
}

static void add_images(struct buffer *out, const struct table_names_text *names,
                       const struct row *row)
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
    const struct table_names_text *names = row->table ? names_of(json, row) : NULL;
    const struct transaction *transaction = row->change->transaction;
    if (json->before_row.size == 0 || !is_same_transaction(&json->transaction, transaction))
        start_transaction(json, transaction);
    buffer_add_text(out, "{\"op\":\"");
    buffer_add_text(out, change_op_name(row->op));
    if (names)
        add_piece(out, names, 0, names->starts[0]);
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

static struct formatter *json_open(const struct format_options *options)
{
    (void)options;
    struct json_formatter *json = memory_new(1, sizeof *json);
    json->base.format = &json_format;
    json->tables.free_entry = free_names;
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
    .close = json_close,
};
