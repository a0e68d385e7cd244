/* shared_ref.h: hands the newest version of an object (refcount.h) to any thread. */
#pragma once

#include <pthread.h>

#include "shared/base/refcount.h"

/* A zeroed one is empty, since on Linux a zeroed mutex is an unlocked one. */
struct sw_shared_ref {
    pthread_mutex_t lock; /* held only to copy the pointer and count the reference */
    const void *object;
    uint64_t sets;
};

void sw_shared_ref_done(struct sw_shared_ref *ref);

/* Returns a new reference, or NULL if nothing has been set. */
SW_MUST_USE const void *sw_shared_ref_get(struct sw_shared_ref *ref);

/* Takes its own reference. */
void sw_shared_ref_set(struct sw_shared_ref *ref, const void *object);

/* How often it has been set. This tells of a new object without keeping the old one alive. */
uint64_t sw_shared_ref_version(struct sw_shared_ref *ref);
