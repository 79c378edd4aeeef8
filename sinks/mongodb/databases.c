#include "sinks/mongodb/databases.h"

#include "core/base/memory.h"

static const char records[] = "databases";

struct databases {
    struct map chosen;    /* by MySQL's name */
    struct map spellings; /* of MongoDB's names, by their lower case */
    struct map claimed;
};

static void fold_case(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_add_char(out, *name >= 'A' && *name <= 'Z' ? (char)(*name - 'A' + 'a') : *name);
}

/* Returns the spelling that has the name, which is this one if it is the first. */
static const char *take_spelling(struct databases *databases, const char *name)
{
    struct buffer folded = {};
    fold_case(&folded, name);
    char *spelling = map_get(&databases->spellings, buffer_bytes(&folded));
    if (!spelling) {
        spelling = memory_text(name);
        map_put(&databases->spellings, buffer_bytes(&folded), spelling);
    }
    buffer_release(&folded);
    return spelling;
}

static bool remember(void *context, const bson_t *record, struct fault *fault)
{
    struct databases *databases = context;
    struct bytes db = bytes_of_text(reply_text(record, "_id"));
    const char *name = reply_text(record, "database");
    take_spelling(databases, name);
    free(map_put(&databases->chosen, db, memory_text(name)));
    map_put(&databases->claimed, db, databases);
    return record_check_format(record, records, fault);
}

static bool load(struct destination *destination, struct fault *fault)
{
    struct databases *databases = destination->databases = memory_new(1, sizeof *databases);
    struct client *client = destination->client;
    if (!client_read(client, "admin",
                     BCON_NEW("listDatabases", BCON_INT32(1), "nameOnly", BCON_BOOL(true)), fault))
        return false;
    bson_t list;
    bson_t entry;
    bson_iter_t next;
    if (reply_document(&client->reply, "databases", &list)) {
        for (bson_iter_init(&next, &list); bson_iter_next(&next) && reply_view(&next, &entry);)
            take_spelling(databases, reply_text(&entry, "name"));
    }
    return client_scan(client, RECORDS_DB, BCON_NEW("find", BCON_UTF8(records)), remember,
                       databases, fault);
}

const char *databases_resolve(struct destination *destination, const char *db, struct fault *fault)
{
    if (!destination->databases && !load(destination, fault))
        return nullptr;
    struct databases *databases = destination->databases;
    char *chosen = map_get(&databases->chosen, bytes_of_text(db));
    if (chosen)
        return chosen;
    struct buffer name = {};
    escape_database(&name, db, false);
    const char *spelling = take_spelling(databases, buffer_text(&name));
    if (strcmp(spelling, buffer_text(&name)) != 0) {
        name.size = 0;
        escape_database(&name, db, true);
        listener_notice(destination->options->listener, NOTICE_WARNING,
                        "MongoDB cannot have %s beside %s, so it goes to the database %s", db,
                        spelling, buffer_text(&name));
    }
    chosen = buffer_take_text(&name);
    map_put(&databases->chosen, bytes_of_text(db), chosen);
    return chosen;
}

bool databases_claim(struct destination *destination, const char *db, struct fault *fault)
{
    struct databases *databases = destination->databases;
    if (map_put(&databases->claimed, bytes_of_text(db), databases))
        return true;
    const char *chosen = map_get(&databases->chosen, bytes_of_text(db));
    return client_update(
        destination->client, RECORDS_DB, records, BCON_NEW("_id", BCON_UTF8(db)),
        BCON_NEW("format", BCON_INT32(RECORD_FORMAT), "database", BCON_UTF8(chosen)), true, fault);
}

void databases_free(struct databases *databases)
{
    if (!databases)
        return;
    map_release(&databases->chosen, free);
    map_release(&databases->spellings, free);
    map_release(&databases->claimed, nullptr);
    free(databases);
}
