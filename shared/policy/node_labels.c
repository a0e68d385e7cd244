#include "shared/policy/node_labels.h"

#include "shared/model/capacity.h"
#include "shared/model/steering_labels.h"
#include "shared/policy/free_node.h"
#include "shared/policy/steering.h"
#include "shared/policy/verdict.h"

/* For each label, only this many waiting pods are tried on the nodes that the cap allows. */
enum {
    MAX_PODS_TRIED = 8
};

/* A pod that asks for one nvidia.com/gpu. */
static const struct sw_pod *plain_pod(const char *namespace, struct sw_arena *arena)
{
    struct sw_pod *pod = SW_NEW(arena, struct sw_pod, 1);
    struct sw_gpu_spec *gpu = SW_NEW(arena, struct sw_gpu_spec, 1);

    *gpu = (struct sw_gpu_spec){.workload = {"Pod", ""}, .pod_count.wanted = 1};
    *SW_PUSH(arena, gpu->demand) = (struct sw_amount){SW_GPU, 1};
    *SW_PUSH(arena, gpu->containers) = (struct sw_container){.name = "", .gpus = gpu->demand};
    *pod = (struct sw_pod){.meta = {"", namespace, "", "", ""}, .node_name = "", .gpu = gpu};
    return pod;
}

static bool offers_request(const struct sw_node_info *node, const struct sw_pod *pod)
{
    SW_EACH (demand, pod->gpu->demand)
        if (!sw_node_resource(node, demand->resource))
            return false;
    return pod->gpu->claimed.count == 0 || node->dra.devices.count > 0;
}

static bool cap_refuses(const struct sw_policy_input *input, const struct sw_node_info *node)
{
    struct sw_share violation;

    return offers_request(node, input->pod) &&
           sw_rule_replica_cap.is_violated(input, node, &violation) &&
           !sw_share_awaits_allocation(&violation);
}

static bool is_refused_anywhere(const struct sw_policy_input *input)
{
    SW_EACH (equivalent, input->cluster->equivalence->all)
        if (cap_refuses(input, equivalent->nodes.items[0]))
            return true;
    return false;
}

static bool is_refused_on_an_autoscaled_node(const struct sw_policy_input *input)
{
    SW_EACH (equivalent, input->cluster->equivalence->all)
        if (sw_node_is_autoscaled(equivalent->nodes.items[0]) &&
            cap_refuses(input, equivalent->nodes.items[0]))
            return true;
    return false;
}

static bool fits_an_allowed_node(const struct sw_policy_input *capped, const struct sw_pod *pod)
{
    struct sw_policy_input input = *capped;

    input.pod = pod;
    return sw_free_node_for(&input, &(struct sw_map){0}, 0) != NULL;
}

/* The pods of one namespace that wait for one label. */
struct waiting {
    const char *key;
    const struct sw_pod *judged; /* stands for them all; the newest can replace the most pods */
    sw_pod_list pods;
};

static int compare_ages(const void *left, const void *right)
{
    const struct sw_pod *const *a = left, *const *b = right;

    return sw_pod_is_older(*a, *b) ? -1 : 1;
}

static sw_pod_list waiting_pods(const struct sw_cluster_state *cluster, const char *namespace,
                                struct sw_arena *arena)
{
    const struct sw_pod *pod;
    sw_pod_list pods = {0};

    SW_COW_MATCHES (pod, cluster->gpu_pods, namespace)
        if (sw_pod_is_pending(pod) && !pod->gpu->gated && pod->gpu->has_affinity)
            *SW_PUSH(arena, pods) = pod;
    SW_SORT(pods, compare_ages);
    return pods;
}

static void add_if_refused(struct sw_node_labels *labels, const struct waiting *waiting,
                           struct sw_arena *arena)
{
    struct sw_cap_label label = {waiting->key,
                                 .input = sw_policy_input_of(labels->cluster, waiting->judged,
                                                             SW_STAGE_PLACEMENT, labels->now)};

    if (!sw_cap_is_enforced(&label.input) || !is_refused_anywhere(&label.input))
        return;
    if (is_refused_on_an_autoscaled_node(&label.input))
        for (size_t i = 0; i < waiting->pods.count && i < MAX_PODS_TRIED; i++)
            if (fits_an_allowed_node(&label.input, waiting->pods.items[i]))
                label.can_run_since = waiting->pods.items[i]->meta.created;
    *SW_PUSH(arena, labels->caps) = label;
}

/* The keys are worked out from the pod, so a pod cannot ask for a label that others depend on. */
static void add_namespace(struct sw_node_labels *labels, const char *namespace,
                          const sw_pod_list *pods, struct sw_arena *arena)
{
    struct waiting groups[SW_MAX_CAP_LABELS_PER_NAMESPACE] = {
        {sw_full_label_key(namespace, arena), .judged = plain_pod(namespace, arena)}};
    size_t count = 1;

    SW_EACH (pod, *pods) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        const char *key = sw_cap_label_of(*pod, &scratch);
        if (!key)
            continue;

        size_t at = 0;
        while (at < count && !sw_streq(groups[at].key, key))
            at++;
        if (at == count && count < SW_COUNT(groups))
            groups[count++].key = sw_arena_text(arena, key);
        if (at == count)
            continue;
        *SW_PUSH(arena, groups[at].pods) = *pod;
        if (at > 0)
            groups[at].judged = *pod;
    }
    for (size_t i = 0; i < count && labels->caps.count < SW_MAX_CAP_LABELS; i++)
        add_if_refused(labels, &groups[i], arena);
}

/* A pod goes on waiting for its label even if the namespace has lost its cap. */
static void add_room_labels(struct sw_node_labels *labels, const char *namespace,
                            struct sw_arena *arena)
{
    const struct sw_pod *pod;
    sw_texts keys = {0};

    SW_COW_MATCHES (pod, labels->cluster->gpu_pods, namespace) {
        const char *key = sw_pod_is_pending(pod) ? sw_room_label_of(pod, arena) : NULL;

        if (!key || sw_texts_contain(&keys, key) || keys.count == SW_MAX_CAP_LABELS_PER_NAMESPACE ||
            labels->rooms.count == SW_MAX_CAP_LABELS)
            continue;
        *SW_PUSH(arena, keys) = key;
        *SW_PUSH(arena, labels->rooms) = (struct sw_cap_label){
            key,
            .input = sw_policy_input_of(labels->cluster, pod, SW_STAGE_PLACEMENT, labels->now)};
    }
}

struct sw_node_labels sw_node_labels_new(const struct sw_cluster_state *cluster, int64_t now,
                                         struct sw_arena *arena)
{
    struct sw_node_labels labels = {.cluster = cluster, .now = now};
    sw_texts capped = {0}, idle = {0};
    const struct sw_meta *namespace;

    SW_COW_EACH (namespace, cluster->objects[SW_KIND_NAMESPACE]) {
        if (sw_settings_replica_cap(cluster->settings, namespace->name) != SW_NO_CAP)
            *SW_PUSH(arena, capped) = namespace->name;
        add_room_labels(&labels, namespace->name, arena);
    }
    sw_texts_sort(&capped);

    /* If there are too many labels, those for which pods are waiting come first. */
    SW_EACH (name, capped) {
        const sw_pod_list pods = waiting_pods(cluster, *name, arena);

        if (pods.count > 0)
            add_namespace(&labels, *name, &pods, arena);
        else
            *SW_PUSH(arena, idle) = *name;
    }
    SW_EACH (name, idle)
        add_namespace(&labels, *name, &(sw_pod_list){0}, arena);
    return labels;
}

static bool is_autoscaled_with_room(const struct sw_cluster_state *cluster,
                                    const struct sw_node_info *node, const struct sw_pod *pod)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (!sw_node_is_autoscaled(node))
        return false;

    const struct sw_node_capacity capacity = sw_capacity_of(cluster, node, &scratch);
    if (pod)
        return sw_capacity_holds(&capacity, pod);
    SW_EACH (group, capacity.groups)
        if (group->free_units > 0)
            return true;
    return false;
}

/* The scheduler would keep choosing a node without the label over a free whole GPU. Nodes that came
 * after the pod stay unlabelled even then, in case it cannot use that GPU after all. */
static bool needs_label(const struct sw_cap_label *label, const struct sw_node_info *node)
{
    if (!cap_refuses(&label->input, node))
        return false;
    return (label->can_run_since > 0 && node->meta.created <= label->can_run_since) ||
           !is_autoscaled_with_room(label->input.cluster, node, label->input.pod);
}

static size_t terms_against(const struct sw_pod *pod, const struct sw_label *label)
{
    size_t count = 0;

    SW_EACH (term, pod->gpu->affinity) {
        bool is_against = false;

        SW_EACH (requirement, *term)
            is_against |= sw_streq(requirement->key, label->key) &&
                          !sw_requirement_accepts(requirement, label->value);
        count += is_against;
    }
    return count;
}

/* A kubelet fails a pod whose affinity its node's labels break. So the node gets the label of each
 * pod that has one, and otherwise goes without the label that the pod avoids. The binding guard
 * still holds other pods back. */
static sw_labels safe_for_placed_pods(const struct sw_cluster_state *cluster,
                                      const struct sw_node_info *node, const sw_labels *wanted,
                                      struct sw_arena *arena)
{
    const struct sw_pod *pod;
    sw_labels safe = {0};

    SW_EACH (label, *wanted) {
        bool is_safe = true;

        SW_COW_MATCHES (pod, cluster->placed_pods, node->meta.name) {
            size_t against = terms_against(pod, label);

            /* A pod must not be able to keep another namespace's label off a node. */
            if (against == 0 || sw_is_foreign_cap_label(label->key, pod->meta.namespace))
                continue;
            if (pod->gpu->placed_label)
                sw_labels_set(&safe, arena, pod->gpu->placed_label, "true");
            else if (against == pod->gpu->affinity.count)
                is_safe = false;
        }
        if (is_safe)
            sw_labels_set(&safe, arena, label->key, label->value);
    }
    return safe;
}

static void add_shared_label(const struct sw_node_labels *labels, const struct sw_node_info *node,
                             const struct sw_gpu_resource *resource, sw_labels *wanted,
                             struct sw_arena *arena)
{
    enum sw_sharing sharing = sw_resource_sharing(node, resource, labels->now);

    if (sharing == SW_SHARING_NONE || !sw_resource_has_shared_label(resource->name) ||
        (sharing == SW_SHARING_UNKNOWN && is_autoscaled_with_room(labels->cluster, node, NULL)))
        return;
    sw_labels_set(wanted, arena, sw_arena_text(arena, sw_shared_label_key(resource->name).text),
                  sw_shared_label_value(resource, sharing));
}

static bool has_room(const struct sw_policy_input *input, const struct sw_node_info *node)
{
    return offers_request(node, input->pod) &&
           sw_share_on_node(input, node).kind != SW_SHARE_NONE &&
           !(sw_cap_is_enforced(input) && cap_refuses(input, node));
}

sw_labels sw_node_labels_for(const struct sw_node_labels *labels, const struct sw_node_info *node,
                             struct sw_arena *arena)
{
    sw_labels wanted = {0};

    /* A node whose device plugin and labels are both away will most likely come back as it was. */
    if (node->resources.count == 0)
        SW_EACH (label, node->object->steering_labels)
            if (!sw_is_cap_label(label->key))
                sw_labels_set(&wanted, arena, label->key, label->value);

    SW_EACH (resource, node->resources)
        if (!resource->from_dra)
            add_shared_label(labels, node, resource, &wanted, arena);
    SW_EACH (resource, node->dra.extended)
        add_shared_label(labels, node, resource, &wanted, arena);

    const char *claims = sw_claims_label_value(&node->dra);
    if (claims)
        sw_labels_set(&wanted, arena, SW_LABEL_SHARED_CLAIMS, claims);
    SW_EACH (label, labels->caps)
        if (needs_label(label, node))
            sw_labels_set(&wanted, arena, label->key, "true");
    SW_EACH (label, labels->rooms)
        if (has_room(&label->input, node))
            sw_labels_set(&wanted, arena, label->key, "true");
    return safe_for_placed_pods(labels->cluster, node, &wanted, arena);
}
