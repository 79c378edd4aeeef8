#include "sinks/mongodb/client.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/base/vital.h"
#include "sinks/mongodb/escape.h"

enum { CONNECT_TIMEOUT_MS = 4000, SCAN_DOCUMENTS = 10000 };

/* How long a silent server is waited for, unless the URL says otherwise. */
static const int32_t silence_ms[] = {
    [CLIENT_HASTY] = 2000,
    [CLIENT_NORMAL] = 20000,
    [CLIENT_PATIENT] = 6 * 3600 * 1000,
};

static const char reach_hint[] = "check that MongoDB is running and that the URL names it";
static const char login_hint[] = "check the user, the password and authSource in the URL";

/* The library starts itself before main, makes a file in /dev/shm that kill -9 would leave behind,
 * and complains on standard error if it finds one there under the same process id. */
static void silence_library(void)
{
    mongoc_log_set_handler(nullptr, nullptr);
}

[[gnu::section(".preinit_array"), gnu::used]]
static void (*const before_libraries)(void) = silence_library;

[[gnu::constructor]] static void remove_shared_counters(void)
{
    char name[sizeof "/mongoc-4294967295"];
    snprintf(name, sizeof name, "/mongoc-%u", (unsigned)getpid());
    shm_unlink(name);
}

static void *aligned_block(size_t alignment, size_t size)
{
    return vital_block(aligned_alloc(alignment, size));
}

/* Version 2 has no constructor, and makes its counters only here. */
static void start_library(void)
{
    bson_mem_set_vtable(&(bson_mem_vtable_t){ .malloc = vital_malloc,
                                              .calloc = memory_new,
                                              .realloc = vital_realloc,
                                              .free = free,
                                              .aligned_alloc = aligned_block });
    mongoc_init();
    remove_shared_counters();
}

static void default_option(mongoc_uri_t *uri, const char *option, int32_t value)
{
    if (!mongoc_uri_has_option(uri, option))
        mongoc_uri_set_option_as_int32(uri, option, value);
}

static mongoc_uri_t *parse_url(const char *text, struct fault *fault)
{
    struct url url;
    if (!url_parse(text, &url, fault))
        return nullptr;
    char *strict = url_strict(&url);
    mongoc_uri_t *uri = mongoc_uri_new_with_error(strict, nullptr);
    free(strict);
    url_release(&url);
    if (uri)
        return uri;
    /* The driver's complaint can quote a password, so it is asked about the URL without any. */
    bson_error_t error = { .message = "" };
    char *public = url_public(text);
    mongoc_uri_destroy(mongoc_uri_new_with_error(public, &error));
    fault_set(fault, FAULT_USAGE, "write mongodb://USER:PASSWORD@HOST:PORT/?OPTION=VALUE",
              "%s is not a MongoDB URL%s%s", public, *error.message ? ": " : "", error.message);
    free(public);
    return nullptr;
}

struct client *client_open(const char *url, const char *ca_file, enum client_patience patience,
                           struct fault *fault)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_library);
    mongoc_uri_t *uri = parse_url(url, fault);
    if (!uri)
        return nullptr;
    if (patience != CLIENT_NORMAL || !mongoc_uri_has_option(uri, MONGOC_URI_SOCKETTIMEOUTMS))
        mongoc_uri_set_option_as_int32(uri, MONGOC_URI_SOCKETTIMEOUTMS, silence_ms[patience]);
    default_option(uri, MONGOC_URI_CONNECTTIMEOUTMS,
                   patience == CLIENT_HASTY ? silence_ms[patience] : CONNECT_TIMEOUT_MS);
    if (ca_file) {
        mongoc_uri_set_option_as_bool(uri, MONGOC_URI_TLS, true);
        mongoc_uri_set_option_as_utf8(uri, MONGOC_URI_TLSCAFILE, ca_file);
    }
    if (!mongoc_uri_get_appname(uri))
        mongoc_uri_set_appname(uri, "rowtap");

    struct client *client = memory_new(1, sizeof *client);
    const mongoc_host_list_t *host = mongoc_uri_get_hosts(uri);
    snprintf(client->label, sizeof client->label, "MongoDB at %.200s",
             host ? host->host_and_port : mongoc_uri_get_srv_hostname(uri));
    client->patience = patience;
    bson_init(&client->reply);
    bson_error_t error;
    client->driver = mongoc_client_new_from_uri_with_error(uri, &error);
    mongoc_uri_destroy(uri);
    if (!client->driver) {
        fault_set(fault, FAULT_RETRY, reach_hint, "%s: %s", client->label, error.message);
        client_close(client);
        return nullptr;
    }
    mongoc_client_set_error_api(client->driver, MONGOC_ERROR_API_VERSION_2);
    return client;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    /* So that it bids no farewell to a server that may be silent. */
    if (client->driver)
        mongoc_client_reset(client->driver);
    mongoc_client_session_destroy(client->session);
    mongoc_client_destroy(client->driver);
    bson_destroy(&client->reply);
    free(client);
}

static bool is_among(int code, const int *codes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (codes[i] == code)
            return true;
    }
    return false;
}

/* Elections, shutdowns, timeouts, conflicts, a full disk and shards that are moving. */
static bool is_passing(int code)
{
    static const int codes[] = { 1,     6,     7,     24,    43,    46,    50,    63,    64,
                                 70,    71,    89,    90,    91,    94,    109,   112,   117,
                                 133,   134,   146,   150,   175,   189,   202,   216,   237,
                                 249,   251,   262,   279,   317,   365,   384,   391,   402,
                                 462,   9001,  10058, 10107, 11600, 11601, 11602, 12586, 12587,
                                 13297, 13388, 13435, 13436, 14031 };
    return is_among(code, codes, COUNT_OF(codes));
}

static bool server_fault(struct client *client, int code, const char *message,
                         enum fault_kind otherwise, struct fault *fault)
{
    enum { UNAUTHORIZED = 13, AUTHENTICATION_FAILED = 18, ATLAS_REFUSAL = 8000 };
    client->code = code;
    enum fault_kind kind = FAULT_CONFIG;
    const char *hint = "the server's own log may say more";
    if (is_passing(code)) {
        kind = FAULT_RETRY;
        hint = "check that MongoDB has a primary, a majority of its members, and free disk space";
    } else if (code == UNAUTHORIZED || code == ATLAS_REFUSAL) {
        hint = "give the URL a user who has the readWriteAnyDatabase role";
        /* The rest quotes the whole command. */
        return fault_set(fault, kind, hint, "%s: %.*s (error %d)", client->label,
                         (int)strcspn(message, "{"), message, code);
    } else if (code == AUTHENTICATION_FAILED) {
        hint = login_hint;
    } else if (otherwise == FAULT_REJECTED) {
        kind = otherwise;
        hint = "change the collection's index or validator";
    }
    return fault_set(fault, kind, hint, "%s: %.400s (error %d)", client->label, message, code);
}

bool client_write_error(struct client *client, const bson_t *error, struct fault *fault)
{
    return server_fault(client, (int)reply_number(error, "code"), reply_text(error, "errmsg"),
                        FAULT_REJECTED, fault);
}

/* The driver files a connection that breaks during the login under the login. */
static bool is_refused_login(const bson_error_t *error)
{
    return error->domain == MONGOC_ERROR_CLIENT &&
           error->code == MONGOC_ERROR_CLIENT_AUTHENTICATE &&
           !strcasestr(error->message, "socket") && !strcasestr(error->message, "shutdown");
}

bool client_fault(struct client *client, const bson_error_t *error, struct fault *fault)
{
    if (error->domain == MONGOC_ERROR_SERVER || error->domain == MONGOC_ERROR_WRITE_CONCERN)
        return server_fault(client, (int)error->code, error->message, FAULT_CONFIG, fault);
    if (is_refused_login(error))
        return fault_set(fault, FAULT_CONFIG, login_hint, "%s: %s", client->label, error->message);
    if (error->code == MONGOC_ERROR_PROTOCOL_BAD_WIRE_VERSION)
        return fault_set(fault, FAULT_CONFIG, "build rowtap with a libmongoc that suits the server",
                         "%s: %s", client->label, error->message);
    if (strstr(error->message, "certificate verify failed"))
        return fault_set(fault, FAULT_CONFIG,
                         "give the authority that signed its certificate with --to-ca, and use "
                         "the name that the certificate has",
                         "the certificate of %s is not trusted", client->label);
    /* Of a failed choice of server, only the part in brackets says anything. */
    const char *cause = strchr(error->message, '[');
    return fault_set(fault, FAULT_RETRY, reach_hint, "cannot reach %s: %s", client->label,
                     cause && error->domain == MONGOC_ERROR_SERVER_SELECTION ? cause
                                                                             : error->message);
}

struct request {
    struct client *client;
    const char *db;
    const bson_t *command;
    const bson_t *options;
    bson_t *reply;
    bool answered;
    bson_error_t error;
    struct cancel *ended;
};

static void *send_request(void *argument)
{
    struct request *request = argument;
    request->answered =
        mongoc_client_command_with_opts(request->client->driver, request->db, request->command,
                                        nullptr, request->options, request->reply, &request->error);
    if (request->ended)
        cancel_trigger(request->ended);
    return nullptr;
}

static bool ask(struct request request, struct fault *fault)
{
    const struct sink_options *waiter = request.client->waiter;
    bool alive = true;
    pthread_t thread;
    request.ended = waiter ? cancel_new() : nullptr;
    if (waiter && pthread_create(&thread, nullptr, send_request, &request) == 0) {
        while (alive && cancel_sleep(request.ended, SECOND_US / 2, &(struct fault){}))
            alive = sink_keep_alive(waiter, fault);
        pthread_join(thread, nullptr);
    } else {
        send_request(&request);
    }
    cancel_free(request.ended);
    return alive && (request.answered || client_fault(request.client, &request.error, fault));
}

static bool run(struct client *client, const char *db, const bson_t *command, struct fault *fault)
{
    bson_destroy(&client->reply);
    client->code = 0;
    bson_t options = BSON_INITIALIZER;
    if (client->session)
        (void)mongoc_client_session_append(client->session, &options, nullptr);
    bool answered = ask((struct request){ .client = client,
                                          .db = db,
                                          .command = command,
                                          .options = &options,
                                          .reply = &client->reply },
                        fault);
    bson_destroy(&options);
    if (!answered)
        return false;
    bson_t concern;
    return !reply_document(&client->reply, "writeConcernError", &concern) ||
           server_fault(client, (int)reply_number(&concern, "code"), reply_text(&concern, "errmsg"),
                        FAULT_CONFIG, fault);
}

bool client_read(struct client *client, const char *db, bson_t *command, struct fault *fault)
{
    bool done = run(client, db, command, fault);
    bson_destroy(command);
    return done;
}

bool client_start_session(struct client *client, struct fault *fault)
{
    bson_error_t error;
    mongoc_session_opt_t *options = mongoc_session_opts_new();
    mongoc_session_opts_set_causal_consistency(options, false);
    client->session = mongoc_client_start_session(client->driver, options, &error);
    mongoc_session_opts_destroy(options);
    return client->session || client_fault(client, &error, fault);
}

bool client_begin(struct client *client, bool durable, struct fault *fault)
{
    mongoc_write_concern_t *concern = mongoc_write_concern_new();
    mongoc_write_concern_set_w(concern, durable ? MONGOC_WRITE_CONCERN_W_MAJORITY : 1);
    mongoc_write_concern_set_journal(concern, durable);
    mongoc_read_prefs_t *primary = mongoc_read_prefs_new(MONGOC_READ_PRIMARY);
    mongoc_read_concern_t *latest = mongoc_read_concern_new();
    mongoc_read_concern_set_level(latest, MONGOC_READ_CONCERN_LEVEL_LOCAL);
    mongoc_transaction_opt_t *options = mongoc_transaction_opts_new();
    mongoc_transaction_opts_set_write_concern(options, concern);
    mongoc_transaction_opts_set_read_prefs(options, primary);
    mongoc_transaction_opts_set_read_concern(options, latest);
    bson_error_t error;
    client->in_transaction =
        mongoc_client_session_start_transaction(client->session, options, &error);
    mongoc_transaction_opts_destroy(options);
    mongoc_read_concern_destroy(latest);
    mongoc_read_prefs_destroy(primary);
    mongoc_write_concern_destroy(concern);
    return client->in_transaction || client_fault(client, &error, fault);
}

bool client_commit(struct client *client, struct fault *fault)
{
    bson_error_t error;
    client->in_transaction = false;
    return mongoc_client_session_commit_transaction(client->session, nullptr, &error) ||
           client_fault(client, &error, fault);
}

void client_abort(struct client *client)
{
    client->in_transaction = false;
    (void)mongoc_client_session_abort_transaction(client->session, nullptr);
}

static void add_write_concern(const struct client *client, struct buffer *command)
{
    size_t concern = encode_open_named(command, "writeConcern");
    if (client->deferred) {
        encode_int64_field(command, "w", 1);
    } else {
        encode_text_field(command, "w", bytes_of_text("majority"));
        encode_bool_field(command, "j", true);
        encode_int64_field(command, "wtimeout", silence_ms[client->patience] * 3L / 4);
    }
    encode_close(command, concern);
}

bool client_write_encoded(struct client *client, const char *db, struct buffer *command,
                          struct fault *fault)
{
    if (!client->in_transaction)
        add_write_concern(client, command);
    encode_close(command, 0);
    bson_t view;
    bson_init_static(&view, command->data, command->size);
    struct state *lease = client->lease;
    if (lease && !lease->type->check(lease, fault))
        return false;
    client->wrote = true;
    bool done = run(client, db, &view, fault);
    if (lease && !client->in_transaction && !lease->type->check(lease, fault)) {
        client->late = true;
        return false;
    }
    return done;
}

bool client_write(struct client *client, const char *db, bson_t *command, struct fault *fault)
{
    struct buffer unended = {};
    buffer_add(&unended, bson_get_data(command), command->len - 1);
    bson_destroy(command);
    bool done = client_write_encoded(client, db, &unended, fault);
    buffer_release(&unended);
    bson_t error;
    if (done && reply_document(&client->reply, "writeErrors.0", &error))
        return server_fault(client, (int)reply_number(&error, "code"), reply_text(&error, "errmsg"),
                            FAULT_CONFIG, fault);
    return done;
}

bool client_scan(struct client *client, const char *db, bson_t *command,
                 bool (*visit)(void *context, const bson_t *document, struct fault *fault),
                 void *context, struct fault *fault)
{
    /* A cursor lives in one session on one server. */
    bson_error_t error;
    client->code = 0;
    mongoc_client_session_t *session = mongoc_client_start_session(client->driver, nullptr, &error);
    mongoc_server_description_t *server =
        session ? mongoc_client_select_server(client->driver, true, nullptr, &error) : nullptr;
    bson_t options = BSON_INITIALIZER;
    bson_t first = BSON_INITIALIZER;
    bool done =
        ((server && mongoc_client_session_append(session, &options, &error)) ||
         client_fault(client, &error, fault)) &&
        BSON_APPEND_INT32(&options, "serverId", (int32_t)mongoc_server_description_id(server)) &&
        ask((struct request){ .client = client,
                              .db = db,
                              .command = command,
                              .options = &options,
                              .reply = &first },
            fault);
    if (done) {
        BSON_APPEND_INT32(&options, "batchSize", SCAN_DOCUMENTS);
        mongoc_cursor_t *cursor =
            mongoc_cursor_new_from_command_reply_with_opts(client->driver, &first, &options);
        const bson_t *document;
        while (done && mongoc_cursor_next(cursor, &document))
            done = visit(context, document, fault);
        done =
            done && (!mongoc_cursor_error(cursor, &error) || client_fault(client, &error, fault));
        mongoc_cursor_destroy(cursor);
    } else {
        bson_destroy(&first);
    }
    bson_destroy(&options);
    bson_destroy(command);
    mongoc_server_description_destroy(server);
    mongoc_client_session_destroy(session);
    return done;
}

bool client_find_one(struct client *client, const char *db, const char *collection, bson_t *filter,
                     bson_t **found, struct fault *fault)
{
    bool done = client_read(client, db,
                            BCON_NEW("find", BCON_UTF8(collection), "filter", BCON_DOCUMENT(filter),
                                     "limit", BCON_INT32(1), "singleBatch", BCON_BOOL(true)),
                            fault);
    bson_destroy(filter);
    bson_t first;
    bool matched = done && reply_document(&client->reply, "cursor.firstBatch.0", &first);
    *found = matched ? bson_copy(&first) : nullptr;
    return done;
}

bool client_update(struct client *client, const char *db, const char *collection, bson_t *filter,
                   bson_t *update, bool upsert, struct fault *fault)
{
    bson_t *command =
        BCON_NEW("update", BCON_UTF8(collection), "updates", "[", "{", "q", BCON_DOCUMENT(filter),
                 "u", BCON_DOCUMENT(update), "upsert", BCON_BOOL(upsert), "}", "]");
    bson_destroy(filter);
    bson_destroy(update);
    return client_write(client, db, command, fault);
}

bool client_delete(struct client *client, const char *db, const char *collection, bson_t *filter,
                   struct fault *fault)
{
    bson_t *command = BCON_NEW("delete", BCON_UTF8(collection), "deletes", "[", "{", "q",
                               BCON_DOCUMENT(filter), "limit", BCON_INT32(0), "}", "]");
    bson_destroy(filter);
    return client_write(client, db, command, fault);
}

bool reply_find(const bson_t *document, const char *path, bson_iter_t *found)
{
    bson_iter_t top;
    return bson_iter_init(&top, document) && bson_iter_find_descendant(&top, path, found);
}

int64_t reply_number(const bson_t *document, const char *path)
{
    bson_iter_t found;
    if (!reply_find(document, path, &found))
        return 0;
    return BSON_ITER_HOLDS_DATE_TIME(&found) ? bson_iter_date_time(&found)
                                             : bson_iter_as_int64(&found);
}

const char *reply_text(const bson_t *document, const char *path)
{
    bson_iter_t found;
    return reply_find(document, path, &found) && BSON_ITER_HOLDS_UTF8(&found)
               ? bson_iter_utf8(&found, nullptr)
               : "";
}

bool reply_view(const bson_iter_t *iterator, bson_t *inner)
{
    uint32_t size = 0;
    const uint8_t *data = nullptr;
    if (BSON_ITER_HOLDS_DOCUMENT(iterator))
        bson_iter_document(iterator, &size, &data);
    else if (BSON_ITER_HOLDS_ARRAY(iterator))
        bson_iter_array(iterator, &size, &data);
    return data && bson_init_static(inner, data, size);
}

bool reply_document(const bson_t *document, const char *path, bson_t *inner)
{
    bson_iter_t found;
    return reply_find(document, path, &found) && reply_view(&found, inner);
}

bool record_check_format(const bson_t *record, const char *collection, struct fault *fault)
{
    return reply_number(record, "format") == RECORD_FORMAT ||
           fault_set(fault, FAULT_CONFIG, "use the version of rowtap that wrote it",
                     "a document in " RECORDS_DB ".%s has a format that this rowtap does not know",
                     collection);
}
