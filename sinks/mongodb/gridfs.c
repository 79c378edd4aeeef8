#include "sinks/mongodb/gridfs.h"

#include <sys/param.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "sinks/mongodb/bulk.h"

enum { CHUNK_BYTES = 255 << 10 };

static const char files[] = "fs.files";
static const char chunks[] = "fs.chunks";

static bool make_indexes(struct client *client, struct fault *fault)
{
    return client_write(client, RECORDS_DB,
                        BCON_NEW("createIndexes", BCON_UTF8(chunks), "indexes", "[", "{", "key",
                                 "{", "files_id", BCON_INT32(1), "n", BCON_INT32(1), "}", "name",
                                 "files_id_1_n_1", "unique", BCON_BOOL(true), "}", "]"),
                        fault) &&
           client_write(client, RECORDS_DB,
                        BCON_NEW("createIndexes", BCON_UTF8(files), "indexes", "[", "{", "key", "{",
                                 "metadata.owner", BCON_INT32(1), "metadata.document",
                                 BCON_INT32(1), "}", "name", "holder", "}", "]"),
                        fault);
}

static void add_chunk_address(struct buffer *out, const bson_oid_t *file, size_t number)
{
    encode_named(out, BSON_TYPE_OID, "files_id");
    buffer_add(out, file->bytes, sizeof file->bytes);
    encode_named(out, BSON_TYPE_INT32, "n");
    encode_int32(out, (int32_t)number);
}

static bool store_chunks(struct destination *destination, const struct attachment *attachment,
                         struct fault *fault)
{
    struct bulk bulk = { .destination = destination, .db = RECORDS_DB, .collection = chunks };
    struct buffer *out = &bulk.documents;
    bool done = true;
    for (size_t offset = 0; done && offset < attachment->content.size; offset += CHUNK_BYTES) {
        size_t start = encode_open(out);
        size_t id = encode_open_named(out, "_id");
        add_chunk_address(out, &attachment->id, offset / CHUNK_BYTES);
        encode_close(out, id);
        add_chunk_address(out, &attachment->id, offset / CHUNK_BYTES);
        encode_named(out, BSON_TYPE_BINARY, "data");
        encode_binary(out, bytes_of(attachment->content.data + offset,
                                    MIN(CHUNK_BYTES, attachment->content.size - offset)));
        encode_close(out, start);
        done = bulk_add(&bulk, ACTION_REPLACE, nullptr, fault) && bulk_send(&bulk, fault);
    }
    bulk_release(&bulk);
    return done;
}

bool gridfs_store(struct destination *destination, const char *owner, struct bytes id,
                  struct fault *fault)
{
    const struct encoder *encoder = &destination->encoder;
    bson_t holder;
    encoded_wrap(&holder, id);
    bool done = make_indexes(destination->client, fault);
    /* The file's document goes first, so that a sweep finds the chunks that a crash leaves. */
    for (size_t i = 0; done && i < encoder->attachment_count; i++) {
        const struct attachment *attachment = &encoder->attachments[i];
        bson_t *file = BCON_NEW("length", BCON_INT64((int64_t)attachment->content.size),
                                "chunkSize", BCON_INT32(CHUNK_BYTES), "uploadDate",
                                BCON_DATE_TIME(clock_wall_us() / MILLISECOND_US), "filename",
                                BCON_UTF8(attachment->field), "metadata", "{", "format",
                                BCON_INT32(RECORD_FORMAT), "owner", BCON_UTF8(owner), "document",
                                BCON_DOCUMENT(&holder), "}");
        done = client_update(destination->client, RECORDS_DB, files,
                             BCON_NEW("_id", BCON_OID(&attachment->id)), file, true, fault) &&
               store_chunks(destination, attachment, fault);
    }
    bson_destroy(&holder);
    return done;
}

static bool add_chunk(void *context, const bson_t *chunk, struct fault *)
{
    bson_iter_t field;
    if (reply_find(chunk, "data", &field) && BSON_ITER_HOLDS_BINARY(&field)) {
        uint32_t size;
        const uint8_t *data;
        bson_iter_binary(&field, nullptr, &size, &data);
        buffer_add(context, data, size);
    }
    return true;
}

bool gridfs_read(struct destination *destination, const bson_oid_t *id, struct buffer *content,
                 struct fault *fault)
{
    bson_t *file;
    if (!client_find_one(destination->client, RECORDS_DB, files, BCON_NEW("_id", BCON_OID(id)),
                         &file, fault))
        return false;
    bool exists = file != nullptr;
    bson_destroy(file);
    return !exists || client_scan(destination->client, RECORDS_DB,
                                  BCON_NEW("find", BCON_UTF8(chunks), "filter", "{", "files_id",
                                           BCON_OID(id), "}", "sort", "{", "n", BCON_INT32(1), "}"),
                                  add_chunk, content, fault);
}

static bool is_referred_to(struct home *home, const char *collection, const bson_t *holder,
                           const bson_t *file, const bson_iter_t *id, bool *referred,
                           struct fault *fault)
{
    bson_t *filter = bson_copy(holder);
    char *path = memory_format("%s.gridfs", reply_text(file, "filename"));
    bson_append_iter(filter, path, -1, id);
    free(path);
    return home_has_match(home, home->db, collection, filter, referred, fault);
}

static bool sweep_file(void *context, const bson_t *file, struct fault *fault)
{
    struct home *home = context;
    struct client *client = home->destination->client;
    bson_t holder;
    bson_iter_t id;
    bson_iter_t holder_id;
    if (!reply_find(file, "_id", &id) || !reply_document(file, "metadata.document", &holder) ||
        !reply_find(&holder, "_id", &holder_id))
        return true;
    bool referred = false;
    if (!is_referred_to(home, home->collection, &holder, file, &id, &referred, fault) ||
        (!referred && !is_referred_to(home, home->staging, &holder, file, &id, &referred, fault)))
        return false;
    if (referred) {
        map_put(&home->file_holders, encoded_element(&holder_id), home);
        return true;
    }
    return client_delete(client, RECORDS_DB, chunks, BCON_NEW("files_id", BCON_ITER(&id)), fault) &&
           client_delete(client, RECORDS_DB, files, BCON_NEW("_id", BCON_ITER(&id)), fault);
}

bool gridfs_sweep(struct home *home, struct bytes id, struct fault *fault)
{
    bson_t *filter = BCON_NEW("metadata.owner", BCON_UTF8(home->record));
    if (id.size) {
        bson_t holder;
        encoded_wrap(&holder, id);
        BSON_APPEND_DOCUMENT(filter, "metadata.document", &holder);
        bson_destroy(&holder);
        map_remove(&home->file_holders, id);
    } else {
        map_release(&home->file_holders, nullptr);
        home->files_known = true;
    }
    bson_t *command = BCON_NEW("find", BCON_UTF8(files), "filter", BCON_DOCUMENT(filter));
    bson_destroy(filter);
    return client_scan(home->destination->client, RECORDS_DB, command, sweep_file, home, fault);
}

bool gridfs_learn(struct home *home, struct fault *fault)
{
    return home->files_known || gridfs_sweep(home, bytes_of(nullptr, 0), fault);
}

bool gridfs_tidy(struct home *home, struct fault *fault)
{
    home->files_known &= home->file_holders.count == 0;
    return gridfs_learn(home, fault);
}
