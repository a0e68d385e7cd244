#include "shared/engine/planner/node_plan.h"

#include <inttypes.h>

#include "shared/model/fit.h"
#include "shared/policy/verdict.h"

struct planner {
    const struct sw_usage *usage;
    const struct sw_node_info *node;
    struct sw_arena *arena;
    struct sw_node_capacity
        *capacities; /* of the usage's nodes, less what the plan has moved there */
};

static void claim_whole_gpus(struct sw_gpu_spec *spec, int64_t count, struct sw_arena *arena)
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
        claim_whole_gpus(spec, workload->units, arena);
    else
        *SW_PUSH(arena, spec->demand) = (struct sw_amount){SW_GPU, workload->units};
    *SW_PUSH(arena, spec->containers) = (struct sw_container){.name = "", .gpus = spec->demand};
    pod->gpu = spec;
    pod->node_name = "";
    pod->cpu_milli = sw_quantity_multiply(pod->cpu_milli, pods);
    pod->memory_bytes = sw_quantity_multiply(pod->memory_bytes, pods);
    return pod;
}

/* Finds another node whose free whole GPUs can take the workload, and takes them. */
static void find_destination(const struct planner *p, struct sw_workload_move *move,
                             const struct sw_pod *example)
{
    const struct sw_node_workload *workload = move->workload;
    const struct sw_pod *pod = as_one_pod(workload, example, p->arena);
    const struct sw_policy_input input =
        sw_policy_input_uncapped(p->usage->cluster, pod, SW_STAGE_PLACEMENT, p->usage->now);

    SW_EACH (other, p->usage->nodes) {
        const struct sw_node_info *node = other->info;
        struct sw_node_capacity *capacity = &p->capacities[other->index];

        if (node == p->node || !sw_node_whole_gpus(node, p->usage->now) ||
            workload->profile->expected_memory_mib.peak > sw_node_device_mib(node, "") ||
            sw_verdict_filter(&input, node).rule)
            continue;

        enum sw_obstacle obstacle = sw_pod_fit(pod, node, capacity).obstacle;
        bool is_excluded = obstacle == SW_OBSTACLE_SELECTORS || obstacle == SW_OBSTACLE_TAINT;
        if (is_excluded && !move->excluded && sw_capacity_holds(capacity, pod))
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

static struct sw_workload_move plan_move(const struct planner *p, const struct sw_node_plan *plan,
                                         const struct sw_node_workload *workload)
{
    const sw_pod_list *pods = &workload->profile->pods;
    const struct sw_pod *example = pods->count > 0 ? pods->items[0] : NULL;
    struct sw_workload_move move = {.workload = workload};

    SW_EACH (displaced, plan->node->recommendation.displaced)
        if (displaced->profile == workload->profile)
            move.displaced = displaced;
    SW_EACH (pod, *pods) {
        if (sw_streq((*pod)->node_name, p->node->meta.name) && (*pod)->gpu->demand.count > 0) {
            example = *pod;
            move.asks_for = example->gpu->demand.items[0].resource;
        }
    }

    if (!move.displaced)
        move.should_ask_for = plan->resource;
    else if (move.displaced->displacement == SW_KEEPS_WHOLE_GPUS)
        move.should_ask_for = plan->whole_resource;
    else
        find_destination(p, &move, example);
    return move;
}

/* A claim for part of a GPU's memory shares only that GPU. A number of shares in the driver's
 * settings would share the GPUs of every node. */
static void describe_claims(struct sw_node_plan *plan, struct sw_arena *arena)
{
    const struct sw_recommendation *target = &plan->node->recommendation;
    const struct sw_node_info *info = plan->node->info;
    bool always_shares = sw_is_surely_shared(info->resources.items[0].sharing);

    plan->whole_resource = "a claim for a whole GPU";
    plan->resource = plan->whole_resource;
    if (target->mig_profile)
        plan->resource =
            sw_arena_printf(arena, "a claim for the class mig.nvidia.com with the profile %s",
                            target->mig_profile->name);
    else if (target->mode == SW_SLICING_TIME)
        plan->resource =
            sw_arena_printf(arena, "a claim with capacity.requests.memory: %" PRId64 "Mi",
                            info->hardware.gpu_mib / target->slices_per_gpu);
    plan->changes_mig = plan->changes_mig && !info->dra.has_dynamic_mig;
    plan->changes_mig_strategy = false;
    plan->changes_device_plugin = false;
    plan->changes_dra_driver =
        always_shares || (target->mode == SW_SLICING_TIME && !info->dra.has_parts);
}

struct sw_node_plan sw_plan_node(const struct sw_advice *advice, const struct sw_node_advice *node,
                                 struct sw_arena *arena)
{
    const struct sw_usage *usage = advice->usage;
    const struct sw_recommendation *target = &node->recommendation;
    const struct sw_mig_profile *slice = target->mig_profile;
    const struct sw_node_info *info = node->info;
    const struct planner p = {usage, info, arena,
                              SW_NEW(arena, struct sw_node_capacity, usage->nodes.count)};
    bool is_mixed = sw_labels_has(&info->labels, "nvidia.com/mig.strategy", "mixed");
    bool time_slices = target->mode == SW_SLICING_TIME;
    struct sw_node_plan plan = {
        .node = node,
        .mig = {slice, slice ? info->hardware.gpus - target->whole_gpus : 0, info->hardware.gpus},
        .resource = SW_GPU,
        .whole_resource = SW_GPU,
        .changes_mig = slice || sw_node_has_mig(info),
        .changes_device_plugin =
            time_slices || sw_is_surely_shared(sw_node_sharing(info, usage->now)),
        .changes_mig_strategy = target->whole_gpus > 0 && !is_mixed,
    };

    if (sw_node_is_dra(info))
        describe_claims(&plan, arena);
    else if (slice && (is_mixed || plan.changes_mig_strategy))
        plan.resource = sw_arena_printf(arena, "nvidia.com/mig-%s", slice->name);
    else if (time_slices && sw_node_resource(info, SW_GPU SW_SHARED_SUFFIX))
        plan.resource = SW_GPU SW_SHARED_SUFFIX;

    SW_EACH (other, usage->nodes)
        p.capacities[other->index] = sw_capacity_of(usage->cluster, other->info, arena);
    SW_EACH (workload, node->profile->workloads) {
        const struct sw_workload_move move = plan_move(&p, &plan, workload);

        *SW_PUSH(arena, plan.moves) = move;
    }
    return plan;
}
