#include "shared/model/fit.h"

#include "shared/model/pod_claims.h"

bool sw_node_has_cpu_and_memory(const struct sw_node_info *node, const struct sw_pod *pod)
{
    return (node->cpu_milli == 0 || pod->cpu_milli <= node->cpu_milli) &&
           (node->memory_bytes == 0 || pod->memory_bytes <= node->memory_bytes);
}

static bool term_selects(const struct sw_anti_affinity *term, const struct sw_pod *pod)
{
    return sw_label_selector_matches(&term->pods, &pod->gpu->labels) &&
           (term->namespaces.count == 0 ||
            sw_texts_contain(&term->namespaces, pod->meta.namespace));
}

static bool avoids(const struct sw_pod *pod, const struct sw_pod *other)
{
    if (!pod->eviction.anti_affinity)
        return false;
    SW_EACH (term, *pod->eviction.anti_affinity)
        if (term_selects(term, other))
            return true;
    return false;
}

bool sw_pods_may_share_node(const struct sw_pod *a, const struct sw_pod *b)
{
    return !avoids(a, b) && !avoids(b, a);
}

static bool selects_one_of(const struct sw_anti_affinity *term, const struct sw_cow_map *pods,
                           const char *namespace)
{
    const struct sw_pod *pod;

    SW_COW_MATCHES (pod, pods, namespace)
        if (term_selects(term, pod))
            return true;
    return false;
}

bool sw_pod_avoids_pods_without_gpus(const struct sw_cluster_state *cluster,
                                     const struct sw_pod *pod)
{
    if (!pod->eviction.anti_affinity)
        return false;
    SW_EACH (term, *pod->eviction.anti_affinity) {
        const char *namespace = term->namespaces.count == 1 ? term->namespaces.items[0] : NULL;

        if (!term_selects(term, pod) && !selects_one_of(term, cluster->gpu_pods, namespace))
            return true;
    }
    return false;
}

static enum sw_obstacle claim_obstacle(const struct sw_pod *pod,
                                       const struct sw_claimed_gpus *claimed,
                                       const struct sw_node_info *node)
{
    enum sw_obstacle obstacle = SW_OBSTACLE_NO_RESOURCE;

    /* We may not be allowed to see the slices, and must still judge the pod's other requests. */
    if (node->dra.devices.count == 0 && pod->gpu->demand.count > 0)
        return SW_OBSTACLE_NONE;

    SW_EACH (option, claimed->request->options) {
        const struct sw_device_matches matches =
            sw_claimed_matches(pod, claimed, option, &node->dra);

        if (matches.all >= matches.wanted)
            return SW_OBSTACLE_NONE;
        if (matches.all > 0)
            obstacle = SW_OBSTACLE_TOO_SMALL;
    }
    return obstacle;
}

static struct sw_fit permanent_fit(const struct sw_pod *pod, const struct sw_node_info *node)
{
    bool is_large_enough = sw_node_has_cpu_and_memory(node, pod);

    SW_EACH (demand, pod->gpu->demand) {
        const struct sw_gpu_resource *resource = sw_node_resource(node, demand->resource);

        /* A pool of whole GPUs will never make a node with the labels that mark sharing. */
        if (!resource || (!node->object && resource->sharing == SW_SHARING_NONE &&
                          sw_pod_asks_sharing(pod, demand->resource) != SW_SHARING_NONE))
            return (struct sw_fit){.obstacle = SW_OBSTACLE_NO_RESOURCE};
        is_large_enough &= demand->count <= resource->count;
    }
    SW_EACH (claimed, pod->gpu->claimed) {
        enum sw_obstacle obstacle = claim_obstacle(pod, claimed, node);

        if (obstacle == SW_OBSTACLE_NO_RESOURCE)
            return (struct sw_fit){.obstacle = obstacle};
        is_large_enough &= obstacle == SW_OBSTACLE_NONE;
    }
    if (!sw_pod_selects(pod, node))
        return (struct sw_fit){.obstacle = SW_OBSTACLE_SELECTORS};
    SW_EACH (taint, node->taints)
        if (!sw_pod_tolerates(pod, taint))
            return (struct sw_fit){SW_OBSTACLE_TAINT, taint};
    return (struct sw_fit){.obstacle = is_large_enough ? SW_OBSTACLE_NONE : SW_OBSTACLE_TOO_SMALL};
}

struct sw_fit sw_pod_fit(const struct sw_pod *pod, const struct sw_node_info *node,
                         const struct sw_node_capacity *capacity)
{
    static const struct sw_taint cordon = {"node.kubernetes.io/unschedulable", "", "NoSchedule"};
    const struct sw_fit fit = permanent_fit(pod, node);
    if (fit.obstacle != SW_OBSTACLE_NONE || !capacity)
        return fit;

    if (node->object->cordoned && !sw_pod_tolerates(pod, &cordon))
        return (struct sw_fit){.obstacle = SW_OBSTACLE_CORDON};
    SW_EACH (taint, node->object->temporary_taints)
        if (!sw_streq(taint->effect, "PreferNoSchedule") && !sw_pod_tolerates(pod, taint))
            return (struct sw_fit){SW_OBSTACLE_TEMPORARY_TAINT, taint};
    SW_EACH (demand, pod->gpu->demand)
        if (!sw_node_offers_now(node, demand->resource))
            return (struct sw_fit){.obstacle = SW_OBSTACLE_NO_DEVICE_PLUGIN};
    if (pod->gpu->claimed.count > 0 && node->slices_are_away)
        return (struct sw_fit){.obstacle = SW_OBSTACLE_NO_DEVICE_PLUGIN};
    if (!sw_capacity_holds(capacity, pod))
        return (struct sw_fit){.obstacle = SW_OBSTACLE_FULL};
    return fit;
}
