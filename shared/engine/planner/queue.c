#include "shared/engine/planner/queue.h"

#include "shared/engine/usage/stats.h"
#include "shared/model/fit.h"
#include "shared/policy/verdict.h"

static bool could_use(const struct sw_policy_input *input, const struct sw_node_capacity *capacity,
                      const struct sw_device_group *group)
{
    bool asks_for_it = false;

    for (size_t i = 0; i < sw_allocation_count(input->pod); i++)
        asks_for_it |= sw_gpu_request_of(capacity, input->pod, i).group == group;
    return asks_for_it &&
           sw_pod_fit(input->pod, capacity->node, capacity).obstacle == SW_OBSTACLE_NONE &&
           !sw_verdict_filter(input, capacity->node).rule;
}

struct sw_queue sw_queue_of(const struct sw_cluster_state *cluster, int64_t now)
{
    struct sw_queue queue = {.longest_wait_seconds = NAN};
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_policy_input) pending = {0};
    struct sw_mean wait = {0};
    const struct sw_node_info *node;
    const struct sw_pod *pod;

    SW_COW_EACH (pod, cluster->gpu_pods) {
        if (sw_pod_is_pending(pod) && sw_pod_requests_gpu(pod)) {
            double seconds =
                pod->meta.created > 0 ? (double)SW_MAX(now - pod->meta.created, 0) : NAN;

            *SW_PUSH(&scratch, pending) = sw_policy_input_of(cluster, pod, SW_STAGE_PLACEMENT, now);
            sw_mean_add(&wait, seconds, 1);
            queue.longest_wait_seconds = fmax(queue.longest_wait_seconds, seconds);
        }
    }
    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        const struct sw_node_capacity capacity = sw_capacity_of(cluster, node, &scratch);

        SW_EACH (group, capacity.groups) {
            double gpus = sw_capacity_free_gpus(&capacity, group);
            bool is_usable = pending.count == 0;

            SW_EACH (input, pending)
                is_usable = is_usable || could_use(input, &capacity, group);
            queue.free_gpus += gpus;
            queue.stranded_gpus += is_usable ? 0 : gpus;
        }
    }
    queue.pending = pending.count;
    queue.mean_wait_seconds = sw_mean_of(&wait);
    return queue;
}
