#include "sinks/mongodb/mongodb.h"

#include "core/base/memory.h"
#include "sinks/mongodb/change_log.h"
#include "sinks/mongodb/databases.h"
#include "sinks/mongodb/fence.h"
#include "sinks/mongodb/sessions.h"

static void mongodb_close(struct sink *sink)
{
    struct destination *destination = destination_of(sink);
    change_log_free(destination->log);
    databases_free(destination->databases);
    free(destination->fence);
    encoder_release(&destination->encoder);
    destination_disconnect(destination);
    free(destination);
}

static struct sink *mongodb_open(const struct sink_options *options, struct fault *fault)
{
    struct destination *destination = memory_new(1, sizeof *destination);
    destination->sink.type = &mongodb_sink;
    destination->options = options;
    if (destination_connect(destination, fault))
        return &destination->sink;
    mongodb_close(&destination->sink);
    return nullptr;
}

static bool mongodb_take_over(struct sink *sink, struct fault *fault)
{
    struct destination *destination = destination_of(sink);
    return fence_check_turn(destination, fault) && sessions_take_over(destination, fault) &&
           fence_raise(destination, fault) &&
           (!destination->options->as_log || change_log_open(destination, fault));
}

static bool mongodb_probe(const struct sink_options *options, struct fault *fault)
{
    struct client *client =
        client_open(options->url, sink_setting(options, "to-ca", nullptr), CLIENT_NORMAL, fault);
    if (!client)
        return false;
    /* Unlike a ping, this needs the login to work. */
    bool answers =
        client_read(client, "admin",
                    BCON_NEW("listDatabases", BCON_INT32(1), "nameOnly", BCON_BOOL(true)), fault);
    client_close(client);
    return answers;
}

static bool mongodb_flush(struct sink *sink, json_t **state, struct fault *fault)
{
    struct destination *destination = destination_of(sink);
    return (!destination->log || change_log_flush(destination->log, state, fault)) &&
           destination_flush(destination, fault) && fence_check_doubts(destination, fault);
}

static bool mongodb_heartbeat(struct sink *sink, json_t *report, struct fault *fault)
{
    struct destination *destination = destination_of(sink);
    return destination_report(destination, record_from_json(report), fault) &&
           fence_check_doubts(destination, fault);
}

const char *const mongodb_schemes[] = { "mongodb", "mongodb+srv", nullptr };

const struct sink_type mongodb_sink = {
    .schemes = mongodb_schemes,
    .open = mongodb_open,
    .take_over = mongodb_take_over,
    .preview = mongodb_preview,
    .probe = mongodb_probe,
    .flush = mongodb_flush,
    .heartbeat = mongodb_heartbeat,
    .close = mongodb_close,
    .log = &mongodb_log,
    .mirror = &mongodb_mirror,
};
