/* alternative.h: finds a node or a declared pool where a denied pod would not share a GPU. */
#pragma once

#include "shared/policy/policy_input.h"

/* Adds "Select whole GPUs, e.g. nodeSelector KEY: VALUE" to a fix, with any other resource and any
 * tolerations that the pod would need. `request` is the one that would be shared. Returns false,
 * and adds nothing, if there is no such place. */
bool sw_alternative_describe(const struct sw_policy_input *input, const struct sw_amount *request,
                             struct sw_buf *out);
