#include "extender/filter.h"
#include "tests/support/fixtures.h"

#define FLEET L4("l4") A100("big")
#define ARGS(namespace, name, spec, nodes) \
    "{Pod: {metadata: {namespace: " namespace ", name: " name "}, spec: {" spec "}}, " nodes "}"
#define NAMES "Nodes: null, NodeNames: [l4, big, unseen]"
#define WHOLE_NODE(name, labels, count) \
    "{metadata: {name: " name ", labels: {" labels \
    "}}, status: {allocatable: {nvidia.com/gpu: " #count "}}}"

static const struct row {
    const char *name;
    sw_handler *handle;
    const char *args, *pointer, *expected;
} rows[] = {
    {"production passes whole nodes", sw_filter_handle, ARGS("prod", "a", GPUS(1), NAMES),
     "/NodeNames", "[\"big\"]"},
    {"and is told why", sw_filter_handle, ARGS("prod", "a", GPUS(1), NAMES),
     "/FailedAndUnresolvableNodes/l4",
     "node(s) refused by sliceward's rule shared-in-production: this pod must not share a GPU"},
    {"two replicas", sw_filter_handle, ARGS("dev", "a", GPUS(2), NAMES), "/NodeNames", "[\"big\"]"},
    {"one replica", sw_filter_handle, ARGS("dev", "a", GPUS(1), NAMES), "/NodeNames",
     "[\"l4\",\"big\",\"unseen\"]"},
    {"no GPU", sw_filter_handle, ARGS("prod", "a", GPUS(0), NAMES), "/NodeNames",
     "[\"l4\",\"big\",\"unseen\"]"},
    {"a claim that is still missing", sw_filter_handle, ARGS("prod", "a", USES_CLAIM("c"), NAMES),
     "/NodeNames", "[]"},
    {"whole nodes are newer than the cache", sw_filter_handle,
     ARGS("prod", "a", GPUS(1),
          "Nodes: {items: [" WHOLE_NODE("big", L4_LABELS, 4) "," WHOLE_NODE("l4", A100_LABELS,
                                                                            8) "]}"),
     "/Nodes/items/0/metadata/name", "l4"},
    {"preemption by uid", sw_preempt_handle,
     ARGS("prod", "a", GPUS(1),
          "NodeNameToMetaVictims: {l4: {Pods: [{UID: x}]}, big: {Pods: [{UID: z}], "
          "NumPDBViolations: 1}}"),
     "/NodeNameToMetaVictims", "{\"big\":{\"Pods\":[{\"UID\":\"z\"}],\"NumPDBViolations\":1}}"},
    {"preemption with whole pods", sw_preempt_handle,
     ARGS("prod", "a", GPUS(1),
          "NodeNameToVictims: {l4: {Pods: [{metadata: {uid: x}}]}, big: {Pods: [{metadata: {uid: "
          "z}}]}}"),
     "/NodeNameToMetaVictims", "{\"big\":{\"Pods\":[{\"UID\":\"z\"}],\"NumPDBViolations\":0}}"},
};

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, FLEET);
    SW_AUTO_JSON struct json_object *reply = call(row->handle, cache, row->args);

    assert_string_equal(text_at(reply, row->pointer), row->expected);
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
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, FLEET);
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_filter_handle, cache, body, strlen(body), &status);

    assert_int_equal(status, SW_HTTP_BAD_REQUEST);
    assert_contains(text_at(reply, "/text"), "not a scheduler extender's request: ");
}

static void a_pod_that_may_have_been_placed_counts_against_the_cap(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", FLEET);
    SW_AUTO_UNREF const void *placed =
        object_of(SW_KIND_POD, POD_WITH("dev", "a", "", GPUS(1) ", nodeName: big"));
    SW_AUTO_JSON struct json_object *first =
        call(sw_filter_handle, cache, ARGS("dev", "a", GPUS(1), "NodeNames: [l4, big]"));
    SW_AUTO_JSON struct json_object *second =
        call(sw_filter_handle, cache, ARGS("dev", "b", GPUS(1), "NodeNames: [l4, big]"));

    assert_string_equal(text_at(first, "/NodeNames"), "[\"l4\",\"big\"]");
    assert_string_equal(text_at(second, "/NodeNames"), "[\"big\"]");

    sw_cache_put(cache, SW_KIND_POD, placed);
    SW_AUTO_JSON struct json_object *third =
        call(sw_filter_handle, cache, ARGS("dev", "b", GPUS(1), "NodeNames: [l4, big]"));
    assert_string_equal(text_at(third, "/NodeNames"), "[\"l4\",\"big\"]");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(malformed, test_malformed);
    ADD_TEST(a_pod_that_may_have_been_placed_counts_against_the_cap);
    return run_added();
}
