/* The verifier of plans can fail. Each row takes a plan that passes, and spoils either the plan or
 * the truth that it was made for. */
#include "tests/support/fixtures.h"
#include "tests/support/truth/generate.h"
#include "tests/support/truth/trial.h"

enum {
    MAX_SEEDS = 60 /* in which to find a plan that the row can spoil */
};

static const struct sw_reserved_memory vllm = {"vLLM", "--gpu-memory-utilization", 0.9};

/* Each defines a function that does something to every element of one list. */
#define SPOIL(function, item, list, statement) \
    static void function(struct true_fleet *fleet, struct sw_fleet_plan *plan) \
    { \
        SW_EACH (item, list) { \
            statement; \
        } \
    }
#define IN_TRUTH(function, statement) \
    SPOIL(function, entry, fleet->workloads, struct true_workload *workload = *entry; statement)
#define IN_PLAN(function, statement) \
    static void function(struct true_fleet *fleet, struct sw_fleet_plan *plan) \
    { \
        statement; \
    }

/* clang-format off */
IN_TRUTH(more_gpus, workload->gpus *= 8)
IN_TRUTH(more_cpu, workload->cpu_milli = 100000)
IN_TRUTH(more_host_memory, workload->gib = 1500)
IN_TRUTH(more_gpu_memory, workload->memory_mib *= 10)
IN_TRUTH(more_load, workload->busy_p95 = 90)
IN_TRUTH(more_steady_load, workload->p95 = 90)
IN_TRUTH(pods_apart, workload->avoids = workload->name)
IN_TRUTH(no_tolerations, workload->request.tolerations.count = 0)
IN_TRUTH(other_selector, sw_labels_set(&workload->request.selector, &fleet->arena, "rack", "7"))
IN_TRUTH(other_zone, SW_EACH (pod, workload->pods) pod->volume_zone = "zone-z")
IN_TRUTH(never_share, workload->refuses_sharing = true)
IN_TRUTH(pin_pods, workload->forbids_disruption = true)
IN_TRUTH(annotate, workload->is_kept = true)
IN_TRUTH(make_young, SW_EACH (pod, workload->pods) pod->age_steps = DAY_STEPS - 1)
IN_TRUTH(reserve_memory, workload->reserved_fraction = 0.01)
IN_TRUTH(grow_batch, workload->gpus *= workload->kind == TRUE_CRON_JOB ? 16 : 1)
IN_TRUTH(grow_plain_pods, workload->cpu_milli *= workload->gpus == 0 ? 500 : 1)
IN_TRUTH(lower_peak, workload->pods.count = 1)
SPOIL(lower_pod_limits, node, fleet->nodes, (*node)->max_pods = 1)
SPOIL(pin_nodes, node, fleet->nodes, (*node)->forbids_removal = true)
SPOIL(lower_caps, namespace, fleet->namespaces, (*namespace)->replica_cap = 0)
SPOIL(make_production, namespace, fleet->namespaces, (*namespace)->is_production = true)
IN_PLAN(add_daemons, fleet->daemons = 1000)
IN_PLAN(forget_history, fleet->history_steps = 0)

SPOIL(remove_all, node, plan->nodes, node->action = SW_NODE_REMOVE)
SPOIL(remove_none, node, plan->nodes, if (node->action == SW_NODE_REMOVE) node->action = SW_NODE_KEEP)
SPOIL(hide_moves, node, plan->nodes, node->leaving.count = 0)
SPOIL(drain_jobs, node, plan->nodes,
      SW_EACH (pod, node->leaving) ((struct sw_pod *)*pod)->eviction.controller = SW_CONTROLLER_SERVICE)
SPOIL(drop_places, workload, plan->workloads, workload->nodes.count = 0)
SPOIL(gather_pods, workload, plan->workloads,
      SW_EACH (place, workload->nodes) place->node = workload->nodes.items->node)
SPOIL(promise_speed, workload, plan->workloads, workload->speed = 1)
SPOIL(hide_reasons, workload, plan->workloads, workload->left_alone = NULL)
SPOIL(lower_fraction, workload, plan->workloads, workload->server = &vllm; workload->server_fraction = 0.001)
SPOIL(select_nothing, workload, plan->workloads,
      if (workload->planned_pod) ((struct sw_gpu_spec *)workload->planned_pod->gpu)->node_selector.count = 0)
SPOIL(more_slices, pool, plan->pools, SW_EACH (slice, pool->layout.slices) slice->count *= 8)
SPOIL(fewer_slices, pool, plan->pools, SW_EACH (slice, pool->layout.slices) slice->count = 1)
SPOIL(miscount_pools, pool, plan->pools, pool->planned_nodes++)
IN_PLAN(drop_node, plan->nodes.count--)
IN_PLAN(drop_notes, plan->notes.count = 0)
IN_PLAN(lower_bill, plan->planned_bill -= 1)
IN_PLAN(raise_savings, plan->stages[0].monthly_savings += 1)
IN_PLAN(ask_for_headroom, plan->options.headroom = 60)
IN_PLAN(charge_for_headroom, plan->headroom_cost = 5)
IN_PLAN(ask_for_first_stage, plan->options.stage = SW_PLAN_CONSOLIDATE)
IN_PLAN(ask_for_one_pool, plan->options.pool = "another")
IN_PLAN(change_strategy, plan->needs_mixed_strategy = true)
IN_PLAN(keep_strategy, plan->needs_mixed_strategy = false)
/* clang-format on */

/* The pods of each node that stays leave it, though their workloads keep their places. */
static void move_for_nothing(struct true_fleet *fleet, struct sw_fleet_plan *plan)
{
    SW_EACH (node, plan->nodes)
        SW_EACH (workload, plan->workloads)
            if (node->action == SW_NODE_KEEP && node->leaving.count == 0)
                node->leaving = workload->pods;
}

static void remove_the_fullest(struct true_fleet *fleet, struct sw_fleet_plan *plan)
{
    SW_EACH (node, plan->nodes)
        node->action = node->action == SW_NODE_KEEP ? SW_NODE_REMOVE : SW_NODE_KEEP;
}

static const struct row {
    const char *name, *shape;
    void (*spoil)(struct true_fleet *fleet, struct sw_fleet_plan *plan);
    const char *fault;
    enum sw_plan_stage stage;
} rows[] = {
    /* clang-format off */
    {"GPUs", "one-model", more_gpus, "too few GPUs"},
    {"CPU", "one-model", more_cpu, "too little CPU"},
    {"memory", "one-model", more_host_memory, "too little memory"},
    {"the pod limit", "one-model", lower_pod_limits, "pod limit"},
    {"DaemonSets", "one-model", add_daemons, "too little CPU"},
    {"selectors", "one-model", other_selector, "selectors leave the node out"},
    {"taints", "one-model", no_tolerations, "does not tolerate"},
    {"anti-affinity", "one-model", pods_apart, "anti-affinity"},
    {"a volume's zone", "one-model", other_zone, "volume is in another zone"},
    {"a rule", "mps", never_share, "a rule keeps it off"},
    {"production on a shared GPU", "mps", make_production, "a rule keeps it off"},
    {"a cap", "mps", lower_caps, "goes over its cap"},
    {"loads that meet", "time-slicing", more_steady_load, "overload it"},
    {"memory needs that meet", "time-slicing", more_gpu_memory, "need more memory than it has"},
    {"shared GPUs with no history", "time-slicing", forget_history, "packed tighter"},
    {"a nightly job", "nightly-batch", grow_batch, "too few GPUs"},
    {"pods without GPUs", "plain-pods", grow_plain_pods, "no room is left"},
    {"more than the peak", "autoscaled", lower_peak, "than its peak"},
    {"a workload with no place", "one-model", drop_places, "has no place in the plan"},
    {"pods on a node that goes", "one-model", remove_all, "which goes"},
    {"moves that are not listed", "one-model", hide_moves, "the plan does not say so"},
    {"a node that is not listed", "one-model", drop_node, "does not list each node"},
    {"production on one node", "one-model", gather_pods, "ends up on one node", SW_PLAN_RIGHTSIZE},
    {"a pinned pod", "one-model", pin_pods, "is pinned, and would have to leave"},
    {"a pinned node", "one-model", pin_nodes, "is pinned, and is not kept"},
    {"a pin that is not named", "pinned", drop_notes, "what pins"},
    {"a job that is drained", "nightly-batch", drain_jobs, "not waited for"},
    {"a misfit that is not named", "fits-nowhere", drop_notes, "fits nowhere"},
    {"a short pool that is not named", "overfull", drop_notes, "cannot hold its pods"},
    {"headroom", "one-model", ask_for_headroom, "% of headroom"},
    {"the headroom's cost", "one-model", charge_for_headroom, "headroom's cost"},
    {"the planned bill", "one-model", lower_bill, "the planned bill is"},
    {"the stages' savings", "one-model", raise_savings, "do not add up"},
    {"a pool's count", "one-model", miscount_pools, "are miscounted"},
    {"another pool", "one-model", ask_for_one_pool, "not in the one pool"},
    {"a node that nothing needs", "one-model", remove_none, "nothing needs it"},
    {"a move for nothing", "tiny-pools", move_for_nothing, "for nothing"},
    {"the fullest node goes", "one-model", remove_the_fullest, "the emptier"},

    {"a device's memory", "one-model", more_gpu_memory, "more GPU memory than the device", SW_PLAN_RIGHTSIZE},
    {"a device's compute", "one-model", more_load, "load is too much", SW_PLAN_RIGHTSIZE},
    {"a smaller device within reach", "karpenter", select_nothing, "could land on", SW_PLAN_RIGHTSIZE},
    {"an annotated workload", "one-model", annotate, "annotated to be kept", SW_PLAN_RIGHTSIZE},
    {"a young workload", "one-model", make_young, "under a day of history", SW_PLAN_RIGHTSIZE},
    {"reserved memory", "one-model", reserve_memory, "with no hint", SW_PLAN_RIGHTSIZE},
    {"a server's setting", "unsizable", lower_fraction, "would reserve", SW_PLAN_RIGHTSIZE},
    {"no reason to leave one alone", "short-history", hide_reasons, "is left alone", SW_PLAN_RIGHTSIZE},
    {"the speed", "one-model", promise_speed, "of its speed", SW_PLAN_RIGHTSIZE},
    {"a later stage's change", "one-model", ask_for_first_stage, "a later stage", SW_PLAN_RIGHTSIZE},
    {"a resize for nothing", "one-model", remove_none, "is changed for nothing", SW_PLAN_RIGHTSIZE},
    {"an impossible layout", "mig-mixed", more_slices, "cannot be cut so", SW_PLAN_RIGHTSIZE},
    {"another layout than is stated", "mig-mixed", fewer_slices, "would not offer", SW_PLAN_RIGHTSIZE},
    {"a layout that is not NVIDIA's", "mig-mixed", fewer_slices, "NVIDIA's layout", SW_PLAN_RIGHTSIZE},
    {"a new strategy under old slices", "mig-single", change_strategy, "MIG strategy changes"},
    {"the wrong strategy", "one-model", keep_strategy, "would not offer", SW_PLAN_RIGHTSIZE},

    {"a busy workload is stopped", "one-model", more_steady_load, "is not idle", SW_PLAN_IDLE},
    {"production is stopped", "one-model", make_production, "is in production", SW_PLAN_IDLE},
    /* clang-format on */
};

static bool is_caught(const struct row *row, unsigned seed)
{
    AUTO_TRUE_FLEET struct true_fleet *fleet =
        true_generate(true_shape_named(row->shape), seed, NOW);
    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(fleet);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){.stage = row->stage});
    AUTO_TRUE_FAULTS struct true_faults faults = {0};

    true_fleet_free(true_verify(fleet, plan, &faults));
    if (faults.count > 0)
        return false; /* judging the planner is for plan_property_test.c */
    row->spoil(fleet, (struct sw_fleet_plan *)plan);
    true_fleet_free(true_verify(fleet, plan, &faults));
    return strstr(sw_buf_text(&faults.text), row->fault) != NULL;
}

static void test_row(void **state)
{
    const struct row *row = *state;

    for (unsigned seed = 1; seed <= MAX_SEEDS; seed++)
        if (is_caught(row, seed))
            return;
    fail_msg("no spoiled plan had the fault \"%s\"", row->fault);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
