/* alternative.h: finds a pool, one that really exists, where a refused pod would not share. */
#pragma once

#include "shared/policy/policy_input.h"

/* Adds "select whole GPUs, e.g. nodeSelector KEY: VALUE", with any change of resource and any
 * tolerations needed. `request` is the one that would be shared. False if there is no such pool. */
bool sw_alternative_describe(const struct sw_policy_input *input, const struct sw_amount *request,
                             struct sw_buf *out);
