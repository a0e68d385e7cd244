/* status.h: the engine's results as the `status` of our objects. What is unknown is left out. */
#pragma once

#include "shared/engine/advice/advice.h"
#include "shared/json/json.h"

/* Each condition's lastTransitionTime is the advice's time. */
struct json_object *sw_node_status_encode(const struct sw_advice *advice,
                                          const struct sw_node_advice *node);
struct json_object *sw_profile_status_encode(const struct sw_workload_profile *profile);
