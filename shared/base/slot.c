#include "shared/base/slot.h"

void sw_slot_init(struct sw_slot *slot)
{
    pthread_mutex_init(&slot->lock, NULL);
    slot->object = NULL;
}

void sw_slot_done(struct sw_slot *slot)
{
    sw_unref(slot->object);
    pthread_mutex_destroy(&slot->lock);
}

const void *sw_slot_get(struct sw_slot *slot)
{
    pthread_mutex_lock(&slot->lock);
    const void *object = sw_ref(slot->object);
    pthread_mutex_unlock(&slot->lock);
    return object;
}

void sw_slot_set(struct sw_slot *slot, const void *object)
{
    pthread_mutex_lock(&slot->lock);
    const void *old = slot->object;
    slot->object = sw_ref(object);
    pthread_mutex_unlock(&slot->lock);
    sw_unref(old);
}
