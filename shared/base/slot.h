/* slot.h: hands the newest version of an object (object.h) from its writer to any thread. */
#pragma once

#include <pthread.h>

#include "shared/base/object.h"

struct sw_slot {
    pthread_mutex_t lock; /* held only to copy the pointer and count the reference */
    const void *object;
};

void sw_slot_init(struct sw_slot *slot);
void sw_slot_done(struct sw_slot *slot);

/* Returns a new reference, or NULL while the slot is empty. */
SW_MUST_USE const void *sw_slot_get(struct sw_slot *slot);

/* Takes its own reference. */
void sw_slot_set(struct sw_slot *slot, const void *object);
