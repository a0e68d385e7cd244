/* `check` must give what the cluster would, with all that the API server and the controllers add to
 * a manifest. */
#include "shared/report/check.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define WORKLOAD_WITH(kind, namespace, name, labels, fields, spec) \
    "---\n{kind: " kind ", metadata: {namespace: " namespace ", name: " name ", labels: {" labels "}}, " \
    "spec: {template: {spec: {" spec "}}, " fields "}}\n"
#define PROD(kind, fields, spec) WORKLOAD_WITH(kind, "prod", "a", "", fields, spec)
#define SET(name, replicas, spec) WORKLOAD_WITH("StatefulSet", "dev", name, "", "replicas: " #replicas, spec)
#define DAEMON(spec) WORKLOAD_WITH("DaemonSet", "dev", "agent", "", "", spec)
#define OWNED(kind, owner, suffix, node) \
    POD_WITH("dev", owner suffix, "ownerReferences: [{kind: " kind ", name: " owner "}]", GPUS(1) ", nodeName: " node)
#define TWO_OF(owner, node) OWNED("StatefulSet", owner, "-0", node) OWNED("StatefulSet", owner, "-1", node)
#define ON_A100 ", nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}"
#define FULL_CAP L4("l4") TWO_OF("a", "l4") TWO_OF("b", "l4")

#define RESERVED NODE_WITH("big", LABELS("big", A100_LABELS ", pool: batch"), "taints: [{key: batch, effect: NoSchedule}]", "nvidia.com/gpu: 8")
#define TOLERATION "tolerations: [{key: batch, operator: Exists}]"
#define CLASS(name, scheduling) "---\n{kind: RuntimeClass, metadata: {name: " name "}, scheduling: {" scheduling "}}\n"
#define TO_WHOLE CLASS("c", "nodeSelector: {pool: batch}, " TOLERATION)
#define OF_CLASS GPUS(1) ", runtimeClassName: c"

#define QUEUE "kueue.x-k8s.io/queue-name: q"
#define QUEUED(kind, fields, spec) WORKLOAD_WITH(kind, "prod", "a", QUEUE, fields, spec)
#define CRON_JOB(labels, job_labels) \
    "---\n{kind: CronJob, metadata: {namespace: prod, name: a, labels: {" labels "}}, spec: {suspend: false, " \
    "jobTemplate: {metadata: {labels: {" job_labels "}}, spec: {template: {spec: {" GPUS(1) "}}}}}}\n"
#define GATED GPUS(1) ", schedulingGates: [{name: kueue.x-k8s.io/admission}]"

#define GPU_TAINTED L4("l4") NODE_WITH("big", LABELS("big", A100_LABELS), "taints: [{key: nvidia.com/gpu, value: a, effect: NoSchedule}]", "nvidia.com/gpu: 8")
#define GPU_TOLERATION ", tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]"
#define TOLERATING POD_WITH("dev", "with", "", GPUS(1) GPU_TOLERATION ", nodeName: l4")
#define NOT_TOLERATING POD_WITH("dev", "without", "", GPUS(1) ", nodeName: l4")
#define SCHEDULED(name, pods) \
    "---\n{kind: CronJob, metadata: {name: " name "}, spec: {jobTemplate: {spec: {parallelism: " #pods ", template: {spec: {" GPUS(1) "}}}}}}\n"

#define RENAMED_NODE(labels) NODE("l4", labels, "a.io/sharedgpu: 4") A100("big")
#define RENAMED_TO(name) "sharingMechanisms: {renamed: {a.io/sharedgpu: " name "}}"
#define ASKS_RENAMED(namespace, count) POD(namespace, LIMITS("a.io/sharedgpu: " #count))

#define WEBHOOK(name, resource, selector) "{name: " name ", rules: [{resources: [" resource "]}], namespaceSelector: {" selector "}}"
#define WEBHOOKS(name, webhooks) "---\n{kind: ValidatingWebhookConfiguration, metadata: {name: " name "}, webhooks: [" webhooks "]}\n"
#define EXCEPT(names) "matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [" names "]}]"
#define OURS(selector) WEBHOOKS("any-release", WEBHOOK("gpu-pods.sliceward.io", "pods", selector))

#define SERVICE(namespace, annotations, spec) \
    "---\n{apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, metadata: {namespace: " namespace ", name: m, " \
    "annotations: {" annotations "}}, spec: {" spec "}}\n"
#define SERVER(key, count) key ": {resources: {limits: {nvidia.com/gpu: " #count "}}}"
#define SERVING(suffix) \
    POD_WITH("dev", "m-predictor" suffix, "labels: {serving.kserve.io/inferenceservice: m}, " \
             "ownerReferences: [{kind: ReplicaSet, name: m-predictor-5d9c7b6f4}]", GPUS(1) ", nodeName: l4")

static const struct row {
    const char *name, *cluster, *config, *manifests;
    const char *verdicts; /* of the items, in order */
    const char *says;     /* part of the text output */
} rows[] = {
    /* Exempt namespaces */
    {.name = "an exempt namespace", .cluster = L4("l4") OURS(EXCEPT("ops")), .manifests = POD("ops", GPUS(2)) POD("dev", GPUS(2)),
     .verdicts = "exempt deny", .says = "Namespace \"ops\" is exempt from sliceward's webhooks"},
    {.name = "no warning in an exempt namespace", .cluster = OURS(EXCEPT("ops")), .manifests = POD("ops", GPUS(1)), .verdicts = "allow"},
    {.name = "a selector on labels", .cluster = L4("l4") NAMESPACE("dev", "guarded: 'yes'") OURS("matchLabels: {guarded: 'yes'}"),
     .manifests = NAMESPACE("new", "guarded: 'yes'") POD("dev", GPUS(2)) POD("new", GPUS(2)) POD("ops", GPUS(2)), .verdicts = "deny deny exempt"},
    {.name = "an empty selector", .cluster = L4("l4") OURS(""), .manifests = POD("ops", GPUS(2)), .verdicts = "deny"},
    {.name = "another product's webhook", .cluster = L4("l4") WEBHOOKS("sliceward", WEBHOOK("pods.example.com", "pods", EXCEPT("ops"))),
     .manifests = POD("ops", GPUS(2)), .verdicts = "deny"},
    {.name = "a binding guard that still covers it",
     .cluster = L4("l4") OURS(EXCEPT("ops")) WEBHOOKS("guard", WEBHOOK("bindings.sliceward.io", "pods/binding", "")),
     .manifests = POD("ops", GPUS(2)), .verdicts = "deny"},
    {.name = "a webhook for workloads alone", .cluster = L4("l4") WEBHOOKS("a", WEBHOOK("workloads.sliceward.io", "jobs", EXCEPT("ops"))),
     .manifests = POD("ops", GPUS(2)), .verdicts = "deny"},
    {.name = "the input cannot exempt itself", .cluster = L4("l4"), .manifests = OURS(EXCEPT("ops")) POD("ops", GPUS(2)), .verdicts = "deny"},

    /* RuntimeClasses */
    {.name = "a class that leads to whole GPUs", .cluster = L4("l4") RESERVED TO_WHOLE,
     .manifests = PROD("Deployment", "", OF_CLASS) POD("prod", OF_CLASS), .verdicts = "allow allow"},
    {.name = "a class that leads to shared GPUs", .cluster = L4("l4") A100("big") CLASS("c", "nodeSelector: {kubernetes.io/hostname: l4}"),
     .manifests = POD("prod", OF_CLASS), .verdicts = "deny", .says = "(remove runtimeClassName c)"},
    {.name = "a class adds to the pod's own tolerations", .cluster = L4("l4") RESERVED CLASS("c", "nodeSelector: {pool: batch}"),
     .manifests = POD("prod", OF_CLASS ", " TOLERATION), .verdicts = "allow"},
    {.name = "a class later in the input", .cluster = L4("l4") RESERVED, .manifests = POD("prod", OF_CLASS) TO_WHOLE, .verdicts = "allow"},
    {.name = "a class that is not known adds nothing", .cluster = L4("l4") RESERVED, .manifests = POD("prod", OF_CLASS), .verdicts = "deny"},

    /* The toleration that is named after the resource */
    {.name = "the cluster's pods all have it", .cluster = GPU_TAINTED TOLERATING, .verdicts = "warn warn", .says = "should stay off",
     .manifests = PROD("Deployment", "", GPUS(1)) POD("prod", GPUS(1))},
    {.name = "none of them has it", .cluster = GPU_TAINTED NOT_TOLERATING, .verdicts = "deny deny", .says = "a toleration for nvidia.com/gpu",
     .manifests = PROD("Deployment", "", GPUS(1)) POD("prod", GPUS(1))},
    {.name = "some of them have it", .cluster = GPU_TAINTED TOLERATING NOT_TOLERATING, .manifests = PROD("Deployment", "", GPUS(1)),
     .verdicts = "warn", .says = "Tolerate nvidia.com/gpu:NoSchedule"},
    {.name = "no pod shows it, and the input is no evidence", .cluster = GPU_TAINTED, .manifests = POD("dev", GPUS(1)) POD("prod", GPUS(1)),
     .verdicts = "allow warn", .says = "Tolerate nvidia.com/gpu:NoSchedule"},
    {.name = "the template has it", .cluster = GPU_TAINTED, .manifests = PROD("Deployment", "", GPUS(1) GPU_TOLERATION ON_A100), .verdicts = "allow"},
    {.name = "a stored pod gets no more", .cluster = GPU_TAINTED TOLERATING, .manifests = POD_WITH("prod", "a", "uid: u", GPUS(1)), .verdicts = "deny"},

    /* A resource of the device plugin under another name */
    {.name = "renamed, on a node labelled as shared", .cluster = RENAMED_NODE(L4_LABELS), .config = RENAMED_TO("nvidia.com/gpu"),
     .manifests = ASKS_RENAMED("prod", 1) ASKS_RENAMED("dev", 2) ASKS_RENAMED("dev", 1), .verdicts = "deny deny allow", .says = "asks for 2 a.io/sharedgpu"},
    {.name = "renamed, on whole GPUs", .cluster = RENAMED_NODE(A100_LABELS), .config = RENAMED_TO("nvidia.com/gpu"),
     .manifests = ASKS_RENAMED("prod", 2), .verdicts = "allow"},
    {.name = "declared as shared", .cluster = RENAMED_NODE(""), .config = RENAMED_TO("nvidia.com/gpu.shared"),
     .manifests = ASKS_RENAMED("prod", 1), .verdicts = "deny"},
    {.name = "declared as shared, before any node has it", .cluster = "", .config = RENAMED_TO("nvidia.com/gpu.shared"),
     .manifests = ASKS_RENAMED("prod", 1), .verdicts = "deny"},
    {.name = "renamed, in a shared pool", .cluster = "", .manifests = ASKS_RENAMED("prod", 1), .verdicts = "deny",
     .config = RENAMED_TO("nvidia.com/gpu") "\npools: [{nodeLabels: {a: b}, sharing: mps, resources: {a.io/sharedgpu: 4}}]"},
    {.name = "renamed, under a cap", .cluster = RENAMED_NODE(L4_LABELS), .config = RENAMED_TO("nvidia.com/gpu") "\nreplicaCap: 0",
     .manifests = ASKS_RENAMED("dev", 1), .verdicts = "deny"},

    /* Jobs under a cap */
    {.name = "CronJobs need not run together", .cluster = L4("l4"), .config = "replicaCap: 2",
     .manifests = SCHEDULED("a", 1) SCHEDULED("b", 1) SCHEDULED("c", 1) SET("d", 1, GPUS(1)), .verdicts = "allow allow warn warn", .says = "at the same time"},
    {.name = "a running Job may end before a CronJob starts", .cluster = L4("l4") OWNED("Job", "manual", "-x", "l4"), .config = "replicaCap: 1",
     .manifests = SCHEDULED("a", 1), .verdicts = "warn"},
    {.name = "a StatefulSet does not end", .cluster = FULL_CAP, .config = "replicaCap: 4", .manifests = SCHEDULED("c", 1), .verdicts = "deny"},
    {.name = "a CronJob that is over the cap by itself", .cluster = L4("l4"), .config = "replicaCap: 2", .manifests = SCHEDULED("a", 1) SCHEDULED("b", 5),
     .verdicts = "allow deny", .says = "will wait, or be retried, until it has room. Lower spec.parallelism, or ask for"},
    {.name = "a workload's own pods are said to be left out", .cluster = L4("l4") TWO_OF("a", "l4"), .config = "replicaCap: 1",
     .manifests = SET("a", 2, GPUS(1)), .verdicts = "deny", .says = "holds 0 of its 1 shared replicas, not counting this workload's present pods"},

    /* Kueue */
    {.name = "a queued Job", .cluster = L4("l4") RESERVED, .manifests = QUEUED("Job", "suspend: true", GPUS(1)), .verdicts = "warn"},
    {.name = "a Job that Kueue will suspend", .cluster = L4("l4") RESERVED, .manifests = QUEUED("Job", "", GPUS(1)), .verdicts = "warn"},
    {.name = "a Job that Kueue has started", .cluster = L4("l4") RESERVED, .manifests = QUEUED("Job", "suspend: false", GPUS(1)), .verdicts = "deny"},
    {.name = "a suspended Job with no queue", .cluster = L4("l4") RESERVED, .manifests = PROD("Job", "suspend: true", GPUS(1)), .verdicts = "deny"},
    {.name = "a queued Job that asks for sharing", .cluster = L4("l4") RESERVED, .manifests = QUEUED("Job", "suspend: true", GPUS(1) ON_L4),
     .verdicts = "deny"},
    {.name = "a CronJob's queue is on its Job template", .cluster = L4("l4") RESERVED, .manifests = CRON_JOB("", QUEUE) CRON_JOB(QUEUE, ""),
     .verdicts = "warn deny"},
    {.name = "a queued Deployment", .cluster = RESERVED, .manifests = QUEUED("Deployment", "", GPUS(1)), .verdicts = "allow"},
    {.name = "a gated pod lacks only a toleration", .cluster = RESERVED, .manifests = POD("prod", GATED) POD("prod", GPUS(1)), .verdicts = "allow warn"},
    {.name = "a gated pod that selects no node", .cluster = RESERVED, .manifests = POD("prod", GATED ", nodeSelector: {pool: none}"),
     .verdicts = "warn", .says = "no-candidates"},
    {.name = "a pod that Kueue will gate, and one that it has released", .cluster = L4("l4") RESERVED,
     .manifests = POD_WITH("prod", "a", "labels: {" QUEUE "}", GPUS(1)) POD_WITH("prod", "b", "uid: u, labels: {" QUEUE "}", GPUS(1)),
     .verdicts = "warn deny"},
    {.name = "a gated pod at a full cap may be sent to whole GPUs", .cluster = L4("l4") RESERVED, .config = "replicaCap: 0",
     .manifests = POD("dev", GATED) POD("dev", GPUS(1)), .verdicts = "warn deny"},

    /* DaemonSets */
    {.name = "a DaemonSet over the cap", .cluster = L4("l4-1") L4("l4-2") L4("l4-3"), .config = "replicaCap: 2", .manifests = DAEMON(GPUS(1)),
     .verdicts = "deny", .says = "in each of 3 pods"},
    {.name = "a production DaemonSet with no selector", .cluster = L4("l4-1") L4("l4-2") A100("big"), .manifests = PROD("DaemonSet", "", GPUS(1)),
     .verdicts = "warn", .says = "a selector for whole GPUs, or 2 of its pods will stay Pending"},
    {.name = "a DaemonSet fills the cap", .cluster = L4("l4-1") L4("l4-2"), .config = "replicaCap: 2",
     .manifests = DAEMON(GPUS(1)) POD("dev", GPUS(1)), .verdicts = "allow deny"},
    {.name = "only the nodes that it selects", .cluster = L4("l4-1") L4("l4-2"), .config = "replicaCap: 1",
     .manifests = DAEMON(GPUS(1) ", nodeSelector: {kubernetes.io/hostname: l4-2}"), .verdicts = "allow"},
    {.name = "its pods on whole GPUs take nothing from the cap", .cluster = L4("l4") A100("big-1") A100("big-2"), .config = "replicaCap: 1",
     .manifests = DAEMON(GPUS(1)), .verdicts = "allow"},
    {.name = "a pool without nodes has no pod", .cluster = L4("l4"), .config = "{replicaCap: 1, pools: [{nodeLabels: {a: b}, sharing: mps}]}",
     .manifests = DAEMON(GPUS(1)), .verdicts = "allow"},
    {.name = "a DaemonSet's pods share a claim", .cluster = NODE("x1", "", "") NODE("x2", "", "") CLAIM("prod", "c", ""),
     .manifests = PROD("DaemonSet", "", USES_CLAIM("c")) PROD("DaemonSet", "", USES_CLAIM("c") ", nodeSelector: {kubernetes.io/hostname: x1}"),
     .verdicts = "deny allow"},

    /* Workloads that are running */
    {.name = "unchanged at a full cap", .cluster = FULL_CAP, .config = "replicaCap: 4", .manifests = SET("a", 2, GPUS(1)) SET("b", 2, GPUS(1)),
     .verdicts = "allow allow"},
    {.name = "a new workload does not take an unchanged one's place", .cluster = FULL_CAP, .config = "replicaCap: 4",
     .manifests = SET("c", 1, GPUS(1)) SET("a", 2, GPUS(1)) SET("b", 2, GPUS(1)), .verdicts = "deny allow allow"},
    {.name = "nor does one that grows", .cluster = FULL_CAP, .config = "replicaCap: 4", .manifests = SET("a", 3, GPUS(1)) SET("b", 2, GPUS(1)),
     .verdicts = "deny allow"},
    {.name = "one grows and a later one shrinks", .cluster = FULL_CAP, .config = "replicaCap: 4",
     .manifests = SET("a", 3, GPUS(1)) SET("b", 1, GPUS(1)) SET("c", 1, GPUS(1)), .verdicts = "allow allow deny"},
    {.name = "a later one moves to whole GPUs", .cluster = FULL_CAP A100("big"), .config = "replicaCap: 4",
     .manifests = SET("c", 2, GPUS(1) ON_L4) SET("a", 2, GPUS(1) ON_A100), .verdicts = "allow allow"},
    {.name = "a later one gives up its GPUs", .cluster = FULL_CAP, .config = "replicaCap: 4",
     .manifests = SET("c", 2, GPUS(1)) SET("a", 2, "containers: [{name: a}]"), .verdicts = "allow"},
    {.name = "one that runs on whole GPUs leaves the cap to the next", .cluster = L4("l4") A100("big") TWO_OF("a", "big") TWO_OF("b", "l4"),
     .config = "replicaCap: 2", .manifests = SET("a", 2, GPUS(1)) SET("b", 2, GPUS(1) ON_L4), .verdicts = "warn allow"},
    {.name = "one that may share takes what is free", .cluster = L4("l4") A100("big"), .config = "replicaCap: 2",
     .manifests = SET("a", 5, GPUS(1)) SET("b", 1, GPUS(1) ON_L4), .verdicts = "warn deny", .says = "holds 2 of its 2"},
    {.name = "a queued Job keeps its running pods", .cluster = L4("l4") OWNED("Job", "j", "-x", "l4"), .config = "replicaCap: 1",
     .manifests = WORKLOAD_WITH("Job", "dev", "j", QUEUE, "suspend: true", GPUS(1)) SET("c", 1, GPUS(1)), .verdicts = "allow deny"},
    {.name = "suspending another Job frees them", .cluster = L4("l4") OWNED("Job", "j", "-x", "l4"), .config = "replicaCap: 1",
     .manifests = SET("c", 1, GPUS(1)) WORKLOAD_WITH("Job", "dev", "j", "", "suspend: true", GPUS(1)), .verdicts = "allow allow"},

    /* KServe */
    {.name = "a model in production", .cluster = L4("l4"), .manifests = SERVICE("prod", "", "predictor: {" SERVER("model", 1) "}"),
     .verdicts = "deny", .says = "container \"kserve-container\" asks for 1"},
    {.name = "each component, under any framework's name", .cluster = L4("l4"), .verdicts = "deny allow deny",
     .manifests = SERVICE("dev", "", "predictor: {" SERVER("triton", 2) "}, transformer: {" GPUS(1) "}, explainer: {" SERVER("art", 2) "}")},
    {.name = "the component's selector", .cluster = L4("l4") A100("big"), .verdicts = "allow deny",
     .manifests = SERVICE("prod", "", "predictor: {" SERVER("model", 1) ON_A100 "}") SERVICE("prod", "", "predictor: {" SERVER("model", 1) ON_L4 "}")},
    {.name = "a container beside the model", .cluster = L4("l4"), .verdicts = "deny deny",
     .manifests = SERVICE("dev", "", "predictor: {" SERVER("model", 2) ", containers: [{name: b}]}") SERVICE("dev", "", "predictor: {model: {}, " GPUS(2) "}")},
    {.name = "the service's annotations reach the pod", .cluster = A100("big"), .verdicts = "deny",
     .manifests = SERVICE("prod", "gpu-fraction: '0.5'", "predictor: {model: {}}")},
    {.name = "the annotation that selects an accelerator", .verdicts = "deny",
     .cluster = A100("big") NODE("l4", L4_LABELS ", cloud.google.com/gke-accelerator: nvidia-l4", "nvidia.com/gpu: 4"),
     .manifests = SERVICE("prod", "serving.kserve.io/gke-accelerator: nvidia-l4", "predictor: {" SERVER("model", 1) "}")},
    {.name = "minReplicas counts against a cap", .cluster = L4("l4"), .config = "replicaCap: 2", .verdicts = "deny",
     .manifests = SERVICE("dev", "", "predictor: {minReplicas: 3, " SERVER("model", 1) "}"), .says = "Lower minReplicas"},
    {.name = "one that scales to zero needs a pod", .cluster = L4("l4"), .config = "replicaCap: 0", .verdicts = "deny",
     .manifests = SERVICE("dev", "", "predictor: {minReplicas: 0, " SERVER("model", 1) "}")},
    {.name = "an unchanged service at a full cap", .cluster = L4("l4") SERVING("-a") SERVING("-b"), .config = "replicaCap: 2", .verdicts = "allow deny",
     .manifests = SERVICE("dev", "", "predictor: {minReplicas: 2, " SERVER("model", 1) "}") SET("c", 1, GPUS(1))},
    {.name = "a service that shrinks later in the input", .cluster = L4("l4") SERVING("-a") SERVING("-b"), .config = "replicaCap: 2", .verdicts = "allow allow",
     .manifests = SET("c", 1, GPUS(1)) SERVICE("dev", "", "predictor: {" SERVER("model", 1) "}")},
    {.name = "a model with no GPU", .cluster = L4("l4"), .manifests = SERVICE("prod", "", "predictor: {sklearn: {storageUri: a}}"), .verdicts = ""},
    {.name = "a framework that we do not know", .cluster = L4("l4"), .manifests = SERVICE("prod", "", "predictor: {" SERVER("new", 1) "}"),
     .verdicts = "not-judged"},

    /* Rolling updates */
    {.name = "a rolling update shares a claim", .cluster = CLAIM("prod", "c", ""), .manifests = PROD("Deployment", "", USES_CLAIM("c")),
     .verdicts = "warn", .says = "the old pod and the new pod share claim \"c\", so the new pod will be denied"},
    {.name = "updates that stop the old pod first", .cluster = CLAIM("prod", "c", ""),
     .manifests = PROD("Deployment", "strategy: {type: Recreate}", USES_CLAIM("c"))
         PROD("Deployment", "strategy: {rollingUpdate: {maxSurge: 0}}", USES_CLAIM("c"))
         PROD("Deployment", "strategy: {rollingUpdate: {maxSurge: 0%}}", USES_CLAIM("c")), .verdicts = "allow allow allow"},
    {.name = "a StatefulSet never has both", .cluster = CLAIM("prod", "c", ""), .manifests = PROD("StatefulSet", "", USES_CLAIM("c")),
     .verdicts = "allow"},
    {.name = "a rolling update outside production", .cluster = CLAIM("dev", "c", ""),
     .manifests = WORKLOAD_WITH("Deployment", "dev", "a", "", "", USES_CLAIM("c")), .verdicts = "allow"},
    {.name = "a rolling update under a rule in audit mode", .cluster = CLAIM("prod", "c", ""), .config = "rules: {shared-in-production: audit}",
     .manifests = PROD("Deployment", "", USES_CLAIM("c")), .verdicts = "audit", .says = "share claim \"c\". Give each pod"},
    {.name = "a claim for another device", .cluster = CLAIM_WITH("ResourceClaim", "prod", "c", DEVICES("nic", "")),
     .manifests = PROD("Deployment", "", USES_CLAIM("c")), .verdicts = "allow"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf verdicts = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cluster);
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(row->manifests, strlen(row->manifests), SW_FILE_MANIFEST, &err);

    assert_string_equal(err.message, "");
    sw_check(cluster, ONE_MANIFEST(contents), "dev", NOW, &out);
    SW_EACH (problem, out.problems)
        fail_msg("%s", *problem);

    const struct sw_json result = sw_json_root(out.json, &err);
    SW_JSON_ITEMS (item, SW_JSON_AT(&result, "items")) {
        sw_buf_separate(&verdicts, " ");
        sw_buf_add(&verdicts, sw_json_text(&item, "verdict"));
    }
    assert_string_equal(sw_buf_text(&verdicts), row->verdicts);
    assert_int_equal(out.found_fault, strstr(row->verdicts, "deny") != NULL);
    if (row->says)
        assert_contains(out.text.data, row->says);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
