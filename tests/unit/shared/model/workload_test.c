#include "shared/model/workload.h"

#include "tests/support/fixtures.h"

#define OWNED(kind, name, labels) \
    POD_WITH("a", "p", \
             "labels: {" labels "}, ownerReferences: [{kind: " kind ", name: " name \
             ", controller: true}]", \
             GPUS(1))

/* clang-format off */
static const struct owner_row {
    const char *name, *pod, *kind, *workload;
} owners[] = {
    {.name = "a Deployment", .pod = OWNED("ReplicaSet", "api-v2-7d9c6b5f44", "pod-template-hash: 7d9c6b5f44"),
     .kind = "Deployment", .workload = "api-v2"},
    {.name = "a bare ReplicaSet", .pod = OWNED("ReplicaSet", "api-server", ""), .kind = "ReplicaSet", .workload = "api-server"},
    {.name = "a CronJob", .pod = OWNED("Job", "nightly-29985120", ""), .kind = "CronJob", .workload = "nightly"},
    {.name = "a Job named with a date", .pod = OWNED("Job", "backfill-20261225", ""), .kind = "Job",
     .workload = "backfill-20261225"},
    {.name = "a Job named with a Unix time", .pod = OWNED("Job", "train-1735142400", ""), .kind = "Job", .workload = "train-1735142400"},
    {.name = "a Job named with a serial number", .pod = OWNED("Job", "ci-87654321", ""), .kind = "Job", .workload = "ci-87654321"},
    {.name = "a minute before CronJobs were named so", .pod = OWNED("Job", "ci-12345678", ""), .kind = "Job", .workload = "ci-12345678"},
    {.name = "a minute years after the pod was made", .kind = "Job", .workload = "backfill-31122026",
     .pod = POD_WITH("a", "p", "creationTimestamp: '2026-12-31T00:00:00Z', ownerReferences: [{kind: Job, name: backfill-31122026}]", GPUS(1))},
    {.name = "a run that was suspended for months", .kind = "CronJob", .workload = "nightly",
     .pod = POD_WITH("a", "p", "creationTimestamp: '2027-06-01T00:00:00Z', ownerReferences: [{kind: Job, name: nightly-29985120}]", GPUS(1))},
    {.name = "any other owner", .pod = OWNED("RayCluster", "ray", ""), .kind = "RayCluster", .workload = "ray"},
    {.name = "a static pod", .pod = OWNED("Node", "node-1", ""), .kind = "Pod", .workload = "p"},
};
/* clang-format on */

static void test_owner(void **state)
{
    const struct owner_row *row = *state;
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);

    assert_string_equal(pod->gpu->workload.kind, row->kind);
    assert_string_equal(pod->gpu->workload.name, row->workload);
}

static const struct naming_row {
    const char *pod;
    struct sw_workload workload;
    bool matches;
} namings[] = {
    {.pod = "api-7d9c6b5f44-x2k4p", .workload = {"Deployment", "api"}, .matches = true},
    {.pod = "api-v2-7d9c6b5f44-x2k4p", .workload = {"Deployment", "api"}, .matches = false},
    {.pod = "db-12", .workload = {"StatefulSet", "db"}, .matches = true},
    {.pod = "db-old-1", .workload = {"StatefulSet", "db"}, .matches = false},
    {.pod = "train-x2k4p", .workload = {"Job", "train"}, .matches = true},
    {.pod = "train-3-x2k4p", .workload = {"Job", "train"}, .matches = true},
    {.pod = "nightly-29985120-x2k4p", .workload = {"CronJob", "nightly"}, .matches = true},
    {.pod = "nightly-20261225-x2k4p", .workload = {"CronJob", "nightly"}, .matches = false},
};

static void test_naming(void **state)
{
    const struct naming_row *row = *state;

    assert_int_equal(sw_workload_names_pod(row->workload, row->pod), row->matches);
}

static const struct guess_row {
    const char *name, *kind, *stem;
} guesses[] = {
    {.name = "nightly-29985120-x2k4p", .kind = "CronJob", .stem = "nightly"},
    {.name = "nightly-20261225-x2k4p", .kind = "Pod", .stem = "nightly"},
    {.name = "nightly-1735142400-bcdfg", .kind = "Pod", .stem = "nightly"},
    {.name = "llama3-eval-2026-12-25", .kind = "Pod", .stem = "llama3-eval"},
    {.name = "api-7d9c6b5f44-x2k4p", .kind = "Deployment", .stem = "api"},
    {.name = "12-34", .kind = "Pod", .stem = "12"},
};

static void test_guess(void **state)
{
    const struct guess_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_string_equal(sw_workload_guess(&arena, row->name, 0).kind, row->kind);
    assert_string_equal(sw_arena_slice(&arena, row->name, sw_workload_stem_length(row->name)),
                        row->stem);
}

int main(void)
{
    ADD_ROWS(guesses, test_guess);
    ADD_ROWS(owners, test_owner);
    ADD_ROWS(namings, test_naming);
    return run_added();
}
