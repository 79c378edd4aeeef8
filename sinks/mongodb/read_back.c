/* Fingerprints of documents. They ignore what may rightly differ between two mirrors of one row:
 * the order of fields, the width of integers, and which values are in GridFS. A handle is an _id
 * element. */
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/forward/sink_reader.h"
#include "sinks/mongodb/bulk.h"
#include "sinks/mongodb/datum.h"
#include "sinks/mongodb/gridfs.h"
#include "sinks/mongodb/mongodb.h"

enum { SEED_FIELD, SEED_EXACT, KEPT_BYTES = 1 << 20 };

struct scanning {
    struct home *home;
    bool has_key;
    const struct fingerprint_taker *taker;
};

static uint64_t hash_field(const bson_iter_t *field, uint64_t seed)
{
    struct bytes name = bytes_of(bson_iter_key(field), bson_iter_key_len(field));
    if (!BSON_ITER_HOLDS_INT(field)) {
        struct bytes element = encoded_element(field);
        return XXH3_64bits_withSeed(element.data, element.size, seed);
    }
    uint64_t number = (uint64_t)bson_iter_as_int64(field);
    return XXH3_64bits_withSeed(&number, sizeof number,
                                XXH3_64bits_withSeed(name.data, name.size, seed));
}

static uint64_t hash_member(const bson_iter_t *field)
{
    bson_iter_t inner;
    if (strcmp(bson_iter_key(field), "_exact") != 0 || !BSON_ITER_HOLDS_DOCUMENT(field) ||
        !bson_iter_recurse(field, &inner))
        return hash_field(field, SEED_FIELD);
    uint64_t sum = 0;
    while (bson_iter_next(&inner))
        sum += hash_field(&inner, SEED_EXACT);
    return sum;
}

/* As if the value stood in the document. */
static bool hash_attachment(struct home *home, const bson_iter_t *reference, const bson_oid_t *id,
                            enum value_kind kind, uint64_t *sum, struct fault *fault)
{
    struct buffer content = {};
    struct buffer encoded = {};
    bool done = gridfs_read(home->destination, id, &content, fault);
    struct field field = { .name = bytes_of_text(bson_iter_key(reference)) };
    struct document document = {
        .layout = &(struct layout){ .fields = &field, .field_count = 1 },
        .values = &(struct value){ .kind = kind, .bytes = buffer_bytes(&content) },
        .limit_bytes = SIZE_MAX,
    };
    document_encode(&home->destination->encoder, &document, &encoded);
    bson_iter_t next;
    if (bson_iter_init_from_data(&next, encoded.data, encoded.size)) {
        while (bson_iter_next(&next))
            *sum += hash_member(&next);
    }
    buffer_release(&content);
    buffer_release(&encoded);
    return done;
}

/* Of the _id of a row with no key, the tail is random. */
static void identify(struct buffer *scratch, const bson_iter_t *id, bool has_key,
                     struct fingerprint *fingerprint)
{
    scratch->size = 0;
    bson_iter_t copy = *id;
    if (!has_key && BSON_ITER_HOLDS_DOCUMENT(id) &&
        !(bson_iter_recurse(id, &copy) && bson_iter_find(&copy, "key")))
        copy = *id;
    datum_add_canonical(scratch, &copy);
    if (!has_key && BSON_ITER_HOLDS_BINARY(&copy) && scratch->size > sizeof(bson_oid_t))
        scratch->size -= sizeof(bson_oid_t);
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(scratch->data, scratch->size, has_key ? 0 : fingerprint->content);
    memcpy(fingerprint->identity, &hash, DIGEST_SIZE);
    fingerprint->handle = encoded_element(id);
}

static bool take_fingerprint(struct home *home, struct bytes document, bool has_key,
                             struct fingerprint *fingerprint, struct fault *fault)
{
    *fingerprint = (struct fingerprint){};
    bson_iter_t field;
    bson_iter_t id;
    bool has_id = false;
    bool readable = bson_iter_init_from_data(&field, document.data, document.size);
    while (readable && bson_iter_next(&field)) {
        bson_oid_t file;
        enum value_kind kind;
        if (!has_id && strcmp(bson_iter_key(&field), "_id") == 0) {
            id = field;
            has_id = true;
        } else if (!document_read_reference(&field, &file, &kind)) {
            fingerprint->content += hash_member(&field);
        } else if (!hash_attachment(home, &field, &file, kind, &fingerprint->content, fault)) {
            return false;
        }
    }
    if (has_id)
        identify(&home->scratch, &id, has_key, fingerprint);
    return true;
}

static void reader_expect(struct sink *sink, struct target *target, struct table *table,
                          const struct value *values, struct fingerprint *fingerprint)
{
    struct home *home = target->sink_data;
    struct encoder *encoder = &destination_of(sink)->encoder;
    const struct layout *layout = encoder_layout(encoder, table);
    if (layout->key_count) {
        home->scratch.size = 0;
        document_add_id(&home->scratch, "_id", home->source, layout, values);
    } else {
        uint8_t digest[DIGEST_SIZE];
        mirror_digest(table, values, &home->scratch, digest);
        home->scratch.size = 0;
        document_add_copy_id(&home->scratch, "_id", home->source, digest, &(bson_oid_t){});
    }
    struct document document = { .layout = layout,
                                 .values = values,
                                 .id = buffer_bytes(&home->scratch),
                                 .limit_bytes = SIZE_MAX };
    buffer_reset(&home->expected, KEPT_BYTES);
    document_encode(encoder, &document, &home->expected);
    /* Only reading GridFS can fail, and this document refers to no file. */
    take_fingerprint(home, buffer_bytes(&home->expected), layout->key_count > 0, fingerprint,
                     nullptr);
}

static bool scan_document(void *context, const bson_t *document, struct fault *fault)
{
    const struct scanning *scanning = context;
    struct fingerprint fingerprint;
    return take_fingerprint(scanning->home, encoded_bytes(document), scanning->has_key,
                            &fingerprint, fault) &&
           scanning->taker->take(scanning->taker->context, &fingerprint, fault);
}

static bool reader_scan(struct sink *sink, struct target *target, struct table *table,
                        const struct fingerprint_taker *taker, struct fault *fault)
{
    struct home *home = target->sink_data;
    struct scanning scanning = { home, !table || mirror_has_key(table), taker };
    bson_t *filter = home_filter(home);
    bson_t *command =
        BCON_NEW("find", BCON_UTF8(home->collection), "filter", BCON_DOCUMENT(filter));
    bson_destroy(filter);
    return client_scan(destination_of(sink)->client, home->db, command, scan_document, &scanning,
                       fault);
}

static void describe_value(struct buffer *out, const bson_iter_t *value)
{
    char decimal[BSON_DECIMAL128_STRING];
    bson_decimal128_t number;
    uint32_t size;
    const uint8_t *data;
    switch (bson_iter_type(value)) {
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
        text_add_int(out, bson_iter_as_int64(value));
        break;
    case BSON_TYPE_DOUBLE:
        text_add_double(out, bson_iter_double(value));
        break;
    case BSON_TYPE_DECIMAL128:
        bson_iter_decimal128(value, &number);
        bson_decimal128_to_string(&number, decimal);
        buffer_add_text(out, decimal);
        break;
    case BSON_TYPE_UTF8:
        data = (const uint8_t *)bson_iter_utf8(value, &size);
        text_add_json_string(out, bytes_of(data, size));
        break;
    case BSON_TYPE_BINARY:
        bson_iter_binary(value, nullptr, &size, &data);
        buffer_add_text(out, "0x");
        text_add_hex(out, bytes_of(data, size));
        break;
    default: {
        bson_t wrapped = BSON_INITIALIZER;
        bson_append_iter(&wrapped, "", 0, value);
        size_t length;
        char *json = bson_as_relaxed_extended_json(&wrapped, &length);
        size_t before = strlen("{ \"\" : ");
        if (json)
            buffer_add(out, json + before, length - before - strlen(" }"));
        bson_free(json);
        bson_destroy(&wrapped);
    }
    }
}

static void reader_describe(struct sink *, struct target *target, struct table *table,
                            struct bytes handle, struct buffer *out)
{
    size_t key_count = table && mirror_has_key(table) ? table->key_count : 0;
    bson_t wrapped;
    bson_iter_t key;
    bson_iter_t part;
    encoded_wrap(&wrapped, handle);
    bool found = (target->merged && reply_find(&wrapped, "_id.key", &key)) ||
                 reply_find(&wrapped, "_id", &key);
    if (found && key_count > 1 && BSON_ITER_HOLDS_DOCUMENT(&key) &&
        bson_iter_recurse(&key, &part)) {
        for (const char *gap = ""; bson_iter_next(&part); gap = " ") {
            buffer_format(out, "%s%s=", gap, bson_iter_key(&part));
            describe_value(out, &part);
        }
    } else if (found) {
        buffer_format(out, "%s=", key_count == 1 ? table->columns[table->key[0]].name : "_id");
        describe_value(out, &key);
    }
    bson_destroy(&wrapped);
}

static bool reader_remove(struct sink *sink, struct target *target, const struct bytes *handles,
                          size_t count, uint64_t, struct fault *fault)
{
    struct home *home = target->sink_data;
    struct bulk bulk = { .destination = destination_of(sink),
                         .db = home->db,
                         .collection = home->collection };
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = bulk_delete(&bulk, handles[i], fault);
    done = done && bulk_send(&bulk, fault) && gridfs_tidy(home, fault);
    bulk_release(&bulk);
    return done;
}

static bool reader_unmark(struct sink *, struct target *target, struct fault *fault)
{
    return home_unmark(target->sink_data, fault);
}

struct listing {
    void (*visit)(void *context, const char *db, const char *name);
    void *context;
};

static bool list_record(void *context, const bson_t *record, struct fault *fault)
{
    const struct listing *listing = context;
    listing->visit(listing->context, reply_text(record, "source_db"),
                   reply_text(record, "source_table"));
    return record_check_format(record, HOME_RECORDS, fault);
}

static bool reader_list(struct sink *sink,
                        void (*visit)(void *context, const char *db, const char *name),
                        void *context, struct fault *fault)
{
    struct listing listing = { visit, context };
    return client_scan(destination_of(sink)->client, RECORDS_DB,
                       BCON_NEW("find", HOME_RECORDS, "filter", "{", "mark", "{", "$exists",
                                BCON_BOOL(true), "}", "}"),
                       list_record, &listing, fault);
}

static bool reader_report(struct sink *sink, const char *forward, json_t **report,
                          struct fault *fault)
{
    bson_t *record;
    bool done = client_find_one(destination_of(sink)->client, RECORDS_DB, HEARTBEAT_RECORDS,
                                BCON_NEW("_id", BCON_UTF8(forward)), &record, fault);
    *report = record ? record_to_json(record) : nullptr;
    bson_destroy(record);
    return done;
}

const struct mirror_reader mongodb_reader = {
    .expect = reader_expect,
    .scan = reader_scan,
    .describe = reader_describe,
    .remove = reader_remove,
    .unmark = reader_unmark,
    .list = reader_list,
    .report = reader_report,
};
