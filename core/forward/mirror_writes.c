#include <sys/param.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/forward/cascade.h"

enum { QUEUE_LIMIT_BYTES = 8 << 20, LARGE_ROW_BYTES = 2 << 20 };

/* Versions keep up with the clock, so that they pass those of a write that is still on its way. */
uint64_t mirror_next_version(struct mirror *mirror)
{
    uint64_t now_us = (uint64_t)clock_wall_us();
    mirror->version = MAX(now_us, mirror->version + MIRROR_VERSION_STEP);
    return mirror->version;
}

void mirror_enqueue(struct mirror *mirror, struct mirrored *table, size_t bytes)
{
    mirror->queued_bytes += bytes;
    mirror->queued_large_row |= bytes >= LARGE_ROW_BYTES;
    if (table->queued)
        return;
    table->queued = true;
    mirror->queue =
        memory_resize(mirror->queue, mirror->queue_count + 1, sizeof(struct mirrored *));
    mirror->queue[mirror->queue_count++] = table;
}

static void release_fetches(struct fetches *fetches)
{
    table_release(fetches->table);
    buffer_release(&fetches->keys);
    arena_release(&fetches->arena);
    fetches->table = nullptr;
}

void mirror_discard_writes(struct mirrored *table)
{
    batch_release(&table->batch);
    release_fetches(&table->fetches);
    orphans_release(table);
}

static void note_reached(struct mirror *mirror, struct mirrored *table)
{
    struct position reached = session_reached(mirror->base.session);
    if (position_compare(&reached, &mirror->newest) > 0)
        mirror->newest = reached;
    table->needs_mark |= !table->target.staged;
    mirror->base.session->changed = true;
}

static bool prepare_shaped(struct mirror *mirror, struct mirrored *table, struct table *shaped,
                           struct fault *fault)
{
    int64_t shape = table_shape(shaped);
    if (!mirror_claim(mirror, table, fault))
        return false;
    if (table->target.staged || table->prepared_shape == shape)
        return true;
    if (!mirror->calls->prepare(mirror->sink, &table->target, shaped, fault))
        return false;
    table->prepared_shape = shape;
    table->foreign = false;
    note_reached(mirror, table);
    return true;
}

bool mirror_prepare(struct mirror *mirror, struct mirrored *table, struct table *definition,
                    struct fault *fault)
{
    struct table *shaped = rules_shape_table(mirror->base.session->rules, definition, fault);
    table->prepared_shape = 0;
    table->shape = table_shape(definition);
    table->keyed = shaped && mirror_has_key(shaped);
    return shaped && prepare_shaped(mirror, table, shaped, fault);
}

static bool write_batch(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    struct batch *batch = &table->batch;
    batch_seal(batch);
    bool ok = true;
    if (batch->count) {
        ok = prepare_shaped(mirror, table, batch->table, fault) &&
             mirror->calls->write(mirror->sink, &table->target, batch->writes, batch->count,
                                  mirror_next_version(mirror), fault);
        table->bare &= table->target.staged;
        note_reached(mirror, table);
    }
    batch_release(batch);
    return ok;
}

struct fetching {
    struct mirror *mirror;
    struct mirrored *table;
};

static bool take_fetched(void *context, const struct row *row, struct fault *fault)
{
    const struct fetching *fetching = context;
    struct batch *batch = &fetching->table->batch;
    if (batch->table && (batch->table != row->table || batch_bytes(batch) > QUEUE_LIMIT_BYTES) &&
        !write_batch(fetching->mirror, fetching->table, fault))
        return false;
    batch_fold(batch, WRITE_REPLACE, row->table, row->after, &row->change->transaction->start);
    return true;
}

static bool fetch_rows(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    struct fetches fetches = table->fetches;
    if (!fetches.table)
        return true;
    table->fetches = (struct fetches){};
    struct fetching fetching = { mirror, table };
    enum sweep_result result =
        copier_fetch(&mirror->copier, fetches.table, (const struct value *)fetches.keys.data,
                     fetches.keys.size / sizeof(struct value) / fetches.table->key_count,
                     &(struct row_taker){ .take = take_fetched, .context = &fetching }, fault);
    release_fetches(&fetches);
    if (result == SWEEP_CHANGED)
        mirror_mark_waiting(mirror, table, "it changed before a row logged in part could be read");
    return result != SWEEP_FAILED && mirror_unsettle(mirror, table, fault);
}

static bool send_orphans(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    if (!table->orphans)
        return true;
    table->needs_mark |= table->prepared_shape && !table->target.staged;
    return mirror_claim(mirror, table, fault) && orphans_send(mirror, table, fault);
}

bool mirror_send(struct mirror *mirror, bool all, struct fault *fault)
{
    size_t kept = 0;
    for (size_t i = 0; i < mirror->queue_count; i++) {
        struct mirrored *table = mirror->queue[i];
        if (!fetch_rows(mirror, table, fault) || !write_batch(mirror, table, fault) ||
            ((all || orphans_are_many(table)) && !send_orphans(mirror, table, fault)))
            return false;
        table->queued = table->orphans != nullptr;
        if (table->queued)
            mirror->queue[kept++] = table;
    }
    mirror->queue_count = kept;
    mirror->queued_bytes = 0;
    mirror->queued_large_row = false;
    return true;
}

/* A copy has nothing to fold, and a large row needs the memory for its own sake. */
static bool send_if_full(struct mirror *mirror, struct fault *fault)
{
    size_t limit = mirror->copier.busy || mirror->queued_large_row ? 0 : mirror->calls->fold_bytes;
    return mirror->queued_bytes < MAX(limit, QUEUE_LIMIT_BYTES) ||
           mirror_send(mirror, false, fault);
}

bool mirror_queue(struct mirror *mirror, struct mirrored *table, enum write_kind kind,
                  const struct row *row, const struct value *values, struct fault *fault)
{
    struct batch *batch = &table->batch;
    if (batch->table && batch->table != row->table && !mirror_send(mirror, false, fault))
        return false;
    if (table->phase == PHASE_WAITING)
        return true;
    size_t before = batch_bytes(batch);
    const struct position *at = &row->change->transaction->start;
    if (row->op == OP_SNAPSHOT && kind == WRITE_INSERT)
        batch_append(batch, row->table, values, at);
    else
        batch_fold(batch, kind, row->table, values, at);
    mirror_enqueue(mirror, table, batch_bytes(batch) - before);
    return send_if_full(mirror, fault);
}

bool mirror_queue_fetch(struct mirror *mirror, struct mirrored *table, const struct row *row,
                        struct fault *fault)
{
    struct fetches *fetches = &table->fetches;
    if (fetches->table && fetches->table != row->table && !mirror_send(mirror, false, fault))
        return false;
    if (table->phase == PHASE_WAITING)
        return true;
    if (!fetches->table)
        fetches->table = table_hold(row->table);
    size_t before = fetches->keys.size + fetches->arena.held_bytes;
    for (size_t i = 0; i < row->table->key_count; i++) {
        struct value value = value_copy(row_value(row, row->table->key[i]), &fetches->arena);
        buffer_add(&fetches->keys, &value, sizeof value);
    }
    mirror_enqueue(mirror, table, fetches->keys.size + fetches->arena.held_bytes - before);
    return send_if_full(mirror, fault);
}

static bool remove_rows(struct mirror *mirror, struct mirrored *table, bool drop,
                        struct fault *fault)
{
    mirror_discard_writes(table);
    table->target.staged = false;
    if (!mirror->calls->clear(mirror->sink, &table->target, drop, mirror_next_version(mirror),
                              fault))
        return false;
    table->bare = true;
    table->has_staging = table->foreign = false;
    return true;
}

bool mirror_clear(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    mirror_discard_writes(table);
    if (!mirror_claim(mirror, table, fault))
        return false;
    if (table->prepared_shape)
        note_reached(mirror, table);
    return (table->bare && !table->has_staging) || remove_rows(mirror, table, false, fault);
}

bool mirror_drop(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    mirror_discard_writes(table);
    if (!mirror_inspect(mirror, table, fault))
        return false;
    bool is_anothers = table->foreign && !mirror->base.session->options->adopt;
    if (!is_anothers && !remove_rows(mirror, table, true, fault))
        return false;
    mirror_mark_exact(mirror, table, 0);
    table->gone = true;
    table->marked = table->needs_mark = false;
    table->prepared_shape = 0;
    return true;
}
