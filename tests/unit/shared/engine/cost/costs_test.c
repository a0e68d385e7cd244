/* What a workload really spent, and that no saving exceeds it. */
#include "tests/support/scene.h"

/* clang-format off */
#define PRICED NODE("node", A100_LABELS ", node.kubernetes.io/instance-type: p4", "nvidia.com/gpu: 8")
#define SINCE(name, time) POD_WITH("dev", name, "creationTimestamp: '" time "'", GPUS(1) ", nodeName: node")
#define ALWAYS(name) SINCE(name, "2027-01-01T00:00:00Z")
#define FOR_SIX_HOURS(name) SINCE(name, "2027-01-15T02:00:00Z")
#define FREE_GPU {"", 7, 0, 0}

/* A GPU costs $1 an hour, and the window has 48. The figures are those of the first workload. */
static const struct row {
    const char *name, *pods;
    struct use uses[4];
    double window, saving, saving_of_node;
} rows[] = {
    {.name = "always on", .pods = ALWAYS("a") ALWAYS("b"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}},
     .window = 48, .saving = 730 * 6.0 / 7, .saving_of_node = 730},
    {.name = "six hours of the two days", .pods = FOR_SIX_HOURS("a") FOR_SIX_HOURS("b"),
     .uses = {{"a", 0, 10, 3000, .from = 505}, {"b", 1, 10, 3000, .from = 505}, FREE_GPU},
     .window = 6, .saving = 730 * 6.0 / 7 / 8, .saving_of_node = 730.0 / 8},
    {.name = "an earlier session counts", .pods = FOR_SIX_HOURS("a"),
     .uses = {{"a", 0, 10, 3000, .from = 505}, {"a", 1, 10, 3000, .to = 72}, FREE_GPU},
     .window = 12, .saving = 730 * 6.0 / 7 / 4},
    {.name = "Prometheus keeps only six hours", .pods = FOR_SIX_HOURS("a"), .uses = {{"a", 0, 10, 3000, .from = 505}},
     .window = 6, .saving = 730 * 6.0 / 7},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct scene scene = {.objects = sw_arena_printf(&arena, PRICED "%s", row->pods),
                          .config = "prices: {instanceTypes: {p4: {onDemand: 8}}}",
                          .total_mib = 81920,
                          .lists_pods = true};

    memcpy(scene.uses, row->uses, sizeof row->uses);
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&scene);
    const struct sw_workload_advice *advice = &analysis->advice.workloads.items[0];

    assert_near(advice->cost->monthly, 730);
    assert_true(fabs(advice->cost->window - row->window) < 0.01);
    assert_true(fabs(advice->cost->unused_window - row->window * 0.9) < 0.01);
    assert_true(fabs(advice->suggestions.items[0].monthly_savings - row->saving) < 0.1);
    assert_true(fabs(analysis->advice.nodes.items[0].recommendation.monthly_savings -
                     row->saving_of_node) < 0.1);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
