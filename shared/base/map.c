#include "shared/base/map.h"

#include "shared/base/text.h"

struct sw_map_entry {
    const char *key;
    const void *value;
};

/* The capacity is a power of two. */
static struct sw_map_entry *probe(const struct sw_map *map, const char *key)
{
    size_t at = sw_hash(key) & (map->capacity - 1);

    while (map->entries[at].key && !sw_streq(map->entries[at].key, key))
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

void *sw_map_get(const struct sw_map *map, const char *key)
{
    return map->count > 0 ? (void *)probe(map, key)->value : NULL;
}

void sw_map_set(struct sw_map *map, struct sw_arena *arena, const char *key, const void *value)
{
    if (map->count * 2 >= map->capacity) {
        const struct sw_map old = *map;

        map->capacity = SW_MAX(old.capacity * 2, 8);
        map->entries = SW_NEW(arena, struct sw_map_entry, map->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].key)
                *probe(map, old.entries[i].key) = old.entries[i];
    }

    struct sw_map_entry *entry = probe(map, key);
    if (!entry->key)
        map->count++;
    *entry = (struct sw_map_entry){key, value};
}

const char *sw_map_next_key(const struct sw_map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        const char *key = map->entries[(*cursor)++].key;

        if (key)
            return key;
    }
    return NULL;
}
