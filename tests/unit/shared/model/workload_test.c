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
};

static void test_naming(void **state)
{
    const struct naming_row *row = *state;

    assert_int_equal(sw_workload_names_pod(row->workload, row->pod), row->matches);
}

int main(void)
{
    ADD_ROWS(owners, test_owner);
    ADD_ROWS(namings, test_naming);
    return run_added();
}
