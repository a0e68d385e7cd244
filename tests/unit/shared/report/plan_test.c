#include "shared/report/plan.h"
#include "tests/support/scene.h"

#define BIG(name) \
    NODE(name, \
         GFD("NVIDIA-A100-SXM4-80GB", 2, 1, "none") ", node.kubernetes.io/instance-type: big", \
         "nvidia.com/gpu: 2")
#define RUNS(name, node) \
    POD_WITH("dev", name "-0", OWNER("StatefulSet", name), GPUS(1) ", nodeName: " node)
#define APART(name, node) \
    POD_WITH( \
        "dev", name "-0", OWNER("StatefulSet", name), \
        GPUS(1) ", nodeName: " node \
                ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " \
                "[{topologyKey: kubernetes.io/hostname, labelSelector: {}}]}}")
#define HALF_FULL BIG("one") BIG("two") RUNS("a", "one") RUNS("b", "two")
#define PRICES "prices: {instanceTypes: {big: {onDemand: 10}}}"

/* clang-format off */
static const struct row {
    const char *name;
    struct scene scene;
    double headroom;
    const char *says, *lacks;
    const char *json; /* some of its members */
} rows[] = {
    {.name = "the bill, now and after",
     .scene = {HALF_FULL, PRICES},
     .says = "The bill is $14,600 a month, and would be $7,300. That saves $7,300 (50%).",
     .json = "{billUSD: 14600, plannedBillUSD: 7300, gpus: 4, plannedGPUs: 2, stages: ["
             "{name: consolidate, monthlySavingsUSD: 7300, gpusFreed: 2}, {name: rightsize, monthlySavingsUSD: 0, gpusFreed: 0}]}"},
    {.name = "without prices it counts GPUs",
     .scene = {HALF_FULL},
     .says = "which frees 2 GPUs", .lacks = "$",
     .json = "{billUSD: null, plannedBillUSD: null, stages: [{name: consolidate, gpusFreed: 2}, {name: rightsize, gpusFreed: 0}]}"},
    {.name = "without history, peaks are unknown",
     .scene = {HALF_FULL}, .says = "peaks are unknown", .json = "{knowsPeaks: false}"},
    {.name = "what headroom costs",
     .scene = {HALF_FULL, PRICES}, .headroom = 25,
     .says = "Headroom of 25% keeps 2 GPUs, and costs $7,300 a month.", .lacks = "First things",
     .json = "{headroom: {percent: 25, gpus: 2, monthlyCostUSD: 7300}}"},
    {.name = "a pinned node is named",
     .scene = {BIG("one") BIG("two") POD_WITH("dev", "a", "", GPUS(1) ", nodeName: one") POD_WITH("dev", "b", "", GPUS(1) ", nodeName: two")},
     .says = "Left alone:\n", .json = "{actions: []}"},
    {.name = "a budget that would block a drain",
     .scene = {HALF_FULL "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: dev, name: strict}, spec: {maxUnavailable: 0, selector: {}}}\n"},
     .says = "PodDisruptionBudget dev/strict would block the eviction of pod ", .json = "{plannedGPUs: 2}"},
    {.name = "nothing changes, because the GPUs are taken",
     .scene = {HALF_FULL RUNS("c", "two")},
     .says = "Node one stays, like 1 more. Its pool needs it for the peak. The pods of pool big ask for 75% of its GPUs.\n", .json = "{actions: []}"},
    {.name = "or because the pods avoid each other",
     .scene = {BIG("one") BIG("two") APART("a", "one") APART("b", "two")},
     .says = "ask for 50% of its GPUs. Their sizes, their loads or where they may run", .json = "{actions: []}"},
    {.name = "or because they need their memory",
     .scene = {HALF_FULL RUNS("c", "two"), .lists_pods = true,
               .uses = {{"a-0", 0, 8, 60000, .node = "one"}, {"b-0", 0, 8, 50000, .node = "two"}, {"c-0", 1, 8, 50000, .node = "two"}}},
     .says = "Resizing 3 workloads would free no node. The largest, dev/a, needs ", .json = "{actions: []}"},
    {.name = "no GPU nodes",
     .scene = {NODE("cpu", "", "cpu: 4")}, .says = "nothing to plan", .json = "{nodes: [], gpus: 0}"},
};
/* clang-format on */

static void write_plan(const struct scene *scene, double headroom, struct sw_output *out)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(scene);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){SW_PLAN_RIGHTSIZE, headroom});
    const struct sw_waves waves = sw_waves_of(plan, NOW, &out->arena);
    const struct sw_plan_summary summary = sw_plan_summary_of(plan, &waves, &out->arena);

    sw_plan_write_text(plan, &summary, NULL, out);
    sw_plan_encode(plan, &summary, sw_output_json(out));
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_OUTPUT struct sw_output out = {0};

    write_plan(&row->scene, row->headroom, &out);
    assert_contains(out.text.data, row->says);
    if (row->lacks)
        assert_lacks(out.text.data, row->lacks);
    assert_fields(out.json, row->json);
}

static void many_pools_fit_one_screen(void **state)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf objects = {0};
    size_t lines = 0;

    for (int i = 0; i < 120; i++) {
        sw_buf_printf(&objects,
                      NODE("n%d", A100_LABELS ", karpenter.sh/nodepool: p%d", "nvidia.com/gpu: 8"),
                      i, i, i / 2);
        if (i % 2 == 0)
            sw_buf_printf(&objects, POD_WITH("dev", "bare%d", "", GPUS(1) ", nodeName: n%d"), i, i);
    }
    write_plan(&(struct scene){objects.data}, 0, &out);
    for (const char *at = out.text.data; *at != '\0'; at++)
        lines += *at == '\n';
    assert_in_range(lines, 20, 40);
    assert_contains(out.text.data, "The other 52 pools go from 104 nodes to 52.");
    assert_string_equal(text_at(out.json, "/pools/59/plannedNodes"), "1");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(many_pools_fit_one_screen);
    return run_added();
}
