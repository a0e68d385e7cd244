/* claim_wording.c: the fix for a claim that would be given a share of a GPU. */
#include "shared/policy/wording.h"

#include "shared/model/pod_claims.h"
#include "shared/policy/claims.h"

static bool gives_whole_gpus(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (taint, node->taints)
        if (!sw_pod_tolerates(pod, taint))
            return false;
    SW_EACH (claimed, pod->gpu->claimed)
        if (!sw_first_possible_option(pod, claimed, &node->dra))
            return false;
    return sw_node_has_cpu_and_memory(node, pod) &&
           sw_claims_share_on(pod, node).kind == SW_SHARE_NONE;
}

static const struct sw_node_info *find_whole_gpus(const struct sw_policy_input *input)
{
    SW_EACH (equivalent, input->cluster->equivalence->all)
        SW_EACH (node, equivalent->largest_up)
            if (gives_whole_gpus(input->pod, *node))
                return *node;
    return NULL;
}

void sw_wording_add_claim_fix(const struct sw_policy_input *input, const struct sw_share *violation,
                              struct sw_buf *fix)
{
    if (violation->second_option)
        return;

    sw_buf_separate(fix, ". ");
    if (violation->device && !sw_node_device_is_shared_by(violation->device, &(sw_amounts){0})) {
        sw_buf_add(fix, "Remove capacity.requests from the claim, so that it takes a whole GPU");
        return;
    }
    if (violation->result) {
        sw_buf_add(fix, "Use a new claim, on nodes whose DRA driver gives out whole GPUs");
        return;
    }

    const struct sw_node_info *node = find_whole_gpus(input);
    if (node)
        sw_buf_printf(fix, "Select nodes whose DRA driver gives out whole GPUs, such as \"%s\"",
                      node->meta.name);
    else if (violation->device && violation->device->published->allows_several)
        sw_buf_add(
            fix,
            "No node that is open to the pod gives this claim a whole GPU. With the DRA "
            "driver's consumableShares set to \"memory\", a claim that names no amount gets one");
    else
        sw_buf_add(fix,
                   "The device plugin shares the same GPUs. Run only one of the two on a node");
}
