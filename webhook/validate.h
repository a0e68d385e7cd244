/* validate.h: POST /validate. */
#pragma once

#include "webhook/review.h"

/* Its context is the fleet. */
sw_handler sw_validate_handle;
