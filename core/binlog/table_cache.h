/* Work that depends only on the table, kept by one consumer on one thread. The cache holds its
 * tables, and forgets retired ones as it grows. Zero it and set `free_entry`. */
#pragma once

#include "core/base/map.h"
#include "core/binlog/table.h"

struct table_cache {
    void (*free_entry)(void *entry); /* may be NULL */
    struct map entries;
    size_t count_after_sweep;
    const struct table *last_table;
    void *last_entry;
};

void *table_cache_find(struct table_cache *cache, const struct table *table);
/* The table must be new to the cache. Entries of other, retired, tables may be freed. */
void table_cache_put(struct table_cache *cache, struct table *table, void *entry);
/* Leaves it empty and usable. */
void table_cache_release(struct table_cache *cache);

/* NULL when the table has no entry yet. */
static inline void *table_cache_get(struct table_cache *cache, const struct table *table)
{
    return table == cache->last_table ? cache->last_entry : table_cache_find(cache, table);
}
