#include "sinks/files/batch.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

static constexpr int64_t DAY_US = 86400 * SECOND_US;

enum { WRITE_BYTES = 256 << 10, HELD_LIMIT_BYTES = 16 << 20 };

struct draft {
    struct store_draft stored; /* has a path and a number once something is stored */
    struct buffer unstored;
    struct formatter *own_formatter;
    struct draft *next_in_transaction;
    bool in_transaction;
    uint64_t rows;
};

static void free_draft(void *entry)
{
    struct draft *draft = entry;
    if (draft->own_formatter)
        draft->own_formatter->format->close(draft->own_formatter);
    free(draft->stored.path);
    buffer_release(&draft->unstored);
    free(draft);
}

static struct draft *find_draft(struct file_batch *batch, const struct row *row,
                                struct fault *fault)
{
    int64_t time_us = row->change->transaction->commit_us;
    batch->folder.size = 0;
    layout_add_folder(batch->layout, &(struct template_values){ row->db, row->name, time_us },
                      &batch->folder);
    struct bytes folder = bytes_of_text(buffer_text(&batch->folder));
    struct draft *draft = map_get(&batch->drafts, folder);
    if (draft)
        return draft;
    if (batch->drafts.count == 0)
        batch->first_us = time_us;
    draft = memory_new(1, sizeof *draft);
    map_put(&batch->drafts, folder, draft);
    if (!batch->formatter->format->commit)
        return draft;
    draft->own_formatter = sink_open_formatter(batch->publisher->options, fault);
    return draft->own_formatter ? draft : nullptr;
}

static struct draft *draft_of(struct file_batch *batch, const struct row *row, struct fault *fault)
{
    if (!row->table)
        return find_draft(batch, row, fault);
    int64_t day = row->change->transaction->commit_us / DAY_US;
    if (day != batch->cached_day)
        table_cache_release(&batch->tables);
    batch->cached_day = day;
    struct draft *draft = table_cache_get(&batch->tables, row->table);
    if (!draft && (draft = find_draft(batch, row, fault)))
        table_cache_put(&batch->tables, row->table, draft);
    return draft;
}

/* All but the last `kept` bytes. */
static bool store(struct file_batch *batch, struct draft *draft, size_t kept, struct fault *fault)
{
    if (draft->unstored.size == 0)
        return true;
    if (!draft->stored.path) {
        draft->stored.number = batch->numbered++;
        draft->stored.path = publisher_draft_path(batch->publisher, draft->stored.number);
    }
    size_t capacity = draft->unstored.capacity;
    bool given = scribe_give(batch->scribe, &draft->stored, &draft->unstored, kept, fault);
    batch->held_bytes += draft->unstored.capacity - capacity;
    return given;
}

static bool store_all(struct file_batch *batch, struct fault *fault)
{
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&batch->drafts, &place));) {
        struct draft *draft = entry->value;
        if (!store(batch, draft, 0, fault))
            return false;
        buffer_release(&draft->unstored);
    }
    batch->held_bytes = 0;
    return true;
}

bool file_batch_write(struct file_batch *batch, const struct row *row, struct fault *fault)
{
    struct draft *draft = draft_of(batch, row, fault);
    if (!draft)
        return false;
    struct formatter *formatter = draft->own_formatter ? draft->own_formatter : batch->formatter;
    if (draft->own_formatter && !draft->in_transaction) {
        draft->in_transaction = true;
        draft->next_in_transaction = batch->in_transaction;
        batch->in_transaction = draft;
    }
    const struct buffer before = draft->unstored;
    if (!formatter->format->write(formatter, row, &draft->unstored, fault))
        return false;
    batch->held_bytes += draft->unstored.capacity - before.capacity;
    draft->rows += draft->unstored.size > before.size;
    if (draft->rows > batch->most_rows)
        batch->most_rows = draft->rows;
    if (batch->held_bytes > HELD_LIMIT_BYTES)
        return store_all(batch, fault);
    /* Writes of whole, aligned blocks cost the kernel a fifth less. */
    size_t size = draft->unstored.size;
    return size < WRITE_BYTES || store(batch, draft, size % WRITE_BYTES, fault);
}

void file_batch_commit(struct file_batch *batch)
{
    for (struct draft *draft = batch->in_transaction; draft; draft = draft->next_in_transaction) {
        size_t capacity = draft->unstored.capacity;
        draft->own_formatter->format->commit(draft->own_formatter, &draft->unstored);
        batch->held_bytes += draft->unstored.capacity - capacity;
        draft->in_transaction = false;
    }
    batch->in_transaction = nullptr;
}

static bool seal_all(struct file_batch *batch, struct fault *fault)
{
    json_t *folders = json_array();
    while (json_array_size(folders) < batch->numbered)
        json_array_append_new(folders, json_null());
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&batch->drafts, &place));) {
        const struct draft *draft = entry->value;
        if (!draft->stored.path)
            continue;
        json_array_set_new(folders, draft->stored.number,
                           json_string_nocheck((const char *)entry->key.data));
        if (!publisher_seal(batch->publisher, &draft->stored, fault)) {
            json_decref(folders);
            return false;
        }
    }
    const char *kind = batch->formatter->format->suffix;
    char *suffix =
        memory_format(".%s%s", kind ? kind : "json", compressor_suffix(batch->compressor));
    bool ended = publisher_end_batch(batch->publisher, folders, batch->first_us, suffix, fault);
    free(suffix);
    return ended;
}

bool file_batch_end(struct file_batch *batch, struct fault *fault)
{
    file_batch_commit(batch);
    bool ended = store_all(batch, fault) && scribe_finish(batch->scribe, fault) &&
                 (batch->numbered == 0 || seal_all(batch, fault));
    file_batch_release(batch);
    return ended;
}

void file_batch_release(struct file_batch *batch)
{
    table_cache_release(&batch->tables);
    map_release(&batch->drafts, free_draft);
    buffer_release(&batch->folder);
    batch->in_transaction = nullptr;
    batch->numbered = 0;
    batch->most_rows = 0;
}
