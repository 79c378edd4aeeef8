#include "sinks/mongodb/rows.h"

#include "core/base/memory.h"
#include "sinks/mongodb/bulk.h"
#include "sinks/mongodb/datum.h"
#include "sinks/mongodb/gridfs.h"

enum { LOOKUP_BYTES = 256 << 10 };

struct writer {
    struct home *home;
    struct bulk bulk;
    struct buffer id;
    struct map sweeps;         /* the _id elements of rewritten documents that had files */
    bool sweeps_all;           /* or of some whose _id is not known */
    struct map patches;        /* writes that wait for their documents, by identity */
    struct buffer patched_ids; /* an array of the same, not yet closed */
    struct buffer identity;
};

static bool reject_write(void *context, const void *tag, struct bytes, const char *reason,
                         struct fault *fault)
{
    const struct home *home = context;
    return sink_reject_write(home->destination->options, home->target, tag, reason, fault);
}

static void note_rewrite(struct writer *writer)
{
    struct bytes id = buffer_bytes(&writer->id);
    if (writer->home->file_holders.count && map_get(&writer->home->file_holders, id))
        map_put(&writer->sweeps, id, writer);
}

static const struct layout *layout_of(struct writer *writer, const struct write *write)
{
    return encoder_layout(&writer->home->destination->encoder, write->table);
}

static void identify(struct writer *writer, const struct write *write)
{
    writer->id.size = 0;
    document_add_id(&writer->id, "_id", writer->home->source, layout_of(writer, write),
                    write->values);
}

/* Under the _id in `writer->id`. */
static bool put(struct writer *writer, const struct write *write, enum action action,
                const bson_t *base, struct fault *fault)
{
    struct home *home = writer->home;
    struct encoder *encoder = &home->destination->encoder;
    struct document document = { .layout = layout_of(writer, write),
                                 .values = write->values,
                                 .id = buffer_bytes(&writer->id),
                                 .base = base,
                                 .limit_bytes = DOCUMENT_LIMIT_BYTES,
                                 .owner = home->record };
    note_rewrite(writer);
    document_encode(encoder, &document, &writer->bulk.documents);
    if (encoder->attachment_count) {
        map_put(&home->file_holders, document.id, home);
        if (!gridfs_store(home->destination, home->record, document.id, fault))
            return false;
    }
    return bulk_add(&writer->bulk, action, write, fault);
}

static bool patch_document(void *context, const bson_t *base, struct fault *fault)
{
    struct writer *writer = context;
    bson_iter_t id;
    if (!bson_iter_init_find(&id, base, "_id"))
        return true;
    writer->identity.size = 0;
    datum_add_canonical(&writer->identity, &id);
    const struct write *write = map_get(&writer->patches, buffer_bytes(&writer->identity));
    if (!write)
        return true;
    writer->id.size = 0;
    buffer_add_bytes(&writer->id, encoded_element(&id));
    return put(writer, write, ACTION_REPLACE, base, fault);
}

/* Patching here rather than with $set keeps the order of fields, _exact and the size limit right.
 */
static bool apply_patches(struct writer *writer, struct fault *fault)
{
    if (!writer->patches.count)
        return true;
    struct home *home = writer->home;
    encode_close(&writer->patched_ids, 0);
    bson_t ids;
    bson_init_static(&ids, writer->patched_ids.data, writer->patched_ids.size);
    bool done = client_scan(home->destination->client, home->db,
                            BCON_NEW("find", BCON_UTF8(home_current(home)), "filter", "{", "_id",
                                     "{", "$in", BCON_ARRAY(&ids), "}", "}"),
                            patch_document, writer, fault);
    writer->patched_ids.size = 0;
    map_release(&writer->patches, nullptr);
    return done;
}

static bool queue_patch(struct writer *writer, const struct write *write, struct fault *fault)
{
    struct buffer *ids = &writer->patched_ids;
    if (!ids->size)
        encode_open(ids);
    char digits[16];
    const char *index;
    bson_uint32_to_string((uint32_t)writer->patches.count, &index, digits, sizeof digits);
    size_t start = ids->size;
    document_add_id(ids, index, writer->home->source, layout_of(writer, write), write->values);
    writer->identity.size = 0;
    datum_add_canonical_element(&writer->identity, bytes_after(buffer_bytes(ids), start));
    map_put(&writer->patches, buffer_bytes(&writer->identity), (void *)write);
    return ids->size < LOOKUP_BYTES || apply_patches(writer, fault);
}

static bool add_copy(struct writer *writer, const struct write *write, struct fault *fault)
{
    bson_oid_t tail;
    bson_oid_init(&tail, nullptr);
    writer->id.size = 0;
    document_add_copy_id(&writer->id, "_id", writer->home->source, write->digest, &tail);
    return put(writer, write, ACTION_INSERT, nullptr, fault);
}

static bool remove_copy(struct writer *writer, const struct write *write, struct fault *fault)
{
    struct buffer *out = &writer->bulk.documents;
    writer->sweeps_all = true;
    size_t start = encode_open(out);
    document_match_copies(out, writer->home->source, write->digest);
    encode_close(out, start);
    return bulk_add(&writer->bulk, ACTION_DELETE_ONE, write, fault);
}

static bool add_write(struct writer *writer, const struct write *write, struct fault *fault)
{
    bool done = true;
    switch (write->kind) {
    case WRITE_INSERT:
    case WRITE_REPLACE:
        identify(writer, write);
        return put(writer, write, write->kind == WRITE_INSERT ? ACTION_INSERT : ACTION_REPLACE,
                   nullptr, fault);
    case WRITE_PATCH:
        return queue_patch(writer, write, fault);
    case WRITE_DELETE:
        identify(writer, write);
        note_rewrite(writer);
        return bulk_delete(&writer->bulk, buffer_bytes(&writer->id), fault);
    case WRITE_ADD:
    case WRITE_REMOVE:
        for (uint64_t i = 0; done && i < write->copies; i++)
            done = (write->kind == WRITE_ADD ? add_copy : remove_copy)(writer, write, fault);
        break;
    }
    return done;
}

/* Deletes go first: they may free a unique value, and to MongoDB the key -0.0 is 0.0. */
static bool add_writes(struct writer *writer, const struct write *writes, size_t count,
                       struct fault *fault)
{
    for (int deletes = 1; deletes >= 0; deletes--) {
        for (size_t i = 0; i < count; i++) {
            bool removes = writes[i].kind == WRITE_DELETE || writes[i].kind == WRITE_REMOVE;
            if (removes == deletes && !add_write(writer, &writes[i], fault))
                return false;
        }
    }
    return apply_patches(writer, fault);
}

bool rows_write(struct home *home, const struct write *writes, size_t count, struct fault *fault)
{
    struct writer writer = { .home = home,
                             .bulk = { .destination = home->destination,
                                       .db = home->db,
                                       .collection = home_current(home),
                                       .reject = reject_write,
                                       .context = home,
                                       .plain_inserts = count && writes[count - 1].copied } };
    bool done = gridfs_learn(home, fault) && add_writes(&writer, writes, count, fault) &&
                bulk_send(&writer.bulk, fault) && (!writer.sweeps_all || gridfs_tidy(home, fault));
    size_t place = 0;
    for (struct map_entry *entry; done && (entry = map_next(&writer.sweeps, &place));)
        done = gridfs_sweep(home, entry->key, fault);
    bulk_release(&writer.bulk);
    buffer_release(&writer.id);
    buffer_release(&writer.patched_ids);
    buffer_release(&writer.identity);
    map_release(&writer.sweeps, nullptr);
    map_release(&writer.patches, nullptr);
    return done;
}
