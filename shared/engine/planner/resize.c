#include "shared/engine/planner/resize.h"

#include "shared/engine/planner/new_pools.h"
#include "shared/engine/planner/peaks.h"
#include "shared/engine/planner/resized_pod.h"
#include "shared/model/prices.h"
#include "shared/model/selection.h"
#include "shared/policy/verdict.h"

#define MAX_POOLS_OF_TODAY 64
#define MAX_ZONES 8

struct finder {
    const struct sw_fleet *fleet;
    const struct sw_demand *demand;
    struct sw_movables result;
    struct sw_arena scratch;
    sw_fleet_nodes *in_each_zone; /* for each family, one node of each of its zones */
    struct sw_map replicas_left;  /* an int64_t for each capped namespace */
};

static double weight_of(const struct sw_fleet_pool *pool)
{
    return pool->example_node->weight * (double)pool->nodes.count;
}

static int by_weight(const void *left, const void *right)
{
    const struct sw_fleet_pool *const *a = left, *const *b = right;

    if (weight_of(*a) != weight_of(*b))
        return weight_of(*a) > weight_of(*b) ? -1 : 1;
    return ((*a)->index > (*b)->index) - ((*a)->index < (*b)->index);
}

/* Under the "single" MIG strategy a slice is named like a whole GPU, so a pod that does not select
 * its pool could land on a new one. */
static bool would_attract_others(const struct finder *f, const struct sw_target *target)
{
    if (!target->pool->base || !target->device.mig_profile ||
        !sw_streq(target->resource->name, SW_GPU))
        return false;
    SW_EACH (workload, f->demand->workloads)
        SW_EACH (demand, (*workload)->demands)
            if (demand->existing && sw_demand_fits(demand, target->pool->about.example, NULL))
                return true;
    return false;
}

static bool can_be_sized(const struct sw_fleet *fleet, const struct sw_fleet_pool *pool)
{
    return !fleet->advice->nodes.items[pool->example_node->index].unsliceable;
}

static void add_targets(struct finder *f)
{
    const struct sw_fleet *fleet = f->fleet;
    SW_LIST(struct sw_fleet_pool *) pools = {fleet->pools.items, fleet->pools.count};
    size_t of_today = 0;

    SW_MOVE(&f->scratch, pools);
    SW_SORT(pools, by_weight);
    f->result.first_targets = SW_NEW(fleet->arena, size_t, pools.count);
    SW_EACH (entry, pools) {
        struct sw_fleet_pool *pool = *entry;
        const struct sw_node_info *example = pool->about.example;

        f->result.first_targets[pool->index] = SIZE_MAX;
        if (pool->frozen_because || (!pool->base && of_today++ >= MAX_POOLS_OF_TODAY) ||
            f->result.targets.count + example->resources.count > SW_MAX_TARGETS)
            continue;
        f->result.first_targets[pool->index] = f->result.targets.count;
        SW_EACH (resource, example->resources) {
            struct sw_target *target = SW_PUSH(fleet->arena, f->result.targets);

            *target =
                (struct sw_target){pool, resource, .device = sw_device_size_of(example, resource)};
            target->takes_workloads =
                pool->about.label.key && can_be_sized(fleet, pool) && !resource->from_dra &&
                sw_resource_is_nvidia(resource->name) && resource->replicas > 0 &&
                resource->sharing != SW_SHARING_UNKNOWN && !would_attract_others(f, target);
        }
    }
}

static void add_zone(struct finder *f, size_t family, const struct sw_fleet_node *node)
{
    sw_fleet_nodes *known = &f->in_each_zone[family];

    SW_EACH (other, *known)
        if (sw_streq((*other)->zone, node->zone))
            return;
    if (known->count < MAX_ZONES)
        *SW_PUSH(&f->scratch, *known) = node;
}

static void find_zones(struct finder *f)
{
    const struct sw_fleet *fleet = f->fleet;

    f->in_each_zone = SW_NEW(&f->scratch, sw_fleet_nodes, fleet->family_count);
    SW_EACH (node, fleet->nodes) {
        add_zone(f, node->pool->family, node);
        if (node->family != SIZE_MAX)
            add_zone(f, node->family, node);
    }
}

/* Returns NULL if the namespace has no cap. */
static int64_t *replicas_left(struct finder *f, const char *namespace)
{
    int64_t cap = sw_settings_replica_cap(f->fleet->cluster->settings, namespace);
    int64_t *left = sw_map_get(&f->replicas_left, namespace);

    if (!left && cap != SW_NO_CAP) {
        left = SW_NEW(&f->scratch, int64_t, 1);
        *left = cap;
        sw_map_set(&f->replicas_left, &f->scratch, namespace, left);
    }
    return left;
}

static void count_present_replicas(const struct sw_fleet_workload *workload, int64_t *left)
{
    SW_EACH (demand, workload->demands)
        if (demand->existing || workload->class != SW_CLASS_BATCH)
            *left -= sw_share_on_node(demand->input, demand->pool->about.example).replicas;
}

/* A namespace's batch work may peak at another time than its pool's does, so that peak is added. */
static void count_replicas(struct finder *f)
{
    const struct sw_demand *demand = f->demand;
    sw_period_list batch = {0};

    for (size_t i = 0; i < demand->workloads.count; i++) {
        const struct sw_fleet_workload *workload = demand->workloads.items[i];
        int64_t *left = replicas_left(f, workload->namespace);
        if (!left)
            continue;

        count_present_replicas(workload, left);
        SW_EACH (period, workload->profiles.items[0]->periods)
            if (workload->class == SW_CLASS_BATCH && period->shares)
                *SW_PUSH(&f->scratch, batch) = period;
        if (i + 1 == demand->workloads.count ||
            !sw_streq(workload->namespace, demand->workloads.items[i + 1]->namespace)) {
            *left -= sw_peak_units(&batch).amount;
            batch = (sw_period_list){0};
        }
    }
}

/* Why the workload may be neither resized nor scaled to zero, or NULL. */
static const char *why_unchangeable(const struct finder *f,
                                    const struct sw_fleet_workload *workload)
{
    if (workload->class == SW_CLASS_BATCH)
        return workload->pods.count > 0 || sw_endswith(workload->workload.kind, "Job")
                   ? "is batch work"
                   : "has no pod now";
    if (workload->without_pool.count > 0 || workload->demands.count == 0)
        return "has a pod that fits no node";
    SW_EACH (pod, workload->pods)
        if (sw_labels_has(&(*pod)->gpu->annotations, SW_ANNOTATION_PLAN, "keep"))
            return "is annotated " SW_ANNOTATION_PLAN ": keep";
    SW_EACH (demand, workload->demands) {
        if (demand->pinned_because && !demand->may_change_pool)
            return demand->pinned_because;
        if (demand->pool != workload->demands.items[0].pool ||
            demand->resource != workload->demands.items[0].resource)
            return "runs on several kinds of device";
    }
    if (f->result.first_targets[workload->demands.items[0].pool->index] == SIZE_MAX)
        return "is in a pool that this plan leaves out";
    if (workload->measured_steps < SW_STEPS_TO_RESIZE)
        return "has under a day of history";
    return NULL;
}

static const char *why_unsizeable(const struct finder *f, const struct sw_fleet_workload *workload)
{
    SW_EACH (pod, workload->pods) {
        const struct sw_gpu_spec *gpu = (*pod)->gpu;

        if (gpu->claims.count > 0)
            return "uses DRA claims";
        if (gpu->fractions.count > 0)
            return "asks for a fraction of a GPU";
        if (gpu->demand.count != 1 || gpu->demand.items[0].count != 1)
            return "has several GPUs in a pod";
    }
    SW_EACH (profile, workload->profiles)
        if ((*profile)->reserved_memory && isnan((*profile)->hinted_memory_mib))
            return "reserves GPU memory, and has no hint of what it needs";
    SW_EACH (profile, workload->profiles)
        if ((*profile)->saturates_slice)
            return "uses all of its slice, so what it needs is not known";
    if (!can_be_sized(f->fleet, workload->demands.items[0].pool))
        return "runs on GPUs that cannot be compared with others";
    return isnan(workload->memory_mib) ? "has no figures for its GPU memory" : NULL;
}

static struct sw_device_need need_of(const struct sw_fleet *fleet,
                                     const struct sw_fleet_workload *workload)
{
    const struct sw_pod_demand *demand = &workload->demands.items[0];
    const struct sw_node_info *home = demand->pool->about.example;
    struct sw_device_need need = {
        home->hardware.model, NAN,
        sw_mig_profile_share(home->hardware.model,
                             home->resources.items[demand->resource].mig_profile),
        NAN, .is_production = workload->profiles.items[0]->is_production};

    SW_EACH (profile, workload->profiles) {
        const struct sw_device_need own =
            sw_device_need_of(&fleet->cluster->settings->engine, *profile);

        need.load = fmax(
            need.load, sw_load_on_model(own.load, own.model ? own.model : need.model, need.model));
        need.memory_mib = fmax(need.memory_mib, own.memory_mib);
    }
    return need;
}

static bool is_idle(const struct sw_fleet_workload *workload, double idle_below)
{
    const struct sw_workload_profile *profile = workload->profiles.items[0];

    return workload->class == SW_CLASS_SERVICE && !profile->is_production &&
           sw_is_one_of(workload->workload.kind,
                        SW_TEXTS("Deployment", "StatefulSet", "Rollout")) &&
           profile->status == SW_STATUS_IDLE && profile->busiest_utilization.peak < idle_below;
}

struct sw_pod_demand *sw_move_demands(const struct sw_fleet *fleet,
                                      const struct sw_movable *movable,
                                      const struct sw_target *target, struct sw_arena *arena)
{
    struct sw_pod_demand *moved =
        sw_arena_copy(arena, movable->demands, movable->pods, sizeof *moved);
    const struct sw_pod *pod = NULL;

    if (movable->workload)
        pod = sw_resize_pod(movable->workload->newest, movable->demands->pool, target->pool,
                            target->resource->name, arena)
                  .pod;
    for (size_t i = 0; i < movable->pods; i++) {
        if (pod)
            sw_demand_set_pod(fleet, &moved[i], pod, arena);
        moved[i].is_moved = true;
        moved[i].pinned_because = NULL;
        sw_demand_set_pool(
            &moved[i], target->pool,
            sw_load_on_model(movable->need.load, movable->need.model, target->device.model),
            movable->need.memory_mib);
    }
    return moved;
}

static const char *label_of(const struct sw_fleet_pool *pool, const char *key)
{
    return sw_labels_first(&pool->about.example->labels, SW_TEXTS(key));
}

/* An image may run on one architecture only, and a spot node can be taken away. Between a node with
 * a price and one without, nobody can say whether a move pays. */
static bool is_as_good(const struct sw_fleet_pool *pool, const struct sw_fleet_pool *home)
{
    return !isnan(pool->example_node->monthly_cost) == !isnan(home->example_node->monthly_cost) &&
           sw_streq(label_of(pool, "kubernetes.io/arch"), label_of(home, "kubernetes.io/arch")) &&
           sw_streq(label_of(pool, "topology.kubernetes.io/region"),
                    label_of(home, "topology.kubernetes.io/region")) &&
           sw_labels_mark_spot(&pool->about.example->labels) <=
               sw_labels_mark_spot(&home->about.example->labels);
}

/* Tries its first pod on one node in each zone. A rule that only warns counts too, since the plan
 * should not add a violation. */
static bool can_run_on(const struct finder *f, const struct sw_movable *movable,
                       const struct sw_target *target)
{
    const struct sw_fleet_pool *pool = target->pool, *home = movable->demands->pool;
    if (!is_as_good(pool, home) ||
        (movable->workload->needs_two_zones && f->in_each_zone[pool->family].count < 2))
        return false;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_movable first = *movable;
    first.pods = 1;

    const struct sw_pod_demand *moved = sw_move_demands(f->fleet, &first, target, &scratch);
    bool fits = false;
    SW_EACH (node, f->in_each_zone[pool->family])
        fits = fits || sw_demand_fits(moved, sw_node_in_pool(f->fleet, *node, target->pool), NULL);
    return fits && !sw_violates_any_rule(moved->input, pool->about.example);
}

static bool may_get_replicas(struct finder *f, const struct sw_movable *movable)
{
    const int64_t *left = replicas_left(f, movable->workload->namespace);

    SW_EACH (pod, movable->workload->pods)
        if (sw_pod_refuses_sharing(*pod))
            return false;
    return !left || movable->demands->shares || *left >= (int64_t)movable->pods;
}

/* Each workload that may get replicas takes its part of the cap at once, whether the search then
 * uses it or not. So no choice of targets can exceed the cap. */
static const struct sw_target_set *targets_of(struct finder *f, const struct sw_movable *movable)
{
    const struct sw_engine_settings *settings = &f->fleet->cluster->settings->engine;
    struct sw_target_set *set = SW_NEW(f->fleet->arena, struct sw_target_set, 1);
    bool may_share = may_get_replicas(f, movable), shares = false, could_run = false;
    const struct sw_target *asked = NULL;

    for (size_t i = 0; i < f->result.targets.count; i++) {
        const struct sw_target *target = &f->result.targets.items[i];
        bool is_shared = target->device.replicas > 1;

        if (i == movable->home || !target->takes_workloads || (is_shared && !may_share) ||
            !sw_fits_device(settings, &movable->need, &target->device))
            continue;
        /* The new pools of a family differ only in their layouts, so one answers for the next. */
        if (!asked || !target->pool->base || !asked->pool->base ||
            asked->pool->family != target->pool->family ||
            (asked->device.replicas > 1) != is_shared) {
            could_run = can_run_on(f, movable, target);
            asked = target;
        }
        sw_target_set_put(set, i, could_run);
        shares |= could_run && is_shared;
    }

    int64_t *left = replicas_left(f, movable->workload->namespace);
    if (left && shares && !movable->demands->shares)
        *left -= (int64_t)movable->pods;
    return set;
}

static size_t home_of(const struct finder *f, const struct sw_pod_demand *demand)
{
    return f->result.first_targets[demand->pool->index] + demand->resource;
}

static void add_workload(struct finder *f, const struct sw_fleet_workload *workload)
{
    static const struct sw_target_set no_targets;
    const char **left_alone = &f->result.left_alone[workload->index];

    *left_alone = why_unchangeable(f, workload);
    if (*left_alone)
        return;

    struct sw_movable movable = {
        workload,
        workload->demands.items,
        workload->demands.count,
        home_of(f, workload->demands.items),
        &no_targets,
        need_of(f->fleet, workload),
        .is_idle = is_idle(workload, f->fleet->cluster->settings->engine.idle_below)};
    SW_EACH (demand, workload->demands)
        movable.breaks_a_rule |= demand->breaks_a_rule;
    *left_alone = why_unsizeable(f, workload);
    if (!*left_alone)
        movable.targets = targets_of(f, &movable);
    if (!*left_alone || movable.is_idle)
        *SW_PUSH(f->fleet->arena, f->result.list) = movable;
}

static bool tolerates_taints(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (taint, node->taints)
        if (!sw_pod_tolerates(pod, taint))
            return false;
    return true;
}

/* Such a pod stays on nodes like its own, but they may be in another pool. */
static void add_pods_without_gpus(struct finder *f)
{
    const struct sw_fleet *fleet = f->fleet;
    struct sw_target_set **sets = SW_NEW(&f->scratch, struct sw_target_set *, fleet->pools.count);

    SW_EACH (demand, f->demand->without_gpus) {
        const struct sw_fleet_pool *home = demand->pool;
        if (demand->pinned_because || demand->existing->eviction.selects_nodes ||
            f->result.first_targets[home->index] == SIZE_MAX)
            continue;

        if (!sets[home->index]) {
            sets[home->index] = SW_NEW(fleet->arena, struct sw_target_set, 1);
            SW_EACH (pool, fleet->pools) {
                size_t i = f->result.first_targets[(*pool)->index];

                if (i != SIZE_MAX && *pool != home && (*pool)->family == home->family &&
                    tolerates_taints(demand->pod, (*pool)->about.example))
                    sw_target_set_put(sets[home->index], i, true);
            }
        }
        *SW_PUSH(fleet->arena, f->result.list) = (struct sw_movable){
            .demands = demand, .pods = 1, .home = home_of(f, demand), .targets = sets[home->index]};
    }
}

struct sw_movables sw_find_movables(const struct sw_fleet *fleet, const struct sw_demand *demand)
{
    struct finder f = {fleet, demand,
                       .result.left_alone =
                           SW_NEW(fleet->arena, const char *, demand->workloads.count)};

    add_targets(&f);
    find_zones(&f);
    count_replicas(&f);
    SW_EACH (workload, demand->workloads)
        add_workload(&f, *workload);
    add_pods_without_gpus(&f);
    sw_arena_done(&f.scratch);
    return f.result;
}
