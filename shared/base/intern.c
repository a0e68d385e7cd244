#include "shared/base/intern.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"

enum {
    MAX_WORD_BYTES = 100,
    MAX_PROBES = 4,
};

/* A slot is written once. */
static _Atomic(char *) words[32768];

static const char *find_or_add(const char *text)
{
    uint64_t hash = sw_hash(text);

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        _Atomic(char *) *slot = &words[(hash + probe) % SW_COUNT(words)];
        char *word = atomic_load(slot);

        if (!word) {
            char *copy = sw_strdup(text);

            if (atomic_compare_exchange_strong(slot, &word, copy))
                return copy;
            free(copy);
        }
        if (sw_streq(word, text))
            return word;
    }
    return NULL;
}

const char *sw_intern(struct sw_arena *arena, const char *text)
{
    const char *word = sw_is_set(text) && strlen(text) <= MAX_WORD_BYTES ? find_or_add(text) : NULL;

    return word ? word : sw_arena_text(arena, text);
}
