/* rules/unknown_gpu_resource.c
 *
 * The other rules cannot judge a request that sliceward does not understand, so it is reported.
 *
 * Reads:  the names of every container's resources
 * Allows: the resources of the known sharing mechanisms, and those that the config declares; whole
 *         GPUs of other vendors; resources that are not GPUs
 */
#include "shared/policy/rule.h"

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    const struct sw_unknown_resource *unknown = input->pod->gpu->unknown_resource;

    (void)node;
    if (unknown)
        *violation = (struct sw_share){.blamed_container = unknown->container};
    return unknown != NULL;
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    const struct sw_unknown_resource *unknown = input->pod->gpu->unknown_resource;

    (void)violation;
    sw_buf_printf(&out->what, "container \"%s\" asks for %.100s", unknown->container,
                  unknown->name);
    sw_buf_add(&out->harm, "which looks like part of a GPU. sliceward does not know it, so the "
                           "other rules ignore it");
    sw_buf_add(&out->fix, "Correct the name, or declare it under \"sharingMechanisms.renamed\" in "
                          "sliceward's config");
}

const struct sw_rule sw_rule_unknown_gpu_resource = {
    .id = "unknown-gpu-resource",
    .default_mode = SW_MODE_WARN,
    .node_reason = "the pod asks for a GPU resource that sliceward does not know",
    .is_violated = is_violated,
    .explain = explain,
};
