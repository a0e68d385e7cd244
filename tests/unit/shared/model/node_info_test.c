#include "shared/model/node_info.h"

#include <inttypes.h>

#include "tests/support/fixtures.h"

/* Returns "2 x MODEL: RESOURCE COUNT SHARING PROFILE; ..." */
static const char *describe(const struct sw_node_info *node, int64_t now, struct sw_arena *arena)
{
    const char *text = sw_arena_printf(arena, "%" PRId64 " x %s:", node->hardware.gpus,
                                       node->hardware.model ? node->hardware.model->name : "?");

    SW_EACH (resource, node->resources)
        text = sw_arena_printf(arena, "%s %s %" PRId64 " %s%s%s;", text,
                               strchr(resource->name, '/') + 1, resource->count,
                               sw_sharing_names[sw_resource_sharing(node, resource, now)],
                               sw_is_set(resource->mig_profile) ? " " : "", resource->mig_profile);
    return text;
}

#define MIXED GFD("NVIDIA-H100-80GB-HBM3", 2, 1, "none") ", nvidia.com/mig-1g.10gb.count: 7"
#define POOL "pools: [{name: p, nodeLabels: {pool: p}, sharing: mps}]"
#define UNSHARED "pools: [{nodeLabels: {pool: p}, sharing: none}]"
#define TWO_MODELS NODE("a", GFD("NVIDIA-L4", 1, 1, "none") ", pool: p", "nvidia.com/gpu: 3")

/* clang-format off */
static const struct node_row {
    const char *name, *node, *expected, *config;
} nodes[] = {
    {.name = "whole", .node = A100("a"), .expected = "8 x A100 80GB: gpu 8 none;"},
    {.name = "time-sliced", .node = L4("a"), .expected = "1 x L4: gpu 4 time-slicing;"},
    {.name = "renamed", .node = NODE("a", GFD("NVIDIA-L4", 2, 4, "time-slicing"), "nvidia.com/gpu: 0, nvidia.com/gpu.shared: 8"),
     .expected = "2 x L4: gpu.shared 8 time-slicing;"},
    {.name = "MPS", .node = NODE("a", GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4"),
     .expected = "1 x L4: gpu 4 mps;"},
    {.name = "MPS renamed", .node = NODE("a", GFD("NVIDIA-L4", 1, 4, "mps"), "nvidia.com/gpu.shared: 4"),
     .expected = "1 x L4: gpu.shared 4 mps;"},
    {.name = "the single strategy is no sign of MIG",
     .node = NODE("a", GFD("Tesla-T4", 1, 1, "none") ", nvidia.com/mig.strategy: single", "nvidia.com/gpu: 1"),
     .expected = "1 x T4: gpu 1 none;"},
    {.name = "MIG single",
     .node = NODE("a", GFD("NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", 14, 1, "none") ", nvidia.com/gpu.memory: 9728", "nvidia.com/gpu: 14"),
     .expected = "2 x A100 80GB: gpu 14 none 1g.10gb;"},
    {.name = "MIG single, time-sliced",
     .node = NODE("a", GFD("NVIDIA-A30-MIG-2g.12gb-SHARED", 2, 3, "time-slicing"), "nvidia.com/gpu: 6"),
     .expected = "1 x A30: gpu 6 time-slicing 2g.12gb;"},
    {.name = "MIG mixed", .node = NODE("a", MIXED, "nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 7"),
     .expected = "2 x H100 80GB: gpu 1 none; mig-1g.10gb 7 none 1g.10gb;"},
    {.name = "MIG mixed, one profile time-sliced",
     .node = NODE("a", MIXED ", nvidia.com/mig-1g.10gb.replicas: 2", "nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 14"),
     .expected = "2 x H100 80GB: gpu 1 none; mig-1g.10gb 14 time-slicing 1g.10gb;"},
    {.name = "MIG mixed, renamed", .node = NODE("a", MIXED, "nvidia.com/mig-1g.10gb.shared: 14"),
     .expected = "2 x H100 80GB: mig-1g.10gb.shared 14 time-slicing 1g.10gb;"},
    {.name = "time-sliced GPUs beside plain slices",
     .node = NODE("a", GFD("NVIDIA-A30-SHARED", 2, 2, "time-slicing") ", nvidia.com/mig-1g.6gb.count: 4", "nvidia.com/gpu: 2, nvidia.com/mig-1g.6gb: 4"),
     .expected = "2 x A30: gpu 2 time-slicing; mig-1g.6gb 4 none 1g.6gb;"},
    {.name = "a broken single strategy", .node = NODE("a", GFD("NVIDIA-A30-MIG-INVALID", 0, 0, "''"), ""),
     .expected = "0 x A30:"},
    {.name = "shared by the product alone",
     .node = NODE("a", "nvidia.com/gpu.product: Tesla-T4-SHARED, nvidia.com/gpu.memory: '16106127360'", "nvidia.com/gpu: 8"),
     .expected = "0 x T4: gpu 8 time-slicing;"},
    {.name = "shared by the replicas alone", .node = NODE("a", "nvidia.com/gpu.replicas: 8", "nvidia.com/gpu: 8"),
     .expected = "1 x ?: gpu 8 time-slicing;"},
    {.name = "shared by the count alone", .node = NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     .expected = "1 x L4: gpu 4 time-slicing;"},
    {.name = "shared by Karpenter's count alone",
     .node = NODE("a", "karpenter.k8s.aws/instance-gpu-name: a10g, karpenter.k8s.aws/instance-gpu-count: 1", "nvidia.com/gpu: 4"),
     .expected = "1 x A10G: gpu 4 time-slicing;"},
    {.name = "an unhealthy GPU is no sign", .node = NODE("a", A100_LABELS, "nvidia.com/gpu: 7"),
     .expected = "8 x A100 80GB: gpu 7 none;"},
    {.name = "nor is one that has left the label too", .node = DEGRADED("a", GFD("NVIDIA-L4", 7, 1, "none"), 7, 8),
     .expected = "8 x L4: gpu 7 none;"},
    {.name = "but half of the replicas may have failed", .node = DEGRADED("a", GFD("NVIDIA-L4", 2, 1, "none"), 2, 4),
     .expected = "2 x L4: gpu 2 time-slicing;"},
    {.name = "GKE time-sharing", .node = GKE("a", "time-sharing", 8), .expected = "2 x L4: gpu 8 time-slicing;"},
    {.name = "GKE MPS", .node = GKE("a", "mps", 4), .expected = "1 x L4: gpu 4 mps;"},
    {.name = "GKE partitions",
     .node = NODE("a", "cloud.google.com/gke-accelerator: nvidia-tesla-a100, " "cloud.google.com/gke-gpu-partition-size: 1g.5gb", "nvidia.com/gpu: 7"),
     .expected = "1 x A100 40GB: gpu 7 none 1g.5gb;"},
    {.name = "HAMi's tenfold count", .node = HAMI("a"), .expected = "2 x L4: gpu 2 none;"},
    {.name = "HAMi's JSON",
     .node = NODE_WITH("a", "annotations: {hami.io/node-nvidia-register: " "'[{\"count\":10,\"devmem\":15360,\"type\":\"NVIDIA-Tesla T4\"}]'}", "", "nvidia.com/gpu: 10"),
     .expected = "1 x T4: gpu 1 none;"},
    {.name = "a declared pool beats the labels", .node = NODE("a", A100_LABELS ", pool: p", "nvidia.com/gpu: 8"),
     .expected = "8 x A100 80GB: gpu 8 mps;", .config = POOL},
    {.name = "the labels beat a pool declared whole", .node = NODE("a", L4_LABELS ", pool: p", "nvidia.com/gpu: 4"),
     .expected = "1 x L4: gpu 4 time-slicing;", .config = "pools: [{nodeLabels: {pool: p}, sharing: none}]"},
    {.name = "a name beats a pool declared whole", .node = NODE("a", GFD("NVIDIA-L4", 1, 1, "none") ", pool: p", "nvidia.com/gpu.shared: 4"),
     .expected = "1 x L4: gpu.shared 4 time-slicing;", .config = UNSHARED},
    {.name = "a pool declared whole corrects the count of a node with two models", .node = TWO_MODELS,
     .expected = "3 x L4: gpu 3 none;", .config = UNSHARED},
    {.name = "a pool declared whole corrects Karpenter's count",
     .node = NODE("a", "karpenter.k8s.aws/instance-gpu-name: a100, karpenter.k8s.aws/instance-gpu-count: 8, pool: p", "nvidia.com/gpu: 56"),
     .expected = "56 x A100 40GB: gpu 56 none;", .config = UNSHARED},
    {.name = "a pool that does not state its sharing corrects nothing", .node = TWO_MODELS,
     .expected = "1 x L4: gpu 3 time-slicing;", .config = "pools: [{nodeLabels: {pool: p}}]"},
    {.name = "a pool corrects only the resources that it names", .node = TWO_MODELS, .expected = "1 x L4: gpu 3 time-slicing;",
     .config = "pools: [{nodeLabels: {pool: p}, sharing: none, resources: {nvidia.com/mig-1g.5gb: 7}}]"},
    {.name = "first seen while its plugin restarts", .node = NODE("a", L4_LABELS, "nvidia.com/gpu: 0"),
     .expected = "1 x L4: gpu 4 time-slicing;"},
    {.name = "new and unlabelled", .node = NODE_WITH("a", "creationTimestamp: '2027-01-15T07:58:01Z'", "", "nvidia.com/gpu: 4"),
     .expected = "4 x ?: gpu 4 unknown;"},
    {.name = "unlabelled for two minutes",
     .node = NODE_WITH("a", "creationTimestamp: '2027-01-15T07:58:00Z'", "", "nvidia.com/gpu: 4"),
     .expected = "4 x ?: gpu 4 none;"},
    {.name = "absurd numbers",
     .node = NODE("a", GFD("NVIDIA-L4", 9223372036854775807, 1, "none") ", nvidia.com/gpu.memory: '9223372036854775807'", "nvidia.com/gpu: 1e30"),
     .expected = "0 x L4: gpu 1152921504606846976 none;"},
    {.name = "no GPU", .node = NODE("a", "", "cpu: 4, amd.com/gpu: 1"), .expected = "0 x ?:"},
};
/* clang-format on */

static void test_node(void **state)
{
    const struct node_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->node);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_string_equal(describe(sw_cluster_node(cluster, "a"), NOW, &arena), row->expected);
}

/* clang-format off */
static const struct change_row {
    const char *name, *before, *after, *expected;
} changes[] = {
    {.name = "the plugin restarts", .before = NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     .after = NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 0"), .expected = "1 x L4: gpu 4 time-slicing;"},
    {.name = "the labels vanish", .before = L4("a"), .after = NODE("a", "", "nvidia.com/gpu: 4"),
     .expected = "1 x L4: gpu 4 time-slicing;"},
    {.name = "both vanish", .before = L4("a"), .after = NODE("a", "", ""), .expected = "1 x L4: gpu 4 time-slicing;"},
    {.name = "it offers something else, unlabelled", .before = A100("a"), .after = NODE("a", "", "nvidia.com/gpu: 32"),
     .expected = "32 x ?: gpu 32 unknown;"},
    {.name = "an old node first offers GPUs", .before = NODE("a", "", ""), .after = NODE("a", "", "nvidia.com/gpu: 4"),
     .expected = "4 x ?: gpu 4 unknown;"},
    {.name = "it is made whole", .before = L4("a"), .after = WHOLE_L4("a"), .expected = "8 x L4: gpu 8 none;"},
    {.name = "another node takes its name", .before = L4("a"), .after = NODE_WITH("a", "uid: other", "", ""),
     .expected = "0 x ?:"},
};
/* clang-format on */

static void test_change(void **state)
{
    const struct change_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->before);
    SW_AUTO_UNREF const void *node = object_of(SW_KIND_NODE, row->after);
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    sw_cluster_put(&cluster, SW_KIND_NODE, node, NOW);
    assert_string_equal(describe(sw_cluster_node(cluster, "a"), NOW, &arena), row->expected);

    /* What is remembered outlives a relist and a new config. */
    sw_cluster_replace_all(&cluster, SW_KIND_NODE, &(sw_objects){&node, 1}, NOW);
    sw_cluster_configure(&cluster, settings);
    assert_string_equal(describe(sw_cluster_node(cluster, "a"), NOW, &arena), row->expected);
}

static void equivalent_nodes_are_grouped(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(POOL, L4("l4-1") L4("l4-2") L4("l4-3") A100("big") NODE("cpu", "", "cpu: 4"));

    assert_int_equal(cluster->equivalence->all.count, 3);
    assert_int_equal(cluster->equivalence->all.items[1].nodes.count, 3);
    assert_null(cluster->equivalence->all.items[2].nodes.items[0]->object);
}

int main(void)
{
    ADD_ROWS(nodes, test_node);
    ADD_ROWS(changes, test_change);
    ADD_TEST(equivalent_nodes_are_grouped);
    return run_added();
}
