#include "sinks/mongodb/mongodb.h"

#include "sinks/mongodb/fence.h"
#include "sinks/mongodb/gridfs.h"
#include "sinks/mongodb/rows.h"
#include "sinks/mongodb/shortcuts.h"
#include "sinks/mongodb/staging.h"

/* Ends each call that writes to a home. */
static bool conclude(struct home *home, bool done)
{
    if (!done)
        fence_confess(home->destination, home->record);
    return done;
}

static bool mirror_inspect(struct sink *sink, struct target *target, struct holding *holding,
                           struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && home_inspect(home, holding, fault);
}

static bool mirror_prepare(struct sink *sink, struct target *target, struct table *,
                           struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    if (!home || home->claimed)
        return home != nullptr;
    /* A mark that is left from a collection that was dropped says nothing of this one. */
    return home_update_record(home, BCON_NEW("$unset", "{", "mark", "", "uuids", "", "}"), fault) &&
           home_create(home, home->collection, nullptr, fault) &&
           home_claim(home, home, home->collection, fault);
}

static bool mirror_mark(struct sink *sink, struct target *const *targets, size_t count,
                        json_t *mark, struct fault *fault)
{
    struct buffer list = {};
    encode_open(&list);
    bool done = true;
    for (uint32_t i = 0; done && i < count; i++) {
        struct home *home = home_of(sink, targets[i], fault);
        done = home != nullptr;
        encode_item(&list, BSON_TYPE_UTF8, i);
        encode_string(&list, bytes_of_text(home ? home->record : ""));
    }
    encode_close(&list, 0);
    bson_t records;
    bson_init_static(&records, list.data, list.size);
    bson_t *fields = record_from_json(mark);
    done = done && client_write(destination_of(sink)->client, RECORDS_DB,
                                BCON_NEW("update", HOME_RECORDS, "updates", "[", "{", "q", "{",
                                         "_id", "{", "$in", BCON_ARRAY(&records), "}", "}", "u",
                                         "{", "$set", "{", "mark", BCON_DOCUMENT(fields), "}", "}",
                                         "multi", BCON_BOOL(true), "}", "]"),
                                fault);
    bson_destroy(fields);
    buffer_release(&list);
    return done;
}

static bool mirror_write(struct sink *sink, struct target *target, const struct write *writes,
                         size_t count, uint64_t, struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && conclude(home, rows_write(home, writes, count, fault));
}

/* Swapping in an empty collection is far quicker than deleting, and keeps the indexes too. */
static bool remove_rows(struct home *home, struct fault *fault)
{
    bool has_rows;
    if (!home_has_match(home, home->db, home->collection, home_filter(home), &has_rows, fault))
        return false;
    if (has_rows && !home->source && !home->destination->sharded)
        return staging_begin(home, fault) && staging_publish(home, fault);
    return !has_rows || client_delete(home->destination->patient, home->db, home->collection,
                                      home_filter(home), fault);
}

static bool clear_home(struct home *home, bool drop, struct fault *fault)
{
    if (!staging_discard(home, fault))
        return false;
    if (drop && !home->source)
        return home_drop(home, home->collection, fault) && home_delete_record(home, fault);
    /* The record of a merged source stays, as it may be all that makes the collection rowtap's. */
    return remove_rows(home, fault) && (!drop || home_unmark(home, fault));
}

static bool mirror_clear(struct sink *sink, struct target *target, bool drop, uint64_t,
                         struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && conclude(home, clear_home(home, drop, fault) && gridfs_tidy(home, fault));
}

static bool mirror_stage(struct sink *sink, struct target *target, struct table *,
                         struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && conclude(home, staging_begin(home, fault));
}

static bool mirror_publish(struct sink *sink, struct target *target, struct table *, uint64_t,
                           struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && conclude(home, staging_publish(home, fault));
}

static bool mirror_rename(struct sink *sink, struct target *from, struct target *to, bool *done,
                          struct fault *fault)
{
    struct home *old_home = home_of(sink, from, fault);
    struct home *new_home = old_home ? home_of(sink, to, fault) : nullptr;
    if (!new_home)
        return false;
    if (shortcut_rename(old_home, new_home, done, fault))
        return true;
    conclude(old_home, false);
    return conclude(new_home, false);
}

static bool mirror_reshape(struct sink *sink, struct target *target, const struct reshape *reshape,
                           bool *done, struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && conclude(home, shortcut_reshape(home, reshape, done, fault));
}

static bool mirror_unlink(struct sink *sink, struct target *target, const struct unlink *unlink,
                          uint64_t, struct fault *fault)
{
    struct home *home = home_of(sink, target, fault);
    return home && conclude(home, shortcut_unlink(home, unlink, fault));
}

const struct sink_mirror mongodb_mirror = {
    .inspect = mirror_inspect,
    .prepare = mirror_prepare,
    .mark = mirror_mark,
    .write = mirror_write,
    .clear = mirror_clear,
    .stage = mirror_stage,
    .publish = mirror_publish,
    .forget = home_forget,
    .fold_bytes = 40 << 20,
    .patches = true,
    .rename = mirror_rename,
    .reshape = mirror_reshape,
    .unlink = mirror_unlink,
    .reader = &mongodb_reader,
};
