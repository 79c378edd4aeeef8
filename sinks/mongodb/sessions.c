#include "sinks/mongodb/sessions.h"

/* Those of several attempts, since a delayed command may revive a session that was ended. */
enum { REMEMBERED_SESSIONS = 16 * CLIENT_COUNT };

static bson_t *own_record(const struct destination *destination)
{
    return BCON_NEW("_id", BCON_UTF8(destination->options->name));
}

/* A service that lacks the command, or a cluster with a shard down, must still be usable. */
static bool kill_sessions(struct client *client, const bson_t *sessions, struct fault *fault)
{
    if (!client_read(client, "admin", BCON_NEW("killSessions", BCON_ARRAY(sessions)), fault) &&
        !client->code)
        return false;
    *fault = (struct fault){};
    return true;
}

static bool end_former_sessions(struct destination *destination, struct fault *fault)
{
    bson_t *record;
    bson_t sessions;
    bool done = client_find_one(destination->client, RECORDS_DB, FLUSH_RECORDS,
                                own_record(destination), &record, fault) &&
                (!record || !reply_document(record, "sessions", &sessions) ||
                 bson_empty(&sessions) || /* which would mean all of the user's */
                 kill_sessions(destination->client, &sessions, fault));
    bson_destroy(record);
    return done;
}

static bool start_sessions(struct destination *destination, struct fault *fault)
{
    bson_t sessions = BSON_INITIALIZER;
    bool done = true;
    for (size_t i = 0; done && i < CLIENT_COUNT; i++) {
        struct client *client = *destination_client_at(destination, i);
        done = client_start_session(client, fault);
        if (done)
            BSON_APPEND_DOCUMENT(&sessions, ((char[]){ (char)('0' + i), '\0' }),
                                 mongoc_client_session_get_lsid(client->session));
    }
    done = done &&
           client_update(destination->client, RECORDS_DB, FLUSH_RECORDS, own_record(destination),
                         BCON_NEW("$push", "{", "sessions", "{", "$each", BCON_ARRAY(&sessions),
                                  "$slice", BCON_INT32(-REMEMBERED_SESSIONS), "}", "}", "$set", "{",
                                  "format", BCON_INT32(RECORD_FORMAT), "}"),
                         true, fault);
    bson_destroy(&sessions);
    return done;
}

bool sessions_take_over(struct destination *destination, struct fault *fault)
{
    return destination->client->session ||
           (end_former_sessions(destination, fault) && start_sessions(destination, fault));
}
