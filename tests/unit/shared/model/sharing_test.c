/* What a pod's resources and annotations ask a sharing mechanism for. */
#include <math.h>

#include "shared/model/allocation.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define ASKING(limits) POD("dev", LIMITS(limits))
#define NOTING(annotations) POD_WITH("dev", "new", "annotations: {" annotations "}", GPUS(0))
#define KAI(key, amount) "nvidia.com/container.server.gpu-" key ": " amount
#define RENAMED(names) "sharingMechanisms: {renamed: {" names "}}"
#define HAMI_RENAMED RENAMED("a.io/card: nvidia.com/gpu, a.io/mib: nvidia.com/gpumem, a.io/cores: nvidia.com/gpucores")

/* The node's GPUs have 23034 MiB each. */
static const struct row {
    const char *name, *pod, *config;
    const char *fraction; /* the name of the key with which it shares, or NULL */
    double gpus;          /* what it holds, if it shares */
    const char *unknown;
} rows[] = {
    {"KAI's request", NOTING(KAI("memory.request", "11517Mi")), .fraction = "nvidia.com/container.server.gpu-memory.request", .gpus = 0.5},
    {"KAI's limit", NOTING(KAI("memory.limit", "11517Mi")), .fraction = "nvidia.com/container.server.gpu-memory.limit", .gpus = 0.5},
    {"KAI's request and limit", NOTING(KAI("memory.limit", "20Gi") ", " KAI("memory.request", "11517Mi")),
     .fraction = "nvidia.com/container.server.gpu-memory.request", .gpus = 0.5},
    {"KAI's limit, and a request of 0", NOTING(KAI("memory.request", "0Mi") ", " KAI("memory.limit", "11517Mi")),
     .fraction = "nvidia.com/container.server.gpu-memory.limit", .gpus = 0.5},
    {"KAI's limit, and a whole fraction", NOTING("gpu-fraction: '1', " KAI("memory.limit", "11517Mi")),
     .fraction = "nvidia.com/container.server.gpu-memory.limit", .gpus = 1},
    {"KAI's request on two GPUs", NOTING(KAI("memory.request", "11517Mi") ", gpu-fraction-num-devices: '2'"),
     .fraction = "nvidia.com/container.server.gpu-memory.request", .gpus = 1},
    {"KAI's request, unreadable", NOTING(KAI("memory.request", "8GB")), .fraction = "nvidia.com/container.server.gpu-memory.request", .gpus = NAN},
    {"KAI's request, empty", NOTING(KAI("memory.request", "''"))},
    {"KAI's compute mode alone", NOTING(KAI("compute.mode", "time-slicing"))},
    {"KAI's key with no container", NOTING("nvidia.com/container.gpu-memory.request: 1Gi")},

    {"Volcano's memory", ASKING("volcano.sh/gpu-memory: 11517"), .fraction = "volcano.sh/gpu-memory", .gpus = 0.5},
    {"Volcano's whole GPUs", ASKING("volcano.sh/gpu-number: 2")},

    {"all of HAMi's cores", ASKING("nvidia.com/gpu: 1, nvidia.com/gpumem: 1000, nvidia.com/gpucores: 100")},
    {"nearly all of HAMi's cores", ASKING("nvidia.com/gpu: 1, nvidia.com/gpumem: 1000, nvidia.com/gpucores: 99"),
     .fraction = "nvidia.com/gpumem", .gpus = 0.99},
    {"all of HAMi's cores for another container",
     POD("dev", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpucores: 100")
         ", initContainers: [{name: a, resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 1000}}}]"),
     .fraction = "nvidia.com/gpumem", .gpus = 1},

    {"a renamed resource", ASKING("a.io/card: 2, a.io/mib: 11517"), HAMI_RENAMED, .fraction = "a.io/mib", .gpus = 1},
    {"a renamed resource keeps its role", ASKING("a.io/card: 1, a.io/mib: 1000, a.io/cores: 100"), HAMI_RENAMED},
    {"a renamed resource that is not declared", ASKING("a.io/card: 1, a.io/mib: 1000")},
    {"a default name beside renamed ones", ASKING("nvidia.com/gpumem: 11517"), HAMI_RENAMED, .fraction = "nvidia.com/gpumem", .gpus = 0.5},
    {"a renamed annotation", NOTING("a.io/server.bytes: 11517Mi"), RENAMED("a.io/*.bytes: nvidia.com/container.*.gpu-memory.request"),
     .fraction = "a.io/server.bytes", .gpus = 0.5},
    {"a renamed annotation is no resource", ASKING("a.io/part: 1"), RENAMED("a.io/part: gpu-fraction")},
    {"a declared resource is not unknown", ASKING("a.io/vgpu: 1"), RENAMED("a.io/vgpu: nvidia.com/gpu")},
    {"a pool of a renamed resource", ASKING("a.io/card: 1"), HAMI_RENAMED "\npools: [{nodeLabels: {a: b}, resources: {a.io/card: 8}}]"},

    {"unknown cores", ASKING("tencent.com/vcuda-core: 30"), .unknown = "tencent.com/vcuda-core"},
    {"unknown memory", ASKING("koordinator.sh/gpu-memory-ratio: 30"), .unknown = "koordinator.sh/gpu-memory-ratio"},
    {"an unknown virtual GPU", ASKING("example.com/vGPU: 1"), .unknown = "example.com/vGPU"},
    {"an unknown variant of NVIDIA's name", ASKING("nvidia.com/gpu-half: 1"), .unknown = "nvidia.com/gpu-half"},
    {"an unknown resource beside a GPU", ASKING("nvidia.com/gpu: 1, nvidia.com/gpu-mem: 1000"), .unknown = "nvidia.com/gpu-mem"},
    {"an unknown resource of 0", ASKING("example.com/gpu-memory: 0")},
    {"NVIDIA's own resources", ASKING("nvidia.com/gpu.shared: 1, nvidia.com/mig-1g.10gb: 1")},
    {"other vendors' whole GPUs", ASKING("amd.com/gpu: 1, gpu.intel.com/i915: 1, gpu.intel.com/xe: 1, habana.ai/gaudi: 1")},
    {"other devices", ASKING("rdma/hca_shared_devices_a: 1, nvidia.com/hostdev: 1, aws.amazon.com/neuroncore: 1, memory: 1Gi")},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, HAMI("a"));
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_node_info *node = sw_cluster_node(cluster, "a");
    const struct sw_fraction *fraction = pod->gpu ? sw_pod_fraction(pod, node) : NULL;
    const struct sw_unknown_resource *unknown = pod->gpu ? pod->gpu->unknown_resource : NULL;

    assert_string_equal(fraction ? fraction->name : "", row->fraction ? row->fraction : "");
    assert_string_equal(unknown ? unknown->name : "", row->unknown ? row->unknown : "");
    if (fraction)
        assert_near(sw_allocation_total(pod, node).physical_gpus, row->gpus);
}

static void a_node_advertises_a_renamed_resource(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(HAMI_RENAMED, NODE("a", "", "a.io/card: 20, a.io/mib: 1000"));
    const struct sw_node_info *node = sw_cluster_node(cluster, "a");

    assert_non_null(sw_node_resource(node, "a.io/card"));
    assert_null(sw_node_resource(node, "a.io/mib"));
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_node_advertises_a_renamed_resource);
    return run_added();
}
