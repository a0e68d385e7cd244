#include "shared/model/prices.h"

#include <math.h>
#include <strings.h>

#include "shared/model/price_sources.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define TYPE "instanceTypes: {p4: {onDemand: 30}}"
#define OF_TYPE ", node.kubernetes.io/instance-type: p4"
#define IS(type) ", node.kubernetes.io/instance-type: " type
#define AWS "Prices are from AWS list prices (us-east-1, on demand, 2026-07-20)."

/* The node has 8 A100s of 80 GB. */
static const struct row {
    const char *name, *prices, *labels;
    double hourly;
    const char *says; /* not checked if NULL */
} rows[] = {
    {"a model", .prices = "gpuModels: {a100: {perGPU: 1.5}}", .labels = "", .hourly = 12},
    {"the longest name", .prices = "gpuModels: {A100 80GB: {perGPU: 2}, A100: {perGPU: 1}, A100 SXM4 40GB: {perGPU: 3}}", .labels = "", .hourly = 16},
    {"part of a word is another model", .prices = "gpuModels: {A10: {perGPU: 1}}", .labels = "", .hourly = NAN},
    {"an instance type before a model", .prices = TYPE ", gpuModels: {A100: {perGPU: 1}}", .labels = OF_TYPE, .hourly = 30},
    {"a spot node does not fall back to its model", .prices = TYPE ", gpuModels: {A100: {perGPU: 1}}",
     .labels = OF_TYPE ", karpenter.sh/capacity-type: spot", .hourly = NAN},
    {"a pool before an instance type", .prices = TYPE ", pools: {own: {perNode: 9}}", .labels = OF_TYPE ", karpenter.sh/nodepool: own", .hourly = 9},
    {"a pool by the GPU, with a discount", .prices = "discount: 0.5, pools: {own: {perGPU: 1}}", .labels = ", karpenter.sh/nodepool: own", .hourly = 4},
    {"a list price", .prices = "", .labels = IS("p4de.24xlarge"), .hourly = 27.4471, .says = AWS},
    {"a list price, less the discount", .prices = "discount: 0.5", .labels = IS("p5.48xlarge"), .hourly = 27.52},
    {"a list price in its own region", .prices = "", .labels = IS("p5.48xlarge") ", topology.kubernetes.io/region: us-east-1", .hourly = 55.04, .says = AWS},
    {"a list price in another region", .prices = "", .labels = IS("p5.48xlarge") ", topology.kubernetes.io/region: eu-west-1", .hourly = 55.04,
     .says = AWS " Some nodes are in another region, where prices may differ."},
    {"Azure's type in lower case", .prices = "", .labels = IS("standard_nd96amsr_a100_v4"), .hourly = 32.77},
    {"a GCP type that includes its GPUs", .prices = "", .labels = IS("a2-ultragpu-8g"), .hourly = 40.5504},
    {"an N1 machine and its GPUs", .prices = "", .labels = IS("n1-standard-8") ", cloud.google.com/gke-accelerator: nvidia-tesla-v100", .hourly = 0.38 + 8 * 2.48},
    {"an N1 machine whose GPUs have no price", .prices = "", .labels = IS("n1-standard-8"), .hourly = NAN},
    {"an N1 workstation", .prices = "", .labels = IS("n1-standard-8") ", cloud.google.com/gke-accelerator: nvidia-tesla-t4-vws", .hourly = NAN},
    {"a spot node has no list price", .prices = "", .labels = IS("p4de.24xlarge") ", karpenter.sh/capacity-type: spot", .hourly = NAN},
    {"an unknown type", .prices = "", .labels = IS("p9.48xlarge"), .hourly = NAN},
    {"the config's model before a list price", .prices = "gpuModels: {A100: {perGPU: 1}}", .labels = IS("p4de.24xlarge"), .hourly = 8, .says = "Prices are from the config."},
    {"the config gives only the spot price", .prices = "instanceTypes: {p5.48xlarge: {spot: 20}}", .labels = IS("p5.48xlarge"), .hourly = 55.04, .says = AWS},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        sw_arena_printf(&arena, "prices: {%s}", row->prices),
        sw_arena_printf(&arena, NODE("node", A100_LABELS "%s", "nvidia.com/gpu: 8"), row->labels));

    const struct sw_node_price price =
        sw_price_of_node(cluster->settings, sw_cluster_node(cluster, "node"));
    struct sw_price_sources sources = {0};

    sw_price_sources_add(&sources, price.origin);
    assert_near(price.hourly, row->hourly);
    if (row->says)
        assert_string_equal(sw_price_sources_sentence(&sources, &arena), row->says);
    if (isnan(row->hourly))
        assert_null(sw_price_sources_sentence(&sources, &arena));
}

static void assert_searchable(const sw_list_prices *prices)
{
    for (size_t i = 0; i < prices->count; i++) {
        assert_true(prices->items[i].hourly > 0);
        if (i > 0 && strcasecmp(prices->items[i - 1].name, prices->items[i].name) >= 0)
            fail_msg("%s is out of order", prices->items[i].name);
    }
}

static void the_lists_are_sorted_and_have_no_free_type(void **state)
{
    for (size_t i = 0; i < SW_PRICE_LIST_COUNT; i++) {
        assert_true(sw_price_lists[i].types.count > 0);
        assert_searchable(&sw_price_lists[i].types);
        assert_searchable(&sw_price_lists[i].types_without_gpus);
        assert_searchable(&sw_price_lists[i].attached_gpus);
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(the_lists_are_sorted_and_have_no_free_type);
    return run_added();
}
