#include "sinks/files/publisher.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"

enum { STATE_VERSION = 1, SERIES_DIGITS_IN_NAME = 8 };

/* The fence keeps a process that has lost its lease from touching its successor's drafts. */
static char *path_of_draft(const struct publisher *publisher, uint64_t fence, uint64_t batch,
                           size_t number)
{
    return memory_format("%s/.%" PRIu64 "-%" PRIu64 "-%zu.tmp", publisher->staging, fence, batch,
                         number);
}

char *publisher_draft_path(const struct publisher *publisher, size_t number)
{
    return path_of_draft(publisher, publisher->options->fence, publisher->batch + 1, number);
}

bool publisher_append(struct publisher *publisher, struct store_draft *draft, struct bytes bytes,
                      struct fault *fault)
{
    for (size_t i = 0; i < publisher->store_count; i++) {
        struct store *store = publisher->stores[i];
        if ((!publisher->has_staging &&
             !store->type->make_folder(store, publisher->staging, fault)) ||
            !store->type->append(store, draft, bytes, fault))
            return false;
    }
    publisher->has_staging = true;
    draft->size += bytes.size;
    return true;
}

bool publisher_seal(struct publisher *publisher, const struct store_draft *draft,
                    struct fault *fault)
{
    for (size_t i = 0; i < publisher->store_count; i++) {
        struct store *store = publisher->stores[i];
        if (!cancel_check(publisher->options->cancel, fault) ||
            !store->type->seal(store, draft, fault))
            return false;
    }
    return true;
}

static bool sync_folder(struct store *store, const char *path, struct fault *fault)
{
    return !store->type->sync_folder || store->type->sync_folder(store, path, fault);
}

bool publisher_end_batch(struct publisher *publisher, json_t *folders, int64_t time_us,
                         const char *suffix, struct fault *fault)
{
    publisher->folders = folders;
    publisher->fence = publisher->options->fence;
    publisher->batch++;
    /* Names must sort in log order even where commit times do not. */
    if (time_us > publisher->batch_us)
        publisher->batch_us = time_us;
    struct moment time = moment_from_epoch_us(publisher->batch_us);
    publisher->file_name =
        memory_format("%04d%02d%02dT%02d%02d%02dZ-%010" PRIu64 "-%.*s%s", time.year, time.month,
                      time.day, time.hour, time.minute, time.second, publisher->batch,
                      SERIES_DIGITS_IN_NAME, publisher->options->series, suffix);
    for (size_t i = 0; i < publisher->store_count; i++) {
        struct store *store = publisher->stores[i];
        if (!sync_folder(store, publisher->staging, fault))
            return false;
    }
    return true;
}

bool publisher_owns_name(const char *name)
{
    return fnmatch("[0-9]*T*[0-9]Z-[0-9]*[0-9]-????????.*", name, 0) == 0;
}

json_t *publisher_state(const struct publisher *publisher)
{
    return json_pack("{si sI sI sI sO* ss*}", "version", STATE_VERSION, "batch",
                     (json_int_t)publisher->batch, "time_us", (json_int_t)publisher->batch_us,
                     "fence", (json_int_t)publisher->fence, "folders", publisher->folders, "name",
                     publisher->file_name);
}

static const char *folder_at(const struct publisher *publisher, size_t number)
{
    const char *folder = json_string_value(json_array_get(publisher->folders, number));
    return folder ? folder : "";
}

static bool publish_in(struct publisher *publisher, struct store *store, struct fault *fault)
{
    size_t count = json_array_size(publisher->folders);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        char *draft = path_of_draft(publisher, publisher->fence, publisher->batch, i);
        char *path = memory_format("%s/%s", folder_at(publisher, i), publisher->file_name);
        ok = cancel_check(publisher->options->cancel, fault) &&
             store->type->publish(store, draft, folder_at(publisher, i), path, fault);
        free(draft);
        free(path);
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = sync_folder(store, folder_at(publisher, i), fault);
    return ok;
}

static void forget_batch(struct publisher *publisher)
{
    json_decref(publisher->folders);
    free(publisher->file_name);
    publisher->folders = nullptr;
    publisher->file_name = nullptr;
    publisher->has_staging = false;
}

static bool finish_batch(struct publisher *publisher, bool discard_others, struct fault *fault)
{
    for (size_t i = 0; i < publisher->store_count; i++) {
        struct store *store = publisher->stores[i];
        if (!publish_in(publisher, store, fault) ||
            (discard_others && !store->type->remove_drafts(store, publisher->staging,
                                                           publisher->options->fence, fault)))
            return false;
        store->type->remove_folder(store, publisher->staging);
    }
    forget_batch(publisher);
    return true;
}

bool publisher_publish(struct publisher *publisher, struct fault *fault)
{
    return !publisher->folders || finish_batch(publisher, false, fault);
}

static bool read_state(struct publisher *publisher, json_t *state, struct fault *fault)
{
    int version = 0;
    json_int_t batch = 0;
    json_int_t time_us = 0;
    json_int_t fence = 0;
    json_t *folders = nullptr;
    const char *name = nullptr;
    if (json_unpack(state, "{si sI sI sI s?o s?s}", "version", &version, "batch", &batch, "time_us",
                    &time_us, "fence", &fence, "folders", &folders, "name", &name) != 0 ||
        version != STATE_VERSION || (folders && !name))
        return fault_set(fault, FAULT_CONFIG, "use another --name, or start again with --restart",
                         "the checkpoint is not one that this version keeps for files");
    publisher->batch = (uint64_t)batch;
    publisher->batch_us = time_us;
    publisher->fence = (uint64_t)fence;
    publisher->folders = json_incref(folders);
    publisher->file_name = memory_text(name);
    return true;
}

bool publisher_start(struct publisher *publisher, const struct sink_options *options,
                     struct fault *fault)
{
    publisher->options = options;
    publisher->staging = memory_format("/.rowtap-%s", options->series);
    if (options->saved && !read_state(publisher, options->saved, fault))
        return false;
    if (!finish_batch(publisher, true, fault))
        return false;
    /* A place that cannot be written should be told of now, and not with the first file. */
    for (size_t i = 0; i < publisher->store_count; i++) {
        struct store *store = publisher->stores[i];
        if (!store->type->make_folder(store, publisher->staging, fault))
            return false;
        store->type->remove_folder(store, publisher->staging);
    }
    return true;
}

void publisher_release(struct publisher *publisher)
{
    for (size_t i = 0; i < publisher->store_count; i++)
        publisher->stores[i]->type->close(publisher->stores[i]);
    forget_batch(publisher);
    free(publisher->staging);
}
