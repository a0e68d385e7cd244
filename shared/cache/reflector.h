/* reflector.h: a thread that keeps one kind of object current in the cache, by listing and then
 * watching. It never gives up, and the cache keeps what it has while the API server is away. */
#pragma once

#include "shared/cache/cache.h"

struct sw_reflector {
    struct sw_kube *kube;
    struct sw_cache *cache;
    enum sw_kind kind;

    /* 0 picks the default for each. */
    int64_t first_backoff_ms;
    int64_t silence_ms; /* after this long with no event, the kind is listed again */
};

/* A task whose context is a `struct sw_reflector`. */
sw_task_fn sw_reflector_run;
