/* A forward's checkpoint and its lease, in one document of rowtap.checkpoints, so that one update
 * both tests the lease and moves the checkpoint. A lease runs out by the server's clock. Its holder
 * counts from before it asked, by its own, and gives up a second early. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "sinks/mongodb/client.h"
#include "sinks/mongodb/escape.h"
#include "sinks/mongodb/mongodb.h"

enum {
    LEASE_MS = 6000,
    TRUSTED_MS = 5000,
    RENEWAL_MS = 1000,
    STANDBY_POLL_MS = 400,
    CHECKPOINT_LIMIT_BYTES = 15 << 20,
};

static const char checkpoints[] = "checkpoints";

struct lease {
    struct state state;
    char *name;
    char *label;
    struct client *client;
    struct client *renewer; /* belongs to the thread while that runs */
    struct cancel *closing;
    pthread_t thread;
    bool renewing;
    _Atomic int64_t trusted_until_us;
};

static bson_t *held_filter(const struct lease *lease)
{
    return BCON_NEW("_id", BCON_UTF8(lease->name), "fence",
                    BCON_INT64((int64_t)lease->state.fence));
}

static bool lost(const struct lease *lease, struct fault *fault)
{
    return fault_set(fault, FAULT_RETRY, nullptr, "the lease in %s ran out", lease->label);
}

/* Frees `filter` and `fields`. Sets `*matched`, and leaves the document in the reply's "value". */
static bool extend(struct lease *lease, struct client *client, bson_t *filter, bson_t *fields,
                   bool *matched, struct fault *fault)
{
    int64_t asked_us = clock_steady_us();
    BCON_APPEND(fields, "expires", "{", "$add", "[", "$$NOW", BCON_INT32(LEASE_MS), "]", "}");
    bool done = client_write(client, RECORDS_DB,
                             BCON_NEW("findAndModify", BCON_UTF8(checkpoints), "query",
                                      BCON_DOCUMENT(filter), "update", "[", "{", "$set",
                                      BCON_DOCUMENT(fields), "}", "]", "new", BCON_BOOL(true),
                                      "fields", "{", "fence", BCON_INT32(1), "}"),
                             fault);
    bson_destroy(filter);
    bson_destroy(fields);
    *matched = done && reply_number(&client->reply, "value.fence") > 0;
    if (done)
        lease->trusted_until_us = *matched ? asked_us + TRUSTED_MS * MILLISECOND_US : 0;
    return done;
}

static void *renew(void *argument)
{
    struct lease *lease = argument;
    struct fault fault;
    bool held = true;
    while (cancel_sleep(lease->closing, RENEWAL_MS * MILLISECOND_US, &fault)) {
        if (extend(lease, lease->renewer, held_filter(lease), bson_new(), &held, &fault) && !held)
            break;
    }
    return nullptr;
}

/* The fence is at least the time, so it goes on rising even if the document is deleted. */
static bool try_to_take(struct lease *lease, bool *taken, struct fault *fault)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char *holder = memory_format("process %d on %s", (int)getpid(), host);
    bool done = extend(lease, lease->client,
                       BCON_NEW("_id", BCON_UTF8(lease->name), "format", BCON_INT32(RECORD_FORMAT),
                                "$expr", "{", "$lt", "[", "$expires", "$$NOW", "]", "}"),
                       BCON_NEW("holder", BCON_UTF8(holder), "fence", "{", "$max", "[", "{",
                                "$toLong", "$$NOW", "}", "{", "$add", "[", "$fence", BCON_INT32(1),
                                "]", "}", "]", "}"),
                       taken, fault);
    free(holder);
    lease->state.fence = (uint64_t)reply_number(&lease->client->reply, "value.fence");
    return done;
}

static bool read_record(struct lease *lease, bson_t **record, struct fault *fault)
{
    return client_find_one(lease->client, RECORDS_DB, checkpoints,
                           BCON_NEW("_id", BCON_UTF8(lease->name)), record, fault) &&
           (!*record || record_check_format(*record, checkpoints, fault));
}

static bool announce_wait(struct lease *lease, const struct listener *listener, struct fault *fault)
{
    bson_t *record = nullptr;
    bool done = read_record(lease, &record, fault);
    if (done && record)
        listener_notice(listener, NOTICE_INFO, "standing by: %s holds the lease of %s",
                        reply_text(record, "holder"), lease->name);
    bson_destroy(record);
    return done;
}

static bool take(struct lease *lease, const struct state_options *options, struct fault *fault)
{
    for (bool waited = false;; waited = true) {
        bool taken = false;
        if (!client_update(lease->client, RECORDS_DB, checkpoints,
                           BCON_NEW("_id", BCON_UTF8(lease->name)),
                           BCON_NEW("$setOnInsert", "{", "format", BCON_INT32(RECORD_FORMAT), "}"),
                           true, fault) ||
            !try_to_take(lease, &taken, fault))
            return false;
        if (taken && waited)
            listener_notice(options->listener, NOTICE_INFO, "took over the lease of %s",
                            lease->name);
        if (taken)
            return true;
        options->on_standby(options->context);
        if ((!waited && !announce_wait(lease, options->listener, fault)) ||
            !cancel_sleep(options->cancel, STANDBY_POLL_MS * MILLISECOND_US, fault))
            return false;
    }
}

static void lease_close(struct state *state)
{
    struct lease *lease = (struct lease *)state;
    cancel_trigger(lease->closing);
    if (lease->renewing) {
        pthread_join(lease->thread, nullptr);
        struct fault ignored; /* it runs out soon anyway */
        client_update(lease->renewer, RECORDS_DB, checkpoints, held_filter(lease),
                      BCON_NEW("$unset", "{", "expires", "", "holder", "", "}"), false, &ignored);
    }
    client_close(lease->client);
    client_close(lease->renewer);
    cancel_free(lease->closing);
    free(lease->name);
    free(lease->label);
    free(lease);
}

static struct state *lease_open(const struct state_options *options, struct fault *fault)
{
    struct lease *lease = memory_new(1, sizeof *lease);
    lease->state.type = &mongodb_state;
    lease->state.seat = "lease";
    lease->name = memory_text(options->name);
    lease->closing = cancel_new();
    lease->client = client_open(options->location, nullptr, CLIENT_NORMAL, fault);
    lease->renewer =
        lease->client ? client_open(options->location, nullptr, CLIENT_HASTY, fault) : nullptr;
    if (lease->renewer && take(lease, options, fault)) {
        lease->label = memory_format(RECORDS_DB ".%s of %s", checkpoints, lease->client->label);
        lease->state.label = lease->label;
        lease->renewing = pthread_create(&lease->thread, nullptr, renew, lease) == 0;
        if (lease->renewing)
            return &lease->state;
        fault_set(fault, FAULT_RETRY, nullptr, "cannot start a thread to renew the lease");
    }
    lease_close(&lease->state);
    return nullptr;
}

static bool lease_load(struct state *state, struct buffer *text, bool *found, struct fault *fault)
{
    bson_t *record = nullptr;
    bool done = read_record((struct lease *)state, &record, fault);
    *found = done && record && bson_has_field(record, "checkpoint");
    if (*found)
        buffer_add_text(text, reply_text(record, "checkpoint"));
    bson_destroy(record);
    return done;
}

static bool lease_save(struct state *state, struct bytes text, struct fault *fault)
{
    struct lease *lease = (struct lease *)state;
    if (text.size > CHECKPOINT_LIMIT_BYTES)
        return fault_set(fault, FAULT_CONFIG,
                         "split the tables among several forwards, or use a folder for --state",
                         "the checkpoint is over 15 MB, too large for %s", lease->label);
    char *checkpoint = memory_bytes(text);
    bool done = client_update(lease->client, RECORDS_DB, checkpoints, held_filter(lease),
                              BCON_NEW("$set", "{", "checkpoint", BCON_UTF8(checkpoint), "}"),
                              false, fault);
    free(checkpoint);
    return done && (reply_number(&lease->client->reply, "n") == 1 || lost(lease, fault));
}

static bool lease_check(struct state *state, struct fault *fault)
{
    struct lease *lease = (struct lease *)state;
    return clock_steady_us() < lease->trusted_until_us || lost(lease, fault);
}

const struct state_type mongodb_state = {
    .schemes = mongodb_schemes,
    .open = lease_open,
    .load = lease_load,
    .save = lease_save,
    .check = lease_check,
    .close = lease_close,
};
