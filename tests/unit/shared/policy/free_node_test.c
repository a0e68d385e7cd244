#include "shared/policy/free_node.h"

#include "tests/support/fixtures.h"

#define WAITER POD_WITH("prod", "waiting", "", GPUS(1))
#define NOMINATED(node) \
    "---\n{kind: Pod, metadata: {namespace: dev, name: other}, spec: {" GPUS( \
        1) "}, status: {nominatedNodeName: " node "}}\n"

/* clang-format off */
static const struct row {
    const char *name, *cluster, *config;
    uint64_t seed;
    const char *node; /* "" for none */
} rows[] = {
    {.name = "a whole GPU among shared ones", .cluster = L4("a") A100("b") L4("c") WAITER, .node = "b"},
    {.name = "only shared GPUs", .cluster = L4("a") WAITER, .node = ""},
    {.name = "a full node", .cluster = A100("a") POD("dev", GPUS(8) ", nodeName: a") WAITER, .node = ""},
    {.name = "a cordoned node", .node = "",
     .cluster = NODE_WITH("a", LABELS("a", A100_LABELS), "unschedulable: true", "nvidia.com/gpu: 8") WAITER},
    {.name = "a pool without nodes", .cluster = WAITER, .config = "pools: [{nodeLabels: {a: b}, sharing: none}]", .node = ""},
    {.name = "the first of two", .cluster = A100("one") A100("two") WAITER, .node = "one"},
    {.name = "another seed", .cluster = A100("one") A100("two") WAITER, .seed = 1, .node = "two"},
    {.name = "another pod's nominated node", .cluster = A100("one") A100("two") NOMINATED("one") WAITER, .node = "two"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cluster);
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_policy_input input = sw_policy_input_of(
        cluster, sw_cluster_get(cluster, SW_KIND_POD, "prod/waiting"), SW_STAGE_PLACEMENT, NOW);
    const struct sw_map nominated = sw_nominated_nodes(cluster, &arena);
    const struct sw_node_info *node = sw_free_node_for(&input, &nominated, row->seed);

    assert_string_equal(node ? node->meta.name : "", row->node);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
