#include "shared/model/fit.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define ON_NODE(namespace, name, metadata, spec) POD_WITH(namespace, name, metadata, "nodeName: node, " spec)
#define RUNNING(spec) ON_NODE("dev", "old", "", spec)
#define A100_WITH(spec) NODE_WITH("node", LABELS("node", A100_LABELS), spec, "nvidia.com/gpu: 8, cpu: 8")
#define CPUS(count) LIMITS("nvidia.com/gpu: 1, cpu: " #count)
#define PERCENT(amount) LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: " #amount)
#define KAI(amount) "annotations: {gpu-fraction: '" #amount "'}"
#define TWO_L4 NODE("node", GFD("NVIDIA-L4", 2, 1, "none"), "nvidia.com/gpu: 2")
#define KAI_HOLDS_HALF ON_NODE("kai-resource-reservation", "r", "", GPUS(1)) ON_NODE("dev", "half", KAI(0.5), GPUS(0))
#define GROUP "labels: {runai-gpu-group: g}"
#define KAI_ELSEWHERE_HOLDS_HALF ON_NODE("holders", "r", GROUP, GPUS(1)) ON_NODE("dev", "half", GROUP ", " KAI(0.5), GPUS(0))
#define VOLCANO NODE("node", "", "volcano.sh/vgpu-number: 4")

static const struct fit_row {
    const char *name, *objects, *pod;
    enum sw_obstacle now, ever;
} fits[] = {
    {"an empty node", .objects = A100("node"), .pod = POD("dev", GPUS(8))},
    {"another resource", .objects = A100("node"), .pod = POD("dev", LIMITS("nvidia.com/mig-1g.10gb: 1")),
     .now = SW_OBSTACLE_NO_RESOURCE, .ever = SW_OBSTACLE_NO_RESOURCE},
    {"a selector", .objects = A100("node"), .pod = POD("dev", GPUS(1) ON_L4), .now = SW_OBSTACLE_SELECTORS, .ever = SW_OBSTACLE_SELECTORS},
    {"a taint", .objects = A100_WITH("taints: [{key: team, effect: NoSchedule}]"), .pod = POD("dev", GPUS(1)),
     .now = SW_OBSTACLE_TAINT, .ever = SW_OBSTACLE_TAINT},
    {"a preference is no obstacle", .objects = A100_WITH("taints: [{key: team, effect: PreferNoSchedule}]"), .pod = POD("dev", GPUS(1))},
    {"too many GPUs", .objects = A100("node"), .pod = POD("dev", GPUS(9)), .now = SW_OBSTACLE_TOO_SMALL, .ever = SW_OBSTACLE_TOO_SMALL},
    {"too many CPUs", .objects = A100_WITH(""), .pod = POD("dev", CPUS(9)), .now = SW_OBSTACLE_TOO_SMALL, .ever = SW_OBSTACLE_TOO_SMALL},
    {"a cordon", .objects = A100_WITH("unschedulable: true"), .pod = POD("dev", GPUS(1)), .now = SW_OBSTACLE_CORDON},
    {"a cordon that the pod tolerates", .objects = A100_WITH("unschedulable: true"),
     .pod = POD("dev", GPUS(1) ", tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]")},
    {"a node that is not ready", .objects = A100_WITH("taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]"),
     .pod = POD("dev", GPUS(1)), .now = SW_OBSTACLE_TEMPORARY_TAINT},
    {"a device plugin that restarts", .objects = NODE("node", A100_LABELS, ""), .pod = POD("dev", GPUS(1)), .now = SW_OBSTACLE_NO_DEVICE_PLUGIN},
    {"the last GPU", .objects = A100("node") RUNNING(GPUS(7)), .pod = POD("dev", GPUS(1))},
    {"one GPU too few", .objects = A100("node") RUNNING(GPUS(7)), .pod = POD("dev", GPUS(2)), .now = SW_OBSTACLE_FULL},
    {"a pod without GPUs has the CPU", .objects = A100_WITH("") RUNNING(LIMITS("cpu: 7")), .pod = POD("dev", CPUS(2)), .now = SW_OBSTACLE_FULL},
    {"a replica that is not allocatable is not free", .objects = NODE("node", L4_LABELS, "nvidia.com/gpu: 3") RUNNING(GPUS(3)),
     .pod = POD("dev", GPUS(1)), .now = SW_OBSTACLE_FULL},
    {"more devices than scores follow", .objects = NODE("node", GFD("X", 200, 1, "none"), "nvidia.com/gpu: 200") RUNNING(GPUS(150)), .pod = POD("dev", GPUS(50))},
    {"another vendor's resource", .objects = VOLCANO RUNNING(LIMITS("volcano.sh/vgpu-number: 3")), .pod = POD("dev", LIMITS("volcano.sh/vgpu-number: 1"))},
    {"and too much of it", .objects = VOLCANO RUNNING(LIMITS("volcano.sh/vgpu-number: 3")), .pod = POD("dev", LIMITS("volcano.sh/vgpu-number: 2")), .now = SW_OBSTACLE_FULL},
    {"HAMi has the rest of a GPU", .objects = HAMI("node") RUNNING(PERCENT(60)) ON_NODE("dev", "b", "", PERCENT(60)), .pod = POD("dev", PERCENT(40))},
    {"but no more", .objects = HAMI("node") RUNNING(PERCENT(60)) ON_NODE("dev", "b", "", PERCENT(60)), .pod = POD("dev", PERCENT(41)), .now = SW_OBSTACLE_FULL},
    {"and no whole GPU", .objects = HAMI("node") RUNNING(PERCENT(60)) ON_NODE("dev", "b", "", PERCENT(60)), .pod = POD("dev", GPUS(1)), .now = SW_OBSTACLE_FULL},
    {"a GPU that KAI divides counts once", .objects = TWO_L4 KAI_HOLDS_HALF, .pod = POD("dev", GPUS(1))},
    {"and is not free", .objects = TWO_L4 KAI_HOLDS_HALF, .pod = POD("dev", GPUS(2)), .now = SW_OBSTACLE_FULL},
};

/* clang-format on */

static void test_fit(void **state)
{
    const struct fit_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->objects);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_node_info *node = sw_cluster_node(cluster, "node");
    const struct sw_node_capacity capacity = sw_capacity_of(cluster, node, &arena);

    assert_int_equal(sw_pod_fit(pod, node, &capacity).obstacle, row->now);
    assert_int_equal(sw_pod_fit(pod, node, NULL).obstacle, row->ever);
}

int main(void)
{
    ADD_ROWS(fits, test_fit);
    return run_added();
}
