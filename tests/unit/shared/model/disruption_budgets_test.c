#include "shared/model/disruption_budgets.h"

#include "shared/codec/kinds.h"
#include "shared/codec/pod.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define PODS \
    POD_WITH("ns", "gpu", "labels: {app: gpu}", GPUS(1) ", nodeName: n") \
    POD_WITH("ns", "plain", "labels: {app: plain}", "containers: [{name: a}], nodeName: n")
#define PDB_IN(namespace, name, spec, status) \
    "---\n{kind: PodDisruptionBudget, metadata: {namespace: " namespace ", name: " name "}, spec: {" spec "}, status: {" status "}}\n"
#define OF(app) "selector: {matchLabels: {app: " app "}}, "
#define PDB(spec, expected, allowed) PDB_IN("ns", "a", spec, "expectedPods: " #expected ", disruptionsAllowed: " #allowed)

static const struct row {
    const char *name, *objects;
    size_t budgets, pods;
    enum sw_blockage cause;
} rows[] = {
    {"no budget", PODS},
    {"one at a time", PODS PDB(OF("gpu") "maxUnavailable: 1", 3, 1)},
    {"a percentage rounds up", PODS PDB(OF("gpu") "maxUnavailable: 1%", 3, 1)},
    {"none may go", PODS PDB(OF("gpu") "maxUnavailable: 0", 3, 0), .budgets = 1, .pods = 1, SW_BLOCKS_ALWAYS},
    {"the only pod must stay", PODS PDB(OF("gpu") "minAvailable: 1", 1, 0), .budgets = 1, .pods = 1, SW_BLOCKS_ALWAYS},
    {"90 % of three is three", PODS PDB(OF("gpu") "minAvailable: 90%", 3, 0), .budgets = 1, .pods = 1, SW_BLOCKS_ALWAYS},
    {"no status yet", PODS PDB_IN("ns", "a", OF("gpu") "minAvailable: 100%", ""), .budgets = 1, .pods = 1, SW_BLOCKS_ALWAYS},
    {"another pod is down", PODS PDB(OF("gpu") "minAvailable: 2", 3, 0), .budgets = 1, .pods = 1, SW_BLOCKS_FOR_NOW},
    {"a pod without GPUs", PODS PDB(OF("plain") "maxUnavailable: 0", 1, 0), .budgets = 1, .pods = 1, SW_BLOCKS_ALWAYS},
    {"an empty selector", PODS PDB("selector: {}, maxUnavailable: 0", 2, 0), .budgets = 1, .pods = 2, SW_BLOCKS_ALWAYS},
    {"no selector", PODS PDB("maxUnavailable: 0", 0, 0)},
    {"other pods", PODS PDB(OF("other") "maxUnavailable: 0", 1, 0)},
    {"another namespace", PODS PDB_IN("other", "a", OF("gpu") "maxUnavailable: 0", "")},
    {"two budgets for one pod", PODS PDB(OF("gpu") "maxUnavailable: 1", 3, 1) PDB_IN("ns", "b", OF("gpu") "maxUnavailable: 1", ""),
     .budgets = 2, .pods = 1, SW_BLOCKS_OVERLAP},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;

    sw_pod_keep_all_labels(true);

    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->objects);
    const struct sw_pod *pods[] = {sw_cluster_get(cluster, SW_KIND_POD, "ns/gpu"),
                                   sw_cluster_get(cluster, SW_KIND_POD, "ns/plain")};
    const sw_blocking_budgets found =
        sw_budgets_blocking(cluster, &(sw_pod_list){pods, SW_COUNT(pods)}, &arena);

    assert_int_equal(found.count, row->budgets);
    SW_EACH (blocking, found) {
        assert_int_equal(blocking->cause, row->cause);
        assert_int_equal(blocking->pods.count, row->pods);
    }
}

static void a_server_keeps_no_labels_of_other_pods(void **state)
{
    sw_pod_keep_all_labels(false);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, PODS);
    assert_null(sw_pod_labels(sw_cluster_get(cluster, SW_KIND_POD, "ns/plain")));
}

static void a_bad_amount_is_an_error(void **state)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *object = json_of(PDB("minAvailable: half", 1, 1));
    const struct sw_json root = sw_json_root(object, &err);

    assert_null(sw_decode(SW_KIND_DISRUPTION_BUDGET, &root, ""));
    assert_contains(err.message, "spec.minAvailable: expected a number of pods or a percentage");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_server_keeps_no_labels_of_other_pods);
    ADD_TEST(a_bad_amount_is_an_error);
    return run_added();
}
