#include "shared/policy/verdict.h"

#include "tests/support/fixtures.h"

#define CLEAN SW_OUTCOME_CLEAN
#define WARN SW_OUTCOME_WARNED
#define DENY SW_OUTCOME_DENIED

#define MIXED_FLEET L4("l4-1") L4("l4-2") L4("l4-3") A100("big")
#define TAINTED(name, labels, count, taint) \
    NODE_WITH(name, LABELS(name, labels), "taints: [" taint "]", "nvidia.com/gpu: " #count)
#define TEAM_TAINT "{key: team, value: ml, effect: NoSchedule}"
#define MIG_NODE(replicas, count) \
    NODE("mig", \
         A100_LABELS \
         ", nvidia.com/mig-1g.10gb.count: 7, nvidia.com/mig-1g.10gb.replicas: " #replicas, \
         "nvidia.com/mig-1g.10gb: " #count)
#define NEW_NODE \
    NODE_WITH("new", "creationTimestamp: '2027-01-15T07:59:00Z'", "", "nvidia.com/gpu: 4")
#define AUTOSCALED_L4 \
    NODE("l4", L4_LABELS ", karpenter.sh/nodepool: a, topology.kubernetes.io/zone: z", \
         "nvidia.com/gpu: 4")
#define EMPTY_POOL(sharing) \
    "pools: [{name: spare, nodeLabels: {pool: spare}, sharing: " sharing "}]"
#define RUNNING(name, node, spec) POD_WITH("dev", name, "", spec ", nodeName: " node)
#define SERVER(fields) "containers: [{name: server, " fields "}]"
#define VISIBLE(value) "env: [{name: NVIDIA_VISIBLE_DEVICES, " value "}]"
#define PRIVILEGED \
    SERVER("securityContext: {privileged: true}, resources: {limits: {nvidia.com/gpu: 1}}")
#define ANNOTATED(namespace, annotation, spec) \
    POD_WITH(namespace, "new", "annotations: {" annotation "}", spec)
#define EXEMPT(more) \
    "exemptions: [{namespace: 'pro*', rule: shared-in-production, reason: moving" more "}]"

/* clang-format off */
static const struct row {
    const char *name, *cache, *pod;
    enum sw_outcome outcome;
    const char *says, *config;
} rows[] = {
    /* multi-replica */
    {"two replicas, with the whole message", MIXED_FLEET, POD("dev", GPUS(2) ON_L4), DENY,
     "multi-replica: container \"server\" asks for 2 nvidia.com/gpu, but every node it can run on (3 nodes, NVIDIA-L4) is "
     "time-sliced, so it may get two turns on one card, not two cards. Ask for 1, or select whole GPUs, e.g. nodeSelector "
     "nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB"},
    {"one replica", MIXED_FLEET, POD("dev", GPUS(1) ON_L4), CLEAN},
    {"two whole cards", A100("big"), POD("dev", GPUS(2)), CLEAN},
    {"two of either kind", MIXED_FLEET, POD("dev", GPUS(2)), WARN, "stay off 3 of its 4 possible nodes"},
    {"an init container", L4("a"), POD("dev", GPUS(1) ", initContainers: [{name: warm, resources: {limits: {nvidia.com/gpu: 2}}}]"),
     DENY, "init container \"warm\""},
    {"a sidecar", L4("a"), POD("dev", GPUS(0) ", initContainers: [{name: side, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 2}}}]"),
     DENY, "sidecar container \"side\""},
    {"a request with no limit", L4("a"), POD("dev", SERVER("resources: {requests: {nvidia.com/gpu: 2}}")), DENY},
    {"a huge count", L4("a"), POD("dev", GPUS(1e30)), DENY, "or more nvidia.com/gpu"},
    {"two containers with one each", L4("a"),
     POD("dev", "containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}}, {name: b, resources: {limits: {nvidia.com/gpu: 1}}}]"), CLEAN},
    {"several plain MIG slices", MIG_NODE(1, 7), POD("prod", LIMITS("nvidia.com/mig-1g.10gb: 3")), CLEAN},
    {"several time-sliced MIG slices", MIG_NODE(2, 14), POD("dev", LIMITS("nvidia.com/mig-1g.10gb: 3")), DENY, "several turns on one slice"},
    {"MPS", NODE("a", GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4"), POD("dev", GPUS(2)), DENY, "is shared by MPS"},
    {"GKE's MPS on one GPU", GKE("a", "mps", 4), POD("dev", GPUS(2)), CLEAN},
    {"GKE's MPS on two GPUs", GKE("a", "mps", 8), POD("dev", GPUS(2)), DENY},
    {"GKE's time-sharing on one GPU", GKE("a", "time-sharing", 4), POD("dev", GPUS(2)), DENY},
    {"two cards under HAMi", HAMI("a"), POD("prod", GPUS(2)), CLEAN},
    {"parts of two cards under HAMi", HAMI("a"), POD("dev", LIMITS("nvidia.com/gpu: 2, nvidia.com/gpumem: 3000")), CLEAN},

    /* The fix names something that exists. */
    {"the fix includes a taint", L4("a") TAINTED("big", A100_LABELS, 8, TEAM_TAINT), POD("dev", GPUS(2)), DENY,
     "NVIDIA-A100-SXM4-80GB and a toleration for team=ml:NoSchedule"},
    {"the fix changes the resource", A100("big"), POD("dev", LIMITS("nvidia.com/gpu.shared: 2")), DENY, "ask for nvidia.com/gpu with nodeSelector"},
    {"the fix uses a label that shared nodes lack",
     GKE("a", "time-sharing", 4) NODE("b", "cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-nodepool: whole", "nvidia.com/gpu: 1"),
     POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: a}"), DENY, "nodeSelector cloud.google.com/gke-nodepool: whole"},
    {"the fix may be a MIG slice", L4("a") MIG_NODE(1, 7), POD("prod", GPUS(1)), DENY, "Select isolated MIG slices"},
    {"there is no fix to name", L4("a"), POD("prod", GPUS(1)), DENY, "No pool of whole GPUs"},

    /* shared-in-production */
    {"production", MIXED_FLEET, POD("prod", GPUS(1) ON_L4), DENY, "shared-in-production: container \"server\""},
    {"production on whole cards", A100("big"), POD("prod", GPUS(1)), CLEAN},
    {"production on GKE's MPS", GKE("a", "mps", 4), POD("prod", GPUS(1)), DENY},
    {"the annotation", L4("a"), ANNOTATED("dev", "sliceward.io/shared-gpu: never", GPUS(1)), DENY, "annotated sliceward.io/shared-gpu: never"},
    {"no annotation lifts the protection", L4("a"), ANNOTATED("prod", "sliceward.io/shared-gpu: allowed", GPUS(1)), DENY},
    {"HAMi memory", HAMI("a"), POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 3000")), DENY, "asks HAMi for part of a card"},
    {"HAMi cores", HAMI("a"), POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpucores: 30")), DENY},
    {"all of a card's memory", HAMI("a"), POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 23034")), CLEAN},
    {"a hundred per cent", HAMI("a"), POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 100, nvidia.com/gpucores: 100")), CLEAN},
    {"KAI's fraction", A100("a"), ANNOTATED("prod", "gpu-fraction: '0.5'", SERVER("")), DENY, "asks KAI"},
    {"KAI's memory", A100("a"), ANNOTATED("prod", "gpu-memory: '2000'", SERVER("")), DENY},
    {"KAI's whole card", A100("a"), ANNOTATED("prod", "gpu-fraction: '1.0'", SERVER("")), CLEAN},
    {"a fraction that cannot be read", A100("a"), ANNOTATED("prod", "gpu-fraction: half", SERVER("")), DENY},
    {"Volcano", "", POD("prod", LIMITS("volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 3000")), DENY, "asks Volcano"},
    {"Volcano's whole cards", NODE("a", "", "volcano.sh/vgpu-number: 20"), POD("prod", LIMITS("volcano.sh/vgpu-number: 2")), CLEAN},
    {"Aliyun", NODE("a", "", "aliyun.com/gpu-mem: 22"), POD("prod", LIMITS("aliyun.com/gpu-mem: 3")), DENY, "asks Aliyun"},
    {"a note that is no fraction", A100("a"), ANNOTATED("prod", "gpu-memory: 40GB", GPUS(1)), CLEAN},
    {"all of a card that HAMi does not divide", HAMI("a") NODE("b", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 1"),
     POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 20000")), DENY},
    {"all of a card under Volcano", NODE_WITH("a", "annotations: {volcano.sh/node-vgpu-register: 'GPU-0,10,15360,NVIDIA-Tesla T4,true:'}", "", "volcano.sh/vgpu-number: 10"),
     POD("prod", LIMITS("volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 15360")), CLEAN},
    {"a fraction outside production", A100("a"), ANNOTATED("dev", "gpu-fraction: '0.5'", SERVER("")), CLEAN},

    /* Claims */
    {"a claim with a strategy", CLAIM("prod", "c", STRATEGY("MPS")), POD("prod", USES_CLAIM("c")), DENY, "claim \"c\" has the sharing strategy MPS"},
    {"a claim of its own", CLAIM("prod", "c", ""), POD("prod", USES_CLAIM("c")), CLEAN},
    {"a template with a strategy", CLAIM_WITH("ResourceClaimTemplate", "prod", "t", "{spec: " DEVICES("gpu.nvidia.com", STRATEGY("TimeSlicing")) "}"),
     POD("prod", SERVER("") ", resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]"), DENY, "template \"t\""},
    {"a class with a strategy", CLAIM_WITH("ResourceClaim", "prod", "c", DEVICES("cheap", "")) CLAIM_WITH("DeviceClass", "''", "cheap", "{config: [" STRATEGY("TimeSlicing") "]}"),
     POD("prod", USES_CLAIM("c")), DENY},
    {"a claim that another pod names", CLAIM("prod", "c", "") POD_WITH("prod", "first", "", USES_CLAIM("c")), POD("prod", USES_CLAIM("c")), DENY, "also named by pod \"first\""},
    {"joining a pod that must not share", CLAIM("dev", "c", "") POD_WITH("dev", "first", "annotations: {sliceward.io/shared-gpu: never}", USES_CLAIM("c")),
     POD("dev", USES_CLAIM("c")), DENY, "that pod is annotated"},
    {"joining it behind another claim", CLAIM("dev", "a", STRATEGY("MPS")) CLAIM("dev", "c", "") POD_WITH("dev", "first", "annotations: {sliceward.io/shared-gpu: never}", USES_CLAIM("c")),
     POD("dev", SERVER("") ", resourceClaims: [{name: a, resourceClaimName: a}, {name: c, resourceClaimName: c}]"), DENY},
    {"a shared claim for no GPU", CLAIM_WITH("ResourceClaim", "prod", "c", DEVICES("nic", "")) POD_WITH("prod", "first", "", USES_CLAIM("c")), POD("prod", USES_CLAIM("c")), CLEAN},
    {"a claim that does not exist yet", "", POD("prod", USES_CLAIM("c")), WARN, "judged when the pod is bound"},

    /* Candidates */
    {"nodeName", MIXED_FLEET, POD("prod", GPUS(1) ", nodeName: l4-2"), DENY, "node \"l4-2\" (NVIDIA-L4) is time-sliced"},
    {"nodeName before the device plugin has started", GKE("a", "time-sharing", 0), POD("prod", GPUS(1) ", nodeName: a"), DENY},
    {"nodeName ignores taints", TAINTED("a", L4_LABELS, 4, TEAM_TAINT), POD("prod", GPUS(1) ", nodeName: a"), DENY},
    {"one node of a pool by label", MIXED_FLEET, POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: l4-3}"), DENY, "(1 node, NVIDIA-L4)"},
    {"one node of a pool by field", MIXED_FLEET, POD("prod", GPUS(1) TERMS("{matchFields: [{key: metadata.name, operator: In, values: [l4-2]}]}")), DENY},
    {"either of two terms", MIXED_FLEET, POD("prod", GPUS(1) TERMS(TERM("nvidia.com/gpu.replicas", "Gt", "'1'") "," TERM("nvidia.com/gpu.count", "In", "'8'"))), WARN},
    {"affinity that avoids sharing", MIXED_FLEET, POD("prod", GPUS(1) TERMS(TERM("nvidia.com/gpu.sharing-strategy", "NotIn", "time-slicing"))), CLEAN},
    {"a taint keeps it off shared nodes", TAINTED("a", L4_LABELS, 4, TEAM_TAINT) A100("big"), POD("prod", GPUS(1)), CLEAN},
    {"a toleration lets it onto whole ones", L4("a") TAINTED("big", A100_LABELS, 8, TEAM_TAINT), POD("prod", GPUS(1) ", tolerations: [{key: team, value: ml}]"), WARN},
    {"health taints play no part", L4("a") TAINTED("big", A100_LABELS, 8, "{key: node.kubernetes.io/not-ready, effect: NoExecute}"), POD("prod", GPUS(1)), WARN},
    {"shared nodes too small", MIXED_FLEET, POD("prod", GPUS(8)), CLEAN},
    {"whole nodes too small", L4("a") NODE("b", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 1"), POD("dev", GPUS(2)), DENY},
    {"whole nodes with too little CPU", L4("a") NODE("b", A100_LABELS, "cpu: 4, nvidia.com/gpu: 8"), POD("prod", LIMITS("cpu: 8, nvidia.com/gpu: 1")), DENY},
    {"all nodes too small", L4("a"), POD("dev", GPUS(8)), DENY},
    {"no candidates", MIXED_FLEET, POD("prod", GPUS(2) ", nodeSelector: {pool: other}"), WARN, "no-candidates: "},
    {"no candidates, and a shared resource", "", POD("prod", LIMITS("nvidia.com/gpu.shared: 1")), DENY, "which is a replica of a shared GPU"},
    {"no candidates, and a selector for sharing", "", POD("dev", GPUS(2) ON_L4), DENY, "every node it selects is time-sliced"},
    {"no candidates, and affinity for sharing", "", POD("dev", GPUS(2) TERMS(TERM("nvidia.com/gpu.replicas", "Gt", "'1'"))), DENY},
    {"no candidates, and affinity that leaves it open", "", POD("dev", GPUS(2) TERMS(TERM("nvidia.com/gpu.sharing-strategy", "In", "none, mps"))), WARN},
    {"a node whose labels are late", NEW_NODE, POD("prod", GPUS(1)), WARN, "not labelled yet"},
    {"such a node may yet be whole", NEW_NODE L4("a"), POD("prod", GPUS(1)), WARN},
    {"a gated pod", L4("a"), POD("prod", GPUS(1) ", schedulingGates: [{name: queue}]"), WARN, "needs a GPU of its own"},
    {"a gated pod that asks for sharing", L4("a"), POD("prod", GPUS(1) ON_L4 ", schedulingGates: [{name: queue}]"), DENY},
    {"an autoscaled fleet", AUTOSCALED_L4, POD("prod", GPUS(1) ", nodeSelector: {topology.kubernetes.io/zone: z}"), WARN},
    {"an autoscaled fleet, and a chosen pool", AUTOSCALED_L4, POD("prod", GPUS(1) ", nodeSelector: {karpenter.sh/nodepool: a}"), DENY},
    {"an autoscaled fleet with declared pools", AUTOSCALED_L4, POD("prod", GPUS(1)), DENY, "", EMPTY_POOL("mps")},
    {"a fleet said to be autoscaled", L4("a"), POD("prod", GPUS(1)), WARN, "", "autoscaled: true"},
    {"a shared pool scaled to zero", A100("big"), POD("prod", GPUS(1) ", nodeSelector: {pool: spare, disk: ssd}"), DENY, "(pool spare)", EMPTY_POOL("time-slicing")},
    {"a pod that avoids such a pool", "", POD("prod", GPUS(1) ", nodeSelector: {nvidia.com/gpu.replicas: '1'}"), WARN, "no-candidates", EMPTY_POOL("mps")},
    {"a pool whose one node is smaller than it can have", L4("a") NODE("b", GFD("Tesla-T4", 1, 1, "none") ", pool: p", "nvidia.com/gpu: 1"), POD("dev", GPUS(2)), WARN, "",
     "pools: [{nodeLabels: {pool: p}, resources: {nvidia.com/gpu: 8}}]"},
    {"any number is no sign of sharing", "", POD("prod", GPUS(1)), CLEAN, "", "pools: [{nodeLabels: {karpenter.k8s.aws/instance-gpu-count: 8}}]"},
    {"a pool shares only the resources that it names", MIG_NODE(1, 7), POD("prod", LIMITS("nvidia.com/mig-1g.10gb: 1")), CLEAN, "",
     "pools: [{nodeLabels: {nvidia.com/gpu.count: 8}, sharing: mps, resources: {nvidia.com/gpu: 28}}]"},
    {"GKE's MPS scaled to zero", "", POD("dev", GPUS(2)), CLEAN, "", "pools: [{nodeLabels: {cloud.google.com/gke-gpu-sharing-strategy: mps}, sharing: mps}]"},
    {"a whole pool scaled to zero", L4("a"), POD("prod", GPUS(1)), WARN, "", EMPTY_POOL("none")},
    {"which is no way out for a pod that asks for sharing", L4("a"), POD("prod", GPUS(1) ON_L4), DENY, "nodeSelector pool: spare", EMPTY_POOL("none")},

    /* replica-cap */
    {"no cap unless set", L4("a") RUNNING("one", "a", GPUS(1)), POD("dev", GPUS(1)), CLEAN},
    {"up to the cap", L4("a") RUNNING("one", "a", GPUS(1)), POD("dev", GPUS(1)), CLEAN, "", "replicaCap: 2"},
    {"over the cap", L4("a") RUNNING("one", "a", GPUS(1)), POD("dev", GPUS(1)), DENY, "already holds 1 of its 1", "replicaCap: 1"},
    {"a gate softens nothing once the node is named", L4("a"), POD("prod", GPUS(1) ", nodeName: a, schedulingGates: [{name: queue}]"), DENY, "shared-in-production"},
    {"a gate does not get past it", L4("a"), POD("dev", GPUS(1) ", schedulingGates: [{name: queue}]"), DENY, "", "replicaCap: 0"},
    {"a pod cannot understate its cards", HAMI("a"), ANNOTATED("dev", "gpu-fraction-num-devices: '1'", LIMITS("nvidia.com/gpu: 2, nvidia.com/gpucores: 10")), DENY, "", "replicaCap: 1"},
    {"a waiting pod counts", L4("a") POD_WITH("dev", "one", "", GPUS(1)), POD("dev", GPUS(1)), DENY, "replica-cap", "replicaCap: 1"},
    {"a fraction counts", L4("a") POD_WITH("dev", "one", "annotations: {gpu-fraction: '0.1'}", SERVER("")), POD("dev", GPUS(1)), DENY, "", "replicaCap: 1"},
    {"a claim and a replica add up", L4("a") CLAIM("dev", "c", STRATEGY("TimeSlicing")), POD("dev", GPUS(1) ", resourceClaims: [{name: gpu, resourceClaimName: c}]"), DENY, "replica-cap", "replicaCap: 1"},
    {"in a neighbour too", L4("a") CLAIM("dev", "c", STRATEGY("MPS")) RUNNING("one", "a", GPUS(1) ", resourceClaims: [{name: gpu, resourceClaimName: c}]"), POD("dev", GPUS(1)), DENY, "holds 2 of its 2", "replicaCap: 2"},
    {"but not a claim that is missing", L4("a"), POD("dev", GPUS(1) ", resourceClaims: [{name: gpu, resourceClaimName: c}]"), CLEAN, "", "replicaCap: 1"},
    {"an init container's fraction is not added", HAMI("a"), POD("dev", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpucores: 50") ", initContainers: [{resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpucores: 50}}}]"), CLEAN, "", "replicaCap: 1"},
    {"nearly a whole card counts", A100("a"), ANNOTATED("dev", "gpu-fraction: '0.9999'", SERVER("")), DENY, "", "replicaCap: 0"},
    {"a blank fraction does not", A100("a"), ANNOTATED("dev", "gpu-fraction: ''", GPUS(1)), CLEAN, "", "replicaCap: 0"},
    {"an exemption from 1970 has expired", L4("a"), POD("dev", GPUS(1)), DENY, "", "{replicaCap: 0, exemptions: [{namespace: dev, rule: replica-cap, reason: a, expires: 1970-01-01}]}"},
    {"whole cards do not", MIXED_FLEET RUNNING("one", "big", GPUS(4)), POD("dev", GPUS(1) ON_L4), CLEAN, "", "replicaCap: 1"},
    {"other namespaces do not", L4("a") RUNNING("one", "a", GPUS(1)), POD("test", GPUS(1)), CLEAN, "", "replicaCap: 1"},
    {"a finished pod does not", L4("a") "---\n{kind: Pod, metadata: {namespace: dev, name: one}, spec: {" GPUS(1) "}, status: {phase: Failed}}",
     POD("dev", GPUS(1)), CLEAN, "", "replicaCap: 1"},

    /* privileged-on-shared and device-bypass */
    {"privileged", L4("a"), POD("dev", PRIVILEGED), WARN, "privileged-on-shared: "},
    {"privileged on a whole card", A100("a"), POD("dev", PRIVILEGED), CLEAN},
    {"the variable", "", POD("dev", SERVER(VISIBLE("value: all"))), WARN, "device-bypass: container \"server\" sets NVIDIA_VISIBLE_DEVICES to all"},
    {"the variable from a ConfigMap", "", POD("dev", SERVER(VISIBLE("valueFrom: {configMapKeyRef: {name: a}}"))), WARN},
    {"the variable as KAI sets it", "", ANNOTATED("dev", "gpu-fraction: '0.5'", SERVER(VISIBLE("valueFrom: {}")) ", schedulerName: kai-scheduler"), CLEAN},
    {"posing as KAI's pod", "", ANNOTATED("prod", "gpu-fraction: '1'", SERVER(VISIBLE("valueFrom: {}")) ", schedulerName: kai-scheduler"), WARN, "device-bypass"},
    {"the variable set to void", A100("a"), POD("dev", SERVER("resources: {limits: {nvidia.com/gpu: 1}}, " VISIBLE("value: void"))), CLEAN},
    {"the mount", "", POD("dev", SERVER("volumeMounts: [{name: a, mountPath: /var/run/nvidia-container-devices/all}]")), WARN, "mounts /var/run"},
    {"a CDI annotation", "", ANNOTATED("dev", "cdi.k8s.io/gpu: nvidia.com/gpu=all", SERVER("")), DENY, "CDI", "rules: {device-bypass: enforce}"},
    {"CDI for another vendor", A100("a"), ANNOTATED("dev", "cdi.k8s.io/nic: example.com/nic=0", GPUS(1)), CLEAN},

    /* Modes and exemptions */
    {"warn", L4("a"), POD("dev", GPUS(2)), WARN, "Ask for 1", "rules: {multi-replica: warn}"},
    {"audit", L4("a"), POD("dev", GPUS(2)), SW_OUTCOME_AUDITED, "Ask for 1", "rules: {multi-replica: audit}"},
    {"off", L4("a"), POD("dev", GPUS(2)), CLEAN, "", "rules: {multi-replica: off}"},
    {"an exemption", L4("a"), POD("prod", GPUS(1)), SW_OUTCOME_EXEMPT, "", EXEMPT(", expires: 2027-01-16")},
    {"an expired exemption", L4("a"), POD("prod", GPUS(1)), DENY, "", EXEMPT(", expires: 2027-01-15")},
    {"an exemption from another rule", L4("a"), POD("prod", GPUS(2)), DENY, "multi-replica", EXEMPT("")},
};
/* clang-format on */

static struct sw_verdict judge(const struct row *row)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cache);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);

    return sw_verdict_admit(&input);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_VERDICT struct sw_verdict verdict = judge(row);
    SW_AUTO_BUF struct sw_buf messages = {0};

    SW_EACH (finding, verdict.findings)
        sw_buf_printf(&messages, "%s\n", finding->message);
    assert_contains(sw_buf_text(&messages), row->says ? row->says : "");
    assert_string_equal(sw_outcome_name(verdict.outcome), sw_outcome_name(row->outcome));
}

static void every_rule_has_a_row_that_breaks_it(void **state)
{
    SW_AUTO_BUF struct sw_buf broken = {0};

    for (size_t i = 0; i < SW_COUNT(rows); i++) {
        SW_AUTO_VERDICT struct sw_verdict verdict = judge(&rows[i]);

        SW_EACH (finding, verdict.findings)
            sw_buf_printf(&broken, "%s ", finding->certain ? finding->rule : "");
    }
    for (size_t i = 0; i < sw_rule_count; i++) {
        assert_contains(broken.data, sw_rules[i]->id);
        assert_lacks(sw_rules[i]->node_reason, "%");
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(every_rule_has_a_row_that_breaks_it);
    return run_added();
}
