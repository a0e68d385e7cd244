#include "shared/engine/planner/node_plan.h"

#include <inttypes.h>

#include "shared/engine/planner/pod_demand.h"
#include "shared/model/fit.h"
#include "shared/policy/verdict.h"

struct planner {
    const struct sw_usage *usage;
    struct sw_arena *arena;
    struct sw_node_plan *plan;
    bool uses_mixed_strategy; /* once every node's plan is carried out */
    bool renames_replicas;

    /* The nodes with whole GPUs that no plan changes, less what has been moved there. */
    SW_LIST(struct sw_node_capacity) destinations;
    size_t *pods_changed; /* for each workload, on the plan's nodes */
};

/* Makes one pod that stands for all that the workload has on the node, and asks for whole GPUs. If
 * the workload is gone, it is taken to select any node, and to tolerate only the GPU taint. */
static const struct sw_pod *as_one_pod(const struct sw_node_workload *workload,
                                       const struct sw_pod *example, struct sw_arena *arena)
{
    const struct sw_workload_profile *profile = workload->profile;
    struct sw_pod *pod = SW_NEW(arena, struct sw_pod, 1);
    struct sw_gpu_spec *spec = SW_NEW(arena, struct sw_gpu_spec, 1);
    int64_t pods = SW_MAX(workload->units / SW_MAX(profile->units_per_pod, 1), 1);

    *pod =
        example ? *example : (struct sw_pod){.meta = {.key = "", .namespace = profile->namespace}};
    *spec = example ? *example->gpu
                    : (struct sw_gpu_spec){.workload = profile->workload, .is_template = true};
    spec->demand = (sw_amounts){0};
    spec->containers.items = NULL;
    spec->containers.count = 0;
    spec->fractions.count = 0;
    spec->claims.count = 0;
    spec->claimed.items = NULL;
    spec->claimed.count = 0;
    if (example && example->gpu->claimed.count > 0)
        sw_claim_whole_gpus(spec, workload->units, arena);
    else
        *SW_PUSH(arena, spec->demand) = (struct sw_amount){SW_GPU, workload->units};
    *SW_PUSH(arena, spec->containers) = (struct sw_container){.name = "", .gpus = spec->demand};
    pod->gpu = spec;
    pod->node_name = "";
    pod->cpu_milli = sw_quantity_multiply(pod->cpu_milli, pods);
    pod->memory_bytes = sw_quantity_multiply(pod->memory_bytes, pods);
    return pod;
}

/* A whole GPU of its present model is no worse than what it has. One of an unknown model is
 * offered only to a workload that may slow. */
static bool fits_whole_gpu(const struct planner *p, const struct sw_workload_profile *profile,
                           const struct sw_node_info *from, const struct sw_node_info *to)
{
    const struct sw_engine_settings *settings = &p->usage->cluster->settings->engine;
    const struct sw_device_need need = sw_device_need_of(settings, profile);
    const struct sw_device_size device =
        sw_device_size_of(to, sw_node_whole_gpus(to, p->usage->now));

    if (device.model)
        return device.model == from->hardware.model || sw_fits_device(settings, &need, &device);
    return !sw_must_not_slow(profile) &&
           (isnan(device.gpu_mib) || sw_memory_fits(settings, need.memory_mib, &device));
}

/* Finds another node whose free whole GPUs can take the workload, and takes them. */
static void find_destination(const struct planner *p, const struct sw_node_info *from,
                             struct sw_workload_move *move, const struct sw_pod *example)
{
    const struct sw_node_workload *workload = move->workload;
    const struct sw_pod *pod = as_one_pod(workload, example, p->arena);
    const struct sw_policy_input input =
        sw_policy_input_uncapped(p->usage->cluster, pod, SW_STAGE_PLACEMENT, p->usage->now);

    SW_EACH (capacity, p->destinations) {
        const struct sw_node_info *node = capacity->node;

        if (node == from || !sw_capacity_holds(capacity, pod) ||
            !fits_whole_gpu(p, workload->profile, from, node) ||
            sw_verdict_filter(&input, node).rule)
            continue;

        enum sw_obstacle obstacle = sw_pod_fit(pod, node, capacity).obstacle;
        bool is_excluded = obstacle == SW_OBSTACLE_SELECTORS || obstacle == SW_OBSTACLE_TAINT;
        if (is_excluded && !move->excluded)
            move->excluded = node;
        if (obstacle != SW_OBSTACLE_NONE)
            continue;

        if (workload->is_there_now) {
            sw_capacity_take_request(capacity, sw_gpu_request_of(capacity, pod, 0), SW_ANY_DEVICE);
            sw_available_take_cpu_and_memory(&capacity->free, pod);
        }
        move->destination = node;
        return;
    }
}

static struct sw_workload_move plan_move(const struct planner *p,
                                         const struct sw_node_change *change,
                                         const struct sw_node_workload *workload)
{
    const struct sw_workload_profile *profile = workload->profile;
    const struct sw_pod *example = profile->pods.count > 0 ? profile->pods.items[0] : NULL, *pod;
    struct sw_workload_move move = {
        .workload = workload,
        .displaced = sw_find_displaced(change->target, profile),
        .speed = NAN,
        .pods_elsewhere =
            profile->placed.count - SW_MIN(p->pods_changed[profile->index], profile->placed.count),
    };

    SW_COW_MATCHES (pod, p->usage->cluster->placed_pods, change->info->meta.name) {
        if (sw_find_workload_profile(p->usage, pod) == profile && pod->gpu->demand.count > 0) {
            example = pod;
            move.asks_for = pod->gpu->demand.items[0].resource;
        }
    }

    if (!move.displaced)
        move.should_ask_for = change->resource;
    else if (move.displaced->displacement == SW_KEEPS_WHOLE_GPUS)
        move.should_ask_for = change->whole_resource;
    else
        find_destination(p, change->info, &move, example);

    if (!move.displaced && change->target->mode != SW_SLICING_NONE && !change->target->in_place) {
        const struct sw_device_need need =
            sw_device_need_of(&p->usage->cluster->settings->engine, profile);
        const struct sw_device_size device =
            sw_advised_device(change->target, &change->info->hardware);

        move.speed = sw_speed_on_device(&need, &device);
    }
    return move;
}

/* A claim for part of a GPU's memory shares only that GPU. A number of shares in the driver's
 * settings would share the GPUs of every node. */
static void describe_claims(struct sw_node_change *change, struct sw_arena *arena)
{
    const struct sw_recommendation *target = change->target;
    const struct sw_node_info *info = change->info;
    bool always_shares = sw_is_surely_shared(info->resources.items[0].sharing);

    change->whole_resource = "a claim for a whole GPU";
    change->resource = change->whole_resource;
    if (target->mig_profile)
        change->resource =
            sw_arena_printf(arena, "a claim for the class mig.nvidia.com with the profile %s",
                            target->mig_profile->name);
    else if (target->mode == SW_SLICING_TIME)
        change->resource =
            sw_arena_printf(arena, "a claim with capacity.requests.memory: %" PRId64 "Mi",
                            info->hardware.gpu_mib / target->slices_per_gpu);
    change->changes_mig = change->changes_mig && !info->dra.has_dynamic_mig;
    change->changes_device_plugin = false;
    change->changes_dra_driver =
        always_shares || (target->mode == SW_SLICING_TIME && !info->dra.has_parts);
}

static struct sw_mig_layout mig_layout_of(const struct sw_node_info *info,
                                          const struct sw_recommendation *target)
{
    int64_t gpus = info->hardware.gpus;

    return (struct sw_mig_layout){target->mig_profile,
                                  target->mig_profile ? gpus - target->whole_gpus : 0, gpus};
}

static bool has_strategy(const struct sw_node_info *info, const char *strategy)
{
    return sw_labels_has(&info->labels, "nvidia.com/mig.strategy", strategy);
}

static struct sw_node_change plan_change(const struct planner *p, const struct sw_node_advice *node,
                                         const struct sw_recommendation *target)
{
    const struct sw_mig_profile *slice = target->mig_profile;
    const struct sw_node_info *info = node->info;
    bool has_replicas = target->mode == SW_SLICING_TIME;
    struct sw_node_change change = {
        .info = info,
        .target = target,
        .mig = mig_layout_of(info, target),
        .resource = SW_GPU,
        .whole_resource = SW_GPU,
        .changes_mig = slice || sw_node_has_mig(info),
        .changes_device_plugin =
            has_replicas || sw_is_surely_shared(sw_node_sharing(info, p->usage->now)),
    };

    if (sw_node_is_dra(info))
        describe_claims(&change, p->arena);
    else if (slice &&
             (has_strategy(info, "mixed") || (p->uses_mixed_strategy && !target->in_place)))
        change.resource = sw_arena_printf(p->arena, "nvidia.com/mig-%s", slice->name);
    else if (has_replicas && p->renames_replicas)
        change.resource = SW_GPU SW_SHARED_SUFFIX;

    SW_EACH (workload, node->profile->workloads) {
        const struct sw_workload_move move = plan_move(p, &change, workload);

        *SW_PUSH(p->arena, change.moves) = move;
    }
    return change;
}

static bool is_in_plan(const struct sw_node_plan *plan, const struct sw_node_advice *node)
{
    return node == plan->node || (node->pool && node->pool == plan->node->pool);
}

static void add_mig_layout(struct planner *p, const struct sw_node_advice *node)
{
    const struct sw_mig_layout layout = mig_layout_of(node->info, node->target);

    p->uses_mixed_strategy |= layout.sliced < layout.gpus || has_strategy(node->info, "none");
    SW_EACH (known, p->plan->mig_layouts)
        if (known->profile == layout.profile && known->sliced == layout.sliced &&
            known->gpus == layout.gpus)
            return;
    *SW_PUSH(p->arena, p->plan->mig_layouts) = layout;
}

static void survey_node(struct planner *p, const struct sw_node_advice *node)
{
    const struct sw_node_info *info = node->info;
    const struct sw_pod *pod;

    if (!node->target && sw_node_whole_gpus(info, p->usage->now))
        *SW_PUSH(p->arena, p->destinations) = sw_capacity_of(p->usage->cluster, info, p->arena);
    if (node->target && node->target->mig_profile && !sw_node_is_dra(info))
        add_mig_layout(p, node);
    if (!is_in_plan(p->plan, node))
        return;

    p->renames_replicas |= sw_node_resource(info, SW_GPU SW_SHARED_SUFFIX) != NULL;
    SW_COW_MATCHES (pod, p->usage->cluster->placed_pods, info->meta.name) {
        const struct sw_workload_profile *profile = sw_find_workload_profile(p->usage, pod);

        if (profile)
            p->pods_changed[profile->index]++;
    }
}

struct sw_node_plan sw_plan_node(const struct sw_advice *advice, const struct sw_node_advice *node,
                                 const struct sw_fleet_plan *fleet, struct sw_arena *arena)
{
    const struct sw_recommendation *own = &node->recommendation;
    struct sw_node_plan plan = {.node = node};
    struct planner p = {.usage = advice->usage,
                        .arena = arena,
                        .plan = &plan,
                        .pods_changed = SW_NEW(arena, size_t, advice->workloads.count)};

    SW_EACH (other, advice->nodes)
        survey_node(&p, other);

    /* Every node is planned, in one order, so that no two plans count on the same free GPU. */
    SW_EACH (other, advice->nodes) {
        if (!other->target)
            continue;

        const struct sw_node_change change = plan_change(&p, other, other->target);
        if (!is_in_plan(&plan, other))
            continue;
        *SW_PUSH(arena, plan.changes) = change;
        plan.changes_mig_strategy |= p.uses_mixed_strategy && change.mig.profile &&
                                     !sw_node_is_dra(change.info) &&
                                     !has_strategy(change.info, "mixed");
        if (fleet)
            plan.fleet_actions[fleet->nodes.items[other->profile->index].action]++;
    }
    if (plan.changes.count > 0)
        return plan;

    if (fleet)
        plan.fleet_actions[fleet->nodes.items[node->profile->index].action]++;
    if (own->in_place && own->displaced.count > 0) {
        struct sw_node_change *in_place = SW_NEW(arena, struct sw_node_change, 1);

        *in_place = plan_change(&p, node, own);
        plan.in_place = in_place;
    }
    return plan;
}
