#include "shared/engine/planner/pod_demand.h"

#include <inttypes.h>

#include "shared/model/fit.h"
#include "shared/model/volumes.h"
#include "shared/policy/verdict.h"

#define DISRUPTION_OF_ANY_POD 0.01
#define DISRUPTION_OF_A_WAIT 16.0

static struct sw_pod *unbound_copy(const struct sw_pod *pod, struct sw_arena *arena)
{
    struct sw_pod *copy = SW_NEW(arena, struct sw_pod, 1);

    *copy = *pod;
    copy->node_name = "";
    copy->finished = false;
    return copy;
}

/* We do not keep the tolerations of a pod without GPUs, but it has those for its node. Most pods
 * are such, so those that are alike share one stand-in. */
static const struct sw_pod *stand_in_for(const struct sw_fleet *fleet, const struct sw_pod *pod,
                                         const struct sw_node_info *node)
{
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_buf_printf(&key, "%" PRId64 " %" PRId64 " %d", pod->cpu_milli, pod->memory_bytes,
                  (int)pod->eviction.controller);
    if (pod->eviction.anti_affinity)
        sw_buf_printf(&key, " %s", pod->meta.key);
    SW_EACH (taint, node->taints)
        sw_buf_printf(&key, "\n%s=%s:%s", taint->key, taint->value, taint->effect);

    struct sw_pod *stand_in = sw_map_get(fleet->stand_ins, key.data);
    if (stand_in)
        return stand_in;

    struct sw_gpu_spec *spec = SW_NEW(fleet->arena, struct sw_gpu_spec, 1);
    SW_EACH (taint, node->taints)
        *SW_PUSH(fleet->arena, spec->tolerations) =
            (struct sw_toleration){taint->key, "Equal", taint->value, .effect = taint->effect};
    stand_in = unbound_copy(pod, fleet->arena);
    stand_in->gpu = spec;
    sw_map_set(fleet->stand_ins, fleet->arena, sw_arena_text(fleet->arena, key.data), stand_in);
    return stand_in;
}

void sw_demand_set_pod(const struct sw_fleet *fleet, struct sw_pod_demand *demand,
                       const struct sw_pod *pod, struct sw_arena *arena)
{
    struct sw_policy_input *input = SW_NEW(arena, struct sw_policy_input, 1);

    *input = sw_policy_input_uncapped(fleet->cluster, pod, SW_STAGE_PLACEMENT, fleet->now);
    demand->pod = pod;
    demand->input = input;
}

void sw_demand_keep_label(struct sw_pod_demand *demand, const char *key, struct sw_arena *arena)
{
    const struct sw_fleet_node *node = sw_node_to_stay_on(demand);
    const char *value = node ? sw_labels_get(&node->info->labels, key) : NULL;
    if (!value)
        return;

    struct sw_requirement same = {.key = key, .op = SW_OP_IN};
    sw_node_terms *terms = SW_PUSH(arena, demand->bounds);
    sw_selector_term *term = SW_PUSH(arena, *terms);

    *SW_PUSH(arena, same.values) = value;
    *SW_PUSH(arena, *term) = same;
}

/* A volume that we cannot see is taken to be in the pod's zone. */
static void add_volumes(const struct sw_fleet *fleet, struct sw_pod_demand *demand)
{
    SW_EACH (key, demand->existing->eviction.volume_claims) {
        const struct sw_volume *volume = sw_volume_of_claim(fleet->cluster, *key);

        if (!volume)
            sw_demand_keep_label(demand, SW_LABEL_ZONE, fleet->arena);
        else if (volume->is_local && demand->node)
            demand->pinned_because = "has a local volume";
        else if (volume->affinity.count > 0)
            *SW_PUSH(fleet->arena, demand->bounds) =
                (sw_node_terms){volume->affinity.items, volume->affinity.count};
    }
}

static bool shares_a_claim(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    SW_EACH (use, pod->gpu->claims)
        if (sw_claim_has_other_pods(cluster, pod, use))
            return true;
    return false;
}

static const char *why_pinned(const struct sw_fleet *fleet, const struct sw_pod *pod)
{
    if (pod->eviction.writes_host_path)
        return "writes to a hostPath volume";
    if (pod->gpu && shares_a_claim(fleet->cluster, pod))
        return "shares a claim with another pod";
    if (pod->gpu && sw_texts_contain(&pod->gpu->topology_keys, SW_LABEL_HOSTNAME))
        return "has a host port, pod affinity or a spread constraint between hosts";
    if (pod->gpu && sw_pod_avoids_pods_without_gpus(fleet->cluster, pod))
        return "has anti-affinity against pods without GPUs";
    if (pod->gpu && !sw_pod_requests_gpu(pod))
        return "reaches GPUs without asking for them";
    if (sw_pod_is_waited_for(pod))
        return NULL;
    if (!pod->gpu && pod->eviction.selects_nodes)
        return "has no GPU, and selects particular nodes by their labels or their pods";
    if (pod->eviction.is_forbidden)
        return "has a do-not-disrupt annotation";
    return pod->eviction.controller == SW_CONTROLLER_NONE ? "has no controller" : NULL;
}

struct sw_pod_demand sw_demand_of_pod(const struct sw_fleet *fleet, const struct sw_pod *pod,
                                      const struct sw_fleet_node *node)
{
    struct sw_pod_demand demand = {.existing = pod, .node = node};

    if (pod->gpu) {
        sw_demand_set_pod(fleet, &demand, unbound_copy(pod, fleet->arena), fleet->arena);
        SW_EACH (key, pod->gpu->topology_keys)
            sw_demand_keep_label(&demand, *key, fleet->arena);
    } else {
        demand.pod = stand_in_for(fleet, pod, node->info);
    }
    if (node)
        demand.pinned_because = why_pinned(fleet, pod);
    add_volumes(fleet, &demand);
    return demand;
}

struct sw_pod_demand sw_demand_like_pod(const struct sw_fleet *fleet, const struct sw_pod *pod)
{
    struct sw_pod_demand demand = {0};

    sw_demand_set_pod(fleet, &demand, unbound_copy(pod, fleet->arena), fleet->arena);
    return demand;
}

void sw_claim_whole_gpus(struct sw_gpu_spec *spec, int64_t count, struct sw_arena *arena)
{
    struct sw_claim *claim = SW_NEW(arena, struct sw_claim, 1);
    struct sw_claim_use *use = SW_NEW(arena, struct sw_claim_use, 1);
    struct sw_claim_request *request = SW_PUSH(arena, claim->requests);

    *SW_PUSH(arena, request->options) =
        (struct sw_request_option){.name = "",
                                   .class_name = SW_DRA_DRIVER,
                                   .selector.driver = SW_DRIVER_NVIDIA,
                                   .count = count};
    *use = (struct sw_claim_use){SW_KIND_CLAIM_TEMPLATE, "", "", .claim = claim,
                                 .driver = SW_DRIVER_NVIDIA};
    *SW_PUSH(arena, spec->claimed) = (struct sw_claimed_gpus){use, request};
}

static int64_t part_of(int64_t allocatable, int64_t for_daemons, double share)
{
    return (int64_t)((double)SW_MAX(allocatable - for_daemons, 0) * share);
}

struct sw_pod_demand sw_demand_of_gpus(const struct sw_fleet *fleet, const char *namespace,
                                       const struct sw_fleet_pool *pool,
                                       const struct sw_gpu_resource *resource, int64_t units)
{
    struct sw_arena *arena = fleet->arena;
    struct sw_pod *pod = SW_NEW(arena, struct sw_pod, 1);
    struct sw_gpu_spec *spec = SW_NEW(arena, struct sw_gpu_spec, 1);

    *pod = (struct sw_pod){.meta = {"", namespace, "", "", ""},
                           .node_name = "",
                           .cpu_milli = INT64_MAX,
                           .memory_bytes = INT64_MAX,
                           .eviction.controller = SW_CONTROLLER_BATCH,
                           .gpu = spec};
    SW_EACH (entry, pool->nodes) {
        const struct sw_node_info *node = (*entry)->info;
        double share =
            fmin(1, (double)units * sw_resource_gpu_share(node, resource) / sw_offered_gpus(node));
        int64_t cpu = part_of(node->cpu_milli, (*entry)->daemons.cpu_milli, share);
        int64_t memory = part_of(node->memory_bytes, (*entry)->daemons.memory_bytes, share);

        pod->cpu_milli = SW_MIN(pod->cpu_milli, cpu);
        pod->memory_bytes = SW_MIN(pod->memory_bytes, memory);
    }
    *SW_PUSH(arena, spec->tolerations) = (struct sw_toleration){"", "Exists", "", .effect = ""};
    if (resource->from_dra)
        sw_claim_whole_gpus(spec, units, arena);
    else
        *SW_PUSH(arena, spec->demand) = (struct sw_amount){resource->name, units};
    return (struct sw_pod_demand){.pod = pod};
}

void sw_demand_set_pool(struct sw_pod_demand *demand, struct sw_fleet_pool *pool, double load,
                        double memory_mib)
{
    const struct sw_node_info *node =
        demand->node && demand->node->pool == pool ? demand->node->info : pool->about.example;
    const struct sw_allocation_total total = sw_allocation_total(demand->pod, node);

    demand->pool = pool;
    demand->resource = 0;
    demand->units = 0;
    demand->gpus = isnan(total.physical_gpus) ? 0 : total.physical_gpus;
    demand->shares = false;
    if (sw_allocation_count(demand->pod) == 0)
        return;

    const struct sw_allocation first = sw_allocation_of(demand->pod, node, 0);
    if (!first.resource)
        return;
    demand->resource = (size_t)(first.resource - node->resources.items);
    demand->units = first.fraction == 1 && !first.device ? first.units : 0;
    if (!sw_allocation_shares(&first))
        return;

    const char *profile = first.resource->mig_profile;
    double unknown = demand->node ? 1 : 1 / (double)SW_MAX(first.resource->replicas, 1);
    double load_share = load / 100 / sw_mig_profile_share(node->hardware.model, profile);
    double memory_share = memory_mib / sw_node_device_mib(node, profile);

    demand->load_share = isnan(load_share) ? unknown : fmin(1, load_share);
    demand->memory_share = isnan(memory_share) ? unknown : fmin(1, memory_share);
    demand->shares = true;
}

double sw_disruption_of(const struct sw_pod_demand *demand)
{
    return DISRUPTION_OF_ANY_POD + demand->gpus +
           (sw_pod_is_waited_for(demand->pod) ? DISRUPTION_OF_A_WAIT : 0);
}

static bool meets_one_of(const sw_node_terms *terms, const struct sw_node_info *node)
{
    SW_EACH (term, *terms)
        if (sw_term_selects(term, node))
            return true;
    return false;
}

bool sw_demand_fits(const struct sw_pod_demand *demand, const struct sw_node_info *node,
                    const struct sw_node_capacity *capacity)
{
    SW_EACH (terms, demand->bounds)
        if (!meets_one_of(terms, node))
            return false;
    return sw_pod_fit(demand->pod, node, capacity).obstacle == SW_OBSTACLE_NONE &&
           (!demand->input || !sw_verdict_filter(demand->input, node).rule);
}
