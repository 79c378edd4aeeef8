#include "sinks/mongodb/change_log.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "sinks/mongodb/bulk.h"
#include "sinks/mongodb/gridfs.h"

enum { PART_LIMIT_BYTES = DOCUMENT_LIMIT_BYTES / 2 - (64 << 10) }; /* for each of two images */

static const char changes[] = "changes";

struct change_log {
    struct bulk bulk;
    uint64_t serial; /* of the last change written */
    struct buffer id;
};

static bool reject_change(void *context, const void *, struct bytes document, const char *reason,
                          struct fault *fault)
{
    bson_t change;
    bson_init_static(&change, document.data, document.size);
    char *identity = memory_format("%s.%s at %s", reply_text(&change, "db"),
                                   reply_text(&change, "table"), reply_text(&change, "position"));
    char *text = bson_as_relaxed_extended_json(&change, nullptr);
    const struct destination *destination = context;
    bool kept = sink_reject_message(destination->options, identity, bytes_of_text(text ? text : ""),
                                    reason, fault);
    bson_free(text);
    free(identity);
    return kept;
}

bool change_log_open(struct destination *destination, struct fault *fault)
{
    const struct sink_options *options = destination->options;
    struct change_log *log = destination->log = memory_new(1, sizeof *log);
    log->bulk = (struct bulk){ .destination = destination,
                               .db = RECORDS_DB,
                               .collection = changes,
                               .reject = reject_change,
                               .context = destination,
                               .plain_inserts = true };
    json_int_t saved = json_integer_value(json_object_get(options->saved, "serial"));
    log->serial = (uint64_t)saved;
    /* What followed the checkpoint comes again, and rows of a copy may come under other serials. */
    return client_delete(destination->patient, RECORDS_DB, changes,
                         BCON_NEW("_id", "{", "$gt", "{", "series", BCON_UTF8(options->series),
                                  "serial", BCON_INT64(saved), "}", "$lte", "{", "series",
                                  BCON_UTF8(options->series), "serial", BCON_INT64(INT64_MAX), "}",
                                  "}"),
                         fault);
}

bool change_log_flush(struct change_log *log, json_t **state, struct fault *fault)
{
    if (!bulk_send(&log->bulk, fault))
        return false;
    *state = json_pack("{sI}", "serial", (json_int_t)log->serial);
    return true;
}

void change_log_free(struct change_log *log)
{
    if (!log)
        return;
    bulk_release(&log->bulk);
    buffer_release(&log->id);
    free(log);
}

static void add_origin(struct buffer *out, const struct sink_options *options,
                       const struct row *row)
{
    const struct transaction *transaction = row->change->transaction;
    char position[POSITION_TEXT_SIZE];
    encode_named(out, BSON_TYPE_INT32, "format");
    encode_int32(out, RECORD_FORMAT);
    encode_text_field(out, "forward", bytes_of_text(options->name));
    encode_text_field(out, "op", bytes_of_text(change_op_name(row->op)));
    encode_text_field(out, "db", bytes_of_text(row->db));
    encode_text_field(out, "table", bytes_of_text(row->name));
    encode_named(out, BSON_TYPE_DATE_TIME, "time");
    encode_int64(out, transaction->commit_us / MILLISECOND_US);
    encode_text_field(out, "position", bytes_of_text(position_text(&transaction->start, position)));
    encode_int64_field(out, "row", (int64_t)row->change->row);
    if (transaction->gtid[0])
        encode_text_field(out, "gtid", bytes_of_text(transaction->gtid));
    else
        encode_named(out, BSON_TYPE_NULL, "gtid");
}

/* Adds a subdocument; with no name, its fields alone. */
static bool add_part(struct destination *destination, const char *name, const struct layout *layout,
                     const struct value *values, struct fault *fault)
{
    struct change_log *log = destination->log;
    struct buffer *out = &log->bulk.documents;
    struct document document = {
        .layout = layout, .values = values, .limit_bytes = PART_LIMIT_BYTES, .owner = changes
    };
    if (name)
        encode_named(out, BSON_TYPE_DOCUMENT, name);
    size_t start = out->size;
    document_encode(&destination->encoder, &document, out);
    if (!name) {
        out->size -= sizeof(int32_t) + 1;
        memmove(out->data + start, out->data + start + sizeof(int32_t), out->size - start);
    }
    return !destination->encoder.attachment_count ||
           gridfs_store(destination, changes, buffer_bytes(&log->id), fault);
}

static bool add_images(struct destination *destination, const struct row *row, struct fault *fault)
{
    const struct layout *layout = encoder_layout(&destination->encoder, row->table);
    struct buffer *out = &destination->log->bulk.documents;
    if (layout->key_count) {
        size_t key = encode_open_named(out, "key");
        for (size_t i = 0; i < layout->key_count; i++)
            document_add_key_part(out, layout->key[i].name, &layout->key[i],
                                  row_value(row, layout->key[i].column));
        encode_close(out, key);
    } else {
        encode_named(out, BSON_TYPE_NULL, "key");
    }
    return (!row->before || add_part(destination, "before", layout, row->before, fault)) &&
           (!row->after || add_part(destination, "after", layout, row->after, fault));
}

static bool add_statement(struct destination *destination, const struct row *row,
                          struct fault *fault)
{
    struct field field = { .name = bytes_of_text("sql") };
    struct layout layout = { .fields = &field, .field_count = 1 };
    struct value text = { .kind = utf8_is_valid(row->sql) ? VALUE_TEXT : VALUE_BINARY,
                          .bytes = row->sql };
    return add_part(destination, nullptr, &layout, &text, fault);
}

static bool log_write(struct sink *sink, const struct row *row, uint64_t serial,
                      struct fault *fault)
{
    struct destination *destination = destination_of(sink);
    struct change_log *log = destination->log;
    log->serial = serial;
    log->id.size = 0;
    size_t id = encode_open_named(&log->id, "_id");
    encode_text_field(&log->id, "series", bytes_of_text(destination->options->series));
    encode_int64_field(&log->id, "serial", (int64_t)serial);
    encode_close(&log->id, id);

    struct buffer *out = &log->bulk.documents;
    size_t start = encode_open(out);
    buffer_add_bytes(out, buffer_bytes(&log->id));
    add_origin(out, destination->options, row);
    if (!(row->table ? add_images : add_statement)(destination, row, fault))
        return false;
    encode_close(out, start);
    return bulk_add(&log->bulk, ACTION_INSERT, nullptr, fault);
}

static bool log_idle(struct sink *sink, struct fault *fault)
{
    return bulk_send(&destination_of(sink)->log->bulk, fault);
}

const struct sink_log mongodb_log = { .write = log_write, .idle = log_idle };
