/* binding.h: the binding guard, the last check before a pod lands, whatever scheduled it. */
#pragma once

#include "webhook/review.h"

/* For pods/binding, and for the older bindings resource. */
sw_reviewer sw_review_binding;
