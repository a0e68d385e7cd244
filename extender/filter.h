/* filter.h: POST /filter and POST /preempt. Preemption does not call the filter, so without the
 * second the scheduler would evict pods on a node that the first then refuses. */
#pragma once

#include "shared/http/route.h"

/* The context of both is the fleet. */
sw_handler sw_filter_handle, sw_preempt_handle;
