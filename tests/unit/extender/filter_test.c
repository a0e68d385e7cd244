#include "extender/extender.h"

#include "tests/support/fixtures.h"

#define CLUSTER L4("l4") A100("big")
#define ARGS(namespace, name, spec, nodes) \
    "{Pod: {metadata: {namespace: " namespace ", name: " name "}, spec: {" spec "}}, " nodes "}"
#define NAMES "Nodes: null, NodeNames: [l4, big, unseen]"
#define NODE_OBJECT(name, labels, count) \
    "{metadata: {name: " name ", labels: {" labels \
    "}}, status: {allocatable: {nvidia.com/gpu: " #count "}}}"

/* clang-format off */
static const struct filter_row {
    const char *name, *args, *config;
    const char *passes;     /* the reply's NodeNames */
    const char *refused_by; /* the rule that refuses every other node */
    const char *reason;
} filters[] = {
    {.name = "production passes whole nodes", .args = ARGS("prod", "a", GPUS(1), NAMES),
     .passes = "[big]", .refused_by = "shared-in-production"},
    {.name = "a refused node has a reason", .args = ARGS("prod", "a", GPUS(1), "NodeNames: [l4]"),
     .passes = "[]", .refused_by = "shared-in-production",
     .reason = "node(s) refused by sliceward's rule shared-in-production: this pod must not share a GPU"},
    {.name = "two replicas", .args = ARGS("dev", "a", GPUS(2), NAMES), .passes = "[big]", .refused_by = "multi-replica"},
    {.name = "one replica", .args = ARGS("dev", "a", GPUS(1), NAMES), .passes = "[l4, big, unseen]"},
    {.name = "a full cap", .args = ARGS("dev", "a", GPUS(1), NAMES), .config = "replicaCap: 0",
     .passes = "[big]", .refused_by = "replica-cap"},
    {.name = "no GPU", .args = ARGS("prod", "a", GPUS(0), NAMES), .passes = "[l4, big, unseen]"},
    {.name = "a claim that is still missing", .args = ARGS("prod", "a", USES_CLAIM("c"), NAMES),
     .passes = "[]", .refused_by = "shared-in-production"},
};

/* Each is for a production pod, so shared-in-production must refuse the node l4. */
static const struct preempt_row {
    const char *name, *args, *victims;
} preemptions[] = {
    {.name = "preemption by uid",
     .args = ARGS("prod", "a", GPUS(1), "NodeNameToMetaVictims: {l4: {Pods: [{UID: x}]}, big: {Pods: [{UID: z}], NumPDBViolations: 1}}"),
     .victims = "{\"big\":{\"Pods\":[{\"UID\":\"z\"}],\"NumPDBViolations\":1}}"},
    {.name = "preemption with whole pods",
     .args = ARGS("prod", "a", GPUS(1), "NodeNameToVictims: {l4: {Pods: [{metadata: {uid: x}}]}, big: {Pods: [{metadata: {uid: z}}]}}"),
     .victims = "{\"big\":{\"Pods\":[{\"UID\":\"z\"}],\"NumPDBViolations\":0}}"},
};
/* clang-format on */

/* `rule` is NULL if no node may be refused. */
static void assert_refused_by(struct json_object *reply, const char *rule)
{
    struct json_object *refused = json_object_object_get(reply, "FailedAndUnresolvableNodes");
    SW_AUTO_BUF struct sw_buf wanted = {0};

    assert_int_equal(json_object_object_length(refused) > 0, rule != NULL);
    sw_buf_printf(&wanted, "rule %s: ", rule ? rule : "");
    json_object_object_foreach (refused, node, reason) {
        assert_lacks(text_at(reply, "/NodeNames"), node);
        assert_contains(json_object_get_string(reason), wanted.data);
    }
}

static void test_filter(void **state)
{
    const struct filter_row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, CLUSTER);
    SW_AUTO_JSON struct json_object *reply = call(sw_filter_handle, cache, row->args);
    SW_AUTO_JSON struct json_object *passes = json_of(row->passes);

    assert_string_equal(text_at(reply, "/NodeNames"), sw_json_dump(passes));
    assert_refused_by(reply, row->refused_by);
    if (row->reason)
        assert_string_equal(text_at(reply, "/FailedAndUnresolvableNodes/l4"), row->reason);
}

/* The reply names no rule, so the test turns the expected one off and sees the node come back. */
static void test_preempt(void **state)
{
    const struct preempt_row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLUSTER);
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *without_rule = cache_of("rules: {shared-in-production: off}", CLUSTER);
    SW_AUTO_JSON struct json_object *reply = call(sw_preempt_handle, cache, row->args);
    SW_AUTO_JSON struct json_object *unfiltered = call(sw_preempt_handle, without_rule, row->args);

    assert_string_equal(text_at(reply, "/NodeNameToMetaVictims"), row->victims);
    assert_string_equal(text_at(unfiltered, "/NodeNameToMetaVictims/l4/Pods/0/UID"), "x");
}

static void a_node_in_the_request_is_newer_than_the_cached_one(void **state)
{
#define SWAPPED NODE_OBJECT("big", L4_LABELS, 4) "," NODE_OBJECT("l4", A100_LABELS, 8)
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLUSTER);
    SW_AUTO_JSON struct json_object *reply =
        call(sw_filter_handle, cache, ARGS("prod", "a", GPUS(1), "Nodes: {items: [" SWAPPED "]}"));

    assert_string_equal(text_at(reply, "/Nodes/items/0/metadata/name"), "l4");
    assert_refused_by(reply, "shared-in-production");
}

static const char *const malformed[] = {
    "{",
    "{\"NodeNames\":[]}",
    "{\"Pod\":{\"spec\":{\"containers\":[{}]}}}",
    "{\"Pod\":{\"spec\":{\"containers\":[{}]}},\"NodeNames\":[1]}",
};

static void test_malformed(void **state)
{
    const char *body = *(const char *const *)*state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLUSTER);
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_filter_handle, cache, body, strlen(body), &status);

    assert_int_equal(status, SW_HTTP_BAD_REQUEST);
    assert_contains(text_at(reply, "/text"), "not a scheduler extender's request: ");
}

static void a_pod_that_may_have_been_placed_counts_against_the_cap(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER);
    SW_AUTO_UNREF const void *placed =
        object_of(SW_KIND_POD, POD_WITH("dev", "a", "", GPUS(1) ", nodeName: big"));
    SW_AUTO_JSON struct json_object *first =
        call(sw_filter_handle, cache, ARGS("dev", "a", GPUS(1), "NodeNames: [l4, big]"));
    SW_AUTO_JSON struct json_object *second =
        call(sw_filter_handle, cache, ARGS("dev", "b", GPUS(1), "NodeNames: [l4, big]"));

    assert_string_equal(text_at(first, "/NodeNames"), "[\"l4\",\"big\"]");
    assert_string_equal(text_at(second, "/NodeNames"), "[\"big\"]");
    assert_refused_by(second, "replica-cap");

    sw_cache_put(cache, SW_KIND_POD, placed);
    SW_AUTO_JSON struct json_object *third =
        call(sw_filter_handle, cache, ARGS("dev", "b", GPUS(1), "NodeNames: [l4, big]"));
    assert_string_equal(text_at(third, "/NodeNames"), "[\"l4\",\"big\"]");
}

static void a_pod_that_is_preempting_counts_against_the_cap(void **state)
{
#define VICTIMS "NodeNameToMetaVictims: {l4: {Pods: [{UID: v}]}}"
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER);
    SW_AUTO_JSON struct json_object *first =
        call(sw_preempt_handle, cache, ARGS("dev", "a", GPUS(1), VICTIMS));
    SW_AUTO_JSON struct json_object *second =
        call(sw_preempt_handle, cache, ARGS("dev", "b", GPUS(1), VICTIMS));

    assert_contains(text_at(first, "/NodeNameToMetaVictims"), "l4");
    assert_string_equal(text_at(second, "/NodeNameToMetaVictims"), "{}");
}

int main(void)
{
    ADD_ROWS(filters, test_filter);
    ADD_ROWS(preemptions, test_preempt);
    ADD_ROWS(malformed, test_malformed);
    ADD_TEST(a_node_in_the_request_is_newer_than_the_cached_one);
    ADD_TEST(a_pod_that_may_have_been_placed_counts_against_the_cap);
    ADD_TEST(a_pod_that_is_preempting_counts_against_the_cap);
    return run_added();
}
