#include "shared/engine/usage/observe.h"

#include <inttypes.h>

#include "tests/support/scene.h"

/* clang-format off */
#define LAST SCENE_STEPS
#define SEEN(index, name, ...) {"", index, 10, 900, .model = name, __VA_ARGS__}
#define L4_AND_T4S SEEN(0, "NVIDIA L4", ), SEEN(1, "Tesla T4", ), SEEN(2, "Tesla T4", )
#define ONE_L4 GFD("NVIDIA-L4", 1, 1, "none")
#define TWO_MODELS NODE("node", ONE_L4, "nvidia.com/gpu: 3")
#define CREATED(time) NODE_WITH("node", "creationTimestamp: '2027-01-15T" time "Z', " LABELS("node", ONE_L4), "", "nvidia.com/gpu: 3")
#define AKS(type) NODE("node", "karpenter.azure.com/sku-gpu-name: " type ", karpenter.azure.com/sku-gpu-count: 1", "nvidia.com/gpu: 1")
#define STAYS_SHARED "1 x NVIDIA-L4 (L4, 23034 MiB) time-slicing"

static const struct row {
    const char *name;
    struct scene scene;
    const char *expected;
    const char *no_advice; /* a part of the reason, if the node gets none for its hardware */
} rows[] = {
    {.name = "a bare type takes its model from the series",
     .scene = {AKS("A100"), .uses = {SEEN(0, "NVIDIA A100 80GB PCIe", )}},
     .expected = "1 x NVIDIA A100 80GB PCIe (A100 80GB, 81920 MiB) none"},
    {.name = "a name with no size takes that from the memory",
     .scene = {NODE("node", "nvidia.com/gpu.product: NVIDIA-GH200", "nvidia.com/gpu: 1"), .uses = {SEEN(0, "NVIDIA GH200", )}, .total_mib = 146000},
     .expected = "1 x NVIDIA-GH200 (GH200 144GB, 146831 MiB) none"},
    {.name = "a part of a GPU is not taken for the whole",
     .scene = {AKS("A10"), .uses = {SEEN(0, "NVIDIA A10-4Q", )}, .total_mib = 4096},
     .expected = "1 x NVIDIA A10-4Q (?, 4096 MiB) none", .no_advice = "not in the catalogue"},
    {.name = "a slice's memory is not its GPU's",
     .scene = {AKS("H100"), .uses = {SEEN(0, "NVIDIA H100 NVL", .profile = "1g.12gb")}, .total_mib = 11008},
     .expected = "1 x NVIDIA H100 NVL (H100 NVL, 95830 MiB) none"},
    {.name = "the newest series give the model",
     .scene = {AKS("A100"), .uses = {SEEN(0, "NVIDIA A100-SXM4-40GB", .to = LAST - 1), SEEN(1, "NVIDIA A100 80GB PCIe", .from = LAST)}},
     .expected = "1 x NVIDIA A100 80GB PCIe (A100 80GB, 81920 MiB) none"},
    {.name = "series that contradict the labels are ignored",
     .scene = {AKS("T4"), .uses = {SEEN(0, "NVIDIA A100 80GB PCIe", )}, .total_mib = 81920},
     .expected = "1 x T4 (T4, 15360 MiB) none"},
    {.name = "an unlabelled node",
     .scene = {NODE("node", "", "nvidia.com/gpu: 2"), .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "NVIDIA L4", )}},
     .expected = "2 x NVIDIA L4 (L4, 23034 MiB) none"},
    {.name = "an unlabelled node that offers more than the series show",
     .scene = {NODE("node", "", "nvidia.com/gpu: 4"), .uses = {SEEN(0, "NVIDIA L4", )}},
     .expected = "4 x NVIDIA L4 (L4, 23034 MiB) none", .no_advice = "DCGM shows fewer than it offers"},
    {.name = "unified memory",
     .scene = {NODE("node", GFD("NVIDIA-GB10", 1, 1, "none"), "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, NAN, .model = "NVIDIA GB10"}}},
     .expected = "1 x NVIDIA-GB10 (GB10, 0 MiB) none", .no_advice = "shares the system's memory"},

    {.name = "two models explain a low count",
     .scene = {TWO_MODELS, .uses = {L4_AND_T4S}},
     .expected = "3 x NVIDIA-L4 (L4, 23034 MiB) none", .no_advice = "several models"},
    {.name = "a GPU that has just changed pods counts once",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "Tesla T4", ), SEEN(2, "Tesla T4", .to = LAST - 1),
                                    {"a", 2, 10, 900, .from = LAST, .model = "Tesla T4"}}},
     .expected = "3 x NVIDIA-L4 (L4, 23034 MiB) none", .no_advice = "several models"},
    {.name = "the node was created before the newest step",
     .scene = {CREATED("07:55:00"), .uses = {L4_AND_T4S}},
     .expected = "3 x NVIDIA-L4 (L4, 23034 MiB) none", .no_advice = "several models"},
    {.name = "the series may be of an earlier node of that name",
     .scene = {CREATED("07:55:01"), .uses = {L4_AND_T4S}}, .expected = STAYS_SHARED},
    {.name = "too few GPUs report",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "Tesla T4", )}}, .expected = STAYS_SHARED},
    {.name = "more GPUs report than are offered",
     .scene = {TWO_MODELS, .uses = {L4_AND_T4S, SEEN(3, "Tesla T4", )}}, .expected = STAYS_SHARED},
    {.name = "a GPU that has stopped reporting",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "Tesla T4", ), SEEN(2, "Tesla T4", .to = LAST - 1)}},
     .expected = STAYS_SHARED},
    {.name = "a GPU and its replacement in one step",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "Tesla T4", ), SEEN(2, "Tesla T4", .from = LAST)}},
     .expected = STAYS_SHARED},
    {.name = "stale series",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", .to = LAST - 4), SEEN(1, "Tesla T4", .to = LAST - 4), SEEN(2, "Tesla T4", .to = LAST - 4)}},
     .expected = STAYS_SHARED},
    {.name = "one model, as from nodes of one name in three clusters",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "NVIDIA L4", ), SEEN(2, "NVIDIA L4", )}},
     .expected = STAYS_SHARED},
    {.name = "a GPU with MIG slices",
     .scene = {TWO_MODELS, .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "Tesla T4", ), SEEN(2, "NVIDIA A30", .profile = "1g.6gb")}},
     .expected = STAYS_SHARED},
    {.name = "MIG slices that the series do not show",
     .scene = {NODE("node", ONE_L4, "nvidia.com/gpu: 2, nvidia.com/mig-1g.6gb: 4"), .uses = {SEEN(0, "NVIDIA L4", ), SEEN(1, "NVIDIA A30", )}},
     .expected = STAYS_SHARED},
    {.name = "a label that says that it is shared",
     .scene = {NODE("node", GFD("NVIDIA-L4", 1, 1, "time-slicing"), "nvidia.com/gpu: 3"), .uses = {L4_AND_T4S}},
     .expected = STAYS_SHARED},
    {.name = "a resource name that says so",
     .scene = {NODE("node", ONE_L4, "nvidia.com/gpu.shared: 3"), .uses = {L4_AND_T4S}}, .expected = STAYS_SHARED},
    {.name = "a pool that says so",
     .scene = {NODE("node", ONE_L4 ", pool: p", "nvidia.com/gpu: 3"), "pools: [{nodeLabels: {pool: p}, sharing: mps}]", {L4_AND_T4S}},
     .expected = "3 x NVIDIA-L4 (L4, 23034 MiB) mps", .no_advice = "several models"},
};

#define WITH_UID(uid, gpus) NODE_WITH("node", "uid: " uid ", " LABELS("node", ONE_L4), "", "nvidia.com/gpu: " #gpus)
static const struct scene two_models = {.uses = {L4_AND_T4S, SEEN(0, "NVIDIA L4", .node = "other")}, .total_mib = 23000};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    const struct sw_node_advice *advice = &analysis->advice.nodes.items[0];
    const struct sw_hardware *hardware = &advice->info->hardware;

    assert_ptr_equal(advice->info, sw_cluster_node(analysis->cluster, "node"));
    assert_string_equal(
        sw_arena_printf(&arena, "%" PRId64 " x %s (%s, %" PRId64 " MiB) %s", hardware->gpus,
                        hardware->product, hardware->model ? hardware->model->name : "?",
                        hardware->gpu_mib, sw_sharing_names[sw_node_sharing(advice->info, NOW)]),
        row->expected);
    if (row->no_advice)
        assert_contains(advice->unsliceable, row->no_advice);
    else
        assert_null(advice->unsliceable);
}

static enum sw_sharing sharing_in(struct sw_cache *cache)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);

    return sw_node_sharing(sw_cluster_node(cluster, "node"), NOW);
}

static const struct sw_analysis *analyze(struct sw_cache *cache, const struct scene *scene,
                                         int64_t now)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_history *history = scene_history(scene);

    return sw_analyze(cluster, history, now);
}

static void observe(struct sw_cache *cache, const struct scene *scene, int64_t now)
{
    SW_AUTO_UNREF const struct sw_cluster_state *read = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_analysis *analysis = analyze(cache, scene, now);

    sw_cache_observe(cache, read, analysis->cluster);

    SW_AUTO_UNREF const struct sw_cluster_state *observed = sw_cache_state(cache);
    SW_EACH (node, analysis->usage.nodes)
        assert_ptr_equal(sw_cluster_node(observed, node->info->meta.name), node->info);
}

static void put_node(struct sw_cache *cache, const char *yaml)
{
    SW_AUTO_UNREF const void *node = object_of(SW_KIND_NODE, yaml);

    sw_cache_put(cache, SW_KIND_NODE, node);
}

static void only_the_nodes_that_changed_are_worked_out_again(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of(NULL, WITH_UID("a", 3) L4("other"));
    struct scene next = two_models;

    observe(cache, &two_models, NOW);
    SW_AUTO_UNREF const struct sw_cluster_state *before = sw_cache_state(cache);

    next.total_mib += 3;
    SW_AUTO_UNREF const struct sw_analysis *same = analyze(cache, &next, NOW + 60);
    assert_ptr_equal(same->cluster, before);

    next.uses[2].to = LAST - 1;
    SW_AUTO_UNREF const struct sw_analysis *changed = analyze(cache, &next, NOW + 60);
    assert_ptr_not_equal(sw_cluster_node(changed->cluster, "node"),
                         sw_cluster_node(before, "node"));
    assert_ptr_equal(sw_cluster_node(changed->cluster, "other"), sw_cluster_node(before, "other"));
}

static void the_correction_lasts_only_while_it_is_true(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, WITH_UID("a", 3));
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of("replicaCap: 1");

    assert_int_equal(sharing_in(cache), SW_SHARING_TIME_SLICING);
    observe(cache, &two_models, NOW);
    put_node(cache, WITH_UID("a", 3));
    sw_cache_configure(cache, settings);
    assert_int_equal(sharing_in(cache), SW_SHARING_NONE);

    put_node(cache, WITH_UID("a", 6));
    assert_int_equal(sharing_in(cache), SW_SHARING_TIME_SLICING);
    put_node(cache, WITH_UID("a", 3));
    assert_int_equal(sharing_in(cache), SW_SHARING_NONE);

    observe(cache, &two_models, NOW + SW_RECENT_STEPS * SW_STEP_SECONDS + 1);
    assert_int_equal(sharing_in(cache), SW_SHARING_TIME_SLICING);
    observe(cache, &two_models, NOW);
    observe(cache, &(struct scene){0}, NOW);
    assert_int_equal(sharing_in(cache), SW_SHARING_TIME_SLICING);
}

static void a_new_node_of_the_same_name_inherits_nothing(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, WITH_UID("a", 3));
    SW_AUTO_UNREF const struct sw_cluster_state *read = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_analysis *late = analyze(cache, &two_models, NOW);

    observe(cache, &two_models, NOW);
    put_node(cache, WITH_UID("b", 3));
    sw_cache_observe(cache, read, late->cluster);
    assert_int_equal(sharing_in(cache), SW_SHARING_TIME_SLICING);
}

static void a_workload_on_unified_memory_has_a_status_and_a_cost(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", "node.kubernetes.io/instance-type: spark", "nvidia.com/gpu: 1"),
        "prices: {instanceTypes: {spark: {onDemand: 1}}}",
        .uses = {{"a", 0, 10, NAN, .model = "NVIDIA GB10"}}});
    const struct sw_workload_advice *advice = &analysis->advice.workloads.items[0];

    assert_int_equal(advice->profile->status, SW_STATUS_UNDER_USED);
    assert_float_equal(advice->cost->monthly, 730, 0.01);
    assert_int_equal(advice->suggestions.count, 0);
}

int main(void)
{
    ADD_TEST(a_workload_on_unified_memory_has_a_status_and_a_cost);
    ADD_ROWS(rows, test_row);
    ADD_TEST(only_the_nodes_that_changed_are_worked_out_again);
    ADD_TEST(the_correction_lasts_only_while_it_is_true);
    ADD_TEST(a_new_node_of_the_same_name_inherits_nothing);
    return run_added();
}
