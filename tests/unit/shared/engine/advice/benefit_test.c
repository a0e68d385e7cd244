/* When a change is advised, for a node by itself and for the nodes of a pool. */
#include "shared/codec/status.h"
#include "tests/support/scene.h"

/* clang-format off */
#define BIG A100("node")
#define MIG NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 7", "nvidia.com/mig-1g.10gb: 7")
#define MPS(product, gpus, allocatable) NODE("node", GFD(product, gpus, 4, "mps"), "nvidia.com/gpu: " allocatable)
#define LIGHT {"a", 0, 10, 3000}, {"b", 1, 10, 3000}
#define SLICES(name, gpu, load) {name, gpu, load, 3000, "1g.10gb"}

#define POOLED(name, product, label) NODE(name, GFD(product, 4, 1, "none") ", " label, "nvidia.com/gpu: 4")
#define PAIR(product, label) POOLED("node", product, label) POOLED("other", product, label)
#define KARPENTER "karpenter.sh/nodepool: p"
#define L4_POOL PAIR("NVIDIA-L4", KARPENTER)
#define A100_POOL PAIR("NVIDIA-A100-SXM4-80GB", KARPENTER)
#define NODE_GROUP PAIR("NVIDIA-L4", "eks.amazonaws.com/nodegroup: p")
#define SHARED_POOL NODE("node", L4_LABELS ", " KARPENTER, "nvidia.com/gpu: 4") NODE("other", L4_LABELS ", " KARPENTER, "nvidia.com/gpu: 4")
#define ON_OTHER(name, gpu, load, mib) {name, gpu, load, mib, .node = "other"}

static const struct row {
    const char *name;
    struct scene scene;
    const char *state, *outcome;
    int64_t gpus_freed;
    const char *target;   /* what "node" should change to; NULL for no change */
    const char *obstacle; /* in its pool */
} rows[] = {
    {"two workloads on one GPU free one", .scene = {BIG, .uses = {LIGHT}},
     .state = "ChangeAdvised", .outcome = "This frees 1 GPU.", .gpus_freed = 1, .target = "MIG with 7 x 1g.10gb on each GPU"},
    {"one workload frees none", .scene = {BIG, .uses = {{"a", 0, 10, 3000}}}, .state = "NothingToGain", .outcome = "would free no GPU"},
    {"nor does an empty node", .scene = {BIG, .uses = {{"", 0, 0, 0}}}, .state = "NothingToGain"},
    {"a lone busy pod has all of a time-sliced GPU", .scene = {L4("node"), .uses = {{"a", 0, 95, 3000}}}, .state = "NothingToGain"},
    {"fewer replicas for pods that have room", .scene = {L4("node"), .uses = {{"a", 0, 70, 3000}, {"b", 0, 70, 3000}}}, .state = "NothingToGain"},
    {"a crowded GPU", .scene = {L4("node"), .uses = {{"a", 0, 99, 3000}, {"b", 0, 99, 3000}, {"c", 0, 99, 3000}}},
     .state = "ChangeAdvised", .outcome = "This ends an overload.", .target = "time-slicing with 2 replicas of each GPU"},
    {"a saturated slice", .scene = {MIG, .uses = {SLICES("a", 0, 99)}},
     .state = "ChangeAdvised", .outcome = "This ends an overload.", .target = "MIG with 3 x 2g.20gb on each GPU"},
    {"a slice that is busy enough for others", .scene = {MIG, .uses = {SLICES("a", 0, 80)}}, .state = "AlreadyApplied"},
    {"is too busy for production", .scene = {MIG, .uses = {SLICES("prod/a", 0, 80)}},
     .state = "ChangeAdvised", .outcome = "This ends an overload.", .target = "MIG with 3 x 2g.20gb on each GPU"},
    {"production on a shared GPU", .scene = {L4("node"), .uses = {{"prod/a", 0, 10, 3000}}},
     .state = "ChangeAdvised", .outcome = "a rule forbids", .target = "whole GPUs"},
    {"no more replicas on a guess at each pod's memory", .scene = {NODE("node", GFD("NVIDIA-L4-SHARED", 2, 2, "time-slicing"), "nvidia.com/gpu: 4"),
      .uses = {{"a", 0, 20, 8000}, {"b", 0, 20, 8000}, {"c", 1, 20, 8000}, {"d", 1, 20, 8000}}}, .state = "NothingToGain", .outcome = "is not known"},

    {"MPS that works", .scene = {MPS("NVIDIA-L4-SHARED", 1, "4"), .uses = {{"a", 0, 60, 3000}, {"b", 0, 60, 3000}}}, .state = "AlreadyApplied"},
    {"also where MIG is possible", .scene = {MPS("NVIDIA-A100-SXM4-80GB-SHARED", 1, "4"), .uses = {{"a", 0, 10, 3000}}}, .state = "AlreadyApplied"},
    {"an empty MPS node", .scene = {MPS("NVIDIA-L4-SHARED", 1, "4"), "engine: {maxReplicas: 3}", {{"", 0, 0, 0}}}, .state = "NothingToGain"},
    {"crowded MPS stays MPS", .scene = {MPS("NVIDIA-L4-SHARED", 1, "4"), .uses = {{"a", 0, 99, 3000}, {"b", 0, 99, 3000}, {"c", 0, 99, 3000}}},
     .state = "ChangeAdvised", .target = "MPS with 2 replicas of each GPU"},
    {"MPS holds a lone busy pod to its share", .scene = {MPS("NVIDIA-L4-SHARED", 1, "4"), .uses = {{"a", 0, 95, 3000}}}, .state = "ChangeAdvised", .target = "whole GPUs"},
    {"production under MPS", .scene = {MPS("NVIDIA-L4-SHARED", 1, "4"), .uses = {{"prod/a", 0, 10, 3000}}}, .state = "ChangeAdvised", .target = "whole GPUs"},

    {"a pool that agrees", .scene = {L4_POOL, .uses = {LIGHT, ON_OTHER("c", 0, 10, 3000)}},
     .state = "ChangeAdvised", .gpus_freed = 1, .target = "time-slicing with 4 replicas of each GPU"},
    {"a node that gains nothing follows its pool", .scene = {L4_POOL, .uses = {{"a", 0, 10, 3000}, ON_OTHER("b", 0, 10, 3000), ON_OTHER("c", 1, 10, 3000)}},
     .state = "DecidedByPool", .outcome = "should be time-slicing", .target = "time-slicing with 4 replicas of each GPU"},
    {"so does an empty one", .scene = {A100_POOL, .uses = {ON_OTHER("b", 0, 10, 3000), ON_OTHER("c", 1, 10, 3000)}},
     .state = "DecidedByPool", .target = "MIG with 7 x 1g.10gb on each GPU"},
    {"a pool takes its fewest replicas", .scene = {L4_POOL, .uses = {LIGHT, ON_OTHER("c", 0, 40, 3000)}},
     .state = "DecidedByPool", .gpus_freed = 1, .target = "time-slicing with 2 replicas of each GPU"},
    {"and its largest slice", .scene = {A100_POOL, .uses = {LIGHT, ON_OTHER("prod/c", 0, 15, 3000)}},
     .state = "DecidedByPool", .gpus_freed = 1, .target = "MIG with 3 x 2g.20gb on each GPU"},
    {"and the most whole GPUs", .scene = {A100_POOL, .uses = {LIGHT, ON_OTHER("c", 0, 10, 3000), ON_OTHER("d", 1, 10, 3000), ON_OTHER("e", 2, 90, 3000)}},
     .state = "DecidedByPool", .target = "MIG with 7 x 1g.10gb on all but 1 of the GPUs"},
    {"production on another node", .scene = {L4_POOL, .uses = {LIGHT, ON_OTHER("prod/api", 0, 10, 3000)}},
     .state = "DecidedByPool", .outcome = "Leave the node as it is", .obstacle = "node other. 1 of 1 workload is of low intensity, but prod/api must not share"},
    {"a declared pool counts", .scene = {PAIR("NVIDIA-L4", "team: a"), "pools: [{name: p, nodeLabels: {team: a}}]", {LIGHT, ON_OTHER("prod/api", 0, 10, 3000)}},
     .state = "DecidedByPool", .obstacle = "prod/api"},
    {"and an autoscaled node group", .scene = {NODE_GROUP, "autoscaled: true", {LIGHT, ON_OTHER("prod/api", 0, 10, 3000)}}, .state = "DecidedByPool", .obstacle = "prod/api"},
    {"and a pool of GKE's", .scene = {PAIR("NVIDIA-L4", "cloud.google.com/gke-nodepool: p, cloud.google.com/gke-accelerator: nvidia-l4"), .uses = {LIGHT, ON_OTHER("prod/api", 0, 10, 3000)}},
     .state = "DecidedByPool", .obstacle = "prod/api"},
    {"a node of a fixed group changes by itself", .scene = {NODE_GROUP, .uses = {LIGHT, ON_OTHER("prod/api", 0, 10, 3000)}},
     .state = "ChangeAdvised", .gpus_freed = 1, .target = "time-slicing with 4 replicas of each GPU"},
    {"so does one that only has an instance type", .scene = {PAIR("NVIDIA-L4", "node.kubernetes.io/instance-type: g6"), .uses = {LIGHT, ON_OTHER("prod/api", 0, 10, 3000)}},
     .state = "ChangeAdvised", .gpus_freed = 1, .target = "time-slicing with 4 replicas of each GPU"},
    {"a workload that would have to leave the pool", .scene = {L4_POOL, .uses = {LIGHT, ON_OTHER("c", 0, 10, 3000), ON_OTHER("d", 1, 10, 3000), ON_OTHER("e", 2, 90, 3000)}},
     .state = "DecidedByPool", .obstacle = "dev/e would have to leave the pool: it has high intensity."},
    {"a node without data", .scene = {L4_POOL, .uses = {LIGHT, ON_OTHER("", 0, 90, 3000)}}, .state = "DecidedByPool", .obstacle = "node other. No data: "},
    {"a node with another model", .scene = {POOLED("node", "NVIDIA-A30", KARPENTER) POOLED("other", "NVIDIA-L4", KARPENTER), .uses = {LIGHT}},
     .state = "DecidedByPool", .obstacle = "Its GPUs differ"},
    {"a cap that only the pool exceeds", .scene = {L4_POOL, "replicaCap: 3", {LIGHT, ON_OTHER("c", 0, 10, 3000), ON_OTHER("d", 1, 10, 3000)}},
     .state = "DecidedByPool", .obstacle = "namespace dev past its cap"},
    {"one violation does not take the replicas of a pool's other pods", .scene = {SHARED_POOL, .uses = {{"prod/a", 0, 10, 3000}, ON_OTHER("c", 0, 10, 3000), ON_OTHER("d", 0, 10, 3000)}},
     .state = "DecidedByPool", .outcome = "shares a GPU against a rule", .obstacle = "dev/d would have to leave the pool"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    const struct sw_node_advice *node = sw_find_node_advice(&analysis->advice, "node");

    assert_string_equal(sw_status_advice_reason(node), row->state);
    assert_contains(node->outcome, row->outcome ? row->outcome : "");
    assert_int_equal(node->recommendation.gpus_freed, row->gpus_freed);
    assert_string_equal(node->target ? sw_layout_text(node->target, &arena) : "no change",
                        row->target ? row->target : "no change");
    if (row->obstacle)
        assert_contains(node->pool->obstacle, row->obstacle);

    const struct sw_node_advice *other = sw_find_node_advice(&analysis->advice, "other");
    if (node->pool)
        assert_string_equal(other->target ? sw_layout_text(other->target, &arena) : "no change",
                            row->target ? row->target : "no change");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
