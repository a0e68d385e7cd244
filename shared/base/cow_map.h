/* cow_map.h: a copy-on-write index from text to objects (refcount.h). A key may repeat.
 *
 * A map is itself an object, and NULL is an empty one. Changing a shared map leaves the other
 * holders' version as it was, and copies only a small part of it. */
#pragma once

#include "shared/base/refcount.h"
#include "shared/base/text.h"

struct sw_cow_map;

/* Takes a reference to `object`, which must keep `key` alive. */
void sw_cow_map_add(struct sw_cow_map **map, const char *key, const void *object);
void sw_cow_map_remove(struct sw_cow_map **map, const char *key, const void *object);

/* Returns a borrowed object that is stored under `key`, or NULL. */
const void *sw_cow_map_get(const struct sw_cow_map *map, const char *key);

/* Adds to `keys` every key whose objects differ between two versions of a map. It takes no time for
 * the parts that they still share. The keys are borrowed, and may repeat. */
void sw_cow_map_add_changed_keys(const struct sw_cow_map *a, const struct sw_cow_map *b,
                                 sw_texts *keys, struct sw_arena *arena);

struct sw_cow_map_cursor {
    const struct sw_cow_map *map;
    const char *key; /* NULL visits every object */
    uint64_t hash;
    size_t shard, index;
};

struct sw_cow_map_cursor sw_cow_map_cursor(const struct sw_cow_map *map, const char *key);
const void *sw_cow_map_next(struct sw_cow_map_cursor *cursor);

static inline bool sw_cow_map_is_empty(const struct sw_cow_map *map)
{
    struct sw_cow_map_cursor cursor = sw_cow_map_cursor(map, NULL);

    return !sw_cow_map_next(&cursor);
}

/* Both assign each object in turn to the caller's pointer `item`, in no useful order. */
#define SW_COW_MATCHES(item, map, key) \
    for (struct sw_cow_map_cursor item##_cursor = sw_cow_map_cursor(map, key); \
         ((item) = sw_cow_map_next(&item##_cursor));)
#define SW_COW_EACH(item, map) SW_COW_MATCHES (item, map, NULL)
