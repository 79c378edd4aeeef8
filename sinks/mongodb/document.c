#include "sinks/mongodb/document.h"

#include <openssl/evp.h>

#include "core/base/memory.h"
#include "core/base/vital.h"
#include "sinks/mongodb/datum.h"
#include "sinks/mongodb/escape.h"

enum { SMALLEST_ATTACHMENT_BYTES = 256, KEPT_BYTES = 1 << 20 };

static const char *const attachment_types[] = {
    [VALUE_TEXT] = "text",
    [VALUE_BINARY] = "binary",
    [VALUE_JSON] = "json",
};

static void free_layout(void *entry)
{
    struct layout *layout = entry;
    arena_release(&layout->arena);
    free(layout);
}

static struct field make_field(struct arena *arena, const struct table *table, size_t column)
{
    struct buffer name = {};
    escape_field(&name, table->columns[column].name);
    struct field field = { .column = column,
                           .name = arena_copy(arena, buffer_bytes(&name)),
                           .wide = datum_is_wide(&table->columns[column]) };
    buffer_release(&name);
    return field;
}

const struct layout *encoder_layout(struct encoder *encoder, struct table *table)
{
    struct layout *layout = table_cache_get(&encoder->layouts, table);
    if (layout)
        return layout;
    layout = memory_new(1, sizeof *layout);
    layout->fields = arena_new(&layout->arena, table->column_count, sizeof *layout->fields);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].hidden)
            layout->fields[layout->field_count++] = make_field(&layout->arena, table, i);
    }
    layout->key_count = mirror_has_key(table) ? table->key_count : 0;
    layout->key = arena_new(&layout->arena, layout->key_count, sizeof *layout->key);
    for (size_t i = 0; i < layout->key_count; i++)
        layout->key[i] = make_field(&layout->arena, table, table->key[i]);
    encoder->layouts.free_entry = free_layout;
    table_cache_put(&encoder->layouts, table, layout);
    return layout;
}

void encoder_release(struct encoder *encoder)
{
    table_cache_release(&encoder->layouts);
    buffer_release(&encoder->exact);
    free(encoder->attachments);
}

static bool is_attachable(const struct value *value)
{
    return value->kind == VALUE_TEXT || value->kind == VALUE_BINARY || value->kind == VALUE_JSON;
}

/* The same value in the same place always gets the same id, so that a retry leaves no litter. */
static bson_oid_t attachment_id(const struct document *document, const struct field *field)
{
    struct bytes content = document->values[field->column].bytes;
    uint8_t hash[EVP_MAX_MD_SIZE];
    EVP_MD_CTX *context = vital_block(EVP_MD_CTX_new());
    EVP_DigestInit(context, EVP_sha256());
    EVP_DigestUpdate(context, document->owner, strlen(document->owner) + 1);
    EVP_DigestUpdate(context, document->id.data, document->id.size);
    EVP_DigestUpdate(context, field->name.data, field->name.size + 1);
    EVP_DigestUpdate(context, content.data, content.size);
    EVP_DigestFinal(context, hash, nullptr);
    EVP_MD_CTX_free(context);
    bson_oid_t id;
    bson_oid_init_from_data(&id, hash);
    return id;
}

static void attach(struct encoder *encoder, const struct document *document,
                   const struct field *field, struct buffer *out)
{
    const struct value *value = &document->values[field->column];
    struct attachment attachment = { .id = attachment_id(document, field),
                                     .field = (const char *)field->name.data,
                                     .content = value->bytes };
    encoder->attachments =
        memory_resize(encoder->attachments, encoder->attachment_count + 1, sizeof attachment);
    encoder->attachments[encoder->attachment_count++] = attachment;
    size_t start = encode_open_named(out, attachment.field);
    encode_named(out, BSON_TYPE_OID, "gridfs");
    buffer_add(out, attachment.id.bytes, sizeof attachment.id.bytes);
    encode_text_field(out, "type", bytes_of_text(attachment_types[value->kind]));
    encode_int64_field(out, "length", (int64_t)value->bytes.size);
    encode_close(out, start);
}

bool document_read_reference(const bson_iter_t *field, bson_oid_t *id, enum value_kind *kind)
{
    bson_iter_t inner;
    if (!BSON_ITER_HOLDS_DOCUMENT(field) || !bson_iter_recurse(field, &inner) ||
        !bson_iter_next(&inner) || !BSON_ITER_HOLDS_OID(&inner))
        return false;
    *id = *bson_iter_oid(&inner);
    if (!bson_iter_find(&inner, "type") || !BSON_ITER_HOLDS_UTF8(&inner))
        return false;
    for (size_t i = 0; i < COUNT_OF(attachment_types); i++) {
        *kind = (enum value_kind)i;
        if (attachment_types[i] &&
            strcmp(attachment_types[i], bson_iter_utf8(&inner, nullptr)) == 0)
            return true;
    }
    return false;
}

static inline void add_value(struct buffer *out, struct buffer *exact_texts,
                             const struct field *field, const struct value *value)
{
    bool exact = true;
    size_t element = encode_element(out, BSON_TYPE_NULL, field->name);
    encode_settle(out, element, datum_encode(out, value, field->wide, &exact));
    if (!exact) {
        encode_element(exact_texts, BSON_TYPE_UTF8, field->name);
        datum_encode_text(exact_texts, value);
    }
}

/* Fields are mostly asked for in their stored order, so each search goes on from the last. */
struct carrier {
    const bson_t *base;
    bson_iter_t next;
    bson_iter_t exact;
    bool has_exact;
};

static void carry(struct carrier *carrier, const struct field *field, struct buffer *out,
                  struct buffer *exact_texts)
{
    const char *name = (const char *)field->name.data;
    bson_iter_t found = carrier->next;
    if (!bson_iter_find(&found, name) && !bson_iter_init_find(&found, carrier->base, name))
        return;
    carrier->next = found;
    buffer_add_bytes(out, encoded_element(&found));
    if (carrier->has_exact && bson_iter_recurse(&carrier->exact, &found) &&
        bson_iter_find(&found, name))
        buffer_add_bytes(exact_texts, encoded_element(&found));
}

/* `attached` has a flag for each field, or is NULL. */
static void encode(struct encoder *encoder, const struct document *document, const bool *attached,
                   struct buffer *out)
{
    struct carrier carrier;
    if (document->base) {
        carrier.base = document->base;
        bson_iter_init(&carrier.next, document->base);
        carrier.has_exact = bson_iter_init_find(&carrier.exact, document->base, "_exact");
    }
    encoder->attachment_count = 0;
    size_t start = encode_open(out);
    buffer_add_bytes(out, document->id);
    for (size_t i = 0; i < document->layout->field_count; i++) {
        const struct field *field = &document->layout->fields[i];
        const struct value *value = &document->values[field->column];
        if (value->kind == VALUE_ABSENT) {
            if (document->base)
                carry(&carrier, field, out, &encoder->exact);
        } else if ((attached && attached[i]) ||
                   (is_attachable(value) && value->bytes.size > document->limit_bytes)) {
            attach(encoder, document, field, out);
        } else {
            add_value(out, &encoder->exact, field, value);
        }
    }
    if (encoder->exact.size) {
        size_t exact = encode_open_named(out, "_exact");
        buffer_add_bytes(out, buffer_bytes(&encoder->exact));
        encode_close(out, exact);
        buffer_reset(&encoder->exact, KEPT_BYTES);
    }
    encode_close(out, start);
}

/* Marks the largest values until `excess` bytes are saved. */
static bool *choose_attachments(const struct document *document, size_t excess)
{
    size_t count = document->layout->field_count;
    size_t *sizes = memory_new(count, sizeof *sizes);
    struct buffer trial = {};
    struct buffer exact = {};
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &document->layout->fields[i];
        const struct value *value = &document->values[field->column];
        trial.size = exact.size = 0;
        if (is_attachable(value) && value->bytes.size <= document->limit_bytes)
            add_value(&trial, &exact, field, value);
        sizes[i] = trial.size + exact.size;
    }
    buffer_release(&trial);
    buffer_release(&exact);
    bool *attached = memory_new(count, sizeof *attached);
    for (size_t saved = 0; saved < excess;) {
        size_t largest = 0;
        for (size_t i = 1; i < count; i++)
            largest = sizes[i] > sizes[largest] ? i : largest;
        if (sizes[largest] <= SMALLEST_ATTACHMENT_BYTES)
            break;
        attached[largest] = true;
        saved += sizes[largest] - SMALLEST_ATTACHMENT_BYTES;
        sizes[largest] = 0;
    }
    free(sizes);
    return attached;
}

void document_encode(struct encoder *encoder, const struct document *document, struct buffer *out)
{
    size_t start = out->size;
    encode(encoder, document, nullptr, out);
    size_t size = out->size - start;
    if (size <= document->limit_bytes)
        return;
    bool *attached = choose_attachments(document, size - document->limit_bytes);
    out->size = start;
    encode(encoder, document, attached, out);
    free(attached);
}

/* Starts {table: source, key: ...} if the collection is merged. Then `*name` names the key. */
static size_t open_merged(struct buffer *out, const char **name, const char *source)
{
    if (!source)
        return 0;
    size_t start = encode_open_named(out, *name);
    encode_text_field(out, "table", bytes_of_text(source));
    *name = "key";
    return start;
}

void document_add_key_part(struct buffer *out, struct bytes name, const struct field *field,
                           const struct value *value)
{
    size_t element = encode_element(out, BSON_TYPE_NULL, name);
    encode_settle(out, element, datum_encode_key(out, value, field->wide));
}

void document_add_id(struct buffer *out, const char *name, const char *source,
                     const struct layout *layout, const struct value *values)
{
    size_t merged = open_merged(out, &name, source);
    if (layout->key_count == 1) {
        document_add_key_part(out, bytes_of_text(name), layout->key, &values[layout->key->column]);
    } else {
        size_t start = encode_open_named(out, name);
        for (size_t i = 0; i < layout->key_count; i++)
            document_add_key_part(out, layout->key[i].name, &layout->key[i],
                                  &values[layout->key[i].column]);
        encode_close(out, start);
    }
    if (source)
        encode_close(out, merged);
}

void document_add_copy_id(struct buffer *out, const char *name, const char *source,
                          const uint8_t digest[DIGEST_SIZE], const bson_oid_t *tail)
{
    uint8_t id[DIGEST_SIZE + sizeof tail->bytes];
    memcpy(id, digest, DIGEST_SIZE);
    memcpy(id + DIGEST_SIZE, tail->bytes, sizeof tail->bytes);
    size_t merged = open_merged(out, &name, source);
    encode_named(out, BSON_TYPE_BINARY, name);
    encode_binary(out, bytes_of(id, sizeof id));
    if (source)
        encode_close(out, merged);
}

void document_match_copies(struct buffer *out, const char *source,
                           const uint8_t digest[DIGEST_SIZE])
{
    bson_oid_t tail = {};
    size_t range = encode_open_named(out, "_id");
    document_add_copy_id(out, "$gte", source, digest, &tail);
    memset(tail.bytes, 0xFF, sizeof tail.bytes);
    document_add_copy_id(out, "$lte", source, digest, &tail);
    encode_close(out, range);
}
