#include "tests/support/fixtures.h"

#define ON(name, node) POD_WITH("dev", name, "", GPUS(1) ", nodeName: " node)

static size_t count_on(const struct sw_deleted_pods *deleted, const char *node)
{
    const struct sw_deleted_pod *pod;
    size_t count = 0;

    SW_COW_MATCHES (pod, deleted->by_node, node)
        count++;
    return count;
}

static void only_pods_that_shared_a_gpu_are_remembered(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, L4("shared") A100("whole") ON("a", "shared") ON("b", "whole")
                             POD_WITH("dev", "pending", "", GPUS(1)));
    SW_AUTO_UNREF const struct sw_cluster_state *before = sw_ref(cluster);

    for (const char *const *key = SW_TEXTS("dev/a", "dev/b", "dev/pending", "dev/none"); *key;
         key++) {
        sw_cluster_delete(&cluster, SW_KIND_POD, *key, NOW);
        assert_null(sw_cluster_get(cluster, SW_KIND_POD, *key));
    }
    assert_int_equal(count_on(&cluster->deleted_pods, NULL), 1);
    assert_int_equal(count_on(&cluster->deleted_pods, "shared"), 1);
    assert_int_equal(sw_deleted_pods_complete_since(&cluster->deleted_pods, "shared"), NOW);
    assert_int_equal(sw_deleted_pods_complete_since(&before->deleted_pods, "shared"), INT64_MAX);

    sw_cluster_delete(&cluster, SW_KIND_NODE, "shared", NOW);
    assert_int_equal(count_on(&cluster->deleted_pods, NULL), 0);
}

static void a_node_keeps_only_its_latest(void **state)
{
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, ON("a", "busy"));
    struct sw_deleted_pods deleted = {0};

    for (int second = 0; second < 100; second++)
        sw_deleted_pods_add(&deleted, pod, NOW + second);
    assert_int_equal(count_on(&deleted, "busy"), 64);
    assert_int_equal(sw_deleted_pods_complete_since(&deleted, "busy"), NOW + 36);
    assert_int_equal(sw_deleted_pods_complete_since(&deleted, "quiet"), NOW);
    sw_unref(deleted.by_node);
}

static void old_ones_are_forgotten_on_every_node(void **state)
{
    SW_AUTO_UNREF const struct sw_pod *old = object_of(SW_KIND_POD, ON("a", "gone"));
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, ON("b", "node"));
    struct sw_deleted_pods deleted = {0};

    sw_deleted_pods_add(&deleted, old, NOW);
    sw_deleted_pods_add(&deleted, pod, NOW + 3 * SW_HOUR);
    sw_deleted_pods_add(&deleted, pod, NOW + 8 * SW_HOUR);
    assert_int_equal(count_on(&deleted, "gone"), 0);
    assert_int_equal(count_on(&deleted, "node"), 2);
    assert_int_equal(sw_deleted_pods_complete_since(&deleted, "node"), NOW + 2 * SW_HOUR);
    sw_unref(deleted.by_node);
}

int main(void)
{
    ADD_TEST(only_pods_that_shared_a_gpu_are_remembered);
    ADD_TEST(a_node_keeps_only_its_latest);
    ADD_TEST(old_ones_are_forgotten_on_every_node);
    return run_added();
}
