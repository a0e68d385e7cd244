#include "shared/base/time_text.h"
#include "shared/model/records.h"
#include "shared/report/doctor/doctor.h"
#include "tests/support/dra.h"
#include "tests/support/pools.h"
#include "tests/support/scene.h"

#define LIGHT .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 3000}}
#define RUNS(name) POD_WITH("dev", name, "", GPUS(1) ", nodeName: node")
#define TWO_MODELS NODE("node", GFD("NVIDIA-L4", 1, 1, "none") ", pool: p", "nvidia.com/gpu: 3")

/* clang-format off */
static const struct row {
    const char *name;
    struct scene scene;
    const char *says;
} rows[] = {
    {.name = "no GPUs",
     .scene = {""},
     .says = "No node offers a GPU"},
    {.name = "a DRA node needs no device plugin",
     .scene = {DRA_NODE("node", WHOLE_GPU("", 0))},
     .says = "ok: device-plugin: No problem was found.\nok: dra"},
    {.name = "a missing ResourceSlice",
     .scene = {NODE("node", "", "") SLICE_WITH("node", "a", "generation: 1, resourceSliceCount: 2", "devices: [" WHOLE_GPU("", 0) "]")},
     .says = "ResourceSlices are missing"},
    {.name = "a tainted device",
     .scene = {DRA_NODE("node", DEVICE_WITH("", 0, "NVIDIA L4", "taints: [{key: gpu.nvidia.com/xid, value: '79', effect: NoSchedule}]"))},
     .says = "node (gpu-0: gpu.nvidia.com/xid=79)"},
    {.name = "both the device plugin and the DRA driver",
     .scene = {WHOLE_L4("node") SLICE("node", WHOLE_GPU("", 0))},
     .says = "error: dra: Both the device plugin"},
    {.name = "a class that serves an unknown name",
     .scene = {CLASS_WITH("mine", "", "gpu", "extendedResourceName: a.io/card")},
     .says = "mine (a.io/card)"},
    {.name = "no series",
     .scene = {A100("node")},
     .says = "DCGM_FI_DEV_GPU_UTIL"},
    {.name = "no free memory",
     .scene = {A100("node"), LIGHT},
     .says = "DCGM_FI_DEV_FB_FREE"},
    {.name = "no activity for slices",
     .scene = {NODE("node", A100_LABELS, "nvidia.com/mig-1g.10gb: 7"), .uses = {{"a", 0, NAN, 900, "1g.10gb"}}},
     .says = "PROF_GR_ENGINE_ACTIVE"},
    {.name = "one node lacks a series",
     .scene = {A100("node"), .uses = {{"a", 0, 10, NAN}}},
     .says = "node (DCGM_FI_DEV_FB_USED)"},
    {.name = "a GPU with unified memory has no memory series",
     .scene = {NODE("node", GFD("NVIDIA-GB10", 1, 1, "none"), "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, NAN}}},
     .says = "ok: metrics.dcgm"},
    {.name = "or has some that read 0",
     .scene = {NODE("node", GFD("NVIDIA-GB10", 1, 1, "none"), "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, 0}}},
     .says = "ok: metrics.dcgm"},
    {.name = "another GPU's memory reads 0",
     .scene = {A100("node"), .uses = {{"a", 0, 10, 0}}},
     .says = "their used memory reads 0"},
    {.name = "or only one GPU's on its node",
     .scene = {A100("node"), .uses = {{"a", 0, 10, 0}, {"b", 1, 10, 900}}},
     .says = "cannot be sized.\n    - dev/a on node\n    Fix"},
    {.name = "no pod labels",
     .scene = {A100("node") POD("dev", GPUS(1) ", nodeName: node"), .uses = {{"", 0, 10, 900}}},
     .says = "DCGM_EXPORTER_KUBERNETES=true"},
    {.name = "a renamed resource",
     .scene = {NODE("node", L4_LABELS, "nvidia.com/gpu.shared: 4") POD("dev", LIMITS("nvidia.com/gpu.shared: 1") ", nodeName: node"), .uses = {{"", 0, 10, 900}}},
     .says = "NVIDIA_RESOURCE_NAMES"},
    {.name = "one pod named on a shared GPU",
     .scene = {L4("node") RUNS("a") RUNS("b"), .lists_pods = true, .uses = {{"a", 0, 10, 900}}},
     .says = "KUBERNETES_VIRTUAL_GPUS=true"},
    {.name = "not production, in any letter case",
     .scene = {NAMESPACE("prod-eu", "sliceward.io/production: 'False'")},
     .says = "ok: policy"},
    {.name = "an unlabelled GPU node",
     .scene = {NODE("node", "", "nvidia.com/gpu: 4")},
     .says = "GPU nodes are unlabelled"},
    {.name = "more GPUs than the labels count",
     .scene = {TWO_MODELS},
     .says = "declare its pool with \"sharing: none\""},
    {.name = "the same in a pool that is declared unshared",
     .scene = {TWO_MODELS, .config = "pools: [{nodeLabels: {pool: p}, sharing: none}]"},
     .says = "ok: device-plugin"},
    {.name = "one replica",
     .scene = {"---\n{kind: ConfigMap, metadata: {name: a}, data: {a: '{version: v1, sharing: {mps: {resources: [{replicas: 1}]}}}'}}"},
     .says = "fewer than 2 replicas"},
    {.name = "no autoscaler",
     .scene = {L4("node")},
     .says = "ok: pools: There is no object of Karpenter"},
    {.name = "a discovered pool",
     .scene = {NODE_POOL("p", "nvidia.com/mig.config: all-1g.5gb", TYPES("p4d.24xlarge"))},
     .says = "NodePool p: nvidia.com/gpu as 1g.5gb on A100 40GB, not shared"},
    {.name = "a pool that is declared too",
     .scene = {NODE_POOL("p", "", ""), .config = "pools: [{nodeLabels: {karpenter.sh/nodepool: p}}]"},
     .says = "give way to a pool that the config declares.\n    - NodePool p"},
    {.name = "a pool that hides its sharing",
     .scene = {NODE_POOL("p", "", "") NODE("node", L4_LABELS ", karpenter.sh/nodepool: p", "nvidia.com/gpu: 4")},
     .says = "warning: pools: These pools have shared nodes"},
    {.name = "a MIG pool whose node has no labels for its slices",
     .scene = {BOTTLEROCKET("device-partitioning-strategy = 'mig'\\nmig.profile = {'a100.40gb' = '7'}") EC2_POOL("p", "", TYPES("p4d.24xlarge"))
               NODE("node", "karpenter.sh/nodepool: p, karpenter.k8s.aws/instance-gpu-count: '8'", "nvidia.com/gpu: 56")},
     .says = "whose slices no label describes.\n    - NodePool p\n    Fix: Run GPU feature discovery"},
    {.name = "another cluster's machines",
     .scene = {MACHINES_WITH("MachineSet", "m", "other", "", SCALES CAPACITY("gpu-count", "1")) MACHINE_NODE("node", "a-b", "", "")},
     .says = "belong to this cluster.\n    - MachineSet capi/m"},
    {.name = "a shared pool with no limit",
     .scene = {L4("node")},
     .says = "no namespace has a cap or a quota"},
    {.name = "a quota will do",
     .scene = {L4("node") "---\n{kind: ResourceQuota, metadata: {name: a}, spec: {hard: {requests.nvidia.com/gpu: 2}}}"},
     .says = "ok: policy"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_OUTPUT struct sw_output out = {0};
    const struct sw_diagnosis diagnosis =
        sw_doctor(analysis, SW_CHECK_ALL, (sw_texts){0}, NULL, &out.arena);

    sw_diagnosis_write(&diagnosis, &out);
    assert_contains(out.text.data, row->says);
}

static void subjects_are_grouped_and_sorted_and_errors_come_first(void **state)
{
#define FAILED(name) \
    NODE(name, A100_LABELS ", nvidia.com/mig.config.state: failed", "nvidia.com/gpu: 8")
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){FAILED("x") FAILED("a") FAILED("gpu-2") FAILED("m")
                                         FAILED("gpu-1") NODE("node", "", "nvidia.com/gpu: 4")});
    SW_AUTO_OUTPUT struct sw_output out = {0};
    const struct sw_diagnosis diagnosis =
        sw_doctor(analysis, SW_CHECK_ALL, (sw_texts){0}, NULL, &out.arena);

    sw_diagnosis_write(&diagnosis, &out);
    assert_true(out.found_fault);
    assert_string_equal(text_at(out.json, "/items/1/check"), "device-plugin");
    assert_string_equal(text_at(out.json, "/items/1/severity"), "error");
    assert_string_equal(text_at(out.json, "/items/1/subjects"),
                        "[\"a\",\"gpu-1\",\"gpu-2\",\"m\",\"x\"]");
    assert_string_equal(text_at(out.json, "/items/2/subjects"), "[\"node (nvidia.com/gpu)\"]");
}

static void nodes_that_prometheus_does_not_record_now_are_named(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("node") A100("stale") A100("ksm"), LIGHT});
    struct sw_node_record nodes[] = {
        {"ksm", SW_FACT_CAPACITY, .last_step = 100},
        {"node", SW_FACT_GPUS, .last_step = 100},
        {"stale", SW_FACT_GPUS, .last_step = 90},
    };
    const struct sw_records records = {.last_step = 100,
                                       .nodes = {.items = nodes, .count = SW_COUNT(nodes)}};
    struct sw_history history = *analysis->history;
    struct sw_analysis recorded = *analysis;
    SW_AUTO_OUTPUT struct sw_output out = {0};

    history.records = &records;
    recorded.history = &history;
    const struct sw_diagnosis diagnosis =
        sw_doctor(&recorded, SW_CHECK_ALL, (sw_texts){0}, NULL, &out.arena);

    sw_diagnosis_write(&diagnosis, &out);
    assert_contains(out.text.data, "may change when they do.\n    - ksm\n    - stale\n    Fix");
}

/* clang-format off */
static const struct calls_row {
    const char *name;
    struct sw_extender_calls calls;
    const char *says;
} calls_rows[] = {
    {"calls that have stopped", {.recent_bindings = 2, .earlier_calls = 50}, "has stopped calling"},
    {"calls that go on", {.recent_bindings = 2, .recent_calls = 2, .earlier_calls = 50}, "ok: placement"},
    {"no pods to place", {.earlier_calls = 50}, "ok: placement"},
    {"an extender that was never wired in", {.recent_bindings = 2}, "ok: placement"},
    {"sliceward is not scraped", {.recent_bindings = NAN, .recent_calls = NAN, .earlier_calls = NAN}, "ok: placement"},
    {"a client certificate with time left", {.certificate_expiry = NOW + 14 * SW_DAY}, "ok: placement"},
    {"one near its end", {.certificate_expiry = NOW + 13 * SW_DAY}, "expires in 13.0 days"},
    {"one that has expired", {.certificate_expiry = NOW - 1}, "error: placement: The scheduler's client certificate has expired"},
};
/* clang-format on */

static void test_calls(void **state)
{
    const struct calls_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){""});
    SW_AUTO_OUTPUT struct sw_output out = {0};
    const struct sw_diagnosis diagnosis =
        sw_doctor(analysis, SW_CHECK_ALL, (sw_texts){0}, &row->calls, &out.arena);

    sw_diagnosis_write(&diagnosis, &out);
    assert_contains(out.text.data, row->says);
}

int main(void)
{
    ADD_TEST(nodes_that_prometheus_does_not_record_now_are_named);
    ADD_ROWS(rows, test_row);
    ADD_TEST(subjects_are_grouped_and_sorted_and_errors_come_first);
    ADD_ROWS(calls_rows, test_calls);
    return run_added();
}
