/* prioritize.h: POST /prioritize. */
#pragma once

#include "shared/http/route.h"

/* Its context is a `struct sw_advisor`. */
sw_handler sw_prioritize_handle;
