#include "shared/engine/planner/queue.h"

#include "shared/engine/usage/node_load.h"
#include "shared/engine/usage/stats.h"
#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"

int64_t sw_free_units(const struct sw_cluster_state *cluster, const struct sw_node_info *info,
                      const struct sw_gpu_resource *resource)
{
    const struct sw_pod *pod;
    int64_t taken = 0;

    SW_COW_MATCHES (pod, cluster->placed_pods, info->meta.name)
        taken = sw_quantity_add(taken, sw_amounts_get(&pod->gpu->demand, resource->name));
    return SW_MAX(resource->count - taken, 0);
}

/* What is left of one offer. Where cards are divided by amount, only the room knows. */
struct vacancy {
    const struct sw_room *room;
    const struct sw_gpu_resource *resource;
    int64_t units;
    bool is_divided;
};

static bool has_gpus_for(const struct vacancy *vacancy, const struct sw_pod *pod)
{
    if (vacancy->is_divided) {
        const struct sw_ask ask = sw_ask_of(vacancy->room, pod, 0);

        return ask.stock && sw_space_usable(&vacancy->room->space, &ask) > 0;
    }

    int64_t wanted = sw_amounts_get(&pod->gpu->demand, vacancy->resource->name);
    return wanted > 0 && wanted <= vacancy->units;
}

static bool could_take(const struct sw_policy_input *input, const struct vacancy *vacancy)
{
    const struct sw_room *room = vacancy->room;

    return has_gpus_for(vacancy, input->pod) && input->pod->cpu_milli <= room->space.cpu_milli &&
           input->pod->memory_bytes <= room->space.memory_bytes &&
           sw_pod_obstacle(input->pod, room->info).kind == SW_OBSTACLE_NONE &&
           !sw_verdict_filter(input, room->info).rule;
}

struct sw_queue sw_queue_of(const struct sw_cluster_state *cluster, int64_t now)
{
    struct sw_queue queue = {.longest_wait_seconds = NAN};
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_policy_input) waiting = {0};
    struct sw_mean wait = {0};
    const struct sw_node_info *info;
    const struct sw_pod *pod;

    SW_COW_EACH (pod, cluster->gpu_pods) {
        if (!*pod->node_name && !pod->finished && sw_pod_requests_gpu(pod)) {
            double seconds =
                pod->meta.created > 0 ? (double)SW_MAX(now - pod->meta.created, 0) : NAN;

            *SW_PUSH(&scratch, waiting) = sw_policy_input_of(cluster, pod, SW_STAGE_PLACEMENT, now);
            sw_mean_add(&wait, seconds, 1);
            queue.longest_wait_seconds = fmax(queue.longest_wait_seconds, seconds);
        }
    }

    SW_COW_EACH (info, cluster->objects[SW_KIND_NODE]) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        const struct sw_room room = sw_outlook_of(cluster, NULL, info, NULL, &arena).room;

        SW_EACH (resource, info->resources) {
            const struct vacancy vacancy = {&room, resource, sw_free_units(cluster, info, resource),
                                            info->hardware.hami && info->resources.count == 1 &&
                                                room.devices > 0};
            double cards = vacancy.is_divided
                               ? (double)sw_space_idle(&room.space, room.devices) / SW_WHOLE_CARD
                               : (double)vacancy.units * sw_resource_gpu_share(info, resource);
            bool usable = waiting.count == 0;

            SW_EACH (input, waiting)
                usable = usable || could_take(input, &vacancy);
            queue.free_cards += cards;
            queue.stranded_cards += usable ? 0 : cards;
        }
    }
    queue.pending = waiting.count;
    queue.mean_wait_seconds = sw_mean_of(&wait);
    return queue;
}
