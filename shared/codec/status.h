/* status.h: the engine's results as the `status` of our objects. What is unknown is left out. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/json/json.h"

/* Each condition's lastTransitionTime is the time of the analysis. */
struct json_object *sw_node_status_encode(const struct sw_analysis *analysis,
                                          const struct sw_node_advice *node);
struct json_object *sw_profile_status_encode(const struct sw_workload_advice *advice);
