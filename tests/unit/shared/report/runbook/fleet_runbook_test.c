#include "shared/report/runbook/fleet_runbook.h"

#include "shared/report/runbook/formats.h"
#include "tests/support/scene.h"

/* clang-format off */
#define GPU_NODE(name, product, gpus, labels) \
    NODE(name, GFD(product, gpus, 1, "none") ", node.kubernetes.io/instance-type: type, " labels, "nvidia.com/gpu: " #gpus)
#define BIG(name) GPU_NODE(name, "NVIDIA-A100-SXM4-80GB", 2, "eks.amazonaws.com/nodegroup: a100")
#define SMALL(name) GPU_NODE(name, "NVIDIA-L4", 1, "karpenter.sh/nodepool: l4")
#define RUNS_WITH(namespace, kind, name, node, spec) \
    POD_WITH(namespace, name "-0", "labels: {app: " name "}, " OWNER(kind, name), "nodeName: " node ", " spec)
#define RUNS(namespace, name, node) RUNS_WITH(namespace, "StatefulSet", name, node, GPUS(1))
#define LIGHT(pod, node_name, gpu) {pod "-0", gpu, 6, 3000, .node = node_name}

/* Each node has one pod, and one node could hold both. */
#define HALF_FULL(kind, spec) \
    BIG("one") BIG("two") RUNS_WITH("dev", kind, "a", "one", spec) RUNS_WITH("dev", kind, "b", "two", spec)
/* Three full nodes, whose pods fit one time-sliced GPU. */
#define SMALL_AND_FULL(more) \
    {SMALL("one") SMALL("two") SMALL("six") RUNS("dev", "a", "one") RUNS("dev", "b", "two") RUNS("dev", "c", "six") more, \
     .lists_pods = true, .uses = {LIGHT("a", "one", 0), LIGHT("b", "two", 0), LIGHT("c", "six", 0)}}
/* Two nodes with three production pods, which fit one node's slices. */
#define SLICEABLE(more) \
    {BIG("one") BIG("two") RUNS("prod", "a", "one") RUNS("prod", "b", "one") RUNS("prod", "c", "two") more, \
     .lists_pods = true, .uses = {LIGHT("prod/a", "one", 0), LIGHT("prod/b", "one", 1), LIGHT("prod/c", "two", 0)}}
#define OWN_LAYOUTS CLUSTER_POLICY("migManager: {config: {name: own}}") \
    OPERATOR_MAP("own", "config.yaml: '{version: v1, mig-configs: {mine: [{devices: [0], device-filter: \"0x20B010DE\", mig-enabled: false}]}}'")

static const struct row {
    const char *name;
    struct scene scene;
    const char *titles;          /* some of the steps', in order, with ";" after each */
    const char *says, *and_says; /* in the steps or the files */
    const char *lacks;
} rows[] = {
    {.name = "nodes are cordoned, drained and only then removed",
     .scene = {HALF_FULL("StatefulSet", GPUS(1))},
     .titles = "Cordon the 1 node that will go or change;Drain 1 node;Remove 1 empty node;",
     .says = "Pool a100 goes from 2 nodes to 1.", .lacks = "kubectl delete node"},
    {.name = "a full fleet needs a node for the while",
     .scene = SMALL_AND_FULL(""),
     .titles = "Add 1 node for the while;Drain 1 node;Reslice 1 node for pool l4-shared-3;Resize 3 workloads;Drain 2 nodes;Remove the 1 temporary node;",
     .says = "Add 1 node to pool l4"},
    {.name = "a node that goes takes pods for the while, in place of a new one",
     .scene = SMALL_AND_FULL(SMALL("ten")),
     .says = "Reslice 1 node", .lacks = "Add 1 node"},
    {.name = "a job is waited for",
     .scene = {HALF_FULL("Job", GPUS(1))},
     .says = "is batch work or a session, so this step waits until it ends", .and_says = "$ wait_for_pod "},
    {.name = "emptyDir data is named",
     .scene = {HALF_FULL("StatefulSet", GPUS(1) ", volumes: [{name: v, emptyDir: {}}]")},
     .says = "would lose the data in its emptyDir volumes", .and_says = "Stop and decide"},
    {.name = "/dev/shm is not",
     .scene = {HALF_FULL("StatefulSet", GPUS(1) ", volumes: [{name: v, emptyDir: {medium: Memory}}]")},
     .says = "kubectl drain", .lacks = "Stop and decide"},
    {.name = "a budget that blocks is named",
     .scene = {HALF_FULL("StatefulSet", GPUS(1)) "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: dev, name: strict}, spec: {maxUnavailable: 0, selector: {}}}\n"},
     .says = "PodDisruptionBudget dev/strict would block"},
    {.name = "new GPU replicas have a name of their own, and the plugin keeps its keys",
     .scene = SMALL_AND_FULL(OPERATOR("whole")),
     .says = "    default: \"whole\"\n    data:\n      whole: \"\"\n      four-way: \"{sharing: {timeSlicing: {resources: [{name: gpu, replicas: 4}]}}}\"",
     .and_says = "renameByDefault: true"},
    {.name = "values never replace a ConfigMap that could not be read",
     .scene = SMALL_AND_FULL(CLUSTER_POLICY("devicePlugin: {config: {name: unread}}")),
     .says = "could not read the device plugin's ConfigMap", .lacks = "create: true"},
    {.name = "Karpenter gets an overlay, and asks for the class that it cannot see",
     .scene = SMALL_AND_FULL(""),
     .says = "  capacity:\n    nvidia.com/gpu.shared: \"3\"", .and_says = "confirm 'Does karpenter/nodepool_l4-shared-3.yaml name its node class?'"},
    {.name = "a stock layout needs no ConfigMap",
     .scene = SLICEABLE(""),
     .says = "nvidia.com/mig.config=all-1g.10gb nvidia.com/mig.config.state-", .lacks = "mig-layouts.yaml"},
    {.name = "the undo turns MIG off by name",
     .scene = SLICEABLE(""),
     .says = "nvidia.com/mig.config=all-disabled nvidia.com/mig.config.state-"},
    {.name = "a custom ConfigMap gains the layout, and keeps its own",
     .scene = SLICEABLE(OWN_LAYOUTS),
     .says = "mine:\n          - devices:\n            - 0\n            device-filter: \"0x20B010DE\"", .and_says = "\"1g.10gb\": 7"},
    {.name = "NVIDIA's ClusterPolicy is named in full",
     .scene = SLICEABLE(OWN_LAYOUTS),
     .says = "kubectl patch clusterpolicies.nvidia.com policy ", .and_says = "GPU_OPERATOR_NAMESPACE=operator\n"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){SW_PLAN_RIGHTSIZE});
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf titles = {0};
    const struct sw_waves waves = sw_waves_of(plan, NOW, &out.arena);
    const struct sw_runbook runbook = sw_fleet_runbook_of(plan, &waves, &out.arena);

    sw_runbook_write(&runbook, &out);
    SW_EACH (step, runbook.steps)
        sw_buf_printf(&titles, "%s;", step->title);
    if (row->titles)
        assert_contains(sw_buf_text(&titles), row->titles);
    assert_contains(sw_buf_text(&out.text), row->says);
    if (row->and_says)
        assert_contains(out.text.data, row->and_says);
    if (row->lacks)
        assert_lacks(out.text.data, row->lacks);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
