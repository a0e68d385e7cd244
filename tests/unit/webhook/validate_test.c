#include "webhook/webhook.h"

#include "shared/policy/rule.h"
#include "tests/support/admission.h"

#define DEPLOYMENT(replicas, spec) \
    "{metadata: {name: api}, spec: {replicas: " #replicas ", template: {spec: {" spec "}}}}"
#define JOB(fields, spec) "{metadata: {name: a}, spec: {" fields ", template: {spec: {" spec "}}}}"
#define UPDATE(kind, old, new) \
    REVIEW(kind, "prod", "operation: UPDATE, oldObject: " old ", object: " new)
#define DEBUGGED(spec, containers) NAMED_POD("p", spec ", ephemeralContainers: [" containers "]")
#define DEBUG_AGAIN(spec, old, new) \
    REVIEW("Pod", "prod", \
           "operation: UPDATE, subResource: ephemeralcontainers, oldObject: " DEBUGGED( \
               spec, old) ", object: " DEBUGGED(spec, new))
#define DEBUG(spec, container) DEBUG_AGAIN(spec, "", container)
#define PRIVILEGED(name) "{name: " name ", securityContext: {privileged: true}}"
#define BYPASSING(name) "{name: " name ", env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}"
#define RUNS_ON_L4 GPUS(1) ", nodeName: l4"
#define CLUSTER \
    L4("l4") \
    A100("big") POD_WITH("prod", "waiting", "", GPUS(1)) POD_WITH("prod", "cpu", "", GPUS(0))
#define STRICT "workloads: deny\nrules: {device-bypass: enforce}"

/* A row names the rules that it expects. Any other finding fails it, so a row that names no rule
 * and no error must be allowed with no warning. */
/* clang-format off */
static const struct row {
    const char *name, *review, *config;
    const char *denied_by, *warned_by, *audited_by;
    const char *says;  /* part of the denial, or else of the warnings */
    const char *error; /* part of the denial of a malformed review */
} rows[] = {
    {.name = "a pod without GPUs", .review = CREATE("prod", LIMITS("cpu: 1, amd.com/gpu: 2"))},
    {.name = "check's field manager admits nothing", .denied_by = "multi-replica",
     .review = REVIEW("Pod", "dev", "options: {fieldManager: sliceward-check}, object: " NAMED_POD("p", GPUS(2) ON_L4))},
    {.name = "a denied pod", .review = CREATE("dev", GPUS(2) ON_L4), .denied_by = "multi-replica"},
    {.name = "two rules at once", .review = CREATE("prod", GPUS(2) ON_L4), .denied_by = "multi-replica shared-in-production",
     .says = "SXM4-80GB\nshared-in-production: "},
    {.name = "a pod at risk", .review = CREATE("prod", GPUS(1)), .warned_by = "shared-in-production"},
    {.name = "audit mode says nothing to the user", .review = CREATE("dev", GPUS(2) ON_L4),
     .config = "rules: {multi-replica: audit}", .audited_by = "multi-replica"},
    {.name = "a pod's update", .review = UPDATE("Pod", NAMED_POD("p", GPUS(2) ON_L4), NAMED_POD("p", GPUS(2) ON_L4))},
    {.name = "a deletion", .review = REVIEW("Pod", "prod", "operation: DELETE")},

    {.name = "no object", .review = REVIEW("Pod", "dev", "operation: CREATE"), .error = "request.object: expected a Pod"},
    {.name = "containers of the wrong type", .review = CREATE("dev", "containers: {a: 1}"),
     .error = "request.object.spec.containers: expected a list"},
    {.name = "a count that is no quantity", .review = CREATE("dev", GPUS(two)),
     .error = "limits.nvidia.com/gpu: \"two\" is not a quantity"},
    {.name = "a count with a NUL", .review = CREATE("dev", LIMITS("nvidia.com/gpu: \"1\\02\"")), .error = "holds a NUL"},
    {.name = "a selector of the wrong type", .review = CREATE("prod", GPUS(1) ", nodeSelector: {a: 5}"),
     .error = "expected text, found 5"},
    {.name = "an unknown operation", .review = REVIEW("Pod", "dev", "operation: create"), .error = "did you mean \"CREATE\""},
    {.name = "two namespaces", .review = REVIEW("Pod", "prod", "object: {metadata: {namespace: dev}, spec: {" GPUS(1) "}}"),
     .error = "the request is for \"prod\""},

    {.name = "binding to a shared node", .review = BIND("prod", "waiting", "l4"), .denied_by = "shared-in-production",
     .says = "will nominate another"},
    {.name = "binding to a whole node", .review = BIND("prod", "waiting", "big")},
    {.name = "binding to an unknown node", .review = BIND("prod", "waiting", "other"), .denied_by = "shared-in-production",
     .says = "sliceward has not seen the node yet"},
    {.name = "binding a pod without GPUs", .review = BIND("prod", "cpu", "l4")},
    {.name = "binding with no target", .review = REVIEW("Binding", "prod", "object: {metadata: {name: waiting}}"),
     .error = "\"name\" is missing"},

    {.name = "a workload is warned", .review = REVIEW("Deployment", "prod", "object: " DEPLOYMENT(1, GPUS(1) ON_L4)),
     .warned_by = "shared-in-production", .says = "its pods will be denied: shared-in-production"},
    {.name = "a workload is denied if the config says so",
     .review = REVIEW("Deployment", "prod", "object: " DEPLOYMENT(1, GPUS(1) ON_L4)), .config = STRICT,
     .denied_by = "shared-in-production"},
    {.name = "a CronJob", .review = REVIEW("CronJob", "dev", "object: {spec: {jobTemplate: " DEPLOYMENT(1, GPUS(2) ON_L4) "}}"),
     .config = STRICT, .denied_by = "multi-replica"},
    {.name = "a changed template", .review = UPDATE("Deployment", DEPLOYMENT(1, GPUS(1)), DEPLOYMENT(1, GPUS(1) ON_L4)),
     .config = STRICT, .denied_by = "shared-in-production"},
    {.name = "an unchanged template", .review = UPDATE("Deployment", DEPLOYMENT(1, GPUS(1) ON_L4), DEPLOYMENT(5, GPUS(1) ON_L4)),
     .config = STRICT},
    {.name = "scaling down with a change", .review = UPDATE("Deployment", DEPLOYMENT(2, GPUS(1)), DEPLOYMENT(0, GPUS(1) ON_L4)),
     .config = STRICT, .warned_by = "shared-in-production", .says = "will be denied"},
    {.name = "more replicas than the cap", .review = REVIEW("Deployment", "dev", "object: " DEPLOYMENT(3, GPUS(1) ON_L4)),
     .config = STRICT "\nreplicaCap: 2", .warned_by = "replica-cap", .says = "in each of 3 pods"},
    {.name = "pods over the cap are said to wait", .review = REVIEW("Deployment", "dev", "object: " DEPLOYMENT(3, GPUS(1) ON_L4)),
     .config = "replicaCap: 2", .warned_by = "replica-cap", .says = "will wait, or be retried, until it has room. Lower spec.replicas"},
    {.name = "no replicas under a full cap", .review = REVIEW("Deployment", "dev", "object: " DEPLOYMENT(0, GPUS(1) ON_L4)),
     .config = "replicaCap: 0"},
    {.name = "a Job with one completion", .config = "replicaCap: 2",
     .review = REVIEW("Job", "dev", "object: " JOB("parallelism: 4, completions: 1", GPUS(1) ON_L4))},
    {.name = "a suspended Job under a full cap", .config = "replicaCap: 0",
     .review = REVIEW("Job", "dev", "object: " JOB("suspend: true", GPUS(1) ON_L4))},
    {.name = "suspending with a change", .config = STRICT, .warned_by = "shared-in-production",
     .review = UPDATE("Job", JOB("suspend: false", GPUS(1)), JOB("suspend: true", GPUS(1) ON_L4))},
    {.name = "less parallelism, but as many pods", .config = STRICT, .denied_by = "shared-in-production",
     .review = UPDATE("Job", JOB("parallelism: 4, completions: 1", GPUS(1)), JOB("parallelism: 2, completions: 1", GPUS(1) ON_L4))},
    {.name = "a negative count is no scaling down", .config = STRICT, .error = "spec.replicas: -1 is not between 0 and",
     .review = UPDATE("Deployment", DEPLOYMENT(1, GPUS(1)), DEPLOYMENT(-1, GPUS(1) ON_L4))},
    {.name = "a count of the wrong type", .review = REVIEW("Deployment", "dev", "object: " DEPLOYMENT(many, GPUS(1))),
     .error = "spec.replicas: expected a number"},

    {.name = "debugging a pod that breaks a rule", .review = DEBUG(GPUS(1) ", nodeName: l4", "{name: shell}"), .config = STRICT},
    {.name = "debugging a pod that was patched with a NUL",
     .review = DEBUG(GPUS(1) ", nodeName: l4, schedulerName: \"\\0\"", "{name: shell}"), .config = STRICT},
    {.name = "a debug container that takes GPUs",
     .review = DEBUG(GPUS(0), "{name: shell, env: [{name: NVIDIA_VISIBLE_DEVICES, value: '0'}]}"), .config = STRICT,
     .denied_by = "device-bypass", .says = "device-bypass: container \"shell\""},
    {.name = "a privileged debug container", .review = DEBUG(RUNS_ON_L4, PRIVILEGED("shell")), .warned_by = "privileged-on-shared",
     .says = "other pods use it. Debug without privileges"},
    {.name = "a second privileged container", .review = DEBUG_AGAIN(RUNS_ON_L4, PRIVILEGED("a"), PRIVILEGED("a") "," PRIVILEGED("b")),
     .config = "rules: {privileged-on-shared: enforce}", .denied_by = "privileged-on-shared", .says = "container \"b\" is privileged"},
    {.name = "a second one in a pod that has no node yet", .review = DEBUG_AGAIN(GPUS(1), PRIVILEGED("a"), PRIVILEGED("a") "," PRIVILEGED("b")),
     .warned_by = "privileged-on-shared"},
    {.name = "a second bypass, put before the first", .review = DEBUG_AGAIN(RUNS_ON_L4, BYPASSING("a"), BYPASSING("b") "," BYPASSING("a")),
     .config = STRICT, .denied_by = "device-bypass", .says = "container \"b\" sets"},
    {.name = "a plain container after such ones", .config = STRICT,
     .review = DEBUG_AGAIN(RUNS_ON_L4, PRIVILEGED("a") "," BYPASSING("b"), PRIVILEGED("a") "," BYPASSING("b") ", {name: c}")},
    {.name = "debugging a pod whose node is gone", .review = DEBUG(GPUS(1) ", nodeName: gone", "{name: shell}")},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, CLUSTER);
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, row->review);
    const char *denial = text_at(reply, "/response/status/message"),
               *warnings = text_at(reply, "/response/warnings");
    const char *code = row->error ? "400" : row->denied_by ? "403" : "";

    assert_findings(reply, "deny", row->denied_by);
    assert_findings(reply, "warn", row->warned_by);
    assert_findings(reply, "audit", row->audited_by);
    assert_string_equal(text_at(reply, "/response/uid"), "u");
    assert_string_equal(text_at(reply, "/response/allowed"), sw_is_set(code) ? "false" : "true");
    assert_string_equal(text_at(reply, "/response/status/code"), code);
    if (row->warned_by)
        assert_contains(warnings, row->warned_by);
    else
        assert_string_equal(warnings, "");
    if (row->says)
        assert_contains(row->denied_by ? denial : warnings, row->says);
    else if (row->denied_by)
        assert_contains(denial, row->denied_by);
    if (row->error)
        assert_contains(denial, row->error);
}

/* clang-format off */
#define TAINTED_L4 \
    NODE_WITH("l4", LABELS("l4", L4_LABELS), \
              "taints: [{key: reserved, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, effect: NoExecute}]", \
              "nvidia.com/gpu: 4")
#define TOLERATING(list) CREATE("dev", GPUS(2) ", tolerations: [" list "]")
#define TOLERATION(key) "{key: " key ", operator: Exists}"
#define NOT_READY TOLERATION("node.kubernetes.io/not-ready")

/* The review's field mask drops tolerations for a node's conditions, so they must decide nothing.
 * Only a pod that can reach the shared node is denied. */
static const struct toleration_row {
    const char *name, *review, *denied_by;
} toleration_rows[] = {
    {"both taints are tolerated", .review = TOLERATING(NOT_READY "," TOLERATION("reserved")), .denied_by = "multi-replica"},
    {"only the lasting taint is tolerated", .review = TOLERATING(TOLERATION("reserved")), .denied_by = "multi-replica"},
    {"only the condition is tolerated", .review = TOLERATING(NOT_READY)},
    {"a dropped toleration is not an empty one", .review = TOLERATING(NOT_READY "," TOLERATION("other"))},
};
/* clang-format on */

static void test_toleration_row(void **state)
{
    const struct toleration_row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, TAINTED_L4);

    assert_denied(cache, row->review, row->denied_by);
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
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, "");
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_validate_handle, cache, body, strlen(body), &status);

    assert_int_equal(status, SW_HTTP_BAD_REQUEST);
    assert_contains(text_at(reply, "/text"), "not an AdmissionReview: ");
}

static void where_nothing_is_enforced_an_unreadable_pod_is_left_to_the_failure_policy(void **state)
{
    static const char body[] = "{\"request\":{\"uid\":\"u\",\"object\":{\"spec\":7}}}";
    SW_AUTO_BUF struct sw_buf config = {0};

    sw_buf_add(&config, "rules:\n");
    for (size_t i = 0; i < sw_rule_count; i++)
        sw_buf_printf(&config, "  %s: audit\n", sw_rules[i]->id);

    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(config.data, "");
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_validate_handle, cache, body, strlen(body), &status);

    assert_int_equal(status, SW_HTTP_BAD_REQUEST);
    assert_contains(text_at(reply, "/text"), "sliceward cannot read this request");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(toleration_rows, test_toleration_row);
    ADD_ROWS(without_uid, test_without_uid);
    ADD_TEST(where_nothing_is_enforced_an_unreadable_pod_is_left_to_the_failure_policy);
    return run_added();
}
