#include "core/binlog/table_cache.h"

enum { SWEEP_SLACK = 64 };

static struct bytes key_of(const uintptr_t *address)
{
    return bytes_of(address, sizeof *address);
}

void *table_cache_find(struct table_cache *cache, const struct table *table)
{
    uintptr_t address = (uintptr_t)table;
    void *entry = map_get(&cache->entries, key_of(&address));
    if (entry) {
        cache->last_table = table;
        cache->last_entry = entry;
    }
    return entry;
}

static void sweep(struct table_cache *cache, bool keep_current)
{
    struct map kept = {};
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&cache->entries, &place));) {
        struct table *table = nullptr;
        memcpy(&table, entry->key.data, entry->key.size);
        if (keep_current && !table->retired) {
            map_put(&kept, entry->key, entry->value);
            continue;
        }
        if (cache->free_entry)
            cache->free_entry(entry->value);
        table_release(table);
    }
    map_release(&cache->entries, nullptr);
    cache->entries = kept;
    cache->count_after_sweep = kept.count;
    cache->last_table = nullptr;
    cache->last_entry = nullptr;
}

void table_cache_put(struct table_cache *cache, struct table *table, void *entry)
{
    if (cache->entries.count > cache->count_after_sweep * 2 + SWEEP_SLACK)
        sweep(cache, true);
    uintptr_t address = (uintptr_t)table_hold(table);
    map_put(&cache->entries, key_of(&address), entry);
}

void table_cache_release(struct table_cache *cache)
{
    sweep(cache, false);
}
