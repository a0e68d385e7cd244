/* table.h: a copy-on-write index from text to objects (object.h). A key may repeat.
 *
 * A table is itself an object, and NULL is an empty one. Changing a shared table leaves the other
 * holders' version as it was, and copies only a small part of it. */
#pragma once

#include "shared/base/object.h"

struct sw_table;

/* Takes a reference to `object`, which must keep `key` alive. */
void sw_table_add(struct sw_table **table, const char *key, const void *object);
void sw_table_remove(struct sw_table **table, const char *key, const void *object);

size_t sw_table_count(const struct sw_table *table);

/* Borrowed: an object under `key`, or NULL. */
const void *sw_table_get(const struct sw_table *table, const char *key);

struct sw_table_cursor {
    const struct sw_table *table;
    const char *key; /* NULL visits every object */
    uint64_t hash;
    size_t shard, index;
};

struct sw_table_cursor sw_table_cursor(const struct sw_table *table, const char *key);
const void *sw_table_next(struct sw_table_cursor *cursor);

/* Both assign each object in turn to the caller's pointer `item`, in no useful order. */
#define SW_TABLE_MATCHES(item, table, key) \
    for (struct sw_table_cursor item##_cursor = sw_table_cursor(table, key); \
         ((item) = sw_table_next(&item##_cursor));)
#define SW_TABLE_EACH(item, table) SW_TABLE_MATCHES (item, table, NULL)
