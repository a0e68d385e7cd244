/* refcount.h: reference-counted structs, each with an arena for what it points to.
 *
 * An object is filled in by the thread that made it and is immutable once shared, so readers need
 * no lock. Taking and dropping references is safe from any thread. */
#pragma once

#include "shared/base/arena.h"

/* Returns a zeroed struct with one reference. `done`, if given, drops what the struct holds
 * outside its arena. */
__attribute__((returns_nonnull)) void *sw_refcount_new(size_t size, void (*done)(void *object));

/* For an object that was made with no `done`, and is not shared yet. */
void sw_refcount_set_done(void *object, void (*done)(void *object));

struct sw_arena *sw_refcount_arena(void *object);

/* How much memory the struct and its arena hold. */
size_t sw_refcount_bytes(const void *object);

/* Returns false when the caller holds the only reference, and so may change the object. */
bool sw_refcount_is_shared(const void *object);

/* Both accept NULL. */
void *sw_ref(const void *object);
void sw_unref(const void *object);

void sw_unref_variable(const void *variable);
#define SW_AUTO_UNREF SW_CLEANUP(sw_unref_variable)
