#include "core/base/map.h"

#include <xxhash.h>

#include "core/base/memory.h"

enum { FIRST_SLOT_COUNT = 16 };

/* The slot that holds the key, or the empty one where it belongs. */
static struct map_entry *find_slot(const struct map *map, struct bytes key, uint64_t hash)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct map_entry *slot = &map->slots[i];
        if (!slot->value || (slot->hash == hash && bytes_equal(slot->key, key)))
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->slot_count = old.slot_count ? old.slot_count * 2 : FIRST_SLOT_COUNT;
    map->slots = memory_new(map->slot_count, sizeof *map->slots);
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&old, &place));)
        *find_slot(map, entry->key, entry->hash) = *entry;
    free(old.slots);
}

void *map_get(const struct map *map, struct bytes key)
{
    return map->count ? find_slot(map, key, XXH3_64bits(key.data, key.size))->value : nullptr;
}

void *map_put(struct map *map, struct bytes key, void *value)
{
    if (map->count * 3 >= map->slot_count * 2)
        grow(map);
    uint64_t hash = XXH3_64bits(key.data, key.size);
    struct map_entry *slot = find_slot(map, key, hash);
    void *former = slot->value;
    if (!former) {
        slot->key = bytes_of(memory_bytes(key), key.size);
        slot->hash = hash;
        map->count++;
    }
    slot->value = value;
    return former;
}

void *map_remove(struct map *map, struct bytes key)
{
    if (map->count == 0)
        return nullptr;
    struct map_entry *slot = find_slot(map, key, XXH3_64bits(key.data, key.size));
    void *former = slot->value;
    if (!former)
        return nullptr;
    free((void *)slot->key.data);
    map->count--;
    /* Later entries of the same run move back, so that no search stops at the gap. */
    size_t mask = map->slot_count - 1;
    size_t gap = (size_t)(slot - map->slots);
    for (size_t i = (gap + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - map->slots[i].hash) & mask) >= ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    }
    map->slots[gap] = (struct map_entry){};
    return former;
}

struct map_entry *map_next(const struct map *map, size_t *place)
{
    while (*place < map->slot_count) {
        struct map_entry *slot = &map->slots[(*place)++];
        if (slot->value)
            return slot;
    }
    return nullptr;
}

void map_release(struct map *map, void (*free_value)(void *value))
{
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(map, &place));) {
        free((void *)entry->key.data);
        if (free_value)
            free_value(entry->value);
    }
    free(map->slots);
    *map = (struct map){};
}
