/* Replays the waves of generated fleets' plans by counting alone, with none of waves.c's fit. */
#include "shared/report/runbook/waves.h"
#include "tests/support/fixtures.h"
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

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
