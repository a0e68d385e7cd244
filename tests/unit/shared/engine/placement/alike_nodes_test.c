/* Each row has two nodes that differ in one way. Whether or not that leaves them alike, sharing the
 * work between them must give each the assessment that it gets alone. */
#include "shared/engine/placement/assess.h"
#include "tests/support/scene.h"

/* clang-format off */
#define WITH(name, allocatable) NODE(name, A100_LABELS, "nvidia.com/gpu: 8, " allocatable)
#define TAINTED(name) NODE_WITH(name, LABELS(name, A100_LABELS), "taints: [{key: k, effect: PreferNoSchedule}]", "nvidia.com/gpu: 8")
#define ON(node, spec) POD_WITH("dev", "on-" node, "", "nodeName: " node ", " spec)
#define PERCENT(amount) LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: " #amount)

static const struct row {
    const char *name;
    struct scene scene;
    bool are_alike;
} rows[] = {
    {"only their names", .scene = {A100("a") A100("b")}, .are_alike = true},
    {"which pods hold the same amounts", .scene = {A100("a") A100("b") ON("a", GPUS(2)) ON("b", GPUS(2))}, .are_alike = true},
    {"the load and the memory in use on a shared GPU",
     .scene = {L4("a") L4("b"), .uses = {{"x", 0, 95, 22000, .node = "a"}, {"yy", 0, 85, 100, .node = "b"}}}, .are_alike = true},
    {"the GPU model", .scene = {A100("a") WHOLE_L4("b")}},
    {"free GPUs", .scene = {A100("a") A100("b") ON("b", GPUS(1))}},
    {"free parts of a GPU", .scene = {HAMI("a") HAMI("b") ON("a", PERCENT(30)) ON("b", PERCENT(60))}},
    {"free CPU", .scene = {WITH("a", "cpu: 8") WITH("b", "cpu: 8") ON("b", LIMITS("cpu: 7"))}},
    {"free memory", .scene = {WITH("a", "memory: 8Gi") WITH("b", "memory: 8Gi") ON("b", LIMITS("memory: 7Gi"))}},
    {"room for a pod", .scene = {WITH("a", "pods: 1") WITH("b", "pods: 1") ON("b", GPUS(0))}},
    {"another resource", .scene = {WITH("a", "example.com/nic: 2") WITH("b", "example.com/nic: 1")}},
    {"a soft taint", .scene = {A100("a") TAINTED("b")}},
    {"an Xid", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 10, 100, .node = "a"}, {"yy", 0, 10, 100, .node = "b", .xid_step = SCENE_STEPS}}}},
    {"their advice", .scene = {A100("a") A100("b"), .uses = {{"x", 0, 5, 100, .node = "a"}, {"yy", 0, 95, 70000, .node = "b"}}}},
};

static const char *const pods[] = {
    POD("dev", GPUS(1)),
    POD("prod", GPUS(2)),
    POD("dev", PERCENT(50)),
    POD("dev", LIMITS("cpu: 2")),
    POD("dev", LIMITS("nvidia.com/gpu: 1, cpu: 2, memory: 2Gi, example.com/nic: 2")),
    POD_WITH("dev", "new", "annotations: {sliceward.io/expected-gpu-utilization: '10', sliceward.io/expected-gpu-memory: 4Gi}", GPUS(1)),
};
/* clang-format on */

static void compare_assessments(const struct sw_analysis *analysis, const char *pod_yaml)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, pod_yaml);
    const struct sw_score_context context =
        sw_score_context_of(analysis->cluster, &analysis->placement, NULL, pod, NOW);
    struct sw_alike_assessment *alike[2] = {0};

    for (size_t i = 0; i < SW_COUNT(alike); i++) {
        const struct sw_node_placement *node = &analysis->placement.nodes[i];
        const struct sw_assessment *shared =
            sw_assess_unchanged(&context, node, &alike[node->alike], &arena);
        struct sw_assessment alone;

        assert_true(sw_assess(&context, node->info, &alone));
        assert_non_null(shared);
        assert_memory_equal(shared->terms, alone.terms, sizeof alone.terms);
        assert_int_equal(shared->can_go, alone.can_go);
    }
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    struct sw_node_placement *nodes = analysis->placement.nodes;

    assert_int_equal(nodes[0].alike == nodes[1].alike, row->are_alike);
    nodes[1].can_go = true;
    for (size_t i = 0; i < SW_COUNT(pods); i++)
        compare_assessments(analysis, pods[i]);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
