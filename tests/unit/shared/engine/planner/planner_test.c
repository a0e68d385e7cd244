/* Each rule of docs/plan.md on a small fleet. plan_property_test.c has the generated ones. */
#include "shared/engine/planner/fleet_plan.h"

#include "tests/support/scene.h"

/* clang-format off */
#define PRICES "prices: {instanceTypes: {big: {onDemand: 10, spot: 4}, small: {onDemand: 1, spot: 0.4}}}"
#define IN(pool, type) "karpenter.sh/nodepool: " pool ", node.kubernetes.io/instance-type: " type ", "
#define ZONE(zone) "topology.kubernetes.io/zone: " zone ", "
#define BIG_WITH(name, labels, allocatable) \
    NODE(name, IN("a100", "big") labels GFD("NVIDIA-A100-SXM4-80GB", 2, 1, "none"), allocatable "nvidia.com/gpu: 2")
#define BIG(name) BIG_WITH(name, "", "")
#define SMALL_WITH(name, labels) NODE(name, IN("l4", "small") labels GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 1")
#define SMALL(name) SMALL_WITH(name, "")
#define SHARED(name) NODE(name, IN("shared", "small") L4_LABELS, "nvidia.com/gpu: 4")

#define DOWN(name) NODE_WITH(name, LABELS(name, IN("a100", "big") GFD("NVIDIA-A100-SXM4-80GB", 2, 1, "none")), \
    "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]", "nvidia.com/gpu: 2")
#define WITH_NIC LIMITS("nvidia.com/gpu: 1, example.com/nic: 1")
#define SINCE "creationTimestamp: '2027-01-01T00:00:00Z', "
#define SET_POD(namespace, set, ordinal, node, metadata, spec) \
    POD_WITH(namespace, set "-" #ordinal, SINCE metadata OWNER("StatefulSet", set), "nodeName: " node ", " spec)
#define APP(set, node) SET_POD("dev", set, 0, node, "", GPUS(1))
#define WITH_CPU(cpu) "containers: [{name: server, resources: {limits: {nvidia.com/gpu: 1}, requests: {cpu: " #cpu "}}}]"
#define AVOIDS_X GPUS(1) ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " \
    "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: x}}}]}}"
#define MOUNTS GPUS(1) ", volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
#define DAEMON(node, cpu) POD_WITH("kube-system", "agent-" node, OWNER("DaemonSet", "agent"), \
    "nodeName: " node ", containers: [{name: agent, resources: {requests: {cpu: " #cpu "}}}]")

#define USE(pod, node_, load, mib, ...) {pod, .utilization = load, .memory_mib = mib, .node = node_, __VA_ARGS__}
#define TWO_LIGHT {USE("x-0", "a", 10, 2000), USE("v-0", "b", 10, 2000)}

static const struct row {
    const char *name, *objects;
    const char *actions; /* for each node by name: k to keep, s to reslice, or r to remove */
    enum sw_plan_stage stage;
    struct use uses[10];
    double headroom;
    const char *config;  /* PRICES if NULL */
    const char *changes; /* "NAME=RESOURCE " for each changed workload; none if NULL */
    const char *says;    /* is part of a note, or of why a workload is left alone */
} rows[] = {
    {"two pods need one node", BIG("a") BIG("b") BIG("c") APP("x", "b") APP("v", "c"), "rkr"},
    {"the emptiest node goes", BIG("a") BIG("b") BIG("c") APP("x", "a") APP("v", "b") APP("z", "b") APP("w", "c"), "kkr"},
    {"CPU counts", BIG_WITH("a", "", "cpu: 8, ") BIG_WITH("b", "", "cpu: 8, ")
     SET_POD("dev", "x", 0, "a", "", WITH_CPU(5)) SET_POD("dev", "v", 0, "b", "", WITH_CPU(5)), "kk"},
    {"DaemonSets take their part, and keep no node", BIG_WITH("a", "", "cpu: 8, ") BIG_WITH("b", "", "cpu: 8, ") BIG_WITH("c", "", "cpu: 8, ")
     DAEMON("a", 1) DAEMON("b", 1) DAEMON("c", 1) SET_POD("dev", "x", 0, "a", "", WITH_CPU(4)) SET_POD("dev", "v", 0, "b", "", WITH_CPU(4)), "kkr"},
    {"the pod limit counts", BIG_WITH("a", "", "pods: 1, ") BIG_WITH("b", "", "pods: 1, ") APP("x", "a") APP("v", "b"), "kk"},
    {"anti-affinity counts in both directions", BIG("a") BIG("b")
     SET_POD("dev", "x", 0, "a", "labels: {app: x}, ", GPUS(1)) SET_POD("dev", "v", 0, "b", "", AVOIDS_X), "kk"},
    {"a volume that cannot be seen keeps its pod's zone", BIG_WITH("a", ZONE("east"), "") BIG_WITH("b", ZONE("west"), "")
     APP("x", "a") SET_POD("dev", "v", 0, "b", "", MOUNTS), "rk"},
    {"production stays on two nodes", BIG("a") BIG("b") SET_POD("prod", "x", 0, "a", "", GPUS(1)) SET_POD("prod", "x", 1, "b", "", GPUS(1)), "kk"},
    {"other services do not", BIG("a") BIG("b") APP("x", "a") SET_POD("dev", "x", 1, "b", "", GPUS(1)), "kr"},
    {"a pod with no controller pins its node", BIG("a") BIG("b") APP("x", "a") POD_WITH("dev", "bare", "", "nodeName: b, " GPUS(1)), "rk",
     .says = "dev/bare has no controller"},
    {"other resources count", BIG_WITH("a", "", "example.com/nic: 1, ") BIG_WITH("b", "", "example.com/nic: 1, ")
     SET_POD("dev", "x", 0, "a", "", WITH_NIC) SET_POD("dev", "v", 0, "b", "", WITH_NIC), "kk"},
    {"no pod moves to a spot node", BIG("a") BIG_WITH("b", "karpenter.sh/capacity-type: spot, ", "") APP("x", "a") APP("v", "b"), "kk"},
    {"a pod on a node that is down gets room elsewhere", DOWN("a") BIG("b") BIG("c") APP("x", "a"), "kkr", .says = "is not ready"},
    {"no pod moves to a node that is down", DOWN("a") BIG("b") SET_POD("dev", "x", 0, "b", "", GPUS(1) ", tolerations: [{operator: Exists}]"), "kk"},
    {"a pod without GPUs that selects nodes pins its node", BIG("a") BIG("b") APP("x", "a")
     SET_POD("dev", "v", 0, "b", "", "containers: [{name: c}], nodeSelector: {kubernetes.io/hostname: b}"), "rk", .says = "selects particular nodes"},
    {"so does one with anti-affinity", BIG("a") BIG("b") APP("x", "a")
     SET_POD("dev", "v", 0, "b", "", "containers: [{name: c}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
             "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: v}}}]}}"), "rk", .says = "or their pods"},
    {"and it gets no neighbour that it avoids", BIG("a") BIG("b") SET_POD("dev", "x", 0, "a", "labels: {app: x}, ", GPUS(1))
     SET_POD("dev", "v", 0, "b", "", "containers: [{name: c}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
             "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: x}}}]}}"), "kk"},
    {"a GPU pod that avoids pods without GPUs stays", BIG("a") BIG("b") SET_POD("dev", "v", 0, "a", "", AVOIDS_X)
     POD_WITH("dev", "x", "labels: {app: x}", "nodeName: b, containers: [{name: c}]"), "kk", .says = "against pods without GPUs"},
    {"a pod that takes GPUs without asking pins its node", BIG("a") BIG("b") APP("x", "a")
     SET_POD("dev", "v", 0, "b", "", "containers: [{name: c, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]"), "rk", .says = "without asking"},
    {"a pending pod gets room", BIG("a") BIG("b") APP("x", "a") POD_WITH("dev", "v-0", OWNER("StatefulSet", "v"), GPUS(2)), "kk"},
    {"one that fits nowhere is named", BIG("a") BIG("b") APP("x", "a") POD_WITH("dev", "v-0", OWNER("StatefulSet", "v"), GPUS(3)), "kr",
     .says = "dev/v-0 fits no node"},
    {"headroom keeps a node", BIG("a") BIG("b") BIG("c") APP("x", "a") APP("v", "a"), "kkr", .headroom = 10},
    {"a full pool is not short of headroom", BIG("a") APP("x", "a") APP("v", "a"), "k", .headroom = 10},

    {"a service counts at its peak", BIG("a") BIG("b") BIG("c") APP("x", "a"), "kkr",
     .uses = {USE("x-0", "a", 90, 60000), USE("x-1", "b", 90, 60000, .from = 10, .to = 50), USE("x-2", "c", 90, 60000, .from = 10, .to = 50)}},
    {"a service that is scaled to zero keeps its room", SMALL("a") SMALL("b"), "kr",
     .uses = {USE("api-7d9c6b5f44-x2k4p", "a", 90, 9000, .from = 10, .to = 200)}},
    {"work that no pod explains keeps its node", SMALL("a") SMALL("b"), "kr", .uses = {USE("", "a", 90, 9000)}, .says = "busy for no pod"},
    {"jobs that ran at different times share their room", SMALL("a") SMALL("b") SMALL("c"), "rkr",
     .uses = {USE("first-x7k2p", "a", 90, 9000, .from = 10, .to = 50), USE("second-b4n8q", "b", 90, 9000, .from = 60, .to = 90)}},
    {"jobs that ran together do not", SMALL("a") SMALL("b") SMALL("c"), "kkr",
     .uses = {USE("first-x7k2p", "a", 90, 9000, .from = 10, .to = 70), USE("second-b4n8q", "b", 90, 9000, .from = 60, .to = 90)}},
    {"light pods share a GPU", SHARED("a") SHARED("b") APP("x", "a") APP("v", "b"), "kr", .uses = TWO_LIGHT},
    {"busy ones do not", SHARED("a") SHARED("b") APP("x", "a") APP("v", "b"), "kk", .uses = {USE("x-0", "a", 60, 2000), USE("v-0", "b", 60, 2000)}},
    {"nor do those without history", SHARED("a") SHARED("b") SHARED("c") APP("x", "a") APP("v", "b"), "kkr"},

    {"light workloads move to replicas", SMALL("a") SMALL("b") APP("x", "a") APP("v", "b"), "sr", SW_PLAN_RIGHTSIZE, TWO_LIGHT,
     .changes = "v=nvidia.com/gpu.shared x=nvidia.com/gpu.shared "},
    {"also without prices", SMALL("a") SMALL("b") APP("x", "a") APP("v", "b"), "sr", SW_PLAN_RIGHTSIZE, TWO_LIGHT, .config = "{}",
     .changes = "v=nvidia.com/gpu.shared x=nvidia.com/gpu.shared "},
    {"where it also makes room for a pending pod", SMALL("a") SMALL("b") APP("x", "a") APP("v", "b") POD_WITH("dev", "w-0", OWNER("StatefulSet", "w"), GPUS(1)),
     "ks", SW_PLAN_RIGHTSIZE, TWO_LIGHT, .config = "{}", .changes = "v=nvidia.com/gpu.shared x=nvidia.com/gpu.shared "},
    {"but not past a cap", SMALL("a") SMALL("b") APP("x", "a") APP("v", "b"), "kk", SW_PLAN_RIGHTSIZE, TWO_LIGHT, .config = "replicaCap: 1"},
    {"production gets no replica", SMALL("a") SMALL("b") SET_POD("prod", "x", 0, "a", "", GPUS(1)) SET_POD("prod", "v", 0, "b", "", GPUS(1)), "kk",
     SW_PLAN_RIGHTSIZE, {USE("prod/x-0", "a", 10, 2000), USE("prod/v-0", "b", 10, 2000)}},
    {"a workload moves to a cheaper GPU", BIG("a") SMALL("b") APP("x", "a"), "rk", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)},
     .changes = "x=nvidia.com/gpu "},
    {"unless its load would not fit there", BIG("a") SMALL("b") APP("x", "a"), "kr", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 20, 2000)}},
    {"or that has no price", BIG("a") SMALL("b") APP("x", "a"), "kr", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)},
     .config = "prices: {instanceTypes: {big: {onDemand: 10}}}"},
    {"or that is a spot node", BIG("a") SMALL_WITH("b", "karpenter.sh/capacity-type: spot, ") APP("x", "a"), "kr", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)}},
    {"or it selects something else that the node lacks", BIG_WITH("a", "team: ads, ", "") SMALL("b")
     SET_POD("dev", "x", 0, "a", "", GPUS(1) ", nodeSelector: {team: ads}"), "kr", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)}},
    {"such as a compute capability", BIG_WITH("a", "nvidia.com/gpu.family: ampere, ", "") SMALL("b")
     SET_POD("dev", "x", 0, "a", "", GPUS(1) ", nodeSelector: {nvidia.com/gpu.family: ampere}"), "kr", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)}},
    {"or it asks to be kept", BIG("a") SMALL("b") SET_POD("dev", "x", 0, "a", "annotations: {sliceward.io/plan: keep}, ", GPUS(1)), "kr",
     SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)}, .says = "is annotated"},
    {"or it has under a day of history", BIG("a") SMALL("b") APP("x", "a"), "kr", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000, .from = 400)},
     .says = "under a day"},
    {"its load on an earlier model is scaled", SMALL("b") SMALL("c") APP("x", "b") APP("v", "c"), "kk", SW_PLAN_RIGHTSIZE,
     {USE("x-0", "a", 10, 2000, .to = 570, .model = "NVIDIA A100-SXM4-80GB"), USE("x-0", "b", 10, 2000, .from = 571), USE("v-0", "c", 10, 2000)}},
    {"nothing changes if no node goes", BIG("a") APP("x", "a"), "k", SW_PLAN_RIGHTSIZE, {USE("x-0", "a", 10, 2000)}},
    {"a pool's name may hold a node's", BIG("a100-1") BIG("b") SET_POD("prod", "x", 0, "a100-1", "", GPUS(1)) SET_POD("prod", "v", 0, "a100-1", "", GPUS(1))
     SET_POD("prod", "z", 0, "b", "", GPUS(1)), "rs", SW_PLAN_RIGHTSIZE,
     {USE("prod/x-0", "a100-1", 5, 2000), USE("prod/v-0", "a100-1", 5, 2000, .gpu = 1), USE("prod/z-0", "b", 5, 2000)},
     .changes = "v=nvidia.com/mig-1g.10gb x=nvidia.com/mig-1g.10gb z=nvidia.com/mig-1g.10gb "},
    {"production leaves a shared GPU, though that takes a node", SHARED("a") SMALL("b") APP("v", "a") SET_POD("prod", "x", 0, "a", "", GPUS(1)), "kk",
     SW_PLAN_RIGHTSIZE, {USE("prod/x-0", "a", 10, 2000)}, .changes = "x=nvidia.com/gpu "},

    {"an idle workload is scaled to zero", BIG("a") APP("x", "a"), "r", SW_PLAN_IDLE, {USE("x-0", "a", 0, 2000)}, .changes = "x=0 "},
    {"but not in production", BIG("a") SET_POD("prod", "x", 0, "a", "", GPUS(1)), "k", SW_PLAN_IDLE, {USE("prod/x-0", "a", 0, 2000)}},
    {"nor if its node stays anyway", BIG("a") APP("x", "a") APP("v", "a"), "k", SW_PLAN_IDLE, {USE("x-0", "a", 0, 2000), USE("v-0", "a", 90, 60000, .gpu = 1)}},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    struct scene scene = {row->objects, row->config ? row->config : PRICES, .lists_pods = true};
    SW_AUTO_BUF struct sw_buf actions = {0};
    SW_AUTO_BUF struct sw_buf changes = {0};
    SW_AUTO_BUF struct sw_buf said = {0};

    memcpy(scene.uses, row->uses, sizeof scene.uses);

    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&scene);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){row->stage, row->headroom});
    SW_EACH (node, plan->nodes)
        sw_buf_add_char(&actions, "ksr"[node->action]);
    SW_EACH (workload, plan->workloads) {
        if (workload->change != SW_WORKLOAD_UNCHANGED)
            sw_buf_printf(&changes, "%s=%s ", workload->workload.name,
                          workload->change == SW_WORKLOAD_RESIZED ? workload->resource : "0");
        sw_buf_add(&said, workload->left_alone ? workload->left_alone : "");
    }
    SW_EACH (note, plan->notes)
        sw_buf_add(&said, note->text);

    assert_string_equal(sw_buf_text(&actions), row->actions);
    assert_string_equal(sw_buf_text(&changes), row->changes ? row->changes : "");
    if (row->says)
        assert_contains(sw_buf_text(&said), row->says);
}

/* The later job holds more replicas, so the pool's peak alone keeps no room for the first. */
static void a_job_on_shared_gpus_keeps_room_for_its_pods_of_every_size(void **state)
{
#define FIRST(pod, gpu_) \
    USE("first-29990000-" pod, "a", 30, 2000, .gpu = gpu_, .from = 10, .to = 50)
#define LATER(pod, gpu_) USE("later-29990300-" pod, "a", 5, 2000, .gpu = gpu_, .from = 70, .to = 90)
    const struct scene scene = {
        NODE("a", GFD("NVIDIA-L4-SHARED", 8, 4, "time-slicing"), "nvidia.com/gpu: 32"),
        .uses = {FIRST("x7k2p", 0), FIRST("x7k2p", 1), FIRST("b4n8q", 2), LATER("x7k2p", 0),
                 LATER("x7k2p", 1), LATER("b4n8q", 2), LATER("b4n8q", 3)},
        .lists_pods = true};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&scene);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){SW_PLAN_CONSOLIDATE});

    assert_int_equal(plan->workloads.count, 2);
    SW_EACH (workload, plan->workloads)
        assert_int_equal(workload->peak_pods, 2);
}

int main(void)
{
    ADD_TEST(a_job_on_shared_gpus_keeps_room_for_its_pods_of_every_size);
    ADD_ROWS(rows, test_row);
    return run_added();
}
