/* planner.c: runs the stages of a fleet's plan. fleet_plan.h has its interface.
 *
 * pools.h and demand.h say what there is and what must fit. arrangement.h packs each pool, which is
 * the first stage. For the later ones, new_pools.h and resize.h say what may change, and search.h
 * chooses among that. */
#include "shared/engine/planner/batch.h"
#include "shared/engine/planner/freed_gpus.h"
#include "shared/engine/planner/new_pools.h"
#include "shared/engine/planner/plan_result.h"
#include "shared/engine/planner/search.h"

const char *const sw_plan_stage_names[] = {"consolidate", "rightsize", "idle", NULL};
const char *const sw_node_action_names[] = {"keep", "reslice", "remove"};

struct owned_plan {
    struct sw_fleet_plan plan;
    sw_objects references;
};

static void plan_done(void *object)
{
    sw_objects_unref(&((struct owned_plan *)object)->references);
}

static void finish_stage(const struct sw_fleet *fleet, const struct sw_arrangement *arrangement,
                         enum sw_plan_stage stage, struct sw_fleet_plan *plan)
{
    const struct sw_fleet_totals totals = sw_totals_of(fleet, arrangement);

    plan->stages[stage] = (struct sw_stage_result){plan->planned_bill - totals.bill,
                                                   plan->planned_gpus - totals.gpus};
    if (plan->stages[stage].gpus_freed > 0 && plan->stages[stage].monthly_savings == 0 &&
        fleet->unpriced_nodes > 0)
        plan->stages[stage].monthly_savings = NAN; /* What goes has no price. */
    plan->planned_bill = totals.bill;
    plan->planned_gpus = totals.gpus;
}

static struct sw_fleet_plan *plan_of(const struct sw_advice *advice,
                                     const struct sw_plan_options *options)
{
    struct owned_plan *owned = sw_refcount_new(sizeof *owned, plan_done);
    struct sw_fleet_plan *plan = &owned->plan;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_fleet fleet = {advice,
                             advice->usage->cluster,
                             options,
                             advice->usage->now,
                             &arena,
                             sw_refcount_arena(owned),
                             &owned->references,
                             .stand_ins = SW_NEW(&arena, struct sw_map, 1)};

    sw_fleet_find_pools(&fleet);

    const struct sw_fleet_totals today = sw_totals_of(&fleet, NULL);
    *plan = (struct sw_fleet_plan){fleet.cluster,      *options,
                                   fleet.has_history,  fleet.has_day_of_history,
                                   .bill = today.bill, .planned_bill = today.bill,
                                   .gpus = today.gpus, .planned_gpus = today.gpus};
    plan->options.removed_before = NULL;

    const struct sw_demand demand = sw_demand_of(&fleet);
    sw_add_batch_peaks(&fleet, &demand);

    SW_AUTO_ARRANGEMENT struct sw_arrangement consolidated = sw_consolidate(&fleet, &demand);
    struct sw_rearrangement from = {&fleet, &demand, .consolidated = &consolidated};
    struct sw_movables movables = {0};
    SW_AUTO_ARRANGEMENT struct sw_arrangement best = consolidated;

    best.arena = (struct sw_arena){0}; /* It only borrows, until the search replaces it. */
    finish_stage(&fleet, &best, SW_PLAN_CONSOLIDATE, plan);
    if (options->stage > SW_PLAN_CONSOLIDATE) {
        sw_fleet_add_new_pools(&fleet);
        movables = sw_find_movables(&fleet, &demand);
        from.movables = &movables;
    }
    for (enum sw_plan_stage stage = SW_PLAN_RIGHTSIZE; stage <= options->stage; stage++) {
        if (movables.list.count > 0)
            sw_search(&from, stage == SW_PLAN_IDLE, &best);
        finish_stage(&fleet, &best, stage, plan);
    }
    sw_describe_plan(&from, &best, plan);
    sw_find_use_for_freed_gpus(&from, &best, plan);
    return plan;
}

const struct sw_fleet_plan *sw_plan_fleet(const struct sw_advice *advice,
                                          const struct sw_plan_options *options)
{
    struct sw_fleet_plan *plan = plan_of(advice, options);
    if (options->stage == SW_PLAN_CONSOLIDATE || options->headroom == 0)
        return plan;

    /* Once workloads can move, headroom costs more than the nodes that stay empty for it. */
    struct sw_plan_options without = *options;
    without.headroom = 0;

    SW_AUTO_UNREF const struct sw_fleet_plan *tight = plan_of(advice, &without);
    if (!isnan(plan->bill))
        plan->headroom_cost = fmax(0, plan->planned_bill - tight->planned_bill);
    plan->headroom_gpus = SW_MAX(0, plan->planned_gpus - tight->planned_gpus);
    return plan;
}
