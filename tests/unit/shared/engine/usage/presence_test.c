#include "shared/base/time_text.h"
#include "tests/support/scene.h"

/* clang-format off */
#define SHARED L4("node")
#define A(from_step, to_step) {"a", 0, 60, 5000, .from = (from_step), .to = (to_step)}
#define NOBODY(from_step, to_step, load, mib) {"", 0, load, mib, .from = (from_step), .to = (to_step)}
#define B(from_step, to_step) {"b", 0, 60, 5000, .from = (from_step), .to = (to_step)}

static const struct row {
    const char *name;
    struct scene scene;
    int started, finished; /* the first and last step of the pod "a", if it still exists */
    int64_t steps;         /* for which a pod of that name was there */
} rows[] = {
    {"a name comes back to a GPU that was free", {SHARED, .uses = {A(11, 20), NOBODY(21, 30, 0, 3), A(31, 40)}}, .steps = 20},
    {"a busy GPU may name nobody", {SHARED, .uses = {A(11, 20), NOBODY(21, 30, 60, 5000), A(31, 40)}}, .steps = 30},
    {"or another pod, for a while", {SHARED, .uses = {A(11, 20), B(21, 30), A(31, 40)}}, .steps = 30},
    {"but not for half a day", {SHARED, .uses = {A(11, 20), B(21, 170), A(171, 180)}}, .steps = 20},
    {"nor where every pod is named", {SHARED, .uses = {A(11, 20), B(1, 50), A(31, 40)}, .virtual_gpus = true}, .steps = 20},
    {"the exporter was down", {SHARED, .uses = {A(11, 20), A(171, 180)}}, .steps = 170},
    {"nothing for over a day", {SHARED, .uses = {A(11, 20), A(401, 410)}}, .steps = 20},
    {"the present pod started after the gap", {SHARED, .uses = {A(11, 20), B(21, 30), A(31, 0)}}, .started = 31, .steps = 556},
    {"it runs through the gap", {SHARED, .uses = {A(11, 20), B(21, 170), A(171, 0)}}, .started = 11, .steps = 566},
    {"a finished pod is still named", {A100("node"), .uses = {A(11, 0)}}, .started = 11, .finished = 20, .steps = 10},
    {"it finished before the window", {A100("node"), .uses = {A(1, 0)}}, .started = -20, .finished = -10, .steps = 0},
};

#define HOLDS(name, gpus) POD_WITH("dev", name, "", GPUS(gpus) ", nodeName: node")

static const struct free_row {
    const char *name;
    struct scene scene;
    double utilization, idle_percent;
} free_rows[] = {
    {"only held GPUs have series", {A100("node"), .uses = {{"a", 0, 80, 900}, {"b", 1, 80, 900}}}, 20, 75},
    {"a free one has too, so the others are unknown", {A100("node"), .uses = {{"a", 0, 80, 900}, {"", 1, 0, 0}}}, 40, 50},
    {"a held one has none", {A100("node") HOLDS("a", 1) HOLDS("b", 6), .uses = {{"a", 0, 80, 900}}, .lists_pods = true}, 40, 50},
    {"a time with no series is unknown", {A100("node"), .uses = {{"a", 0, 80, 900, .from = 500}}}, 10, 87.5},
};
/* clang-format on */

static int64_t end_of(int step)
{
    return (sw_step_of(NOW) - SCENE_STEPS + step) * SW_STEP_SECONDS;
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf objects = {0};
    int64_t steps = 0;

    sw_buf_add(&objects, row->scene.objects);
    if (row->started != 0)
        sw_buf_printf(
            &objects,
            POD_WITH("dev", "a", "",
                     GPUS(1) ", nodeName: node}, status: {phase: %s, startTime: '%s', "
                             "containerStatuses: [{state: {terminated: {finishedAt: '%s'}}}]"),
            row->finished != 0 ? "Succeeded" : "Running",
            sw_time_format(end_of(row->started) - 100).text,
            sw_time_format(end_of(row->finished) - 100).text);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, objects.data);
    SW_AUTO_UNREF const struct sw_history *history = scene_history(&row->scene);
    SW_AUTO_UNREF const struct sw_join *join = sw_join_new(cluster, history, NOW);
    SW_EACH (usage, join->workloads.items[0]->pod_usages)
        steps += sw_pod_steps_on_node(*usage);
    assert_string_equal(join->workloads.items[0]->workload.name, "a");
    assert_int_equal(steps, row->steps);
}

static void test_free_gpus(void **state)
{
    const struct free_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);

    assert_near(analysis->usage.nodes.items[0].utilization.mean, row->utilization);
    assert_near(accounts_of(analysis, NULL, &arena).idle_percent, row->idle_percent);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(free_rows, test_free_gpus);
    return run_added();
}
