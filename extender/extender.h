/* extender.h: the scheduler extender's routes. */
#pragma once

#include "shared/cache/cache.h"

/* POST /filter and POST /preempt. The scheduler does not call the filter when it preempts, so
 * without /preempt it would evict pods from a node that /filter then refuses. The context of both
 * is a struct sw_cache. */
sw_handler sw_filter_handle, sw_preempt_handle;

/* Both must outlive the server. */
struct sw_prioritizer {
    struct sw_cache *cache;
    struct sw_shared_ref *analysis; /* empty until the engine has run */
};

/* POST /prioritize. Its context is a `struct sw_prioritizer`. */
sw_handler sw_prioritize_handle;
