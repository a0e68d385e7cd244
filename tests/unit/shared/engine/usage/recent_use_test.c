#include "shared/base/time_text.h"
#include "tests/support/scene.h"

/* clang-format off */
#define SINCE(time, workload, ordinal, node) \
    POD_WITH("dev", workload "-" #ordinal, time OWNER("StatefulSet", workload), GPUS(1) ", nodeName: " node)
#define ON(workload, ordinal, node) SINCE("", workload, ordinal, node)
#define TWO_GPUS(name) NODE(name, GFD("NVIDIA-L4-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8")

/* On u, one pod of "a" takes 50 % and three of "b" take 5 % each. Only the first of those is named. */
static const struct scene uneven = {
    L4("x") L4("z") TWO_GPUS("u") ON("a", 0, "x") ON("b", 0, "z") ON("a", 1, "u") ON("b", 1, "u") ON("b", 2, "u") ON("b", 3, "u"), .lists_pods = true,
    .uses = {{"a-0", 0, 50, 8000, .node = "x"}, {"b-0", 0, 5, 1000, .node = "z"}, {"a-1", 0, 50, 8000, .node = "u"}, {"b-1", 1, 15, 3000, .node = "u"}}};

/* The exporter leaves so many pods unnamed that the window cannot be fitted. b-1 leaves after step
 * 560, and b-2 in the last step. The only pod of "c" is never named. */
static const struct scene unnamed = {
    L4("x") L4("u") L4("z") L4("w") L4("v") ON("a", 0, "x") ON("a", 1, "u") ON("b", 0, "u") ON("a", 2, "z") ON("b", 1, "z") ON("a", 3, "w") ON("b", 2, "w")
    ON("c", 0, "x") ON("d", 0, "v") ON("d", 1, "v") ON("d", 2, "v"), .lists_pods = true,
    .uses = {{"a-0", 0, 20, 2048, .node = "x"}, {"a-1", 0, 50, 5120, .node = "u"}, {"a-2", 0, 50, 5120, .node = "z", .to = 560},
             {"a-2", 0, 20, 2048, .node = "z", .from = 561}, {"a-3", 0, 50, 5120, .node = "w"},
             {"gone-0", 0, 70, 9000, .node = "v", .to = 570}, {"gone-1", 1, 70, 9000, .node = "v", .to = 570},
             {"gone-2", 2, 70, 9000, .node = "v", .to = 570}, {"gone-3", 3, 70, 9000, .node = "v", .to = 570}}};
/* clang-format on */

static const struct sw_node_load *load_of(const struct sw_analysis *analysis, const char *node)
{
    return &sw_find_node_placement(&analysis->placement, node)->load;
}

/* The device plugin's own order would put two pods on each GPU. */
static void unnamed_pods_count_on_the_gpu_that_shows_their_use(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&uneven);
    const struct sw_node_load *load = load_of(analysis, "u");

    assert_int_equal(load->capacity.free.devices[0], 750);
    assert_int_equal(load->capacity.free.devices[1], 250);
    SW_EACH (assignment, load->assignments)
        assert_int_equal(assignment->certain, strchr(assignment->pod->meta.name, '1') != NULL);
}

static const struct sw_analysis *analyze_unnamed(bool is_watching)
{
    static const struct {
        const char *key;
        int64_t steps_ago;
    } deletions[] = {{"dev/c-0", 60}, {"dev/b-1", SCENE_STEPS - 560}, {"dev/b-2", 0}};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, unnamed.objects);
    SW_AUTO_UNREF const struct sw_history *history = scene_history(&unnamed);

    for (size_t i = 0; i < SW_COUNT(deletions); i++) {
        if (is_watching)
            sw_cluster_delete(&cluster, SW_KIND_POD, deletions[i].key,
                              NOW - deletions[i].steps_ago * SW_STEP_SECONDS);
        else
            sw_cluster_remove(&cluster, SW_KIND_POD, deletions[i].key);
    }
    return sw_analyze(cluster, history, NOW);
}

static void deleted_pods_tell_scores_what_each_workload_uses(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = analyze_unnamed(true);
    const struct sw_pod *pod = sw_cluster_get(analysis->cluster, SW_KIND_POD, "dev/b-0");
    const struct sw_usage_estimate estimate =
        sw_estimate_usage(sw_find_workload_profile(&analysis->usage, pod), pod);

    assert_float_equal(estimate.load, 30, 1);
    assert_float_equal(estimate.memory_mib, 3072, 100);
    assert_float_equal(load_of(analysis, "w")->devices[0].load, 20, 1);
}

/* A command, or an instance that has just started, must give the same advice. */
static void deleted_pods_change_no_advice(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *with = analyze_unnamed(true);
    SW_AUTO_UNREF const struct sw_analysis *without = analyze_unnamed(false);

    assert_int_equal(with->usage.workloads.count, without->usage.workloads.count);
    SW_EACH (profile, with->usage.workloads) {
        const struct sw_workload_profile *other = &without->usage.workloads.items[profile->index];

        assert_int_equal(profile->own.method, other->own.method);
        assert_memory_equal(&profile->load, &other->load, sizeof other->load);
        assert_memory_equal(&profile->mean_load, &other->mean_load, sizeof other->mean_load);
        assert_float_equal(profile->memory_need_mib, other->memory_need_mib, 0);
    }
}

int main(void)
{
    ADD_TEST(unnamed_pods_count_on_the_gpu_that_shows_their_use);
    ADD_TEST(deleted_pods_tell_scores_what_each_workload_uses);
    ADD_TEST(deleted_pods_change_no_advice);
    return run_added();
}
