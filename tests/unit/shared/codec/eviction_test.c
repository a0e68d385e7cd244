#include "shared/codec/eviction.h"

#include "shared/codec/kinds.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define PLAIN "containers: [{name: a}]"
#define WITH(metadata, spec) POD_WITH("ns", "p", metadata, spec)
#define MOUNTS(mount, volume) WITH("", "containers: [{name: a, volumeMounts: [{name: v, " mount "}]}], volumes: [{name: v, " volume "}]")
#define VOLUME(volume) MOUNTS("mountPath: /v", volume)

static const struct eviction_row {
    const char *name, *pod;
    struct sw_eviction wanted;
    const char *claim;
} evictions[] = {
    {"a bare pod", WITH("", PLAIN ", restartPolicy: Never"), {.controller = SW_CONTROLLER_NONE}},
    {"a Deployment", WITH(REVISION("api", "5d4f8"), PLAIN), {.controller = SW_CONTROLLER_SERVICE}},
    {"an operator's service", WITH(OWNER("CloneSet", "a"), PLAIN), {.controller = SW_CONTROLLER_SERVICE}},
    {"an owner that is no controller", WITH("ownerReferences: [{kind: ConfigMap, name: a}]", PLAIN), {.controller = SW_CONTROLLER_NONE}},
    {"a DaemonSet", WITH(OWNER("DaemonSet", "a"), PLAIN), {.controller = SW_CONTROLLER_NODE}},
    {"a static pod", WITH("annotations: {kubernetes.io/config.mirror: a}", PLAIN), {.controller = SW_CONTROLLER_NODE}},
    {"a Job", WITH(OWNER("Job", "a"), PLAIN), {.controller = SW_CONTROLLER_BATCH}},
    {"a PyTorchJob that restarts", WITH(OWNER("PyTorchJob", "a"), PLAIN ", restartPolicy: Always"), {.controller = SW_CONTROLLER_BATCH}},
    {"a Workflow", WITH(OWNER("Workflow", "a"), PLAIN ", restartPolicy: Never"), {.controller = SW_CONTROLLER_BATCH}},
    {"a Spark executor", WITH(OWNER("Pod", "driver"), PLAIN ", restartPolicy: Never"), {.controller = SW_CONTROLLER_BATCH}},
    {"a RayCluster", WITH(OWNER("RayCluster", "a"), PLAIN), {.controller = SW_CONTROLLER_BATCH}},
    {"a RayService's worker", WITH("labels: {ray.io/serve: 'true'}, " OWNER("RayCluster", "a"), PLAIN), {.controller = SW_CONTROLLER_SERVICE}},
    {"a RayService's head", WITH("labels: {ray.io/serve: 'true', ray.io/node-type: head}, " OWNER("RayCluster", "a"), PLAIN),
     {.controller = SW_CONTROLLER_BATCH}},

    {"Karpenter's annotation", WITH("annotations: {karpenter.sh/do-not-disrupt: 'true'}", PLAIN), {.is_forbidden = true}},
    {"the autoscaler's", WITH("annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}", PLAIN), {.is_forbidden = true}},
    {"both turned off", WITH("annotations: {karpenter.sh/do-not-disrupt: 'false', cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'}", PLAIN)},

    {"a host path", VOLUME("hostPath: {path: /runs}"), {.writes_host_path = true}},
    {"a read-only host path", MOUNTS("readOnly: true", "hostPath: {path: /data}")},
    {"a host's socket", VOLUME("hostPath: {path: /var/run/agent.sock}")},
    {"a host path that is not mounted", WITH("", PLAIN ", volumes: [{name: v, hostPath: {path: /data}}]")},
    {"an emptyDir", VOLUME("emptyDir: {}"), {.has_empty_dir = true}},
    {"an emptyDir in memory", VOLUME("emptyDir: {medium: Memory}")},
    {"an ephemeral volume", VOLUME("ephemeral: {volumeClaimTemplate: {}}"), {.has_empty_dir = true}},
    {"a claim", VOLUME("persistentVolumeClaim: {claimName: data}"), .claim = "ns/data"},
    {"fields of another type", WITH("", "containers: [{name: a, ports: [80]}], volumes: {a: b}, restartPolicy: []")},

    {"a zone and an OS", WITH("", PLAIN ", nodeSelector: {kubernetes.io/os: linux}" TERMS(TERM(SW_LABEL_ZONE, "In", "a")))},
    {"a selector", WITH("", PLAIN ", nodeSelector: {pool: a}"), {.selects_nodes = true}},
    {"pod affinity", WITH("", PLAIN ", affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]}}"), {.selects_nodes = true}},
    {"anti-affinity", WITH("", PLAIN ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]}}"), {.selects_nodes = true}},
    {"a hard spread", WITH("", PLAIN ", topologySpreadConstraints: [{whenUnsatisfiable: DoNotSchedule}]"), {.selects_nodes = true}},
    {"a soft one", WITH("", PLAIN ", topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}]")},
    {"a host port", WITH("", "containers: [{name: a, ports: [{hostPort: 80}]}]"), {.selects_nodes = true}},
    {"node affinity", WITH("", PLAIN TERMS(TERM("pool", "In", "a"))), {.selects_nodes = true}},
};

#define LABELLED(labels, kind, name) WITH("labels: {" labels "}, " OWNER(kind, name), GPUS(1))
#define NOTEBOOK "containers: [{name: proxy, image: mesh}, {name: notebook, image: 'lab:2', resources: {limits: {nvidia.com/gpu: 1}}}]"

static const struct owner_row {
    const char *name, *pod;
    struct sw_workload top;
    const char *profile;
} owners[] = {
    {"a Deployment", WITH(REVISION("api", "5d4f8"), GPUS(1)), {"Deployment", "api"}},
    {"a StatefulSet is no session", LABELLED("app: notebook", "StatefulSet", "nb"), {"StatefulSet", "nb"}},
    {"KServe on Knative", LABELLED("serving.kserve.io/inferenceservice: llm, serving.knative.dev/service: llm-predictor", "ReplicaSet", "x"),
     {"InferenceService", "llm"}},
    {"Knative", LABELLED("serving.knative.dev/service: s, serving.knative.dev/configuration: s", "ReplicaSet", "x"), {"Service", "s"}},
    {"a LeaderWorkerSet", LABELLED("leaderworkerset.sigs.k8s.io/name: vllm", "StatefulSet", "vllm-0"), {"LeaderWorkerSet", "vllm"}},
    {"a common label alone", LABELLED("app.kubernetes.io/name: a", "StatefulSet", "b"), {"StatefulSet", "b"}},
    {"a RayService", LABELLED("ray.io/serve: 'true'", "RayCluster", "sd-x7k2p"), {"RayService", "sd"}},
    {"an older RayService", LABELLED("ray.io/serve: 'true'", "RayCluster", "sd-raycluster-x7k2p"), {"RayService", "sd"}},
    {"a RayCluster that serves", LABELLED("ray.io/serve: 'true'", "RayCluster", "sd"), {"RayCluster", "sd"}},
    {"Kubeflow", WITH("labels: {notebook-name: nb}, " OWNER("StatefulSet", "nb"), NOTEBOOK), {"Notebook", "nb"}, .profile = "lab:2"},
    {"JupyterHub", WITH("labels: {component: singleuser-server}", NOTEBOOK), {"Pod", "p"}, .profile = "lab:2"},
    {"a spawner's profile", WITH("labels: {app.kubernetes.io/component: singleuser-server}, annotations: {hub.jupyter.org/profile: large}", NOTEBOOK),
     {"Pod", "p"}, .profile = "large"},
};

#define REQUIRES(kind, terms) WITH("", GPUS(1) ", affinity: {" kind ": {requiredDuringSchedulingIgnoredDuringExecution: [" terms "]}}")
#define APART(key, rest) REQUIRES("podAntiAffinity", "{topologyKey: " key ", labelSelector: {matchLabels: {app: a}}, " rest "}")
#define SPREAD(when) "{topologyKey: rack, whenUnsatisfiable: " when "}"

static const struct constraint_row {
    const char *name, *pod;
    const char *namespaces; /* of its one anti-affinity term, if it has one */
    const char *key;
} constraints[] = {
    {"its own namespace", APART(SW_LABEL_HOSTNAME, ""), .namespaces = "ns"},
    {"named namespaces", APART(SW_LABEL_HOSTNAME, "namespaces: [a, b]"), .namespaces = "a b"},
    {"a namespace selector", APART(SW_LABEL_HOSTNAME, "namespaces: [a], namespaceSelector: {}"), .namespaces = ""},
    {"no selector", REQUIRES("podAntiAffinity", "{topologyKey: " SW_LABEL_HOSTNAME "}")},
    {"between zones", APART(SW_LABEL_ZONE, ""), .key = SW_LABEL_ZONE},
    {"pod affinity", REQUIRES("podAffinity", "{topologyKey: rack}, {topologyKey: rack}"), .key = "rack"},
    {"hard spreading", WITH("", GPUS(1) ", topologySpreadConstraints: [" SPREAD("DoNotSchedule") "]"), .key = "rack"},
    {"soft spreading", WITH("", GPUS(1) ", topologySpreadConstraints: [" SPREAD("ScheduleAnyway") "]")},
    {"a host port", WITH("", GPUS(1) ", initContainers: [{name: b, ports: [{hostPort: 80}]}]"), .key = SW_LABEL_HOSTNAME},
    {"a container port", WITH("", GPUS(1) ", initContainers: [{name: b, ports: [{containerPort: 80}]}]")},
};
/* clang-format on */

/* Decodes it through the field mask, as from an API server. */
static const struct sw_pod *pod_of(const char *yaml)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *whole = json_of(yaml);
    const char *text = sw_json_dump(whole);
    SW_AUTO_JSON struct json_object *tree =
        sw_json_pick(text, strlen(text), sw_kinds[SW_KIND_POD].mask, SIZE_MAX, &err);
    const struct sw_json root = sw_json_root(tree, &err);
    const struct sw_pod *pod = sw_decode(SW_KIND_POD, &root, "");

    assert_string_equal(err.message, "");
    return pod;
}

static void assert_texts(sw_texts texts, const char *wanted)
{
    SW_AUTO_BUF struct sw_buf joined = {0};

    SW_EACH (text, texts) {
        sw_buf_separate(&joined, " ");
        sw_buf_add(&joined, *text);
    }
    assert_string_equal(sw_buf_text(&joined), wanted ? wanted : "");
}

static void test_eviction(void **state)
{
    const struct eviction_row *row = *state;
    SW_AUTO_UNREF const struct sw_pod *pod = pod_of(row->pod);

    assert_int_equal(pod->eviction.controller, row->wanted.controller);
    assert_int_equal(pod->eviction.is_forbidden, row->wanted.is_forbidden);
    assert_int_equal(pod->eviction.writes_host_path, row->wanted.writes_host_path);
    assert_int_equal(pod->eviction.has_empty_dir, row->wanted.has_empty_dir);
    assert_int_equal(pod->eviction.selects_nodes, row->wanted.selects_nodes);
    assert_texts(pod->eviction.volume_claims, row->claim);
}

static void test_owner(void **state)
{
    const struct owner_row *row = *state;
    SW_AUTO_UNREF const struct sw_pod *pod = pod_of(row->pod);

    assert_string_equal(pod->gpu->top_owner.kind, row->top.kind);
    assert_string_equal(pod->gpu->top_owner.name, row->top.name);
    if (row->profile)
        assert_string_equal(pod->gpu->session_profile, row->profile);
    else
        assert_null(pod->gpu->session_profile);
}

static void test_constraint(void **state)
{
    const struct constraint_row *row = *state;
    SW_AUTO_UNREF const struct sw_pod *pod = pod_of(row->pod);

    assert_texts(pod->gpu->topology_keys, row->key);
    const sw_anti_affinities terms =
        pod->eviction.anti_affinity ? *pod->eviction.anti_affinity : (sw_anti_affinities){0};
    assert_int_equal(terms.count, row->namespaces ? 1 : 0);
    SW_EACH (term, terms) {
        assert_texts(term->namespaces, row->namespaces);
        assert_true(sw_label_selector_matches(&term->pods,
                                              &(sw_labels){&(struct sw_label){"app", "a"}, 1}));
        assert_false(sw_label_selector_matches(&term->pods, &(sw_labels){0}));
    }
}

/* clang-format off */
static const struct node_row {
    const char *name, *node;
    bool forbids_removal;
} nodes[] = {
    {"an ordinary node", NODE_WITH("n", "annotations: {karpenter.sh/do-not-disrupt: 'false'}", "", "pods: 58")},
    {"do-not-disrupt", NODE_WITH("n", "annotations: {karpenter.sh/do-not-disrupt: 'true'}", "", "pods: 58"), true},
    {"scale-down-disabled", NODE_WITH("n", "annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'}", "", "pods: 58"), true},
    {"the control plane", NODE("n", "node-role.kubernetes.io/control-plane: ''", "pods: 58"), true},
};
/* clang-format on */

static void test_node(void **state)
{
    const struct node_row *row = *state;
    SW_AUTO_UNREF const struct sw_node *node = object_of(SW_KIND_NODE, row->node);

    assert_int_equal(node->max_pods, 58);
    assert_int_equal(node->forbids_removal, row->forbids_removal);
}

static void a_pod_keeps_what_a_patch_must_repeat(void **state)
{
    SW_AUTO_UNREF const struct sw_pod *pod =
        pod_of(WITH("", "containers: [{name: a, image: vllm/vllm-openai, args: [--port, '80'], "
                        "resources: {limits: {nvidia.com/gpu: 1}}}], "
                        "tolerations: [{key: a, tolerationSeconds: 300}, {key: b}]"));

    assert_texts(pod->gpu->containers.items[0].args, "--port 80");
    assert_true(pod->gpu->tolerations.items[0].has_seconds);
    assert_int_equal(pod->gpu->tolerations.items[0].seconds, 300);
    assert_false(pod->gpu->tolerations.items[1].has_seconds);
}

int main(void)
{
    ADD_ROWS(evictions, test_eviction);
    ADD_ROWS(owners, test_owner);
    ADD_ROWS(constraints, test_constraint);
    ADD_ROWS(nodes, test_node);
    ADD_TEST(a_pod_keeps_what_a_patch_must_repeat);
    return run_added();
}
