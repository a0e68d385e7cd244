#include "shared/base/cow_map.h"

#include <stdlib.h>
#include <string.h>

#include "shared/base/alloc.h"

/* A change copies the root and one shard. This number balances the two for 150,000 pods. */
enum {
    SHARDS = 512
};

struct entry {
    uint64_t hash;
    const char *key;
    const void *object;
};

struct shard {
    struct entry *entries; /* sorted by hash */
    size_t count;
};

struct sw_cow_map {
    struct shard *shards[SHARDS];
};

static void shard_done(void *object)
{
    struct shard *shard = object;

    for (size_t i = 0; i < shard->count; i++)
        sw_unref(shard->entries[i].object);
    free(shard->entries);
}

static void map_done(void *object)
{
    struct sw_cow_map *map = object;

    for (size_t i = 0; i < SHARDS; i++)
        sw_unref(map->shards[i]);
}

/* This and unshare_shard() make `*place` safe to change, by copying it if it has other holders. */
static struct sw_cow_map *unshare_map(struct sw_cow_map **place)
{
    struct sw_cow_map *old = *place;
    if (old && !sw_refcount_is_shared(old))
        return old;

    struct sw_cow_map *map = sw_refcount_new(sizeof *map, map_done);
    if (old) {
        for (size_t i = 0; i < SHARDS; i++)
            map->shards[i] = sw_ref(old->shards[i]);
        sw_unref(old);
    }
    *place = map;
    return map;
}

static struct shard *unshare_shard(struct shard **place)
{
    struct shard *old = *place;
    if (old && !sw_refcount_is_shared(old))
        return old;

    struct shard *shard = sw_refcount_new(sizeof *shard, shard_done);
    if (old) {
        shard->count = old->count;
        shard->entries = sw_calloc(old->count, sizeof *old->entries);
        for (size_t i = 0; i < old->count; i++) {
            shard->entries[i] = old->entries[i];
            sw_ref(old->entries[i].object);
        }
        sw_unref(old);
    }
    *place = shard;
    return shard;
}

static size_t lower_bound(const struct shard *shard, uint64_t hash)
{
    size_t low = 0;
    size_t high = shard ? shard->count : 0;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (shard->entries[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void sw_cow_map_add(struct sw_cow_map **map, const char *key, const void *object)
{
    uint64_t hash = sw_hash(key);
    struct shard *shard = unshare_shard(&unshare_map(map)->shards[hash % SHARDS]);
    size_t at = lower_bound(shard, hash);

    shard->entries = sw_must(reallocarray(shard->entries, shard->count + 1, sizeof(struct entry)));
    memmove(&shard->entries[at + 1], &shard->entries[at],
            (shard->count - at) * sizeof(struct entry));
    shard->entries[at] = (struct entry){hash, key, sw_ref(object)};
    shard->count++;
}

/* One key may have thousands of objects, so the keys' texts are compared last. */
static const struct entry *find_entry(const struct shard *shard, uint64_t hash, const char *key,
                                      const void *object)
{
    for (size_t i = lower_bound(shard, hash); shard && i < shard->count; i++) {
        const struct entry *entry = &shard->entries[i];

        if (entry->hash != hash)
            break;
        if (entry->object == object && sw_streq(entry->key, key))
            return entry;
    }
    return NULL;
}

void sw_cow_map_remove(struct sw_cow_map **map, const char *key, const void *object)
{
    uint64_t hash = sw_hash(key);
    const struct shard *old = *map ? (*map)->shards[hash % SHARDS] : NULL;
    const struct entry *found = find_entry(old, hash, key, object);
    if (!found)
        return;

    size_t at = (size_t)(found - old->entries);
    struct shard *shard = unshare_shard(&unshare_map(map)->shards[hash % SHARDS]);
    memmove(&shard->entries[at], &shard->entries[at + 1],
            (shard->count - at - 1) * sizeof(struct entry));
    shard->count--;
    if (shard->count == 0)
        sw_unref(SW_TAKE((*map)->shards[hash % SHARDS]));
    sw_unref(object);
}

const void *sw_cow_map_get(const struct sw_cow_map *map, const char *key)
{
    struct sw_cow_map_cursor cursor = sw_cow_map_cursor(map, key);

    return sw_cow_map_next(&cursor);
}

static const struct shard *shard_at(const struct sw_cow_map *map, size_t index)
{
    static const struct shard empty;

    return map && map->shards[index] ? map->shards[index] : &empty;
}

static void add_changed_keys(const struct shard *a, const struct shard *b, sw_texts *keys,
                             struct sw_arena *arena)
{
    size_t i = 0, j = 0;

    while (i < a->count && j < b->count) {
        if (a->entries[i].object == b->entries[j].object &&
            a->entries[i].key == b->entries[j].key) {
            i++;
            j++;
        } else if (a->entries[i].hash <= b->entries[j].hash) {
            *SW_PUSH(arena, *keys) = a->entries[i++].key;
        } else {
            *SW_PUSH(arena, *keys) = b->entries[j++].key;
        }
    }
    while (i < a->count)
        *SW_PUSH(arena, *keys) = a->entries[i++].key;
    while (j < b->count)
        *SW_PUSH(arena, *keys) = b->entries[j++].key;
}

void sw_cow_map_add_changed_keys(const struct sw_cow_map *a, const struct sw_cow_map *b,
                                 sw_texts *keys, struct sw_arena *arena)
{
    for (size_t i = 0; a != b && i < SHARDS; i++)
        if (shard_at(a, i) != shard_at(b, i))
            add_changed_keys(shard_at(a, i), shard_at(b, i), keys, arena);
}

struct sw_cow_map_cursor sw_cow_map_cursor(const struct sw_cow_map *map, const char *key)
{
    struct sw_cow_map_cursor cursor = {.map = map, .key = key};

    if (map && key) {
        cursor.hash = sw_hash(key);
        cursor.shard = cursor.hash % SHARDS;
        cursor.index = lower_bound(map->shards[cursor.shard], cursor.hash);
    }
    return cursor;
}

static const void *next_match(struct sw_cow_map_cursor *cursor)
{
    const struct shard *shard = cursor->map->shards[cursor->shard];

    while (shard && cursor->index < shard->count &&
           shard->entries[cursor->index].hash == cursor->hash) {
        const struct entry *entry = &shard->entries[cursor->index++];

        if (sw_streq(entry->key, cursor->key))
            return entry->object;
    }
    return NULL;
}

const void *sw_cow_map_next(struct sw_cow_map_cursor *cursor)
{
    if (!cursor->map)
        return NULL;
    if (cursor->key)
        return next_match(cursor);

    for (; cursor->shard < SHARDS; cursor->shard++, cursor->index = 0) {
        const struct shard *shard = cursor->map->shards[cursor->shard];

        if (shard && cursor->index < shard->count)
            return shard->entries[cursor->index++].object;
    }
    return NULL;
}
