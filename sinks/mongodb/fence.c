#include "sinks/mongodb/fence.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

enum { CONFESSION_ATTEMPTS = 20 };

static const char fences[] = "fences";

struct fence {
    int64_t number;
};

static bool superseded(struct fault *fault)
{
    return fault_set(fault, FAULT_RETRY, nullptr, "another process has taken over this forward");
}

static bool read_record(struct destination *destination, bson_t **record, struct fault *fault)
{
    return client_find_one(destination->client, RECORDS_DB, fences,
                           BCON_NEW("_id", BCON_UTF8(destination->options->name)), record, fault);
}

bool fence_check_turn(struct destination *destination, struct fault *fault)
{
    int64_t number = (int64_t)destination->options->fence;
    bson_t *record = nullptr;
    bool done = (!number || read_record(destination, &record, fault)) &&
                (!record || (record_check_format(record, fences, fault) &&
                             (reply_number(record, "fence") <= number || superseded(fault))));
    bson_destroy(record);
    return done;
}

bool fence_raise(struct destination *destination, struct fault *fault)
{
    if (!destination->options->fence)
        return true;
    struct client *client = destination->client;
    struct fence *fence = destination->fence = memory_new(1, sizeof *fence);
    fence->number = (int64_t)destination->options->fence;
    bool done = client_update(client, RECORDS_DB, fences,
                              BCON_NEW("_id", BCON_UTF8(destination->options->name), "fence", "{",
                                       "$lte", BCON_INT64(fence->number), "}"),
                              BCON_NEW("$set", "{", "format", BCON_INT32(RECORD_FORMAT), "fence",
                                       BCON_INT64(fence->number), "}"),
                              true, fault);
    if (!done)
        return client->code == CODE_DUPLICATE_KEY ? superseded(fault) : false;
    return destination_flush(destination, fault);
}

static bool touch_record(struct destination *destination, struct fault *fault)
{
    struct client *client = destination->client;
    return client_update(client, RECORDS_DB, fences,
                         BCON_NEW("_id", BCON_UTF8(destination->options->name), "fence",
                                  BCON_INT64(destination->fence->number)),
                         BCON_NEW("$inc", "{", "writes", BCON_INT64(1), "}"), false, fault) &&
           (reply_number(&client->reply, "n") == 1 || superseded(fault));
}

bool fence_write(struct destination *destination, const char *db, struct buffer *command,
                 bool *undone, struct fault *fault)
{
    struct client *client = destination->client;
    if (!destination->sharded && !destination->replicated)
        return client_write_encoded(client, db, command, fault);
    if (!client_begin(client, true, fault))
        return false;
    bool done =
        touch_record(destination, fault) && client_write_encoded(client, db, command, fault);
    *undone = done && bson_has_field(&client->reply, "writeErrors");
    if (done && !*undone)
        return client_commit(client, fault);
    client_abort(client);
    return done;
}

void fence_confess(struct destination *destination, const char *record)
{
    struct client *client = destination->client;
    if (!client->late && !destination->patient->late)
        return;
    /* A successor that has not raised its fence yet will write over the late write anyway. */
    struct client *witness =
        client_open(destination->options->url, sink_setting(destination->options, "to-ca", nullptr),
                    CLIENT_NORMAL, &(struct fault){});
    struct fault fault;
    for (unsigned failures = 0; witness && failures < CONFESSION_ATTEMPTS; failures++) {
        if (client_update(witness, RECORDS_DB, fences,
                          BCON_NEW("_id", BCON_UTF8(destination->options->name), "fence", "{",
                                   "$gt", BCON_INT64(destination->fence->number), "}"),
                          BCON_NEW("$addToSet", "{", "doubts", BCON_UTF8(record), "}"), false,
                          &fault) ||
            !cancel_sleep(destination->options->cancel, clock_backoff_us(failures), &fault))
            break;
    }
    client_close(witness);
}

bool fence_check_doubts(struct destination *destination, struct fault *fault)
{
    bson_t *record = nullptr;
    if (destination->fence && !read_record(destination, &record, fault))
        return false;
    bson_t doubts;
    if (!record || !reply_document(record, "doubts", &doubts) || bson_empty(&doubts)) {
        bson_destroy(record);
        return true;
    }
    struct client *client = destination->client;
    if (client_write(client, RECORDS_DB,
                     BCON_NEW("update", "tables", "updates", "[", "{", "q", "{", "_id", "{", "$in",
                              BCON_ARRAY(&doubts), "}", "}", "u", "{", "$unset", "{", "mark", "",
                              "staged", "", "}", "}", "multi", BCON_BOOL(true), "}", "]"),
                     fault) &&
        client_update(client, RECORDS_DB, fences,
                      BCON_NEW("_id", BCON_UTF8(destination->options->name)),
                      BCON_NEW("$pullAll", "{", "doubts", BCON_ARRAY(&doubts), "}"), false, fault))
        fault_set(fault, FAULT_RETRY, nullptr,
                  "a process that had lost its lease may have written to %s, so it is copied again",
                  reply_text(&doubts, "0"));
    bson_destroy(record);
    return false;
}
