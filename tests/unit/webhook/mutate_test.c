#include "webhook/webhook.h"

#include "shared/policy/steering.h"
#include "tests/support/admission.h"

#define CLUSTER L4("l4") A100("big")
#define STRATEGY_LABELS \
    "{key: nvidia.com/gpu.sharing-strategy, operator: NotIn, values: [time-slicing, mps]}," \
    "{key: cloud.google.com/gke-gpu-sharing-strategy, operator: NotIn, values: [time-sharing, " \
    "mps]}"
#define ONLY_TERM(term) \
    "[{op: add, path: /spec/affinity, value: {nodeAffinity: " \
    "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{" term "}]}}}}]"
#define TERMS_PATH \
    "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms"

/* clang-format off */
static const struct steering_row {
    const char *name, *cluster, *review, *config;
    const char *patch; /* NULL for none */
} steerings[] = {
    {.name = "a production pod", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1)),
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS "]")},
    {.name = "two replicas, before any shared node exists", .cluster = A100("big"), .review = CREATE("dev", GPUS(2)),
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS "]")},
    {.name = "a pod that may share", .cluster = CLUSTER, .review = CREATE("dev", GPUS(1))},
    {.name = "a pod that would be denied", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1) ON_L4)},
    {.name = "a pod with nodeName", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1) ", nodeName: big")},
    {.name = "a rule that only warns", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1)),
     .config = "rules: {shared-in-production: warn}"},
    {.name = "a pod steered already", .cluster = CLUSTER,
     .review = CREATE("prod", GPUS(1) TERMS("{matchExpressions: [" STRATEGY_LABELS "]}"))},
    {.name = "other affinity is kept", .cluster = CLUSTER,
     .review = CREATE("prod", GPUS(1) ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}"),
     .patch = "[{op: add, path: /spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution, value: {nodeSelectorTerms: [{matchExpressions: [" STRATEGY_LABELS "]}]}}]"},
    {.name = "every term but an empty one", .cluster = CLUSTER,
     .review = CREATE("prod", GPUS(1) TERMS("{}, {matchFields: [{key: metadata.name, operator: In, values: [big]}]}," TERM("nvidia.com/gpu.sharing-strategy", "NotIn", "mps, time-slicing"))),
     .patch = "[{op: add, path: " TERMS_PATH "/1/matchExpressions, value: [" STRATEGY_LABELS "]}, {op: add, path: " TERMS_PATH "/2/matchExpressions/-, value: "
         "{key: cloud.google.com/gke-gpu-sharing-strategy, operator: NotIn, values: [time-sharing, mps]}}]"},
    {.name = "a MIG profile has its own labels", .cluster = "", .review = CREATE("prod", LIMITS("nvidia.com/mig-1g.10gb: 1")),
     .patch = ONLY_TERM("matchExpressions: [{key: nvidia.com/mig-1g.10gb.sharing-strategy, operator: NotIn, values: [time-slicing, mps]},"
         "{key: cloud.google.com/gke-gpu-sharing-strategy, operator: NotIn, values: [time-sharing, mps]}]")},
    {.name = "older labels", .cluster = A100("big") NODE("old", "nvidia.com/gpu.replicas: 8", "nvidia.com/gpu: 8"),
     .review = CREATE("prod", GPUS(1)),
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS ", {key: nvidia.com/gpu.replicas, operator: NotIn, values: ['8']}]")},
    {.name = "labels that do not show the sharing", .cluster = A100("big") NODE("mislabelled", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     .review = CREATE("prod", GPUS(1)),
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS "], matchFields: [{key: metadata.name, operator: NotIn, values: [mislabelled]}]")},
    {.name = "such labels on a tainted node",
     .cluster = A100("big") NODE_WITH("mislabelled", "labels: {nvidia.com/gpu.count: 1}", "taints: [{key: a, effect: NoSchedule}]", "nvidia.com/gpu: 4"),
     .review = CREATE("prod", GPUS(1)),
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS "], matchFields: [{key: metadata.name, operator: NotIn, values: [mislabelled]}]")},
    {.name = "a full cap", .cluster = CLUSTER, .review = CREATE("dev", GPUS(1)), .config = "replicaCap: 0",
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS "]")},
    {.name = "a full cap, with nowhere else to go", .cluster = "", .review = CREATE("dev", GPUS(1)), .config = "replicaCap: 0"},
    {.name = "a declared pool, by a label that whole nodes lack",
     .cluster = NODE("big", A100_LABELS ", a-team: ml", "nvidia.com/gpu: 8"), .review = CREATE("prod", GPUS(1)),
     .config = "pools: [{nodeLabels: {a-team: ml, kubernetes.io/os: linux, tier: cheap}, sharing: time-slicing}]",
     .patch = ONLY_TERM("matchExpressions: [" STRATEGY_LABELS ", {key: tier, operator: NotIn, values: [cheap]}]")},
    {.name = "GKE's one-GPU MPS nodes stay open to several replicas", .cluster = GKE("one", "mps", 4) GKE("two", "mps", 8),
     .review = CREATE("dev", GPUS(2)),
     .patch = ONLY_TERM("matchExpressions: [{key: nvidia.com/gpu.sharing-strategy, operator: NotIn, values: [time-slicing, mps]},"
         "{key: cloud.google.com/gke-gpu-sharing-strategy, operator: NotIn, values: [time-sharing]}],"
         "matchFields: [{key: metadata.name, operator: NotIn, values: [two]}]")},
};
/* clang-format on */

static struct json_object *patch_in(struct json_object *reply)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    assert_string_equal(text_at(reply, "/response/allowed"), "true");
    assert_true(sw_buf_add_from_base64(&text, text_at(reply, "/response/patch")));
    assert_string_equal(text_at(reply, "/response/patchType"), text.length > 0 ? "JSONPatch" : "");
    return json_of(text.length > 0 ? text.data : "[]");
}

static void test_steering(void **state)
{
    const struct steering_row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, row->cluster);
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, row->review);
    SW_AUTO_JSON struct json_object *patch = patch_in(reply);
    SW_AUTO_JSON struct json_object *expected = json_of(row->patch ? row->patch : "[]");

    assert_string_equal(sw_json_dump(patch), sw_json_dump(expected));
}

static void steering_names_a_bounded_number_of_nodes_and_only_once(void **state)
{
    SW_AUTO_BUF struct sw_buf nodes = {0};
    SW_AUTO_BUF struct sw_buf steered = {0};

    sw_buf_add(&nodes, A100("big"));
    for (int i = 0; i < 60; i++)
        sw_buf_printf(&nodes,
                      NODE_WITH("mislabelled-%d", "labels: {nvidia.com/gpu.count: 1}", "",
                                "nvidia.com/gpu: 4"),
                      i);

    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, nodes.data);
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, CREATE("prod", GPUS(1)));
    SW_AUTO_JSON struct json_object *patch = patch_in(reply);
    assert_contains(sw_json_dump(patch), "mislabelled-53");
    assert_lacks(sw_json_dump(patch), "mislabelled-54");

    sw_buf_printf(&steered, CREATE("prod", GPUS(1) ", affinity: %s"), text_at(patch, "/0/value"));
    SW_AUTO_JSON struct json_object *second = call(sw_mutate_handle, cache, steered.data);
    assert_string_equal(text_at(second, "/response/patch"), "");
}

static void a_node_whose_labels_are_missing_is_excluded_by_name(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLUSTER);
    SW_AUTO_UNREF const void *unlabelled =
        object_of(SW_KIND_NODE, NODE("l4", "", "nvidia.com/gpu: 4"));

    sw_cache_put(cache, SW_KIND_NODE, unlabelled);
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, CREATE("prod", GPUS(1)));
    SW_AUTO_JSON struct json_object *patch = patch_in(reply);
    assert_contains(sw_json_dump(patch), "\"values\":[\"l4\"]");
}

static bool is_steered(struct sw_cache *cache)
{
    SW_AUTO_JSON struct json_object *reply =
        call(sw_mutate_handle, cache, REVIEW("Pod", "dev", "object: {spec: {" GPUS(1) "}}"));

    return sw_is_set(text_at(reply, "/response/patch"));
}

static void a_burst_is_steered_once_the_cap_is_reserved(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("replicaCap: 2", L4("l4") A100("big"));

    assert_false(is_steered(cache));
    assert_allowed(cache, CAPPED("a", "")); /* this claims the unnamed reservation */
    assert_false(is_steered(cache));
    assert_true(is_steered(cache));
    assert_denied(cache, CREATE("dev", GPUS(1) ON_L4), "replica-cap");
}

static void a_pool_is_excluded_by_its_most_specific_label(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        "pools: [{nodeLabels: {a.kubernetes.io/size: s, b: c, nodegroup: g}, sharing: mps}]",
        A100("big"));
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("prod", GPUS(1)));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);
    const sw_selector_term exclusions = sw_steering_exclusions(&input, &arena);

    assert_string_equal(exclusions.items[exclusions.count - 1].key, "nodegroup");
}

static void a_pool_with_only_labels_that_whole_nodes_have_is_missed(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("pools: [{nodeLabels: {team: a, kubernetes.io/os: linux}, sharing: mps}, "
                   "{nodeLabels: {team: b}, sharing: mps}]",
                   NODE("big", A100_LABELS ", team: a", "nvidia.com/gpu: 8"));

    assert_true(sw_steering_misses_pool(cluster, &cluster->settings->pools.items[0]));
    assert_false(sw_steering_misses_pool(cluster, &cluster->settings->pools.items[1]));
}

int main(void)
{
    ADD_ROWS(steerings, test_steering);
    ADD_TEST(steering_names_a_bounded_number_of_nodes_and_only_once);
    ADD_TEST(a_node_whose_labels_are_missing_is_excluded_by_name);
    ADD_TEST(a_burst_is_steered_once_the_cap_is_reserved);
    ADD_TEST(a_pool_is_excluded_by_its_most_specific_label);
    ADD_TEST(a_pool_with_only_labels_that_whole_nodes_have_is_missed);
    return run_added();
}
