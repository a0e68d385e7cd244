/* rules/shared_in_production.c
 *
 * Pods on a shared GPU have no fault isolation: one of them can take the GPU's time or
 * memory, or crash it for all.
 *
 * Reads:  the namespace, the annotation sliceward.io/shared-gpu, and every way of sharing
 * Allows: whole GPUs and plain MIG slices; anything in other namespaces
 */
#include "shared/policy/rule.h"

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    if (input->protection == SW_UNPROTECTED)
        return false;
    *violation = input->protection == SW_PROTECTED_BY_NEIGHBOUR ? input->claim_share
                                                                : sw_share_on_node(input, node);
    return violation->kind != SW_SHARE_NONE;
}

/* Returns "" if the choice of node is the fix. */
static const char *fix_for(const struct sw_share *share)
{
    if (share->kind == SW_SHARE_FRACTION)
        return "Remove the fraction and ask for whole GPUs";
    if (share->kind != SW_SHARE_CLAIM)
        return "";
    if (share->neighbour)
        return "Give each pod its own claim, with resourceClaimTemplateName";
    return share->sharing == SW_SHARING_UNKNOWN ? "Create the claim first"
                                                : "Use a claim with no sharing strategy";
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    const char *namespace = input->pod->meta.namespace;

    sw_buf_add(&out->fix, fix_for(violation));
    switch (input->protection) {
    case SW_PROTECTED_BY_ANNOTATION:
        sw_buf_add(&out->harm, "and the pod is annotated " SW_ANNOTATION_SHARED_GPU ": never");
        break;
    case SW_PROTECTED_BY_NEIGHBOUR:
        sw_buf_add(&out->harm, "and that pod is annotated " SW_ANNOTATION_SHARED_GPU ": never");
        break;
    case SW_PROTECTED_IN_DOUBT:
        sw_buf_printf(&out->harm, "and namespace \"%s\" could not be read, so it may be production",
                      namespace);
        sw_buf_separate(&out->fix, ". ");
        sw_buf_add(&out->fix, "Try again");
        break;
    default:
        sw_buf_printf(&out->harm,
                      "and namespace \"%s\" is production. Another pod on the same GPU could slow "
                      "or crash this one",
                      namespace);
    }
}

const struct sw_rule sw_rule_shared_in_production = {
    .id = "shared-in-production",
    .default_mode = SW_MODE_ENFORCE,
    .node_reason = "this pod must not share a GPU",
    .is_violated = is_violated,
    .explain = explain,
};
