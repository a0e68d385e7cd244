/* rules/replica_cap.c
 *
 * A ResourceQuota cannot limit a namespace's replicas where replicas and whole GPUs have one name.
 *
 * Reads:  the namespace's cap, the replicas that its other pods hold, and every way of sharing
 * Allows: anything up to the cap, or without one; whole GPUs and plain MIG slices
 */
#include <inttypes.h>

#include "shared/model/quantity.h"
#include "shared/policy/rule.h"

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    if (input->replica_cap == SW_NO_CAP)
        return false;
    *violation = sw_share_on_node(input, node);

    int64_t needed =
        sw_quantity_multiply(violation->replicas, sw_active_pods(input->pod->gpu->pod_count));
    return needed > 0 && input->replicas_in_use + needed > input->replica_cap;
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    if (input->claim_share.replicas > 0 && violation->replicas > input->claim_share.replicas)
        sw_buf_printf(&out->what, " (%" PRId64 " shared replicas with its claims)",
                      violation->replicas);
    if (input->pod->gpu->pod_count.wanted > 1)
        sw_buf_printf(&out->what, " in each of %" PRId32 " pods",
                      input->pod->gpu->pod_count.wanted);
    sw_buf_printf(&out->harm,
                  "and namespace \"%s\" already holds %" PRId64 " of its %" PRId64
                  " shared replicas",
                  input->pod->meta.namespace, input->replicas_in_use, input->replica_cap);
    sw_buf_add(&out->fix, "Free a replica, or ask for a higher replicaCap");
}

const struct sw_rule sw_rule_replica_cap = {
    .id = "replica-cap",
    .default_mode = SW_MODE_ENFORCE,
    .is_temporary = true,
    .node_reason = "the pod would take its namespace over the cap on shared GPU replicas",
    .is_violated = is_violated,
    .explain = explain,
};
