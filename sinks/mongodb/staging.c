#include "sinks/mongodb/staging.h"

#include "core/base/memory.h"
#include "sinks/mongodb/bulk.h"
#include "sinks/mongodb/gridfs.h"

/* Heartbeats go on during the wait for a first batch, but not for later ones. */
enum { FIRST_BATCH_IDS = 100000 };

bool staging_discard(struct home *home, struct fault *fault)
{
    return home_update_record(home, BCON_NEW("$unset", "{", "staged", "", "}"), fault) &&
           home_drop(home, home->staging, fault);
}

bool staging_begin(struct home *home, struct fault *fault)
{
    bson_t *listing = nullptr;
    bson_t options;
    bool done =
        staging_discard(home, fault) && home_describe(home, home->collection, &listing, fault) &&
        home_create(home, home->staging,
                    listing && reply_document(listing, "options", &options) ? &options : nullptr,
                    fault) &&
        home_note_staging(home, fault);
    bson_destroy(listing);
    return done;
}

static bool add_index(void *context, const bson_t *index, struct fault *)
{
    bson_t *indexes = context;
    char digits[16];
    const char *name;
    bson_uint32_to_string(bson_count_keys(indexes), &name, digits, sizeof digits);
    if (strcmp(reply_text(index, "name"), "_id_") != 0 && !reply_number(index, "clustered"))
        BSON_APPEND_DOCUMENT(indexes, name, index);
    return true;
}

bool staging_list_indexes(struct home *home, bson_t *indexes, struct fault *fault)
{
    struct client *client = home->destination->client;
    return client_scan(client, home->db, BCON_NEW("listIndexes", BCON_UTF8(home->collection)),
                       add_index, indexes, fault) ||
           client->code == CODE_NAMESPACE_NOT_FOUND;
}

bool staging_move(struct home *from, const char *collection, struct home *to, struct fault *fault)
{
    char *old_name = memory_format("%s.%s", from->db, collection);
    char *new_name = memory_format("%s.%s", to->db, to->collection);
    bool done = home_claim(to, from, collection, fault) &&
                client_write(to->destination->client, "admin",
                             BCON_NEW("renameCollection", BCON_UTF8(old_name), "to",
                                      BCON_UTF8(new_name), "dropTarget", BCON_BOOL(true)),
                             fault) &&
                home_settle_claim(to, fault) && gridfs_tidy(to, fault);
    free(old_name);
    free(new_name);
    return done;
}

static bool swap(struct home *home, struct fault *fault)
{
    bson_t indexes = BSON_INITIALIZER;
    bool done = staging_list_indexes(home, &indexes, fault) &&
                (bson_empty(&indexes) ||
                 client_write(home->destination->patient, home->db,
                              BCON_NEW("createIndexes", BCON_UTF8(home->staging), "indexes",
                                       BCON_ARRAY(&indexes)),
                              fault) ||
                 fault_locate(fault, "the indexes of %s.%s", home->db, home->collection));
    bson_destroy(&indexes);
    return done && staging_move(home, home->staging, home, fault);
}

static bool delete_document(void *context, const bson_t *document, struct fault *fault)
{
    bson_iter_t id;
    return !bson_iter_init_find(&id, document, "_id") ||
           bulk_delete(context, encoded_element(&id), fault);
}

static bool delete_unstaged(struct home *home, struct fault *fault)
{
    struct bulk bulk = { .destination = home->destination,
                         .db = home->db,
                         .collection = home->collection };
    bson_t *filter = home_filter(home);
    bson_t *command =
        BCON_NEW("aggregate", BCON_UTF8(home->collection), "pipeline", "[", "{", "$match",
                 BCON_DOCUMENT(filter), "}", "{", "$project", "{", "_id", BCON_INT32(1), "}", "}",
                 "{", "$lookup", "{", "from", BCON_UTF8(home->staging), "localField", "_id",
                 "foreignField", "_id", "as", "staged", "}", "}", "{", "$match", "{", "staged", "[",
                 "]", "}", "}", "]", "cursor", "{", "batchSize", BCON_INT32(FIRST_BATCH_IDS), "}");
    bson_destroy(filter);
    bool done =
        client_scan(home->destination->patient, home->db, command, delete_document, &bulk, fault) &&
        bulk_send(&bulk, fault);
    bulk_release(&bulk);
    return done;
}

/* For a collection that has other sources' rows, or may be sharded. */
static bool merge(struct home *home, struct fault *fault)
{
    return home_create(home, home->collection, nullptr, fault) &&
           home_claim(home, home, home->collection, fault) &&
           client_write(home->destination->patient, home->db,
                        BCON_NEW("aggregate", BCON_UTF8(home->staging), "pipeline", "[", "{",
                                 "$merge", "{", "into", BCON_UTF8(home->collection), "whenMatched",
                                 "replace", "}", "}", "]", "cursor", "{", "}"),
                        fault) &&
           delete_unstaged(home, fault) && staging_discard(home, fault) && gridfs_tidy(home, fault);
}

bool staging_publish(struct home *home, struct fault *fault)
{
    return home->source || home->destination->sharded ? merge(home, fault) : swap(home, fault);
}
