/* validate.h: POST /validate, which judges pods, ephemeral containers, bindings and workloads. */
#pragma once

#include "webhook/review.h"

/* Its context is a struct sw_cache. */
sw_handler sw_validate_handle;
