#include "shared/model/prices.h"

#include <math.h>

#include "tests/support/fixtures.h"

/* clang-format off */
#define TYPE "instanceTypes: {p4: {onDemand: 30}}"
#define OF_TYPE ", node.kubernetes.io/instance-type: p4"

/* The node has 8 A100s of 80 GB. */
static const struct row {
    const char *name, *prices, *labels;
    double hourly;
} rows[] = {
    {"a model", .prices = "gpuModels: {a100: {perGPU: 1.5}}", .labels = "", .hourly = 12},
    {"the longest name", .prices = "gpuModels: {A100 80GB: {perGPU: 2}, A100: {perGPU: 1}, A100 SXM4 40GB: {perGPU: 3}}", .labels = "", .hourly = 16},
    {"part of a word is another model", .prices = "gpuModels: {A10: {perGPU: 1}}", .labels = "", .hourly = NAN},
    {"an instance type before a model", .prices = TYPE ", gpuModels: {A100: {perGPU: 1}}", .labels = OF_TYPE, .hourly = 30},
    {"a spot node does not fall back to its model", .prices = TYPE ", gpuModels: {A100: {perGPU: 1}}",
     .labels = OF_TYPE ", karpenter.sh/capacity-type: spot", .hourly = NAN},
    {"a pool before an instance type", .prices = TYPE ", pools: {own: {perNode: 9}}", .labels = OF_TYPE ", karpenter.sh/nodepool: own", .hourly = 9},
    {"a pool by the GPU, with a discount", .prices = "discount: 0.5, pools: {own: {perGPU: 1}}", .labels = ", karpenter.sh/nodepool: own", .hourly = 4},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        sw_arena_printf(&arena, "prices: {%s}", row->prices),
        sw_arena_printf(&arena, NODE("node", A100_LABELS "%s", "nvidia.com/gpu: 8"), row->labels));

    assert_near(sw_node_hourly_price(cluster->settings, sw_cluster_node(cluster, "node")),
                row->hourly);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
