#include "sinks/canal/canal.h"

#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/forward/sink_log.h"
#include "sinks/canal/packer.h"
#include "sinks/canal/port.h"

static constexpr int64_t ROOM_WAIT_US = 100 * MILLISECOND_US;

enum {
    USUAL_PORT = 11111,
    USUAL_BUFFER_BYTES = 16 << 20,
    OFFER_BYTES = 256 << 10, /* a smaller transaction is offered in one piece */
};

struct canal {
    struct sink base;
    const struct sink_options *options;
    struct url url;
    struct listen_address address;
    struct outlet outlet;
    struct packer packer;
};

static bool read_name(struct canal *canal, struct fault *fault)
{
    struct url *url = &canal->url;
    const char *name = url->path + (*url->path == '/');
    size_t size = strlen(name);
    size -= size > 0 && name[size - 1] == '/';
    canal->outlet.name = (const char *)arena_copy(&url->arena, bytes_of(name, size)).data;
    return (size > 0 && url->host_count <= 1 && url->parameter_count == 0) ||
           fault_set(fault, FAULT_USAGE, "write canal://127.0.0.1:11111/DESTINATION",
                     "a canal:// URL has one address, a destination and no parameters");
}

static bool read_account(struct canal *canal, struct fault *fault)
{
    const struct url *url = &canal->url;
    struct account *account = &canal->outlet.account;
    account->user = url->user && *url->user ? url->user : nullptr;
    const char *hash = sink_setting(canal->options, "canal-password-hash", nullptr);
    if (url->password && *url->password) {
        account_set_password(account, url->password);
        return !hash || fault_set(fault, FAULT_USAGE, "give only one",
                                  "there is both a password in --to and --canal-password-hash");
    }
    if (hash)
        return account_set_hash(account, hash) ||
               fault_set(fault, FAULT_USAGE, "give the value of canal.passwd",
                         "--canal-password-hash is not 40 hex digits");
    return !account->user ||
           fault_set(fault, FAULT_USAGE, "write canal://USER:PASSWORD@HOST, or leave the user out",
                     "--to has a user but no password");
}

static bool read_address(struct canal *canal, struct fault *fault)
{
    struct url_host host = canal->url.host_count ? canal->url.hosts[0] : (struct url_host){ "", 0 };
    if (!*host.name)
        host.name = canal->outlet.account.has_password ? "0.0.0.0" : "127.0.0.1";
    return listen_address_resolve(host.name, host.port ? host.port : USUAL_PORT, &canal->address,
                                  fault);
}

static bool read_settings(struct canal *canal, struct fault *fault)
{
    const struct sink_options *options = canal->options;
    if (strcasecmp(sink_setting(options, "format", "canal"), "canal") != 0)
        return fault_set(fault, FAULT_USAGE, "leave --format out",
                         "Canal's protocol has a format of its own");
    struct queue *queue = &canal->outlet.queue;
    const char *measure = sink_setting(options, "canal-batch", "kib");
    queue->counts_entries = strcasecmp(measure, "entries") == 0;
    if (!queue->counts_entries && strcasecmp(measure, "kib") != 0)
        return fault_set(fault, FAULT_USAGE, "give kib or entries",
                         "--canal-batch cannot be \"%s\"", measure);
    queue->ddl_alone = sink_setting(options, "canal-ddl-alone", nullptr) != nullptr;
    uint64_t capacity = USUAL_BUFFER_BYTES;
    bool ok =
        sink_setting_number(options, "canal-buffer", 1, CANAL_MOST_BUFFER_BYTES, &capacity, fault);
    queue->capacity_bytes = capacity;
    return ok;
}

static void canal_close(struct sink *sink)
{
    struct canal *canal = (struct canal *)sink;
    if (canal->outlet.port)
        port_detach(&canal->outlet);
    if (canal->outlet.queue.readers)
        queue_release(&canal->outlet.queue);
    subscription_release(&canal->outlet.subscription);
    packer_release(&canal->packer);
    url_release(&canal->url);
    free(canal);
}

static struct canal *configure(const struct sink_options *options, struct fault *fault)
{
    struct canal *canal = memory_new(1, sizeof *canal);
    canal->base.type = &canal_sink;
    canal->options = canal->outlet.options = options;
    packer_init(&canal->packer, options);
    if (url_parse(options->url, &canal->url, fault) && read_name(canal, fault) &&
        read_account(canal, fault) && read_settings(canal, fault) && read_address(canal, fault) &&
        subscription_open(&canal->outlet.subscription, options, fault))
        return canal;
    canal_close(&canal->base);
    return nullptr;
}

static struct sink *canal_open(const struct sink_options *options, struct fault *fault)
{
    struct canal *canal = configure(options, fault);
    if (!canal)
        return nullptr;
    struct outlet *outlet = &canal->outlet;
    outlet->queue.readers = options->readers;
    queue_init(&outlet->queue);
    options->readers->subscriptions = subscription_count(&outlet->subscription);
    options->readers->served = true;
    if (!port_attach(outlet, &canal->address, fault)) {
        canal_close(&canal->base);
        return nullptr;
    }
    listener_notice(options->listener, NOTICE_INFO, "serving %s to Canal's clients on %s%s",
                    outlet->name, canal->address.text,
                    outlet->account.has_password ? "" : ", with no password");
    return &canal->base;
}

static bool canal_probe(const struct sink_options *options, struct fault *fault)
{
    struct canal *canal = configure(options, fault);
    if (!canal)
        return false;
    bool ok = port_probe(&canal->address, fault);
    canal_close(&canal->base);
    return ok;
}

static void offer(struct canal *canal)
{
    if (queue_add(&canal->outlet.queue, &canal->packer.made))
        port_wake(&canal->outlet);
}

static bool canal_write(struct sink *sink, const struct row *row, uint64_t serial,
                        struct fault *fault)
{
    struct canal *canal = (struct canal *)sink;
    if (!packer_add(&canal->packer, row, serial, fault))
        return false;
    if (canal->packer.made.bytes >= OFFER_BYTES)
        offer(canal);
    return true;
}

static bool canal_commit(struct sink *sink, const struct transaction *, struct fault *)
{
    struct canal *canal = (struct canal *)sink;
    packer_commit(&canal->packer);
    offer(canal);
    return true;
}

static bool canal_idle(struct sink *sink, struct fault *)
{
    struct canal *canal = (struct canal *)sink;
    subscription_tell(&canal->outlet.subscription, canal->options);
    return true;
}

static bool canal_flush(struct sink *sink, json_t **state, struct fault *fault)
{
    *state = subscription_save(&((struct canal *)sink)->outlet.subscription);
    return canal_idle(sink, fault);
}

static uint64_t canal_acknowledged(struct sink *sink)
{
    return ((struct canal *)sink)->outlet.queue.acknowledged;
}

static bool canal_has_room(struct sink *sink)
{
    return queue_wait_for_room(&((struct canal *)sink)->outlet.queue, ROOM_WAIT_US);
}

const struct sink_type canal_sink = {
    .schemes = (const char *const[]){ "canal", nullptr },
    .listens = true,
    .open = canal_open,
    .probe = canal_probe,
    .flush = canal_flush,
    .close = canal_close,
    .log = &(const struct sink_log){ .write = canal_write,
                                     .commit = canal_commit,
                                     .idle = canal_idle,
                                     .acknowledged = canal_acknowledged,
                                     .has_room = canal_has_room },
};
