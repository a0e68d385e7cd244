#include "shared/engine/placement/score.h"
#include "tests/support/scene.h"

/* clang-format off */
#define CPU(name, labels, gpus, cpu) NODE(name, labels, "nvidia.com/gpu: " #gpus ", cpu: " #cpu)
#define EIGHT(name, cpu) CPU(name, A100_LABELS, 8, cpu)
#define TWO_L4(name) NODE(name, GFD("NVIDIA-L4-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8")
#define MPS(name) NODE(name, GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4")
#define MIG(name) NODE(name, GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 7", "nvidia.com/mig-1g.10gb: 7")
#define SINGLE(name, profile, slices) NODE(name, GFD("NVIDIA-A100-SXM4-80GB-MIG-" profile, slices, 1, "none") ", nvidia.com/mig.strategy: single", "nvidia.com/gpu: " #slices)
#define TAINTED(name) NODE_WITH(name, LABELS(name, A100_LABELS), "taints: [{key: k, effect: PreferNoSchedule}]", "nvidia.com/gpu: 8")
#define PLAIN(name) NODE(name, "", "cpu: 8")
#define ON(node, name, spec) POD_WITH("dev", name, "", "nodeName: " node ", " spec)
#define WAITING(name, spec) POD_WITH("dev", name, "", spec)
#define HINTED(hints) POD_WITH("dev", "new", "annotations: {" hints "}", GPUS(1))
#define LOAD(value) "sliceward.io/expected-gpu-utilization: '" #value "'"
#define MEMORY(value) "sliceward.io/expected-gpu-memory: '" #value "'"
#define PERCENT(amount) LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: " #amount)
#define OF_API(name, spec) POD_WITH("dev", name, "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", spec)
#define IN_PROD(name, spec) POD_WITH("prod", name, REVISION("api", "7d9c6b5f44"), spec)
#define IN_DEV(name, spec) POD_WITH("dev", name, REVISION("api", "7d9c6b5f44"), spec)
#define OWNED_BY(kind, name, spec) POD_WITH("prod", name, "ownerReferences: [{kind: " kind ", name: db}]", spec)
#define ZONED(name, zone) NODE(name, A100_LABELS ", topology.kubernetes.io/zone: " zone, "nvidia.com/gpu: 8")
#define AT_NODE(node) GPUS(1) ", nodeName: " node
#define SPREADS ", topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}]"
#define PREFERS(node) \
    ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: " TERM("kubernetes.io/hostname", "In", node) "}]}}"
#define NEEDS(model) GPUS(1) ", nodeSelector: {nvidia.com/gpu.product: " model "}"
#define AT(name) .node = name
#define ONE POD("dev", GPUS(1))

static const struct row {
    const char *name;
    struct scene scene;
    const char *pod, *scores; /* of the nodes a, b and c, as far as they exist */
    const char *can_go;
} rows[] = {
    {"the quiet GPU wins, and an overloaded one is far behind",
     .scene = {L4("a") L4("b") L4("c"), .uses = {{"x", 0, 80, 100, AT("a")}, {"yy", 0, 36, 100, AT("b")}, {"z", 0, 10, 100, AT("c")}}}, .pod = ONE, .scores = "4 7 10"},
    {"running out of memory is worse than the worst overload",
     .scene = {L4("a") L4("b"), .uses = {{"x", 0, 1, 20000, AT("a")}, {"yy", 0, 100, 100, AT("b")}}}, .pod = HINTED(LOAD(100) ", " MEMORY(4Gi)), .scores = "1 10"},
    {"a hint that fits is no overflow",
     .scene = {L4("a") L4("b"), .uses = {{"x", 0, 1, 20000, AT("a")}, {"yy", 0, 100, 100, AT("b")}}}, .pod = HINTED(LOAD(5%) ", " MEMORY(1Gi)), .scores = "10 4"},
    {"history beats a hint",
     .scene = {L4("a") L4("b") WHOLE_L4("c") OF_API("api-7d9c6b5f44-bbbbb", GPUS(1) ", nodeName: c"),
      .uses = {{"", 0, 30, 0, AT("a")}, {"", 0, 0, 0, AT("b")}, {"api-7d9c6b5f44-bbbbb", 0, 90, 100, AT("c")}}, .lists_pods = true},
     .pod = POD_WITH("dev", "new", "annotations: {" LOAD(1) "}, ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", GPUS(1)), .scores = "4 10 7"},
    {"a resident that is quiet now counts for its history",
     .scene = {L4("a") L4("b"), .uses = {{"x", 0, 0, 0, AT("a")}, {"x", 0, 90, 0, .to = 500, AT("a")}, {"yy", 0, 20, 0, AT("b")}}}, .pod = ONE, .scores = "3 10"},
    {"a pod that has just finished does not count",
     .scene = {L4("a") L4("b") ON("b", "yy", GPUS(1)) WAITING("x", GPUS(1)), .uses = {{"x", 0, 90, 0, AT("a")}, {"yy", 0, 20, 0, AT("b")}}, .lists_pods = true}, .pod = ONE, .scores = "10 7"},
    {"but one that we know nothing of does, while it reports",
     .scene = {L4("a") L4("b") ON("b", "yy", GPUS(1)), .uses = {{"x", 0, 90, 0, AT("a")}, {"yy", 0, 20, 0, AT("b")}}, .lists_pods = true}, .pod = ONE, .scores = "3 10"},
    {"a pod that has only just started may be still loading",
     .scene = {L4("a") L4("b") POD_WITH("dev", "x", "creationTimestamp: '2027-01-15T07:58:00Z'", "nodeName: a, " GPUS(1)),
      .uses = {{"x", 0, 0, 0, .from = SCENE_STEPS, AT("a")}, {"", 0, 20, 0, AT("b")}}, .lists_pods = true}, .pod = ONE, .scores = "7 10"},
    {"among overloaded GPUs the least loaded wins",
     .scene = {L4("a") L4("b") ON("a", "v", GPUS(1)) ON("a", "w", GPUS(1)) ON("a", "x", GPUS(1)) ON("b", "yy", GPUS(1)) ON("b", "z", GPUS(1))}, .pod = ONE, .scores = "7 10"},
    {"and the least overflow",
     .scene = {L4("a") L4("b"), .uses = {{"x", 0, 1, 22000, AT("a")}, {"yy", 0, 1, 16000, AT("b")}}}, .pod = HINTED(MEMORY(8Gi)), .scores = "4 10"},
    {"an unknown pod is not thought too much for the slice that it asks for",
     .scene = {MPS("a") L4("b") ON("b", "x", GPUS(1)) ON("b", "z", GPUS(1))}, .pod = ONE, .scores = "10 3"},
    {"a soft taint keeps a node from being our favourite",
     .scene = {NODE_WITH("a", LABELS("a", A100_LABELS), "taints: [{key: k, effect: PreferNoSchedule}]", "nvidia.com/gpu: 8") A100("b")}, .pod = ONE, .scores = "7 10"},
    {"only the GPUs with the fewest replicas in use count",
     .scene = {TWO_L4("a") TWO_L4("b"), .uses = {{"x", 0, 99, 0, AT("a")}, {"", 1, 0, 0, AT("a")}, {"yy", 0, 9, 0, AT("b")}, {"z", 1, 9, 0, AT("b")}}}, .pod = ONE, .scores = "10 7"},
    {"even if that GPU is the hot one",
     .scene = {TWO_L4("a") L4("b"), .uses = {{"x", 0, 99, 0, AT("a")}, {"v", 1, 2, 0, AT("a")}, {"w", 1, 2, 0, AT("a")}, {"yy", 0, 40, 0, AT("b")}}}, .pod = ONE, .scores = "3 10"},
    {"a pod that the exporter does not name is taken to be on the busy GPU",
     .scene = {TWO_L4("a") L4("b") ON("a", "x", GPUS(1)), .uses = {{"", 0, 0, 0, AT("a")}, {"", 1, 99, 0, AT("a")}, {"", 0, 9, 0, AT("b")}}}, .pod = ONE, .scores = "10 7"},
    {"no data is not idle", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 10, 0, AT("b")}}}, .pod = ONE, .scores = "7 10"},
    {"nor is old data", .scene = {L4("a") L4("b"), .uses = {{"", 0, 0, 0, .to = 500, AT("a")}, {"x", 0, 10, 0, AT("b")}}}, .pod = ONE, .scores = "7 10"},
    {"without data, counts decide", .scene = {L4("a") L4("b") L4("c") ON("a", "x", GPUS(1)) ON("a", "yy", GPUS(1)) ON("b", "z", GPUS(1))}, .pod = ONE, .scores = "3 7 10"},
    {"MPS protects from neighbours",
     .scene = {MPS("a") L4("b"), .uses = {{"x", 0, 95, 20000, AT("a")}, {"yy", 0, 95, 0, AT("b")}}}, .pod = HINTED(LOAD(20)), .scores = "10 4"},
    {"but holds a pod to its share", .scene = {MPS("a") L4("b")}, .pod = HINTED(LOAD(20) ", " MEMORY(8Gi)), .scores = "0 10"},
    {"a GPU of its own can be too small", .scene = {WHOLE_L4("a") A100("b")}, .pod = HINTED(MEMORY(40Gi)), .scores = "0 10"},
    {"a pod of unknown size takes a GPU before a slice", .scene = {SINGLE("a", "1g.10gb", 56) A100("b")}, .pod = ONE, .scores = "4 10"},
    {"and before a share under MPS", .scene = {MPS("a") A100("b")}, .pod = ONE, .scores = "4 10"},
    {"even the last whole node", .scene = {SINGLE("a", "4g.40gb", 8) A100("b") WAITING("z", GPUS(8))}, .pod = ONE, .scores = "4 10"},
    {"and else the largest slice", .scene = {SINGLE("a", "1g.10gb", 56) SINGLE("b", "3g.40gb", 16)}, .pod = ONE, .scores = "7 10"},
    {"a low load does not show that it fits", .scene = {SINGLE("a", "1g.10gb", 56) A100("b")}, .pod = HINTED(LOAD(5)), .scores = "4 10"},
    {"nor does an even split of a shared GPU",
     .scene = {SINGLE("a", "1g.10gb", 56) A100("b") L4("d") OF_API("api-7d9c6b5f44-bbbbb", AT_NODE("d")) ON("d", "x", GPUS(1)),
      .uses = {{"api-7d9c6b5f44-bbbbb", 0, 2, 16000, AT("d")}}, .lists_pods = true}, .pod = OF_API("new", GPUS(1)), .scores = "4 10"},
    {"a pod that is known to fit takes the slice", .scene = {SINGLE("a", "1g.10gb", 56) A100("b")}, .pod = HINTED(LOAD(5) ", " MEMORY(4Gi)), .scores = "10 7"},
    {"several GPUs are not slices, whatever each needs",
     .scene = {SINGLE("a", "1g.10gb", 56) A100("b")}, .pod = POD_WITH("dev", "new", "annotations: {" LOAD(5) ", " MEMORY(4Gi) "}", GPUS(2)), .scores = "4 10"},
    {"production is not spread onto a slice that may be too small",
     .scene = {SINGLE("a", "1g.10gb", 56) A100("b") IN_PROD("p", AT_NODE("b"))}, .pod = IN_PROD("new", GPUS(1)), .scores = "4 10"},
    {"a light pod takes a replica before a GPU", .scene = {A100("a") L4("b")}, .pod = HINTED(LOAD(10)), .scores = "7 10"},
    {"a heavy pod takes a GPU before a replica", .scene = {A100("a") L4("b")}, .pod = HINTED(LOAD(90)), .scores = "10 7"},
    {"a rule that only warns still counts", .scene = {A100("a") L4("b"), "rules: {shared-in-production: warn}"}, .pod = POD("prod", GPUS(1)), .scores = "10 2"},
    {"a rule that is off does not", .scene = {A100("a") L4("b"), "rules: {shared-in-production: off}"}, .pod = POD("prod", GPUS(1)), .scores = "7 10"},

    {"a recent Xid is avoided", .scene = {A100("a") A100("b"), .uses = {{"x", 0, 10, 0, AT("a"), .xid_step = 570}}}, .pod = ONE, .scores = "2 10"},
    {"an old one is not", .scene = {A100("a") A100("b"), .uses = {{"x", 0, 10, 0, AT("a"), .xid_step = 200}}}, .pod = ONE, .scores = "10 7"},
    {"a light pod joins light ones",
     .scene = {A100("a") A100("b"), .uses = {{"x", 0, 90, 999, AT("a")}, {"yy", 0, 10, 999, AT("b")}}}, .pod = HINTED(LOAD(10)), .scores = "7 10"},
    {"a heavy pod joins heavy ones",
     .scene = {A100("a") A100("b"), .uses = {{"x", 0, 10, 999, AT("a")}, {"yy", 0, 90, 999, AT("b")}}}, .pod = HINTED(LOAD(90)), .scores = "7 10"},

    {"whole GPUs are packed", .scene = {A100("a") A100("b") A100("c") ON("b", "x", GPUS(3)) ON("c", "yy", GPUS(1))}, .pod = ONE, .scores = "7 10 7"},
    {"and so are slices", .scene = {MIG("a") MIG("b") ON("b", "x", LIMITS("nvidia.com/mig-1g.10gb: 1"))}, .pod = POD("dev", LIMITS("nvidia.com/mig-1g.10gb: 1")), .scores = "7 10"},
    {"but not where that leaves too few for the cluster's pods",
     .scene = {A100("a") A100("b") ON("a", "x", GPUS(4)) ON("b", "yy", GPUS(3)) WAITING("z", GPUS(4))}, .pod = ONE, .scores = "7 10"},
    {"a fraction goes where it leaves no sliver",
     .scene = {HAMI("a") HAMI("b") ON("a", "w", GPUS(1)) ON("a", "x", PERCENT(50)) ON("b", "yy", GPUS(1)) ON("b", "z", PERCENT(10))}, .pod = POD("dev", PERCENT(40)), .scores = "7 10"},
    {"a model that others insist on is left to them",
     .scene = {A100("a") WHOLE_L4("b") ON("a", "x", GPUS(1) ", nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}")}, .pod = ONE, .scores = "7 10"},
    {"the scarcer model is left, although more pods insist on the other",
     .scene = {CPU("a", GFD("NVIDIA-L4", 1, 1, "none"), 1, 8) A100("b") WAITING("x", NEEDS("NVIDIA-L4")) WAITING("yy", NEEDS("NVIDIA-A100-SXM4-80GB")) WAITING("z", NEEDS("NVIDIA-A100-SXM4-80GB"))}, .pod = ONE, .scores = "7 10"},
    {"the last empty node is left for a job that needs one",
     .scene = {A100("a") A100("b") ON("b", "x", GPUS(4)) WAITING("yy", GPUS(4)) WAITING("z", GPUS(8))}, .pod = ONE, .scores = "7 10"},
    {"a node that seems full comes last", .scene = {A100("a") A100("b") ON("a", "x", GPUS(8))}, .pod = ONE, .scores = "7 10"},
    {"a node without the resource scores nothing", .scene = {MIG("a") PLAIN("b") A100("c")}, .pod = ONE, .scores = "0 0 10"},
    {"preferred affinity beats packing", .scene = {A100("a") A100("b") ON("a", "x", GPUS(3))}, .pod = POD("dev", GPUS(1) PREFERS("b")), .scores = "9 10"},
    {"but not a risk", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 90, 0, AT("b")}}}, .pod = POD("dev", GPUS(1) PREFERS("b")), .scores = "10 3"},

    {"production goes to the node with the fewest of its pods",
     .scene = {A100("a") A100("b") A100("c") IN_PROD("p", AT_NODE("a")) IN_PROD("q", AT_NODE("b"))}, .pod = IN_PROD("new", GPUS(1)), .scores = "7 7 10"},
    {"and is packed among those",
     .scene = {A100("a") A100("b") A100("c") IN_PROD("p", AT_NODE("a")) ON("c", "x", GPUS(3))}, .pod = IN_PROD("new", GPUS(1)), .scores = "7 7 10"},
    {"it goes to another zone",
     .scene = {ZONED("a", "east") ZONED("b", "east") ZONED("c", "west") IN_PROD("p", AT_NODE("a")) ON("b", "x", GPUS(3))}, .pod = IN_PROD("new", GPUS(1)), .scores = "7 7 10"},
    {"a pod on a node that is not offered counts for its zone",
     .scene = {ZONED("a", "east") ZONED("b", "west") ZONED("d", "east") IN_PROD("p", AT_NODE("d"))}, .pod = IN_PROD("new", GPUS(1)), .scores = "7 10"},
    {"a node that is alone in its zone does not get half of the pods",
     .scene = {ZONED("a", "east") ZONED("b", "west") ZONED("c", "west") ZONED("d", "west") IN_PROD("p", AT_NODE("a")) IN_PROD("q", AT_NODE("d")) IN_PROD("r", AT_NODE("d"))}, .pod = IN_PROD("new", GPUS(1)), .scores = "7 10 7"},
    {"a StatefulSet is spread", .scene = {A100("a") A100("b") OWNED_BY("StatefulSet", "db-0", AT_NODE("a"))}, .pod = OWNED_BY("StatefulSet", "db-1", GPUS(1)), .scores = "7 10"},
    {"a Job is packed", .scene = {A100("a") A100("b") OWNED_BY("Job", "db-0", AT_NODE("a"))}, .pod = OWNED_BY("Job", "db-1", GPUS(1)), .scores = "10 7"},
    {"an earlier revision's pods do not count",
     .scene = {A100("a") A100("b") POD_WITH("prod", "p", REVISION("api", "5f6d8c7b99"), AT_NODE("a"))}, .pod = IN_PROD("new", GPUS(1)), .scores = "10 7"},
    {"nor does a deleted pod",
     .scene = {A100("a") A100("b") POD_WITH("prod", "p", REVISION("api", "7d9c6b5f44") ", deletionTimestamp: '2027-01-15T08:00:20Z'", AT_NODE("a"))}, .pod = IN_PROD("new", GPUS(1)), .scores = "10 7"},
    {"another service gets a second node", .scene = {A100("a") A100("b") IN_DEV("p", AT_NODE("a"))}, .pod = IN_DEV("new", GPUS(1)), .scores = "7 10"},
    {"and is then packed",
     .scene = {A100("a") A100("b") A100("c") IN_DEV("p", AT_NODE("a")) IN_DEV("q", AT_NODE("b"))}, .pod = IN_DEV("new", GPUS(1)), .scores = "10 7 7"},
    {"a risk counts for more than spreading",
     .scene = {A100("a") A100("b") IN_PROD("p", AT_NODE("a")), .uses = {{"x", 0, 10, 0, AT("b"), .xid_step = 570}}}, .pod = IN_PROD("new", GPUS(1)), .scores = "10 2"},
    {"and so does preferred node affinity", .scene = {A100("a") A100("b") IN_PROD("p", AT_NODE("a"))}, .pod = IN_PROD("new", GPUS(1) PREFERS("a")), .scores = "10 9"},
    {"packing has no say against a pod's own anti-affinity", .scene = {A100("a") A100("b") ON("a", "x", GPUS(3))},
     .pod = POD("dev", GPUS(1) ", affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}"), .scores = "10 10"},
    {"but a risk has", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 90, 0, AT("b")}}}, .pod = POD("dev", GPUS(1) SPREADS), .scores = "10 3"},
    {"the scheduler spreads production without GPUs", .scene = {PLAIN("a") PLAIN("b") EIGHT("c", 96)}, .pod = IN_PROD("new", LIMITS("cpu: 1")), .scores = "0 0 0"},
    {"another service is not kept to one plain node", .scene = {PLAIN("a") EIGHT("b", 96)}, .pod = IN_DEV("new", LIMITS("cpu: 1")), .scores = "0 0"},
    {"but it is kept to two", .scene = {PLAIN("a") PLAIN("b") EIGHT("c", 96)}, .pod = IN_DEV("new", LIMITS("cpu: 1")), .scores = "10 10 6"},

    {"a node that can go loses to an empty one", .scene = {A100("a") A100("b") ON("a", "x", GPUS(3))}, .can_go = "a", .pod = ONE, .scores = "7 10"},
    {"to any fragmentation",
     .scene = {A100("a") A100("b") ON("a", "x", GPUS(4)) ON("b", "yy", GPUS(3)) WAITING("z", GPUS(4))}, .can_go = "b", .pod = ONE, .scores = "10 7"},
    {"and to a busier GPU", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 40, 100, AT("b")}}}, .can_go = "a", .pod = ONE, .scores = "7 10"},
    {"but not to the least overload", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 52, 100, AT("b")}}}, .can_go = "a", .pod = ONE, .scores = "10 4"},
    {"even for a pod that is too much for both",
     .scene = {L4("a") L4("b") A100("d") OF_API("api-7d9c6b5f44-bbbbb", GPUS(1) ", nodeName: d"),
      .uses = {{"", 0, 8, 0, AT("a")}, {"", 0, 90, 0, AT("b")}, {"api-7d9c6b5f44-bbbbb", 0, 80, 100, AT("d")}}, .lists_pods = true},
     .can_go = "a", .pod = POD_WITH("dev", "new", "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44, controller: true}]", GPUS(1)), .scores = "10 4"},
    {"nor to a lack of memory", .scene = {L4("a") L4("b"), .uses = {{"x", 0, 1, 22000, AT("b")}}}, .can_go = "a", .pod = HINTED(MEMORY(8Gi)), .scores = "10 0"},
    {"nor to a node that the pod does not prefer", .scene = {A100("a") A100("b")}, .can_go = "a", .pod = POD("dev", GPUS(1) PREFERS("a")), .scores = "10 9"},
    {"a pod's own spreading can still win",
     .scene = {A100("a") A100("b")}, .can_go = "a", .pod = POD("dev", GPUS(1) SPREADS), .scores = "10 10"},
    {"production is not sent to its only other node",
     .scene = {A100("a") A100("b") ON("a", "x", GPUS(5)) IN_PROD("old", GPUS(1) ", nodeName: b")}, .can_go = "a", .pod = IN_PROD("new", GPUS(1)), .scores = "10 7"},
    {"but among nodes that spread it equally, one that stays wins",
     .scene = {A100("a") A100("b") A100("c") ON("a", "x", GPUS(5)) IN_PROD("old", AT_NODE("b"))}, .can_go = "a", .pod = IN_PROD("new", GPUS(1)), .scores = "7 7 10"},
    {"a pod without GPUs avoids it too", .scene = {EIGHT("a", 96) EIGHT("b", 96)}, .can_go = "a", .pod = POD("dev", LIMITS("cpu: 1")), .scores = "7 10"},

    {"a pod without GPUs goes where its CPU strands none",
     .scene = {EIGHT("a", 40) EIGHT("b", 96) ON("a", "x", LIMITS("nvidia.com/gpu: 1, cpu: 8"))}, .pod = POD("dev", LIMITS("cpu: 30")), .scores = "7 10"},
    {"to any plain node, if there is one", .scene = {PLAIN("a") PLAIN("b") EIGHT("c", 96)}, .pod = POD("dev", LIMITS("cpu: 1")), .scores = "10 10 6"},
    {"a pod that asks for nothing is left alone", .scene = {PLAIN("a") EIGHT("b", 96)}, .pod = POD("dev", GPUS(0)), .scores = "0 0"},
    {"and so is one with a claim", .scene = {PLAIN("a") EIGHT("b", 96)}, .pod = POD("dev", USES_CLAIM("c")), .scores = "0 0"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_score_context context =
        sw_score_context_of(analysis->cluster, &analysis->placement, NULL, pod, NOW);
    SW_AUTO_BUF struct sw_buf scores = {0};
    struct sw_scored_node nodes[3];
    size_t count = 0;

    if (row->can_go)
        analysis->placement.nodes[sw_find_node_profile(&analysis->usage, row->can_go)->index]
            .can_go = true;
    for (const char *const *name = SW_TEXTS("a", "b", "c"); *name; name++)
        if (sw_cluster_node(analysis->cluster, *name))
            nodes[count++].info = sw_cluster_node(analysis->cluster, *name);
    sw_score_all(&context, nodes, count);
    for (size_t i = 0; i < count; i++)
        sw_buf_printf(&scores, "%s%d", i > 0 ? " " : "", nodes[i].score);
    assert_string_equal(scores.data, row->scores);
}

/* The analysis saw two empty nodes, of which "a" wins by its name. */
static const struct change {
    const char *name;
    enum sw_kind kind;
    const char *object;  /* is put in the cluster state, if set */
    const char *removed; /* the key of one that is taken out, if set */
    const char *winner;
} changes[] = {
    {"nothing has changed since the analysis", .winner = "a"},
    {"a pod came after the analysis", SW_KIND_POD, ON("b", "x", GPUS(1)), .winner = "b"},
    {"a node changed after the analysis", SW_KIND_NODE, TAINTED("a"), .winner = "b"},
    {"a node went after the analysis", SW_KIND_NODE, .removed = "a", .winner = "b"},
    {"a node came after the analysis", SW_KIND_NODE, A100("c"), .winner = "a"},
};

static void test_change(void **state)
{
    const struct change *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("a") A100("b")});
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_ref(analysis->cluster);
    SW_AUTO_UNREF const void *object = row->object ? object_of(row->kind, row->object) : NULL;
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, ONE);
    struct sw_scored_node nodes[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};

    if (object)
        sw_cluster_put(&cluster, row->kind, object, NOW);
    if (row->removed)
        sw_cluster_remove(&cluster, row->kind, row->removed);

    const struct sw_score_context context =
        sw_score_context_of(cluster, &analysis->placement, NULL, pod, NOW);
    assert_string_equal(sw_score_all(&context, nodes, SW_COUNT(nodes))->name, row->winner);
    for (size_t i = 0; i < SW_COUNT(nodes); i++)
        assert_ptr_equal(nodes[i].info, sw_cluster_node(cluster, nodes[i].name));
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(changes, test_change);
    return run_added();
}
