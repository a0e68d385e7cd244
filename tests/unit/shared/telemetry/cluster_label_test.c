#include "shared/codec/fields.h"
#include "shared/telemetry/cluster_label.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define OBJECTS A100("a") A100("b") NODE("cpu", "", "") POD_WITH("dev", "x", "", GPUS(1) ", nodeName: a")
#define GPU(node, uuid, labels) "{Hostname: " node ", gpu: '0', UUID: GPU-" #uuid ", " labels "},"
#define RUNS(pod) ", namespace: dev, pod: " pod
#define NODE_INFO(node, labels) "{node: " node ", " labels "},"
#define OURS(labels) GPU("a", 1, labels RUNS("x")) GPU("b", 2, labels)

static const struct row {
    const char *name;
    const char *current, *past, *given;
    const char *matchers, *error;
} rows[] = {
    {.name = "one cluster", .current = OURS("cluster: w"), .past = GPU("gone", 9, "cluster: w"), .matchers = ""},
    {.name = "other nodes", .current = OURS("cluster: w") GPU("c", 3, "cluster: e"), .matchers = "cluster=~\"w\""},
    {.name = "the same node names, and other pods",
     .current = OURS("cluster: w") GPU("a", 3, "cluster: e" RUNS("y")) GPU("b", 4, "cluster: e"), .matchers = "cluster=~\"w\""},
    {.name = "the same nodes and pods",
     .current = OURS("k8s_cluster: w") GPU("a", 3, "k8s_cluster: e" RUNS("x")) GPU("b", 4, "k8s_cluster: e"), .error = "\"k8s_cluster\" (\"e\", \"w\")"},
    {.name = "an idle twin does not win over a pod that has just gone",
     .current = GPU("a", 1, "cluster: w" RUNS("gone")) GPU("a", 3, "cluster: e"), .error = "\"cluster\""},
    {.name = "none is ours", .current = GPU("c", 3, "cluster: e") GPU("d", 4, "cluster: f"), .error = "\"cluster\""},
    {.name = "the only one is not ours", .current = GPU("c", 3, "cluster: e"), .error = "\"cluster\" (\"e\")"},
    {.name = "unless the user says so", .current = GPU("c", 3, "cluster: e"), .given = "cluster", .matchers = ""},
    {.name = "a cluster that has stopped reporting", .current = OURS("cluster: w"), .past = GPU("a", 3, "cluster: e"), .matchers = "cluster=~\"w\""},
    {.name = "a cluster with no GPUs", .current = OURS("cluster: w") NODE_INFO("c", "cluster: e"), .matchers = "cluster=~\"w\""},
    {.name = "ours has no GPUs now", .current = NODE_INFO("cpu", "cluster: w") GPU("c", 3, "cluster: e"), .matchers = "cluster=~\"w\""},
    {.name = "ours was renamed", .current = OURS("cluster: w") GPU("c", 3, "cluster: e"), .past = GPU("a", 1, "cluster: old"), .matchers = "cluster=~\"old|w\""},
    {.name = "ours has no value", .current = OURS("job: j") GPU("c", 3, "cluster: e"), .matchers = "cluster=~\"\""},
    {.name = "the label is new", .current = OURS("cluster: w"), .past = GPU("gone", 9, "job: j"), .matchers = ""},
    {.name = "only kube-state-metrics has the label", .current = OURS("job: j") NODE_INFO("a", "cluster: w"), .matchers = ""},
    {.name = "a label of any name", .current = OURS("site: w") GPU("c", 3, "site: e"), .matchers = "site=~\"|w\""},
    {.name = "a label with dots", .current = OURS("k8s.cluster.name: w") GPU("c", 3, "k8s.cluster.name: e"), .matchers = "\"k8s.cluster.name\"=~\"w\""},
    {.name = "twins under a label of any name",
     .current = GPU("a", 1, "site: w") GPU("a", 3, "site: e"), .error = "\"site\""},
    {.name = "two labels together",
     .current = OURS("cluster: p, location: w") GPU("c", 3, "cluster: p, location: e") GPU("d", 4, "cluster: q, location: w"),
     .matchers = "cluster=~\"p\",location=~\"|w\""},
    {.name = "a pool whose nodes are gone", .current = OURS("pool: steady"), .past = GPU("gone", 9, "pool: spot"), .matchers = ""},
    {.name = "zones", .current = GPU("a", 1, "zone: z1") GPU("b", 2, "zone: z2") GPU("leaving", 3, "zone: z3"), .matchers = ""},
    {.name = "two servers scrape it", .current = OURS("prometheus: p") OURS("prometheus: q"), .matchers = ""},
    {.name = "a value stays text", .current = OURS("cluster: 'w\"|'") GPU("c", 3, "cluster: e"), .matchers = "cluster=~\"w\\x22\\\\|\""},
};
/* clang-format on */

static void add_all(struct sw_store_survey *survey, const char *series, bool is_current)
{
    SW_AUTO_JSON struct json_object *json =
        json_of(sw_arena_printf(survey->finder.arena, "{all: [%s]}", series ? series : ""));

    SW_JSON_ITEMS (item, SW_JSON_AT(SW_JSON_LENIENT(json), "all")) {
        const sw_labels labels = sw_decode_labels(&item, "", survey->finder.arena);

        sw_store_survey_add(survey, &labels, is_current);
    }
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, OBJECTS);
    struct sw_store_survey survey = {.finder = {.cluster = cluster, .arena = &arena}};
    struct sw_error err = {0};
    sw_labels given = {0};

    if (row->given)
        sw_labels_set(&given, &arena, row->given, "e");
    add_all(&survey, row->current, true);
    add_all(&survey, row->past, false);

    const char *matchers = sw_cluster_matchers(&survey, &given, &err);
    assert_string_equal(matchers ? matchers : "ambiguous",
                        row->error ? "ambiguous" : row->matchers);
    assert_contains(err.message, row->error ? row->error : "");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
