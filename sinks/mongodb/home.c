#include "sinks/mongodb/home.h"

#include <inttypes.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "sinks/mongodb/databases.h"

struct home *home_of(struct sink *sink, struct target *target, struct fault *fault)
{
    if (target->sink_data)
        return target->sink_data;
    const char *db = databases_resolve(destination_of(sink), target->db, fault);
    if (!db)
        return nullptr;
    struct home *home = target->sink_data = memory_new(1, sizeof *home);
    *home = (struct home){ .destination = destination_of(sink), .target = target, .db = db };
    struct buffer name = {};
    escape_collection(&name, db, target->name);
    home->collection = buffer_take_text(&name);
    buffer_format(&name, "%s.%s", db, home->collection);
    if (target->merged) {
        buffer_add_char(&name, '$');
        size_t start = name.size;
        escape_qualified(&name, target->source_db, target->source_name);
        home->source = memory_text(buffer_text(&name) + start);
    }
    home->staging = memory_format("%%~staging.%016" PRIx64, XXH3_64bits(name.data, name.size));
    home->record = buffer_take_text(&name);
    return home;
}

void home_forget(struct sink *, struct target *target)
{
    struct home *home = target->sink_data;
    if (!home)
        return;
    free(home->collection);
    free(home->staging);
    free(home->source);
    free(home->record);
    map_release(&home->file_holders, nullptr);
    buffer_release(&home->expected);
    buffer_release(&home->scratch);
    free(home);
    target->sink_data = nullptr;
}

bson_t *home_filter(const struct home *home)
{
    if (!home->source)
        return bson_new();
    return BCON_NEW("_id", "{", "$gte", "{", "table", BCON_UTF8(home->source), "key", BCON_MINKEY,
                    "}", "$lte", "{", "table", BCON_UTF8(home->source), "key", BCON_MAXKEY, "}",
                    "}");
}

bool home_describe(struct home *home, const char *collection, bson_t **listing, struct fault *fault)
{
    struct client *client = home->destination->client;
    bool done = client_read(client, home->db,
                            BCON_NEW("listCollections", BCON_INT32(1), "filter", "{", "name",
                                     BCON_UTF8(collection), "}"),
                            fault);
    bson_t first;
    bool found = done && reply_document(&client->reply, "cursor.firstBatch.0", &first);
    *listing = found ? bson_copy(&first) : nullptr;
    return done;
}

bool home_create(struct home *home, const char *collection, const bson_t *options,
                 struct fault *fault)
{
    struct client *client = home->destination->client;
    bson_t *command = BCON_NEW("create", BCON_UTF8(collection));
    if (options)
        bson_concat(command, options);
    return (client_write(client, home->db, command, fault) ||
            client->code == CODE_NAMESPACE_EXISTS) &&
           databases_claim(home->destination, home->target->db, fault);
}

bool home_drop(struct home *home, const char *collection, struct fault *fault)
{
    struct client *client = home->destination->client;
    return client_write(client, home->db, BCON_NEW("drop", BCON_UTF8(collection)), fault) ||
           client->code == CODE_NAMESPACE_NOT_FOUND;
}

bool home_has_match(struct home *home, const char *db, const char *collection, bson_t *filter,
                    bool *matched, struct fault *fault)
{
    struct client *client = home->destination->client;
    bool done =
        client_read(client, db,
                    BCON_NEW("count", BCON_UTF8(collection), "query", BCON_DOCUMENT(filter),
                             "limit", BCON_INT32(1), "hint", "{", "_id", BCON_INT32(1), "}"),
                    fault);
    bson_destroy(filter);
    *matched = reply_number(&client->reply, "n") > 0;
    return done;
}

static bool check_fitness(const struct home *home, const bson_t *listing, struct fault *fault)
{
    const char *flaw = nullptr;
    bson_t collation;
    if (strcmp(reply_text(listing, "type"), "collection") != 0)
        flaw = "is a view or a time series";
    else if (reply_number(listing, "options.capped"))
        flaw = "is capped, so it would lose rows";
    else if (reply_document(listing, "options.collation", &collation))
        flaw = "has a collation, under which different keys could be one _id";
    return !flaw ||
           fault_set(fault, FAULT_CONFIG, "drop it, or send the table elsewhere with --route",
                     "%s.%s in MongoDB %s", home->db, home->collection, flaw);
}

static bool names_uuid(const bson_t *record, const bson_t *listing)
{
    bson_iter_t uuid;
    bson_iter_t next;
    bson_t uuids;
    if (!record || !reply_find(listing, "info.uuid", &uuid) ||
        !reply_document(record, "uuids", &uuids))
        return false;
    for (bson_iter_init(&next, &uuids); bson_iter_next(&next);) {
        if (bytes_equal(encoded_value(&uuid), encoded_value(&next)))
            return true;
    }
    return false;
}

/* Whether another source has made this merged collection rowtap's. */
static bool has_sibling(struct home *home, const bson_t *listing, bool *found, struct fault *fault)
{
    char *first = memory_format("%s.%s$", home->db, home->collection);
    char *last = memory_format("%s.%s%%", home->db, home->collection);
    bson_t *filter = BCON_NEW("_id", "{", "$gt", BCON_UTF8(first), "$lt", BCON_UTF8(last), "}");
    free(first);
    free(last);
    bson_iter_t uuid;
    if (reply_find(listing, "info.uuid", &uuid))
        bson_append_iter(filter, "uuids", -1, &uuid);
    return home_has_match(home, RECORDS_DB, HOME_RECORDS, filter, found, fault);
}

static bool inspect_collection(struct home *home, const bson_t *record, const bson_t *listing,
                               struct holding *holding, struct fault *fault)
{
    bool has_rows = false;
    if (!check_fitness(home, listing, fault) ||
        !home_has_match(home, home->db, home->collection, home_filter(home), &has_rows, fault))
        return false;
    holding->empty = !has_rows;
    bool ours = home->claimed = names_uuid(record, listing);
    bson_t mark;
    if (ours && reply_document(record, "mark", &mark))
        holding->mark = record_to_json(&mark);
    if (!ours && home->source &&
        !(home_has_match(home, home->db, home->collection, bson_new(), &has_rows, fault) &&
          has_sibling(home, listing, &ours, fault)))
        return false;
    holding->foreign = has_rows && !ours;
    return true;
}

bool home_inspect(struct home *home, struct holding *holding, struct fault *fault)
{
    bson_t *record = nullptr;
    bson_t *listing = nullptr;
    bson_t *staging = nullptr;
    holding->empty = true;
    bool done = client_find_one(home->destination->client, RECORDS_DB, HOME_RECORDS,
                                BCON_NEW("_id", BCON_UTF8(home->record)), &record, fault) &&
                (!record || record_check_format(record, HOME_RECORDS, fault)) &&
                home_describe(home, home->collection, &listing, fault) &&
                (!listing || inspect_collection(home, record, listing, holding, fault)) &&
                (!record || !reply_number(record, "staged") ||
                 home_describe(home, home->staging, &staging, fault));
    holding->staged = staging != nullptr;
    bson_destroy(record);
    bson_destroy(listing);
    bson_destroy(staging);
    return done;
}

/* Makes the record if it is not there. */
static bool write_record(struct home *home, bson_t *update, struct fault *fault)
{
    const struct target *target = home->target;
    BCON_APPEND(update, "$set", "{", "format", BCON_INT32(RECORD_FORMAT), "db",
                BCON_UTF8(target->db), "table", BCON_UTF8(target->name), "source_db",
                BCON_UTF8(target->source_db), "source_table", BCON_UTF8(target->source_name),
                "merged", BCON_BOOL(target->merged), "}");
    return client_update(home->destination->client, RECORDS_DB, HOME_RECORDS,
                         BCON_NEW("_id", BCON_UTF8(home->record)), update, true, fault);
}

/* A collection that one table had to itself is merged from now on. */
static bool remove_unmerged_rows(struct home *home, struct fault *fault)
{
    struct destination *destination = home->destination;
    char *record = memory_format("%s.%s", home->db, home->collection);
    bool was_unmerged = false;
    bool done =
        home_has_match(home, RECORDS_DB, HOME_RECORDS, BCON_NEW("_id", BCON_UTF8(record)),
                       &was_unmerged, fault) &&
        (!was_unmerged ||
         (client_delete(destination->patient, home->db, home->collection,
                        BCON_NEW("_id.key", "{", "$exists", BCON_BOOL(false), "}"), fault) &&
          client_delete(destination->client, RECORDS_DB, HOME_RECORDS,
                        BCON_NEW("_id", BCON_UTF8(record)), fault)));
    free(record);
    return done;
}

bool home_claim(struct home *home, struct home *holder, const char *collection, struct fault *fault)
{
    bson_t *listing;
    if ((home->source && !remove_unmerged_rows(home, fault)) ||
        !home_describe(holder, collection, &listing, fault))
        return false;
    bson_iter_t uuid;
    home->claimed =
        listing && reply_find(listing, "info.uuid", &uuid)
            ? write_record(home, BCON_NEW("$addToSet", "{", "uuids", BCON_ITER(&uuid), "}"), fault)
            : fault_set(fault, FAULT_RETRY, nullptr, "%s.%s was dropped while rowtap was using it",
                        holder->db, collection);
    bson_destroy(listing);
    return home->claimed;
}

bool home_update_record(struct home *home, bson_t *update, struct fault *fault)
{
    return client_update(home->destination->client, RECORDS_DB, HOME_RECORDS,
                         BCON_NEW("_id", BCON_UTF8(home->record)), update, false, fault);
}

bool home_settle_claim(struct home *home, struct fault *fault)
{
    return home_update_record(home,
                              BCON_NEW("$push", "{", "uuids", "{", "$each", "[", "]", "$slice",
                                       BCON_INT32(-1), "}", "}", "$unset", "{", "staged", "", "}"),
                              fault);
}

bool home_unmark(struct home *home, struct fault *fault)
{
    return home_update_record(home, BCON_NEW("$unset", "{", "mark", "", "}"), fault);
}

bool home_note_staging(struct home *home, struct fault *fault)
{
    return write_record(home, BCON_NEW("$max", "{", "staged", BCON_BOOL(true), "}"), fault);
}

bool home_delete_record(struct home *home, struct fault *fault)
{
    home->claimed = false;
    return client_delete(home->destination->client, RECORDS_DB, HOME_RECORDS,
                         BCON_NEW("_id", BCON_UTF8(home->record)), fault);
}
