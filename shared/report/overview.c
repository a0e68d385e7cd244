#include "shared/report/overview.h"

#include "shared/base/sum.h"
#include "shared/engine/planner/consolidation.h"
#include "shared/model/allocation.h"

/* What one stage's plan changes. */
struct changes {
    size_t removed_nodes, resized_workloads, stopped_workloads;
};

void sw_overview_done(struct sw_overview *overview)
{
    sw_unref(overview->plan);
    sw_arena_done(&overview->arena);
}

static double clamped(double value, double most)
{
    return isnan(value) ? NAN : fmin(fmax(value, 0), most);
}

static double idle_gpus_of(const struct sw_node_profile *node)
{
    double gpus = (double)node->info->hardware.gpus;

    if (gpus == 0 || node->utilization.samples == 0)
        return NAN;
    return clamped(gpus * (1 - node->utilization.mean / 100), gpus);
}

static double unallocated_gpus_of(const struct sw_cluster_state *cluster,
                                  const struct sw_node_info *node)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_pod_list pods = sw_cluster_pods_on(cluster, node->meta.name, &arena);
    double gpus = (double)node->hardware.gpus, held = 0;

    SW_EACH (pod, pods)
        held += sw_allocation_total(*pod, node).physical_gpus;
    return gpus > 0 ? clamped(gpus - held, gpus) : NAN;
}

/* GPUs that add up to no cost are on the nodes that have no price. */
static double cost_if_known(double cost, double gpus, const struct sw_fleet_plan *plan)
{
    return cost == 0 && gpus > 0 && plan->unpriced_nodes > 0 ? NAN : cost;
}

static void add_up_nodes(struct sw_overview *overview, const struct sw_usage *usage)
{
    overview->idle_cost = overview->idle_gpus = NAN;
    overview->unallocated_cost = overview->unallocated_gpus = NAN;
    SW_EACH (node, overview->plan->nodes) {
        double gpu_cost = node->monthly_cost / (double)SW_MAX(node->info->hardware.gpus, 1);
        double idle = idle_gpus_of(&usage->nodes.items[node - overview->plan->nodes.items]);
        double unallocated = unallocated_gpus_of(usage->cluster, node->info);

        overview->unmeasured_nodes += isnan(idle) != 0;
        sw_accumulate(&overview->idle_gpus, idle);
        sw_accumulate(&overview->idle_cost, idle * gpu_cost);
        sw_accumulate(&overview->unallocated_gpus, unallocated);
        sw_accumulate(&overview->unallocated_cost, unallocated * gpu_cost);
    }

    /* The bill was added up in another order, so it may differ in its last digit. */
    overview->idle_cost = cost_if_known(clamped(overview->idle_cost, overview->bill),
                                        overview->idle_gpus, overview->plan);
    overview->unallocated_cost = cost_if_known(clamped(overview->unallocated_cost, overview->bill),
                                               overview->unallocated_gpus, overview->plan);
}

static const char *command(const char *words, const struct sw_overview_inputs *inputs,
                           bool reads_window, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_printf(&line, "sliceward %s", words);
    if (sw_is_set(inputs->cluster_flags))
        sw_buf_printf(&line, " %s", inputs->cluster_flags);
    if (reads_window && sw_is_set(inputs->window_flags))
        sw_buf_printf(&line, " %s", inputs->window_flags);
    return sw_arena_text(arena, line.data);
}

static const struct sw_fleet_plan *plan_up_to(const struct sw_analysis *analysis,
                                              enum sw_plan_stage stage, struct sw_arena *arena)
{
    struct sw_map *removable = SW_NEW(arena, struct sw_map, 1);

    *removable = sw_nodes_marked_removable(&analysis->usage, arena);
    return sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){
                                                stage, analysis->cluster->settings->engine.headroom,
                                                .removed_before = removable});
}

static struct changes changes_of(const struct sw_fleet_plan *plan)
{
    struct changes changes = {0};

    SW_EACH (node, plan->nodes)
        changes.removed_nodes += node->action == SW_NODE_REMOVE;
    SW_EACH (workload, plan->workloads) {
        changes.resized_workloads += workload->change == SW_WORKLOAD_RESIZED;
        changes.stopped_workloads += workload->change == SW_WORKLOAD_SCALED_TO_ZERO;
    }
    return changes;
}

static void add_action(struct sw_overview *overview, struct sw_overview_action action)
{
    if (overview->actions.count < SW_OVERVIEW_MAX_ACTIONS)
        *SW_PUSH(&overview->arena, overview->actions) = action;
}

static bool gains(const struct sw_stage_result *result)
{
    return result->monthly_savings > 0 || result->gpus_freed > 0;
}

/* `plan` ends with the stage that the action is about. */
static void add_stage(struct sw_overview *overview, const struct sw_overview_inputs *inputs,
                      const struct sw_fleet_plan *plan)
{
    struct sw_arena *arena = &overview->arena;
    const struct sw_stage_result *result = &plan->stages[plan->options.stage];
    const struct changes changes = changes_of(plan);
    struct sw_overview_action action = {
        .monthly_savings = result->monthly_savings > 0 ? result->monthly_savings : NAN,
        .gpus_freed = result->gpus_freed};

    if (!gains(result))
        return;
    if (plan->options.stage == SW_PLAN_CONSOLIDATE) {
        action.kind = SW_DO_CONSOLIDATE;
        action.text =
            sw_arena_printf(arena, "Drain and remove %zu node%s, with no change to any workload.",
                            changes.removed_nodes, sw_plural(changes.removed_nodes));
        action.command = command("plan --stage consolidate", inputs, true, arena);
    } else if (plan->options.stage == SW_PLAN_RIGHTSIZE) {
        action.kind = SW_DO_RIGHTSIZE;
        action.text =
            changes.resized_workloads == 0
                ? "Rearrange the pools, and remove the nodes that this empties."
                : sw_arena_printf(arena,
                                  "Resize %zu workload%s, and remove the nodes that this empties.",
                                  changes.resized_workloads, sw_plural(changes.resized_workloads));
        action.command = overview->commands.plan;
    } else {
        action.kind = SW_DO_SCALE_TO_ZERO;
        action.text =
            sw_arena_printf(arena, "Scale %zu idle workload%s to zero, if the owners agree.",
                            changes.stopped_workloads, sw_plural(changes.stopped_workloads));
        action.command = command("plan --stage idle", inputs, true, arena);
    }
    add_action(overview, action);
}

static bool has_idle_workload(const struct sw_usage *usage)
{
    SW_EACH (workload, usage->workloads)
        if (workload->status == SW_STATUS_IDLE && workload->placed.count > 0)
            return true;
    return false;
}

/* Each stage is planned as its own command plans it, so that the two show the same figures. */
static void add_stages(struct sw_overview *overview, const struct sw_overview_inputs *inputs)
{
    const struct sw_analysis *analysis = inputs->analysis;

    if (gains(&overview->plan->stages[SW_PLAN_CONSOLIDATE])) {
        SW_AUTO_UNREF const struct sw_fleet_plan *plan =
            plan_up_to(analysis, SW_PLAN_CONSOLIDATE, &overview->arena);

        add_stage(overview, inputs, plan);
    }
    add_stage(overview, inputs, overview->plan);
    if (has_idle_workload(&analysis->usage)) {
        SW_AUTO_UNREF const struct sw_fleet_plan *plan =
            plan_up_to(analysis, SW_PLAN_IDLE, &overview->arena);

        add_stage(overview, inputs, plan);
    }
}

/* These save nothing by themselves, but they keep the plan from knowing or doing more. */
static void add_obstacles(struct sw_overview *overview, const struct sw_overview_inputs *inputs)
{
    struct sw_arena *arena = &overview->arena;
    size_t unmeasured = overview->unmeasured_nodes, unpriced = overview->unpriced_nodes, pinned = 0;

    SW_EACH (note, overview->plan->notes)
        pinned += note->kind == SW_NOTE_PINNED_NODE;
    if (unmeasured > 0)
        add_action(overview,
                   (struct sw_overview_action){
                       SW_DO_FIX_TELEMETRY,
                       sw_arena_printf(arena,
                                       "Get DCGM's metrics for %zu node%s, so that workloads there "
                                       "can be resized.",
                                       unmeasured, sw_plural(unmeasured)),
                       NAN, .command = command("doctor", inputs, false, arena)});
    if (unpriced > 0)
        add_action(overview, (struct sw_overview_action){
                                 SW_DO_ADD_PRICES,
                                 sw_arena_printf(arena,
                                                 "Give %zu node%s a price, under \"prices\" in the "
                                                 "config. A spot node needs \"spot\".",
                                                 unpriced, sw_plural(unpriced)),
                                 NAN, .command = overview->commands.bill});
    if (pinned > 0)
        add_action(overview,
                   (struct sw_overview_action){
                       SW_DO_UNPIN_NODES,
                       sw_arena_printf(arena, "See what keeps %zu node%s from being emptied.",
                                       pinned, sw_plural(pinned)),
                       NAN, .command = overview->commands.plan});
}

static struct sw_broken_rule *ensure_rule(struct sw_overview *overview,
                                          const struct sw_violation *violation)
{
    SW_EACH (broken, overview->broken_rules)
        if (sw_streq(broken->rule, violation->finding.rule))
            return broken;

    struct sw_broken_rule *added = SW_PUSH(&overview->arena, overview->broken_rules);
    added->rule = violation->finding.rule;
    added->example =
        sw_arena_printf(&overview->arena, "%s/%s", violation->namespace, violation->workload.name);
    return added;
}

static void find_broken_rules(struct sw_overview *overview, const struct sw_analysis *analysis)
{
    overview->violations = sw_violations_of(analysis->cluster, analysis->now, &overview->arena);
    SW_EACH (violation, overview->violations) {
        struct sw_broken_rule *broken = ensure_rule(overview, *violation);

        broken->workloads++;
        broken->pods += (*violation)->pods.count;
    }
    SW_SORT(overview->broken_rules, sw_by_first_text);
}

struct sw_overview sw_overview_of(const struct sw_overview_inputs *inputs)
{
    const struct sw_analysis *analysis = inputs->analysis;
    struct sw_overview overview = {.prometheus = inputs->prometheus,
                                   .lacks_pods = inputs->lacks_pods};
    struct sw_arena *arena = &overview.arena;
    const struct sw_fleet_plan *plan =
        inputs->plan ? sw_ref(inputs->plan) : plan_up_to(analysis, SW_PLAN_RIGHTSIZE, arena);
    const struct sw_waves waves = sw_waves_of(plan, analysis->now, arena);

    overview.plan = plan;
    overview.summary = sw_plan_summary_of(plan, &waves, arena);
    overview.nodes = plan->nodes.count;
    overview.unpriced_nodes = plan->unpriced_nodes;
    overview.price_sources = sw_price_sources_names(&analysis->costs.price_sources, arena);
    overview.gpus = plan->gpus;
    overview.bill = plan->bill;
    overview.monthly_savings = cost_if_known(plan->bill - plan->planned_bill,
                                             (double)(plan->gpus - plan->planned_gpus), plan);
    overview.commands.bill = command("report nodes", inputs, true, arena);
    overview.commands.idle = command("report workloads", inputs, true, arena);
    overview.commands.plan = command("plan", inputs, true, arena);
    overview.commands.rules = command("audit", inputs, false, arena);

    add_up_nodes(&overview, &analysis->usage);
    if (inputs->lacks_pods) {
        overview.idle_cost = overview.idle_gpus = overview.monthly_savings = NAN;
        overview.unallocated_cost = overview.unallocated_gpus = NAN;
    } else if (!inputs->plan) {
        add_stages(&overview, inputs);
        add_obstacles(&overview, inputs);
    }
    find_broken_rules(&overview, analysis);
    return overview;
}
