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
