#include "core/stream/mapped_tables.h"

#include "core/base/memory.h"
#include "core/binlog/table_map.h"

enum { BINDING_LIMIT = 65536 };

struct table_binding {
    uint64_t id;
    struct mapped_table *mapped;
};

static void retire(struct mapped_table *mapped)
{
    if (!mapped || !mapped->table)
        return;
    table_settled(mapped->table)->retired = true;
    mapped->table->retired = true;
    table_release(mapped->table);
    mapped->table = nullptr;
}

static void free_mapped(void *entry)
{
    struct mapped_table *mapped = entry;
    retire(mapped);
    if (mapped)
        buffer_release(&mapped->map);
    free(mapped);
}

bool mapped_tables_bind(struct mapped_tables *tables, const struct event *event,
                        struct fault *fault)
{
    struct cursor in = cursor_over(event->body);
    uint64_t id = cursor_uint(&in, 6);
    cursor_skip(&in, 2);
    struct bytes map = bytes_of(in.next, in.left);
    /* The key is the map's start, with both names. */
    for (int name = 0; name < 2; name++)
        table_map_take_name(&in);
    if (in.overrun || tables->binding_count == BINDING_LIMIT)
        return event_damaged(fault, "table map");
    struct bytes key = bytes_of(map.data, map.size - in.left);
    struct mapped_table *mapped = map_get(&tables->by_name, key);
    if (!mapped)
        map_put(&tables->by_name, key, mapped = memory_new(1, sizeof *mapped));
    if (!bytes_equal(buffer_bytes(&mapped->map), map)) {
        retire(mapped);
        mapped->map.size = 0;
        buffer_add_bytes(&mapped->map, map);
    }
    mapped->offset = event->offset;
    if (tables->binding_count == tables->binding_capacity) {
        tables->binding_capacity = tables->binding_capacity * 2 + 1;
        tables->bindings =
            memory_resize(tables->bindings, tables->binding_capacity, sizeof *tables->bindings);
    }
    tables->bindings[tables->binding_count++] = (struct table_binding){ id, mapped };
    return true;
}

struct mapped_table *mapped_tables_find(const struct mapped_tables *tables, uint64_t id)
{
    for (size_t i = tables->binding_count; i-- > 0;)
        if (tables->bindings[i].id == id)
            return tables->bindings[i].mapped;
    return nullptr;
}

void mapped_tables_end_statement(struct mapped_tables *tables)
{
    tables->binding_count = 0;
}

static void forget(struct mapped_tables *tables, const char *db, const char *name)
{
    struct buffer key = {};
    table_map_add_name(&key, bytes_of_text(db));
    table_map_add_name(&key, bytes_of_text(name));
    free_mapped(map_remove(&tables->by_name, buffer_bytes(&key)));
    buffer_release(&key);
}

/* A foreign key follows its parent's name, and those of the parent's columns. */
static void retire_children(struct mapped_tables *tables)
{
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&tables->by_name, &place));) {
        struct mapped_table *mapped = entry->value;
        if (mapped->table && table_settled(mapped->table)->foreign_key_count)
            retire(mapped);
    }
}

void mapped_tables_follow(struct mapped_tables *tables, const struct statement *statement)
{
    if (statement->kind != STATEMENT_DDL)
        return;
    mapped_tables_end_statement(tables);
    bool all = !statement->effects_complete;
    bool parents = false;
    for (size_t i = 0; i < statement->effect_count; i++) {
        const struct effect *effect = &statement->effects[i];
        all = all || effect->kind == EFFECT_DROP_DATABASE;
        parents = parents || effect->kind == EFFECT_RENAME || effect->kind == EFFECT_ALTER;
        if (effect->kind != EFFECT_MENTION)
            forget(tables, effect->db, effect->name);
        if (effect->kind == EFFECT_RENAME)
            forget(tables, effect->new_db, effect->new_name);
    }
    if (all)
        map_release(&tables->by_name, free_mapped);
    else if (parents)
        retire_children(tables);
}

void mapped_tables_release(struct mapped_tables *tables)
{
    map_release(&tables->by_name, free_mapped);
    free(tables->bindings);
    *tables = (struct mapped_tables){};
}
