#include "server/controller/annotations.h"
#include "server/controller/changes.h"
#include "shared/codec/status.h"
#include "shared/telemetry/collector.h"
#include "tests/support/scene.h"

#define ONE_POD(utilization, memory) \
    { \
        A100("node"), .uses = { {"a", 0, utilization, memory} } \
    }

/* The kinds that need a write when what was published for `before` meets the advice of `after`. */
static const struct change_row {
    const char *name;
    struct scene before, after;
    const char *writes;
} changes[] = {
    {"nothing changes", .before = ONE_POD(50, 25000), .after = ONE_POD(50, 25000), .writes = ""},
    {"measurements move a little", .before = ONE_POD(50, 25000), .after = ONE_POD(52, 25600),
     .writes = ""},
    {"load moves", .before = ONE_POD(50, 25000), .after = ONE_POD(60, 25000),
     .writes = "Node Pod NodeTwin WorkloadProfile "},
    {"the status changes", .before = ONE_POD(39, 25000), .after = ONE_POD(41, 25000),
     .writes = "Pod WorkloadProfile "},
};

static const char *published_for(const struct sw_analysis *analysis, struct sw_arena *arena)
{
    const struct sw_node_advice *node = sw_find_node_advice(&analysis->advice, "node");
    const struct sw_annotations of_node = sw_node_annotations(node, NULL, arena),
                                of_pod = sw_pod_annotations(
                                    analysis, &analysis->advice.workloads.items[0], arena);
    SW_AUTO_JSON struct json_object *twin = sw_json_new_object();
    sw_node_status_fill(twin, analysis, node);
    SW_AUTO_JSON struct json_object *profile =
        sw_profile_status_encode(&analysis->advice.workloads.items[0]);

#define ANNOTATIONS \
    "annotations: {" SW_ANNOTATION_USAGE ": \"%s\", " SW_ANNOTATION_ADVICE ": \"%s\"%s}"
    return sw_arena_printf(
        arena,
        NODE_WITH("node", ANNOTATIONS, "", "") POD_WITH(
            "dev", "a", ANNOTATIONS,
            GPUS(
                1) ", nodeName: node") "---\n{kind: NodeTwin, metadata: {name: node}, status: %s}\n"
                                       "---\n{kind: WorkloadProfile, metadata: {namespace: dev, "
                                       "name: pod-a}, status: %s}\n",
        of_node.usage.text, of_node.advice.text, "", of_pod.usage.text, of_pod.advice.text,
        sw_arena_printf(
            arena, ", " SW_ANNOTATION_PLACEMENT ": \"%s\"",
            sw_placement_annotation(
                analysis, analysis->advice.workloads.items[0].profile->pods.items[0], arena)
                .text),
        sw_json_dump(twin), sw_json_dump(profile));
}

static void test_change(void **state)
{
    static const char *const names[] = {[SW_KIND_NODE] = "Node ",
                                        [SW_KIND_POD] = "Pod ",
                                        [SW_KIND_NODE_TWIN] = "NodeTwin ",
                                        [SW_KIND_WORKLOAD_PROFILE] = "WorkloadProfile "};
    const struct change_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *before = scene_advice(&row->before);
    SW_AUTO_UNREF const struct sw_analysis *after = scene_advice(&row->after);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, published_for(before, &arena));
    SW_AUTO_BUF struct sw_buf writes = {0};

    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (sw_changes_find(after, cluster, kind, &(struct sw_pruned_fields){0}, SIZE_MAX, &arena)
                .count > 0)
            sw_buf_add(&writes, names[kind]);
    assert_string_equal(sw_buf_text(&writes), row->writes);
}

static size_t count_changes(const struct sw_analysis *analysis,
                            const struct sw_cluster_state *cluster)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    size_t count = 0;

    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        count += sw_changes_find(analysis, cluster, kind, &(struct sw_pruned_fields){0}, SIZE_MAX,
                                 &arena)
                     .count;
    return count;
}

static void a_start_without_prometheus_keeps_published_advice_for_an_hour(void **state)
{
    const int64_t later = NOW + SW_STALE_HISTORY_SECONDS;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *before = scene_advice(&changes[0].before);
    SW_AUTO_UNREF const struct sw_cluster_state *published =
        cluster_of(NULL, published_for(before, &arena));
    SW_AUTO_UNREF const struct sw_history *first = sw_history_after_failure(NULL, "down", NOW);
    SW_AUTO_UNREF const struct sw_history *next =
        sw_history_after_failure(first, "down", later - 1);
    SW_AUTO_UNREF const struct sw_analysis *waiting = sw_analyze(before->cluster, next, later - 1);
    SW_AUTO_UNREF const struct sw_analysis *expired = sw_analyze(before->cluster, next, later);

    assert_int_equal(count_changes(waiting, published), 0);
    assert_int_equal(count_changes(expired, published), 4);
    assert_int_equal(count_changes(waiting, before->cluster), 4); /* where nothing is published */
}

static void a_search_that_stops_early_deletes_nothing(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(
        &(struct scene){A100("a") A100("b") "---\n{kind: NodeTwin, metadata: {name: b}}\n"});
    const sw_changes found = sw_changes_find(analysis, analysis->cluster, SW_KIND_NODE_TWIN,
                                             &(struct sw_pruned_fields){0}, 1, &arena);

    assert_int_equal(found.count, 1);
    assert_int_equal(found.items[0].what, SW_CHANGE_CREATE);
}

static void only_our_own_annotations_are_removed(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){NODE_WITH(
        "cpu", "uid: u, annotations: {" SW_ANNOTATION_ADVICE ": old, sliceward.io/hint: mine}", "",
        "")});
    const sw_changes found = sw_changes_find(analysis, analysis->cluster, SW_KIND_NODE,
                                             &(struct sw_pruned_fields){0}, SIZE_MAX, &arena);

    assert_int_equal(found.count, 1);
    assert_string_equal(found.items[0].body,
                        "{\"metadata\":{\"annotations\":{\"" SW_ANNOTATION_ADVICE
                        "\":null},\"uid\":\"u\"}}");
}

static void a_node_that_can_go_says_so_first(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("{engine: {headroom: 0}, prices: {instanceTypes: {big: {onDemand: 27}}}}",
                   NODE("a", A100_LABELS ", " SW_LABEL_INSTANCE_TYPE ": big", "nvidia.com/gpu: 8")
                       NODE("b", A100_LABELS ", " SW_LABEL_INSTANCE_TYPE ": big",
                            "nvidia.com/gpu: 8") POD_WITH("dev", "p", "", GPUS(1) ", nodeName: b"));
    SW_AUTO_UNREF const struct sw_history *history = sw_history_after_failure(NULL, "none", NOW);
    SW_AUTO_UNREF struct sw_analysis *analysis = sw_analyze(cluster, history, NOW);
    SW_AUTO_UNREF const struct sw_consolidation *consolidation =
        sw_consolidation_new(&analysis->advice, &(struct sw_consolidation_inputs){0});
    const struct sw_pruned_fields none = {0};

    sw_analysis_set_consolidation(analysis, consolidation);

    const sw_changes patches = sw_changes_find(analysis, cluster, SW_KIND_NODE, &none, 9, &arena);
    assert_int_equal(patches.count, 2);
    SW_EACH (patch, patches) {
        if (sw_streq(patch->key, "b")) {
            assert_lacks(patch->body, "remov");
            continue;
        }
        assert_contains(
            patch->body,
            "gpu-advice\":\"This node can be removed, which would save $19,710 a month.");
        assert_contains(patch->body, SW_ANNOTATION_REMOVABLE "\":\"true\"");
    }

    const sw_changes twins =
        sw_changes_find(analysis, cluster, SW_KIND_NODE_TWIN, &none, 9, &arena);
    assert_contains(twins.items[0].status, "\"plan\":{\"action\":\"remove\"");
    assert_contains(twins.items[0].status, "\"monthlySavingsUSD\":19710}");
    assert_contains(twins.items[1].status, "\"plan\":{\"action\":\"keep\"");
}

/* With the whole window, each of these would be told to shrink, to stop or to grow. */
static void part_of_a_window_says_so_and_shrinks_nothing(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct scene scene = {
        A100("node") NODE("sliced", A100_LABELS, "nvidia.com/mig-1g.10gb: 7"), .total_mib = 81920,
        .uses = {
            {"a", 0, 10, 4000}, {"b", 1, 0, 500}, {"c", 0, 99, 4000, "1g.10gb", .node = "sliced"}}};
    SW_AUTO_UNREF const struct sw_analysis *whole = scene_advice(&scene);

    scene.is_partial = true;

    SW_AUTO_UNREF const struct sw_analysis *partial = scene_advice(&scene);
    for (size_t i = 0; i < 3; i++) {
        const struct sw_workload_advice *workload = &partial->advice.workloads.items[i];
        const struct sw_annotations said = sw_pod_annotations(partial, workload, &arena);
        SW_AUTO_JSON struct json_object *status = sw_profile_status_encode(workload);

        assert_true(i == 2 || whole->advice.workloads.items[i].suggestions.count > 0);
        assert_fields(json_object_object_get(status, "gpu"),
                      "{partialHistory: true, suggestions: []}");
        assert_contains(said.usage.text, "This is provisional: only the last two hours");
        assert_contains(said.advice.text,
                        i == 2 ? "needs a larger one" : "Nothing smaller is advised");
        assert_int_equal(sw_estimate_usage(workload->profile, NULL).load_from, SW_FROM_HISTORY);
        assert_int_equal(sw_estimate_usage(workload->profile, NULL).memory_from, SW_FROM_DEFAULT);
    }
    assert_int_equal(whole->advice.nodes.items[0].recommendation.mode, SW_SLICING_MIG);
    SW_EACH (node, partial->advice.nodes) {
        assert_int_equal(node->recommendation.mode, SW_SLICING_NO_ADVICE);
        assert_contains(node->recommendation.reason.text, "only the last two hours");
    }
}

#define FIFTY "a-name-that-goes-on-and-on-and-on-and-on-and-on-00"

static void object_names_are_valid_and_distinct(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *odd = sw_profile_object_name((struct sw_workload){"Thing", "My_Job:1"}, &arena);

    assert_string_equal(
        sw_profile_object_name((struct sw_workload){"Deployment", "api.v2"}, &arena),
        "deployment-api.v2");
    assert_string_equal(odd, "thing-my-job-1-68bbf326408a431f");
    assert_string_not_equal(
        odd, sw_profile_object_name((struct sw_workload){"Thing", "My:Job_1"}, &arena));
    assert_true(strlen(sw_profile_object_name(
                    (struct sw_workload){"Pod", FIFTY FIFTY FIFTY FIFTY FIFTY}, &arena)) <= 253);
}

int main(void)
{
    ADD_ROWS(changes, test_change);
    ADD_TEST(a_start_without_prometheus_keeps_published_advice_for_an_hour);
    ADD_TEST(a_search_that_stops_early_deletes_nothing);
    ADD_TEST(only_our_own_annotations_are_removed);
    ADD_TEST(object_names_are_valid_and_distinct);
    ADD_TEST(a_node_that_can_go_says_so_first);
    ADD_TEST(part_of_a_window_says_so_and_shrinks_nothing);
    return run_added();
}
