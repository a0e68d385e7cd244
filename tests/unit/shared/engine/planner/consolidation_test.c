#include "shared/engine/planner/consolidation.h"

#include "shared/base/time_text.h"
#include "shared/telemetry/collector.h"
#include "tests/support/scene.h"

#define HOLD SW_POOL_HOLD_MINUTES

/* One plan for the nodes a, b and c, which have eight GPUs each. */
struct step {
    const char *pods;   /* how many each node has, or '-' if it is gone */
    const char *can_go; /* the expected names */
    const char *marked; /* those that have the annotation; may be NULL */
    int64_t minute;
    bool is_follower;
    enum sw_history_state history;
    const char *reason; /* is part of that of c; may be NULL */
};

/* clang-format off */
static const struct row {
    const char *name;
    struct step steps[6];
} rows[] = {
    {"the emptiest go", {{"431", "bc"}, {"441", "c"}}},
    {"whatever their names", {{"134", "ab"}}},
    {"the choice stays while pods come and go", {{"651", "c"}, {"615", "c"}, {"156", "c"}}},
    {"a first drop counts at once", {{"886", ""}, {"651", "c"}}},
    {"a pod that comes and goes changes it once",
     {{"880", "c"}, {"881", ""}, {"880", "", .minute = 1, .reason = "in the last 15 minutes"}, {"881", "", .minute = HOLD - 1, .reason = "in the last 15"},
      {"880", "", .minute = HOLD + 1}, {"880", "c", .minute = HOLD + HOLD}}},
    {"a hold leaves the other nodes free to go", {{"800", "bc"}, {"810", "c"}, {"800", "c"}}},
    {"a node that is gone starts no hold", {{"810", "c"}, {"81-", ""}, {"80-", "b"}}},

    {"a restart keeps the choice", {{"156", "c", .marked = "c"}}},
    {"but not one that no longer holds", {{"886", "", .marked = "c"}}},
    {"the leader does not wait for its own writes", {{"651", "c"}, {"651", "c", .marked = "b"}}},
    {"a follower takes the leader's choice", {{"651", "c", .is_follower = true}, {"651", "b", .marked = "b", .is_follower = true}}},
    {"and keeps it when it becomes the leader",
     {{"651", "c", .is_follower = true}, {"651", "b", .marked = "b", .is_follower = true}, {"651", "b", .marked = "b"}}},
    {"a follower keeps a node that the leader holds",
     {{"880", "c", .marked = "c", .is_follower = true}, {"880", "", .is_follower = true, .reason = "The leader"}}},
    {"without annotations a follower is steady too", {{"651", "c", .is_follower = true}, {"156", "c", .is_follower = true}}},

    {"no node goes before the history is read", {{"800", "", .history = SW_HISTORY_AWAITED, .reason = "peaks are unknown"}, {"800", "bc"}}},
    {"the annotations stand until then", {{"886", "c", .marked = "c", .history = SW_HISTORY_AWAITED}, {"886", "", .marked = "c"}}},
    {"a lost history frees no more nodes", {{"810", "c"}, {"800", "c", .history = SW_HISTORY_INCOMPLETE}, {"886", "", .history = SW_HISTORY_INCOMPLETE}}},
};
/* clang-format on */

static const struct sw_cluster_state *cluster_at(const struct step *step)
{
    SW_AUTO_BUF struct sw_buf objects = {0};

    for (int i = 0; i < 3; i++) {
        int node = 'a' + i;

        if (step->pods[i] == '-')
            continue;
        sw_buf_printf(
            &objects,
            NODE_WITH("%c", "annotations: {%s}, " LABELS("%c", A100_LABELS), "",
                      "nvidia.com/gpu: 8"),
            node,
            step->marked && strchr(step->marked, node) ? SW_ANNOTATION_REMOVABLE ": 'true'" : "",
            node);
        for (int pod = 0; pod < step->pods[i] - '0'; pod++)
            sw_buf_printf(
                &objects,
                POD_WITH("dev", "%c%d", REVISION("api", "7d9c6b5f44"), GPUS(1) ", nodeName: %c"),
                node, pod, node);
    }
    return cluster_of("engine: {headroom: 0}", objects.data);
}

static const struct sw_consolidation *run_step(const struct step *step,
                                               const struct sw_consolidation *last)
{
    int64_t now = NOW + step->minute * SW_MINUTE;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_at(step);
    SW_AUTO_UNREF const struct sw_history *history = sw_history_after_failure(NULL, "none", now);
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, now);

    return sw_consolidation_new(&analysis->advice, &(struct sw_consolidation_inputs){
                                                       last, !step->is_follower, step->history});
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_consolidation *last = NULL;

    for (size_t i = 0; i < SW_COUNT(row->steps) && row->steps[i].pods; i++) {
        const struct step *step = &row->steps[i];
        SW_AUTO_UNREF const struct sw_consolidation *before = last;
        SW_AUTO_BUF struct sw_buf names = {0};

        last = run_step(step, before);
        for (const char *const *name = SW_TEXTS("a", "b", "c"); *name; name++)
            if (sw_node_can_go(sw_find_node_decision(last, *name)))
                sw_buf_add(&names, *name);
        if (!sw_streq(sw_buf_text(&names), step->can_go))
            fail_msg("step %zu: expected \"%s\" to go, not \"%s\"", i + 1, step->can_go,
                     sw_buf_text(&names));
        if (step->reason)
            assert_contains(sw_find_node_decision(last, "c")->reason, step->reason);
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
