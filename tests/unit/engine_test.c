#include "shared/codec/status.h"
#include "shared/engine/usage/stats.h"
#include "shared/telemetry/collector.h"
#include "tests/support/scene.h"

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

/* clang-format off */
static const struct profile_row {
    const char *name;
    struct scene scene;
    const char *gpu; /* fields of the first profile's status.gpu; null for one that must be absent */
} profiles[] = {
    {"steady", {BIG, .uses = {{"a", 0, 50, 40960}}, 81920},
     "{status: ok, intensity: medium, utilizationP95: 50, utilizationAvg: 50, samples: 576, pods: 1, gpus: 1, upperBound: false,"
     "memoryUsedPeakBytes: 42949672960, memoryTotalBytes: 85899345920, model: NVIDIA-A100-SXM4-80GB, priced: false, monthlyCostUSD: null}"},
    {"idle", {BIG, .uses = {{"a", 0, 4.9F, 70000}}}, "{status: idle, intensity: low}"},
    {"5% is not idle", {BIG, .uses = {{"a", 0, 5, 70000}}}, "{status: under-used}"},
    {"25% is medium", {BIG, .uses = {{"a", 0, 25, 70000}}}, "{status: under-used, intensity: medium}"},
    {"40% is ok", {BIG, .uses = {{"a", 0, 40, 70000}}}, "{status: ok}"},
    {"70% is high, and little memory is under-used", {BIG, .uses = {{"a", 0, 70, 20000}}}, "{status: under-used, intensity: high}"},
    {"thresholds are settings", {BIG, "engine: {idleBelow: 20}", {{"a", 0, 10, 70000}}}, "{status: idle}"},
    {"no data is not zero", {BIG BARE("a"), .lists_pods = true}, "{status: no-data, intensity: null, utilizationP95: null, memoryUsedPeakBytes: null, samples: 0}"},
    {"a rare peak is in the peak and not in p95", {BIG, .uses = {{"a", 0, 10, 1024}, {"a", 0, 100, 2048, .from = 5, .to = 5}}},
     "{utilizationP95: 10, utilizationAvg: 10.16, memoryUsedP95Bytes: 1073741824, memoryUsedPeakBytes: 2147483648}"},
    {"the mean of a pod's GPUs, and the fullest", {BIG, .uses = {{"a", 0, 20, 1024}, {"a", 1, 60, 2048}}},
     "{utilizationAvg: 40, memoryUsedPeakBytes: 2147483648, gpusPerPod: 2}"},
    {"the mean of its pods, with one that is gone", {BIG OF_API("api-7d9c6b5f44-bbbbb"), .lists_pods = true,
      .uses = {{"api-7d9c6b5f44-bbbbb", 0, 20, 1024}, {"api-5f6d7c8b9-ccccc", 1, 60, 1024, .to = 288}, {"api-v2-5f6d7c8b9-ddddd", 2, 100, 1024}}},
     "{utilizationAvg: 30, utilizationP95: 40, pods: 1}"},
    {"four light pods on one card", {SLICED, .uses = {{"a", 0, 80, 16000}, {"b", 0, 80, 16000}, {"c", 0, 80, 16000}, {"d", 0, 80, 16000}}},
     "{utilizationP95: 80, upperBound: true, intensity: low}"},
    {"the same, when another pod carries the figure", {SLICED BARE("a") BARE("b") BARE("c") BARE("d"), .lists_pods = true, .uses = {{"d", 0, 80, 16000}}},
     "{utilizationP95: 80, upperBound: true, intensity: low}"},
    {"the same, when none does", {SLICED BARE("a") BARE("b"), .lists_pods = true, .uses = {{"", 0, 80, 16000}}}, "{utilizationP95: 80, intensity: medium}"},
    {"a slice is judged as a slice, and weighed as a card", {MIG, .uses = {{"a", 0, 70, 8000, "1g.10gb"}}}, "{status: ok, intensity: low, migProfile: 1g.10gb}"},
    {"a move onto a slice", {MIG POD_WITH("dev", "a", "", LIMITS("nvidia.com/mig-1g.10gb: 1") ", nodeName: node"), .lists_pods = true,
      .uses = {{"a", 1, 9, 7000, .to = 288}, {"a", 0, 63, 7000, "1g.10gb", .from = 289}}}, "{status: ok, utilizationAvg: 63, memoryTotalBytes: 10200547328}"},
    {"a slice that its node does not own up to", {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 0, 30, 900, "1g.10gb"}}}, "{utilizationAvg: 30}"},
    {"a move off one", {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 1, 70, 900, "1g.10gb", .to = 288}, {"a", 0, 10, 900, .from = 289}}}, "{utilizationAvg: 10, utilizationP95: 10}"},
    {"a name that comes back has not shared with who was there meanwhile", {SMALL BARE("a"), .lists_pods = true,
      .uses = {{"a", 0, 10, 900, .to = 12}, {"b", 0, 80, 900, .from = 14, .to = 550}, {"a", 0, 10, 900, .from = 565}}}, "{upperBound: false}"},
    {"pods measured one by one", {SLICED, .virtual_gpus = true, .uses = {{"a", 0, 10, 2000}, {"b", 0, 60, 9000}, {"", 0, 70, 11000}}},
     "{utilizationP95: 10, upperBound: false, intensity: low}"},
    {"a pod whose processes were not found", {SLICED, .virtual_gpus = true, .uses = {{"a", 0, 0, 0}, {"b", 0, 0, 0}, {"", 0, 70, 11000}}},
     "{utilizationP95: 70, upperBound: true}"},
    {"copies of a card whose node is gone", {POD_WITH("dev", "a", "", GPUS(1)), .lists_pods = true, .uses = {{"a", 0, 60, 900}, {"b", 0, 60, 900}, {"c", 0, 60, 900}}},
     "{intensity: low, upperBound: true}"},
    {"a region's price comes first", {PRICED(", topology.kubernetes.io/region: eu"), "prices: {instanceTypes: {g6: {onDemand: 9}}, regions: {eu: {instanceTypes: {g6: {onDemand: 1}}}}}",
      {{"a", 0, 20, 1000}}}, "{monthlyCostUSD: 182.5}"},
    {"a replica costs its share", {PRICED(""), PRICES, {{"a", 0, 20, 1000}}}, "{priced: true, monthlyCostUSD: 182.5, unusedMonthlyCostUSD: 146}"},
    {"a spot node needs a spot price", {PRICED(", karpenter.sh/capacity-type: spot"), PRICES, {{"a", 0, 20, 1000}}}, "{priced: false}"},
};

static const struct advice_row {
    const char *name;
    struct scene scene;
    const char *recommendation, *reason;
} advices[] = {
    {"mostly medium", {BIG, .uses = {{"a", 0, 40, 20000}, {"b", 1, 35, 20000}, {"c", 2, 10, 2000}}},
     "{mode: mig, sliceType: 3g.40gb, slicesPerGPU: 2, totalSlices: 16, confidence: 0.3, displaced: [], estimatedUtilizationGain: 14.17}", "2 of 3 workloads are of medium"},
    {"low", {BIG, .uses = {{"a", 0, 10, 5000}}}, "{mode: mig, sliceType: 1g.10gb, slicesPerGPU: 7, totalSlices: 56}"},
    {"high", {BIG, .uses = {{"a", 0, 90, 5000}}}, "{mode: none, sliceType: '', estimatedUtilizationGain: 0}"},
    {"a tie goes to the heavier", {BIG, .uses = {{"a", 0, 10, 5000}, {"b", 1, 30, 5000}}}, "{sliceType: 3g.40gb}"},
    {"the slice grows with the margin on memory", {BIG, .uses = {{"a", 0, 10, 8000}}}, "{sliceType: 1g.20gb, slicesPerGPU: 4}"},
    {"the margin is a setting", {BIG, "engine: {memoryMargin: 1}", {{"a", 0, 10, 8000}}}, "{sliceType: 1g.10gb}"},
    {"and ends at none", {BIG, .uses = {{"a", 0, 10, 35000}}}, "{mode: none}", "more than half a GPU holds"},
    {"p95 above the slice's compute", {BIG, .uses = {{"a", 0, 60, 5000}}}, "{sliceType: 3g.40gb}", "above a slice's 43%"},
    {"a saturated slice needs a larger one", {MIG, .uses = {{"a", 0, 99, 5000, "1g.10gb"}}}, "{sliceType: 2g.20gb}", "saturated"},
    {"however the exporter spells it", {MIG POD_WITH("dev", "a", "", LIMITS("nvidia.com/mig-1g.10gb: 1") ", nodeName: node"), .lists_pods = true, .uses = {{"a", 0, 99, 5000, "1g.9gb"}}}, "{sliceType: 2g.20gb}", "saturated"},
    {"a model's own profiles", {NODE("node", GFD("NVIDIA-A30", 2, 1, "none"), "nvidia.com/gpu: 2"), .uses = {{"a", 0, 40, 5000}}}, "{sliceType: 2g.12gb, totalSlices: 4}"},
    {"cards are counted under the single strategy", {NODE("node", GFD("NVIDIA-H200-MIG-1g.18gb", 14, 1, "none"), "nvidia.com/gpu: 14")}, "{totalSlices: 8}"},
    {"displaced workloads", {BIG, .uses = {{"a", 0, 10, 5000}, {"b", 1, 10, 5000}, {"c", 2, 10, 5000}, {"d", 3, 10, 5000}, {"e", 4, 30, 30000}, {"f", 5, 10, 500}, {"f", 6, 10, 500}}},
     "{sliceType: 1g.10gb, displaced: [{namespace: dev, kind: Pod, name: e, reason: needs more memory than a slice has}, {namespace: dev, kind: Pod, name: f, reason: uses several GPUs}]}"},
    {"displaced workloads that hold half", {BIG, .uses = {{"a", 0, 10, 5000}, {"b", 1, 10, 5000}, {"c", 2, 90, 500}, {"c", 3, 90, 500}}}, "{mode: none}", "half of the GPUs in use"},
    {"one large workload is displaced, and vetoes nothing", {BIG, .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 70000}}},
     "{sliceType: 1g.10gb, cardsFreed: 1, mixedLayout: {cardsFreed: 1, cards: [{gpu: 0, slices: [1g.10gb, 1g.10gb], workloads: [dev/Pod/a, dev/Pod/b]},"
     "{gpu: 1, slices: [], workloads: [dev/Pod/c]}]}}"},
    {"a mixed layout on fewer cards", {BIG, .uses = {{"a", 0, 27, 9000}, {"b", 1, 27, 9000}, {"c", 2, 27, 9000}}},
     "{sliceType: 3g.40gb, cardsFreed: 1, mixedLayout: {cardsFreed: 2, cards: [{gpu: 0, slices: [2g.20gb, 2g.20gb, 2g.20gb], workloads: [dev/Pod/a, dev/Pod/b, dev/Pod/c]}]}}"},
    {"a short job long ago does not outweigh the rest", {BIG BARE("a") BARE("b"), .lists_pods = true,
      .uses = {{"a", 0, 40, 9000}, {"b", 1, 40, 9000}, {"burn", 2, 99, 900, .to = 2}, {"burn", 3, 99, 900, .to = 2}, {"burn", 4, 99, 900, .to = 2}}}, "{sliceType: 3g.40gb}"},
    {"jobs that ran in turn gain nothing", {BIG, .lists_pods = true, .uses = {{"a", 0, 10, 900, .to = 192}, {"b", 0, 10, 900, .from = 193, .to = 384}, {"c", 0, 10, 900, .from = 385}}},
     "{mode: mig, estimatedUtilizationGain: 0, cardsFreed: 0, confidence: 0.3}"},
    {"a slice that was saturated before a move", {NODE("node", A100_LABELS, "nvidia.com/mig-3g.40gb: 16")
      POD_WITH("dev", "api-7d9c6b5f44-bbbbb", "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", LIMITS("nvidia.com/mig-3g.40gb: 1") ", nodeName: node"),
      .lists_pods = true, .uses = {{"api-5f6d7c8b9-ccccc", 1, 99, 900, "1g.10gb", .to = 299}, {"api-7d9c6b5f44-bbbbb", 0, 30, 900, "3g.40gb", .from = 300}}}, "{mode: mig}"},
    {"a card that is always full", {SLICED, .uses = {{"a", 0, 99, 9000}, {"b", 0, 99, 9000}, {"c", 0, 99, 9000}, {"d", 0, 99, 9000}}},
     "{slicesPerGPU: 3, displaced: [{namespace: dev, kind: Pod, name: d, reason: finds no room left on this node}]}", "4 on one GPU keep it full"},
    {"heavier neighbours", {SMALL, .uses = {{"a", 0, 5, 900}, {"b", 1, 5, 900}, {"c", 2, 5, 900}, {"d", 3, 60, 900}, {"e", 4, 60, 900}}}, "{slicesPerGPU: 4}", "they need 130% of it"},
    {"a steady medium workload gets no smallest slice", {BIG, .uses = {{"a", 0, 5, 900}, {"b", 1, 5, 900}, {"c", 2, 59, 900}}},
     "{displaced: [{namespace: dev, kind: Pod, name: c, reason: does over twice the work that a slice can}]}"},
    {"production is waiting for the node", {BIG POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: node}")}, "{mode: none}", "is waiting for such a node"},
    {"pods with memory but no utilisation", {BIG, .lists_pods = true, .uses = {{"a", 0, NAN, 900}}}, "{mode: null}", "No data: "},
    {"busy cards with no pod named", {BIG, .uses = {{"", 0, 90, 900}}}, "{mode: null}", "does not say for which pods"},
    {"or with one pod named", {BIG, .uses = {{"a", 0, 10, 900}, {"", 1, 90, 900}, {"", 2, 90, 900}}}, "{mode: null}", "does not say for which pods"},
    {"workloads that pass a cap together", {SMALL, "replicaCap: 1", {{"a", 0, 10, 900}, {"b", 1, 10, 900}}}, "{mode: none}", "past its cap"},
    {"or just fit", {SMALL, "replicaCap: 2", {{"a", 0, 10, 900}, {"b", 1, 10, 900}}}, "{mode: time-slicing}"},
    {"KAI divides the card", {SMALL POD_WITH("dev", "a", "annotations: {gpu-fraction: '0.5'}", GPUS(0) ", nodeName: node"), .lists_pods = true,
      .uses = {{"a", 0, 10, 900}}}, "{mode: null, reason: null}"},
    {"a model from the config", {NODE("node", GFD("NVIDIA-X9-PCIe", 2, 1, "none"), "nvidia.com/gpu: 2"),
      "gpuModels: [{name: X9, memory: 64Gi, migProfiles: [{name: 4g.64gb, id: 0, memorySlices: 4, memory: 63Gi}, {name: 1g.16gb, id: 14, memorySlices: 1, memory: 15Gi}]}]",
      {{"a", 0, 10, 900}}}, "{sliceType: 1g.16gb, totalSlices: 8}"},
    {"low without MIG", {SMALL, .uses = {{"a", 0, 10, 3000}}}, "{mode: time-slicing, sliceType: '', slicesPerGPU: 4, totalSlices: 32}"},
    {"fewer replicas for memory", {SMALL, .uses = {{"a", 0, 10, 5500}}}, "{slicesPerGPU: 3}"},
    {"medium without MIG", {SMALL, .uses = {{"a", 0, 60, 3000}, {"b", 1, 30, 3000}}}, "{mode: time-slicing, slicesPerGPU: 2}"},
    {"too much load for one card", {SMALL, .uses = {{"a", 0, 60, 3000}, {"b", 1, 60, 3000}}}, "{mode: none}", "add up to 120%"},
    {"no time-slicing where production runs", {SMALL, .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"prod/c", 2, 10, 3000}}}, "{mode: none}", "prod/c must not share"},
    {"MIG is fine there", {BIG, .uses = {{"prod/a", 0, 10, 3000}}}, "{mode: mig}"},
    {"a workload that is gone still counts", {BIG, .lists_pods = true, .uses = {{"a", 0, 90, 5000, .to = 300}}}, "{mode: none}"},
    {"no workloads", {BIG, .uses = {{"", 0, 0, 0}}}, "{mode: time-slicing, confidence: 0}"},
    {"pods without telemetry are not no workloads", {BIG BARE("a"), .lists_pods = true}, "{mode: null, confidence: 0}", "No data: "},
    {"half a day lowers confidence", {BIG, .uses = {{"a", 0, 10, 5000, .from = 433}, {"b", 1, 10, 5000, .from = 433}}}, "{confidence: 0.1}"},
    {"an unknown model", {NODE("node", GFD("NVIDIA-RTX-A1000", 1, 1, "none"), "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, 500}}}, "{mode: null, reason: null}"},
};

#define PRICED_BIG NODE("node", A100_LABELS ", node.kubernetes.io/instance-type: big", "nvidia.com/gpu: 8")
#define PRICED_L4 NODE("l4", GFD("NVIDIA-L4", 1, 1, "none") ", node.kubernetes.io/instance-type: small", "nvidia.com/gpu: 1")
#define TWO_PRICES "prices: {instanceTypes: {big: {onDemand: 56}, small: {onDemand: 1}}}"

/* A card of the big node costs 5,110 a month. */
static const struct suggestion_row {
    const char *name;
    struct scene scene;
    const char *suggestions;
} suggestions[] = {
    {"idle", {PRICED_BIG, TWO_PRICES, {{"a", 0, 1, 900}}}, "scale-to-zero  5110;"},
    {"idle with a busy spell", {PRICED_BIG, TWO_PRICES, {{"a", 0, 0, 900}, {"a", 0, 96, 900, .from = 1, .to = 6}}}, "scale-to-zero  5059;"},
    {"under an hour of data", {PRICED_BIG, TWO_PRICES, {{"a", 0, 1, 900, .from = SCENE_STEPS - 10}}}, ""},
    {"light", {PRICED_BIG PRICED_L4, TWO_PRICES, {{"a", 0, 10, 5000}}}, "mig 1g.10gb 4380;time-slicing 4 replicas 3832;smaller-gpu L4 4380;"},
    {"no price is no saving", {BIG, .uses = {{"a", 0, 30, 25000}}}, "mig 3g.40gb nan;time-slicing 2 replicas nan;smaller-gpu A100 40GB nan;"},
    {"production is not told to share", {BIG, .uses = {{"prod/a", 0, 30, 25000}}}, "mig 3g.40gb nan;smaller-gpu A100 40GB nan;"},
    {"nor is a namespace with no replicas left", {SMALL, "replicaCap: 0", {{"a", 0, 30, 5000}}}, "smaller-gpu T4 nan;"},
    {"too much memory", {BIG, .uses = {{"a", 0, 10, 60000}}}, ""},
    {"busy, with little memory", {BIG, .uses = {{"a", 0, 60, 15000}}}, "smaller-gpu A100 40GB nan;"},
    {"well used", {BIG, .uses = {{"a", 0, 60, 40000}}}, ""},
};
/* clang-format on */

static void assert_fields(struct json_object *actual, const char *yaml)
{
    SW_AUTO_JSON struct json_object *expected = json_of(yaml);

    json_object_object_foreach(expected, key, value)
    {
        if (!sw_streq(sw_json_dump(json_object_object_get(actual, key)), sw_json_dump(value)))
            fail_msg("expected %s to be %s in %s", key, sw_json_dump(value), sw_json_dump(actual));
    }
}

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

static void test_advice(void **state)
{
    const struct advice_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_JSON struct json_object *status =
        sw_node_status_encode(analysis, sw_advice_node(&analysis->advice, "node"));

    assert_fields(json_object_object_get(status, "gpuSlicingRecommendation"), row->recommendation);
    assert_contains(text_at(status, "/gpuSlicingRecommendation/reason"),
                    row->reason ? row->reason : "");
}

static void test_suggestions(void **state)
{
    const struct suggestion_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_BUF struct sw_buf text = {0};

    SW_EACH (suggestion, analysis->advice.workloads.items[0].suggestions)
        sw_buf_printf(&text, "%s %s %.0f;", sw_suggestion_name(suggestion->kind),
                      suggestion->target, fabs(suggestion->monthly_savings));
    assert_string_equal(sw_buf_text(&text), row->suggestions);
}

static void p95_is_interpolated_and_skips_gaps(void **state)
{
    float values[] = {40, NAN, 10, 30, 20};
    const struct sw_summary summary = sw_summarize(values, SW_COUNT(values));

    assert_int_equal(summary.samples, 4);
    assert_near(summary.p95, 38.5);
    assert_near(summary.mean, 25);
}

static void advice_goes_stale_and_is_then_withdrawn(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *fresh = scene_advice(&advices[0].scene);
    SW_AUTO_UNREF const struct sw_history *kept =
        sw_history_after_failure(fresh->history, "down", NOW + SW_STALE_HISTORY_SECONDS - 1);
    SW_AUTO_UNREF const struct sw_history *dropped =
        sw_history_after_failure(kept, "down", NOW + SW_STALE_HISTORY_SECONDS);
    SW_AUTO_UNREF const struct sw_analysis *stale = sw_analyze(fresh->cluster, kept, NOW + 60);
    SW_AUTO_UNREF const struct sw_analysis *none =
        sw_analyze(fresh->cluster, dropped, NOW + SW_STALE_HISTORY_SECONDS);

    assert_int_equal(sw_advice_node(&fresh->advice, "node")->profile->telemetry,
                     SW_TELEMETRY_FRESH);
    assert_int_equal(sw_advice_node(&stale->advice, "node")->profile->telemetry,
                     SW_TELEMETRY_STALE);
    assert_int_equal(sw_advice_node(&stale->advice, "node")->recommendation.mode, SW_SLICING_MIG);
    assert_int_equal(sw_advice_node(&none->advice, "node")->recommendation.mode,
                     SW_SLICING_NO_ADVICE);
    assert_string_equal(sw_advice_node(&none->advice, "node")->recommendation.reason.text,
                        "No data: down.");
}

int main(void)
{
    ADD_ROWS(profiles, test_profile);
    ADD_ROWS(advices, test_advice);
    ADD_ROWS(suggestions, test_suggestions);

    ADD_TEST(p95_is_interpolated_and_skips_gaps);
    ADD_TEST(advice_goes_stale_and_is_then_withdrawn);
    return run_added();
}
