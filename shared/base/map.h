/* map.h: a scratch index from text to any pointer, in an arena. A zeroed map is empty. */
#pragma once

#include "shared/base/arena.h"

struct sw_map {
    struct sw_map_entry *entries;
    size_t count, capacity;
};

/* Returns NULL if the key is absent. */
void *sw_map_get(const struct sw_map *map, const char *key);

/* Adds or replaces. `key` is not copied. */
void sw_map_set(struct sw_map *map, struct sw_arena *arena, const char *key, const void *value);

/* Makes room for `count` keys in all. A map that grows leaves its smaller tables in the arena. */
void sw_map_reserve(struct sw_map *map, struct sw_arena *arena, size_t count);

/* For a map that serves as a set. Returns whether the key is new. It is not copied. */
bool sw_map_add_key(struct sw_map *map, struct sw_arena *arena, const char *key);

/* Visits the keys in no useful order. `*cursor` starts at 0. Returns NULL after the last. */
const char *sw_map_next_key(const struct sw_map *map, size_t *cursor);
