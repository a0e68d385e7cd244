#include "shared/base/refcount.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "shared/base/alloc.h"

struct header {
    atomic_size_t references;
    void (*done)(void *object);
    struct sw_arena arena;
};

static struct header *header_of(const void *object)
{
    return (struct header *)object - 1;
}

void *sw_refcount_new(size_t size, void (*done)(void *object))
{
    struct header *header = sw_calloc(1, sizeof *header + size);

    atomic_init(&header->references, 1);
    header->done = done;
    return header + 1;
}

void sw_refcount_set_done(void *object, void (*done)(void *object))
{
    header_of(object)->done = done;
}

struct sw_arena *sw_refcount_arena(void *object)
{
    return &header_of(object)->arena;
}

size_t sw_refcount_bytes(const void *object)
{
    struct header *header = header_of(object);

    return malloc_usable_size(header) + sw_arena_bytes(&header->arena);
}

bool sw_refcount_is_shared(const void *object)
{
    return atomic_load_explicit(&header_of(object)->references, memory_order_acquire) > 1;
}

void *sw_ref(const void *object)
{
    if (object)
        atomic_fetch_add_explicit(&header_of(object)->references, 1, memory_order_relaxed);
    return (void *)object;
}

void sw_unref(const void *object)
{
    if (!object)
        return;

    struct header *header = header_of(object);
    if (atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) > 1)
        return;
    if (header->done)
        header->done(header + 1);
    sw_arena_done(&header->arena);
    free(header);
}

void sw_unref_variable(const void *variable)
{
    const void *object;

    memcpy(&object, variable, sizeof object);
    sw_unref(object);
}
