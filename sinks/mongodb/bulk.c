#include "sinks/mongodb/bulk.h"

#include <pthread.h>
#include <sys/param.h>

#include "core/base/memory.h"
#include "sinks/mongodb/fence.h"

enum {
    BULK_BYTES = 6 << 20,
    COMMAND_BYTES = 1 << 20,
    COMMAND_ITEMS = 4000,
    SHARE_ITEMS = 500, /* fewer are not worth a thread */
    SERVER_LIMIT_BYTES = 16 << 20,
};

struct item {
    enum action action; /* ACTION_NONE once it is done with */
    int code;           /* of its refusal in this round, or 0 */
    size_t offset;
    size_t size;
    const void *tag;
    char *reason;
};

/* One connection's share of the items. */
struct share {
    struct bulk *bulk;
    struct client *client;
    struct item *items;
    size_t count;
    enum action first_action;
    enum action last_action;
    struct buffer command;
    struct item *sent[COMMAND_ITEMS];
    size_t sent_count;
    pthread_t thread;
    bool threaded;
    bool done;
    struct fault fault;
};

static struct item *items_of(const struct bulk *bulk, size_t *count)
{
    *count = bulk->items.size / sizeof(struct item);
    return (struct item *)(void *)bulk->items.data;
}

static struct bytes document_of(const struct bulk *bulk, const struct item *item)
{
    return bytes_of(bulk->documents.data + item->offset, item->size);
}

static struct bytes id_of(struct bytes document)
{
    bson_iter_t first;
    bool found =
        bson_iter_init_from_data(&first, document.data, document.size) && bson_iter_next(&first);
    return found ? encoded_element(&first) : bytes_of(nullptr, 0);
}

static void add_statement(struct buffer *out, enum action action, uint32_t index,
                          struct bytes document)
{
    if (action == ACTION_DELETE) {
        struct bytes id = id_of(document);
        encode_item(out, (bson_type_t)id.data[0], index);
        buffer_add_bytes(out, bytes_after(id, 1 + sizeof "_id"));
        return;
    }
    encode_item(out, BSON_TYPE_DOCUMENT, index);
    if (action == ACTION_INSERT) {
        buffer_add_bytes(out, document);
        return;
    }
    size_t statement = encode_open(out);
    if (action == ACTION_REPLACE) {
        size_t filter = encode_open_named(out, "q");
        buffer_add_bytes(out, id_of(document));
        encode_close(out, filter);
        encode_bool_field(out, "upsert", true);
    } else {
        encode_int64_field(out, "limit", 1);
    }
    encode_named(out, BSON_TYPE_DOCUMENT, action == ACTION_REPLACE ? "u" : "q");
    buffer_add_bytes(out, document);
    encode_close(out, statement);
}

static void add_statements(struct share *share, enum action action, const char *name)
{
    encode_named(&share->command, BSON_TYPE_ARRAY, name);
    size_t array = encode_open(&share->command);
    for (uint32_t i = 0; i < share->sent_count; i++)
        add_statement(&share->command, action, i, document_of(share->bulk, share->sent[i]));
    encode_close(&share->command, array);
}

/* One statement with a list of ids costs the server far less than a statement for each. */
static void add_delete_by_ids(struct share *share)
{
    struct buffer *out = &share->command;
    encode_named(out, BSON_TYPE_ARRAY, "deletes");
    size_t array = encode_open(out);
    size_t statement = encode_open_named(out, "0");
    size_t filter = encode_open_named(out, "q");
    size_t condition = encode_open_named(out, "_id");
    add_statements(share, ACTION_DELETE, "$in");
    encode_close(out, condition);
    encode_close(out, filter);
    encode_int64_field(out, "limit", 0);
    encode_close(out, statement);
    encode_close(out, array);
}

static void build_command(struct share *share, enum action action)
{
    static const char *const verbs[] = { "delete", "delete", "insert", "update" };
    static const char *const lists[] = { "deletes", "deletes", "documents", "updates" };
    share->command.size = 0;
    encode_open(&share->command);
    encode_text_field(&share->command, verbs[action], bytes_of_text(share->bulk->collection));
    encode_bool_field(&share->command, "ordered", false);
    if (action == ACTION_DELETE)
        add_delete_by_ids(share);
    else
        add_statements(share, action, lists[action]);
}

static bool note_error(struct share *share, enum action action, const bson_t *error)
{
    size_t index = (size_t)reply_number(error, "index");
    if (reply_number(error, "code") == CODE_DUPLICATE_KEY && action == ACTION_INSERT &&
        index < share->sent_count) {
        share->sent[index]->action = ACTION_REPLACE;
        return true;
    }
    client_write_error(share->client, error, &share->fault);
    if (share->fault.kind == FAULT_REJECTED && action < ACTION_INSERT)
        share->fault.kind = FAULT_CONFIG;
    if (share->fault.kind != FAULT_REJECTED || index >= share->sent_count)
        return false;
    struct item *item = share->sent[index];
    item->action = ACTION_REPLACE;
    item->code = share->client->code;
    free(item->reason);
    item->reason = memory_text(share->fault.message);
    return true;
}

/* A transaction cannot land late, as its commit is sent only after its answer. It also makes many
 * replacements cheaper. What fails in one is sent plainly, unless this sets `*written`. */
static bool try_transaction(struct share *share, bool *written)
{
    struct client *client = share->client;
    if (!client_begin(client, false, &share->fault))
        return false;
    bool answered = client_write_encoded(client, share->bulk->db, &share->command, &share->fault);
    if (answered && !bson_has_field(&client->reply, "writeErrors"))
        answered = *written = client_commit(client, &share->fault);
    else if (answered || client->code)
        client_abort(client);
    if (!answered && !client->code)
        return false;
    share->fault = (struct fault){};
    return true;
}

static bool write_command(struct share *share, enum action action, bool *undone)
{
    struct destination *destination = share->bulk->destination;
    const char *db = share->bulk->db;
    build_command(share, action);
    if (destination->fence)
        return fence_write(destination, db, &share->command, undone, &share->fault);
    bool is_plain = action == ACTION_INSERT && share->bulk->plain_inserts;
    if (destination->replicated && share->client->session && !is_plain) {
        bool written = false;
        if (!try_transaction(share, &written))
            return false;
        if (written)
            return true;
        build_command(share, action);
    }
    return client_write_encoded(share->client, db, &share->command, &share->fault);
}

/* Sends `sent`. Sets `*undone` if those of them that were not refused must be sent again. */
static bool send_command(struct share *share, enum action action, bool *undone)
{
    struct destination *destination = share->bulk->destination;
    bool on_own_thread = share->client == destination->client;
    if (!cancel_check(destination->options->cancel, &share->fault) ||
        (on_own_thread && !sink_keep_alive(destination->options, &share->fault)) ||
        !write_command(share, action, undone) ||
        !destination_check_reply(destination, &share->client->reply, &share->fault))
        return false;
    for (size_t i = 0; i < share->sent_count; i++)
        share->sent[i]->action = *undone ? ACTION_REPLACE : ACTION_NONE;
    bson_t errors;
    bson_t error;
    bson_iter_t next;
    if (!reply_document(&share->client->reply, "writeErrors", &errors))
        return true;
    for (bson_iter_init(&next, &errors); bson_iter_next(&next) && reply_view(&next, &error);) {
        if (!note_error(share, action, &error))
            return false;
    }
    return true;
}

static bool send_action(struct share *share, enum action action)
{
    for (size_t next = 0; next < share->count;) {
        size_t first = next;
        size_t bytes = 0;
        for (share->sent_count = 0; next < share->count && share->sent_count < COMMAND_ITEMS;
             next++) {
            struct item *item = &share->items[next];
            if (item->action != action || item->code)
                continue;
            bytes += item->size;
            if (share->sent_count && bytes > COMMAND_BYTES)
                break;
            share->sent[share->sent_count++] = item;
        }
        bool undone = false;
        if (share->sent_count && !send_command(share, action, &undone))
            return false;
        if (undone)
            next = first;
    }
    return true;
}

static void *run_share(void *argument)
{
    struct share *share = argument;
    share->done = true;
    for (enum action action = share->first_action; share->done && action <= share->last_action;
         action++)
        share->done = send_action(share, action);
    buffer_release(&share->command);
    return nullptr;
}

/* Sends the items that have one of those actions. */
static bool send_round(struct bulk *bulk, enum action first, enum action last, struct fault *fault)
{
    size_t count;
    struct item *items = items_of(bulk, &count);
    size_t due = 0;
    for (size_t i = 0; i < count; i++)
        due += items[i].action >= first && items[i].action <= last && !items[i].code;
    if (!due)
        return true;
    /* Two deletes of "any one copy" at once could choose the same. */
    bool alone = bulk->destination->fence || first == ACTION_DELETE_ONE;
    size_t share_count = alone ? 1 : MIN(CONNECTION_COUNT, due / SHARE_ITEMS + 1);
    struct share *shares = memory_new(share_count, sizeof *shares);
    for (size_t i = 0; i < share_count; i++) {
        struct share *share = &shares[i];
        size_t start = count * i / share_count;
        share->bulk = bulk;
        share->client = bulk->destination->clients[i];
        share->items = items + start;
        share->count = count * (i + 1) / share_count - start;
        share->first_action = first;
        share->last_action = last;
        share->threaded = i > 0 && pthread_create(&share->thread, nullptr, run_share, share) == 0;
    }
    bool done = true;
    for (size_t i = 0; i < share_count; i++) {
        if (shares[i].threaded)
            pthread_join(shares[i].thread, nullptr);
        else
            run_share(&shares[i]);
        if (done && !shares[i].done)
            *fault = shares[i].fault;
        done &= shares[i].done;
    }
    free(shares);
    return done;
}

/* Gives each item that ran into a unique index that action to try. Returns their number. */
static size_t retry_conflicts(struct bulk *bulk, enum action action)
{
    size_t count;
    struct item *items = items_of(bulk, &count);
    size_t conflicts = 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i].code == CODE_DUPLICATE_KEY) {
            items[i].code = 0;
            items[i].action = action;
            conflicts++;
        }
    }
    return conflicts;
}

/* Rows that passed a unique value among themselves conflict with each other's old documents. */
static bool untangle_conflicts(struct bulk *bulk, struct fault *fault)
{
    if (!retry_conflicts(bulk, ACTION_REPLACE))
        return true;
    if (!send_round(bulk, ACTION_REPLACE, ACTION_REPLACE, fault))
        return false;
    struct bulk olds = { .destination = bulk->destination,
                         .db = bulk->db,
                         .collection = bulk->collection };
    size_t count;
    struct item *items = items_of(bulk, &count);
    for (size_t i = 0; i < count; i++) {
        struct item old = { .action = ACTION_DELETE,
                            .offset = items[i].offset,
                            .size = items[i].size };
        if (items[i].code == CODE_DUPLICATE_KEY)
            buffer_add(&olds.items, &old, sizeof old);
    }
    olds.documents = bulk->documents;
    bool done = olds.items.size < 2 * sizeof(struct item) ||
                (send_round(&olds, ACTION_DELETE, ACTION_DELETE, fault) &&
                 retry_conflicts(bulk, ACTION_REPLACE) &&
                 send_round(bulk, ACTION_REPLACE, ACTION_REPLACE, fault));
    buffer_release(&olds.items);
    return done;
}

static bool reject(struct bulk *bulk, const void *tag, struct bytes document, const char *reason,
                   struct fault *fault)
{
    if (bulk->reject)
        return bulk->reject(bulk->context, tag, document, reason, fault);
    return fault_set(fault, FAULT_CONFIG, "change the collection's index or validator", "%s.%s: %s",
                     bulk->db, bulk->collection, reason);
}

static bool send_rounds(struct bulk *bulk, struct fault *fault)
{
    return send_round(bulk, ACTION_DELETE, ACTION_DELETE, fault) &&
           send_round(bulk, ACTION_DELETE_ONE, ACTION_DELETE_ONE, fault) &&
           send_round(bulk, ACTION_INSERT, ACTION_REPLACE, fault);
}

static size_t held_bytes(const struct bulk *bulk)
{
    return bulk->taken_bytes + bulk->items.size;
}

/* Leaves only the conflicts, unless this is the `last` send: an item that is yet to come may free
 * the unique value that one of them needs. */
static bool reject_refused(struct bulk *bulk, bool last, struct fault *fault)
{
    size_t count;
    struct item *items = items_of(bulk, &count);
    size_t kept = 0;
    size_t offset = 0;
    bool done = true;
    for (size_t i = 0; i < count; i++) {
        struct item item = items[i];
        if (last || item.code != CODE_DUPLICATE_KEY) {
            done = done && (!item.code ||
                            reject(bulk, item.tag, document_of(bulk, &item), item.reason, fault));
            free(item.reason);
            continue;
        }
        memmove(bulk->documents.data + offset, bulk->documents.data + item.offset, item.size);
        item.offset = offset;
        offset += item.size;
        items[kept++] = item;
    }
    bulk->items.size = kept * sizeof *items;
    bulk->documents.size = bulk->taken_bytes = offset;
    bulk->refused_bytes = held_bytes(bulk);
    return done;
}

bool bulk_send(struct bulk *bulk, struct fault *fault)
{
    return send_rounds(bulk, fault) && untangle_conflicts(bulk, fault) &&
           reject_refused(bulk, true, fault);
}

bool bulk_add(struct bulk *bulk, enum action action, const void *tag, struct fault *fault)
{
    struct item item = { .action = action,
                         .offset = bulk->taken_bytes,
                         .size = bulk->documents.size - bulk->taken_bytes,
                         .tag = tag };
    if (item.size > SERVER_LIMIT_BYTES) {
        bulk->documents.size = item.offset;
        return reject(bulk, tag, document_of(bulk, &item), "the document is over 16 MB", fault);
    }
    bulk->taken_bytes = bulk->documents.size;
    buffer_add(&bulk->items, &item, sizeof item);
    return held_bytes(bulk) - bulk->refused_bytes < BULK_BYTES ||
           (send_rounds(bulk, fault) && reject_refused(bulk, false, fault));
}

bool bulk_delete(struct bulk *bulk, struct bytes id, struct fault *fault)
{
    size_t start = encode_open(&bulk->documents);
    buffer_add_bytes(&bulk->documents, id);
    encode_close(&bulk->documents, start);
    return bulk_add(bulk, ACTION_DELETE, nullptr, fault);
}

void bulk_release(struct bulk *bulk)
{
    size_t count;
    struct item *items = items_of(bulk, &count);
    for (size_t i = 0; i < count; i++)
        free(items[i].reason);
    buffer_release(&bulk->documents);
    buffer_release(&bulk->items);
}
