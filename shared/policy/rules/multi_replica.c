/* rules/multi_replica.c
 *
 * The device plugin picks replicas without regard to GPUs, so two replicas may be two time slices
 * of one GPU.
 *
 * Reads:  the GPU limits of every container, init container and sidecar; the requests of each claim
 * Allows: one replica per container; any number of whole GPUs or plain MIG slices; several MPS
 *         replicas on a GKE node with one GPU, where they add up; any number of devices in one DRA
 *         request, which are distinct
 */
#include "shared/policy/candidates.h"
#include "shared/policy/claims.h"
#include "shared/policy/rule.h"

static bool allows_several(const struct sw_policy_input *input, const struct sw_node_info *node,
                           const char *resource)
{
    const struct sw_gpu_resource *advertised = sw_node_resource(node, resource);

    if (node == &sw_node_as_asked) /* a node that is added later may have one GPU */
        return sw_pod_requires_label(input->pod, SW_LABEL_GKE_STRATEGY, "mps");
    return advertised && (advertised->several_replicas_ok || advertised->from_dra);
}

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    *violation = (struct sw_share){0};
    SW_EACH (container, input->pod->gpu->containers) {
        SW_EACH (request, container->gpus) {
            if (request->count <= 1 || allows_several(input, node, request->resource))
                continue;

            enum sw_sharing sharing = sw_sharing_on_node(input, node, request->resource);
            if (sharing > violation->sharing)
                *violation = (struct sw_share){SW_SHARE_NODE, sharing, request->count,
                                               .container = container, .request = request};
        }
    }
    if (!sw_is_surely_shared(violation->sharing) && input->pod->gpu->claimed.count > 1) {
        const struct sw_share repeated = sw_claims_repeat_device(input->pod, node);

        if (repeated.kind != SW_SHARE_NONE)
            *violation = repeated;
    }
    return violation->kind != SW_SHARE_NONE;
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    if (violation->kind == SW_SHARE_DEVICE) {
        sw_buf_add(&out->harm, violation->result
                                   ? "and they were given two shares of one GPU, not two GPUs"
                                   : "so they may get two shares of one GPU, not two GPUs");
        sw_buf_add(&out->fix, "Use one request with count: 2, or add the constraint "
                              "distinctAttribute: " SW_DRA_DRIVER "/uuid");
        return;
    }

    const char *many = violation->request->count == 2 ? "two" : "several";
    const char *device =
        sw_resource_mig_profile(violation->request->resource) ? "MIG slice" : "GPU";

    (void)input;
    sw_buf_printf(&out->harm, "so it may get %s %s of one %s, not %s %ss", many,
                  violation->sharing == SW_SHARING_MPS ? "MPS shares" : "time slices", device, many,
                  device);
    sw_buf_add(&out->fix, "Ask for 1");
}

const struct sw_rule sw_rule_multi_replica = {
    .id = "multi-replica",
    .default_mode = SW_MODE_ENFORCE,
    .node_reason = "the pod asks for several GPUs, but may get replicas of one shared GPU",
    .is_violated = is_violated,
    .explain = explain,
};
