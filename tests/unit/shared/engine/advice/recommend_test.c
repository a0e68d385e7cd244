#include "shared/codec/status.h"
#include "shared/telemetry/collector.h"
#include "tests/support/scene.h"

/* clang-format off */
#define BIG A100("node")
#define SMALL WHOLE_L4("node")
#define SLICED L4("node")
#define MIG \
    NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 7", \
         "nvidia.com/mig-1g.10gb: 7")
#define BARE(name) POD_WITH("dev", name, "", GPUS(1) ", nodeName: node")

#define PAIR(model) NODE("node", GFD(model, 2, 1, "none"), "nvidia.com/gpu: 2")
#define NIGHTLY "nightly-29000000-x2k4p"
#define VLLM(annotations) \
    POD_WITH("dev", "a", "annotations: {" annotations "}", \
             "nodeName: node, containers: [{name: c, image: vllm/vllm-openai, resources: {limits: {nvidia.com/gpu: 1}}}]")

static const struct advice_row {
    const char *name;
    struct scene scene;
    const char *recommendation, *reason;
} advices[] = {
    {"mostly medium", .scene = {BIG, .uses = {{"a", 0, 40, 20000}, {"b", 1, 35, 20000}, {"c", 2, 10, 2000}}},
     .recommendation = "{mode: mig, sliceType: 3g.40gb, slicesPerGPU: 2, totalSlices: 16, confidence: 0.3, displaced: [], estimatedUtilizationGain: 14.17}", .reason = "2 of 3 workloads are of medium"},
    {"low", .scene = {BIG, .uses = {{"a", 0, 10, 5000}}}, .recommendation = "{mode: mig, sliceType: 1g.10gb, slicesPerGPU: 7, totalSlices: 56}"},
    {"high", .scene = {BIG, .uses = {{"a", 0, 90, 5000}}}, .recommendation = "{mode: none, sliceType: '', estimatedUtilizationGain: 0}"},
    {"a tie goes to the heavier", .scene = {BIG, .uses = {{"a", 0, 10, 5000}, {"b", 1, 30, 5000}}}, .recommendation = "{sliceType: 3g.40gb}"},
    {"the slice grows with the margin on memory", .scene = {BIG, .uses = {{"a", 0, 10, 8000}}}, .recommendation = "{sliceType: 1g.20gb, slicesPerGPU: 4}"},
    {"the margin is a setting", .scene = {BIG, "engine: {memoryMargin: 1}", {{"a", 0, 10, 8000}}}, .recommendation = "{sliceType: 1g.10gb}"},
    {"and ends at none", .scene = {BIG, .uses = {{"a", 0, 10, 35000}}}, .recommendation = "{mode: none}", .reason = "more than half a GPU holds"},
    {"p95 above the slice's compute", .scene = {BIG, .uses = {{"a", 0, 60, 5000}}}, .recommendation = "{sliceType: 3g.40gb}", .reason = "above a slice's 43%"},
    {"a saturated slice needs a larger one", .scene = {MIG, .uses = {{"a", 0, 99, 5000, "1g.10gb"}}}, .recommendation = "{sliceType: 2g.20gb}", .reason = "saturated"},
    {"however the exporter spells it", .scene = {MIG POD_WITH("dev", "a", "", LIMITS("nvidia.com/mig-1g.10gb: 1") ", nodeName: node"), .lists_pods = true, .uses = {{"a", 0, 99, 5000, "1g.9gb"}}}, .recommendation = "{sliceType: 2g.20gb}", .reason = "saturated"},
    {"a model's own profiles", .scene = {NODE("node", GFD("NVIDIA-A30", 2, 1, "none"), "nvidia.com/gpu: 2"), .uses = {{"a", 0, 40, 5000}}}, .recommendation = "{sliceType: 2g.12gb, totalSlices: 4}"},
    {"GPUs are counted under the single strategy", .scene = {NODE("node", GFD("NVIDIA-H200-MIG-1g.18gb", 14, 1, "none"), "nvidia.com/gpu: 14")}, .recommendation = "{totalSlices: 8}"},
    {"displaced workloads", .scene = {BIG, .uses = {{"a", 0, 10, 5000}, {"b", 1, 10, 5000}, {"c", 2, 10, 5000}, {"d", 3, 10, 5000}, {"e", 4, 30, 30000}, {"f", 5, 10, 500}, {"f", 6, 10, 500}}},
     .recommendation = "{sliceType: 1g.10gb, displaced: [{namespace: dev, kind: Pod, name: e, reason: needs more memory than a slice has}, {namespace: dev, kind: Pod, name: f, reason: uses several GPUs}]}"},
    {"displaced workloads that hold half", .scene = {BIG, .uses = {{"a", 0, 10, 5000}, {"b", 1, 10, 5000}, {"c", 2, 90, 500}, {"c", 3, 90, 500}}}, .recommendation = "{mode: none}", .reason = "half of the GPUs in use"},
    {"one large workload is displaced, and vetoes nothing", .scene = {BIG, .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 70000}}},
     .reason = "3.8 GiB needed by the largest that fits half a GPU",
     .recommendation = "{sliceType: 1g.10gb, cardsFreed: 1, mixedLayout: {cardsFreed: 1, cards: [{gpu: 0, slices: [1g.10gb, 1g.10gb], workloads: [dev/Pod/a, dev/Pod/b]},"
     "{gpu: 1, slices: [], workloads: [dev/Pod/c]}]}}"},
    {"a mixed layout on fewer GPUs", .scene = {BIG, .uses = {{"a", 0, 27, 9000}, {"b", 1, 27, 9000}, {"c", 2, 27, 9000}}},
     .recommendation = "{sliceType: 3g.40gb, cardsFreed: 1, mixedLayout: {cardsFreed: 2, cards: [{gpu: 0, slices: [2g.20gb, 2g.20gb, 2g.20gb], workloads: [dev/Pod/a, dev/Pod/b, dev/Pod/c]}]}}"},
    {"a short job long ago does not outweigh the rest", .scene = {BIG BARE("a") BARE("b"), .lists_pods = true,
      .uses = {{"a", 0, 40, 9000}, {"b", 1, 40, 9000}, {"burn", 2, 99, 900, .to = 2}, {"burn", 3, 99, 900, .to = 2}, {"burn", 4, 99, 900, .to = 2}}}, .recommendation = "{sliceType: 3g.40gb}"},
    {"jobs that ran in turn gain nothing", .scene = {BIG, .lists_pods = true, .uses = {{"a", 0, 10, 900, .to = 192}, {"b", 0, 10, 900, .from = 193, .to = 384}, {"c", 0, 10, 900, .from = 385}}},
     .recommendation = "{mode: mig, estimatedUtilizationGain: 0, cardsFreed: 0, confidence: 0.3}"},
    {"a slice that was saturated before a move", .scene = {NODE("node", A100_LABELS, "nvidia.com/mig-3g.40gb: 16")
      POD_WITH("dev", "api-7d9c6b5f44-bbbbb", "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", LIMITS("nvidia.com/mig-3g.40gb: 1") ", nodeName: node"),
      .lists_pods = true, .uses = {{"api-5f6d7c8b9-ccccc", 1, 99, 900, "1g.10gb", .to = 299}, {"api-7d9c6b5f44-bbbbb", 0, 30, 900, "3g.40gb", .from = 300}}}, .recommendation = "{mode: mig}"},
    {"a GPU that is always full", .scene = {SLICED, .uses = {{"a", 0, 99, 9000}, {"b", 0, 99, 9000}, {"c", 0, 99, 9000}, {"d", 0, 99, 9000}}},
     .recommendation = "{slicesPerGPU: 3, displaced: [{namespace: dev, kind: Pod, name: d, reason: finds no room left on this node}]}", .reason = "the 4 pods on each GPU already keep it full"},
    {"heavier neighbours", .scene = {SMALL, .uses = {{"a", 0, 5, 900}, {"b", 1, 5, 900}, {"c", 2, 5, 900}, {"d", 3, 60, 900}, {"e", 4, 60, 900}}}, .recommendation = "{slicesPerGPU: 4}", .reason = "they need 130% of it"},
    {"a steady medium workload gets no smallest slice", .scene = {BIG, .uses = {{"a", 0, 5, 900}, {"b", 1, 5, 900}, {"c", 2, 59, 900}}},
     .recommendation = "{displaced: [{namespace: dev, kind: Pod, name: c, reason: does over twice the work that a slice can}]}"},
    {"production is waiting for the node", .scene = {BIG POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: node}")}, .recommendation = "{mode: none}", .reason = "is pending and selects this node"},
    {"pods with memory but no utilisation", .scene = {BIG, .lists_pods = true, .uses = {{"a", 0, NAN, 900}}}, .recommendation = "{mode: null}", .reason = "No data: "},
    {"busy GPUs with no pod named", .scene = {BIG, .uses = {{"", 0, 90, 900}}}, .recommendation = "{mode: null}", .reason = "does not say for which pods"},
    {"or with one pod named", .scene = {BIG, .uses = {{"a", 0, 10, 900}, {"", 1, 90, 900}, {"", 2, 90, 900}}}, .recommendation = "{mode: null}", .reason = "does not say for which pods"},
    {"workloads that pass a cap together", .scene = {SMALL, "replicaCap: 1", {{"a", 0, 10, 900}, {"b", 1, 10, 900}}}, .recommendation = "{mode: none}", .reason = "past its cap"},
    {"or just fit", .scene = {SMALL, "replicaCap: 2", {{"a", 0, 10, 900}, {"b", 1, 10, 900}}}, .recommendation = "{mode: time-slicing}"},
    {"KAI divides the GPU", .scene = {SMALL POD_WITH("dev", "a", "annotations: {gpu-fraction: '0.5'}", GPUS(0) ", nodeName: node"), .lists_pods = true,
      .uses = {{"a", 0, 10, 900}}}, .recommendation = "{mode: null, reason: null}"},
    {"a model from the config", .scene = {NODE("node", GFD("NVIDIA-X9-PCIe", 2, 1, "none"), "nvidia.com/gpu: 2"),
      "gpuModels: [{name: X9, memory: 64Gi, migProfiles: [{name: 4g.64gb, id: 0, memorySlices: 4, memory: 63Gi}, {name: 1g.16gb, id: 14, memorySlices: 1, memory: 15Gi}]}]",
      {{"a", 0, 10, 900}}}, .recommendation = "{sliceType: 1g.16gb, totalSlices: 8}"},
    {"low without MIG", .scene = {SMALL, .uses = {{"a", 0, 10, 3000}}}, .recommendation = "{mode: time-slicing, sliceType: '', slicesPerGPU: 4, totalSlices: 32}"},
    {"fewer replicas for memory", .scene = {SMALL, .uses = {{"a", 0, 10, 5500}}}, .recommendation = "{slicesPerGPU: 3}"},
    {"medium without MIG", .scene = {SMALL, .uses = {{"a", 0, 60, 3000}, {"b", 1, 30, 3000}}}, .recommendation = "{mode: time-slicing, slicesPerGPU: 2}"},
    {"too much load for one GPU", .scene = {SMALL, .uses = {{"a", 0, 60, 3000}, {"b", 1, 60, 3000}}}, .recommendation = "{mode: none}", .reason = "add up to 120%"},
    {"no time-slicing where production runs", .scene = {SMALL, .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"prod/c", 2, 10, 3000}}}, .recommendation = "{mode: none}", .reason = "prod/c must not share"},
    {"MIG is fine there", .scene = {BIG, .uses = {{"prod/a", 0, 10, 3000}}}, .recommendation = "{mode: mig}"},
    {"a workload that is gone still counts", .scene = {BIG, .lists_pods = true, .uses = {{"a", 0, 90, 5000, .to = 300}}}, .recommendation = "{mode: none}"},
    {"one that was seldom there leaves the node as good as empty", .scene = {BIG, .lists_pods = true, .uses = {{"once", 0, 90, 5000, .to = 24}, {"once", 1, 90, 5000, .to = 24}}},
     .recommendation = "{mode: time-slicing, displaced: []}", .reason = "empty most of the time"},
    {"brief workloads do not outvote one that stays", .scene = {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {"x", 1, 90, 900, .to = 24}, {"y", 2, 90, 900, .to = 24}}},
     .recommendation = "{sliceType: 1g.10gb}", .reason = "1 of 3 workloads is of low intensity (the others were here for less time)"},
    {"nor size its slice", .scene = {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {"x", 1, 10, 25000, .to = 24}}}, .recommendation = "{sliceType: 1g.10gb}"},
    {"unless they add up", .scene = {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {"x", 1, 10, 25000, .to = 100}, {"y", 1, 10, 24000, .from = 101, .to = 200}}},
     .recommendation = "{sliceType: 3g.40gb}"},
    {"nor fill its GPU", .scene = {SMALL BARE("a"), .lists_pods = true, .uses = {{"a", 0, 45, 900}, {"x", 1, 65, 900, .to = 24}}}, .recommendation = "{slicesPerGPU: 2}"},
    {"nor forbid sharing", .scene = {SMALL BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {"prod/x", 1, 10, 900, .to = 24}}}, .recommendation = "{mode: time-slicing}"},
    {"a production CronJob does", .scene = {SMALL BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {"prod/" NIGHTLY, 1, 10, 900, .to = 24}}},
     .recommendation = "{mode: none}", .reason = "prod/nightly must not share"},
    {"a CronJob keeps an empty node whole", .scene = {BIG, .lists_pods = true, .uses = {{NIGHTLY, 0, 90, 5000, .to = 24}}}, .recommendation = "{mode: none}"},
    {"but only the one of its latest run", .scene = {BIG A100("other"), .lists_pods = true,
      .uses = {{NIGHTLY, 0, 90, 5000, .to = 24}, {"nightly-29001440-x2k4p", 0, 90, 5000, .from = 289, .to = 312, .node = "other"}}}, .recommendation = "{mode: time-slicing}"},
    {"MIG leaves it whole GPUs where there is room", .scene = {BIG BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {NIGHTLY, 1, 90, 900, .to = 24}, {NIGHTLY, 2, 90, 900, .to = 24}}},
     .recommendation = "{sliceType: 1g.10gb, mixedLayout: {cardsFreed: 0, cards: [{gpu: 0, slices: [1g.10gb], workloads: [dev/Pod/a]},"
     "{gpu: 1, slices: [], workloads: [dev/CronJob/nightly]}, {gpu: 2, slices: [], workloads: [dev/CronJob/nightly]}]}}"},
    {"and is not advised where there is none", .scene = {PAIR("NVIDIA-A30") BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900, .from = 30}, {NIGHTLY, 0, 90, 900, .to = 24}, {NIGHTLY, 1, 90, 900, .to = 24}}},
     .recommendation = "{mode: none}", .reason = "dev/nightly is expected to run here again, and it uses several GPUs"},
    {"a pipeline's dated runs come back too", .scene = {SMALL BARE("a"), .lists_pods = true,
      .uses = {{"a", 0, 10, 900}, {"fit-20261229-x2k4p", 1, 90, 900, .to = 24}, {"fit-20261230-b4n8q", 1, 90, 900, .from = 289, .to = 312}}},
     .recommendation = "{mode: none}", .reason = "dev/fit-20261230-b4n8q is expected to run here again"},
    {"a retry is not a second run", .scene = {SMALL BARE("a"), .lists_pods = true, .uses = {{"a", 0, 10, 900}, {"fit-x2k4p", 1, 90, 900, .to = 24}, {"fit-b4n8q", 1, 90, 900, .from = 27, .to = 50}}},
     .recommendation = "{mode: time-slicing}"},
    {"the slice grows to cover production's load", .scene = {BIG, .uses = {{"prod/a", 0, 20, 3000}}}, .recommendation = "{sliceType: 2g.20gb}", .reason = "covers a p95 load of 20%"},
    {"within its limit", .scene = {BIG, .uses = {{"prod/a", 0, 24, 3000}}}, .recommendation = "{sliceType: 3g.40gb}"},
    {"which is a setting", .scene = {BIG, "engine: {productionLoadLimit: 100}", {{"prod/a", 0, 24, 3000}}}, .recommendation = "{sliceType: 2g.20gb}"},
    {"and its busy spells", .scene = {BIG, .uses = {{"prod/a", 0, 0, 3000}, {"prod/a", 0, 28, 3000, .to = 12}}}, .recommendation = "{sliceType: 3g.40gb}"},
    {"the slowdown is that of the busiest", .scene = {BIG, .uses = {{"a", 0, 5, 900}, {"b", 1, 20, 900}}}, .recommendation = "{sliceType: 1g.10gb}",
     .reason = "The slowest workload should keep 45% of its speed at its p95 load, and may keep less at rarer peaks."},
    {"MPS is kept as it is", .scene = {NODE("node", GFD("NVIDIA-L4-SHARED", 1, 8, "mps"), "nvidia.com/gpu: 8"), .uses = {{"a", 0, 30, 900}}},
     .recommendation = "{mode: time-slicing, slicesPerGPU: 8, cardsFreed: 0, estimatedUtilizationGain: 0}", .reason = "MPS shares its GPUs"},
    {"it also covers the load of a workload that has a slice", .scene = {NODE("node", A100_LABELS, "nvidia.com/mig-3g.40gb: 16"), .uses = {{"a", 0, 50, 3000, "3g.40gb"}}}, .recommendation = "{sliceType: 2g.20gb}"},
    {"production that no slice covers is displaced", .scene = {BIG, .uses = {{"a", 0, 30, 900}, {"b", 1, 30, 900}, {"prod/c", 2, 60, 900}}},
     .recommendation = "{sliceType: 3g.40gb, displaced: [{namespace: prod, kind: Pod, name: c, reason: 'is in production, and would load a slice past the limit'}]}"},
    {"nor does a bursty medium workload get the smallest slice", .scene = {BIG, .uses = {{"a", 0, 5, 900}, {"b", 1, 5, 900}, {"c", 2, 0, 900}, {"c", 2, 65, 900, .to = 100}}},
     .recommendation = "{displaced: [{namespace: dev, kind: Pod, name: c, reason: does over twice the work that a slice can}]}"},
    {"a server is told its fraction of a shared GPU", .scene = {SMALL VLLM("sliceward.io/expected-gpu-memory: 4Gi"), .lists_pods = true, .uses = {{"a", 0, 10, 20500}}},
     .recommendation = "{slicesPerGPU: 4}", .reason = "In this layout, set --gpu-memory-utilization to 0.22 for dev/a."},
    {"a server without a hint keeps its GPU", .scene = {BIG VLLM("") BARE("b") BARE("c"), .lists_pods = true, .uses = {{"a", 0, 10, 74000}, {"b", 1, 10, 900}, {"c", 2, 10, 900}}},
     .recommendation = "{displaced: [{namespace: dev, kind: Pod, name: a, reason: 'reserves more memory than it would get, and has no sliceward.io/expected-gpu-memory'}]}"},
    {"no workloads", .scene = {BIG, .uses = {{"", 0, 0, 0}}}, .recommendation = "{mode: time-slicing, confidence: 0}"},
    {"pods without telemetry are not no workloads", .scene = {BIG BARE("a"), .lists_pods = true}, .recommendation = "{mode: null, confidence: 0}", .reason = "No data: "},
    {"half a day lowers confidence", .scene = {BIG, .uses = {{"a", 0, 10, 5000, .from = 433}, {"b", 1, 10, 5000, .from = 433}}}, .recommendation = "{confidence: 0.1}"},
    {"an unknown model", .scene = {NODE("node", GFD("NVIDIA-RTX-A1000", 1, 1, "none"), "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, 500}}}, .recommendation = "{mode: null, reason: null}"},
};
/* clang-format on */

static void test_advice(void **state)
{
    const struct advice_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_JSON struct json_object *status = sw_json_new_object();

    sw_node_status_fill(status, analysis, sw_find_node_advice(&analysis->advice, "node"));
    assert_fields(json_object_object_get(status, "gpuSlicingRecommendation"), row->recommendation);
    assert_contains(text_at(status, "/gpuSlicingRecommendation/reason"),
                    row->reason ? row->reason : "");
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

    assert_int_equal(sw_find_node_advice(&fresh->advice, "node")->profile->telemetry,
                     SW_TELEMETRY_FRESH);
    assert_int_equal(sw_find_node_advice(&stale->advice, "node")->profile->telemetry,
                     SW_TELEMETRY_STALE);
    assert_int_equal(sw_find_node_advice(&stale->advice, "node")->recommendation.mode,
                     SW_SLICING_MIG);
    assert_int_equal(sw_find_node_advice(&none->advice, "node")->recommendation.mode,
                     SW_SLICING_NO_ADVICE);
    assert_string_equal(sw_find_node_advice(&none->advice, "node")->recommendation.reason.text,
                        "No data: down.");
}

int main(void)
{
    ADD_ROWS(advices, test_advice);
    ADD_TEST(advice_goes_stale_and_is_then_withdrawn);
    return run_added();
}
