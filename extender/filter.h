/* filter.h: POST /filter and POST /preempt. The scheduler does not call the filter when it
 * preempts, so without /preempt it would evict pods from a node that /filter then refuses. */
#pragma once

#include "shared/http/route.h"

/* The context of both is a struct sw_cache. */
sw_handler sw_filter_handle, sw_preempt_handle;
