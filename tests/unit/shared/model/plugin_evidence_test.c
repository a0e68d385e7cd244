#include "shared/model/plugin_evidence.h"

#include <inttypes.h>

#include "tests/support/fixtures.h"

/* clang-format off */
#define BARE(key, gpus) NODE("a", PLUGIN_KEY(key), "nvidia.com/gpu: " #gpus)
#define ONE_L4(labels, gpus) NODE("a", GFD("NVIDIA-L4", 1, 1, "none") ", " labels, "nvidia.com/gpu: " #gpus)

/* `then` has a node and a ConfigMap that arrive later. The result is "SHARING DEVICES x REPLICAS". */
static const struct row {
    const char *name, *objects, *then_node, *then_map, *expected, *config;
} rows[] = {
    {"the label names a sharing key", OPERATOR("") BARE("four-way", 8), .expected = "time-slicing 2 x 4"},
    {"the default key shares", OPERATOR("mps") NODE("a", "", "nvidia.com/gpu: 5"), .expected = "mps 1 x 5"},
    {"the label wins over the default", OPERATOR("mps") BARE("whole", 4), .expected = "none 4 x 1"},
    {"the key shares another resource",
     OPERATOR("") NODE("a", PLUGIN_KEY("four-way") ", nvidia.com/mig-1g.10gb.count: 7", "nvidia.com/mig-1g.10gb: 7"), .expected = "none 7 x 1"},
    {"field names in another letter case",
     CLUSTER_POLICY("devicePlugin: {config: {name: plugin}}") OPERATOR_MAP("plugin", "k: " SHARING_KEY("timeslicing", "gpu", 2)) BARE("k", 2),
     .expected = "time-slicing 1 x 2"},
    {"the operator's plugin is not on the node", OPERATOR("four-way") ONE_L4("nvidia.com/gpu.deploy.device-plugin: 'false'", 1), .expected = "none 1 x 1"},
    {"none of its operands is", OPERATOR("four-way") ONE_L4("nvidia.com/gpu.deploy.operands: 'false'", 1), .expected = "none 1 x 1"},
    {"HAMi's plugin does not read the default key", OPERATOR("four-way") HAMI("a"), .expected = "none 2 x 1"},
    {"HAMi has left only its annotation",
     OPERATOR("four-way") NODE_WITH("a", "annotations: {hami.io/node-nvidia-register: 'a,10,23034,100,NVIDIA-L4,0,true:'}", "", "nvidia.com/gpu: 4"),
     .expected = "time-slicing 1 x 4"},
    {"the operator deploys no plugin",
     CLUSTER_POLICY("devicePlugin: {enabled: false, config: {name: plugin}}") OPERATOR_MAP("plugin", PLUGIN_KEYS) BARE("four-way", 4),
     .expected = "none 4 x 1"},
    {"no ClusterPolicy names the ConfigMap", OPERATOR_MAP("plugin", PLUGIN_KEYS) BARE("four-way", 4), .expected = "none 4 x 1"},
    {"an unreadable key never counts as whole", OPERATOR("") BARE("broken", 4), .expected = "unknown 4 x 1"},
    {"nor does a missing key", OPERATOR("") BARE("typo", 4), .expected = "unknown 4 x 1"},
    {"but labels still settle it", OPERATOR("") ONE_L4(PLUGIN_KEY("broken"), 1), .expected = "none 1 x 1"},

    {"two models under a key that does not share", OPERATOR("") ONE_L4(PLUGIN_KEY("whole"), 3), .expected = "none 3 x 1"},
    {"two models under no config", CLUSTER_POLICY("") ONE_L4("", 4), .expected = "none 4 x 1"},
    {"two models without an operator", ONE_L4("", 3), .expected = "time-slicing 1 x 3"},
    {"two models, and the ConfigMap was not read", CLUSTER_POLICY("devicePlugin: {config: {name: plugin}}") ONE_L4("", 3), .expected = "time-slicing 1 x 3"},
    {"two models, and the key is missing", OPERATOR("") ONE_L4(PLUGIN_KEY("typo"), 3), .expected = "time-slicing 1 x 3"},
    {"two models, and the key is unreadable", OPERATOR("") ONE_L4(PLUGIN_KEY("broken"), 3), .expected = "time-slicing 1 x 3"},
    {"another key would explain the count", OPERATOR("") ONE_L4(PLUGIN_KEY("whole"), 4), .expected = "time-slicing 1 x 4"},
    {"the cloud counts every model", OPERATOR("") ONE_L4("karpenter.k8s.aws/instance-gpu-count: 1", 3), .expected = "time-slicing 1 x 3"},
    {"its pool is declared shared", OPERATOR("") ONE_L4("pool: p", 3), .config = "pools: [{nodeLabels: {pool: p}, sharing: mps}]", .expected = "mps 1 x 3"},

    {"just labelled to share", OPERATOR("") ONE_L4("", 1), .then_node = ONE_L4(PLUGIN_KEY("four-way"), 1), .expected = "time-slicing 1 x 0"},
    {"and labelled back before the plugin restarts", OPERATOR("") ONE_L4(PLUGIN_KEY("four-way"), 1), .then_node = ONE_L4("", 1), .expected = "none 1 x 1"},
    {"just labelled to stop sharing", OPERATOR("") BARE("four-way", 4), .then_node = BARE("whole", 4), .expected = "time-slicing 1 x 4"},
    {"the plugin has restarted too", OPERATOR("") BARE("four-way", 4), .then_node = ONE_L4(PLUGIN_KEY("whole"), 1), .expected = "none 1 x 1"},
    {"the key is edited to share", OPERATOR("") BARE("whole", 4),
     .then_map = OPERATOR_MAP("plugin", "whole: " SHARING_KEY("mps", "gpu", 2)), .expected = "mps 2 x 2"},
    {"the key is edited to stop sharing", OPERATOR("") ONE_L4(PLUGIN_KEY("four-way"), 4),
     .then_map = OPERATOR_MAP("plugin", "four-way: ''"), .expected = "time-slicing 1 x 4"},
};
/* clang-format on */

static void put(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *yaml)
{
    SW_AUTO_UNREF const void *object = object_of(kind, yaml);

    sw_cluster_put(cluster, kind, object, NOW);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->objects);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    if (row->then_node)
        put(&cluster, SW_KIND_NODE, row->then_node);
    if (row->then_map)
        put(&cluster, SW_KIND_CONFIG_MAP, row->then_map);

    const struct sw_node_info *node = cluster->equivalence->all.items[0].nodes.items[0];
    const struct sw_gpu_resource *resource = &node->resources.items[0];
    assert_string_equal(sw_arena_printf(&arena, "%s %" PRId64 " x %" PRId64,
                                        sw_sharing_names[sw_resource_sharing(node, resource, NOW)],
                                        resource->devices, resource->replicas),
                        row->expected);
}

static void a_change_that_we_do_not_read_derives_no_node_again(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *before = cluster_of(NULL, OPERATOR("") L4("a"));
    SW_AUTO_UNREF const struct sw_cluster_state *after = sw_ref(before);

    put(&after, SW_KIND_CONFIG_MAP, OPERATOR_MAP("other", "a: b"));
    put(&after, SW_KIND_CONFIG_MAP, OPERATOR_MAP("plugin", PLUGIN_KEYS));
    put(&after, SW_KIND_CLUSTER_POLICY,
        CLUSTER_POLICY("devicePlugin: {version: v2, config: {name: plugin}}"));
    assert_ptr_equal(sw_cluster_node(after, "a"), sw_cluster_node(before, "a"));
    assert_ptr_equal(after->equivalence, before->equivalence);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_change_that_we_do_not_read_derives_no_node_again);
    return run_added();
}
