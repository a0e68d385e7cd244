/* A claim names its GPU, so no series here names a pod. */
#include "shared/codec/status.h"
#include "shared/engine/placement/score.h"
#include "tests/support/dra.h"
#include "tests/support/scene.h"

/* clang-format off */
#define TWO(device) CLASSES DRA_NODE("node", device("", 0) device("", 1))
#define ON(name, device) HOLDER(name, "node", A_GPU(""), device)
#define GPU_0_BUSY {{"", 0, 80, 16000}, {"", 1, 20, 1024}}

static const struct row {
    const char *name;
    struct scene scene;
    const char *gpu;      /* fields of the status.gpu of the pod "a" */
    double physical_gpus; /* that it holds */
} rows[] = {
    {"a whole GPU", {TWO(WHOLE_GPU) ON("a", "gpu-1"), .uses = GPU_0_BUSY},
     "{utilizationP95: 20, memoryUsedPeakBytes: 1073741824, upperBound: false, model: NVIDIA-L4}", 1},
    {"two GPUs", {TWO(WHOLE_GPU) ALLOCATED("dev", "a", A_GPU("count: 2"), RESULT("gpu", "node", "gpu-0", "") RESULT("gpu", "node", "gpu-1", ""))
      POD_WITH("dev", "a", "", "nodeName: node, " USES_CLAIM("a")), .uses = GPU_0_BUSY}, "{utilizationP95: 50, gpusPerPod: 2}", 2},
    {"a share", {TWO(FOUR_SHARES) ON("a", "gpu-1") ON("b", "gpu-0"), .uses = GPU_0_BUSY}, "{utilizationP95: 20, upperBound: true}", 0.25},
    {"part of the memory", {TWO(BY_MEMORY) HOLDER("a", "node", A_GPU(PART("11517Mi")), "gpu-0"), .uses = GPU_0_BUSY}, "{utilizationP95: 80, upperBound: true}", 0.5},
    {"claims that nothing limits divide their GPU", {TWO(UNLIMITED) ON("a", "gpu-0") ON("b", "gpu-0") ON("c", "gpu-1"), .uses = GPU_0_BUSY}, "{upperBound: true}", 0.5},
    {"so do the pods of one claim", {TWO(WHOLE_GPU) ON("a", "gpu-0") POD_WITH("dev", "b", "", "nodeName: node, " USES_CLAIM("a")), .uses = GPU_0_BUSY},
     "{utilizationP95: 80, upperBound: true}", 0.5},
    {"nvidia.com/gpu that a class serves", {DRA_NODE("node", WHOLE_GPU("", 0) WHOLE_GPU("", 1)) CLASS_WITH("gpu.nvidia.com", "", "gpu", SERVES_GPU)
      ALLOCATED("dev", "made", A_GPU(""), RESULT("gpu", "node", "gpu-1", ""))
      POD_WITH("dev", "a", "", "nodeName: node, " GPUS(1) "}, status: {extendedResourceClaimStatus: {resourceClaimName: made}"), .uses = GPU_0_BUSY}, "{utilizationP95: 20}", 1},
    {"the only slice of its size", {CLASSES DRA_NODE("node", STATIC_MIG("", 0, "s", "3g.40gb")) HOLDER("a", "node", A_SLICE("3g.40gb"), "s"), .uses = {{"", 0, 60, 900, "3g.40gb"}}},
     "{utilizationP95: 60, migProfile: 3g.40gb}", 3.0 / 7},
    {"a GPU with no series", {TWO(WHOLE_GPU) ON("a", "gpu-1"), .uses = {{"", 0, 80, 16000}}}, "{status: no-data}", 1},
};

#define PAIR(device) CLASSES DRA_NODE("a", device("a", 0) device("a", 1)) DRA_NODE("b", device("b", 0) device("b", 1))
#define NEXT(fields) CLAIM_OF("dev", "c", A_GPU(fields))

static const struct score_row {
    const char *name;
    struct scene scene;
    const char *best; /* for a pod with the claim "c" */
} scores[] = {
    {"whole GPUs are packed", {PAIR(WHOLE_GPU) HOLDER("x", "b", A_GPU(""), "gpu-1") NEXT("")}, "b"},
    {"a share goes to the quiet GPU", {PAIR(FOUR_SHARES) HOLDER("x", "a", A_GPU(""), "gpu-0") HOLDER("w", "b", A_GPU(""), "gpu-0") NEXT(""),
      .uses = {{"", 0, 90, 100, .node = "a"}, {"", 0, 5, 100, .node = "b"}}}, "b"},
    {"the scheduler takes the first GPU with room, not the emptiest", {PAIR(FOUR_SHARES) HOLDER("x", "a", A_GPU(""), "gpu-0") HOLDER("w", "b", A_GPU(""), "gpu-1") NEXT(""),
      .uses = {{"", 1, 0, 0, .node = "a"}, {"", 0, 90, 100, .node = "a"}, {"", 1, 95, 100, .node = "b"}, {"", 0, 0, 0, .node = "b"}}}, "b"},
    {"part of the memory meets its neighbours' load", {PAIR(BY_MEMORY) HOLDER("x", "a", A_GPU(PART("8Gi")), "gpu-0") HOLDER("w", "b", A_GPU(PART("4Gi")), "gpu-0") NEXT(PART("4Gi")),
      .uses = {{"", 0, 90, 100, .node = "a"}, {"", 0, 5, 100, .node = "b"}}}, "b"},
};
/* clang-format on */

static const struct sw_analysis *analysis_of(struct scene scene)
{
    scene.lists_pods = true;
    return scene_advice(&scene);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = analysis_of(row->scene);
    SW_AUTO_JSON struct json_object *status =
        sw_profile_status_encode(&analysis->advice.workloads.items[0]);

    assert_fields(json_object_object_get(status, "gpu"), row->gpu);
    assert_near(analysis->usage.workloads.items[0].physical_gpus, row->physical_gpus);
}

static void test_score(void **state)
{
    const struct score_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = analysis_of(row->scene);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", USES_CLAIM("c")));
    struct sw_scored_node nodes[] = {{sw_cluster_node(analysis->cluster, "a")},
                                     {sw_cluster_node(analysis->cluster, "b")}};

    sw_cluster_tie_claims(analysis->cluster, &pod);

    const struct sw_score_context context =
        sw_score_context_of(analysis->cluster, &analysis->placement, NULL, pod, NOW);
    assert_string_equal(sw_score_all(&context, nodes, SW_COUNT(nodes))->info->meta.name, row->best);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(scores, test_score);
    return run_added();
}
