#include "shared/policy/verdict.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define SHARED NODE("shared", L4_LABELS ", tier: cheap, topology.kubernetes.io/zone: a, kubernetes.io/arch: amd64", "nvidia.com/gpu: 4")
#define WHOLE_WITH(name, product, count, labels, spec, allocatable) \
    NODE_WITH(name, LABELS(name, GFD(product, count, 1, "none") labels), spec, "nvidia.com/gpu: " #count allocatable)
#define WHOLE(name, product, count, labels) WHOLE_WITH(name, product, count, labels, "", "")
#define T4(name, spec) WHOLE_WITH(name, "Tesla-T4", 1, "", spec, "")
#define SIZED_T4(name, spec, size) WHOLE_WITH(name, "Tesla-T4", 1, "", spec, ", " size)
#define TAINT(key, effect) "taints: [{key: " key ", effect: " effect "}]"
#define TYPE(name) ", node.kubernetes.io/instance-type: " name
#define PRICES(types) "prices: {instanceTypes: {" types "}}"
#define SELECT(labels) GPUS(1) ", nodeSelector: {" labels "}"
#define REQUIRE(key, value) "{key: " key ", operator: In, values: [" value "]}"
#define SELECTS(label) "Select whole GPUs, e.g. nodeSelector " label
#define ON_T4 SELECTS("nvidia.com/gpu.product: Tesla-T4")
#define ON_A100 SELECTS("nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB")

/* Each pod is in production, and is denied. By default it selects the shared L4s by their product. */
static const struct row {
    const char *name, *cluster, *metadata, *spec, *config;
    const char *fix;    /* all of it */
    const char *starts; /* or how it starts */
} rows[] = {
    /* Cost */
    {.name = "the catalogue's smallest model", .cluster = SHARED A100("a") WHOLE_L4("b") T4("c", ""), .fix = ON_T4},
    {.name = "an L4 before an A10G", .cluster = SHARED WHOLE("a", "NVIDIA-A10G", 1, "") WHOLE_L4("b"),
     .fix = SELECTS("nvidia.com/gpu.product: NVIDIA-L4")},
    {.name = "a model that the catalogue lacks comes last", .cluster = SHARED WHOLE("a", "NVIDIA-X1", 1, "") A100("b"), .fix = ON_A100},
    {.name = "such a model if there is no other", .cluster = SHARED WHOLE("a", "NVIDIA-X1", 1, ""),
     .fix = SELECTS("nvidia.com/gpu.product: NVIDIA-X1")},
    {.name = "prices for each GPU outweigh the catalogue",
     .cluster = SHARED WHOLE("a", "Tesla-T4", 1, TYPE("small")) WHOLE("b", "NVIDIA-A100-SXM4-80GB", 8, TYPE("big")),
     .config = PRICES("small: {onDemand: 2}, big: {onDemand: 8}"), .fix = ON_A100},
    {.name = "a price does not outweigh a smaller model that has none",
     .cluster = SHARED WHOLE("a", "NVIDIA-A100-SXM4-80GB", 8, TYPE("big")) T4("b", ""), .config = PRICES("big: {onDemand: 20}"), .fix = ON_T4},
    {.name = "the selector leaves out dearer nodes of the same model",
     .cluster = SHARED WHOLE("a", "Tesla-T4", 1, TYPE("big")) WHOLE("b", "Tesla-T4", 1, TYPE("small")),
     .config = PRICES("small: {onDemand: 1}, big: {onDemand: 4}"),
     .fix = SELECTS("node.kubernetes.io/instance-type: small") " (remove nodeSelector nvidia.com/gpu.product)"},

    /* Size */
    {.name = "enough GPUs", .cluster = SHARED T4("a", "") A100("b"), .spec = GPUS(2) ON_L4,
     .fix = "Ask for 1, or select whole GPUs, e.g. nodeSelector nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB"},
    {.name = "as much GPU memory as a replica stands for",
     .cluster = NODE("shared", GFD("NVIDIA-A100-SXM4-80GB-SHARED", 1, 2, "time-slicing"), "nvidia.com/gpu: 2") T4("a", "") A100("b"),
     .spec = SELECT("nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB-SHARED"), .fix = ON_A100},
    {.name = "CPU and memory on one node",
     .cluster = SHARED SIZED_T4("a", "", "cpu: 64, memory: 8Gi") SIZED_T4("b", "", "cpu: 4, memory: 64Gi") A100("c"),
     .spec = LIMITS("nvidia.com/gpu: 1, cpu: 16, memory: 32Gi") ON_L4, .fix = ON_A100},
    {.name = "the node with the most memory, though another has more CPU",
     .cluster = SHARED SIZED_T4("a", "", "cpu: 64, memory: 8Gi") SIZED_T4("b", "", "cpu: 4, memory: 64Gi") A100("c"),
     .spec = LIMITS("nvidia.com/gpu: 1, memory: 32Gi") ON_L4, .fix = ON_T4},
    {.name = "the only large node is cordoned",
     .cluster = SHARED SIZED_T4("a", "unschedulable: true", "cpu: 64") SIZED_T4("b", "", "cpu: 4") A100("c"),
     .spec = LIMITS("nvidia.com/gpu: 1, cpu: 16") ON_L4, .fix = ON_A100},

    /* Whether the pool is up */
    {.name = "a cordoned pool", .cluster = SHARED T4("a", "unschedulable: true") A100("b"), .fix = ON_A100},
    {.name = "a pool that is not ready", .cluster = SHARED T4("a", TAINT("node.kubernetes.io/not-ready", "NoSchedule")) A100("b"), .fix = ON_A100},
    {.name = "a pool whose device plugin is down",
     .cluster = SHARED NODE("a", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 0") A100("b"), .fix = ON_A100},
    {.name = "one node that is up is enough", .cluster = SHARED T4("a", "unschedulable: true") T4("b", "") A100("c"), .fix = ON_T4},
    {.name = "PreferNoSchedule keeps no pod off", .cluster = SHARED T4("a", TAINT("idle", "PreferNoSchedule")) A100("b"), .fix = ON_T4},
    {.name = "nodes come before a pool that has none", .cluster = SHARED A100("a"),
     .config = "pools: [{nodeLabels: {karpenter.k8s.aws/instance-gpu-name: t4}}]", .fix = ON_A100},
    {.name = "every pool is down", .cluster = SHARED T4("a", "unschedulable: true"), .starts = "No pool of whole GPUs is up"},

    /* Whether the pod may use it */
    {.name = "another team's taint", .cluster = SHARED T4("a", TAINT("team", "NoSchedule")) A100("b"), .fix = ON_A100},
    {.name = "its own team's taint", .cluster = SHARED T4("a", TAINT("team", "NoSchedule")) A100("b"),
     .spec = GPUS(1) ON_L4 ", tolerations: [{key: team, operator: Exists}]", .fix = ON_T4},
    {.name = "the taint of all GPU nodes", .cluster = SHARED T4("a", TAINT("nvidia.com/gpu", "NoSchedule")) A100("b"),
     .fix = ON_T4 " and a toleration for nvidia.com/gpu:NoSchedule"},
    {.name = "every pool is reserved", .cluster = SHARED T4("a", TAINT("team", "NoSchedule")), .starts = "No pool of whole GPUs is open"},
    {.name = "another architecture", .cluster = SHARED WHOLE("a", "Tesla-T4", 1, ", kubernetes.io/arch: arm64"),
     .spec = SELECT("kubernetes.io/arch: amd64"), .starts = "No pool of whole GPUs in this cluster"},
    {.name = "its own zone before a cheaper pool",
     .cluster = SHARED T4("a", "") WHOLE("b", "NVIDIA-A100-SXM4-80GB", 8, ", topology.kubernetes.io/zone: a"),
     .spec = SELECT("tier: cheap, topology.kubernetes.io/zone: a"), .fix = ON_A100 " (remove nodeSelector tier)"},

    /* The selector to add */
    {.name = "Karpenter's own label", .cluster = SHARED WHOLE("a", "Tesla-T4", 1, ", karpenter.sh/nodepool: whole"),
     .fix = SELECTS("karpenter.sh/nodepool: whole") " (remove nodeSelector nvidia.com/gpu.product)"},
    {.name = "a Karpenter pool with both kinds of node",
     .cluster = NODE("shared", L4_LABELS ", karpenter.sh/nodepool: p", "nvidia.com/gpu: 4") WHOLE("a", "Tesla-T4", 1, ", karpenter.sh/nodepool: p" TYPE("g4dn.xlarge")),
     .starts = SELECTS("node.kubernetes.io/instance-type: g4dn.xlarge")},
    {.name = "a declared pool that has shared nodes too", .cluster = SHARED WHOLE("a", "Tesla-T4", 1, ", tier: cheap"),
     .config = "pools: [{nodeLabels: {tier: cheap}}]", .fix = ON_T4},

    /* The selectors to remove */
    {.name = "only the selectors that are in the way", .cluster = SHARED WHOLE("a", "Tesla-T4", 1, ", kubernetes.io/arch: amd64"),
     .spec = SELECT("tier: cheap, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: a"),
     .fix = ON_T4 " (remove nodeSelector tier and nodeSelector topology.kubernetes.io/zone)"},
    {.name = "the nearest term of affinity", .cluster = SHARED T4("a", ""),
     .spec = GPUS(1) TERMS("{matchExpressions: [" REQUIRE("a", "b") "," REQUIRE("c", "d") "]}," TERM("tier", "In", "cheap")),
     .fix = ON_T4 " (remove the node affinity on tier)"},
    {.name = "affinity on the key of the new selector", .cluster = SHARED T4("a", ""),
     .spec = GPUS(1) TERMS(TERM("nvidia.com/gpu.product", "In", "NVIDIA-L4-SHARED")),
     .fix = ON_T4 " (remove the node affinity on nvidia.com/gpu.product)"},
    {.name = "nodeName", .cluster = SHARED T4("a", ""), .spec = GPUS(1) ", nodeName: shared", .fix = ON_T4 " (remove nodeName)"},
    {.name = "not the node that a DaemonSet chose for its pod", .cluster = SHARED T4("a", ""),
     .metadata = "ownerReferences: [{kind: DaemonSet, name: agent}]",
     .spec = GPUS(1) TERMS("{matchFields: [" REQUIRE("metadata.name", "shared") "]}"), .fix = ON_T4},
    {.name = "a RuntimeClass that gave the selector",
     .cluster = SHARED T4("a", "") "---\n{kind: RuntimeClass, metadata: {name: sliced}, scheduling: {nodeSelector: {tier: cheap}}}",
     .spec = SELECT("tier: cheap") ", runtimeClassName: sliced", .fix = ON_T4 " (remove runtimeClassName sliced)"},
    {.name = "a selector for sharing, on the way to a pool without nodes", .cluster = SHARED, .config = "pools: [{nodeLabels: {pool: spare}}]",
     .fix = SELECTS("pool: spare") " (remove nodeSelector nvidia.com/gpu.product)"},
    {.name = "a long list is cut short", .cluster = T4("a", ""),
     .spec = SELECT("a: x, b: x, c: x, d: x, e: x, f: x, g: x, nvidia.com/gpu.replicas: '4'"),
     .fix = ON_T4 " (remove nodeSelector a, nodeSelector b, nodeSelector c, nodeSelector d, nodeSelector e and more)"},
};
/* clang-format on */

static const char *fix_for(const struct sw_cluster_state *cluster, const char *metadata,
                           const char *spec, struct sw_arena *arena)
{
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(
        SW_KIND_POD, sw_arena_printf(arena, POD_WITH("prod", "new", "%s", "%s"), metadata, spec));
    const struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);

    assert_int_equal(verdict.outcome, SW_OUTCOME_DENIED);
    return sw_arena_text(arena, verdict.findings.items[0].fix);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cluster);
    const char *fix = fix_for(cluster, row->metadata ? row->metadata : "",
                              row->spec ? row->spec : GPUS(1) ON_L4, &arena);

    if (row->starts)
        assert_string_equal(sw_arena_slice(&arena, fix, SW_MIN(strlen(fix), strlen(row->starts))),
                            row->starts);
    else
        assert_string_equal(fix, row->fix);
}

static void the_fix_follows_a_node_that_goes_down_and_comes_back(void **state)
{
    static const struct {
        const char *node, *fix;
    } steps[] = {
        {.node = T4("a", "unschedulable: true"), .fix = ON_A100},
        {.node = T4("a", ""), .fix = ON_T4},
        {.node = T4("a", TAINT("node.kubernetes.io/unreachable", "NoExecute")), .fix = ON_A100},
    };
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, SHARED T4("a", "") A100("b"));

    for (size_t i = 0; i < SW_COUNT(steps); i++) {
        SW_AUTO_UNREF const void *node = object_of(SW_KIND_NODE, steps[i].node);

        sw_cluster_put(&cluster, SW_KIND_NODE, node, NOW);
        assert_string_equal(fix_for(cluster, "", GPUS(1) ON_L4, &arena), steps[i].fix);
    }
}

/* The search for a fix visits only these nodes, so their number is its cost. */
static void one_node_stands_for_a_large_pool(void **state)
{
    SW_AUTO_BUF struct sw_buf nodes = {0};

    for (int i = 100; i < 400; i++)
        sw_buf_printf(&nodes, SIZED_T4("node-%d", "unschedulable: %s", "cpu: 8, memory: %dMi"), i,
                      i, i % 2 ? "true" : "false", i);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, nodes.data);
    const struct sw_equivalent_nodes *pool = &cluster->equivalence->all.items[0];
    assert_int_equal(pool->nodes.count, 300);
    assert_int_equal(pool->largest_up.count, 1);
    assert_string_equal(pool->largest_up.items[0]->meta.name, "node-398");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(the_fix_follows_a_node_that_goes_down_and_comes_back);
    ADD_TEST(one_node_stands_for_a_large_pool);
    return run_added();
}
