#include "shared/policy/verdict.h"

#include "tests/support/fixtures.h"

#define MIXED_CLUSTER L4("l4-1") L4("l4-2") L4("l4-3") A100("big")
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
#define DAEMON_POD(name, hash, node) \
    POD_WITH("dev", name, \
             "labels: {controller-revision-hash: '" hash "'}, " OWNER("DaemonSet", "d"), \
             GPUS(1) ", nodeName: " node)
#define ROLLED(name, deployment, hash, year) \
    POD_WITH("dev", name, "creationTimestamp: '" #year "-01-01', " REVISION(deployment, hash), \
             GPUS(1) ", nodeName: a")
#define SERVER(fields) "containers: [{name: server, " fields "}]"
#define VISIBLE(value) "env: [{name: NVIDIA_VISIBLE_DEVICES, " value "}]"
#define PRIVILEGED \
    SERVER("securityContext: {privileged: true}, resources: {limits: {nvidia.com/gpu: 1}}")
#define ANNOTATED(namespace, annotation, spec) \
    POD_WITH(namespace, "new", "annotations: {" annotation "}", spec)
#define EXEMPT(more) \
    "exemptions: [{namespace: 'pro*', rule: shared-in-production, reason: moving" more "}]"
#define GKE_STRATEGY "cloud.google.com/gke-gpu-sharing-strategy"
#define SPARE_POOL "pools: [{nodeLabels: {pool: spare}, sharing: time-slicing}]"
#define CLAIMANT(name, year) \
    POD_WITH("prod", name, "creationTimestamp: '" #year "-01-01'", USES_CLAIM("c"))

/* A row names the rule behind each finding that it expects. Any other finding fails it, so a row
 * that names no rule must be allowed with no warning. */
/* clang-format off */
static const struct row {
    const char *name, *cluster, *pod, *config;
    const char *denied_by, *warned_by, *audited_by, *exempt_from;
    const char *says; /* part of a finding's message */
} rows[] = {
    /* multi-replica */
    {.name = "two replicas, with the whole message", .cluster = MIXED_CLUSTER, .pod = POD("dev", GPUS(2) ON_L4),
     .denied_by = "multi-replica",
     .says = "multi-replica: container \"server\" asks for 2 nvidia.com/gpu, but every node it can run on (3 nodes, NVIDIA-L4) is "
         "time-sliced, so it may get two time slices of one GPU, not two GPUs. Ask for 1, or select whole GPUs, e.g. nodeSelector "
         "nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB"},
    {.name = "one replica", .cluster = MIXED_CLUSTER, .pod = POD("dev", GPUS(1) ON_L4)},
    {.name = "two whole GPUs", .cluster = A100("big"), .pod = POD("dev", GPUS(2))},
    {.name = "two of either kind", .cluster = MIXED_CLUSTER, .pod = POD("dev", GPUS(2)), .warned_by = "multi-replica",
     .says = "stay off 3 of its 4 possible nodes"},
    {.name = "an init container", .cluster = L4("a"),
     .pod = POD("dev", GPUS(1) ", initContainers: [{name: warm, resources: {limits: {nvidia.com/gpu: 2}}}]"),
     .denied_by = "multi-replica", .says = "init container \"warm\""},
    {.name = "a sidecar", .cluster = L4("a"),
     .pod = POD("dev", GPUS(0) ", initContainers: [{name: side, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 2}}}]"),
     .denied_by = "multi-replica", .says = "sidecar container \"side\""},
    {.name = "a request with no limit", .cluster = L4("a"),
     .pod = POD("dev", SERVER("resources: {requests: {nvidia.com/gpu: 2}}")), .denied_by = "multi-replica"},
    {.name = "a huge count", .cluster = L4("a"), .pod = POD("dev", GPUS(1e30)), .denied_by = "multi-replica",
     .says = "or more nvidia.com/gpu"},
    {.name = "two containers with one each", .cluster = L4("a"),
     .pod = POD("dev", "containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}}, {name: b, resources: {limits: {nvidia.com/gpu: 1}}}]")},
    {.name = "several plain MIG slices", .cluster = MIG_NODE(1, 7), .pod = POD("prod", LIMITS("nvidia.com/mig-1g.10gb: 3"))},
    {.name = "several time-sliced MIG slices", .cluster = MIG_NODE(2, 14),
     .pod = POD("dev", LIMITS("nvidia.com/mig-1g.10gb: 3")), .denied_by = "multi-replica", .says = "several time slices of one MIG slice"},
    {.name = "MPS", .cluster = NODE("a", GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4"), .pod = POD("dev", GPUS(2)),
     .denied_by = "multi-replica", .says = "is shared by MPS"},
    {.name = "GKE's MPS on one GPU", .cluster = GKE("a", "mps", 4), .pod = POD("dev", GPUS(2))},
    {.name = "GKE's MPS on two GPUs", .cluster = GKE("a", "mps", 8), .pod = POD("dev", GPUS(2)), .denied_by = "multi-replica"},
    {.name = "GKE's time-sharing on one GPU", .cluster = GKE("a", "time-sharing", 4), .pod = POD("dev", GPUS(2)),
     .denied_by = "multi-replica"},
    {.name = "two GPUs under HAMi", .cluster = HAMI("a"), .pod = POD("prod", GPUS(2))},
    {.name = "parts of two GPUs under HAMi", .cluster = HAMI("a"),
     .pod = POD("dev", LIMITS("nvidia.com/gpu: 2, nvidia.com/gpumem: 3000"))},

    /* The fix names something that exists. */
    {.name = "the fix includes the GPU taint", .cluster = L4("a") TAINTED("big", A100_LABELS, 8, "{key: nvidia.com/gpu, value: present, effect: NoSchedule}"),
     .pod = POD("dev", GPUS(2)), .denied_by = "multi-replica",
     .says = "NVIDIA-A100-SXM4-80GB and a toleration for nvidia.com/gpu=present:NoSchedule"},
    {.name = "the fix changes the resource", .cluster = A100("big"), .pod = POD("dev", LIMITS("nvidia.com/gpu.shared: 2")),
     .denied_by = "multi-replica", .says = "ask for nvidia.com/gpu with nodeSelector"},
    {.name = "the fix uses a label that shared nodes lack",
     .cluster = GKE("a", "time-sharing", 4) NODE("b", "cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-nodepool: whole", "nvidia.com/gpu: 1"),
     .pod = POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: a}"), .denied_by = "shared-in-production",
     .says = "nodeSelector cloud.google.com/gke-nodepool: whole"},
    {.name = "the fix may be a MIG slice", .cluster = L4("a") MIG_NODE(1, 7), .pod = POD("prod", GPUS(1)),
     .denied_by = "shared-in-production", .says = "Select isolated MIG slices"},
    {.name = "there is no fix to name", .cluster = L4("a"), .pod = POD("prod", GPUS(1)), .denied_by = "shared-in-production",
     .says = "No pool of whole GPUs"},

    /* shared-in-production */
    {.name = "production", .cluster = MIXED_CLUSTER, .pod = POD("prod", GPUS(1) ON_L4), .denied_by = "shared-in-production",
     .says = "shared-in-production: container \"server\""},
    {.name = "production on whole GPUs", .cluster = A100("big"), .pod = POD("prod", GPUS(1))},
    {.name = "production on GKE's MPS", .cluster = GKE("a", "mps", 4), .pod = POD("prod", GPUS(1)),
     .denied_by = "shared-in-production"},
    {.name = "the annotation", .cluster = L4("a"), .pod = ANNOTATED("dev", "sliceward.io/shared-gpu: never", GPUS(1)),
     .denied_by = "shared-in-production", .says = "annotated sliceward.io/shared-gpu: never"},
    {.name = "no annotation lifts the protection", .cluster = L4("a"),
     .pod = ANNOTATED("prod", "sliceward.io/shared-gpu: allowed", GPUS(1)), .denied_by = "shared-in-production"},
    {.name = "HAMi memory", .cluster = HAMI("a"), .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 3000")),
     .denied_by = "shared-in-production", .says = "asks HAMi for part of a GPU"},
    {.name = "HAMi cores", .cluster = HAMI("a"), .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpucores: 30")),
     .denied_by = "shared-in-production"},
    {.name = "all of a GPU's memory", .cluster = HAMI("a"),
     .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 23034"))},
    {.name = "a hundred per cent", .cluster = HAMI("a"),
     .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 100, nvidia.com/gpucores: 100"))},
    {.name = "KAI's fraction", .cluster = A100("a"), .pod = ANNOTATED("prod", "gpu-fraction: '0.5'", SERVER("")),
     .denied_by = "shared-in-production", .says = "asks KAI"},
    {.name = "KAI's memory", .cluster = A100("a"), .pod = ANNOTATED("prod", "gpu-memory: '2000'", SERVER("")),
     .denied_by = "shared-in-production"},
    {.name = "KAI's whole GPU", .cluster = A100("a"), .pod = ANNOTATED("prod", "gpu-fraction: '1.0'", SERVER(""))},
    {.name = "a fraction that cannot be read", .cluster = A100("a"), .pod = ANNOTATED("prod", "gpu-fraction: half", SERVER("")),
     .denied_by = "shared-in-production"},
    {.name = "Volcano", .cluster = "", .pod = POD("prod", LIMITS("volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 3000")),
     .denied_by = "shared-in-production", .says = "asks Volcano"},
    {.name = "Volcano's whole GPUs", .cluster = NODE("a", "", "volcano.sh/vgpu-number: 20"),
     .pod = POD("prod", LIMITS("volcano.sh/vgpu-number: 2"))},
    {.name = "Aliyun", .cluster = NODE("a", "", "aliyun.com/gpu-mem: 22"), .pod = POD("prod", LIMITS("aliyun.com/gpu-mem: 3")),
     .denied_by = "shared-in-production", .says = "asks Aliyun"},
    {.name = "a note that is no fraction", .cluster = A100("a"), .pod = ANNOTATED("prod", "gpu-memory: 40GB", GPUS(1))},
    {.name = "all of a GPU that HAMi does not divide",
     .cluster = HAMI("a") NODE("b", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 1"),
     .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 20000")), .denied_by = "shared-in-production"},
    {.name = "all of a GPU under Volcano",
     .cluster = NODE_WITH("a", "annotations: {volcano.sh/node-vgpu-register: 'GPU-0,10,15360,NVIDIA-Tesla T4,true:'}", "", "volcano.sh/vgpu-number: 10"),
     .pod = POD("prod", LIMITS("volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 15360"))},
    {.name = "a fraction outside production", .cluster = A100("a"), .pod = ANNOTATED("dev", "gpu-fraction: '0.5'", SERVER(""))},

    /* Claims */
    {.name = "a claim with a strategy", .cluster = CLAIM("prod", "c", STRATEGY("MPS")), .pod = POD("prod", USES_CLAIM("c")),
     .denied_by = "shared-in-production", .says = "claim \"c\" has the sharing strategy MPS"},
    {.name = "a claim of its own", .cluster = CLAIM("prod", "c", ""), .pod = POD("prod", USES_CLAIM("c"))},
    {.name = "a template with a strategy",
     .cluster = CLAIM_WITH("ResourceClaimTemplate", "prod", "t", "{spec: " DEVICES("gpu.nvidia.com", STRATEGY("TimeSlicing")) "}"),
     .pod = POD("prod", SERVER("") ", resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]"),
     .denied_by = "shared-in-production", .says = "template \"t\""},
    {.name = "a class with a strategy",
     .cluster = CLAIM_WITH("ResourceClaim", "prod", "c", DEVICES("cheap", "")) CLAIM_WITH("DeviceClass", "''", "cheap", "{config: [" STRATEGY("TimeSlicing") "]}"),
     .pod = POD("prod", USES_CLAIM("c")), .denied_by = "shared-in-production"},
    {.name = "a claim that another pod names", .cluster = CLAIM("prod", "c", "") POD_WITH("prod", "first", "", USES_CLAIM("c")),
     .pod = POD("prod", USES_CLAIM("c")), .denied_by = "shared-in-production", .says = "also used by pod \"first\""},
    {.name = "joining a pod that must not share",
     .cluster = CLAIM("dev", "c", "") POD_WITH("dev", "first", "annotations: {sliceward.io/shared-gpu: never}", USES_CLAIM("c")),
     .pod = POD("dev", USES_CLAIM("c")), .denied_by = "shared-in-production", .says = "that pod is annotated"},
    {.name = "joining such a pod by the second of two claims",
     .cluster = CLAIM("dev", "a", STRATEGY("MPS")) CLAIM("dev", "c", "") POD_WITH("dev", "first", "annotations: {sliceward.io/shared-gpu: never}", USES_CLAIM("c")),
     .pod = POD("dev", SERVER("") ", resourceClaims: [{name: a, resourceClaimName: a}, {name: c, resourceClaimName: c}]"),
     .denied_by = "shared-in-production"},
    {.name = "a shared claim for no GPU",
     .cluster = CLAIM_WITH("ResourceClaim", "prod", "c", DEVICES("nic", "")) POD_WITH("prod", "first", "", USES_CLAIM("c")),
     .pod = POD("prod", USES_CLAIM("c"))},
    {.name = "a claim that does not exist yet", .cluster = "", .pod = POD("prod", USES_CLAIM("c")),
     .warned_by = "shared-in-production", .says = "judged when the pod is bound"},
    {.name = "such a claim in a pod with nodeName", .cluster = A100("a"), .pod = POD("prod", USES_CLAIM("c") ", nodeName: a"),
     .denied_by = "shared-in-production", .says = "Create the claim first"},

    /* Candidates */
    {.name = "nodeName", .cluster = MIXED_CLUSTER, .pod = POD("prod", GPUS(1) ", nodeName: l4-2"),
     .denied_by = "shared-in-production", .says = "node \"l4-2\" (NVIDIA-L4) is time-sliced"},
    {.name = "nodeName before the device plugin has started", .cluster = GKE("a", "time-sharing", 0),
     .pod = POD("prod", GPUS(1) ", nodeName: a"), .denied_by = "shared-in-production"},
    {.name = "nodeName ignores taints", .cluster = TAINTED("a", L4_LABELS, 4, TEAM_TAINT),
     .pod = POD("prod", GPUS(1) ", nodeName: a"), .denied_by = "shared-in-production"},
    {.name = "one node of a pool by label", .cluster = MIXED_CLUSTER,
     .pod = POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: l4-3}"), .denied_by = "shared-in-production",
     .says = "(1 node, NVIDIA-L4)"},
    {.name = "one node of a pool by field", .cluster = MIXED_CLUSTER,
     .pod = POD("prod", GPUS(1) TERMS("{matchFields: [{key: metadata.name, operator: In, values: [l4-2]}]}")),
     .denied_by = "shared-in-production"},
    {.name = "either of two terms", .cluster = MIXED_CLUSTER,
     .pod = POD("prod", GPUS(1) TERMS(TERM("nvidia.com/gpu.replicas", "Gt", "'1'") "," TERM("nvidia.com/gpu.count", "In", "'8'"))),
     .warned_by = "shared-in-production"},
    {.name = "affinity that avoids sharing", .cluster = MIXED_CLUSTER,
     .pod = POD("prod", GPUS(1) TERMS(TERM("nvidia.com/gpu.sharing-strategy", "NotIn", "time-slicing")))},
    {.name = "a taint keeps it off shared nodes", .cluster = TAINTED("a", L4_LABELS, 4, TEAM_TAINT) A100("big"),
     .pod = POD("prod", GPUS(1))},
    {.name = "a toleration lets it onto whole ones", .cluster = L4("a") TAINTED("big", A100_LABELS, 8, TEAM_TAINT),
     .pod = POD("prod", GPUS(1) ", tolerations: [{key: team, value: ml}]"), .warned_by = "shared-in-production"},
    {.name = "health taints play no part",
     .cluster = L4("a") TAINTED("big", A100_LABELS, 8, "{key: node.kubernetes.io/not-ready, effect: NoExecute}"),
     .pod = POD("prod", GPUS(1)), .warned_by = "shared-in-production"},
    {.name = "shared nodes too small", .cluster = MIXED_CLUSTER, .pod = POD("prod", GPUS(8))},
    {.name = "whole nodes too small", .cluster = L4("a") NODE("b", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 1"),
     .pod = POD("dev", GPUS(2)), .denied_by = "multi-replica"},
    {.name = "whole nodes with too little CPU", .cluster = L4("a") NODE("b", A100_LABELS, "cpu: 4, nvidia.com/gpu: 8"),
     .pod = POD("prod", LIMITS("cpu: 8, nvidia.com/gpu: 1")), .denied_by = "shared-in-production"},
    {.name = "all nodes too small", .cluster = L4("a"), .pod = POD("dev", GPUS(8)), .denied_by = "multi-replica"},
    {.name = "no candidates", .cluster = MIXED_CLUSTER, .pod = POD("prod", GPUS(2) ", nodeSelector: {pool: other}"),
     .warned_by = "no-candidates"},
    {.name = "no candidates, and a shared resource", .cluster = "", .pod = POD("prod", LIMITS("nvidia.com/gpu.shared: 1")),
     .denied_by = "shared-in-production", .says = "which is a replica of a shared GPU"},
    {.name = "no candidates, and a selector for sharing", .cluster = "", .pod = POD("dev", GPUS(2) ON_L4),
     .denied_by = "multi-replica", .says = "every node it selects is time-sliced"},
    {.name = "no candidates, and affinity for sharing", .cluster = "",
     .pod = POD("dev", GPUS(2) TERMS(TERM("nvidia.com/gpu.replicas", "Gt", "'1'"))), .denied_by = "multi-replica"},
    {.name = "no candidates, and affinity that leaves it open", .cluster = "",
     .pod = POD("dev", GPUS(2) TERMS(TERM("nvidia.com/gpu.sharing-strategy", "In", "none, mps"))), .warned_by = "no-candidates"},
    {.name = "a node whose labels are late", .cluster = NEW_NODE, .pod = POD("prod", GPUS(1)),
     .warned_by = "shared-in-production", .says = "not labelled yet"},
    {.name = "an unlabelled node beside a shared one", .cluster = NEW_NODE L4("a"), .pod = POD("prod", GPUS(1)),
     .warned_by = "shared-in-production"},
    {.name = "a gated pod", .cluster = L4("a"), .pod = POD("prod", GPUS(1) ", schedulingGates: [{name: queue}]"),
     .warned_by = "shared-in-production", .says = "needs a GPU of its own"},
    {.name = "a gated pod that asks for sharing", .cluster = L4("a"),
     .pod = POD("prod", GPUS(1) ON_L4 ", schedulingGates: [{name: queue}]"), .denied_by = "shared-in-production"},
    {.name = "an autoscaled cluster", .cluster = AUTOSCALED_L4,
     .pod = POD("prod", GPUS(1) ", nodeSelector: {topology.kubernetes.io/zone: z}"), .warned_by = "shared-in-production"},
    {.name = "an autoscaled cluster, and a chosen pool", .cluster = AUTOSCALED_L4,
     .pod = POD("prod", GPUS(1) ", nodeSelector: {karpenter.sh/nodepool: a}"), .denied_by = "shared-in-production"},
    {.name = "declaring a shared pool does not rule out a whole one at zero nodes", .cluster = AUTOSCALED_L4, .pod = POD("prod", GPUS(1)),
     .config = EMPTY_POOL("mps"), .warned_by = "shared-in-production"},
    {.name = "a cluster said to be autoscaled", .cluster = L4("a"), .pod = POD("prod", GPUS(1)), .config = "autoscaled: true",
     .warned_by = "shared-in-production"},
    {.name = "a shared pool scaled to zero", .cluster = A100("big"),
     .pod = POD("prod", GPUS(1) ", nodeSelector: {pool: spare, disk: ssd}"), .config = EMPTY_POOL("time-slicing"),
     .denied_by = "shared-in-production", .says = "(pool spare)"},
    {.name = "a pod that avoids such a pool", .cluster = "",
     .pod = POD("prod", GPUS(1) ", nodeSelector: {nvidia.com/gpu.replicas: '1'}"), .config = EMPTY_POOL("mps"),
     .warned_by = "no-candidates"},
    {.name = "a pool whose one node is smaller than it can have",
     .cluster = L4("a") NODE("b", GFD("Tesla-T4", 1, 1, "none") ", pool: p", "nvidia.com/gpu: 1"), .pod = POD("dev", GPUS(2)),
     .config = "pools: [{nodeLabels: {pool: p}, resources: {nvidia.com/gpu: 8}}]", .warned_by = "multi-replica"},
    {.name = "any number is no sign of sharing", .cluster = "", .pod = POD("prod", GPUS(1)),
     .config = "pools: [{nodeLabels: {karpenter.k8s.aws/instance-gpu-count: 8}}]"},
    {.name = "a pool shares only the resources that it names", .cluster = MIG_NODE(1, 7),
     .pod = POD("prod", LIMITS("nvidia.com/mig-1g.10gb: 1")),
     .config = "pools: [{nodeLabels: {nvidia.com/gpu.count: 8}, sharing: mps, resources: {nvidia.com/gpu: 28}}]"},
    {.name = "GKE's MPS scaled to zero", .cluster = "", .pod = POD("dev", GPUS(2)),
     .config = "pools: [{nodeLabels: {cloud.google.com/gke-gpu-sharing-strategy: mps}, sharing: mps}]"},
    {.name = "a whole pool scaled to zero", .cluster = L4("a"), .pod = POD("prod", GPUS(1)), .config = EMPTY_POOL("none"),
     .warned_by = "shared-in-production"},
    {.name = "a whole pool scaled to zero, and a pod that asks for sharing", .cluster = L4("a"),
     .pod = POD("prod", GPUS(1) ON_L4), .config = EMPTY_POOL("none"), .denied_by = "shared-in-production",
     .says = "nodeSelector pool: spare"},
    {.name = "any GKE strategy asks for sharing", .cluster = "",
     .pod = POD("prod", GPUS(1) TERMS(TERM(GKE_STRATEGY, "Exists", ""))), .denied_by = "shared-in-production"},
    {.name = "ruling out one GKE strategy does not ask for sharing", .cluster = "",
     .pod = POD("prod", GPUS(1) TERMS(TERM(GKE_STRATEGY, "NotIn", "mps"))), .warned_by = "no-candidates"},
    {.name = "the fix finds a large enough node among equivalent ones",
     .cluster = L4("shared") NODE("a1", A100_LABELS, "nvidia.com/gpu: 8, cpu: 8") NODE("a2", A100_LABELS, "nvidia.com/gpu: 8, cpu: 64"),
     .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, cpu: 16") ON_L4), .denied_by = "shared-in-production", .says = "Select whole GPUs"},
    {.name = "affinity for a zone chooses no pool", .cluster = AUTOSCALED_L4,
     .pod = POD("prod", GPUS(1) TERMS(TERM("topology.kubernetes.io/zone", "In", "z"))), .warned_by = "shared-in-production"},
    {.name = "ruling nodes out chooses no pool", .cluster = AUTOSCALED_L4,
     .pod = POD("prod", GPUS(1) TERMS(TERM("a", "DoesNotExist", ""))), .warned_by = "shared-in-production"},
    {.name = "affinity for a pool chooses it", .cluster = AUTOSCALED_L4,
     .pod = POD("prod", GPUS(1) TERMS(TERM("karpenter.sh/nodepool", "In", "a"))), .denied_by = "shared-in-production"},
    {.name = "an empty pool will not grow a given hostname", .cluster = "",
     .pod = POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: a}"), .config = SPARE_POOL,
     .warned_by = "no-candidates"},
    {.name = "a named node without GPUs", .cluster = NODE("cpu", "", ""), .pod = POD("dev", GPUS(1) ", nodeName: cpu"),
     .warned_by = "no-candidates", .says = "node \"cpu\" is not known to offer"},
    {.name = "memory that is part of some GPUs only",
     .cluster = HAMI("l4") NODE("a100", A100_LABELS, "nvidia.com/gpu: 8")
         NODE_WITH("big", "annotations: {hami.io/node-nvidia-register: 'a,10,81920,100,NVIDIA-A100,0,true:'}", "", "nvidia.com/gpu: 10"),
     .pod = POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 23034")), .warned_by = "shared-in-production",
     .says = "on 2 of 3 possible nodes"},

    /* A pod with nodeName is never bound, so nothing can be left to the binding guard. */
    {.name = "a named node that has not registered", .cluster = A100("a"), .pod = POD("prod", GPUS(1) ", nodeName: later"),
     .denied_by = "shared-in-production", .says = "has not seen the node yet"},
    {.name = "a named node that is not labelled yet", .cluster = NEW_NODE, .pod = POD("prod", GPUS(1) ", nodeName: new"),
     .denied_by = "shared-in-production", .says = "Wait for the node's GPU labels"},
    {.name = "a named node whose GPUs may come later", .cluster = NODE("cpu", "", ""), .pod = POD("prod", GPUS(1) ", nodeName: cpu"),
     .denied_by = "shared-in-production"},
    {.name = "a pod whose node has not registered counts",  .cluster = L4("a") RUNNING("one", "later", GPUS(1)),
     .pod = POD("dev", GPUS(1) ", nodeName: a"), .config = "replicaCap: 1", .denied_by = "replica-cap"},
    {.name = "a pod whose node has been deleted does not",
     .cluster = L4("a") "---\n{kind: Pod, metadata: {namespace: dev, name: one}, spec: {nodeName: gone, " GPUS(1) "}, status: {phase: Running}}",
     .pod = POD("dev", GPUS(1) ", nodeName: a"), .config = "replicaCap: 1"},
    {.name = "a named node that has not registered, for a pod that may share", .cluster = "", .pod = POD("dev", GPUS(1) ", nodeName: later"),
     .warned_by = "no-candidates"},

    {.name = "sharing that only the counts show", .cluster = NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     .pod = POD("prod", GPUS(1)), .denied_by = "shared-in-production", .says = "is probably shared"},
    {.name = "the fix for a wrong guess", .cluster = NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     .pod = POD("dev", GPUS(2)), .denied_by = "multi-replica", .says = "declare its pool with \"sharing: none\""},

    /* replica-cap */
    {.name = "a DaemonSet's new pod may exceed the cap beside its old one", .cluster = L4("a") DAEMON_POD("old", "1", "a"),
     .pod = DAEMON_POD("new", "2", "a"), .config = "replicaCap: 1"},
    {.name = "but not on another node", .cluster = L4("a") L4("b") DAEMON_POD("old", "1", "a"),
     .pod = DAEMON_POD("new", "2", "b"), .config = "replicaCap: 1", .denied_by = "replica-cap"},
    {.name = "the pod that holds the extra replica is named", .config = "replicaCap: 2", .denied_by = "replica-cap",
     .cluster = L4("a") ROLLED("one-a", "one", "a", 2020) ROLLED("one-b", "one", "b", 2022) ROLLED("two-a", "two", "a", 2021),
     .pod = ROLLED("two-b", "two", "b", 2023), .says = "Pod \"one-b\" holds the one extra replica for rollouts, until that of Deployment \"one\""},
    {.name = "no pod is named under a lowered cap", .config = "replicaCap: 0", .denied_by = "replica-cap",
     .cluster = L4("a") ROLLED("two-a", "two", "a", 2021) POD_WITH("dev", "waiting", REVISION("two", "b"), GPUS(1)),
     .pod = ROLLED("two-b", "two", "b", 2023), .says = "1 of its 0 shared replicas. Ask for"},
    {.name = "no cap unless set", .cluster = L4("a") RUNNING("one", "a", GPUS(1)), .pod = POD("dev", GPUS(1))},
    {.name = "up to the cap", .cluster = L4("a") RUNNING("one", "a", GPUS(1)), .pod = POD("dev", GPUS(1)),
     .config = "replicaCap: 2"},
    {.name = "over the cap", .cluster = L4("a") RUNNING("one", "a", GPUS(1)), .pod = POD("dev", GPUS(1)),
     .config = "replicaCap: 1", .denied_by = "replica-cap", .says = "already holds 1 of its 1"},
    {.name = "a gated pod with nodeName", .cluster = L4("a"),
     .pod = POD("prod", GPUS(1) ", nodeName: a, schedulingGates: [{name: queue}]"), .denied_by = "shared-in-production"},
    {.name = "a gated pod over the cap", .cluster = L4("a"), .pod = POD("dev", GPUS(1) ", schedulingGates: [{name: queue}]"),
     .config = "replicaCap: 0", .denied_by = "replica-cap"},
    {.name = "a pod cannot understate its GPUs", .cluster = HAMI("a"),
     .pod = ANNOTATED("dev", "gpu-fraction-num-devices: '1'", LIMITS("nvidia.com/gpu: 2, nvidia.com/gpucores: 10")),
     .config = "replicaCap: 1", .denied_by = "replica-cap"},
    {.name = "a waiting pod does not count", .cluster = L4("a") POD_WITH("dev", "one", "", GPUS(1)), .pod = POD("dev", GPUS(1)),
     .config = "replicaCap: 1"},
    {.name = "a deleted pod counts for its grace period",
     .cluster = L4("a") POD_WITH("dev", "one", "deletionTimestamp: '2027-01-15T08:00:00Z'", GPUS(1) ", nodeName: a"),
     .pod = POD("dev", GPUS(1)), .config = "replicaCap: 1", .denied_by = "replica-cap"},
    {.name = "a deleted pod counts no longer",
     .cluster = L4("a") POD_WITH("dev", "one", "deletionTimestamp: '2027-01-15T07:59:59Z'", GPUS(1) ", nodeName: a"),
     .pod = POD("dev", GPUS(1)), .config = "replicaCap: 1"},
    {.name = "the pod's whole need", .cluster = L4("a") RUNNING("one", "a", GPUS(1)), .pod = POD("dev", TWO_CONTAINERS),
     .config = "replicaCap: 2", .denied_by = "replica-cap", .says = "the pod needs 2 shared replicas in all"},
    {.name = "a rollout's pod may wait for the cap", .cluster = L4("a") POD_WITH("dev", "old", REVISION("web", "a"), GPUS(1)),
     .pod = POD_WITH("dev", "new", REVISION("web", "b"), GPUS(1)), .config = "replicaCap: 0"},
    {.name = "a Deployment's other pods may not", .cluster = L4("a") POD_WITH("dev", "old", REVISION("web", "a"), GPUS(1)),
     .pod = POD_WITH("dev", "new", REVISION("web", "a"), GPUS(1)), .config = "replicaCap: 0", .denied_by = "replica-cap"},
    {.name = "a DaemonSet's pod may wait for the cap", .cluster = L4("a"), .pod = POD_WITH("dev", "new", OWNER("DaemonSet", "d"), GPUS(1)),
     .config = "replicaCap: 0"},
    {.name = "a pod with nodeName cannot wait", .cluster = L4("a"),
     .pod = POD_WITH("dev", "new", OWNER("DaemonSet", "d"), GPUS(1) ", nodeName: a"), .config = "replicaCap: 0", .denied_by = "replica-cap"},
    {.name = "a fraction counts", .cluster = L4("a") POD_WITH("dev", "one", "annotations: {gpu-fraction: '0.1'}", SERVER("") ", nodeName: a"),
     .pod = POD("dev", GPUS(1)), .config = "replicaCap: 1", .denied_by = "replica-cap"},
    {.name = "a claim and a replica add up", .cluster = L4("a") CLAIM("dev", "c", STRATEGY("TimeSlicing")),
     .pod = POD("dev", GPUS(1) ", resourceClaims: [{name: gpu, resourceClaimName: c}]"), .config = "replicaCap: 1",
     .denied_by = "replica-cap"},
    {.name = "a running pod's claim and replica add up",
     .cluster = L4("a") CLAIM("dev", "c", STRATEGY("MPS")) RUNNING("one", "a", GPUS(1) ", resourceClaims: [{name: gpu, resourceClaimName: c}]"),
     .pod = POD("dev", GPUS(1)), .config = "replicaCap: 2", .denied_by = "replica-cap", .says = "holds 2 of its 2"},
    {.name = "a missing claim does not count", .cluster = L4("a"),
     .pod = POD("dev", GPUS(1) ", resourceClaims: [{name: gpu, resourceClaimName: c}]"), .config = "replicaCap: 1"},
    {.name = "an init container's fraction is not added", .cluster = HAMI("a"),
     .pod = POD("dev", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpucores: 50") ", initContainers: [{resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpucores: 50}}}]"),
     .config = "replicaCap: 1"},
    {.name = "nearly a whole GPU counts", .cluster = A100("a"), .pod = ANNOTATED("dev", "gpu-fraction: '0.9999'", SERVER("")),
     .config = "replicaCap: 0", .denied_by = "replica-cap"},
    {.name = "a blank fraction does not count", .cluster = A100("a"), .pod = ANNOTATED("dev", "gpu-fraction: ''", GPUS(1)),
     .config = "replicaCap: 0"},
    {.name = "an exemption from 1970 has expired", .cluster = L4("a"), .pod = POD("dev", GPUS(1)),
     .config = "{replicaCap: 0, exemptions: [{namespace: dev, rule: replica-cap, reason: a, expires: 1970-01-01}]}",
     .denied_by = "replica-cap"},
    {.name = "whole GPUs do not count", .cluster = MIXED_CLUSTER RUNNING("one", "big", GPUS(4)), .pod = POD("dev", GPUS(1) ON_L4),
     .config = "replicaCap: 1"},
    {.name = "other namespaces do not count", .cluster = L4("a") RUNNING("one", "a", GPUS(1)), .pod = POD("test", GPUS(1)),
     .config = "replicaCap: 1"},
    {.name = "a finished pod does not count",
     .cluster = L4("a") "---\n{kind: Pod, metadata: {namespace: dev, name: one}, spec: {" GPUS(1) "}, status: {phase: Failed}}",
     .pod = POD("dev", GPUS(1)), .config = "replicaCap: 1"},

    /* privileged-on-shared and device-bypass */
    {.name = "privileged", .cluster = L4("a"), .pod = POD("dev", PRIVILEGED), .warned_by = "privileged-on-shared"},
    {.name = "privileged, where the rule is enforced", .cluster = L4("a"), .pod = POD("dev", PRIVILEGED),
     .config = "rules: {privileged-on-shared: enforce}", .denied_by = "privileged-on-shared"},
    {.name = "privileged on a whole GPU", .cluster = A100("a"), .pod = POD("dev", PRIVILEGED)},
    {.name = "the variable", .cluster = "", .pod = POD("dev", SERVER(VISIBLE("value: all"))), .warned_by = "device-bypass",
     .says = "device-bypass: container \"server\" sets NVIDIA_VISIBLE_DEVICES to all"},
    {.name = "the variable from a ConfigMap", .cluster = "",
     .pod = POD("dev", SERVER(VISIBLE("valueFrom: {configMapKeyRef: {name: a}}"))), .warned_by = "device-bypass"},
    {.name = "the variable as KAI sets it", .cluster = "",
     .pod = ANNOTATED("dev", "gpu-fraction: '0.5'", SERVER(VISIBLE("valueFrom: {}")) ", schedulerName: kai-scheduler")},
    {.name = "posing as KAI's pod", .cluster = "",
     .pod = ANNOTATED("prod", "gpu-fraction: '1'", SERVER(VISIBLE("valueFrom: {}")) ", schedulerName: kai-scheduler"),
     .warned_by = "device-bypass"},
    {.name = "the variable set to void", .cluster = A100("a"),
     .pod = POD("dev", SERVER("resources: {limits: {nvidia.com/gpu: 1}}, " VISIBLE("value: void")))},
    {.name = "the mount", .cluster = "",
     .pod = POD("dev", SERVER("volumeMounts: [{name: a, mountPath: /var/run/nvidia-container-devices/all}]")),
     .warned_by = "device-bypass", .says = "mounts /var/run"},
    {.name = "a CDI annotation", .cluster = "", .pod = ANNOTATED("dev", "cdi.k8s.io/gpu: nvidia.com/gpu=all", SERVER("")),
     .config = "rules: {device-bypass: enforce}", .denied_by = "device-bypass", .says = "CDI"},
    {.name = "CDI for another vendor", .cluster = A100("a"),
     .pod = ANNOTATED("dev", "cdi.k8s.io/nic: example.com/nic=0", GPUS(1))},

    /* Modes and exemptions */
    {.name = "warn", .cluster = L4("a"), .pod = POD("dev", GPUS(2)), .config = "rules: {multi-replica: warn}",
     .warned_by = "multi-replica", .says = "Ask for 1"},
    {.name = "audit", .cluster = L4("a"), .pod = POD("dev", GPUS(2)), .config = "rules: {multi-replica: audit}",
     .audited_by = "multi-replica", .says = "Ask for 1"},
    {.name = "an unknown resource, where that is enforced", .cluster = "", .pod = POD("dev", LIMITS("example.com/gpu-memory: 5")),
     .config = "rules: {unknown-gpu-resource: enforce}", .denied_by = "unknown-gpu-resource"},
    {.name = "reserved memory, where that is enforced", .cluster = L4("a"),
     .pod = POD("dev", SERVER("image: vllm/vllm-openai, resources: {limits: {nvidia.com/gpu: 1}}")),
     .config = "rules: {reserved-memory: enforce}", .denied_by = "reserved-memory"},
    {.name = "off", .cluster = L4("a"), .pod = POD("dev", GPUS(2)), .config = "rules: {multi-replica: off}"},
    {.name = "an exemption", .cluster = L4("a"), .pod = POD("prod", GPUS(1)), .config = EXEMPT(", expires: 2027-01-16"),
     .exempt_from = "shared-in-production"},
    {.name = "an expired exemption", .cluster = L4("a"), .pod = POD("prod", GPUS(1)), .config = EXEMPT(", expires: 2027-01-15"),
     .denied_by = "shared-in-production"},
    {.name = "an exemption from another rule", .cluster = L4("a"), .pod = POD("prod", GPUS(2)), .config = EXEMPT(""),
     .denied_by = "multi-replica", .exempt_from = "shared-in-production"},
};
/* clang-format on */

static void assert_rules(const struct sw_verdict *verdict, enum sw_outcome outcome,
                         const char *expected)
{
    SW_AUTO_BUF struct sw_buf rules = {0};

    SW_EACH (finding, verdict->findings) {
        if (finding->outcome == outcome) {
            sw_buf_separate(&rules, " ");
            sw_buf_add(&rules, finding->rule);
        }
    }
    if (!sw_streq(sw_buf_text(&rules), expected ? expected : ""))
        fail_msg("expected \"%s\" to %s, but found \"%s\"", expected ? expected : "",
                 sw_outcome_names[outcome], sw_buf_text(&rules));
    assert_true(!expected || verdict->outcome >= outcome);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cluster);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);

    sw_cluster_tie_claims(cluster, &pod);

    const struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);
    SW_AUTO_BUF struct sw_buf messages = {0};

    assert_rules(&verdict, SW_OUTCOME_DENIED, row->denied_by);
    assert_rules(&verdict, SW_OUTCOME_WARNED, row->warned_by);
    assert_rules(&verdict, SW_OUTCOME_AUDITED, row->audited_by);
    assert_rules(&verdict, SW_OUTCOME_EXEMPT, row->exempt_from);
    assert_int_equal(verdict.outcome == SW_OUTCOME_DENIED, row->denied_by != NULL);
    assert_int_equal(sw_verdict_would_deny(&input), row->denied_by != NULL);

    SW_EACH (finding, verdict.findings) {
        assert_non_null(sw_startswith(finding->message, finding->rule));
        /* Kubernetes asks that a warning stay within 120 characters. One with a fix cannot. */
        if (!sw_is_set(finding->fix))
            assert_in_range(strlen(finding->message), 1, 120);
        sw_buf_printf(&messages, "%s\n", finding->message);
    }
    if (row->says)
        assert_contains(sw_buf_text(&messages), row->says);
}

static void every_rule_has_a_row_that_it_denies(void **state)
{
    for (size_t rule = 0; rule < sw_rule_count; rule++) {
        bool found = false;

        for (size_t i = 0; i < SW_COUNT(rows); i++)
            found |= rows[i].denied_by && sw_streq(rows[i].denied_by, sw_rules[rule]->id);
        if (!found)
            fail_msg("no row has .denied_by = \"%s\"", sw_rules[rule]->id);
        assert_lacks(sw_rules[rule]->node_reason, "%");
    }
}

/* The rule that keeps a pod of the cluster off a node, or "". */
static const char *refusing_rule(const struct sw_cluster_state *cluster, const char *pod,
                                 const char *node)
{
    const struct sw_policy_input input = sw_policy_input_of(
        cluster, sw_cluster_get(cluster, SW_KIND_POD, pod), SW_STAGE_PLACEMENT, NOW);
    const struct sw_rule *rule = sw_verdict_filter(&input, sw_cluster_node(cluster, node)).rule;

    return rule ? rule->id : "";
}

static void of_two_waiting_pods_with_one_claim_the_older_is_placed(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        NULL, A100("big") CLAIM("prod", "c", "") CLAIMANT("young", 2026) CLAIMANT("old", 2025));

    assert_string_equal(refusing_rule(cluster, "prod/old", "big"), "");
    assert_string_equal(refusing_rule(cluster, "prod/young", "big"), "shared-in-production");
}

static void a_device_class_may_offer_gpus_that_no_node_advertises(void **state)
{
    /* clang-format off */
#define WAITING NODE("node", "", "") POD("prod", GPUS(1))
    SW_AUTO_UNREF const struct sw_cluster_state *without = cluster_of(NULL, WAITING);
    SW_AUTO_UNREF const struct sw_cluster_state *with =
        cluster_of(NULL, WAITING "---\n{kind: DeviceClass, metadata: {name: a}, spec: {extendedResourceName: nvidia.com/gpu}}");
    /* clang-format on */

    assert_string_equal(refusing_rule(without, "prod/new", "node"), "shared-in-production");
    assert_string_equal(refusing_rule(with, "prod/new", "node"), "");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(every_rule_has_a_row_that_it_denies);
    ADD_TEST(of_two_waiting_pods_with_one_claim_the_older_is_placed);
    ADD_TEST(a_device_class_may_offer_gpus_that_no_node_advertises);
    return run_added();
}
