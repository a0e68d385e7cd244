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

    sw_explain(analysis, pod, &out);
    assert_string_equal(text_at(out.json, row->pointer), row->expected);
}

static void a_node_that_can_go_has_a_term(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("a") A100("b")});
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", GPUS(1)));
    SW_AUTO_OUTPUT struct sw_output out = {0};

    analysis->placement.nodes[0].can_go = true;
    sw_explain(analysis, pod, &out);
    assert_string_equal(text_at(out.json, "/items/0/name"), "b");
    assert_string_equal(text_at(out.json, "/items/0/terms/removal"), "");
    assert_string_equal(text_at(out.json, "/items/1/terms/removal"), "25");
}

/* clang-format off */
static const struct running_row {
    const char *name;
    struct scene scene;
    const char *load;
} running[] = {
    {"a running pod that the exporter names counts once",
     .scene = {L4("a") ON("a", "p", GPUS(1)) ON("a", "q", GPUS(1)), .uses = {{"p", 0, 88, 9000, AT("a")}, {"q", 0, 88, 9000, AT("a")}}, .lists_pods = true}, .load = "88"},
    {"and so does one that it does not name",
     .scene = {L4("a") ON("a", "p", GPUS(1)) ON("a", "q", GPUS(1)), .uses = {{"q", 0, 88, 9000, AT("a")}}, .lists_pods = true}, .load = "88"},
    {"one on a node with two GPUs",
     .scene = {NODE("a", GFD("NVIDIA-L4-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8") ON("a", "p", GPUS(1)) ON("a", "q", GPUS(1)),
      .uses = {{"q", 0, 20, 900, AT("a")}, {"p", 1, 70, 9000, AT("a")}}, .lists_pods = true}, .load = "70"},
    {"one without telemetry", .scene = {L4("a") ON("a", "p", GPUS(1)) ON("a", "q", GPUS(1))}, .load = "100"},
    {"and one that fills its node", .scene = {A100("a") ON("a", "p", GPUS(8))}, .load = "50"},
};
/* clang-format on */

static void test_running(void **state)
{
    const struct running_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_OUTPUT struct sw_output out = {0};

    sw_explain(analysis, sw_cluster_get(analysis->cluster, SW_KIND_POD, "dev/p"), &out);
    assert_string_equal(text_at(out.json, "/pod/node"), "a");
    assert_string_equal(text_at(out.json, "/items/0/forecast/utilization"), row->load);
}

/* An A100 has 6.8 times an L4's bandwidth. */
static void load_is_scaled_to_the_gpu_model(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        A100("a") WHOLE_L4("b") NODE("c", GFD("Unlisted", 8, 1, "none"), "nvidia.com/gpu: 8")
            ON("a", "p", GPUS(1)),
        .uses = {{"p", 0, 20, 900, AT("a")}}, .lists_pods = true});
    SW_AUTO_OUTPUT struct sw_output out = {0};

    sw_explain(analysis, sw_cluster_get(analysis->cluster, SW_KIND_POD, "dev/p"), &out);
    assert_string_equal(text_at(out.json, "/items/0/forecast/utilization"), "20");
    assert_string_equal(text_at(out.json, "/items/1/forecast/utilization"), "20");
    assert_string_equal(text_at(out.json, "/items/2/name"), "b");
    assert_string_equal(text_at(out.json, "/items/2/forecast/utilization"), "136");
}

int main(void)
{
    ADD_ROWS(explanations, test_explanation);
    ADD_TEST(a_node_that_can_go_has_a_term);
    ADD_ROWS(running, test_running);
    ADD_TEST(load_is_scaled_to_the_gpu_model);
    return run_added();
}
