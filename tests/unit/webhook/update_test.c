/* Reviews of changes to a pod's annotations, and of a claim's reservation. */
#include "webhook/webhook.h"

#include "tests/support/admission.h"

/* clang-format off */
#define VERSION(annotations, spec) "{metadata: {name: p, uid: p, annotations: {" annotations "}}, spec: {" spec "}}"
#define CHANGE(namespace, spec, old, new) \
    REVIEW("Pod", namespace, "operation: UPDATE, oldObject: " VERSION(old, spec) ", object: " VERSION(new, spec))
#define PLACED GPUS(0) ", nodeName: big"
#define HALF "gpu-fraction: '0.5'"
#define ON_GPUS(count) HALF ", gpu-fraction-num-devices: '" #count "'"
#define CDI(devices) "cdi.k8s.io/a: nvidia.com/gpu=" devices
#define NEVER "sliceward.io/shared-gpu: never"
#define PRIVILEGED "containers: [{name: server, securityContext: {privileged: true}}], nodeName: big"
#define KAI_VARIABLE "containers: [{name: a, env: [{name: NVIDIA_VISIBLE_DEVICES, valueFrom: {}}]}], schedulerName: kai-scheduler"

#define CONSUMER(name) "{resource: pods, name: " name ", uid: " name "}"
#define RESERVE(namespace, old, new) \
    REVIEW("ResourceClaim", namespace, "operation: UPDATE, subResource: status, " \
           "oldObject: {status: {reservedFor: [" old "]}}, object: {status: {reservedFor: [" new "]}}")
#define CLAIMANT(namespace, name, metadata, spec) POD_WITH(namespace, name, "uid: " name ", " metadata, spec)

#define CLUSTER \
    L4("l4") A100("big") POD_WITH("dev", "other", "", GPUS(1) ", nodeName: l4") \
    CLAIM("prod", "sliced", STRATEGY("TimeSlicing")) CLAIMANT("prod", "api", "", USES_CLAIM("sliced")) \
    CLAIM("dev", "sliced", STRATEGY("TimeSlicing")) CLAIMANT("dev", "notebook", "", USES_CLAIM("sliced")) \
    CLAIM("dev", "whole", "") CLAIMANT("dev", "owner", "annotations: {" NEVER "}", USES_CLAIM("whole") ", nodeName: big") \
    CLAIMANT("dev", "guest", "", USES_CLAIM("whole") ", nodeName: big")

/* A row names the rules that it expects. Any other finding fails it. */
static const struct row {
    const char *name, *review, *config;
    const char *denied_by, *warned_by, *audited_by;
    const char *says;
} rows[] = {
    {.name = "a fraction added to a placed pod", .review = CHANGE("prod", PLACED, "", HALF),
     .denied_by = "shared-in-production", .says = "gpu-fraction: 0.5"},
    {.name = "a fraction added to a waiting pod", .review = CHANGE("prod", GPUS(0), "", HALF), .denied_by = "shared-in-production"},
    {.name = "a whole GPU changed to a fraction", .review = CHANGE("prod", PLACED, "gpu-fraction: '1'", HALF),
     .denied_by = "shared-in-production"},
    {.name = "a fraction for one container", .review = CHANGE("prod", PLACED, "", "nvidia.com/container.server.gpu-memory.limit: 1Gi"),
     .denied_by = "shared-in-production"},
    {.name = "a renamed fraction", .review = CHANGE("prod", PLACED, "", "a.io/part: '0.5'"),
     .config = "sharingMechanisms: {renamed: {a.io/part: gpu-fraction}}", .denied_by = "shared-in-production"},
    {.name = "a fraction where a violation was only possible", .review = CHANGE("prod", GPUS(1), "", HALF),
     .denied_by = "shared-in-production"},
    {.name = "a fraction where a violation was in doubt", .review = CHANGE("prod", GPUS(1) ", nodeName: gone", "", HALF),
     .denied_by = "shared-in-production"},
    {.name = "a fraction outside production", .review = CHANGE("dev", PLACED, "", HALF)},
    {.name = "a fraction for a privileged pod", .review = CHANGE("dev", PRIVILEGED, "", HALF), .warned_by = "privileged-on-shared"},
    {.name = "a change to a fraction that broke the rule already", .review = CHANGE("prod", PLACED, HALF, "gpu-fraction: '0.25'")},
    {.name = "a note on a pod that breaks rules", .review = CHANGE("prod", GPUS(2) ON_L4, CDI("0"), CDI("0") ", a: b")},
    {.name = "a note on a pod that may break a rule", .review = CHANGE("prod", GPUS(1), "", "a: b")},
    {.name = "a note on a pod whose node is gone", .review = CHANGE("prod", GPUS(1) ", nodeName: gone", "", "a: b")},
    {.name = "a finished pod", .review = REVIEW("Pod", "prod", "operation: UPDATE, object: " VERSION(HALF, PLACED)
                                                ", oldObject: {spec: {" PLACED "}, status: {phase: Failed}}")},

    {.name = "a fraction at a full cap", .review = CHANGE("dev", PLACED, "", HALF), .config = "replicaCap: 1", .denied_by = "replica-cap"},
    {.name = "more GPUs than the cap", .review = CHANGE("dev", PLACED, HALF, ON_GPUS(8)), .config = "replicaCap: 4", .denied_by = "replica-cap"},
    {.name = "more GPUs when over the cap", .review = CHANGE("dev", PLACED, HALF, ON_GPUS(2)), .config = "replicaCap: 1",
     .denied_by = "replica-cap"},
    {.name = "as many GPUs when over the cap", .review = CHANGE("dev", PLACED, HALF, "gpu-fraction: '0.6'"), .config = "replicaCap: 1"},

    {.name = "a placed pod's fraction removed under a cap", .review = CHANGE("dev", PLACED, HALF, ""), .config = "replicaCap: 9",
     .denied_by = "replica-cap", .says = "without being counted"},
    {.name = "a placed pod's fraction made whole", .review = CHANGE("dev", PLACED, HALF, "gpu-fraction: '1'"), .config = "replicaCap: 9",
     .denied_by = "replica-cap"},
    {.name = "a placed pod's GPUs made fewer", .review = CHANGE("dev", PLACED, ON_GPUS(4), ON_GPUS(1)), .config = "replicaCap: 9",
     .denied_by = "replica-cap"},
    {.name = "a placed pod's fraction removed with no cap", .review = CHANGE("dev", PLACED, HALF, ""), .warned_by = "device-bypass"},
    {.name = "a placed pod's fraction removed before it is debugged", .review = CHANGE("dev", PLACED, HALF, ""),
     .config = "rules: {privileged-on-shared: enforce}", .denied_by = "privileged-on-shared"},
    {.name = "a placed pod's fraction removed where rules only audit", .review = CHANGE("dev", PLACED, HALF, ""),
     .config = "replicaCap: 9\nrules: {replica-cap: audit, device-bypass: audit, privileged-on-shared: audit}", .audited_by = "replica-cap"},
    {.name = "a waiting pod's fraction removed", .review = CHANGE("dev", GPUS(0), HALF, ""), .config = "replicaCap: 9"},
    {.name = "a stray fraction removed from a pod with a whole GPU", .review = CHANGE("dev", GPUS(1) ", nodeName: big", HALF, ""),
     .config = "replicaCap: 9"},
    {.name = "the fraction that excused KAI's variable removed", .review = CHANGE("dev", KAI_VARIABLE, HALF, ""), .warned_by = "device-bypass"},

    {.name = "CDI devices added", .review = CHANGE("dev", PLACED, "", CDI("0")), .config = "rules: {device-bypass: enforce}",
     .denied_by = "device-bypass"},
    {.name = "CDI devices changed", .review = CHANGE("dev", PLACED, CDI("0"), CDI("all")), .warned_by = "device-bypass"},
    {.name = "a second CDI annotation", .review = CHANGE("dev", PLACED, CDI("0"), CDI("0") ", nvidia.cdi.k8s.io/b: c"),
     .warned_by = "device-bypass", .says = "nvidia.cdi.k8s.io/b"},
    {.name = "CDI devices removed", .review = CHANGE("dev", PLACED, CDI("0"), "")},

    {.name = "protection asked for on a shared GPU", .review = CHANGE("dev", GPUS(1) ", nodeName: l4", "", NEVER),
     .denied_by = "shared-in-production"},
    {.name = "protection asked for on a whole GPU", .review = CHANGE("dev", GPUS(1) ", nodeName: big", "", NEVER)},
    {.name = "protection asked for while waiting", .review = CHANGE("dev", GPUS(1), "", NEVER), .warned_by = "shared-in-production"},
    {.name = "protection given up", .review = CHANGE("dev", GPUS(1), NEVER, "")},
    {.name = "a namespace's protection cannot be given up", .review = CHANGE("prod", PLACED, NEVER, HALF), .denied_by = "shared-in-production"},

    {.name = "a shared claim reserved in production", .review = RESERVE("prod", "", CONSUMER("api")),
     .denied_by = "shared-in-production", .says = "TimeSlicing"},
    {.name = "a shared claim reserved elsewhere", .review = RESERVE("dev", "", CONSUMER("notebook"))},
    {.name = "a claim's reservation leaves the cap to the binding", .review = RESERVE("dev", "", CONSUMER("notebook")), .config = "replicaCap: 0"},
    {.name = "a protected pod's claim reserved for another", .review = RESERVE("dev", CONSUMER("owner"), CONSUMER("owner") "," CONSUMER("guest")),
     .denied_by = "shared-in-production", .says = "that pod is annotated"},
    {.name = "a reservation that was there before", .review = RESERVE("prod", CONSUMER("api") "," CONSUMER("b"), CONSUMER("api"))},
    {.name = "a reservation for a pod that is gone", .review = RESERVE("prod", "", CONSUMER("gone"))},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, CLUSTER);
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, row->review);

    assert_findings(reply, "deny", row->denied_by);
    assert_findings(reply, "warn", row->warned_by);
    assert_findings(reply, "audit", row->audited_by);
    assert_string_equal(text_at(reply, "/response/allowed"), row->denied_by ? "false" : "true");
    if (row->says)
        assert_contains(sw_json_dump(reply), row->says);
}

static void neither_is_allowed_before_the_cache_is_synced(void **state)
{
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sw_cache_new(settings);

    for (const char *const *review =
             SW_TEXTS(CHANGE("dev", PLACED, HALF, ""), RESERVE("prod", "", CONSUMER("api")));
         *review; review++) {
        SW_AUTO_JSON struct json_object *json = json_of(*review);
        const char *body = sw_json_dump(json);
        enum sw_http_status status;

        json_object_put(call_raw(sw_validate_handle, cache, body, strlen(body), &status));
        assert_int_equal(status, SW_HTTP_UNAVAILABLE);
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(neither_is_allowed_before_the_cache_is_synced);
    return run_added();
}
