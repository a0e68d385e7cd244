#include "shared/model/reservation_pods.h"

#include "shared/model/allocation.h"

/* A pod with fractions of several GPUs has a label "runai-gpu-group/GROUP" for each. */
#define LABEL_GROUP "runai-gpu-group"

bool sw_namespace_reserves_gpus(const struct sw_settings *settings, const char *namespace)
{
    return sw_is_one_of(namespace, SW_TEXTS("kai-resource-reservation", "runai-reservation")) ||
           sw_texts_contain(&settings->reservation_namespaces, namespace);
}

/* The group for which the pod holds one GPU, or NULL. */
static const char *group_held_by(const struct sw_pod *pod)
{
    const struct sw_gpu_spec *gpu = pod->gpu;
    bool holds_one = gpu->demand.count == 1 && gpu->demand.items[0].count == 1 &&
                     gpu->fractions.count + gpu->claims.count == 0;

    return holds_one ? sw_labels_get(&gpu->labels, LABEL_GROUP) : NULL;
}

double sw_part_on_reserved_gpu(const struct sw_pod *pod, const struct sw_pod *holder)
{
    const char *group = group_held_by(holder);
    size_t groups = 0;
    bool is_in_group = false;

    if (!group || pod->gpu->demand.count > 0 || !sw_pod_fraction(pod, NULL))
        return 0;
    SW_EACH (label, pod->gpu->labels) {
        if (sw_streq(label->key, LABEL_GROUP) || sw_startswith(label->key, LABEL_GROUP "/")) {
            groups++;
            is_in_group |= sw_streq(label->value, group);
        }
    }
    return is_in_group ? 1 / (double)groups : 0;
}

bool sw_pod_reserves_gpu(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    if (sw_namespace_reserves_gpus(cluster->settings, pod->meta.namespace))
        return true;

    const char *group = pod->gpu && sw_pod_is_placed(pod) ? group_held_by(pod) : NULL;
    if (!group)
        return false;

    const struct sw_pod *other;
    bool is_used = false;
    SW_COW_MATCHES (other, cluster->placed_pods, pod->node_name) {
        const char *other_group = group_held_by(other);

        if (other_group && sw_streq(other_group, group) &&
            !sw_streq(other->meta.key, pod->meta.key))
            return false;
        is_used |= !sw_streq(other->meta.namespace, pod->meta.namespace) &&
                   sw_part_on_reserved_gpu(other, pod) > 0;
    }
    return is_used;
}
