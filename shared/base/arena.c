#include "shared/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shared/base/alloc.h"

enum {
    ALIGNMENT = 8,
    FIRST_CHUNK_BYTES = 128, /* most arenas hold one pod's few strings */
    LARGEST_CHUNK_BYTES = 64 * 1024,
};

struct sw_arena_chunk {
    struct sw_arena_chunk *next;
    size_t used, size;
    _Alignas(ALIGNMENT) char bytes[];
};

void sw_arena_done(struct sw_arena *arena)
{
    while (arena->chunks) {
        struct sw_arena_chunk *chunk = arena->chunks;

        arena->chunks = chunk->next;
        free(chunk);
    }
}

void sw_arena_take(struct sw_arena *arena, struct sw_arena *other)
{
    struct sw_arena_chunk **end = &arena->chunks;

    while (*end)
        end = &(*end)->next;
    *end = SW_TAKE(other->chunks);
}

static size_t next_chunk_size(const struct sw_arena_chunk *last, size_t needed)
{
    size_t size = last ? SW_MIN(last->size * 2, (size_t)LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;

#ifdef __SANITIZE_ADDRESS__
    size = 0; /* a chunk for each allocation, so that an overrun is seen */
#endif
    return SW_MAX(size, needed);
}

void *sw_arena_alloc(struct sw_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return sw_must(NULL);

    struct sw_arena_chunk *chunk = arena->chunks;
    size_t start = chunk ? (chunk->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : 0;

    if (!chunk || start + bytes > chunk->size) {
        size_t chunk_size = next_chunk_size(chunk, bytes);

        chunk = sw_calloc(1, sizeof *chunk + chunk_size);
        chunk->next = arena->chunks;
        chunk->size = chunk_size;
        arena->chunks = chunk;
        start = 0;
    }
    chunk->used = start + bytes;
    return chunk->bytes + start;
}

const char *sw_arena_slice(struct sw_arena *arena, const char *text, size_t length)
{
    return length == 0 ? "" : memcpy(sw_arena_alloc(arena, length + 1, 1), text, length);
}

const char *sw_arena_text(struct sw_arena *arena, const char *text)
{
    return sw_arena_slice(arena, text, strlen(text));
}

const char *sw_arena_printf(struct sw_arena *arena, const char *format, ...)
{
    SW_AUTO_FREE char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return sw_arena_text(arena, sw_must(length < 0 ? NULL : text));
}

/* A list's capacity is its count rounded up to a power of two, so it need not be stored. */
void *sw_arena_grow(struct sw_arena *arena, void *items, size_t count, size_t size)
{
    if (count == 0)
        return sw_arena_alloc(arena, 1, size);
    if ((count & (count - 1)) != 0)
        return items;
    return memcpy(sw_arena_alloc(arena, count * 2, size), items, count * size);
}

void sw_sort(void *items, size_t count, size_t size, sw_compare_fn *compare)
{
    if (count > 1)
        qsort(items, count, size, compare);
}
