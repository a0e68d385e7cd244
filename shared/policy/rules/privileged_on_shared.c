/* rules/privileged_on_shared.c
 *
 * A privileged container can reset or reconfigure a GPU while other pods use it.
 *
 * Reads:  securityContext.privileged of every kind of container, and every way of sharing
 * Allows: unset or false; a privileged pod with a GPU of its own
 */
#include "shared/policy/rule.h"

static const struct sw_container *first_privileged(const struct sw_policy_input *input)
{
    SW_EACH (container, input->pod->gpu->containers)
        if (container->privileged)
            return container;
    return NULL;
}

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    const struct sw_container *container = first_privileged(input);

    if (!container)
        return false;
    *violation = sw_share_on_node(input, node);
    violation->blamed_container = container->name;
    return violation->kind != SW_SHARE_NONE;
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    const struct sw_container *container = first_privileged(input);

    (void)violation;
    sw_buf_printf(&out->harm,
                  "and %s \"%s\" is privileged, so it can reset the GPU while other pods use it",
                  sw_container_noun(container), container->name);
    out->pod_cannot_move = container->kind == SW_CONTAINER_EPHEMERAL;
    sw_buf_add(&out->fix,
               out->pod_cannot_move
                   ? "Debug without privileges, e.g. with kubectl debug --profile=general"
                   : "Remove securityContext.privileged");
}

const struct sw_rule sw_rule_privileged_on_shared = {
    .id = "privileged-on-shared",
    .default_mode = SW_MODE_WARN,
    .node_reason = "a privileged pod must not share a GPU",
    .is_violated = is_violated,
    .explain = explain,
};
