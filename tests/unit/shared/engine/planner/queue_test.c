#include "shared/engine/planner/queue.h"
#include "tests/support/fixtures.h"

#define NODE_THAT(spec) \
    NODE_WITH("node", LABELS("node", A100_LABELS), spec, "nvidia.com/gpu: 8") POD("dev", GPUS(1))

/* clang-format off */
static const struct row {
    const char *name, *objects;
    double stranded;
} rows[] = {
    {.name = "a pending pod can use a free node", .objects = NODE_THAT(""), .stranded = 0},
    {.name = "it cannot use a cordoned node", .objects = NODE_THAT("unschedulable: true"), .stranded = 8},
    {.name = "it cannot use a node that is not ready",
     .objects = NODE_THAT("taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]"), .stranded = 8},
    {.name = "it cannot use the rest of a GPU that HAMi divides",
     .objects = HAMI("node") POD_WITH("dev", "a", "", LIMITS("nvidia.com/gpu: 2, nvidia.com/gpucores: 10") ", nodeName: node") POD("dev", GPUS(1)),
     .stranded = 1.8},
    {.name = "it can use only the one of two equivalent nodes that it names",
     .objects = A100("a") A100("b") POD("dev", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: b}"), .stranded = 8},
    {.name = "a rule keeps it off a shared GPU", .objects = L4("a") POD("prod", GPUS(1)), .stranded = 1},
    {.name = "the same pod in another namespace may use that GPU",
     .objects = L4("a") POD("prod", GPUS(1)) POD("dev", GPUS(1)) POD("production", GPUS(1)), .stranded = 0},
    {.name = "only one of two pods tolerates the node's taint",
     .objects = NODE_THAT("taints: [{key: a, effect: NoSchedule}]") POD("lab", GPUS(1) ", tolerations: [{key: a, operator: Exists}]"), .stranded = 0},
    {.name = "only one of two pods is small enough",
     .objects = A100("a") POD("dev", GPUS(9)) POD("lab", GPUS(8)) POD("test", GPUS(10)), .stranded = 0},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->objects);

    assert_near(sw_queue_of(cluster, NOW).stranded_gpus, row->stranded);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
