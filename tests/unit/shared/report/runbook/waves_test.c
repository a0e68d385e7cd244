/* Replays the waves of generated fleets' plans by counting alone, with none of waves.c's fit. */
#include "shared/report/runbook/waves.h"
#include "tests/support/scene.h"
#include "tests/support/truth/generate.h"
#include "tests/support/truth/trial.h"

enum {
    SEEDS = 2
};

enum node_state {
    IN_USE,
    EMPTY,
    RESLICED,
    REMOVED,
};

struct replay {
    const struct sw_fleet_plan *plan;
    struct sw_arena *arena;
    enum node_state *nodes;
    bool *is_changed; /* by workload */
    SW_LIST(struct sw_added_nodes) added;
};

static int64_t units_on(const struct sw_node_info *node, const char *resource)
{
    return sw_node_resource(node, resource) ? sw_node_resource(node, resource)->count : 0;
}

static int64_t offered(const struct replay *replay, const char *resource)
{
    int64_t units = 0;

    SW_EACH (node, replay->plan->nodes) {
        enum node_state state = replay->nodes[node - replay->plan->nodes.items];

        if (state == IN_USE || state == RESLICED)
            units += units_on(state == IN_USE ? node->info : node->planned, resource);
    }
    SW_EACH (added, replay->added)
        units += (int64_t)added->count * units_on(added->like, resource);
    return units;
}

/* Batch work and sessions end by themselves, and a pod that waits today may go on waiting. */
static int64_t needed(const struct replay *replay, const char *resource)
{
    int64_t units = 0;

    SW_EACH (workload, replay->plan->workloads) {
        bool is_changed = replay->is_changed[workload - replay->plan->workloads.items];

        SW_EACH (pod, workload->pods) {
            if (sw_pod_is_waited_for(*pod) || !sw_pod_is_placed(*pod))
                continue;
            if (!is_changed)
                units += sw_amounts_get(&(*pod)->gpu->demand, resource);
            else if (workload->change == SW_WORKLOAD_RESIZED)
                units += sw_streq(workload->resource, resource);
        }
    }
    return units;
}

static void apply(struct replay *replay, const struct sw_wave *wave)
{
    const struct sw_fleet_plan *plan = replay->plan;

    SW_EACH (node, wave->borrowed) {
        assert_int_not_equal(replay->nodes[*node - plan->nodes.items], REMOVED);
        replay->nodes[*node - plan->nodes.items] = IN_USE;
    }
    SW_EACH (workload, wave->workloads) {
        assert_false(replay->is_changed[*workload - plan->workloads.items]);
        replay->is_changed[*workload - plan->workloads.items] = true;
    }
    SW_EACH (node, wave->nodes) {
        enum node_state *state = &replay->nodes[*node - plan->nodes.items];

        if (wave->kind == SW_WAVE_EVICT)
            continue;
        assert_int_equal(*state, wave->kind == SW_WAVE_DRAIN ? IN_USE : EMPTY);
        *state = wave->kind == SW_WAVE_DRAIN     ? EMPTY
                 : wave->kind == SW_WAVE_RESLICE ? RESLICED
                                                 : REMOVED;
    }
    SW_EACH (added, wave->added)
        *SW_PUSH(replay->arena, replay->added) = *added;
    if (wave->kind == SW_WAVE_REMOVE_ADDED)
        replay->added.count = 0;
}

static size_t replay_plan(const struct sw_fleet_plan *plan)
{
    static const enum node_state final_states[] = {
        [SW_NODE_KEEP] = IN_USE, [SW_NODE_RESLICE] = RESLICED, [SW_NODE_REMOVE] = REMOVED};
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_waves waves = sw_waves_of(plan, NOW, &arena);
    struct replay replay = {plan, &arena, SW_NEW(&arena, enum node_state, plan->nodes.count),
                            SW_NEW(&arena, bool, plan->workloads.count)};

    SW_EACH (wave, waves.all) {
        apply(&replay, wave);
        SW_EACH (pool, plan->pools)
            SW_EACH (resource, pool->example->resources)
                assert_true(needed(&replay, resource->name) <= offered(&replay, resource->name));
    }
    assert_int_equal(replay.added.count, 0);
    SW_EACH (node, plan->nodes)
        assert_int_equal(replay.nodes[node - plan->nodes.items], final_states[node->action]);
    SW_EACH (workload, plan->workloads)
        assert_int_equal(replay.is_changed[workload - plan->workloads.items],
                         workload->change != SW_WORKLOAD_UNCHANGED);
    return waves.all.count;
}

static const struct row {
    const char *name; /* of a shape */
} rows[] = {{"tiny-pools"}, {"one-model"}, {"owned-notebooks"}, {"zones"}, {"nightly-batch"}};

static void test_row(void **state)
{
    const struct row *row = *state;
    size_t waves = 0;

    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        AUTO_TRUE_FLEET struct true_fleet *fleet =
            true_generate(true_shape_named(row->name), seed, NOW);
        SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(fleet);
        SW_AUTO_UNREF const struct sw_fleet_plan *plan =
            sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){SW_PLAN_IDLE});

        waves += replay_plan(plan);
    }
    assert_true(waves > 0);
}

#define ONE_GPU(name, spec) \
    NODE_WITH(name, LABELS(name, GFD("NVIDIA-L4", 1, 1, "none")), spec, "nvidia.com/gpu: 1")
#define TOLERANT(name, node) \
    POD_WITH("dev", name "-0", OWNER("StatefulSet", name), \
             GPUS(1) ", tolerations: [{operator: Exists}], nodeName: " node)

/* clang-format off */
static const struct move {
    const char *name;
    const char *objects;
    enum sw_node_action action; /* of the first node, whose pod the plan has on the second */
    bool has_room;
} moves[] = {
    {"a pod leaves a node that stays", ONE_GPU("a", "") ONE_GPU("b", "") TOLERANT("p", "a"), SW_NODE_KEEP, .has_room = true},
    {"it is not forgotten if its place is taken", ONE_GPU("a", "") ONE_GPU("b", "") TOLERANT("p", "a") TOLERANT("q", "b"), SW_NODE_KEEP},
    {"a node that is not ready is no place", ONE_GPU("a", "") ONE_GPU("b", "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]") TOLERANT("p", "a"), SW_NODE_REMOVE},
    {"nor is one that was cordoned", ONE_GPU("a", "") ONE_GPU("b", "unschedulable: true") TOLERANT("p", "a"), SW_NODE_REMOVE},
};
/* clang-format on */

/* The planner would not make most of these plans, so they are written out. */
static void test_move(void **state)
{
    const struct move *move = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){move->objects});
    SW_AUTO_UNREF const struct sw_fleet_plan *made =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){SW_PLAN_CONSOLIDATE});
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_fleet_plan plan = *made;
    struct sw_planned_node nodes[] = {plan.nodes.items[0], plan.nodes.items[1]};
    struct sw_planned_workload workload = plan.workloads.items[0];
    struct sw_pods_on_node place = {&nodes[1], 1};
    bool leaves = false, lacks_room = false;

    nodes[0].action = move->action;
    nodes[0].leaving = workload.pods;
    nodes[1].action = SW_NODE_KEEP;
    nodes[1].leaving.count = 0;
    workload.nodes.items = &place;
    plan.nodes.items = nodes;
    plan.workloads.items = &workload;
    plan.workloads.count = 1;

    const struct sw_waves waves = sw_waves_of(&plan, NOW, &arena);
    SW_EACH (wave, waves.all) {
        leaves |= wave->pods.count == 1 && wave->pods.items[0] == workload.pods.items[0];
        lacks_room |= wave->lacks_room;
    }
    assert_true(leaves);
    assert_int_equal(lacks_room || waves.added_nodes > 0, !move->has_room);
}

int main(void)
{
    ADD_ROWS(moves, test_move);
    ADD_ROWS(rows, test_row);
    return run_added();
}
