#include "shared/policy/cap_tally.h"

#include "shared/policy/manifest_pod.h"
#include "shared/policy/verdict.h"
#include "tests/support/fixtures.h"

enum {
    STEPS = 400,
    NAMES = 14,
};

#define ONE_OF(...) (SW_TEXTS(__VA_ARGS__)[below(sizeof((char *[]){__VA_ARGS__}) / sizeof(char *))])

/* The same numbers on every run. */
static size_t below(size_t limit)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(state >> 33) % limit;
}

/* Names, workloads and claims are few, so that pods often replace each other and share claims. */
static const struct sw_pod *any_pod(void)
{
    SW_AUTO_BUF struct sw_buf yaml = {0};
    const char *owner = ONE_OF(REVISION("web", "b"), REVISION("web", "c"), REVISION("api", "b"),
                               "labels: {controller-revision-hash: b}, " OWNER("DaemonSet", "d"),
                               "labels: {controller-revision-hash: c}, " OWNER("DaemonSet", "d"),
                               OWNER("Job", "once"), OWNER("CronJob", "nightly"));
    const char *request = ONE_OF(GPUS(1), GPUS(1), GPUS(2), USES_CLAIM("x"), USES_CLAIM("y"));
    const char *node = ONE_OF("l4", "l4", "l4", "big", "unseen", "''");
    const char *deleted = below(8) == 0 ? "deletionTimestamp: '2026-01-01T00:00:00Z', " : "";
    size_t name = below(NAMES), day = below(9) + 1;

    sw_buf_printf(&yaml,
                  POD_WITH("dev", "p%zu", "creationTimestamp: '2026-01-0%zuT00:00:00Z', %s%s",
                           "%s, nodeName: %s"),
                  name, day, deleted, owner, request, node);

    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, yaml.data);
    if (below(4) > 0)
        return SW_TAKE(pod);

    const struct sw_pod *template = sw_pod_planned(pod, (struct sw_pod_count){.wanted = 2});
    ((struct sw_gpu_spec *)template->gpu)->is_template = true; /* not shared yet */
    return template;
}

/* How often each count mattered, so that the test cannot pass on zeros. */
static struct {
    int replaced, in_doubt, left_out, rollouts_over_cap;
} seen;

static void compare(struct sw_cap_tally *tally, const struct sw_pod *pod, enum sw_stage stage)
{
    const struct sw_policy_input alone = sw_policy_input_of(tally->cluster, pod, stage, NOW),
                                 tallied = sw_cap_tally_input(tally, pod, stage);
    const struct sw_node_info *node = sw_cluster_node(tally->cluster, pod->node_name);

    node = node ? node : &sw_node_unseen;
    assert_int_equal(tallied.replicas_in_use, alone.replicas_in_use);
    assert_ptr_equal(sw_verdict_filter(&tallied, node).rule, sw_verdict_filter(&alone, node).rule);
    if (stage == SW_STAGE_EXISTING)
        return;
    assert_int_equal(tallied.replicas_replaced, alone.replicas_replaced);
    assert_int_equal(tallied.replicas_in_doubt, alone.replicas_in_doubt);
    assert_int_equal(tallied.replicas_left_out, alone.replicas_left_out);
    assert_ptr_equal(sw_rollout_pod_over_cap(&tallied), sw_rollout_pod_over_cap(&alone));
    seen.replaced += alone.replicas_replaced > 0;
    seen.in_doubt += alone.replicas_in_doubt > 0;
    seen.left_out += alone.replicas_left_out > 0;
    seen.rollouts_over_cap += sw_rollout_pod_over_cap(&alone) != NULL;
}

static void a_tally_counts_as_each_pod_alone_would_while_pods_come_and_go(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        "replicaCap: 4", L4("l4") A100("big") CLAIM("dev", "x", "") CLAIM("dev", "y", ""));
    struct sw_cap_tally tally;

    for (int step = 0; step < STEPS; step++) {
        SW_AUTO_UNREF const struct sw_pod *pod = any_pod();
        const struct sw_pod *placed;

        if (step % 50 == 0)
            tally = (struct sw_cap_tally){cluster, NOW, .arena = &arena};
        sw_cluster_tie_claims(cluster, &pod);
        compare(&tally, pod, SW_STAGE_ADMISSION);
        compare(&tally, pod, SW_STAGE_PLACEMENT);
        SW_COW_EACH (placed, cluster->placed_pods)
            if (!placed->gpu->is_template)
                compare(&tally, placed, SW_STAGE_EXISTING);
        if (below(4) == 0)
            sw_cap_tally_remove(&tally, &cluster, pod->meta.key);
        else
            sw_cap_tally_put(&tally, &cluster, pod);
    }
    assert_true(seen.replaced > 0 && seen.in_doubt > 0 && seen.left_out > 0);
    assert_true(seen.rollouts_over_cap > 0);
}

int main(void)
{
    ADD_TEST(a_tally_counts_as_each_pod_alone_would_while_pods_come_and_go);
    return run_added();
}
