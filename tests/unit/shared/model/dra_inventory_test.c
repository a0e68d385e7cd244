#include <inttypes.h>

#include "shared/model/fit.h"
#include "shared/model/pod_claims.h"
#include "tests/support/dra.h"

/* clang-format off */
#define GENERATION(name, generation, count, devices) \
    SLICE_WITH("node", name, "generation: " #generation ", resourceSliceCount: " #count, "devices: [" devices "]")
#define TWO_WHOLE WHOLE_GPU("node", 0) WHOLE_GPU("node", 1)
#define TIME_SLICED "config: [" STRATEGY("TimeSlicing") "]"

static const struct inventory_row {
    const char *name, *objects;
    const char *inventory; /* GPUs, product and MiB; then NAME DEVICESxREPLICAS SHARING for each resource, and each extended one after "|" */
} inventories[] = {
    {"whole GPUs", DRA_NODE("node", TWO_WHOLE), "2 NVIDIA-L4 23034; nvidia.com/gpu 2x1 none"},
    {"shares", DRA_NODE("node", FOUR_SHARES("node", 0)), "1 NVIDIA-L4 23034; nvidia.com/gpu 1x4 time-slicing"},
    {"no limit on claims", DRA_NODE("node", UNLIMITED("node", 0)), "1 NVIDIA-L4 23034; nvidia.com/gpu 1x0 time-slicing"},
    {"memory, of which a plain claim takes all", DRA_NODE("node", BY_MEMORY("node", 0)), "1 NVIDIA-L4 23034; nvidia.com/gpu 1x1 none"},
    {"static MIG beside a whole GPU",
     DRA_NODE("node", STATIC_MIG("node", 0, "a", "3g.40gb") STATIC_MIG("node", 0, "b", "3g.40gb") WHOLE_A100("node", 1)),
     "2 NVIDIA-A100-SXM4-80GB 81920; nvidia.com/mig-3g.40gb 2x1 none; nvidia.com/gpu 1x1 none"},
    {"dynamic MIG counts its GPU once", DYNAMIC_MIG_NODE("node"), "1 NVIDIA-A100-SXM4-80GB 81920; nvidia.com/gpu 1x1 none"},
    {"so does passthrough", DRA_NODE("node", WHOLE_GPU("node", 0) "{name: vfio, attributes: {type: {string: vfio}, uuid: {string: GPU-node0}}}"),
     "1 NVIDIA-L4 23034; nvidia.com/gpu 1x1 none"},
    {"v1beta1", DRA_NODE("node", "{name: a, basic: {attributes: {gpu.nvidia.com/productName: {string: NVIDIA L4}}}}"), "1 NVIDIA-L4 23034; nvidia.com/gpu 1x1 none"},
    {"only the newest generation", NODE("node", "", "") GENERATION("a", 1, 1, TWO_WHOLE) GENERATION("b", 2, 1, FOUR_SHARES("node", 0)),
     "1 NVIDIA-L4 23034; nvidia.com/gpu 1x4 time-slicing"},
    {"a pool of two slices", NODE("node", "", "") GENERATION("a", 3, 2, WHOLE_GPU("node", 0)) GENERATION("b", 3, 2, WHOLE_GPU("node", 1)),
     "2 NVIDIA-L4 23034; nvidia.com/gpu 2x1 none"},
    {"another driver", NODE("node", "", "") "---\n{kind: ResourceSlice, metadata: {name: a}, spec: {driver: dra.net, nodeName: node, devices: [{name: a}]}}", "0  0"},
    {"feature discovery's labels are no device plugin", NODE("node", L4_LABELS, "") SLICE("node", WHOLE_GPU("node", 0)), "1 NVIDIA-L4 23034; nvidia.com/gpu 1x1 none"},
    {"a GPU that the device plugin offers too counts once", L4("node") SLICE("node", WHOLE_GPU("node", 0)) CLASS_WITH("a", "", "gpu", SERVES_GPU),
     "1 NVIDIA-L4 23034; nvidia.com/gpu 1x4 time-slicing"},
    {"an extended resource", DRA_NODE("node", TWO_WHOLE) CLASS_WITH("a", "", "gpu", SERVES_GPU), "2 NVIDIA-L4 23034; nvidia.com/gpu 2x1 none| nvidia.com/gpu 2x1 none"},
    {"the newer of two classes serves it", DRA_NODE("node", TWO_WHOLE) CLASS_WITH("a", "creationTimestamp: '2026-01-01T00:00:00Z'", "gpu", SERVES_GPU)
     CLASS_WITH("b", "creationTimestamp: '2026-02-01T00:00:00Z'", "gpu", SERVES_GPU ", " TIME_SLICED), "2 NVIDIA-L4 23034; nvidia.com/gpu 2x1 none| nvidia.com/gpu 2x1 time-slicing"},
    {"a class that matches no device there", DRA_NODE("node", TWO_WHOLE) CLASS_WITH("a", "", "mig", SERVES_GPU), "2 NVIDIA-L4 23034; nvidia.com/gpu 2x1 none"},
};

#define WANTS(requests) CLAIM_OF("dev", "c", requests)
#define TAINTED DEVICE_WITH("node", 0, "NVIDIA L4", "taints: [{key: gpu.nvidia.com/xid, value: '79', effect: NoSchedule}]")

static const struct fit_row {
    const char *name, *objects;
    enum sw_obstacle obstacle; /* for a pod with the claim "c" */
} fits[] = {
    {"a free GPU", DRA_NODE("node", TWO_WHOLE) HOLDER("a", "node", A_GPU(""), "gpu-1") WANTS(A_GPU(""))},
    {"too few free GPUs", DRA_NODE("node", TWO_WHOLE) HOLDER("a", "node", A_GPU(""), "gpu-1") WANTS(A_GPU("count: 2")), SW_OBSTACLE_FULL},
    {"two requests for the last free GPU", DRA_NODE("node", TWO_WHOLE) HOLDER("a", "node", A_GPU(""), "gpu-1") WANTS(A_GPU("") REQUEST("more", "gpu.nvidia.com", "")), SW_OBSTACLE_FULL},
    {"two requests for two", DRA_NODE("node", TWO_WHOLE) WANTS(A_GPU("") REQUEST("more", "gpu.nvidia.com", ""))},
    {"too few GPUs", DRA_NODE("node", TWO_WHOLE) WANTS(A_GPU("count: 3")), SW_OBSTACLE_TOO_SMALL},
    {"all GPUs, of which one is held", DRA_NODE("node", TWO_WHOLE) HOLDER("a", "node", A_GPU(""), "gpu-1") WANTS(A_GPU("allocationMode: All")), SW_OBSTACLE_FULL},
    {"a device plugin's node", A100("node") WANTS(A_GPU("")), SW_OBSTACLE_NO_RESOURCE},
    {"another model", DRA_NODE("node", TWO_WHOLE) WANTS(A_GPU(SELECTOR(ATTRIBUTE "productName == 'NVIDIA H100'"))), SW_OBSTACLE_NO_RESOURCE},
    {"a selector that may match", DRA_NODE("node", TWO_WHOLE) WANTS(A_GPU(SELECTOR(ATTRIBUTE "productName.contains('H100')")))},
    {"a minimum size", DRA_NODE("node", TWO_WHOLE) WANTS(A_GPU(PART("40Gi"))), SW_OBSTACLE_NO_RESOURCE},
    {"a later option", DRA_NODE("node", TWO_WHOLE) WANTS("{name: gpu, firstAvailable: [{name: a, deviceClassName: mig.nvidia.com}, {name: b, deviceClassName: gpu.nvidia.com}]}")},
    {"two pods of one claim hold one GPU", DRA_NODE("node", TWO_WHOLE) HOLDER("a", "node", A_GPU(""), "gpu-0") POD_WITH("dev", "b", "", "nodeName: node, " USES_CLAIM("a")) WANTS(A_GPU(""))},
    {"admin access holds nothing", DRA_NODE("node", WHOLE_GPU("node", 0)) HOLDER("a", "node", A_GPU("adminAccess: true"), "gpu-0") WANTS(A_GPU(""))},
    {"a tainted GPU", DRA_NODE("node", TAINTED) WANTS(A_GPU("")), SW_OBSTACLE_FULL},
    {"a taint that is tolerated", DRA_NODE("node", TAINTED) WANTS(A_GPU("tolerations: [{key: gpu.nvidia.com/xid, operator: Exists}]"))},
    {"the memory that is left", DRA_NODE("node", BY_MEMORY("node", 0)) HOLDER("a", "node", A_GPU(PART("12Gi")), "gpu-0") WANTS(A_GPU(PART("10Gi")))},
    {"more than is left", DRA_NODE("node", BY_MEMORY("node", 0)) HOLDER("a", "node", A_GPU(PART("12Gi")), "gpu-0") WANTS(A_GPU(PART("11Gi"))), SW_OBSTACLE_FULL},
    {"two shares must be of two GPUs", DRA_NODE("node", FOUR_SHARES("node", 0)) WANTS(A_GPU("count: 2")), SW_OBSTACLE_TOO_SMALL},
    {"the last share", DRA_NODE("node", FOUR_SHARES("node", 0)) HOLDER("a", "node", A_GPU("capacity: {requests: {shares: 3}}"), "gpu-0") WANTS(A_GPU(""))},
    {"no share is left", DRA_NODE("node", FOUR_SHARES("node", 0)) HOLDER("a", "node", A_GPU("capacity: {requests: {shares: 3}}"), "gpu-0")
     HOLDER("b", "node", A_GPU(""), "gpu-0") WANTS(A_GPU("")), SW_OBSTACLE_FULL},
    {"a dynamic slice beside another", DYNAMIC_MIG_NODE("node") HOLDER("a", "node", A_SLICE("3g.40gb"), "high") WANTS(A_SLICE("1g.10gb"))},
    {"a dynamic slice whose counters are taken", DYNAMIC_MIG_NODE("node") HOLDER("a", "node", A_SLICE("3g.40gb"), "low") WANTS(A_SLICE("1g.10gb")), SW_OBSTACLE_FULL},
    {"a GPU of which a slice is taken", DYNAMIC_MIG_NODE("node") HOLDER("a", "node", A_SLICE("1g.10gb"), "small") WANTS(A_GPU("")), SW_OBSTACLE_FULL},
};
/* clang-format on */

static void describe_resource(const struct sw_gpu_resource *resource, struct sw_buf *out)
{
    sw_buf_printf(out, " %s %" PRId64 "x%" PRId64 " %s", resource->name, resource->devices,
                  resource->replicas, sw_sharing_names[resource->sharing]);
}

static void assert_inventory(const struct sw_cluster_state *cluster, const char *expected)
{
    const struct sw_node_info *node = sw_cluster_node(cluster, "node");
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_printf(&text, "%" PRId64 " %s %" PRId64, node->hardware.gpus, node->hardware.product,
                  node->hardware.gpu_mib);
    SW_EACH (resource, node->resources) {
        sw_buf_add(&text, ";");
        describe_resource(resource, &text);
    }
    SW_EACH (resource, node->dra.extended) {
        sw_buf_add(&text, "|");
        describe_resource(resource, &text);
    }
    assert_string_equal(text.data, expected);
}

static void test_inventory(void **state)
{
    const struct inventory_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->objects);

    assert_inventory(cluster, row->inventory);
}

static void test_fit(void **state)
{
    const struct fit_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, sw_arena_printf(&arena, "%s%s", CLASSES, row->objects));
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", USES_CLAIM("c")));
    const struct sw_node_info *node = sw_cluster_node(cluster, "node");
    const struct sw_node_capacity capacity = sw_capacity_of(cluster, node, &arena);

    sw_cluster_tie_claims(cluster, &pod);
    assert_int_equal(sw_pod_fit(pod, node, &capacity).obstacle, row->obstacle);
}

static void put(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *yaml)
{
    SW_AUTO_UNREF const void *object = object_of(kind, yaml);

    sw_cluster_put(cluster, kind, object, NOW);
}

static void a_node_follows_its_slices_and_classes(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, NODE("node", "", ""));

    put(&cluster, SW_KIND_RESOURCE_SLICE, GENERATION("a", 1, 1, WHOLE_GPU("node", 0)));
    assert_inventory(cluster, "1 NVIDIA-L4 23034; nvidia.com/gpu 1x1 none");
    assert_int_equal(cluster->equivalence->all.count, 1);

    /* The driver restarts, and publishes a new generation one slice at a time. */
    sw_cluster_remove(&cluster, SW_KIND_RESOURCE_SLICE, "a");
    put(&cluster, SW_KIND_RESOURCE_SLICE, GENERATION("b", 2, 2, FOUR_SHARES("node", 0)));
    assert_inventory(cluster, "1 NVIDIA-L4 23034; nvidia.com/gpu 1x1 none");
    assert_false(sw_node_offers_now(sw_cluster_node(cluster, "node"), NULL));
    put(&cluster, SW_KIND_RESOURCE_SLICE, GENERATION("c", 2, 2, FOUR_SHARES("node", 1)));
    assert_true(sw_node_offers_now(sw_cluster_node(cluster, "node"), NULL));

    put(&cluster, SW_KIND_DEVICE_CLASS, CLASS_WITH("a", "", "gpu", SERVES_GPU));
    assert_inventory(cluster, "2 NVIDIA-L4 23034; nvidia.com/gpu 2x4 time-slicing| "
                              "nvidia.com/gpu 2x4 time-slicing");
    sw_cluster_remove(&cluster, SW_KIND_DEVICE_CLASS, "a");
    assert_inventory(cluster, "2 NVIDIA-L4 23034; nvidia.com/gpu 2x4 time-slicing");
}

static size_t gpu_requests(const struct sw_cluster_state *cluster)
{
    const struct sw_pod *pod = sw_cluster_get(cluster, SW_KIND_POD, "dev/new");

    return sw_allocation_count(pod);
}

static void a_pod_follows_its_claims_and_classes(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, POD("dev", USES_CLAIM("c")));
    const struct sw_pod *decoded = sw_pod_untied(sw_cluster_get(cluster, SW_KIND_POD, "dev/new"));

    put(&cluster, SW_KIND_CLAIM, CLAIM_OF("dev", "c", REQUEST("gpu", "mine", "")));
    assert_int_equal(gpu_requests(cluster), 0);
    put(&cluster, SW_KIND_DEVICE_CLASS, CLASS_WITH("mine", "", "gpu", ""));
    assert_int_equal(gpu_requests(cluster), 1);
    assert_ptr_equal(sw_pod_untied(sw_cluster_get(cluster, SW_KIND_POD, "dev/new")), decoded);
    sw_cluster_replace_all(&cluster, SW_KIND_CLAIM, &(sw_objects){0}, NOW);
    assert_int_equal(gpu_requests(cluster), 0);
}

static void nodes_that_differ_only_in_uuids_are_equivalent(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, DRA_NODE("x", WHOLE_GPU("x", 0)) DRA_NODE("w", WHOLE_GPU("w", 0))
                             DRA_NODE("z", BY_MEMORY("z", 0)));

    assert_int_equal(cluster->equivalence->all.count, 2);
}

int main(void)
{
    ADD_ROWS(inventories, test_inventory);
    ADD_ROWS(fits, test_fit);
    ADD_TEST(a_node_follows_its_slices_and_classes);
    ADD_TEST(a_pod_follows_its_claims_and_classes);
    ADD_TEST(nodes_that_differ_only_in_uuids_are_equivalent);
    return run_added();
}
