/* Oracle GoldenGate's JSON, in its operation model. */
#include "core/binlog/digits.h"
#include "core/binlog/value_text.h"
#include "core/format/envelope.h"

[[gnu::always_inline]] static inline void
add_value(struct envelope *, struct buffer *out, const struct column *, const struct value *value)
{
    if (value->kind == VALUE_DECIMAL)
        buffer_add_bytes(out, value->bytes);
    else if (value->kind == VALUE_TEXT || value->kind == VALUE_JSON)
        text_add_json_utf8(out, value->bytes);
    else
        format_json_value(out, value);
}

static void add_opening(struct buffer *out, const struct row *row)
{
    struct buffer name = {};
    buffer_format(&name, "%s.%s", row->db, row->name);
    envelope_add_string(out, "{\"table\":", buffer_text(&name));
    buffer_add_text(out, ",\"op_type\":\"");
    buffer_release(&name);
}

static void describe(struct envelope_table *entry, const struct row *row)
{
    add_opening(&entry->head, row);
    buffer_add_text(&entry->tail, "\",\"primary_keys\":");
    envelope_add_key_names(&entry->tail, row->table, true);
}

static void add_ten_digits(struct buffer *out, uint64_t number)
{
    const uint64_t group = 100000000;
    uint8_t *to = buffer_reserve(out, 10 + DIGITS_SLACK);
    to = digits_put_pair(to, (unsigned)(number / group % 100));
    buffer_commit(out, digits_put_fixed(to, (uint32_t)(number % group), 8));
}

static void stamp(struct envelope *envelope, const struct transaction *transaction, int64_t now_us)
{
    struct buffer *out = &envelope->stamp;
    buffer_add_text(out, "\",\"op_ts\":\"");
    text_add_moment(out, &(struct value){ .kind = VALUE_DATETIME,
                                          .moment = moment_from_epoch_us(transaction->commit_us) });
    buffer_add_text(out, "\",\"current_ts\":\"");
    text_add_iso_time(out, now_us);
    out->size -= strlen("Z");
    buffer_add_text(out, "\",\"pos\":\"");
    add_ten_digits(out, position_file_number(&transaction->start));
}

/* Readers find a row's newest state by `pos`, so each change of a transaction has its own offset
 * within it, and a copied row comes before them. Only a compressed transaction can have more
 * changes than bytes. */
static void add_stamp(struct envelope *envelope, const struct row *row, struct buffer *out)
{
    const struct transaction *transaction = row->change->transaction;
    uint64_t start = transaction->start.offset;
    uint64_t offset = row->op == OP_SNAPSHOT ? start - 1 : start + row->change->row;
    if (offset >= transaction->end_offset && transaction->end_offset > transaction->start.offset)
        offset = transaction->end_offset - 1;
    buffer_add_bytes(out, buffer_bytes(&envelope->stamp));
    add_ten_digits(out, offset);
}

static void add_row(struct envelope *envelope, struct envelope_table *entry, const struct row *row,
                    struct buffer *out)
{
    buffer_add_bytes(out, buffer_bytes(&entry->head));
    buffer_add(out, row->op == OP_UPDATE ? "U" : row->op == OP_DELETE ? "D" : "I", 1);
    add_stamp(envelope, row, out);
    buffer_add_bytes(out, buffer_bytes(&entry->tail));
    if (row->before) {
        buffer_add_text(out, ",\"before\":");
        envelope_add_image(envelope, entry, row, row->before, add_value, out);
    }
    if (row->after) {
        buffer_add_text(out, ",\"after\":");
        envelope_add_image(envelope, entry, row, row->after, add_value, out);
    }
    buffer_add_text(out, "}\n");
}

static void add_statement(struct envelope *envelope, const struct row *row, struct buffer *out)
{
    if (row->op != OP_TRUNCATE)
        return;
    add_opening(out, row);
    buffer_add_char(out, 'T');
    add_stamp(envelope, row, out);
    buffer_add_text(out, "\"}\n");
}

static void ogg_key(struct formatter *, const struct row *row, struct buffer *out)
{
    for (size_t i = 0; row_has_key(row) && i < row->table->key_count; i++) {
        const struct value *value = row_value(row, row->table->key[i]);
        if (i > 0)
            buffer_add_char(out, '_');
        if (value->kind == VALUE_BINARY)
            text_add_base64(out, value->bytes);
        else
            text_add_value(out, value);
    }
}

static struct formatter *ogg_open(const struct format_options *options)
{
    static const struct envelope_style style = {
        .size = sizeof(struct envelope),
        .needs_whole_rows = true,
        .describe = describe,
        .stamp = stamp,
        .add_row = add_row,
        .add_statement = add_statement,
    };
    return envelope_open(&ogg_format, &style, options);
}

const struct format ogg_format = {
    .name = "ogg",
    .help = "Oracle GoldenGate's JSON",
    .key_change = KEY_CHANGE_SPLIT,
    .open = ogg_open,
    .write = envelope_write,
    .key = ogg_key,
    .close = envelope_close,
};
