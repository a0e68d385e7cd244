#include "shared/report/overview_output.h"
#include "tests/support/scene.h"

/* clang-format off */
#define P4(name, labels) NODE(name, A100_LABELS ", karpenter.sh/nodepool: p" labels, "nvidia.com/gpu: 8, cpu: 96, memory: 1Ti, pods: 110")
#define PRICED(name) P4(name, ", node.kubernetes.io/instance-type: p4")
#define ON(node, namespace, name, gpus) POD_WITH(namespace, name "-1-a", REVISION(name, "1"), GPUS(gpus) ", nodeName: " node)
#define PRICE "prices: {instanceTypes: {p4: {onDemand: 8}}}" /* $730 a month for a GPU */
#define EIGHT(pod, load) {{pod, 0, load, 3000}, {pod, 1, load, 3000}, {pod, 2, load, 3000}, {pod, 3, load, 3000}, \
                          {pod, 4, load, 3000}, {pod, 5, load, 3000}, {pod, 6, load, 3000}, {pod, 7, load, 3000}}

static const struct scene quarter_busy = {PRICED("node") ON("node", "dev", "a", 8), PRICE, EIGHT("a-1-a", 25), .lists_pods = true};
static const struct scene never_busy = {PRICED("node") ON("node", "dev", "a", 8), PRICE, EIGHT("a-1-a", 0), .lists_pods = true};
static const struct scene one_exported = {PRICED("node") ON("node", "dev", "a", 1), PRICE, {{"a-1-a", 0, 100, 3000}}, .lists_pods = true};
static const struct scene half_measured = {PRICED("node") PRICED("other") ON("node", "dev", "a", 8) ON("other", "dev", "b", 8), PRICE,
                                           EIGHT("a-1-a", 25), .lists_pods = true};
static const struct scene unmeasured = {PRICED("node") PRICED("empty") ON("node", "dev", "a", 2), PRICE, .lists_pods = true};
static const struct scene unpriced = {P4("node", "") ON("node", "dev", "a", 8), .uses = EIGHT("a-1-a", 25), .lists_pods = true};
static const struct scene half_priced = {P4("node", "") PRICED("other") ON("node", "dev", "a", 8) ON("other", "dev", "b", 8), PRICE,
                                         EIGHT("a-1-a", 25), .lists_pods = true};
static const struct scene broken = {L4("node") ON("node", "dev", "a", 2) ON("node", "dev", "b", 2), .lists_pods = true};
static const struct scene no_gpus = {NODE("node", "", "cpu: 4"), .lists_pods = true};

static const struct row {
    const char *name;
    const struct scene *scene;
    const char *fields, *text;
} rows[] = {
    {"idle time is a part of the bill", &quarter_busy, .fields = "{billUSD: 5840, idleUSD: 4380, idleGPUs: 6, unallocatedUSD: 0, monthlySavingsUSD: 0}",
     .text = "The bill for 8 GPUs on 1 node is $5,840 a month.\n     $ sliceward report nodes --context a --window 2d\n$4,380 of it (75%) pays for idle"},
    {"a fleet that does nothing is idle for its whole bill", &never_busy, .fields = "{billUSD: 5840, idleUSD: 5840}",
     .text = "1. Scale 1 idle workload to zero, if the owners agree. That saves $5,840 a month.\n     $ sliceward plan --stage idle --context a"},
    {"free GPUs with no series are idle", &one_exported, .fields = "{idleUSD: 5110, unallocatedUSD: 5110, unallocatedGPUs: 7}",
     .text = "GPUs that no pod holds now cost $5,110 a month."},
    {"a node with no series is not called idle", &half_measured, .fields = "{billUSD: 11680, idleUSD: 4380, unmeasuredNodes: 1}",
     .text = "That leaves out 1 node with no metrics."},
    {"with no series the idle part is unknown", &unmeasured, .fields = "{billUSD: 11680, idleUSD: null, idleGPUs: null, unallocatedUSD: 10220}",
     .text = "The idle part is unknown"},
    {"an empty node goes first", &unmeasured, .fields = "{monthlySavingsUSD: 5840, plannedGPUs: 8}",
     .text = "  1. Drain and remove 1 node, with no change to any workload. That saves $5,840 a month.\n"
             "     $ sliceward plan --stage consolidate --context a --window 2d\n"
             "  2. Get DCGM's metrics for 2 nodes, so that workloads there can be resized.\n     $ sliceward doctor --context a\n"},
    {"with no price the money is unknown", &unpriced, .fields = "{billUSD: null, idleUSD: null, monthlySavingsUSD: null, unallocatedUSD: null, idleGPUs: 6}",
     .text = "is unknown, because no node has a price."},
    {"a bill that lacks a node says so", &half_priced, .fields = "{billUSD: 5840, unpricedNodes: 1, idleUSD: null}",
     .text = "is at least $5,840 a month. It leaves out 1 node with no price."},
    {"broken rules are counted by rule", &broken, .fields = "{brokenRules: [{rule: multi-replica, workloads: 2, pods: 2, example: dev/a}]}",
     .text = "  multi-replica, by 2 pods of dev/a and 1 other workload\n     $ sliceward audit --context a\n"},
    {"a cluster with no GPUs", &no_gpus, .fields = "{nodes: 0, billUSD: null, actions: []}", .text = "The cluster has no GPU nodes."},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(row->scene);
    SW_AUTO_OVERVIEW struct sw_overview overview = sw_overview_of(&(struct sw_overview_inputs){
        analysis, .cluster_flags = "--context a", .window_flags = "--window 2d"});
    SW_AUTO_OUTPUT struct sw_output out = {0};

    sw_overview_write(&overview, &out);
    assert_fields(out.json, row->fields);
    assert_contains(out.text.data, row->text);
    assert_false(overview.idle_cost > overview.bill);
    assert_false(overview.monthly_savings > overview.bill);
    assert_true(overview.actions.count <= SW_OVERVIEW_MAX_ACTIONS);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
