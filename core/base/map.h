/* A hash table from bytes to pointers. It copies keys and does not own values, which are never
 * NULL. Zeroed, it is empty and ready. */
#pragma once

#include "core/base/bytes.h"

struct map_entry {
    struct bytes key; /* with a NUL after it */
    void *value;
    uint64_t hash;
};

struct map {
    struct map_entry *slots;
    size_t slot_count;
    size_t count;
};

void *map_get(const struct map *map, struct bytes key);
/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, struct bytes key, void *value);
void *map_remove(struct map *map, struct bytes key);
/* Visits each entry, in no order: start with *place = 0. Do not add or remove meanwhile. */
struct map_entry *map_next(const struct map *map, size_t *place);
/* Leaves it empty and usable. `free_value` may be NULL. */
void map_release(struct map *map, void (*free_value)(void *value));
