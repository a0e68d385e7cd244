/* arena.h: many allocations with one lifetime. A zeroed arena is ready. Not thread-safe. */
#pragma once

#include "shared/base/macros.h"

struct sw_arena {
    struct sw_arena_chunk *chunks;
};

void sw_arena_done(struct sw_arena *arena);
#define SW_AUTO_ARENA SW_CLEANUP(sw_arena_done)

/* Moves all that `other` holds into `arena`, leaving it empty. */
void sw_arena_take(struct sw_arena *arena, struct sw_arena *other);

/* How much memory it holds, used or not. */
size_t sw_arena_bytes(const struct sw_arena *arena);

/* The memory is zeroed, and aligned for pointers, 64-bit integers and doubles. */
__attribute__((returns_nonnull)) void *sw_arena_alloc(struct sw_arena *arena, size_t count,
                                                      size_t size);
#define SW_NEW(arena, type, count) ((type *)sw_arena_alloc(arena, count, sizeof(type)))

const char *sw_arena_text(struct sw_arena *arena, const char *text);
const char *sw_arena_slice(struct sw_arena *arena, const char *text, size_t length);
SW_PRINTF(2, 3) const char *sw_arena_printf(struct sw_arena *arena, const char *format, ...);

/* Joins the texts, up to a NULL. It is several times as fast as sw_arena_printf(). */
const char *sw_arena_concat(struct sw_arena *arena, const char *const *texts);

/* Appends a zeroed element to an SW_LIST that only SW_PUSH has filled, and yields its address.
 * Earlier elements may move. */
#define SW_PUSH(arena, list) \
    ((list).items = sw_arena_grow(arena, (list).items, (list).count, sizeof *(list).items), \
     &(list).items[(list).count++])
__attribute__((returns_nonnull)) void *sw_arena_grow(struct sw_arena *arena, void *items,
                                                     size_t count, size_t size);

/* Gives a finished list a copy of its items in `arena`, with no room to spare. */
#define SW_MOVE(arena, list) \
    ((list).items = sw_arena_copy(arena, (list).items, (list).count, sizeof *(list).items))
void *sw_arena_copy(struct sw_arena *arena, const void *items, size_t count, size_t size);
