/* prioritize.h: POST /prioritize. */
#pragma once

#include "shared/cache/cache.h"
#include "shared/http/route.h"
#include "shared/os/shared_ref.h"

/* Both must outlive the server. */
struct sw_prioritizer {
    struct sw_cache *cache;
    struct sw_shared_ref *analysis; /* empty until the engine has run */
};

/* Its context is a `struct sw_prioritizer`. */
sw_handler sw_prioritize_handle;
