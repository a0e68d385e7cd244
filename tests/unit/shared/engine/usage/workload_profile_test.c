#include "shared/codec/status.h"
#include "tests/support/scene.h"

/* clang-format off */
#define BIG A100("node")
#define SMALL WHOLE_L4("node")
#define SLICED L4("node")
#define MIG \
    NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 7", \
         "nvidia.com/mig-1g.10gb: 7")
#define BARE(name) POD_WITH("dev", name, "", GPUS(1) ", nodeName: node")
#define OF_API(name) \
    POD_WITH("dev", name, "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", \
             GPUS(1) ", nodeName: node")
#define PRICED(more) \
    NODE("node", L4_LABELS ", node.kubernetes.io/instance-type: g6" more, "nvidia.com/gpu: 4")
#define PRICES "prices: {discount: 0.5, instanceTypes: {g6: {onDemand: 2}}}"

static const struct profile_row {
    const char *name;
    struct scene scene;
    const char *gpu; /* fields of the first profile's status.gpu; null for one that must be absent */
} profiles[] = {
    {"steady", .scene = {BIG, .uses = {{"a", 0, 50, 40960}}, 81920},
     .gpu = "{status: ok, intensity: medium, utilizationP95: 50, utilizationAvg: 50, samples: 576, pods: 1, gpus: 1, upperBound: false,"
     "memoryUsedPeakBytes: 42949672960, memoryTotalBytes: 85899345920, model: NVIDIA-A100-SXM4-80GB, priced: false, monthlyCostUSD: null}"},
    {"idle", .scene = {BIG, .uses = {{"a", 0, 4.9F, 70000}}}, .gpu = "{status: idle, intensity: low}"},
    {"5% is not idle", .scene = {BIG, .uses = {{"a", 0, 5, 70000}}}, .gpu = "{status: under-used}"},
    {"25% is medium", .scene = {BIG, .uses = {{"a", 0, 25, 70000}}}, .gpu = "{status: under-used, intensity: medium}"},
    {"40% is ok", .scene = {BIG, .uses = {{"a", 0, 40, 70000}}}, .gpu = "{status: ok}"},
    {"70% is high, and little memory is under-used", .scene = {BIG, .uses = {{"a", 0, 70, 20000}}}, .gpu = "{status: under-used, intensity: high}"},
    {"thresholds are settings", .scene = {BIG, "engine: {idleBelow: 20}", {{"a", 0, 10, 70000}}}, .gpu = "{status: idle}"},
    {"no data is not zero", .scene = {BIG BARE("a"), .lists_pods = true}, .gpu = "{status: no-data, intensity: null, utilizationP95: null, memoryUsedPeakBytes: null, samples: 0}"},
    {"a rare peak is in the peak and not in p95", .scene = {BIG, .uses = {{"a", 0, 10, 1024}, {"a", 0, 100, 2048, .from = 5, .to = 5}}},
     .gpu = "{utilizationP95: 10, utilizationAvg: 10.16, memoryUsedP95Bytes: 1073741824, memoryUsedPeakBytes: 2147483648}"},
    {"the mean of a pod's GPUs, and the fullest", .scene = {BIG, .uses = {{"a", 0, 20, 1024}, {"a", 1, 60, 2048}}},
     .gpu = "{utilizationAvg: 40, memoryUsedPeakBytes: 2147483648, gpusPerPod: 2}"},
    {"the mean of its pods, with one that is gone", .scene = {BIG OF_API("api-7d9c6b5f44-bbbbb"), .lists_pods = true,
      .uses = {{"api-7d9c6b5f44-bbbbb", 0, 20, 1024}, {"api-5f6d7c8b9-ccccc", 1, 60, 1024, .to = 288}, {"api-v2-5f6d7c8b9-ddddd", 2, 100, 1024}}},
     .gpu = "{utilizationAvg: 30, utilizationP95: 40, pods: 1}"},
    {"four light pods on one GPU", .scene = {SLICED, .uses = {{"a", 0, 80, 16000}, {"b", 0, 80, 16000}, {"c", 0, 80, 16000}, {"d", 0, 80, 16000}}},
     .gpu = "{utilizationP95: 80, upperBound: true, intensity: low}"},
    {"the same, when another pod carries the figure", .scene = {SLICED BARE("a") BARE("b") BARE("c") BARE("d"), .lists_pods = true, .uses = {{"d", 0, 80, 16000}}},
     .gpu = "{utilizationP95: 80, upperBound: true, intensity: low}"},
    {"the same, when none does", .scene = {SLICED BARE("a") BARE("b"), .lists_pods = true, .uses = {{"", 0, 80, 16000}}}, .gpu = "{utilizationP95: 80, intensity: medium}"},
    {"a slice is judged as a slice, and weighed as a GPU", .scene = {MIG, .uses = {{"a", 0, 70, 8000, "1g.10gb"}}}, .gpu = "{status: ok, intensity: low, migProfile: 1g.10gb}"},
    {"a move onto a slice", .scene = {MIG POD_WITH("dev", "a", "", LIMITS("nvidia.com/mig-1g.10gb: 1") ", nodeName: node"), .lists_pods = true,
      .uses = {{"a", 1, 9, 7000, .to = 288}, {"a", 0, 63, 7000, "1g.10gb", .from = 289}}}, .gpu = "{status: ok, utilizationAvg: 63, memoryTotalBytes: 10200547328}"},
    {"a slice that its node does not own up to", .scene = {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 0, 30, 900, "1g.10gb"}}}, .gpu = "{utilizationAvg: 30}"},
    {"a move off one", .scene = {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 1, 70, 900, "1g.10gb", .to = 288}, {"a", 0, 10, 900, .from = 289}}}, .gpu = "{utilizationAvg: 10, utilizationP95: 10}"},
    {"a name that comes back has not shared with who was there meanwhile", .scene = {SMALL BARE("a"), .lists_pods = true,
      .uses = {{"a", 0, 10, 900, .to = 12}, {"b", 0, 80, 900, .from = 14, .to = 550}, {"a", 0, 10, 900, .from = 565}}}, .gpu = "{upperBound: false}"},
    {"pods measured one by one", .scene = {SLICED, .virtual_gpus = true, .uses = {{"a", 0, 10, 2000}, {"b", 0, 60, 9000}, {"", 0, 70, 11000}}},
     .gpu = "{utilizationP95: 10, upperBound: false, intensity: low}"},
    {"a pod whose processes were not found", .scene = {SLICED, .virtual_gpus = true, .uses = {{"a", 0, 0, 0}, {"b", 0, 0, 0}, {"", 0, 70, 11000}}},
     .gpu = "{utilizationP95: 70, upperBound: true}"},
    {"copies of a GPU whose node is gone", .scene = {POD_WITH("dev", "a", "", GPUS(1)), .lists_pods = true, .uses = {{"a", 0, 60, 900}, {"b", 0, 60, 900}, {"c", 0, 60, 900}}},
     .gpu = "{intensity: low, upperBound: true}"},
    {"a region's price comes first", .scene = {PRICED(", topology.kubernetes.io/region: eu"), "prices: {instanceTypes: {g6: {onDemand: 9}}, regions: {eu: {instanceTypes: {g6: {onDemand: 1}}}}}",
      {{"a", 0, 20, 1000}}}, .gpu = "{monthlyCostUSD: 182.5}"},
    {"a replica costs its share", .scene = {PRICED(""), PRICES, {{"a", 0, 20, 1000}}}, .gpu = "{priced: true, monthlyCostUSD: 182.5, unusedMonthlyCostUSD: 146}"},
    {"a spot node needs a spot price", .scene = {PRICED(", karpenter.sh/capacity-type: spot"), PRICES, {{"a", 0, 20, 1000}}}, .gpu = "{priced: false}"},
};
/* clang-format on */

static void test_profile(void **state)
{
    const struct profile_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    const struct sw_workload_advice *profile = NULL;

    SW_EACH (candidate, analysis->advice.workloads)
        if (!profile && candidate->profile->pods.count > 0)
            profile = candidate;
    SW_AUTO_JSON struct json_object *status = sw_profile_status_encode(profile);
    assert_fields(json_object_object_get(status, "gpu"), row->gpu);
}

/* clang-format off */
static const struct busy_row {
    const char *name;
    struct scene scene;
    double load, busy_load; /* the first is the p95 of all steps */
} busy_loads[] = {
    {"a steady load is its own busy load", .scene = {BIG, .uses = {{"a", 0, 30, 900}}}, .load = 30, .busy_load = 30},
    {"spells too rare for the p95", .scene = {BIG, .uses = {{"a", 0, 1, 900}, {"a", 0, 90, 900, .from = 100, .to = 111}}}, .load = 1, .busy_load = 90},
    {"the p95 of the spells, not their peak", .scene = {BIG, .uses = {{"a", 0, 0, 900}, {"a", 0, 40, 900, .to = 100}, {"a", 0, 99, 900, .to = 2}}}, .load = 40, .busy_load = 40},
    {"busy most of the time", .scene = {BIG, .uses = {{"a", 0, 0, 900}, {"a", 0, 10, 900, .to = 300}, {"a", 0, 90, 900, .to = 24}}}, .load = 10, .busy_load = 10},
    {"busy under half of the time", .scene = {BIG, .uses = {{"a", 0, 0, 900}, {"a", 0, 10, 900, .to = 280}, {"a", 0, 90, 900, .to = 24}}}, .load = 10, .busy_load = 90},
    {"never busy", .scene = {BIG, .uses = {{"a", 0, 2, 900}}}, .load = 2, .busy_load = 2},
    {"a slice is busy by its own size", .scene = {MIG, .uses = {{"a", 0, 0, 900, "1g.10gb"}, {"a", 0, 21, 900, "1g.10gb", .to = 12}}}, .load = 0, .busy_load = 3},
};
/* clang-format on */

static void test_busy_load(void **state)
{
    const struct busy_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);

    assert_near(analysis->usage.workloads.items[0].load.p95, row->load);
    assert_near(analysis->usage.workloads.items[0].busy_load, row->busy_load);
}

static void p95_is_interpolated_and_skips_gaps(void **state)
{
    float values[] = {40, NAN, 10, 30, 20};
    const struct sw_summary summary = sw_summarize(values, SW_COUNT(values));

    assert_int_equal(summary.samples, 4);
    assert_near(summary.p95, 38.5);
    assert_near(summary.mean, 25);
}

int main(void)
{
    ADD_ROWS(profiles, test_profile);
    ADD_ROWS(busy_loads, test_busy_load);
    ADD_TEST(p95_is_interpolated_and_skips_gaps);
    return run_added();
}
