#include "core/stream/block.h"

#include "core/base/memory.h"

/* The statement behind rows can be megabytes, and each block that has one of its rows keeps it. */
enum { ROW_SQL_LIMIT = 32 * 1024, HELD_TABLES = 64, ALIGNMENT = 8, CACHE_LINE = 64 };

static const char SQL_CUT[] = " ... (the rest is not kept)";

/* A struct transaction is mostly empty room for text, so only what follows its position is kept,
 * up to the end of the GTID. */
struct block_transaction {
    const char *file;
    uint64_t offset;
    size_t size;
    uint8_t rest[];
};

#define TRANSACTION_REST offsetof(struct transaction, end_offset)

/* What the changes of one event share. */
struct block_event {
    const struct block_event *previous_owner;
    const struct block_transaction *transaction;
    struct table *table;
    struct statement *statement;
    const char *db;
    const char *name;
    const uint8_t *before_present;
    const uint8_t *after_present;
    struct bytes sql;
    uint64_t offset;
    uint64_t first_row;
    enum change_op op;
    bool has_before;
    bool has_after;
    bool after_has_options;
    bool no_foreign_key_checks;
};

struct slot {
    const struct block_event *event;
    const uint8_t *images;
    uint32_t before_size;
    uint32_t after_size;
    uint32_t bytes;
    uint32_t row_in_event : 31;
    uint32_t last : 1;
};

/* Slots grow from the start and all else from the end. */
struct block {
    atomic_uint holders;
    size_t size;
    char apart_from_readers[CACHE_LINE];
    uint32_t count;
    uint8_t *heap;
    const struct block_event *event;
    /* Events that have a statement, or hold their table. Most share an earlier one's hold, since a
     * count that two cores keep changing is slow. */
    const struct block_event *owners;
    const struct table *held[HELD_TABLES];
    const uint8_t *next_image; /* where the same event's next row would be in the stream */
    struct slot slots[];
};

static size_t bitmap_size(const struct change *change)
{
    return change->table ? (change->table->column_count + 7) / 8 : 0;
}

static struct bytes sql_to_keep(const struct change *change)
{
    struct bytes sql = change->sql;
    if (change->table && sql.size > ROW_SQL_LIMIT + sizeof SQL_CUT)
        sql.size = ROW_SQL_LIMIT;
    return sql;
}

static size_t row_size(const struct change *change)
{
    return sizeof(struct slot) + change->before.encoded.size + change->after.encoded.size;
}

/* At most what add_event takes. */
static size_t event_size(const struct change *change)
{
    size_t names = change->table ? 0 : strlen(change->db) + strlen(change->name) + 2;
    return sizeof(struct block_event) + sizeof(struct block_transaction) +
           sizeof(struct transaction) + 2 * bitmap_size(change) + sql_to_keep(change).size +
           sizeof SQL_CUT + names + 2 * ALIGNMENT;
}

static void empty(struct block *block)
{
    for (const struct block_event *event = block->owners; event; event = event->previous_owner) {
        if (event->statement)
            statement_free(event->statement);
        table_release(event->table);
    }
    block->count = 0;
    block->heap = (uint8_t *)block + block->size;
    block->event = block->owners = nullptr;
    memset((void *)block->held, 0, sizeof block->held);
    block->next_image = nullptr;
}

struct block *block_new(size_t bytes, const struct change *first)
{
    size_t needed = sizeof(struct block) + (first ? row_size(first) + event_size(first) : 0);
    size_t size = needed > bytes / 2 ? bytes + needed : bytes;
    struct block *block = memory_resize(nullptr, size, 1);
    atomic_init(&block->holders, 1);
    block->size = size;
    block->owners = nullptr;
    empty(block);
    return block;
}

struct block *block_hold(struct block *block)
{
    block->holders++;
    return block;
}

void block_release(struct block *block)
{
    if (!block || --block->holders > 0)
        return;
    empty(block);
    free(block);
}

bool block_clear(struct block *block)
{
    if (block->holders > 1)
        return false;
    empty(block);
    return true;
}

static void *take_aligned(struct block *block, size_t size)
{
    block->heap -= size;
    block->heap -= (uintptr_t)block->heap % ALIGNMENT;
    return block->heap;
}

static const void *keep(struct block *block, const void *data, size_t size)
{
    if (!data)
        return nullptr;
    block->heap -= size;
    return memcpy(block->heap, data, size);
}

static const char *keep_text(struct block *block, const char *text)
{
    return keep(block, text, strlen(text) + 1);
}

static const struct block_transaction *keep_transaction(struct block *block,
                                                        const struct transaction *transaction)
{
    const struct block_transaction *last = block->event ? block->event->transaction : nullptr;
    bool same_file = last && strcmp(last->file, transaction->start.file) == 0;
    if (same_file && last->offset == transaction->start.offset)
        return last;

    const char *file = same_file ? last->file : keep_text(block, transaction->start.file);
    size_t size =
        offsetof(struct transaction, gtid) + strlen(transaction->gtid) + 1 - TRANSACTION_REST;
    struct block_transaction *kept = take_aligned(block, sizeof *kept + size);
    kept->file = file;
    kept->offset = transaction->start.offset;
    kept->size = size;
    memcpy(kept->rest, (const uint8_t *)transaction + TRANSACTION_REST, size);
    return kept;
}

static struct bytes keep_sql(struct block *block, const struct change *change)
{
    struct bytes sql = sql_to_keep(change);
    if (sql.size == 0)
        return bytes_of(nullptr, 0);
    size_t cut = sql.size < change->sql.size ? strlen(SQL_CUT) : 0;
    struct bytes last = block->event ? block->event->sql : bytes_of(nullptr, 0);
    if (last.size == sql.size + cut && bytes_equal(bytes_of(last.data, sql.size), sql))
        return last;
    keep(block, SQL_CUT, cut);
    return bytes_of(keep(block, sql.data, sql.size), sql.size + cut);
}

static void add_event(struct block *block, const struct change *change)
{
    struct table *table = change->table;
    struct block_event *event = take_aligned(block, sizeof *event);
    *event = (struct block_event){
        .previous_owner = block->owners,
        .table = table,
        .statement = change->statement ? statement_copy(change->statement) : nullptr,
        .offset = change->event_offset,
        .first_row = change->row,
        .op = change->op,
        .has_before = change->before.encoded.data != nullptr,
        .has_after = change->after.encoded.data != nullptr,
        .after_has_options = change->after.has_options,
        .no_foreign_key_checks = change->no_foreign_key_checks,
    };
    event->transaction = keep_transaction(block, change->transaction);
    event->db = table ? table->db : keep_text(block, change->db);
    event->name = table ? table->name : keep_text(block, change->name);
    event->before_present = keep(block, change->before.present, bitmap_size(change));
    event->after_present = keep(block, change->after.present, bitmap_size(change));
    event->sql = keep_sql(block, change);
    block->event = event;

    const struct table **held = &block->held[(uintptr_t)table / CACHE_LINE % HELD_TABLES];
    if (!table || *held != table) {
        *held = table_hold(table);
        block->owners = event;
    }
}

/* The events of a compressed transaction share one offset, so that alone does not tell. */
static bool continues_event(const struct block *block, const struct change *change)
{
    const struct block_event *event = block->event;
    const uint8_t *image =
        change->before.encoded.data ? change->before.encoded.data : change->after.encoded.data;
    return image && image == block->next_image && event->table == change->table &&
           event->offset == change->event_offset && event->op == change->op &&
           change->row > event->first_row;
}

bool block_add(struct block *block, const struct change *change)
{
    bool continues = continues_event(block, change);
    if (block_room(block) < row_size(change) + (continues ? 0 : event_size(change)))
        return false;
    if (!continues)
        add_event(block, change);

    struct bytes before = change->before.encoded;
    struct bytes after = change->after.encoded;
    keep(block, after.data, after.size);
    keep(block, before.data, before.size);
    block->next_image = after.data    ? after.data + after.size
                        : before.data ? before.data + before.size
                                      : nullptr;
    block->slots[block->count++] = (struct slot){
        .event = block->event,
        .images = block->heap,
        .before_size = (uint32_t)before.size,
        .after_size = (uint32_t)after.size,
        .bytes = (uint32_t)change->bytes,
        .row_in_event = (change->row - block->event->first_row) & INT32_MAX,
        .last = change->last,
    };
    return true;
}

static void read_event(const struct block_event *event, struct kept_change *kept)
{
    const struct block_transaction *transaction = event->transaction;
    if (!kept->event || kept->event->transaction != transaction) {
        memcpy(kept->transaction.start.file, transaction->file, strlen(transaction->file) + 1);
        kept->transaction.start.offset = transaction->offset;
        memcpy((uint8_t *)&kept->transaction + TRANSACTION_REST, transaction->rest,
               transaction->size);
    }
    kept->event = event;
    kept->change = (struct change){
        .op = event->op,
        .transaction = &kept->transaction,
        .db = event->db,
        .name = event->name,
        .table = event->table ? table_settled(event->table) : nullptr,
        .before = { .present = event->before_present },
        .after = { .present = event->after_present, .has_options = event->after_has_options },
        .statement = event->statement,
        .sql = event->sql,
        .event_offset = event->offset,
        .no_foreign_key_checks = event->no_foreign_key_checks,
    };
}

const struct change *block_read(const struct block *block, uint32_t slot, struct kept_change *kept)
{
    const struct slot *stored = &block->slots[slot];
    const struct block_event *event = stored->event;
    if (kept->event != event)
        read_event(event, kept);

    struct change *change = &kept->change;
    if (event->has_before)
        change->before.encoded = bytes_of(stored->images, stored->before_size);
    if (event->has_after)
        change->after.encoded = bytes_of(stored->images + stored->before_size, stored->after_size);
    change->row = event->first_row + stored->row_in_event;
    change->bytes = stored->bytes;
    change->last = stored->last;
    return change;
}

size_t block_size(const struct block *block)
{
    return block->size;
}

size_t block_slot_limit(const struct block *block)
{
    return block->size / sizeof(struct slot);
}

uint32_t block_count(const struct block *block)
{
    return block->count;
}

size_t block_room(const struct block *block)
{
    return (size_t)(block->heap - (const uint8_t *)&block->slots[block->count]);
}

struct change_id change_id_of(const struct change *change)
{
    return (struct change_id){ change->transaction->start, change->row };
}

int change_id_compare(const struct change *change, const struct change_id *id)
{
    int order = position_compare(&change->transaction->start, &id->start);
    return order != 0 ? order : (change->row > id->row) - (change->row < id->row);
}
