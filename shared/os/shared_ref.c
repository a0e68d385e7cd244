#include "shared/os/shared_ref.h"

void sw_shared_ref_done(struct sw_shared_ref *ref)
{
    sw_unref(ref->object);
    pthread_mutex_destroy(&ref->lock);
}

const void *sw_shared_ref_get(struct sw_shared_ref *ref)
{
    pthread_mutex_lock(&ref->lock);
    const void *object = sw_ref(ref->object);
    pthread_mutex_unlock(&ref->lock);
    return object;
}

void sw_shared_ref_set(struct sw_shared_ref *ref, const void *object)
{
    pthread_mutex_lock(&ref->lock);
    const void *old = ref->object;
    ref->object = sw_ref(object);
    ref->sets++;
    pthread_mutex_unlock(&ref->lock);
    sw_unref(old);
}

uint64_t sw_shared_ref_version(struct sw_shared_ref *ref)
{
    pthread_mutex_lock(&ref->lock);
    uint64_t version = ref->sets;
    pthread_mutex_unlock(&ref->lock);
    return version;
}
