#include "shared/base/map.h"

#include "shared/base/text.h"

struct sw_map_entry {
    const char *key;
    const void *value;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* This takes eight bytes at a time. sw_hash() takes one, and cannot change, since names that are
 * stored in the cluster hold its values. */
static uint64_t hash_of(const char *key)
{
    const size_t length = strlen(key);
    uint64_t hash = length, word;

    if (length < sizeof word)
        return sw_hash(key);
    for (size_t at = 0; at < length; at += sizeof word) {
        memcpy(&word, key + SW_MIN(at, length - sizeof word), sizeof word);
        hash = mix(hash, word);
    }
    return mix(hash, 0);
}

/* The capacity is a power of two. */
static struct sw_map_entry *probe(const struct sw_map *map, const char *key)
{
    size_t at = hash_of(key) & (map->capacity - 1);

    while (map->entries[at].key && !sw_streq(map->entries[at].key, key))
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

void *sw_map_get(const struct sw_map *map, const char *key)
{
    return map->count > 0 ? (void *)probe(map, key)->value : NULL;
}

void sw_map_reserve(struct sw_map *map, struct sw_arena *arena, size_t count)
{
    if (count * 2 <= map->capacity)
        return;

    const struct sw_map old = *map;
    map->capacity = SW_MAX(old.capacity, 8);
    while (map->capacity < count * 2)
        map->capacity *= 2;
    map->entries = SW_NEW(arena, struct sw_map_entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *probe(map, old.entries[i].key) = old.entries[i];
}

void sw_map_set(struct sw_map *map, struct sw_arena *arena, const char *key, const void *value)
{
    sw_map_reserve(map, arena, map->count + 1);

    struct sw_map_entry *entry = probe(map, key);
    if (!entry->key)
        map->count++;
    *entry = (struct sw_map_entry){key, value};
}

bool sw_map_add_key(struct sw_map *map, struct sw_arena *arena, const char *key)
{
    if (sw_map_get(map, key))
        return false;
    sw_map_set(map, arena, key, key);
    return true;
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
