/* status.h: the engine's results as the `status` of our objects. What is unknown is left out. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/json/json.h"
#include "shared/policy/cap_tally.h"

/* These add the members of a NodeTwin's `status`, or of a WorkloadProfile's `status.gpu`, to an
 * object. Each condition's lastTransitionTime is the time of the analysis. */
void sw_node_status_fill(struct json_object *status, const struct sw_analysis *analysis,
                         const struct sw_node_advice *node);
void sw_gpu_status_fill(struct json_object *gpu, const struct sw_workload_advice *advice);

/* Returns a new object, which is a WorkloadProfile's whole `status`. */
struct json_object *sw_profile_status_encode(const struct sw_workload_advice *advice);

/* Adds `violations` to such a status, if the workload's pods break a rule where they run. As for
 * `audit`, the rule's mode does not matter, and an exemption does. */
void sw_profile_status_add_violations(struct json_object *status, struct sw_cap_tally *tally,
                                      const struct sw_workload_profile *profile);

/* The value of `hardware.sharing`, and the reason of the condition AdviceAvailable. */
const char *sw_status_sharing(const struct sw_node_info *node, int64_t now);
const char *sw_status_advice_reason(const struct sw_node_advice *node);
