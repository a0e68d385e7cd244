#include <math.h>

#include "shared/model/allocation.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define PERCENT(amount) LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: " #amount)
#define KAI(amount) "annotations: {gpu-fraction: '" #amount "'}"
#define TWO_L4 NODE("node", GFD("NVIDIA-L4", 2, 1, "none"), "nvidia.com/gpu: 2")

#define HAMI_POD(limits) POD("dev", LIMITS("nvidia.com/gpu: 2, " limits))

static const struct allocation_row {
    const char *name, *node, *pod;
    int64_t units;
    double physical_gpus;
    bool shares;
} allocations[] = {
    {"whole GPUs", .node = A100("node"), .pod = POD("dev", GPUS(3)), .units = 3, .physical_gpus = 3},
    {"a replica", .node = L4("node"), .pod = POD("dev", GPUS(1)), .units = 1, .physical_gpus = 0.25, .shares = true},
    {"a slice", .node = NODE("node", A100_LABELS, "nvidia.com/mig-3g.40gb: 2"), .pod = POD("dev", LIMITS("nvidia.com/mig-3g.40gb: 1")), .units = 1, .physical_gpus = 3.0 / 7},
    {"a node that is not known", .node = A100("other"), .pod = POD("dev", GPUS(3)), .units = 3, .physical_gpus = NAN},
    {"the larger of two limits counts", .node = HAMI("node"), .pod = HAMI_POD("nvidia.com/gpumem-percentage: 10, nvidia.com/gpucores: 50"),
     .units = 2, .physical_gpus = 1, .shares = true},
    {"in either order", .node = HAMI("node"), .pod = HAMI_POD("nvidia.com/gpumem-percentage: 50, nvidia.com/gpucores: 10"), .units = 2, .physical_gpus = 1, .shares = true},
    {"a limit of 0 is no limit", .node = HAMI("node"), .pod = HAMI_POD("nvidia.com/gpumem-percentage: 10, nvidia.com/gpucores: 0"),
     .units = 2, .physical_gpus = 0.2, .shares = true},
    {"all of the memory is a whole GPU", .node = HAMI("node"), .pod = HAMI_POD("nvidia.com/gpumem: 23034"), .units = 2, .physical_gpus = 2},
    {"a fraction by annotation", .node = TWO_L4, .pod = POD_WITH("dev", "a", KAI(0.25), GPUS(0)), .units = 1, .physical_gpus = 0.25, .shares = true},
    {"an annotation of 0 asks for no GPU", .node = TWO_L4, .pod = POD_WITH("dev", "a", KAI(0), GPUS(0))},
    {"an annotation of 1 asks for a whole one", .node = TWO_L4, .pod = POD_WITH("dev", "a", KAI(1), GPUS(0)), .units = 1, .physical_gpus = 1},
    {"a fraction of a replica is the replica", .node = L4("node"), .pod = POD("dev", PERCENT(10)), .units = 1, .physical_gpus = 0.25, .shares = true},
    {"Aliyun's memory is not a count of GPUs", .node = NODE("node", "", "aliyun.com/gpu-mem: 32"), .pod = POD("dev", LIMITS("aliyun.com/gpu-mem: 8")),
     .units = 1, .physical_gpus = NAN, .shares = true},
};
/* clang-format on */

static void test_allocation(void **state)
{
    const struct allocation_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->node);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_allocation_total total =
        sw_allocation_total(pod, sw_cluster_node(cluster, "node"));

    assert_int_equal(total.units, row->units);
    assert_near(total.physical_gpus, row->physical_gpus);
    assert_int_equal(total.shares, row->shares);
}

int main(void)
{
    ADD_ROWS(allocations, test_allocation);
    return run_added();
}
