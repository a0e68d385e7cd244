#include "tests/support/scene.h"

/* clang-format off */
#define BIG A100("node")
#define SMALL WHOLE_L4("node")

#define PRICED_BIG NODE("node", A100_LABELS ", node.kubernetes.io/instance-type: big", "nvidia.com/gpu: 8")
#define PRICED_L4 NODE("l4", GFD("NVIDIA-L4", 1, 1, "none") ", node.kubernetes.io/instance-type: small", "nvidia.com/gpu: 1")
#define TWO_PRICES "prices: {instanceTypes: {big: {onDemand: 56}, small: {onDemand: 1}}}"

#define SHARD(suffix) "api-7d9c6b5f44-" suffix
#define OF_API(suffix) POD_WITH("dev", SHARD(suffix), "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", GPUS(1) ", nodeName: node")
#define SHARDS BIG OF_API("bbbbb") OF_API("ccccc") OF_API("ddddd")
#define VLLM(annotations, args) \
    POD_WITH("dev", "a", "annotations: {" annotations "}", \
             "nodeName: node, containers: [{name: c, image: vllm/vllm-openai, args: [" args "], resources: {limits: {nvidia.com/gpu: 1}}}]")
#define HINT(amount) "sliceward.io/expected-gpu-memory: " amount

/* A GPU of the big node costs 5,110 a month. */
static const struct suggestion_row {
    const char *name;
    struct scene scene;
    const char *suggestions;
    const char *says, *note; /* parts of the suggestions' messages, and of the note; NULL for none */
} suggestions[] = {
    {"idle", .scene = {PRICED_BIG, TWO_PRICES, {{"a", 0, 1, 900}}}, .suggestions = "scale-to-zero  5110;"},
    {"idle with a busy spell", .scene = {PRICED_BIG, TWO_PRICES, {{"a", 0, 0, 900}, {"a", 0, 96, 900, .from = 1, .to = 6}}}, .suggestions = "scale-to-zero  5059;"},
    {"under an hour of data", .scene = {PRICED_BIG, TWO_PRICES, {{"a", 0, 1, 900, .from = SCENE_STEPS - 10}}}, .suggestions = ""},
    {"light", .scene = {PRICED_BIG PRICED_L4, TWO_PRICES, {{"a", 0, 10, 5000}}}, .suggestions = "mig 1g.10gb 4380;time-slicing 4 replicas 3832;smaller-gpu L4 4380;"},
    {"no price is no saving", .scene = {BIG, .uses = {{"a", 0, 30, 25000}}}, .suggestions = "mig 3g.40gb nan;time-slicing 2 replicas nan;smaller-gpu A100 40GB nan;"},
    {"production is not told to share", .scene = {BIG, .uses = {{"prod/a", 0, 30, 25000}}}, .suggestions = "mig 3g.40gb nan;smaller-gpu A100 40GB nan;"},
    {"nor is a namespace with no replicas left", .scene = {SMALL, "replicaCap: 0", {{"a", 0, 30, 5000}}}, .suggestions = "smaller-gpu T4 nan;"},
    {"too much memory", .scene = {BIG, .uses = {{"a", 0, 10, 60000}}}, .suggestions = ""},
    {"busy, with little memory", .scene = {BIG, .uses = {{"a", 0, 60, 15000}}}, .suggestions = "smaller-gpu A100 40GB nan;"},
    {"idle production", .scene = {BIG, .uses = {{"prod/a", 0, 0, 900}}}, .suggestions = "", .note = "may be a standby"},
    {"one hot pod", .scene = {SHARDS, .lists_pods = true, .uses = {{SHARD("bbbbb"), 0, 95, 6000}, {SHARD("ccccc"), 1, 2, 6000}, {SHARD("ddddd"), 2, 2, 6000}}},
     .suggestions = "", .note = "busiest GPU, at 95%"},
    {"one working pod among idle ones", .scene = {SHARDS, .lists_pods = true, .uses = {{SHARD("bbbbb"), 0, 12, 60000}, {SHARD("ccccc"), 1, 0, 6000}, {SHARD("ddddd"), 2, 0, 6000}}},
     .suggestions = ""},
    {"the slice is for the busiest pod", .scene = {SHARDS, .lists_pods = true, .uses = {{SHARD("bbbbb"), 0, 27, 6000}, {SHARD("ccccc"), 1, 2, 6000}, {SHARD("ddddd"), 2, 2, 6000}}},
     .suggestions = "mig 2g.20gb nan;time-slicing 3 replicas nan;smaller-gpu A10 nan;"},
    {"one hot GPU in a pod", .scene = {BIG, .uses = {{"a", 0, 95, 6000}, {"a", 1, 2, 6000}, {"a", 2, 2, 6000}}}, .suggestions = "", .note = "busiest GPU, at 95%"},
    {"reserved memory without a hint", .scene = {BIG VLLM("", ""), .lists_pods = true, .uses = {{"a", 0, 10, 74000}}},
     .suggestions = "", .note = "Give its need in the pod annotation sliceward.io/expected-gpu-memory"},
    {"a hint that cannot be read", .scene = {BIG VLLM(HINT("lots"), ""), .lists_pods = true, .uses = {{"a", 0, 10, 74000}}}, .suggestions = "", .note = "Give its need"},
    {"reserved memory with a hint", .scene = {BIG VLLM(HINT("14Gi"), ""), .lists_pods = true, .uses = {{"a", 0, 10, 74000}}},
     .suggestions = "mig 1g.20gb nan;time-slicing 4 replicas nan;smaller-gpu A10 nan;", .note = "It is sized by its annotation",
     .says = "Leave --gpu-memory-utilization at 0.9.Use a GPU time-sliced into 4 replicas: it needs 18.2 GiB and 10% of a GPU. It should keep 76% of its speed at its p95 load, and may keep less at rarer peaks. Set --gpu-memory-utilization to 0.22."},
    {"a small fraction would starve it on a slice", .scene = {BIG VLLM("", "--gpu-memory-utilization=0.3"), .lists_pods = true, .uses = {{"a", 0, 10, 24500}}},
     .suggestions = "mig 3g.40gb nan;time-slicing 2 replicas nan;smaller-gpu A100 40GB nan;", .note = "vLLM reserves", .says = "Set --gpu-memory-utilization to 0.9.Use a GPU time"},
    {"a hint does not overrule what another program used", .scene = {BIG POD_WITH("dev", "a", "annotations: {" HINT("1Gi") "}", GPUS(1) ", nodeName: node"), .lists_pods = true,
      .uses = {{"a", 0, 10, 74000}}}, .suggestions = ""},
    {"production keeps room on its slice", .scene = {BIG, .uses = {{"prod/a", 0, 12, 5000}}}, .suggestions = "mig 2g.20gb nan;smaller-gpu A10 nan;",
     .says = "Use a 2g.20gb MIG slice: it needs 6.3 GiB and 12% of a GPU. It should keep 76% of its speed at its p95 load, and may keep less at rarer peaks."},
    {"and on a smaller GPU", .scene = {BIG, .uses = {{"prod/a", 0, 60, 15000}}}, .suggestions = ""},
    {"a workload that is mostly idle is sized for its busy spells", .scene = {BIG, .uses = {{"a", 0, 0, 5000}, {"a", 0, 10, 5000, .to = 100}, {"a", 0, 40, 5000, .to = 20}}},
     .suggestions = "mig 3g.40gb nan;time-slicing 2 replicas nan;smaller-gpu A30 nan;", .says = "40% of its present GPU. It should keep 67% of its speed at its p95 load, and may keep less at rarer peaks."},
    {"well used", .scene = {BIG, .uses = {{"a", 0, 60, 40000}}}, .suggestions = ""},
};
/* clang-format on */

static void test_suggestions(void **state)
{
    const struct suggestion_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_BUF struct sw_buf text = {0};

    SW_EACH (suggestion, analysis->advice.workloads.items[0].suggestions)
        sw_buf_printf(&text, "%s %s %.0f;", sw_suggestion_names[suggestion->kind],
                      suggestion->target, fabs(suggestion->monthly_savings));
    assert_string_equal(sw_buf_text(&text), row->suggestions);

    const struct sw_workload_advice *advice = &analysis->advice.workloads.items[0];
    SW_EACH (suggestion, advice->suggestions)
        sw_buf_add(&text, suggestion->message.text);
    assert_contains(sw_buf_text(&text), row->says ? row->says : "");
    if (row->note)
        assert_contains(advice->note.text, row->note);
    else
        assert_null(advice->note.text);
}

int main(void)
{
    ADD_ROWS(suggestions, test_suggestions);
    return run_added();
}
