#include "sinks/mongodb/grouping.h"

/* A repair may run beside the forward, under its name. */
enum { REMEMBERED_SESSIONS = 4 * CONNECTION_COUNT };

bool grouping_end_former_sessions(struct destination *destination, struct fault *fault)
{
    bson_t *record;
    bson_t sessions;
    bool done =
        client_find_one(destination->client, RECORDS_DB, FLUSH_RECORDS,
                        BCON_NEW("_id", BCON_UTF8(destination->options->name)), &record, fault) &&
        (!record || !reply_document(record, "sessions", &sessions) ||
         bson_empty(&sessions) || /* which would mean all of the user's */
         client_read(destination->client, "admin", BCON_NEW("killSessions", BCON_ARRAY(&sessions)),
                     fault));
    bson_destroy(record);
    return done;
}

bool grouping_prepare(struct destination *destination, struct fault *fault)
{
    if (destination->client->session || destination->fence ||
        !*reply_text(destination->hello, "setName"))
        return true;
    bson_t sessions = BSON_INITIALIZER;
    bool done = true;
    for (size_t i = 0; done && i < CONNECTION_COUNT; i++) {
        struct client *client = destination->clients[i];
        done = client_start_session(client, fault);
        if (done)
            BSON_APPEND_DOCUMENT(&sessions, ((char[]){ (char)('0' + i), '\0' }),
                                 mongoc_client_session_get_lsid(client->session));
    }
    done = done &&
           client_update(destination->client, RECORDS_DB, FLUSH_RECORDS,
                         BCON_NEW("_id", BCON_UTF8(destination->options->name)),
                         BCON_NEW("$push", "{", "sessions", "{", "$each", BCON_ARRAY(&sessions),
                                  "$slice", BCON_INT32(-REMEMBERED_SESSIONS), "}", "}", "$set", "{",
                                  "format", BCON_INT32(RECORD_FORMAT), "}"),
                         true, fault);
    bson_destroy(&sessions);
    return done;
}

bool grouping_write(struct client *client, const char *db, struct buffer *command, bool *written,
                    struct fault *fault)
{
    if (!client_begin(client, false, fault))
        return false;
    bool answered = client_write_encoded(client, db, command, fault);
    if (answered && !bson_has_field(&client->reply, "writeErrors"))
        answered = *written = client_commit(client, fault);
    else
        client_abort(client);
    if (!answered && !client->code)
        return false;
    *fault = (struct fault){};
    return true;
}
