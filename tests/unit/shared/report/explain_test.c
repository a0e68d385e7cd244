#include "shared/report/explain.h"
#include "tests/support/scene.h"

/* clang-format off */
#define CPU(name, labels, gpus, cpu) NODE(name, labels, "nvidia.com/gpu: " #gpus ", cpu: " #cpu)
#define ON(node, name, spec) POD_WITH("dev", name, "", "nodeName: " node ", " spec)
#define HINTED(hints) POD_WITH("dev", "new", "annotations: {" hints "}", GPUS(1))
#define LOAD(value) "sliceward.io/expected-gpu-utilization: '" #value "'"
#define MEMORY(value) "sliceward.io/expected-gpu-memory: '" #value "'"
#define AT(name) .node = name

static const struct explain_row {
    const char *name, *pointer, *expected;
} explanations[] = {
    {"the best is first", .pointer = "/items/0/name", .expected = "quiet"},
    {"its forecast", .pointer = "/items/0/forecast", .expected = "{\"utilization\":70,\"memoryPercent\":25,\"from\":\"telemetry\"}"},
    {"a risk is a term", .pointer = "/items/1/terms/overload", .expected = "50000"},
    {"a node that the pod cannot use has no score", .pointer = "/items/2", .expected = "{\"name\":\"full\",\"verdict\":\"unfit\",\"reason\":\"the node has too few free GPUs, or too little free CPU or memory\"}"},
    {"a taint", .pointer = "/items/3/reason", .expected = "the pod does not tolerate the taint team"},
    {"a hint", .pointer = "/pod/utilizationFrom", .expected = "hint"},
    {"a hint without a unit", .pointer = "/pod/ignoredHint", .expected = "sliceward.io/expected-gpu-memory"},
};

static const struct scene explained = {
    L4("quiet") L4("hot") A100("full") ON("full", "z", GPUS(8))
    NODE_WITH("tainted", LABELS("tainted", A100_LABELS), "taints: [{key: team, effect: NoSchedule}]", "nvidia.com/gpu: 8"),
    .uses = {{"x", 0, 10, 1, AT("quiet")}, {"w", 0, 90, 1, AT("hot")}}};
/* clang-format on */

static void test_explanation(void **state)
{
    const struct explain_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&explained);
    SW_AUTO_UNREF const struct sw_pod *pod =
        object_of(SW_KIND_POD, HINTED(LOAD(60) ", " MEMORY(8000)));
    SW_AUTO_OUTPUT struct sw_output out = {0};

    sw_explain(analysis, pod, "", &out);
    assert_string_equal(text_at(out.json, row->pointer), row->expected);
}

static void a_node_that_can_go_has_a_term(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("a") A100("b")});
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", GPUS(1)));
    SW_AUTO_OUTPUT struct sw_output out = {0};

    analysis->placement.nodes[0].can_go = true;
    sw_explain(analysis, pod, "", &out);
    assert_string_equal(text_at(out.json, "/items/0/name"), "b");
    assert_string_equal(text_at(out.json, "/items/0/terms/removal"), "");
    assert_string_equal(text_at(out.json, "/items/1/terms/removal"), "25");
}

int main(void)
{
    ADD_ROWS(explanations, test_explanation);
    ADD_TEST(a_node_that_can_go_has_a_term);
    return run_added();
}
