#include "shared/engine/queue.h"

#include "shared/engine/stats.h"
#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"

/* What is left on a node. */
struct room {
    const struct sw_host *host;
    int64_t cpu_milli, memory_bytes;
};

int64_t sw_free_units(const struct sw_cluster *cluster, const struct sw_host *host,
                      const struct sw_offer *offer)
{
    const struct sw_pod *pod;
    int64_t taken = 0;

    SW_TABLE_MATCHES (pod, cluster->placed_pods, host->meta.name)
        taken = sw_quantity_add(taken, sw_amounts_get(&pod->gpu->demand, offer->resource));
    return SW_MAX(offer->count - taken, 0);
}

static bool could_take(const struct sw_case *c, const struct room *room,
                       const struct sw_offer *offer, int64_t units)
{
    const struct sw_host *host = room->host;
    int64_t wanted = sw_amounts_get(&c->pod->gpu->demand, offer->resource);

    SW_EACH (taint, host->taints)
        if (!sw_pod_tolerates(c->pod, taint))
            return false;
    return wanted > 0 && wanted <= units &&
           (host->cpu_milli == 0 || room->cpu_milli + c->pod->cpu_milli <= host->cpu_milli) &&
           (host->memory_bytes == 0 ||
            room->memory_bytes + c->pod->memory_bytes <= host->memory_bytes) &&
           sw_pod_selects(c->pod, host) && !sw_verdict_bar(c, host).rule;
}

struct sw_queue sw_queue_of(const struct sw_cluster *cluster, int64_t now)
{
    struct sw_queue queue = {.longest_wait_seconds = NAN};
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_case) waiting = {0};
    SW_LIST(struct room *) rooms = {0};
    struct sw_map rooms_by_name = {0};
    struct sw_mean wait = {0};
    const struct sw_host *host;
    const struct sw_pod *pod;

    SW_TABLE_EACH (host, cluster->objects[SW_KIND_NODE]) {
        struct room *room = *SW_PUSH(&scratch, rooms) = SW_NEW(&scratch, struct room, 1);

        room->host = host;
        sw_map_set(&rooms_by_name, &scratch, host->meta.name, room);
    }
    SW_TABLE_EACH (pod, cluster->objects[SW_KIND_POD]) {
        struct room *room =
            sw_pod_is_placed(pod) ? sw_map_get(&rooms_by_name, pod->node_name) : NULL;

        if (room) {
            room->cpu_milli = sw_quantity_add(room->cpu_milli, pod->cpu_milli);
            room->memory_bytes = sw_quantity_add(room->memory_bytes, pod->memory_bytes);
        } else if (!*pod->node_name && !pod->finished && sw_pod_requests_gpu(pod)) {
            double seconds =
                pod->meta.created > 0 ? (double)SW_MAX(now - pod->meta.created, 0) : NAN;

            *SW_PUSH(&scratch, waiting) = sw_case_open(cluster, pod, SW_STAGE_PLACEMENT, now);
            sw_mean_add(&wait, seconds, 1);
            queue.longest_wait_seconds = fmax(queue.longest_wait_seconds, seconds);
        }
    }

    SW_EACH (room, rooms) {
        SW_EACH (offer, (*room)->host->offers) {
            int64_t units = sw_free_units(cluster, (*room)->host, offer);
            double cards = (double)units * sw_offer_card_share((*room)->host, offer);
            bool usable = waiting.count == 0;

            SW_EACH (c, waiting)
                usable = usable || could_take(c, *room, offer, units);
            queue.free_cards += cards;
            queue.stranded_cards += usable ? 0 : cards;
        }
    }
    queue.pending = waiting.count;
    queue.mean_wait_seconds = sw_mean_of(&wait);
    return queue;
}
