#include "shared/engine/planner/node_plan.h"
#include "tests/support/scene.h"

/* In each row, "node" is advised to be time-sliced, so its pod "heavy" has to go to node a or b. */
/* clang-format off */
#define OTHER(name, labels, spec, allocatable) NODE_WITH(name, LABELS(name, labels), spec, allocatable)
#define L4S(name, spec) OTHER(name, GFD("NVIDIA-L4", 1, 1, "none"), spec, "nvidia.com/gpu: 1, cpu: 8")
#define ON(node, name, spec) POD_WITH("dev", name, "", "nodeName: " node ", " spec)
#define HEAVY(spec) ON("node", "heavy", spec)
#define TAINTED "taints: [{key: team, value: vision, effect: NoSchedule}]"

static const struct row {
    const char *name, *objects;
    const char *destination, *excluded; /* NULL for none */
} rows[] = {
    {"the first that is free", .objects = L4S("a", "") L4S("b", "") HEAVY(GPUS(1)), .destination = "a"},
    {"not one whose GPUs are taken", .objects = L4S("a", "") L4S("b", "") ON("a", "z", GPUS(1)) HEAVY(GPUS(1)), .destination = "b"},
    {"not one with a taint", .objects = L4S("a", TAINTED) L4S("b", "") HEAVY(GPUS(1)), .destination = "b"},
    {"unless the pod tolerates it", .objects = L4S("a", TAINTED) L4S("b", "") HEAVY(GPUS(1) ", tolerations: [{key: team, operator: Exists}]"), .destination = "a"},
    {"not one that is cordoned", .objects = L4S("a", "unschedulable: true") L4S("b", "") HEAVY(GPUS(1)), .destination = "b"},
    {"not one that is not ready", .objects = L4S("a", "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]") L4S("b", "") HEAVY(GPUS(1)), .destination = "b"},
    {"not one that its selectors leave out", .objects = L4S("a", "") L4S("b", "") HEAVY(GPUS(1) TERMS(TERM("kubernetes.io/hostname", "In", "node, b"))), .destination = "b"},
    {"not one whose CPU is taken", .objects = L4S("a", "") L4S("b", "") ON("a", "z", LIMITS("cpu: 6")) HEAVY(LIMITS("nvidia.com/gpu: 1, cpu: 4")), .destination = "b"},
    {"not one that is shared", .objects = L4("a") L4S("b", "") HEAVY(GPUS(1)), .destination = "b"},
    {"not one with too little GPU memory", .objects = OTHER("a", GFD("Tesla-T4", 1, 1, "none"), "", "nvidia.com/gpu: 1") L4S("b", "") HEAVY(GPUS(1)), .destination = "b"},
    {"not a slower one", .objects = OTHER("a", GFD("NVIDIA-A10G", 1, 1, "none"), "", "nvidia.com/gpu: 1") L4S("b", "") HEAVY(GPUS(1)), .destination = "b"},
    {"a pod that selects its own node has nowhere to go", .objects = L4S("a", "") HEAVY(GPUS(1) ", nodeSelector: {kubernetes.io/hostname: node}"), .excluded = "a"},
    {"a full node is not one that it is excluded from", .objects = L4S("a", TAINTED) ON("a", "z", GPUS(1)) HEAVY(GPUS(1))},
    {"a workload that is gone tolerates no taint", .objects = L4S("a", TAINTED) L4S("b", ""), .destination = "b"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        sw_arena_printf(&arena, WHOLE_L4("node") "%s", row->objects), .lists_pods = true,
        .uses = {{"heavy", 0, 90, 20000}, {"x", 1, 10, 900}, {"yy", 2, 10, 900}}});
    const struct sw_node_plan plan = sw_plan_node(
        &analysis->advice, sw_find_node_advice(&analysis->advice, "node"), NULL, &arena);
    const struct sw_workload_move *move = &plan.changes.items[0].moves.items[0];

    assert_string_equal(move->workload->profile->workload.name, "heavy");
    assert_null(move->should_ask_for);
    assert_string_equal(move->destination ? move->destination->meta.name : "none",
                        row->destination ? row->destination : "none");
    if (!row->destination)
        assert_string_equal(move->excluded ? move->excluded->meta.name : "none",
                            row->excluded ? row->excluded : "none");
}

static const char *destination_in_plan_for(const struct sw_analysis *analysis, const char *node,
                                           struct sw_arena *arena)
{
    const struct sw_node_plan plan =
        sw_plan_node(&analysis->advice, sw_find_node_advice(&analysis->advice, node), NULL, arena);
    const struct sw_node_info *destination = plan.changes.items[0].moves.items[0].destination;

    return destination ? destination->meta.name : "none";
}

/* Each of the two nodes has free GPUs, but is about to be time-sliced. */
static void two_plans_do_not_count_on_the_same_gpu(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){WHOLE_L4("node") WHOLE_L4("other") L4S("spare", ""),
                                     .uses = {{"a", 0, 90, 900},
                                              {"b", 1, 10, 900},
                                              {"c", 2, 10, 900},
                                              {"d", 0, 90, 900, .node = "other"},
                                              {"e", 1, 10, 900, .node = "other"},
                                              {"f", 2, 10, 900, .node = "other"}}});

    assert_string_equal(destination_in_plan_for(analysis, "node", &arena), "spare");
    assert_string_equal(destination_in_plan_for(analysis, "other", &arena), "none");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(two_plans_do_not_count_on_the_same_gpu);
    return run_added();
}
