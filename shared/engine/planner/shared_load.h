/* shared_load.h: do the pods that could meet on one of a node's shared devices fit it together? */
#pragma once

#include "shared/engine/planner/pod_demand.h"

/* `others` are on the node already, and may include pods that share nothing. */
bool sw_can_share(const struct sw_pod_demand *demand, const sw_demand_list *others,
                  const struct sw_node_info *node);
