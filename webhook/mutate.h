/* mutate.h: POST /mutate, which steers a pod away from shared nodes by node affinity. */
#pragma once

#include "webhook/review.h"

/* Its context is a struct sw_cache. */
sw_handler sw_mutate_handle;
