/* Shows a change as what a mirror would do with it. */
#include "core/base/memory.h"
#include "sinks/mongodb/document.h"
#include "sinks/mongodb/mongodb.h"

static void add_json(struct buffer *out, struct bytes encoded)
{
    bson_t document;
    char *text = bson_init_static(&document, encoded.data, encoded.size)
                     ? bson_as_relaxed_extended_json(&document, nullptr)
                     : nullptr;
    buffer_format(out, "%s\n", text ? text : "(it cannot be shown as text)");
    bson_free(text);
}

void mongodb_preview(const struct row *row, bool merged, struct buffer *out)
{
    if (!row->table) {
        buffer_add_text(out, "A statement is no document: the mirror follows its effect.\n");
        return;
    }
    struct encoder encoder = {};
    struct value *values = memory_new(row->table->column_count, sizeof *values);
    for (size_t i = 0; i < row->table->column_count; i++)
        values[i] = *row_value(row, i);
    struct document document = { .layout = encoder_layout(&encoder, row->table),
                                 .values = values,
                                 .limit_bytes = DOCUMENT_LIMIT_BYTES,
                                 .owner = "" };
    char *source = merged ? memory_format("%s.%s", row->change->db, row->change->name) : nullptr;
    struct buffer id = {};
    struct buffer encoded = {};
    if (document.layout->key_count > 0)
        document_add_id(&id, "_id", source, document.layout, values);
    document.id = buffer_bytes(&id);
    document_encode(&encoder, &document, &encoded);

    buffer_format(out, "%s %s.%s:\n", row->after ? "Stored in" : "Removed from", row->db,
                  row->name);
    add_json(out, buffer_bytes(&encoded));
    buffer_release(&encoded);
    buffer_release(&id);
    free(source);
    free(values);
    encoder_release(&encoder);
}
