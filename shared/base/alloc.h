/* alloc.h: heap allocation. Running out of memory aborts: input sizes are bounded elsewhere, and
 * an instance that restarts is safer than one that judges with half its data. */
#pragma once

#include "shared/base/macros.h"

/* Returns `pointer`, the result of any allocator, or aborts if it is NULL. */
__attribute__((returns_nonnull)) void *sw_must(void *pointer);

/* The same, for a library call that can fail only for lack of memory. */
void sw_must_succeed(bool succeeded);

/* The memory is zeroed. */
__attribute__((returns_nonnull)) void *sw_calloc(size_t count, size_t size);
__attribute__((returns_nonnull)) char *sw_strdup(const char *text);

void sw_free_variable(const void *variable);
#define SW_AUTO_FREE SW_CLEANUP(sw_free_variable)
