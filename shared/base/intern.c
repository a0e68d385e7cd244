#include "shared/base/intern.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"

enum {
    MAX_WORD_BYTES = 100,
    MAX_LIST_BYTES = 512,
    MAX_PROBES = 4,
};

struct entry {
    size_t size;
    char bytes[];
};

/* A slot is written once. */
typedef _Atomic(struct entry *) slot;
static slot words[32768], lists[16384];

static char *find_or_add(slot *slots, size_t count, uint64_t hash, const void *bytes, size_t size)
{
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        slot *place = &slots[(hash + probe) & (count - 1)];
        struct entry *entry = atomic_load(place);

        if (!entry) {
            struct entry *copy = sw_must(malloc(sizeof *copy + size));

            copy->size = size;
            memcpy(copy->bytes, bytes, size);
            if (atomic_compare_exchange_strong(place, &entry, copy))
                return copy->bytes;
            free(copy);
        }
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return entry->bytes;
    }
    return NULL;
}

bool sw_intern_word(const char **text)
{
    size_t length = strlen(*text);
    const char *word = length == 0 ? "" : NULL;

    if (length > 0 && length <= MAX_WORD_BYTES)
        word = find_or_add(words, SW_COUNT(words), sw_hash(*text), *text, length + 1);
    if (word)
        *text = word;
    return word != NULL;
}

const char *sw_intern(struct sw_arena *arena, const char *text)
{
    return sw_intern_word(&text) ? text : sw_arena_text(arena, text);
}

static uint64_t hash_of(const char *bytes, size_t size)
{
    uint64_t hash = size;

    for (uint64_t word; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

bool sw_intern_items(void *pointer_to_items, size_t bytes)
{
    char *items, *shared = NULL;

    memcpy(&items, pointer_to_items, sizeof items);
    if (bytes > 0 && bytes <= MAX_LIST_BYTES)
        shared = find_or_add(lists, SW_COUNT(lists), hash_of(items, bytes), items, bytes);
    if (bytes > 0 && !shared)
        return false;
    memcpy(pointer_to_items, &shared, sizeof shared);
    return true;
}
