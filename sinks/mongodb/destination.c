#include "sinks/mongodb/destination.h"

#include "sinks/mongodb/structure.h"

static bool say_hello(struct client *client, struct fault *fault)
{
    return client_read(client, "admin", BCON_NEW("hello", BCON_INT32(1)), fault);
}

bool destination_connect(struct destination *destination, struct fault *fault)
{
    const struct sink_options *options = destination->options;
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        struct client **client = destination_client_at(destination, i);
        *client = client_open(options->url, sink_setting(options, "to-ca", nullptr),
                              i < CONNECTION_COUNT ? CLIENT_NORMAL : CLIENT_PATIENT, fault);
        if (!*client)
            return false;
    }
    destination->client = destination->clients[0];
    if (!say_hello(destination->client, fault))
        return false;
    destination->hello = bson_copy(&destination->client->reply);
    destination->sharded = strcmp(reply_text(destination->hello, "msg"), "isdbgrid") == 0;
    destination->replicated = *reply_text(destination->hello, "setName");
    destination->patient->waiter = options;
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        struct client *client = *destination_client_at(destination, i);
        client->deferred = !destination->sharded && i < CONNECTION_COUNT;
        client->lease = options->fence ? options->state : nullptr;
    }
    return true;
}

void destination_disconnect(struct destination *destination)
{
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        client_close(*destination_client_at(destination, i));
    bson_destroy(destination->hello);
}

/* What the reply leaves out is taken to agree. */
static bool check_same(const struct destination *destination, const bson_t *reply, const char *path,
                       struct fault *fault)
{
    bson_iter_t first;
    bson_iter_t now;
    if (destination->sharded || !reply_find(reply, path, &now) ||
        (reply_find(destination->hello, path, &first) &&
         bytes_equal(encoded_element(&first), encoded_element(&now))))
        return true;
    return fault_set(fault, FAULT_RETRY, nullptr,
                     "%s restarted or held an election, so the last writes are sent again",
                     destination->client->label);
}

bool destination_check_reply(const struct destination *destination, const bson_t *reply,
                             struct fault *fault)
{
    return check_same(destination, reply, "electionId", fault);
}

bool destination_report(struct destination *destination, bson_t *fields, struct fault *fault)
{
    BSON_APPEND_INT32(fields, "format", RECORD_FORMAT);
    bson_t *update =
        BCON_NEW("$set", BCON_DOCUMENT(fields), "$currentDate", "{", "seen", BCON_BOOL(true), "}");
    bson_destroy(fields);
    struct client *client = destination->client;
    bool wrote = client->wrote;
    bool done =
        client_update(client, RECORDS_DB, HEARTBEAT_RECORDS,
                      BCON_NEW("_id", BCON_UTF8(destination->options->name)), update, true, fault);
    client->wrote = wrote;
    return done;
}

bool destination_flush(struct destination *destination, struct fault *fault)
{
    bool wrote = false;
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        struct client *client = *destination_client_at(destination, i);
        wrote |= client->wrote;
        client->wrote = false;
    }
    if (!wrote || destination->sharded)
        return true;
    struct client *client = destination->client;
    client->deferred = false;
    bool done = client_update(client, RECORDS_DB, FLUSH_RECORDS,
                              BCON_NEW("_id", BCON_UTF8(destination->options->name)),
                              BCON_NEW("$inc", "{", "count", BCON_INT64(1), "}", "$set", "{",
                                       "format", BCON_INT32(RECORD_FORMAT), "}"),
                              true, fault);
    client->deferred = true;
    client->wrote = false;
    return done && destination_check_reply(destination, &client->reply, fault) &&
           say_hello(client, fault) &&
           check_same(destination, &client->reply, "topologyVersion.processId", fault);
}

bson_t *record_from_json(const json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    struct buffer encoded = {};
    bool exact = true;
    bool is_document =
        text && structure_encode(&encoded, bytes_of_text(text), &exact) == BSON_TYPE_DOCUMENT;
    bson_t *record = is_document ? bson_new_from_data(encoded.data, encoded.size) : bson_new();
    buffer_release(&encoded);
    free(text);
    return record;
}

json_t *record_to_json(const bson_t *record)
{
    char *text = bson_as_relaxed_extended_json(record, nullptr);
    json_t *object = text ? json_loads(text, 0, nullptr) : nullptr;
    bson_free(text);
    return object;
}
