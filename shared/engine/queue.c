#include "shared/engine/queue.h"

#include "shared/engine/outlook.h"
#include "shared/engine/stats.h"
#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"

int64_t sw_free_units(const struct sw_cluster *cluster, const struct sw_host *host,
                      const struct sw_offer *offer)
{
    const struct sw_pod *pod;
    int64_t taken = 0;

    SW_TABLE_MATCHES (pod, cluster->placed_pods, host->meta.name)
        taken = sw_quantity_add(taken, sw_amounts_get(&pod->gpu->demand, offer->resource));
    return SW_MAX(offer->count - taken, 0);
}

/* What is left of one offer. Where cards are divided by amount, only the room knows. */
struct vacancy {
    const struct sw_room *room;
    const struct sw_offer *offer;
    int64_t units;
    bool is_divided;
};

static bool has_gpus_for(const struct vacancy *vacancy, const struct sw_pod *pod)
{
    if (vacancy->is_divided) {
        const struct sw_ask ask = sw_ask_of(vacancy->room, pod, 0);

        return ask.stock && sw_space_usable(&vacancy->room->space, &ask) > 0;
    }

    int64_t wanted = sw_amounts_get(&pod->gpu->demand, vacancy->offer->resource);
    return wanted > 0 && wanted <= vacancy->units;
}

static bool could_take(const struct sw_case *c, const struct vacancy *vacancy)
{
    const struct sw_room *room = vacancy->room;

    return has_gpus_for(vacancy, c->pod) && c->pod->cpu_milli <= room->space.cpu_milli &&
           c->pod->memory_bytes <= room->space.memory_bytes &&
           sw_pod_obstacle(c->pod, room->host).kind == SW_OBSTACLE_NONE &&
           !sw_verdict_bar(c, room->host).rule;
}

struct sw_queue sw_queue_of(const struct sw_cluster *cluster, int64_t now)
{
    struct sw_queue queue = {.longest_wait_seconds = NAN};
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_case) waiting = {0};
    struct sw_mean wait = {0};
    const struct sw_host *host;
    const struct sw_pod *pod;

    SW_TABLE_EACH (pod, cluster->gpu_pods) {
        if (!*pod->node_name && !pod->finished && sw_pod_requests_gpu(pod)) {
            double seconds =
                pod->meta.created > 0 ? (double)SW_MAX(now - pod->meta.created, 0) : NAN;

            *SW_PUSH(&scratch, waiting) = sw_case_open(cluster, pod, SW_STAGE_PLACEMENT, now);
            sw_mean_add(&wait, seconds, 1);
            queue.longest_wait_seconds = fmax(queue.longest_wait_seconds, seconds);
        }
    }

    SW_TABLE_EACH (host, cluster->objects[SW_KIND_NODE]) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        const struct sw_room room = sw_outlook_of(cluster, NULL, host, NULL, &arena).room;

        SW_EACH (offer, host->offers) {
            const struct vacancy vacancy = {&room, offer, sw_free_units(cluster, host, offer),
                                            host->hardware.hami && host->offers.count == 1 &&
                                                room.devices > 0};
            double cards = vacancy.is_divided
                               ? (double)sw_space_idle(&room.space, room.devices) / SW_WHOLE_CARD
                               : (double)vacancy.units * sw_offer_card_share(host, offer);
            bool usable = waiting.count == 0;

            SW_EACH (c, waiting)
                usable = usable || could_take(c, &vacancy);
            queue.free_cards += cards;
            queue.stranded_cards += usable ? 0 : cards;
        }
    }
    queue.pending = waiting.count;
    queue.mean_wait_seconds = sw_mean_of(&wait);
    return queue;
}
