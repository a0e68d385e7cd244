#include "shared/policy/wording.h"

struct alternative {
    const struct sw_node_info *node;
    const struct sw_gpu_resource *resource;
    int rank;
};

static bool needs_toleration(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (taint, node->taints)
        if (!sw_pod_tolerates(pod, taint))
            return true;
    return false;
}

/* The higher the rank, the better the alternative. */
static int rank(const struct sw_policy_input *input, const struct sw_amount *request,
                const struct sw_node_info *node, const struct sw_gpu_resource *resource)
{
    const char *wanted_profile = sw_resource_mig_profile(request->resource);
    bool is_whole_gpu = !sw_is_set(resource->mig_profile);
    bool is_same_kind = wanted_profile
                            ? !is_whole_gpu && sw_startswith(wanted_profile, resource->mig_profile)
                            : is_whole_gpu;

    /* Each of these outweighs all those after it. */
    const bool merits[] = {
        is_same_kind,
        is_whole_gpu,
        sw_streq(resource->name, request->resource),
        !needs_toleration(input->pod, node),
        node->object != NULL,
    };
    int total = 1;

    for (size_t i = 0; i < SW_COUNT(merits); i++)
        total = total * 2 + merits[i];
    return total;
}

/* Equivalent nodes may differ in CPU and memory. Returns NULL if none of them has enough. */
static const struct sw_node_info *first_large_enough(const struct sw_equivalent_nodes *equivalent,
                                                     const struct sw_pod *pod)
{
    SW_EACH (node, equivalent->nodes)
        if (sw_node_has_cpu_and_memory(*node, pod))
            return *node;
    return NULL;
}

static struct alternative find(const struct sw_policy_input *input, const struct sw_amount *request)
{
    int64_t needed = sw_amounts_get(&input->pod->gpu->demand, request->resource);
    struct alternative best = {0};

    SW_EACH (equivalent, input->cluster->equivalence->all) {
        const struct sw_node_info *node = first_large_enough(equivalent, input->pod);
        if (!node)
            continue;

        SW_EACH (resource, node->resources) {
            if (!sw_resource_is_nvidia(resource->name) ||
                sw_resource_sharing(node, resource, input->now) != SW_SHARING_NONE ||
                resource->count < needed)
                continue;

            const struct alternative found = {node, resource, rank(input, request, node, resource)};
            if (found.rank > best.rank)
                best = found;
        }
    }
    return best;
}

/* Would selecting the alternative by this label exclude every node that shares its resource? */
static bool separates(const struct sw_policy_input *input, const struct alternative *alternative,
                      const char *key)
{
    const char *value = sw_labels_get(&alternative->node->labels, key);

    if (!value)
        return false;
    SW_EACH (equivalent, input->cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];
        const struct sw_gpu_resource *resource =
            sw_node_resource(node, alternative->resource->name);

        if (resource && sw_resource_sharing(node, resource, input->now) != SW_SHARING_NONE &&
            sw_labels_has(&node->labels, key, value))
            return false;
    }
    return true;
}

static void add_selector(const struct sw_policy_input *input, const struct alternative *alternative,
                         struct sw_buf *out)
{
    static const char *const keys[] = {
        SW_LABEL_PRODUCT,  SW_LABEL_GKE_ACCELERATOR,           SW_POOL_LABELS,
        SW_LABEL_STRATEGY, "node.kubernetes.io/instance-type", SW_LABEL_HOSTNAME,
    };
    const struct sw_node_info *node = alternative->node;

    if (node->declared) {
        SW_EACH (label, node->declared->node_labels)
            sw_buf_printf(out, "%s %s: %s",
                          label == node->declared->node_labels.items ? "nodeSelector" : ",",
                          label->key, label->value);
        return;
    }
    for (size_t i = 0; i < SW_COUNT(keys); i++) {
        if (separates(input, alternative, keys[i])) {
            sw_buf_printf(out, "nodeSelector %s: %s", keys[i],
                          sw_labels_get(&node->labels, keys[i]));
            return;
        }
    }
    sw_buf_printf(out, "nodeName: %s", node->meta.name);
}

bool sw_alternative_describe(const struct sw_policy_input *input, const struct sw_amount *request,
                             struct sw_buf *out)
{
    const struct alternative alternative = find(input, request);
    if (!alternative.node)
        return false;

    sw_buf_printf(out, "%s %s, e.g. ", out->length > 0 ? ", or select" : "Select",
                  sw_is_set(alternative.resource->mig_profile) ? "isolated MIG slices"
                                                               : "whole GPUs");
    if (!sw_streq(alternative.resource->name, request->resource))
        sw_buf_printf(out, "ask for %s with ", alternative.resource->name);
    add_selector(input, &alternative, out);

    SW_EACH (taint, alternative.node->taints)
        if (!sw_pod_tolerates(input->pod, taint))
            sw_buf_printf(out, " and a toleration for %s%s%s:%s", taint->key,
                          sw_is_set(taint->value) ? "=" : "", taint->value, taint->effect);
    return true;
}
