/* rules/device_bypass.c
 *
 * NVIDIA's container toolkit gives GPUs to any container that names them. The scheduler does not
 * count those, so a GPU that it gave to one pod alone is shared after all.
 *
 * Reads:  NVIDIA_VISIBLE_DEVICES, mounts under /var/run/nvidia-container-devices, CDI annotations,
 *         claims with admin access
 * Allows: the values "none", "void" and empty; anything where NVIDIA's own agents run
 */
#include "shared/policy/rule.h"

static const struct sw_bypass *first_bypass(const struct sw_policy_input *input)
{
    return input->pod->gpu->bypasses.count > 0 ? input->pod->gpu->bypasses.items : NULL;
}

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    const struct sw_bypass *bypass = first_bypass(input);

    (void)node;
    if (bypass)
        *violation = (struct sw_share){.blamed_container = bypass->container};
    else if (input->pod->gpu->admin_claim)
        *violation = (struct sw_share){0};
    return bypass || input->pod->gpu->admin_claim;
}

static bool is_ephemeral(const struct sw_pod *pod, const char *name)
{
    SW_EACH (container, pod->gpu->containers)
        if (container->kind == SW_CONTAINER_EPHEMERAL && sw_streq(container->name, name))
            return true;
    return false;
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    const struct sw_bypass *bypass = first_bypass(input);

    (void)violation;
    if (!bypass) {
        sw_buf_printf(&out->what, "the pod's claim \"%s\" has adminAccess",
                      input->pod->gpu->admin_claim->name);
        sw_buf_add(&out->harm, "so the pod gets GPUs that other pods hold");
        sw_buf_add(&out->fix,
                   "Remove adminAccess, or exempt the namespace if the pod monitors GPUs");
        return;
    }
    switch (bypass->kind) {
    case SW_BYPASS_ENVIRONMENT:
        sw_buf_printf(&out->what, "container \"%s\" sets NVIDIA_VISIBLE_DEVICES to %.60s",
                      bypass->container, bypass->detail);
        break;
    case SW_BYPASS_MOUNT:
        sw_buf_printf(&out->what, "container \"%s\" mounts %.100s", bypass->container,
                      bypass->detail);
        break;
    case SW_BYPASS_CDI:
        sw_buf_printf(&out->what, "the annotation %.100s names CDI devices", bypass->detail);
        break;
    }
    sw_buf_add(&out->harm,
               "so the pod gets GPUs that it did not request, even those of other pods");
    sw_buf_add(&out->fix,
               is_ephemeral(input->pod, bypass->container)
                   ? "Debug without it, or use kubectl exec in a container that has a GPU"
                   : "Remove it, and ask for GPUs only in resources.limits");
}

const struct sw_rule sw_rule_device_bypass = {
    .id = "device-bypass",
    .default_mode = SW_MODE_WARN,
    .off_in = SW_TEXTS("kube-system", "gpu-operator", "nvidia-gpu-operator", "nvidia-device-plugin",
                       "nvidia-dra-driver-gpu", "kai-resource-reservation"),
    .node_reason = "the pod takes GPUs that it did not request",
    .is_violated = is_violated,
    .explain = explain,
};
