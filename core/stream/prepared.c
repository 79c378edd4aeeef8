#include "core/stream/prepared.h"

#include "core/base/memory.h"
#include "core/stream/late_renames.h"

enum { MEMORY_BYTES = 8 * 1024 * 1024 };

static void free_group(void *group)
{
    if (group)
        group_release(group);
    free(group);
}

bool prepared_keep(struct prepared *prepared, struct group *group, struct fault *fault)
{
    if (prepared->memory_bytes + group->held.tail.capacity > MEMORY_BYTES &&
        !spill_page_out(&group->held, fault))
        return false;
    struct group *kept = memory_new(1, sizeof *kept);
    prepared_take(prepared, group, kept);
    group_release(kept);
    expander_release(&group->expander);
    *kept = *group;
    *group = (struct group){ .transaction = kept->transaction, .gtid = kept->gtid };
    prepared->memory_bytes += kept->held.tail.capacity;
    map_put(&prepared->groups, buffer_bytes(&kept->xa_name), kept);
    return true;
}

bool prepared_take(struct prepared *prepared, const struct group *outcome, struct group *rows)
{
    struct group *kept = map_remove(&prepared->groups, buffer_bytes(&outcome->xa_name));
    if (!kept)
        return false;
    prepared->memory_bytes -= kept->held.tail.capacity;
    group_release(rows);
    *rows = *kept;
    free(kept);
    return true;
}

/* Keeps the last group of that name in the file: a name may be used again once it has ended. */
static bool search_file(struct log *log, size_t file, const struct group *outcome,
                        struct group *rows, bool *found, struct fault *fault)
{
    struct position head = position_at(log->files[file].name, POSITION_FIRST_OFFSET);
    struct position end = position_at(head.file, log->files[file].size);
    if (position_compare(&outcome->transaction.start, &end) < 0)
        end = outcome->transaction.start;
    struct reader *reader = reader_open(log, &head, READER_TO_END, fault);
    struct group group = {};
    enum group_result result = reader ? GROUP_BETWEEN : GROUP_FAILED;
    while (result != GROUP_FAILED && result != GROUP_END &&
           position_compare(&reader->position, &end) < 0) {
        result = group_read(&group, reader, nullptr, fault);
        if (result == GROUP_COMPLETE && position_compare(&group.transaction.start, &end) < 0 &&
            bytes_equal(buffer_bytes(&group.xa_name), buffer_bytes(&outcome->xa_name))) {
            struct group older = *rows;
            *rows = group;
            group = older;
            *found = true;
        }
    }
    group_release(&group);
    reader_close(reader);
    return result != GROUP_FAILED;
}

bool prepared_look_back(struct log *log, const struct group *outcome, struct group *rows,
                        bool *found, struct fault *fault)
{
    *found = false;
    if (log->is_pipe)
        return true;
    if (log->server && !log_refresh(log, fault))
        return false;
    for (long file = log_find_file(log, outcome->transaction.start.file); file >= 0; file--) {
        if (!search_file(log, (size_t)file, outcome, rows, found, fault))
            return false;
        if (*found || log_has_gap_before(log, (size_t)file))
            break;
    }
    *found = *found && rows->outcome == GROUP_PREPARED;
    return !*found || late_renames_find(rows, log, &outcome->transaction.start, fault);
}

void prepared_follow(struct prepared *prepared, const struct statement *statement)
{
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&prepared->groups, &place));)
        late_renames_add(entry->value, statement->effects, statement->effect_count);
}

void prepared_release(struct prepared *prepared)
{
    map_release(&prepared->groups, free_group);
    prepared->memory_bytes = 0;
}
