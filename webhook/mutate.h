/* mutate.h: POST /mutate, which steers a pod away from shared nodes by node affinity. */
#pragma once

#include "webhook/review.h"

/* Its context is the fleet. */
sw_handler sw_mutate_handle;
