#include "shared/cache/request_context.h"
#include "shared/os/clock.h"
#include "tests/support/fixtures.h"
#include "webhook/mutate.h"
#include "webhook/validate.h"

#define AUTO_CACHE SW_CLEANUP(sw_cache_freep)
#define REVIEW(kind, namespace, fields) \
    "{request: {uid: u, kind: {kind: " kind "}, namespace: " namespace ", " fields "}}"
#define NAMED_POD(name, spec) "{metadata: {name: " name ", uid: " name "}, spec: {" spec "}}"
#define CREATE(namespace, spec) \
    REVIEW("Pod", namespace, "operation: CREATE, object: " NAMED_POD("new", spec))
#define BIND(namespace, pod, node) \
    REVIEW("Binding", namespace, \
           "operation: CREATE, object: {metadata: {name: " pod "}, target: {name: " node "}}")
#define DEPLOYMENT(replicas, spec) \
    "{metadata: {name: api}, spec: {replicas: " #replicas ", template: {spec: {" spec "}}}}"
#define UPDATE(kind, old, new) \
    REVIEW(kind, "prod", "operation: UPDATE, oldObject: " old ", object: " new)
#define DEBUG(spec, container) \
    REVIEW( \
        "Pod", "prod", \
        "operation: UPDATE, subResource: ephemeralcontainers, oldObject: " NAMED_POD( \
            "p", spec) ", object: " NAMED_POD("p", spec ", ephemeralContainers: [" container "]"))
#define FLEET \
    L4("l4") \
    A100("big") POD_WITH("prod", "waiting", "", GPUS(1)) POD_WITH("prod", "cpu", "", GPUS(0))
#define STRICT "workloads: deny\nrules: {device-bypass: enforce}"

/* clang-format off */
static const struct row {
    const char *name, *review;
    const char *denial, *warning; /* NULL if there must be none */
    const char *config;
} rows[] = {
    {"a pod without GPUs", CREATE("prod", LIMITS("cpu: 1, amd.com/gpu: 2"))},
    {"a denied pod", CREATE("dev", GPUS(2) ON_L4), "multi-replica: "},
    {"two rules at once", CREATE("prod", GPUS(2) ON_L4), "SXM4-80GB\nshared-in-production: "},
    {"a pod at risk", CREATE("prod", GPUS(1)), NULL, "shared-in-production: "},
    {"audit mode says nothing to the user", CREATE("dev", GPUS(2) ON_L4), .config = "rules: {multi-replica: audit}"},
    {"a pod's update", UPDATE("Pod", NAMED_POD("p", GPUS(2) ON_L4), NAMED_POD("p", GPUS(2) ON_L4))},
    {"a deletion", REVIEW("Pod", "prod", "operation: DELETE")},

    {"no object", REVIEW("Pod", "dev", "operation: CREATE"), "request.object: expected a Pod"},
    {"containers of the wrong type", CREATE("dev", "containers: {a: 1}"), "request.object.spec.containers: expected a list"},
    {"a count that is no quantity", CREATE("dev", GPUS(two)), "limits.nvidia.com/gpu: \"two\" is not a quantity"},
    {"a count with a NUL", CREATE("dev", LIMITS("nvidia.com/gpu: \"1\\02\"")), "holds a NUL"},
    {"a selector of the wrong type", CREATE("prod", GPUS(1) ", nodeSelector: {a: 5}"), "expected text, found 5"},
    {"an unknown operation", REVIEW("Pod", "dev", "operation: create"), "did you mean \"CREATE\""},
    {"two namespaces", REVIEW("Pod", "prod", "object: {metadata: {namespace: dev}, spec: {" GPUS(1) "}}"), "the request is for \"prod\""},

    {"binding to a shared node", BIND("prod", "waiting", "l4"), "To get out, delete the pod"},
    {"binding to a whole node", BIND("prod", "waiting", "big")},
    {"binding to an unknown node", BIND("prod", "waiting", "other"), "nothing is known about the node yet"},
    {"binding a pod without GPUs", BIND("prod", "cpu", "l4")},
    {"binding with no target", REVIEW("Binding", "prod", "object: {metadata: {name: waiting}}"), "\"name\" is missing"},

    {"a workload is warned", REVIEW("Deployment", "prod", "object: " DEPLOYMENT(1, GPUS(1) ON_L4)), NULL, "its pods will be denied: shared-in-production"},
    {"or denied", REVIEW("Deployment", "prod", "object: " DEPLOYMENT(1, GPUS(1) ON_L4)), "shared-in-production", NULL, STRICT},
    {"a CronJob", REVIEW("CronJob", "dev", "object: {spec: {jobTemplate: " DEPLOYMENT(1, GPUS(2) ON_L4) "}}"), "multi-replica", NULL, STRICT},
    {"a changed template", UPDATE("Deployment", DEPLOYMENT(1, GPUS(1)), DEPLOYMENT(1, GPUS(1) ON_L4)), "shared-in-production", NULL, STRICT},
    {"an unchanged template", UPDATE("Deployment", DEPLOYMENT(1, GPUS(1) ON_L4), DEPLOYMENT(5, GPUS(1) ON_L4)), .config = STRICT},
    {"scaling down with a change", UPDATE("Deployment", DEPLOYMENT(2, GPUS(1)), DEPLOYMENT(0, GPUS(1) ON_L4)), NULL, "will be denied", STRICT},
    {"more replicas than the cap", REVIEW("Deployment", "dev", "object: " DEPLOYMENT(3, GPUS(1) ON_L4)), NULL, "in each of 3 pods", STRICT "\nreplicaCap: 2"},

    {"debugging a pod that breaks a rule", DEBUG(GPUS(1) ", nodeName: l4", "{name: shell}"), .config = STRICT},
    {"or one that was patched with a NUL", DEBUG(GPUS(1) ", nodeName: l4, schedulerName: \"\\0\"", "{name: shell}"), .config = STRICT},
    {"a debug container that takes GPUs", DEBUG(GPUS(0), "{name: shell, env: [{name: NVIDIA_VISIBLE_DEVICES, value: '0'}]}"), "device-bypass: container \"shell\"", NULL, STRICT},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    AUTO_CACHE struct sw_cache *cache = cache_of(row->config, FLEET);
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, row->review);

    assert_string_equal(text_at(reply, "/response/uid"), "u");
    if (row->denial)
        assert_contains(text_at(reply, "/response/status/message"), row->denial);
    else
        assert_string_equal(text_at(reply, "/response/status/message"), "");
    assert_string_equal(text_at(reply, "/response/allowed"), row->denial ? "false" : "true");
    if (row->warning)
        assert_contains(text_at(reply, "/response/warnings"), row->warning);
    else
        assert_string_equal(text_at(reply, "/response/warnings"), "");
}

static const char *const without_uid[] = {"",
                                          "[]",
                                          "null",
                                          "{\"request\":",
                                          "{\"request\":{}}",
                                          "{\"request\":{\"uid\":7}}",
                                          "{\"request\":[]}"};

static void test_without_uid(void **state)
{
    const char *body = *(const char *const *)*state;
    AUTO_CACHE struct sw_cache *cache = cache_of(NULL, "");
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_validate_handle, cache, body, strlen(body), &status);

    assert_int_equal(status, SW_HTTP_BAD_REQUEST);
    assert_contains(text_at(reply, "/text"), "not an AdmissionReview: ");
}

static bool is_allowed(struct sw_cache *cache, const char *review)
{
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, review);

    return sw_streq(text_at(reply, "/response/allowed"), "true");
}

#define CAPPED(name, more) REVIEW("Pod", "dev", "object: " NAMED_POD(name, GPUS(1)) more)

static void the_cap_counts_pods_that_the_watch_has_not_shown(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of("replicaCap: 2", L4("l4"));
    SW_AUTO_UNREF const void *first =
        object_of(SW_KIND_POD, POD_WITH("dev", "a", "uid: a", GPUS(1)));

    assert_true(is_allowed(cache, CAPPED("dry", ", dryRun: true")));
    assert_true(is_allowed(cache, CAPPED("a", "")));
    sw_cache_put(cache, SW_KIND_POD, first); /* and it is not counted twice */
    assert_true(is_allowed(cache, CAPPED("b", "")));
    assert_false(is_allowed(cache, CAPPED("c", "")));
    sw_cache_remove(cache, SW_KIND_POD, "dev/a");
    assert_true(is_allowed(cache, CAPPED("c", "")));
}

static void a_reservation_expires(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of("replicaCap: 1", L4("l4"));
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", GPUS(1)));

    assert_true(is_allowed(cache, CAPPED("a", "")));
    const struct sw_policy_input later =
        sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, sw_now() + SW_RESERVATION_SECONDS);
    assert_int_equal(sw_reservations_pending(sw_cache_reservations(cache), &later), 0);
}

static void the_guard_holds_the_cap_among_waiting_pods(void **state)
{
    AUTO_CACHE struct sw_cache *cache =
        cache_of("replicaCap: 1",
                 L4("l4") POD_WITH("dev", "a", "", GPUS(1)) POD_WITH("dev", "b", "", GPUS(1)));

    assert_true(is_allowed(cache, BIND("dev", "b", "l4")));
    assert_false(is_allowed(cache, BIND("dev", "a", "l4")));

    SW_AUTO_JSON struct json_object *again =
        call(sw_validate_handle, cache, BIND("dev", "a", "l4"));
    assert_contains(text_at(again, "/response/status/message"), "refused 2 times or more");
}

/* Stands for an API server whose objects the watch has not shown yet. */
static enum sw_fetched fetch_from(void *context, enum sw_kind kind, const char *key,
                                  int64_t timeout_ms, const void **object, struct sw_error *err)
{
    *object = context ? sw_ref(sw_cluster_get(context, kind, key)) : NULL;
    if (!context)
        sw_fail(err, "the API server is away");
    return context ? SW_FETCH_ANSWERED : SW_FETCH_FAILED;
}

static enum sw_fetched forbid(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                              const void **object, struct sw_error *err)
{
    sw_fail(err, "forbidden");
    return SW_FETCH_FORBIDDEN;
}

static void without_the_right_to_claims_no_pod_waits_for_ever(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of(
        NULL, L4("l4") NAMESPACE("prod", "") POD_WITH("prod", "p", "uid: u", USES_CLAIM("nic")));

    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, NULL});
    assert_false(is_allowed(cache, BIND("prod", "p", "l4")));
    sw_cache_set_fetcher(cache, (struct sw_fetcher){forbid, NULL});
    assert_true(is_allowed(cache, BIND("prod", "p", "l4")));
}

static void what_the_cache_lacks_is_fetched_on_a_worker(void **state)
{
    static const char body[] =
        "{\"request\":{\"uid\":\"u\",\"namespace\":\"new\",\"object\":{\"spec\":{\"containers\":"
        "[{\"resources\":{\"limits\":{\"nvidia.com/gpu\":\"1\"}}}]}}}}";
    AUTO_CACHE struct sw_cache *cache =
        cache_of(NULL, L4("l4") POD_WITH("new", "reborn", "uid: old", GPUS(0)));
    SW_AUTO_UNREF const struct sw_cluster_state *server =
        cluster_of(NULL, NAMESPACE("new", "env: prod") POD_WITH("new", "p", "", GPUS(1))
                             POD_WITH("new", "reborn", "uid: new", GPUS(1)));
    struct sw_reply reply = {0};

    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, (void *)server});
    assert_int_equal(
        sw_validate_handle(cache, &(struct sw_request){body, strlen(body), false}, &reply),
        SW_MUST_BLOCK);
    assert_false(is_allowed(cache, CREATE("new", GPUS(1))));
    assert_false(is_allowed(cache, BIND("new", "p", "l4")));
    assert_false(is_allowed(
        cache, REVIEW("Binding", "new",
                      "object: {metadata: {name: reborn, uid: new}, target: {name: l4}}")));
    assert_false(is_allowed(cache, BIND("new", "reborn", "l4")));
}

static void a_binding_with_no_uid_falls_back_on_the_cached_pod(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of(
        NULL, L4("l4") A100("big") NAMESPACE("prod", "") POD_WITH("prod", "p", "uid: u", GPUS(1)));

    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, NULL});
    assert_false(is_allowed(cache, BIND("prod", "p", "l4")));
    assert_true(is_allowed(cache, BIND("prod", "p", "big")));
}

static void a_namespace_that_cannot_be_read_may_be_production(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of(NULL, L4("l4") A100("big"));

    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, NULL});
    SW_AUTO_JSON struct json_object *reply =
        call(sw_validate_handle, cache, CREATE("new", GPUS(1) ON_L4));
    assert_contains(text_at(reply, "/response/status/message"), "could not be read");
    assert_true(is_allowed(cache, CREATE("new", GPUS(8))));
}

static void a_request_that_has_queued_for_long_is_answered_without_a_fetch(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of(NULL, L4("l4"));
    SW_AUTO_UNREF const struct sw_cluster_state *server = cluster_of(NULL, NAMESPACE("new", ""));

    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, (void *)server});
    SW_AUTO_CONTEXT struct sw_request_context prompt = sw_context_open(cache, true, -60000);
    SW_AUTO_CONTEXT struct sw_request_context late = sw_context_open(cache, true, 2000);
    assert_true(sw_context_fetch(&prompt, SW_KIND_NAMESPACE, "new"));
    assert_false(sw_context_fetch(&late, SW_KIND_NAMESPACE, "new"));
}

static void a_device_class_that_the_cache_lacks_is_fetched_or_doubted(void **state)
{
#define CLAIMING \
    L4("l4") \
    NAMESPACE("prod", "") CLAIM("prod", "c", "") POD_WITH("prod", "p", "uid: u", USES_CLAIM("c"))
    SW_AUTO_UNREF const struct sw_cluster_state *plain = cluster_of(NULL, CLAIMING);
    SW_AUTO_UNREF const struct sw_cluster_state *sharing = cluster_of(
        NULL, CLAIMING
        "---\n{kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {config: [" STRATEGY(
            "TimeSlicing") "]}}");
    AUTO_CACHE struct sw_cache *cache = cache_of(NULL, CLAIMING);

    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, (void *)plain});
    assert_true(is_allowed(cache, BIND("prod", "p", "l4")));
    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, (void *)sharing});
    assert_false(is_allowed(cache, BIND("prod", "p", "l4")));
    sw_cache_set_fetcher(cache, (struct sw_fetcher){fetch_from, NULL});
    assert_false(is_allowed(cache, BIND("prod", "p", "l4")));
}

#define STANDING \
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
    const char *name, *cache, *review;
    const char *patch; /* NULL for none */
    const char *config;
} steerings[] = {
    {"a production pod", FLEET, CREATE("prod", GPUS(1)), ONLY_TERM("matchExpressions: [" STANDING "]")},
    {"two replicas, before any shared node exists", A100("big"), CREATE("dev", GPUS(2)), ONLY_TERM("matchExpressions: [" STANDING "]")},
    {"a pod that may share", FLEET, CREATE("dev", GPUS(1))},
    {"a pod that would be denied", FLEET, CREATE("prod", GPUS(1) ON_L4)},
    {"a pod with nodeName", FLEET, CREATE("prod", GPUS(1) ", nodeName: big")},
    {"a rule that only warns", FLEET, CREATE("prod", GPUS(1)), NULL, "rules: {shared-in-production: warn}"},
    {"a pod steered already", FLEET, CREATE("prod", GPUS(1) TERMS("{matchExpressions: [" STANDING "]}"))},
    {"other affinity is kept", FLEET, CREATE("prod", GPUS(1) ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}"),
     "[{op: add, path: /spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution, value: {nodeSelectorTerms: [{matchExpressions: [" STANDING "]}]}}]"},
    {"every term but an empty one", FLEET,
     CREATE("prod", GPUS(1) TERMS("{}, {matchFields: [{key: metadata.name, operator: In, values: [big]}]}," TERM("nvidia.com/gpu.sharing-strategy", "NotIn", "mps, time-slicing"))),
     "[{op: add, path: " TERMS_PATH "/1/matchExpressions, value: [" STANDING "]}, {op: add, path: " TERMS_PATH "/2/matchExpressions/-, value: "
     "{key: cloud.google.com/gke-gpu-sharing-strategy, operator: NotIn, values: [time-sharing, mps]}}]"},
    {"a MIG profile has its own labels", "", CREATE("prod", LIMITS("nvidia.com/mig-1g.10gb: 1")),
     ONLY_TERM("matchExpressions: [{key: nvidia.com/mig-1g.10gb.sharing-strategy, operator: NotIn, values: [time-slicing, mps]},"
               "{key: cloud.google.com/gke-gpu-sharing-strategy, operator: NotIn, values: [time-sharing, mps]}]")},
    {"older labels", A100("big") NODE("old", "nvidia.com/gpu.replicas: 8", "nvidia.com/gpu: 8"), CREATE("prod", GPUS(1)),
     ONLY_TERM("matchExpressions: [" STANDING ", {key: nvidia.com/gpu.replicas, operator: NotIn, values: ['8']}]")},
    {"labels that do not tell", A100("big") NODE("liar", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"), CREATE("prod", GPUS(1)),
     ONLY_TERM("matchExpressions: [" STANDING "], matchFields: [{key: metadata.name, operator: NotIn, values: [liar]}]")},
    {"even behind a taint", A100("big") NODE_WITH("liar", "labels: {nvidia.com/gpu.count: 1}", "taints: [{key: a, effect: NoSchedule}]", "nvidia.com/gpu: 4"), CREATE("prod", GPUS(1)),
     ONLY_TERM("matchExpressions: [" STANDING "], matchFields: [{key: metadata.name, operator: NotIn, values: [liar]}]")},
    {"a full cap", FLEET, CREATE("dev", GPUS(1)), ONLY_TERM("matchExpressions: [" STANDING "]"), "replicaCap: 0"},
    {"a full cap, with nowhere else to go", "", CREATE("dev", GPUS(1)), NULL, "replicaCap: 0"},
    {"a declared pool, by a label that whole nodes lack", NODE("big", A100_LABELS ", a-team: ml", "nvidia.com/gpu: 8"), CREATE("prod", GPUS(1)),
     ONLY_TERM("matchExpressions: [" STANDING ", {key: tier, operator: NotIn, values: [cheap]}]"),
     "pools: [{nodeLabels: {a-team: ml, kubernetes.io/os: linux, tier: cheap}, sharing: time-slicing}]"},
    {"GKE's one-GPU MPS nodes stay open to several replicas", GKE("one", "mps", 4) GKE("two", "mps", 8), CREATE("dev", GPUS(2)),
     ONLY_TERM("matchExpressions: [{key: nvidia.com/gpu.sharing-strategy, operator: NotIn, values: [time-slicing, mps]},"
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
    AUTO_CACHE struct sw_cache *cache = cache_of(row->config, row->cache);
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
        sw_buf_printf(
            &nodes,
            NODE_WITH("liar-%d", "labels: {nvidia.com/gpu.count: 1}", "", "nvidia.com/gpu: 4"), i);

    AUTO_CACHE struct sw_cache *cache = cache_of(NULL, nodes.data);
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, CREATE("prod", GPUS(1)));
    SW_AUTO_JSON struct json_object *patch = patch_in(reply);
    assert_contains(sw_json_dump(patch), "liar-53");
    assert_lacks(sw_json_dump(patch), "liar-54");

    sw_buf_printf(&steered, CREATE("prod", GPUS(1) ", affinity: %s"), text_at(patch, "/0/value"));
    SW_AUTO_JSON struct json_object *second = call(sw_mutate_handle, cache, steered.data);
    assert_string_equal(text_at(second, "/response/patch"), "");
}

static void a_node_whose_labels_are_away_is_excluded_by_name(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of(NULL, FLEET);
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

    return *text_at(reply, "/response/patch") != '\0';
}

static void a_burst_is_steered_once_the_cap_is_promised(void **state)
{
    AUTO_CACHE struct sw_cache *cache = cache_of("replicaCap: 2", L4("l4") A100("big"));

    assert_false(is_steered(cache));
    assert_true(is_allowed(cache, CAPPED("a", ""))); /* its promise becomes its reservation */
    assert_false(is_steered(cache));
    assert_true(is_steered(cache));
    assert_false(is_allowed(cache, CREATE("dev", GPUS(1) ON_L4)));
}

static void where_nothing_is_enforced_an_unreadable_pod_is_left_to_the_failure_policy(void **state)
{
    static const char body[] = "{\"request\":{\"uid\":\"u\",\"object\":{\"spec\":7}}}";
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of("rules: {multi-replica: audit, shared-in-production: audit, replica-cap: audit, "
                 "privileged-on-shared: audit, device-bypass: audit}",
                 "");
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_validate_handle, cache, body, strlen(body), &status);

    assert_int_equal(status, SW_HTTP_BAD_REQUEST);
    assert_contains(text_at(reply, "/text"), "sliceward cannot read this request");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(without_uid, test_without_uid);
    ADD_ROWS(steerings, test_steering);
    ADD_TEST(the_cap_counts_pods_that_the_watch_has_not_shown);
    ADD_TEST(a_burst_is_steered_once_the_cap_is_promised);
    ADD_TEST(a_node_whose_labels_are_away_is_excluded_by_name);
    ADD_TEST(a_reservation_expires);
    ADD_TEST(the_guard_holds_the_cap_among_waiting_pods);
    ADD_TEST(what_the_cache_lacks_is_fetched_on_a_worker);
    ADD_TEST(a_binding_with_no_uid_falls_back_on_the_cached_pod);
    ADD_TEST(a_namespace_that_cannot_be_read_may_be_production);
    ADD_TEST(steering_names_a_bounded_number_of_nodes_and_only_once);
    ADD_TEST(where_nothing_is_enforced_an_unreadable_pod_is_left_to_the_failure_policy);
    ADD_TEST(a_request_that_has_queued_for_long_is_answered_without_a_fetch);
    ADD_TEST(a_device_class_that_the_cache_lacks_is_fetched_or_doubted);
    ADD_TEST(without_the_right_to_claims_no_pod_waits_for_ever);
    return run_added();
}
