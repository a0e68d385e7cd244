/* The rows go through the webhook, so that the field masks and the tying of claims are tested too.
 */
#include "shared/cache/filter_history.h"
#include "shared/model/pod_claims.h"
#include "shared/policy/claims.h"
#include "tests/support/admission.h"
#include "tests/support/dra.h"
#include "webhook/webhook.h"

/* clang-format off */
#define WHOLE DRA_NODE("whole", WHOLE_GPU("whole", 0) WHOLE_GPU("whole", 1))
#define SHARES DRA_NODE("shares", FOUR_SHARES("shares", 0) FOUR_SHARES("shares", 1))
#define MEMORY DRA_NODE("memory", BY_MEMORY("memory", 0))
#define MIXED DRA_NODE("mixed", FOUR_SHARES("mixed", 0) STATIC_MIG("mixed", 1, "slice", "1g.10gb"))
#define SERVING(spec) CLASS_WITH("serving", "", "gpu", SERVES_GPU spec)
#define TIME_SLICED ", config: [" STRATEGY("TimeSlicing") "]"
#define EITHER "{name: gpu, firstAvailable: [{name: slice, deviceClassName: mig.nvidia.com}, {name: share, deviceClassName: gpu.nvidia.com}]}"
#define TWO(fields) REQUEST("a", "gpu.nvidia.com", fields) REQUEST("b", "gpu.nvidia.com", fields)
#define CONSTRAINED(constraint) CLAIM_WITH("ResourceClaim", "dev", "c", "{devices: {requests: [" TWO("") "], constraints: [" constraint "]}}")
#define PROD(requests) CLAIM_OF("prod", "c", requests)
#define IN_PROD CREATE("prod", USES_CLAIM("c"))
#define IN_DEV CREATE("dev", USES_CLAIM("c"))
#define WAITING(namespace) POD(namespace, USES_CLAIM("c"))
#define SHARE_ID "shareID: 6c0f6f0e-5b1f-4c58-9a53-0d1c2b3a4f5e"
#define RESERVE(requests, results) \
    REVIEW("ResourceClaim", "prod", "operation: UPDATE, subResource: status, name: c, object: {metadata: {name: c}, spec: {devices: {requests: [" requests "]}}, " \
           "status: {allocation: {devices: {results: [" results "]}}, reservedFor: [{resource: pods, name: new, uid: u1}]}}")
#define RESERVING POD_WITH("prod", "new", "uid: u1", USES_CLAIM("c"))
#define VLLM(args) "containers: [{name: server, image: vllm, args: [" args "], resources: {claims: [{name: gpu}]}}], resourceClaims: [{name: gpu, resourceClaimName: c}]"
#define PRODUCTION "shared-in-production"
#define BY_CLASS "deviceclass.resource.kubernetes.io/gpu.nvidia.com: 1"
#define ASKING(spec) POD_WITH("prod", "new", "uid: u1", spec)
#define WITH_EXTENDED_CLAIM(namespace, spec) \
    "---\n{kind: Pod, metadata: {namespace: " namespace ", name: new}, spec: {" spec "}, status: {extendedResourceClaimStatus: {resourceClaimName: c}}}\n"
#define A_SHARE_OF(node) RESULT("gpu", node, "gpu-0", SHARE_ID ", consumedCapacity: {memory: 0, shares: 1}")

static const struct row {
    const char *name, *objects, *review, *config;
    const char *denied_by, *warned_by, *says;
} rows[] = {
    {"a whole GPU", WHOLE PROD(A_GPU("")), IN_PROD},
    {"a plain claim on shares", SHARES PROD(A_GPU("")), IN_PROD, .denied_by = PRODUCTION,
     .says = "the pod's claim \\\"c\\\" asks for a GPU, but every node it can run on (1 node, NVIDIA-L4) is shared between DRA claims"},
    {"outside production", SHARES CLAIM_OF("dev", "c", A_GPU("")), IN_DEV},
    {"the fix names a node with whole GPUs", SHARES WHOLE PROD(A_GPU("")), CREATE("prod", USES_CLAIM("c") ", nodeSelector: {kubernetes.io/hostname: shares}"),
     .denied_by = PRODUCTION, .says = "such as \\\"whole\\\""},
    {"either kind of node", SHARES WHOLE PROD(A_GPU("")), IN_PROD, .warned_by = PRODUCTION, .says = "on 1 of its 2 possible nodes"},
    {"and no warning once it is steered", SHARES WHOLE PROD(A_GPU("")), CREATE("prod", USES_CLAIM("c") TERMS(TERM("shared.sliceward.io/claims", "NotIn", "always")))},
    {"a device plugin's whole GPUs are no help", SHARES A100("big") PROD(A_GPU("")), IN_PROD, .denied_by = PRODUCTION},
    {"all of the shares", SHARES PROD(A_GPU("capacity: {requests: {shares: 4}}")), IN_PROD},
    {"all of the memory", MEMORY PROD(A_GPU("")), IN_PROD},
    {"part of the memory", MEMORY PROD(A_GPU(PART("4Gi"))), IN_PROD, .denied_by = PRODUCTION, .says = "Remove capacity.requests"},
    {"an amount that is rounded up to all of it", MEMORY PROD(A_GPU(PART("24152899000"))), IN_PROD},
    {"a minimum size", WHOLE PROD(A_GPU(PART("4Gi"))), IN_PROD},
    {"all of the memory where nothing limits the claims", DRA_NODE("x", UNLIMITED("x", 0)) PROD(A_GPU(PART("23034Mi"))), IN_PROD, .denied_by = PRODUCTION},
    {"a GPU that the device plugin time-slices too", L4("x") SLICE("x", WHOLE_GPU("x", 0)) PROD(A_GPU("")), IN_PROD, .denied_by = PRODUCTION},
    {"a MIG slice beside shares", MIXED PROD(A_SLICE("1g.10gb")), IN_PROD},
    {"a dynamic MIG slice", DYNAMIC_MIG_NODE("x") PROD(A_SLICE("1g.10gb")), IN_PROD},
    {"a selector that leaves only shares", SHARES DRA_NODE("x", WHOLE_A100("x", 0)) PROD(A_GPU(SELECTOR(ATTRIBUTE "productName == 'NVIDIA L4'"))), IN_PROD, .denied_by = PRODUCTION},
    {"one that may match whole GPUs too", SHARES DRA_NODE("x", WHOLE_A100("x", 0)) PROD(A_GPU(SELECTOR(ATTRIBUTE "productName.endsWith('L4')"))), IN_PROD, .warned_by = PRODUCTION},
    {"no device matches", WHOLE PROD(A_SLICE("1g.10gb")), IN_PROD, .warned_by = "no-candidates"},
    {"no slices at all", A100("big") PROD(A_GPU("")), IN_PROD},
    {"another driver's device", SHARES PROD(REQUEST("nic", "nic", "")) "---\n{kind: DeviceClass, metadata: {name: nic}, spec: {" SELECTOR("device.driver == 'dra.net'") "}}", IN_PROD},
    {"a template", SHARES CLAIM_WITH("ResourceClaimTemplate", "prod", "t", "{spec: {devices: {requests: [" A_GPU("") "]}}}"),
     CREATE("prod", "containers: [{name: a}], resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]"), .denied_by = PRODUCTION},
    {"a workload", SHARES PROD(A_GPU("")), REVIEW("Deployment", "prod", "operation: CREATE, object: {metadata: {name: a}, spec: {strategy: {type: Recreate}, template: {spec: {" USES_CLAIM("c") "}}}}"),
     .warned_by = PRODUCTION, .says = "its pods will be denied"},

    {"a slice or else a share", MIXED PROD(EITHER), IN_PROD, .warned_by = PRODUCTION, .says = "judged when the pod is bound"},
    {"where there are only shares", SHARES PROD(EITHER), IN_PROD, .denied_by = PRODUCTION},
    {"bound with the slice", MIXED ALLOCATED("prod", "c", EITHER, RESULT("gpu/slice", "mixed", "slice", "")) WAITING("prod"), BIND("prod", "new", "mixed")},
    {"bound with the share", MIXED ALLOCATED("prod", "c", EITHER, RESULT("gpu/share", "mixed", "gpu-0", SHARE_ID)) WAITING("prod"), BIND("prod", "new", "mixed"),
     .denied_by = PRODUCTION, .says = "was given a share of device \\\"gpu-0\\\""},
    {"bound before it is allocated", MIXED PROD(EITHER) WAITING("prod"), BIND("prod", "new", "mixed"), .denied_by = PRODUCTION},
    {"a share of a device that we do not see", NODE("x", "", "") ALLOCATED("prod", "c", A_GPU(""), RESULT("gpu", "x", "gpu-0", SHARE_ID)) WAITING("prod"), BIND("prod", "new", "x"), .denied_by = PRODUCTION},
    {"a whole device that we do not see", NODE("x", "", "") ALLOCATED("prod", "c", A_GPU(""), RESULT("gpu", "x", "gpu-0", "")) WAITING("prod"), BIND("prod", "new", "x")},
    {"a class that names no driver", SHARES ALLOCATED("prod", "c", REQUEST("gpu", "any", ""), RESULT("gpu", "shares", "gpu-0", SHARE_ID)) WAITING("prod"),
     BIND("prod", "new", "shares"), .denied_by = PRODUCTION},
    {"reserving the share", MIXED PROD(EITHER) RESERVING, RESERVE(EITHER, RESULT("gpu/share", "mixed", "gpu-0", SHARE_ID)), .denied_by = PRODUCTION},
    {"reserving the slice", MIXED PROD(EITHER) RESERVING, RESERVE(EITHER, RESULT("gpu/slice", "mixed", "slice", ""))},

    {"nvidia.com/gpu from whole devices", WHOLE SERVING(""), CREATE("prod", GPUS(2))},
    {"from shares", SHARES SERVING(""), CREATE("prod", GPUS(1)), .denied_by = PRODUCTION},
    {"from a time-sliced class", WHOLE SERVING(TIME_SLICED), CREATE("prod", GPUS(1)), .denied_by = PRODUCTION},
    {"under a name that the config declares", SHARES CLASS_WITH("mine", "", "gpu", "extendedResourceName: a.io/card"), CREATE("prod", LIMITS("a.io/card: 1")),
     "sharingMechanisms: {renamed: {a.io/card: nvidia.com/gpu}}", PRODUCTION},
    {"from either, once it is steered", L4("l4") A100("big") WHOLE SERVING(TIME_SLICED), CREATE("prod", GPUS(1) TERMS(TERM("shared.sliceward.io/gpu", "DoesNotExist", "")))},
    {"two shares are of two GPUs", SHARES SERVING(""), CREATE("dev", GPUS(2))},
    {"with no class, a DRA node does not offer it", WHOLE L4("l4"), CREATE("prod", GPUS(1)), .denied_by = PRODUCTION, .says = "No pool of whole GPUs"},
    {"a class as a resource", WHOLE, CREATE("prod", LIMITS("deviceclass.resource.kubernetes.io/gpu.nvidia.com: 2"))},
    {"a class of shares as a resource", SHARES, CREATE("prod", LIMITS("deviceclass.resource.kubernetes.io/gpu.nvidia.com: 1")), .denied_by = PRODUCTION},
    {"a time-sliced class as a resource", WHOLE CLASS_WITH("cheap", "", "gpu", "a: b" TIME_SLICED), CREATE("prod", LIMITS("deviceclass.resource.kubernetes.io/cheap: 1")),
     .denied_by = PRODUCTION, .says = "device class \\\"cheap\\\" has the sharing strategy TimeSlicing"},

    {"the scheduler's claim, with no slices", NODE("x", "", "") SERVING("") ASKING(GPUS(1)), RESERVE(A_GPU(""), A_SHARE_OF("x")), .denied_by = PRODUCTION},
    {"the scheduler's claim, with stale slices", WHOLE SERVING("") ASKING(GPUS(1)), RESERVE(A_GPU(""), A_SHARE_OF("whole")), .denied_by = PRODUCTION},
    {"the scheduler's claim, for a class", SHARES ASKING(LIMITS(BY_CLASS)), RESERVE(A_GPU(""), A_SHARE_OF("shares")), .denied_by = PRODUCTION},
    {"the scheduler's claim, for a name that we do not know", SHARES ASKING(LIMITS("a.io/card: 1")), RESERVE(A_GPU(""), A_SHARE_OF("shares")), .denied_by = PRODUCTION},
    {"the scheduler's claim, for all of the memory", MEMORY SERVING("") ASKING(GPUS(1)),
     RESERVE(A_GPU(""), RESULT("gpu", "memory", "gpu-0", SHARE_ID ", consumedCapacity: {memory: 23034Mi}"))},
    {"the scheduler's claim takes the place of the class", DRA_NODE("x", FOUR_SHARES("x", 0) WHOLE_GPU("x", 1)) ALLOCATED("prod", "c", A_GPU(""), RESULT("gpu", "x", "gpu-1", ""))
     WITH_EXTENDED_CLAIM("prod", LIMITS(BY_CLASS)), BIND("prod", "new", "x")},
    {"once it is deleted, the class may give whole GPUs", WHOLE WITH_EXTENDED_CLAIM("prod", LIMITS(BY_CLASS)), BIND("prod", "new", "whole")},
    {"or shares", SHARES WITH_EXTENDED_CLAIM("prod", LIMITS(BY_CLASS)), BIND("prod", "new", "shares"), .denied_by = PRODUCTION, .says = "device class"},
    {"two containers may get one GPU", SHARES ALLOCATED("dev", "c", TWO(""), RESULT("a", "shares", "gpu-0", "") RESULT("b", "shares", "gpu-0", ""))
     WITH_EXTENDED_CLAIM("dev", "containers: [{name: a, resources: {limits: {" BY_CLASS "}}}, {name: b, resources: {limits: {" BY_CLASS "}}}]"), BIND("dev", "new", "shares")},

    {"two requests", SHARES CLAIM_OF("dev", "c", TWO("")), IN_DEV, .denied_by = "multi-replica", .says = "distinctAttribute: gpu.nvidia.com/uuid"},
    {"one request for two", SHARES CLAIM_OF("dev", "c", A_GPU("count: 2")), IN_DEV},
    {"two requests for whole GPUs", WHOLE CLAIM_OF("dev", "c", TWO("")), IN_DEV},
    {"two that one GPU cannot hold", MEMORY CLAIM_OF("dev", "c", TWO(PART("12Gi"))), IN_DEV},
    {"two that it can", MEMORY CLAIM_OF("dev", "c", TWO(PART("8Gi"))), IN_DEV, .denied_by = "multi-replica"},
    {"two that are kept apart", SHARES CONSTRAINED("{distinctAttribute: gpu.nvidia.com/uuid}"), IN_DEV},
    {"a constraint on only one of them", SHARES CONSTRAINED("{requests: [a], distinctAttribute: gpu.nvidia.com/uuid}"), IN_DEV, .denied_by = "multi-replica"},
    {"a constraint on each of them", SHARES CONSTRAINED("{requests: [a], distinctAttribute: a/b}, {requests: [b], distinctAttribute: a/b}"), IN_DEV, .denied_by = "multi-replica"},
    {"a later constraint on both", SHARES CONSTRAINED("{matchAttribute: a/b}, {requests: [a, b], distinctAttribute: a/c}"), IN_DEV},
    {"two that were given two GPUs", SHARES ALLOCATED("dev", "c", TWO(""), RESULT("a", "shares", "gpu-0", "") RESULT("b", "shares", "gpu-1", "")), IN_DEV},
    {"two that were given one", SHARES ALLOCATED("dev", "c", TWO(""), RESULT("a", "shares", "gpu-0", "") RESULT("b", "shares", "gpu-0", "")), IN_DEV, .denied_by = "multi-replica"},

    {"a share counts against the cap", SHARES HOLDER("a", "shares", A_GPU(""), "gpu-0") CLAIM_OF("dev", "c", A_GPU("")), IN_DEV, "replicaCap: 1", "replica-cap"},
    {"each GPU's share counts", SHARES CLAIM_OF("dev", "c", A_GPU("count: 2")), IN_DEV, "replicaCap: 1", "replica-cap"},
    {"a claim that is not read counts when another pod is bound", SHARES POD_WITH("dev", "a", "", USES_CLAIM("unread") ", nodeName: shares")
     ALLOCATED("dev", "c", A_GPU(""), A_SHARE_OF("shares")) WAITING("dev"), BIND("dev", "new", "shares"), "replicaCap: 1", "replica-cap"},
    {"but denies no pod at creation", SHARES POD_WITH("dev", "a", "", USES_CLAIM("unread") ", nodeName: shares") CLAIM_OF("dev", "c", A_GPU("")), IN_DEV, "replicaCap: 1"},
    {"a whole GPU does not", WHOLE SHARES HOLDER("a", "whole", A_GPU(""), "gpu-0") CLAIM_OF("dev", "c", A_GPU("")), IN_DEV, "replicaCap: 1"},
    {"a privileged pod", SHARES CLAIM_OF("dev", "c", A_GPU("")),
     CREATE("dev", "containers: [{name: a, securityContext: {privileged: true}}], resourceClaims: [{name: gpu, resourceClaimName: c}]"), .warned_by = "privileged-on-shared"},
    {"admin access", SHARES PROD(A_GPU("adminAccess: true")), IN_PROD, .warned_by = "device-bypass", .says = "adminAccess"},
    {"reserved memory", SHARES CLAIM_OF("dev", "c", A_GPU("")), CREATE("dev", VLLM("")), .warned_by = "reserved-memory", .says = "to 0.25 or less"},
    {"reserved memory within the claim's part", MEMORY CLAIM_OF("dev", "c", A_GPU(PART("16Gi"))), CREATE("dev", VLLM("--gpu-memory-utilization=0.7"))},
};

#define LABEL "{\"key\":\"shared.sliceward.io/claims\",\"operator\":\"NotIn\",\"values\":"

static const struct steering_row {
    const char *name, *objects, *review, *config;
    const char *first_requirement; /* or the start of it; NULL if the pod must not be steered */
} steerings[] = {
    {"a production claim", WHOLE PROD(A_GPU("")), IN_PROD, .first_requirement = LABEL "[\"always\"]}"},
    {"one that names an amount", WHOLE PROD(A_GPU(PART("4Gi"))), IN_PROD, .first_requirement = LABEL "[\"always\",\"on-request\"]}"},
    {"one that names all of a GPU", MEMORY PROD(A_GPU(PART("23034Mi"))), IN_PROD, .first_requirement = LABEL "[\"always\"]}"},
    {"one for slices on a node that shares its other GPUs", MIXED PROD(A_SLICE("1g.10gb")), IN_PROD},
    {"two requests", WHOLE SHARES CLAIM_OF("dev", "c", TWO("")), IN_DEV, .first_requirement = LABEL "[\"always\"]}"},
    {"a claim that may share", WHOLE SHARES CLAIM_OF("dev", "c", A_GPU("")), IN_DEV},
    {"under a cap", WHOLE SHARES CLAIM_OF("dev", "c", A_GPU("")), IN_DEV, "replicaCap: 1", "{\"key\":\"dev.full.sliceward.io/"},
};
/* clang-format on */

static struct sw_cache *cache_with_classes(const char *config, const char *objects)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    return cache_of(config, sw_arena_printf(&arena, "%s%s", CLASSES, objects));
}

static void test_row(void **state)
{
    const struct row *row = *state;
    struct sw_cache *cache = cache_with_classes(row->config, row->objects);
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, row->review);

    assert_findings(reply, "deny", row->denied_by);
    assert_findings(reply, "warn", row->warned_by);
    if (row->says)
        assert_contains(sw_json_dump(reply), row->says);
    sw_cache_free(cache);
}

static void test_steering(void **state)
{
    const struct steering_row *row = *state;
    struct sw_cache *cache = cache_with_classes(row->config, row->objects);
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, row->review);
    SW_AUTO_JSON struct json_object *pod = json_of(NAMED_POD("new", USES_CLAIM("c")));

    assert_true(apply_patch(reply, pod));

    const char *first =
        text_at(pod, "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"
                     "/nodeSelectorTerms/0/matchExpressions/0");
    if (row->first_requirement)
        assert_contains(first, row->first_requirement);
    else
        assert_string_equal(first, "");
    sw_cache_free(cache);
}

static void a_refused_reservation_is_noted_for_a_nomination(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_with_classes(NULL, SHARES PROD(A_GPU("")) RESERVING);

    assert_denied(cache, RESERVE(A_GPU(""), A_SHARE_OF("shares")), PRODUCTION);

    SW_AUTO_UNREF const struct sw_cow_map *all = sw_filter_history_refused(cache->filter_history);
    const struct sw_refused_pod *refused = sw_cow_map_get(all, "prod/new");
    assert_non_null(refused);
    assert_int_equal(refused->by, SW_REFUSED_BY_BINDING_GUARD);
    assert_string_equal(refused->nodes.items[0], "shares");
}

static void claims_beyond_the_limit_count_as_unreadable(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, CLASSES WHOLE PROD(A_GPU("")));

    for (size_t count = SW_MAX_CLAIMS; count <= 2 * (size_t)SW_MAX_CLAIMS; count += SW_MAX_CLAIMS) {
        SW_AUTO_BUF struct sw_buf claims = {0}, yaml = {0};

        for (size_t i = 0; i < count; i++)
            sw_buf_printf(&claims, "{name: c%zu, resourceClaimName: c},", i);
        sw_buf_printf(&yaml,
                      POD_WITH("prod", "a", "resourceVersion: '1'",
                               "containers: [{name: a}], resourceClaims: [%s]"),
                      claims.data);

        SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, yaml.data);
        sw_cluster_tie_claims(cluster, &pod);
        assert_true(pod->gpu->claims.count <= SW_MAX_CLAIMS + 1);
        assert_int_equal(sw_claims_share(cluster, pod, true).sharing,
                         count > SW_MAX_CLAIMS ? SW_SHARING_UNKNOWN : SW_SHARING_NONE);
    }
}

static void a_new_pod_with_too_many_claims_is_denied(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_with_classes(NULL, WHOLE);
    SW_AUTO_BUF struct sw_buf claims = {0}, review = {0};

    for (size_t i = 0; i <= SW_MAX_CLAIMS; i++)
        sw_buf_printf(&claims, "{name: c%zu, resourceClaimName: c},", i);
    sw_buf_printf(&review, CREATE("dev", "containers: [{name: a}], resourceClaims: [%s]"),
                  claims.data);

    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, review.data);
    assert_string_equal(text_at(reply, "/response/allowed"), "false");
    assert_contains(text_at(reply, "/response/status/message"), "at most 128 claims");
}

int main(void)
{
    ADD_TEST(a_new_pod_with_too_many_claims_is_denied);
    ADD_TEST(claims_beyond_the_limit_count_as_unreadable);
    ADD_TEST(a_refused_reservation_is_noted_for_a_nomination);
    ADD_ROWS(rows, test_row);
    ADD_ROWS(steerings, test_steering);
    return run_added();
}
