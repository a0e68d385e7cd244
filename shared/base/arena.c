#include "shared/base/arena.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "shared/base/alloc.h"
#include "shared/base/buf.h"

enum {
    ALIGNMENT = 8,
    SMALLEST_CHUNK_BYTES = 128,
    LARGEST_CHUNK_BYTES = 64 * 1024,
};

/* AddressSanitizer sees an overrun only if each allocation has its own chunk. */
#ifdef __SANITIZE_ADDRESS__
#define CHUNK_PER_ALLOCATION true
#else
#define CHUNK_PER_ALLOCATION false
#endif

struct sw_arena_chunk {
    struct sw_arena_chunk *next;
    uint32_t used, size; /* both 0 if it holds one large allocation */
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

size_t sw_arena_bytes(const struct sw_arena *arena)
{
    size_t bytes = 0;

    for (struct sw_arena_chunk *chunk = arena->chunks; chunk; chunk = chunk->next)
        bytes += malloc_usable_size(chunk);
    return bytes;
}

static struct sw_arena_chunk *add_chunk(struct sw_arena_chunk **link, size_t size)
{
    struct sw_arena_chunk *chunk = sw_must(malloc(sizeof *chunk + size));

    *chunk = (struct sw_arena_chunk){.next = *link};
    *link = chunk;
    return chunk;
}

/* The cache has an arena for each object, so unused space adds up. Chunks therefore grow slowly,
 * and an allocation that would take most of a chunk gets its own, linked behind the current one. */
static void *place(struct sw_arena *arena, size_t bytes, size_t alignment)
{
    struct sw_arena_chunk *chunk = arena->chunks;
    size_t size = chunk ? chunk->size : 0;
    size_t start = chunk ? (chunk->used + alignment - 1) & ~(alignment - 1) : 0;

    if (!chunk || start + bytes > size || CHUNK_PER_ALLOCATION) {
        size = SW_MIN(SW_MAX(size + size / 4, SMALLEST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
        if (bytes > size / 4 * 3 || CHUNK_PER_ALLOCATION)
            return add_chunk(chunk ? &chunk->next : &arena->chunks, bytes)->bytes;
        chunk = add_chunk(&arena->chunks, size);
        chunk->size = (uint32_t)size;
        start = 0;
    }
    chunk->used = (uint32_t)(start + bytes);
    return chunk->bytes + start;
}

void *sw_arena_alloc(struct sw_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX;

    sw_must_succeed(!overflows);

    return memset(place(arena, bytes, ALIGNMENT), 0, bytes);
}

const char *sw_arena_slice(struct sw_arena *arena, const char *text, size_t length)
{
    if (length == 0)
        return "";

    char *copy = place(arena, length + 1, 1);
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

const char *sw_arena_text(struct sw_arena *arena, const char *text)
{
    return sw_arena_slice(arena, text, strlen(text));
}

const char *sw_arena_printf(struct sw_arena *arena, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&text, format, args);
    va_end(args);
    return sw_arena_text(arena, text.data);
}

const char *sw_arena_concat(struct sw_arena *arena, const char *const *texts)
{
    size_t length = 0;

    for (const char *const *text = texts; *text; text++)
        length += strlen(*text);

    char *joined = place(arena, length + 1, 1), *end = joined;
    *end = '\0';
    for (const char *const *text = texts; *text; text++)
        end = stpcpy(end, *text);
    return joined;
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

void *sw_arena_copy(struct sw_arena *arena, const void *items, size_t count, size_t size)
{
    return count > 0 ? memcpy(sw_arena_alloc(arena, count, size), items, count * size) : NULL;
}
