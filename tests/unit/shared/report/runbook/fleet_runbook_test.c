#include "shared/report/runbook/fleet_runbook.h"

#include "shared/report/runbook/formats.h"
#include "tests/support/pools.h"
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
/* Two half-full nodes, and a pool that the pods' selectors may accept. Its node stays for its pod. */
#define BESIDE(node, spec) BIG("one") BIG("two") RUNS_WITH("dev", "StatefulSet", "a", "one", spec) \
    RUNS_WITH("dev", "StatefulSet", "b", "two", spec) node POD_WITH("dev", "bare", "", "nodeName: other, " GPUS(1))
#define L4S GPU_NODE("other", "NVIDIA-L4", 2, "karpenter.sh/nodepool: l4")
#define USING(mib) .lists_pods = true, .uses = {{"a-0", 0, 5, mib, .node = "one"}, {"b-0", 0, 5, mib, .node = "two"}}
#define LIMITED(limits) NODE_POOL_WITH("l4", "limits: {" limits "},", "", "requirements: []")

static const struct row {
    const char *name;
    struct scene scene;
    bool only_consolidates;
    const char *titles;          /* some of the steps', in order, with ";" after each */
    const char *says, *and_says; /* in the steps or the files */
    const char *lacks;
} rows[] = {
    {.name = "nodes are cordoned, drained and only then removed",
     .scene = {HALF_FULL("StatefulSet", GPUS(1))},
     .titles = "Prepare the shell;Drain 1 node;Remove 1 empty node;",
     .says = "Pool a100 goes from 2 nodes to 1.", .lacks = "kubectl delete node"},
    {.name = "a full fleet needs a node temporarily",
     .scene = SMALL_AND_FULL(""),
     .titles = "Reserve the nodes that later steps need;Add 1 node temporarily;Drain 1 node;Reslice 1 node for pool l4-shared-3;Resize 3 workloads;Drain 2 nodes;Remove the 1 temporary node;",
     .says = "Add 1 node to pool l4"},
    {.name = "a node that goes takes pods temporarily, in place of a new one",
     .scene = SMALL_AND_FULL(SMALL("ten")),
     .says = "Reslice 1 node", .lacks = "Add 1 node"},
    {.name = "only the node that is drained is cordoned while sessions and jobs end",
     .scene = {HALF_FULL("Job", GPUS(1)) BIG("six") RUNS_WITH("dev", "Job", "c", "six", GPUS(1)) BIG("ten") RUNS_WITH("dev", "Job", "d", "ten", GPUS(1))},
     .says = "$ kubectl cordon ", .lacks = "this step cordons"},
    {.name = "a node that will go is cordoned only while pods move",
     .scene = SMALL_AND_FULL(""),
     .says = "this step cordons 2 nodes", .and_says = "$ wait_for_ready_pods\n   $ uncordon_remaining "},
    {.name = "a moving pod is kept off a device that is too small",
     .scene = {BESIDE(L4S, GPUS(1)), USING(60000)}, .only_consolidates = true,
     .says = "whose devices are too small for it. This step cordons such nodes, but that can happen whenever a pod restarts, so the workload should select its pool with the nodeSelector eks.amazonaws.com/nodegroup: a100.",
     .and_says = "To undo it:\n   $ uncordon_remaining other\n"},
    {.name = "or that is smaller, if its use is not known",
     .scene = {BESIDE(L4S, GPUS(1))},
     .says = "may be too small", .and_says = "$ kubectl cordon other\n   $ remember_ready_pods"},
    {.name = "a smaller device that it fits stays open",
     .scene = {BESIDE(L4S, GPUS(1)), USING(3000)}, .only_consolidates = true,
     .says = "kubectl drain", .lacks = "cordon other"},
    {.name = "so does one that it does not select",
     .scene = {BESIDE(L4S, GPUS(1) ", nodeSelector: {eks.amazonaws.com/nodegroup: a100}")},
     .says = "kubectl drain", .lacks = "cordon other"},
    {.name = "it is kept off spot nodes",
     .scene = {BESIDE(GPU_NODE("other", "NVIDIA-A100-SXM4-80GB", 1, "karpenter.sh/capacity-type: spot"), GPUS(1))},
     .says = "which has spot nodes", .and_says = "$ kubectl cordon other\n"},
    {.name = "a pod that tolerates a cordon must select its pool first",
     .scene = {BESIDE(L4S, GPUS(1) ", tolerations: [{operator: Exists}]")},
     .says = "tolerates a cordon. Does it select its pool now?"},
    {.name = "a pool that one step fences off takes its own pods in another",
     .scene = {HALF_FULL("StatefulSet", GPUS(1)) GPU_NODE("l1", "NVIDIA-L4", 2, "karpenter.sh/nodepool: l4") GPU_NODE("l2", "NVIDIA-L4", 2, "karpenter.sh/nodepool: l4")
               RUNS("dev", "c", "l1") RUNS("dev", "d", "l2")},
     .titles = "Drain 1 node;Drain 1 node;Remove 2 empty nodes;", .says = "may be too small", .lacks = "found no order"},
    {.name = "workloads may be stopped in place of adding a node",
     .scene = SMALL_AND_FULL(""),
     .says = "in place of this step's commands. It stops these until the step that removes the temporary nodes: StatefulSet dev/",
     .and_says = "\nstop_workload dev StatefulSet/"},
    {.name = "a NodePool's limit is named",
     .scene = SMALL_AND_FULL(LIMITED("nvidia.com/gpu: 3")),
     .says = "NodePool l4 limits nvidia.com/gpu to 3, and would have at least 4."},
    {.name = "but not one that has room",
     .scene = SMALL_AND_FULL(LIMITED("nvidia.com/gpu: 4, cpu: 1k")),
     .says = "Add 1 node", .lacks = "NodePool l4 limits"},
    {.name = "no autoscaler may delete a node while it is resliced",
     .scene = SMALL_AND_FULL(""),
     .says = "--overwrite karpenter.sh/do-not-disrupt=true cluster-autoscaler.kubernetes.io/scale-down-disabled=true\n   To undo it:",
     .and_says = "karpenter.sh/do-not-disrupt- cluster-autoscaler.kubernetes.io/scale-down-disabled-\n   $ kubectl get pods"},
    {.name = "the speed is that at the p95 load, rounded down",
     .scene = SMALL_AND_FULL(""),
     .says = "It should keep 89% of its speed at its p95 load, and may keep less at rarer peaks."},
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
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(
        &analysis->advice, &(struct sw_plan_options){row->only_consolidates ? SW_PLAN_CONSOLIDATE
                                                                            : SW_PLAN_RIGHTSIZE});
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
