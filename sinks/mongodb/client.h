/* One connection to MongoDB, for one thread at a time. All that rowtap sends is a command, which
 * behaves the same in every version of libmongoc and is never retried behind the caller's back. */
#pragma once

#include <mongoc/mongoc.h>

#include "core/forward/sink.h"
#include "core/forward/state.h"
#include "sinks/mongodb/encode.h"

/* The server's error codes that callers tell apart. */
enum {
    CODE_NAMESPACE_NOT_FOUND = 26,
    CODE_NAMESPACE_EXISTS = 48,
    CODE_DUPLICATE_KEY = 11000,
};

enum { CLIENT_LABEL_SIZE = 256 };

enum client_patience {
    CLIENT_HASTY,   /* a lease cannot wait */
    CLIENT_NORMAL,  /* a batch of writes */
    CLIENT_PATIENT, /* work on a whole collection */
};

struct client {
    mongoc_client_t *driver;
    enum client_patience patience;
    char label[CLIENT_LABEL_SIZE]; /* "MongoDB at dw:27017" */
    bson_t reply;                  /* to the last command */
    int code;                      /* the server's, for the last failure; or 0 */
    /* Writes wait for the primary alone: the owner makes them durable later. */
    bool deferred;
    bool wrote; /* set by each write; the owner clears it */
    /* If set, no write starts unless its lease is held. `late`: one ended after the lease did. */
    struct state *lease;
    bool late;
    /* If set, its forward is kept alive during each wait for an answer. */
    const struct sink_options *waiter;
    mongoc_client_session_t *session; /* of every command but a scan; NULL until it is started */
    bool in_transaction;
};

/* Does not connect yet. A malformed URL is FAULT_USAGE. */
/* A `ca_file` turns TLS on; it may be NULL. */
struct client *client_open(const char *url, const char *ca_file, enum client_patience patience,
                           struct fault *fault);
void client_close(struct client *client);

/* These free `command`, so that it can be a BCON_NEW in the call. */
bool client_read(struct client *client, const char *db, bson_t *command, struct fault *fault);
/* True once it is journaled on a majority, unless `deferred`, with no error for any document. */
bool client_write(struct client *client, const char *db, bson_t *command, struct fault *fault);
/* For a command that gives a cursor. `visit` returns false to fail. */
bool client_scan(struct client *client, const char *db, bson_t *command,
                 bool (*visit)(void *context, const bson_t *document, struct fault *fault),
                 void *context, struct fault *fault);
/* Sets `*found` to a copy of the first match, which the caller destroys, or to NULL. */
bool client_find_one(struct client *client, const char *db, const char *collection, bson_t *filter,
                     bson_t **found, struct fault *fault);
/* One update, with `upsert` an upsert; and a delete of every match. */
bool client_update(struct client *client, const char *db, const char *collection, bson_t *filter,
                   bson_t *update, bool upsert, struct fault *fault);
bool client_delete(struct client *client, const char *db, const char *collection, bson_t *filter,
                   struct fault *fault);

bool client_start_session(struct client *client, struct fault *fault);
/* Commands are part of a transaction in that session until it is committed or aborted. A `durable`
 * commit waits to be journaled on a majority. */
bool client_begin(struct client *client, bool durable, struct fault *fault);
bool client_commit(struct client *client, struct fault *fault);
void client_abort(struct client *client);

/* Ends a write command that is being built in `command`, and sends it. Errors for single documents
 * are no failure: they are left in the reply's writeErrors. */
bool client_write_encoded(struct client *client, const char *db, struct buffer *command,
                          struct fault *fault);
/* Fails with the fault for one of those errors: FAULT_REJECTED if the document is to blame. */
bool client_write_error(struct client *client, const bson_t *error, struct fault *fault);
/* Fails with the fault for an error from the driver. */
bool client_fault(struct client *client, const bson_error_t *error, struct fault *fault);

/* By a dotted path. What is missing or of another type gives 0, "" or false. */
int64_t reply_number(const bson_t *document, const char *path);
const char *reply_text(const bson_t *document, const char *path);
/* Points `inner` at a subdocument or an array. */
bool reply_document(const bson_t *document, const char *path, bson_t *inner);
bool reply_find(const bson_t *document, const char *path, bson_iter_t *found);
bool reply_view(const bson_iter_t *iterator, bson_t *inner);

/* Each of rowtap's own documents has this as its "format". */
enum { RECORD_FORMAT = 1 };

bool record_check_format(const bson_t *record, const char *collection, struct fault *fault);
