#include "server/controller/label_changes.h"

#include "shared/base/time_text.h"
#include "shared/model/steering_labels.h"
#include "shared/policy/node_labels.h"
#include "tests/support/fixtures.h"

#define DEV NAMESPACE("dev", "")
#define HOLDER(name, metadata) POD_WITH("dev", name, metadata, GPUS(1) ", nodeName: node")
#define AVOIDING(key) TERMS(TERM(key, "DoesNotExist", ""))
#define CREATED(year) "creationTimestamp: '" #year "-01-01'"
#define AUTOSCALED(year, count) \
    NODE_WITH("node", CREATED(year) ", " LABELS("node", L4_LABELS ", karpenter.sh/nodepool: a"), \
              "", "nvidia.com/gpu: " #count)
#define WAITER POD_WITH("dev", "w", CREATED(2020), GPUS(1) AVOIDING("full.sliceward.io/dev"))
#define SHARED "shared.sliceward.io/gpu=time-slicing"
#define PLACED "dev.full.sliceward.io/placed-1"
#define FULL "full.sliceward.io/dev=true "

/* clang-format off */
static const struct row {
    const char *name, *cluster, *config;
    const char *labels; /* that the node named "node" should have */
} rows[] = {
    {.name = "whole GPUs", .cluster = A100("node") DEV, .config = "replicaCap: 0", .labels = ""},
    {.name = "a shared node", .cluster = L4("node") DEV, .labels = SHARED},
    {.name = "sharing that only the count shows", .cluster = NODE("node", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"), .labels = SHARED},
    {.name = "replicas that add up", .cluster = GKE("node", "mps", 4), .labels = "shared.sliceward.io/gpu=mps-one-gpu"},
    {.name = "a resource whose name shows the sharing", .cluster = NODE("node", L4_LABELS, "nvidia.com/gpu.shared: 4"), .labels = ""},
    {.name = "a new node without labels", .cluster = NODE_WITH("node", CREATED(2999), "", "nvidia.com/gpu: 4"),
     .labels = "shared.sliceward.io/gpu=unknown"},
    {.name = "an old node without labels", .cluster = NODE_WITH("node", CREATED(2020), "", "nvidia.com/gpu: 4"), .labels = ""},
    {.name = "an autoscaler's new node without labels",
     .cluster = NODE_WITH("node", CREATED(2999) ", labels: {karpenter.sh/nodepool: a}", "", "nvidia.com/gpu: 4"), .labels = ""},
    {.name = "a node without its device plugin and labels keeps what it has",
     .cluster = NODE("node", "shared.sliceward.io/gpu: time-slicing, full.sliceward.io/dev: 'true'", ""), .labels = SHARED},

    {.name = "the pod that fills the cap must still match its node", .config = "replicaCap: 1", .labels = PLACED "=true " FULL SHARED,
     .cluster = L4("node") DEV POD("dev", GPUS(1) ", nodeName: node" TERMS(TERM("full.sliceward.io/dev", "DoesNotExist", "") ", " TERM(PLACED, "Exists", "")))},
    {.name = "it needs no label while the cap has room", .config = "replicaCap: 2", .labels = SHARED,
     .cluster = L4("node") DEV POD("dev", GPUS(1) ", nodeName: node" TERMS(TERM("full.sliceward.io/dev", "DoesNotExist", "") ", " TERM(PLACED, "Exists", "")))},
    {.name = "one that was steered to whole GPUs first always does", .labels = PLACED "=true " SHARED,
     .cluster = L4("node") DEV POD("dev", GPUS(1) ", nodeName: node" TERMS(TERM("shared.sliceward.io/gpu", "DoesNotExist", "") ", "
                                                                          TERM("dev.full.sliceward.io/room-1", "Exists", "") ", " TERM(PLACED, "Exists", "")))},
    {.name = "a label that would fail a running production pod", .labels = "",
     .cluster = NODE_WITH("node", CREATED(2999), "", "nvidia.com/gpu: 4") POD("prod", GPUS(1) ", nodeName: node" AVOIDING("shared.sliceward.io/gpu"))},
    {.name = "a pod cannot keep another namespace's label away", .config = "replicaCap: 0", .labels = FULL SHARED,
     .cluster = L4("node") DEV POD("test", GPUS(1) ", nodeName: node" AVOIDING("full.sliceward.io/dev"))},
    {.name = "a cap with room", .cluster = L4("node") DEV HOLDER("a", ""), .config = "replicaCap: 2", .labels = SHARED},
    {.name = "a full cap, before any pod waits", .cluster = L4("node") DEV HOLDER("a", ""), .config = "replicaCap: 1", .labels = FULL SHARED},
    {.name = "a full cap that is only audited", .cluster = L4("node") DEV, .config = "{replicaCap: 0, rules: {replica-cap: audit}}", .labels = SHARED},
    {.name = "a deleted pod in its grace period", .cluster = L4("node") DEV HOLDER("a", "deletionTimestamp: '2999-01-01'"),
     .config = "replicaCap: 1", .labels = FULL SHARED},
    {.name = "a deleted pod after its grace period", .cluster = L4("node") DEV HOLDER("a", "deletionTimestamp: '2020-01-01'"),
     .config = "replicaCap: 1", .labels = SHARED},
    {.name = "a pod cannot ask for another namespace's label", .config = "namespaces: {dev: {replicaCap: 1}, test: {replicaCap: 0}}",
     .cluster = L4("node") DEV NAMESPACE("test", "") POD_WITH("test", "w", "", GPUS(1) AVOIDING("full.sliceward.io/dev")),
     .labels = "full.sliceward.io/test=true " SHARED},

    {.name = "an autoscaled node with room", .cluster = AUTOSCALED(2019, 4) DEV HOLDER("a", "") WAITER, .config = "replicaCap: 1", .labels = SHARED},
    {.name = "an autoscaled node where a pod would preempt", .cluster = AUTOSCALED(2019, 1) DEV HOLDER("a", "") WAITER,
     .config = "replicaCap: 1", .labels = FULL SHARED},
    {.name = "an autoscaled node, while a whole GPU is free", .cluster = AUTOSCALED(2019, 4) A100("big") DEV HOLDER("a", "") WAITER,
     .config = "replicaCap: 1", .labels = FULL SHARED},
    {.name = "a node that was added for the waiting pod", .cluster = AUTOSCALED(2021, 4) A100("big") DEV HOLDER("a", "") WAITER,
     .config = "replicaCap: 1", .labels = SHARED},
};
/* clang-format on */

static const char *labels_of_node(const struct sw_cluster_state *cluster, struct sw_arena *arena)
{
    const struct sw_node_labels all = sw_node_labels_new(cluster, NOW, arena);
    const sw_labels labels = sw_node_labels_for(&all, sw_cluster_node(cluster, "node"), arena);
    SW_AUTO_BUF struct sw_buf text = {0};

    SW_EACH (label, labels) {
        sw_buf_separate(&text, " ");
        sw_buf_printf(&text, "%s=%s", label->key, label->value);
    }
    return sw_arena_text(arena, sw_buf_text(&text));
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cluster);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_string_equal(labels_of_node(cluster, &arena), row->labels);
}

static void put(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *yaml)
{
    SW_AUTO_UNREF const void *object = object_of(kind, yaml);

    sw_cluster_put(cluster, kind, object, NOW);
}

/* Adds a waiting pod that is steered by a label of its own, and returns that label's key. */
static const char *add_waiting(const struct sw_cluster_state **cluster, const char *metadata,
                               const char *spec, struct sw_arena *arena)
{
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(
        SW_KIND_POD, sw_arena_printf(arena, POD_WITH("dev", "w", "%s", "%s"), metadata, spec));
    const char *key = sw_request_label_key(pod, pod->gpu->revision != NULL, arena);

    put(cluster, SW_KIND_POD,
        sw_arena_printf(arena, POD_WITH("dev", "w", "%s", "%s" AVOIDING("%s")), metadata, spec,
                        key));
    return key;
}

static void a_larger_pod_is_held_back_while_smaller_ones_are_not(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("replicaCap: 2", L4("node") DEV HOLDER("a", ""));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *key = add_waiting(&cluster, "", TWO_CONTAINERS, &arena);

    assert_string_equal(labels_of_node(cluster, &arena),
                        sw_arena_printf(&arena, "%s=true " SHARED, key));
    sw_cluster_remove(&cluster, SW_KIND_POD, "dev/a");
    assert_string_equal(labels_of_node(cluster, &arena), SHARED);
}

static void a_pod_that_was_steered_to_whole_gpus_may_share_once_the_cap_has_room(void **state)
{
#define REQUIRING TERMS(TERM("%s", "Exists", ""))
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("replicaCap: 1", L4("node") DEV HOLDER("a", ""));
    SW_AUTO_UNREF const struct sw_settings *uncapped = settings_of(NULL);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", GPUS(1)));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *key = sw_room_label_key(pod, &arena);
    const char *with_room = sw_arena_printf(&arena, "%s=true " SHARED, key);

    put(&cluster, SW_KIND_POD, sw_arena_printf(&arena, POD("dev", GPUS(1) REQUIRING), key));
    assert_string_equal(labels_of_node(cluster, &arena), FULL SHARED);
    sw_cluster_remove(&cluster, SW_KIND_POD, "dev/a");
    assert_string_equal(labels_of_node(cluster, &arena), with_room);
    sw_cluster_configure(&cluster, uncapped);
    assert_string_equal(labels_of_node(cluster, &arena), with_room);

    sw_cluster_remove(&cluster, SW_KIND_POD, "dev/new");
    assert_string_equal(labels_of_node(cluster, &arena), SHARED);
}

static void a_rollouts_pod_is_held_back_only_while_it_cannot_exceed_the_cap(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("replicaCap: 1", L4("node") DEV HOLDER("old", REVISION("web", "a")));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *key = add_waiting(&cluster, REVISION("web", "b"), GPUS(1), &arena);

    assert_string_equal(labels_of_node(cluster, &arena), FULL SHARED);
    put(&cluster, SW_KIND_POD, HOLDER("new", REVISION("web", "b")));
    assert_contains(labels_of_node(cluster, &arena), key);
}

static void a_rollback_is_not_held_back_by_a_pod_that_waited_before_it(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        "replicaCap: 1", L4("node") DEV HOLDER("bad", CREATED(2021) ", " REVISION("web", "b")));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *key =
        add_waiting(&cluster, CREATED(2020) ", " REVISION("web", "a"), GPUS(1), &arena);

    assert_contains(labels_of_node(cluster, &arena), key);
    put(&cluster, SW_KIND_POD,
        sw_arena_printf(
            &arena,
            POD_WITH("dev", "new", CREATED(2022) ", " REVISION("web", "a"), GPUS(1) AVOIDING("%s")),
            key));
    assert_string_equal(labels_of_node(cluster, &arena), FULL SHARED);
}

static void the_number_of_labels_is_bounded_and_waiting_pods_come_first(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("replicaCap: 0", L4("node") DEV WAITER);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    for (int i = 0; i < SW_MAX_CAP_LABELS + 10; i++)
        put(&cluster, SW_KIND_NAMESPACE, sw_arena_printf(&arena, NAMESPACE("a%d", ""), i));
    assert_int_equal(sw_node_labels_new(cluster, NOW, &arena).caps.count, SW_MAX_CAP_LABELS);
    assert_contains(labels_of_node(cluster, &arena), FULL);
}

/* The patch for the only node that needs one, or NULL. */
static struct json_object *patch_of(const struct sw_cluster_state *cluster)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_changes changes = sw_label_changes_find(cluster, NOW, 10, &arena);

    assert_in_range(changes.count, 0, 1);
    return changes.count > 0 ? json_of(changes.items[0].body) : NULL;
}

static const struct sw_cluster_state *recorded_node(const char *labels, int gpus)
{
    SW_AUTO_UNREF const struct sw_cluster_state *first = cluster_of(NULL, L4("node"));
    SW_AUTO_JSON struct json_object *patch = patch_of(first);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    return cluster_of(
        NULL, sw_arena_printf(
                  &arena,
                  NODE_WITH("node",
                            "annotations: %s, labels: {shared.sliceward.io/gpu: time-slicing, %s}",
                            "", "nvidia.com/gpu: %d"),
                  text_at(patch, "/metadata/annotations"), labels, gpus));
}

static void a_node_that_is_as_it_should_be_gets_no_patch(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *labelled = recorded_node(L4_LABELS, 4);
    SW_AUTO_UNREF const struct sw_cluster_state *bare = recorded_node("", 4);

    assert_null(patch_of(labelled));
    assert_null(patch_of(bare));
}

static void a_new_instance_knows_a_node_from_its_record(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *same = recorded_node("", 4);
    SW_AUTO_UNREF const struct sw_cluster_state *changed = recorded_node("", 1);
    const int64_t later = sw_cluster_node(changed, "node")->unknown_until;

    assert_int_equal(sw_node_sharing(sw_cluster_node(same, "node"), NOW + SW_DAY),
                     SW_SHARING_TIME_SLICING);
    assert_int_equal(sw_node_sharing(sw_cluster_node(changed, "node"), later - 1),
                     SW_SHARING_UNKNOWN);
    assert_int_equal(sw_node_sharing(sw_cluster_node(changed, "node"), later), SW_SHARING_NONE);
    assert_true(later > SW_UNKNOWN_SECONDS);
}

static void a_node_that_stops_sharing_loses_its_label_and_its_record(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        recorded_node(GFD("NVIDIA-L4", 1, 1, "none"), 1);
    SW_AUTO_JSON struct json_object *patch = patch_of(cluster);

    assert_string_equal(text_at(patch, "/metadata/labels"), "{\"shared.sliceward.io/gpu\":null}");
    assert_string_equal(text_at(patch, "/metadata/annotations"),
                        "{\"sliceward.io/gpu-labels\":null}");
}

static void a_record_that_cannot_be_read_is_ignored(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        NULL, NODE_WITH("node", "annotations: {sliceward.io/gpu-labels: '{\"labels\": 1'}", "",
                        "nvidia.com/gpu: 4"));

    assert_int_equal(sw_node_sharing(sw_cluster_node(cluster, "node"), NOW), SW_SHARING_NONE);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_larger_pod_is_held_back_while_smaller_ones_are_not);
    ADD_TEST(a_pod_that_was_steered_to_whole_gpus_may_share_once_the_cap_has_room);
    ADD_TEST(a_rollouts_pod_is_held_back_only_while_it_cannot_exceed_the_cap);
    ADD_TEST(a_rollback_is_not_held_back_by_a_pod_that_waited_before_it);
    ADD_TEST(the_number_of_labels_is_bounded_and_waiting_pods_come_first);
    ADD_TEST(a_node_that_is_as_it_should_be_gets_no_patch);
    ADD_TEST(a_new_instance_knows_a_node_from_its_record);
    ADD_TEST(a_node_that_stops_sharing_loses_its_label_and_its_record);
    ADD_TEST(a_record_that_cannot_be_read_is_ignored);
    return run_added();
}
