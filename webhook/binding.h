/* binding.h: the binding guard, which judges a pod on the node that any scheduler has chosen. */
#pragma once

#include "webhook/review.h"

/* It reviews pods/binding, and the older bindings resource. */
sw_reviewer sw_review_binding;
