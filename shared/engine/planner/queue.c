#include "shared/engine/planner/queue.h"

#include "shared/engine/usage/stats.h"
#include "shared/model/fit.h"
#include "shared/model/fit_key.h"
#include "shared/policy/cap_tally.h"
#include "shared/policy/verdict.h"

/* Pending pods that fit the same nodes. The rules may still treat them differently. */
typedef SW_LIST(struct sw_policy_input) pod_class;

struct pending {
    struct sw_arena *arena;
    SW_LIST(pod_class *) classes;
    struct sw_map classes_by_key;
};

static void add_pending(struct pending *pending, const struct sw_policy_input *input)
{
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_fit_key_write(input->pod, &key);

    pod_class *class = sw_map_get(&pending->classes_by_key, key.data);
    if (!class) {
        class = SW_NEW(pending->arena, pod_class, 1);
        sw_map_set(&pending->classes_by_key, pending->arena,
                   sw_arena_text(pending->arena, key.data), class);
        *SW_PUSH(pending->arena, pending->classes) = class;
    }
    *SW_PUSH(pending->arena, *class) = *input;
}

static bool rules_allow_any(const pod_class *class, const struct sw_node_info *node)
{
    SW_EACH (input, *class)
        if (!sw_verdict_filter(input, node).rule)
            return true;
    return false;
}

/* One pod of each class that the node, or one that is equivalent, might take. */
static sw_pod_list pods_to_try(const struct pending *pending, const struct sw_node_info *node,
                               struct sw_arena *arena)
{
    sw_pod_list pods = {0};

    SW_EACH (class, pending->classes) {
        const struct sw_pod *pod = (*class)->items[0].pod;
        enum sw_obstacle obstacle = sw_pod_fit(pod, node, NULL).obstacle;
        bool may_fit = obstacle == SW_OBSTACLE_NONE || obstacle == SW_OBSTACLE_TOO_SMALL ||
                       sw_pod_selects_by_per_node_label(pod, node);

        if (may_fit && rules_allow_any(*class, node))
            *SW_PUSH(arena, pods) = pod;
    }
    return pods;
}

static bool any_could_use(const sw_pod_list *pods, const struct sw_node_capacity *capacity,
                          const struct sw_device_group *group)
{
    SW_EACH (pod, *pods) {
        bool asks_for_it = false;

        for (size_t i = 0; i < sw_allocation_count(*pod); i++)
            asks_for_it |= sw_gpu_request_of(capacity, *pod, i).group == group;
        if (asks_for_it && sw_pod_fit(*pod, capacity->node, capacity).obstacle == SW_OBSTACLE_NONE)
            return true;
    }
    return false;
}

static void add_free_gpus(struct sw_queue *queue, const struct sw_cluster_state *cluster,
                          const struct pending *pending,
                          const struct sw_equivalent_nodes *equivalent)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (!equivalent->nodes.items[0]->object)
        return;

    const sw_pod_list pods = pods_to_try(pending, equivalent->nodes.items[0], &scratch);
    SW_EACH (member, equivalent->nodes) {
        /* The group keeps a node as it was when the nodes were grouped. */
        const struct sw_node_info *node = sw_cluster_node(cluster, (*member)->meta.name);
        const struct sw_node_capacity capacity = sw_capacity_of(cluster, node, &scratch);

        SW_EACH (group, capacity.groups) {
            double gpus = sw_capacity_free_gpus(&capacity, group);

            queue->free_gpus += gpus;
            if (gpus != 0 && queue->pending > 0 && !any_could_use(&pods, &capacity, group))
                queue->stranded_gpus += gpus;
        }
    }
}

struct sw_queue sw_queue_of(const struct sw_cluster_state *cluster, int64_t now)
{
    struct sw_queue queue = {.longest_wait_seconds = NAN};
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_cap_tally tally = {cluster, now, .arena = &scratch};
    struct pending pending = {.arena = &scratch};
    struct sw_mean wait = {0};
    const struct sw_pod *pod;

    SW_COW_EACH (pod, cluster->gpu_pods) {
        if (sw_pod_is_pending(pod) && sw_pod_requests_gpu(pod)) {
            const struct sw_policy_input input =
                sw_cap_tally_input(&tally, pod, SW_STAGE_PLACEMENT);
            double seconds =
                pod->meta.created > 0 ? (double)SW_MAX(now - pod->meta.created, 0) : NAN;

            add_pending(&pending, &input);
            queue.pending++;
            sw_mean_add(&wait, seconds, 1);
            queue.longest_wait_seconds = fmax(queue.longest_wait_seconds, seconds);
        }
    }
    queue.mean_wait_seconds = sw_mean_of(&wait);
    SW_EACH (equivalent, cluster->equivalence->all)
        add_free_gpus(&queue, cluster, &pending, equivalent);
    return queue;
}
