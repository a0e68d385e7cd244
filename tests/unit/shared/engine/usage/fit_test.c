#include "shared/base/time_text.h"
#include "shared/codec/status.h"
#include "tests/support/scene.h"

/* clang-format off */
#define SINCE(time, workload, ordinal, node) \
    POD_WITH("dev", workload "-" #ordinal, time OWNER("StatefulSet", workload), GPUS(1) ", nodeName: " node)
#define ON(workload, ordinal, node) SINCE("", workload, ordinal, node)
#define STEP_480 "creationTimestamp: '2027-01-14T23:59:00Z', "
#define TWO_GPUS(name) NODE(name, GFD("NVIDIA-L4-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8")
#define PAIRS(NODE) NODE("x") NODE("u") NODE("z") ON("a", 0, "x") ON("b", 0, "x") ON("b", 1, "u") ON("c", 0, "u") ON("c", 1, "z") ON("a", 1, "z")
#define IN_PAIRS {PAIRS(L4), .lists_pods = true, \
    .uses = {{"a-0", 0, 65, 10240, .node = "x"}, {"b-1", 0, 30, 5120, .node = "u"}, {"c-1", 0, 85, 13312, .node = "z"}}}
#define A_ALONE_AND_WITH_B L4("x") L4("u") ON("a", 0, "x") ON("a", 1, "u") ON("b", 0, "u")

static const struct own_row {
    const char *name;
    struct scene scene;
    const char *workload;
    const char *method; /* NULL if `own` must be absent */
    double utilization, peak_mib;
} rows[] = {
    {"workloads that meet in pairs", .scene = IN_PAIRS, "a", "least-squares", 60, 9216},
    {"the lightest of them", .scene = IN_PAIRS, "b", "least-squares", 5, 1024},
    {"pods that may be on either GPU", .scene = {PAIRS(TWO_GPUS), .lists_pods = true,
      .uses = {{"", 0, 60, 9216, .node = "x"}, {"", 1, 5, 1024, .node = "x"}, {"", 0, 25, 4096, .node = "u"}, {"", 1, 5, 1024, .node = "u"},
               {"", 0, 25, 4096, .node = "z"}, {"", 1, 60, 9216, .node = "z"}}}, "c", "least-squares", 25, 4096},
    {"workloads that are only seen together", .scene = {L4("x") L4("u") ON("a", 0, "x") ON("b", 0, "x") ON("a", 1, "u") ON("b", 1, "u"), .lists_pods = true,
      .uses = {{"a-0", 0, 65, 10240, .node = "x"}, {"b-1", 0, 65, 10240, .node = "u"}}}, "a"},
    {"as many equations as workloads, but one follows from the others", .scene = {L4("w") L4("x") L4("u") L4("z")
      ON("a", 0, "w") ON("b", 0, "w") ON("b", 1, "x") ON("c", 0, "x") ON("c", 1, "u") ON("d", 0, "u") ON("d", 1, "z") ON("a", 1, "z"), .lists_pods = true,
      .uses = {{"a-0", 0, 30, 3000, .node = "w"}, {"b-1", 0, 50, 5000, .node = "x"}, {"c-1", 0, 70, 7000, .node = "u"}, {"d-1", 0, 50, 5000, .node = "z"}}}, "a"},
    {"known beside two that are not", .scene = {A_ALONE_AND_WITH_B ON("c", 0, "u"), .lists_pods = true,
      .uses = {{"a-0", 0, 20, 2048, .node = "x"}, {"a-1", 0, 90, 9000, .node = "u"}}}, "a", "least-squares", 20, 2048},
    {"only seen on a saturated GPU", .scene = {A_ALONE_AND_WITH_B, .lists_pods = true,
      .uses = {{"a-0", 0, 20, 2048, .node = "x"}, {"a-1", 0, 100, 9000, .node = "u"}}}, "b"},
    {"a saturated GPU is not put down to the known workload", .scene = {A_ALONE_AND_WITH_B, .lists_pods = true,
      .uses = {{"a-0", 0, 20, 2048, .node = "x"}, {"a-1", 0, 100, 9000, .node = "u"}}}, "a", "least-squares", 20, 2048},
    {"another GPU model says nothing", .scene = {A_ALONE_AND_WITH_B, .lists_pods = true,
      .uses = {{"a-0", 0, 20, 2048, .node = "x", .model = "NVIDIA H100"}, {"a-1", 0, 70, 9000, .node = "u", .model = "NVIDIA L4"}}}, "b"},
    {"a neighbour's busy hours are taken from the day before", .scene = {L4("node") ON("a", 0, "node") SINCE(STEP_480, "b", 0, "node"), .lists_pods = true,
      .uses = {{"a-0", 0, 10, 2048, .to = 191}, {"a-0", 0, 40, 2048, .from = 192, .to = 335}, {"a-0", 0, 10, 2048, .from = 336, .to = 479}, {"a-0", 0, 60, 3072, .from = 480}}},
     "b", "least-squares", 20, 1024},
    {"a neighbour that was alone only at other hours", .scene = {L4("node") ON("a", 0, "node") SINCE(STEP_480, "b", 0, "node"), .lists_pods = true,
      .uses = {{"a-0", 0, 10, 2048, .from = 336, .to = 479}, {"a-0", 0, 60, 3072, .from = 480}}}, "b"},
    {"a neighbour that was alone only while it started", .scene = {L4("node") SINCE(STEP_480, "a", 0, "node") SINCE("creationTimestamp: '2027-01-15T00:04:00Z', ", "b", 0, "node"),
      .lists_pods = true, .uses = {{"a-0", 0, 0, 300, .from = 480, .to = 480}, {"a-0", 0, 60, 9000, .from = 481, .to = 520}}}, "b"},
    {"a pod that was never named and has gone", .scene = {L4("x") L4("u") L4("z") ON("a", 0, "x") ON("a", 1, "u"), .lists_pods = true,
      .uses = {{"a-0", 0, 20, 2048, .node = "x"}, {"a-1", 0, 20, 2048, .node = "u"}, {"a-2", 0, 70, 9000, .node = "z", .to = 400}}}, "a", "least-squares", 20, 2048},
    {"pods come and go, and the exporter leaves many unnamed", .scene = {A_ALONE_AND_WITH_B L4("z"), .lists_pods = true,
      .uses = {{"a-0", 0, 20, 2048, .node = "x"}, {"a-1", 0, 50, 4096, .node = "u"}, {"gone-0", 0, 70, 9000, .node = "z", .to = 570},
               {"gone-1", 1, 70, 9000, .node = "z", .to = 570}, {"gone-2", 2, 70, 9000, .node = "z", .to = 570}}}, "b"},
    {"a GPU of its own", .scene = {A100("x") ON("a", 0, "x"), .lists_pods = true, .uses = {{"a-0", 0, 35, 4096, .node = "x"}}}, "a", "dedicated", 35, 4096},
    {"series for single pods", .scene = {L4("node") ON("a", 0, "node") ON("b", 0, "node"), .lists_pods = true, .virtual_gpus = true,
      .uses = {{"a-0", 0, 10, 1024}, {"b-0", 0, 50, 8192}, {"", 0, 60, 9216}}}, "a", "per-pod", 10, 1024},
};
/* clang-format on */

static const struct sw_workload_advice *advice_for(const struct sw_analysis *analysis,
                                                   const char *name)
{
    SW_EACH (advice, analysis->advice.workloads)
        if (sw_streq(advice->profile->workload.name, name))
            return advice;
    fail_msg("no workload is named %s", name);
    return NULL;
}

static double number_in(struct json_object *object, const char *key)
{
    return json_object_get_double(json_object_object_get(object, key));
}

static void test_own(void **state)
{
    const struct own_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_JSON struct json_object *gpu = sw_json_new_object();

    sw_gpu_status_fill(gpu, advice_for(analysis, row->workload));
    if (!row->method) {
        assert_fields(gpu, "{own: null, upperBound: true}");
        return;
    }

    struct json_object *own = json_object_object_get(gpu, "own");
    if (!own)
        fail_msg("there is no own use in %s", sw_json_dump(gpu));
    assert_string_equal(text_at(gpu, "/own/method"), row->method);
    assert_float_equal(number_in(own, "utilizationAvg"), row->utilization, 0.5);
    assert_float_equal(number_in(own, "utilizationP95"), row->utilization, 0.5);
    assert_float_equal((number_in(own, "memoryUsedPeakBytes") / (double)SW_MIB), row->peak_mib, 50);
}

/* An even split would size the two at 43 and 33 %, and at 6.5 and 5 GiB. */
static void advice_and_scores_follow_the_fit(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene)IN_PAIRS);
    const struct sw_workload_profile *heavy = advice_for(analysis, "a")->profile;
    const struct sw_workload_profile *light = advice_for(analysis, "b")->profile;

    assert_in_range(lround(heavy->load.p95), 60, 70);
    assert_in_range(lround(light->load.p95), 5, 15);
    assert_true(heavy->memory_need_mib >= 9216);
    assert_true(light->memory_need_mib < 2048);
    assert_float_equal(sw_estimate_usage(heavy, NULL).load, 60, 0.5);
    assert_float_equal(sw_estimate_usage(light, NULL).memory_mib, 1024, 50);
}

/* clang-format off */
static const struct sizing_row {
    const char *name;
    struct scene scene;
    double load, memory_mib; /* of the busiest pod of the workload "a" */
} sizes[] = {
    {"a pod that is busier than the other, and has a brief peak of memory", .scene = {A_ALONE_AND_WITH_B L4("z") ON("b", 1, "z"), .lists_pods = true,
      .uses = {{"a-0", 0, 10, 2048, .node = "x"}, {"a-1", 0, 18, 3072, .node = "u"}, {"a-1", 0, 18, 10240, .node = "u", .from = 501, .to = 501},
               {"b-1", 0, 2, 1024, .node = "z"}}}, 16, 9216},
    {"a few steps that cannot be split", .scene = {L4("x") L4("u") L4("z") ON("a", 0, "x") ON("a", 1, "u") SINCE(STEP_480, "a", 2, "z") SINCE(STEP_480, "c", 0, "z"), .lists_pods = true,
      .uses = {{"a-0", 0, 10, 2048, .node = "x"}, {"a-1", 0, 10, 2048, .node = "u"}, {"a-2", 0, 90, 20000, .node = "z", .from = 480, .model = "NVIDIA H100"}}}, 90, 20000},
};
/* clang-format on */

static void test_size(void **state)
{
    const struct sizing_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    const struct sw_workload_profile *profile = advice_for(analysis, "a")->profile;

    assert_int_equal(profile->own.method, SW_OWN_FIT);
    assert_true(profile->load.p95 >= row->load);
    assert_true(profile->memory_need_mib >= row->memory_mib);
}

/* Only b-0, which was never named and has gone, tells b from c. */
static void a_pod_that_only_kube_state_metrics_saw_counts(void **state)
{
    /* clang-format off */
    const struct scene scene = {L4("x") L4("z") ON("a", 0, "x") ON("b", 1, "z") ON("c", 0, "z"),
        .uses = {{"a-0", 0, 50, 6144, .node = "x", .to = 288}, {"a-0", 0, 20, 2048, .node = "x", .from = 289}, {"c-0", 0, 40, 5120, .node = "z"}}};
    /* clang-format on */
    struct sw_pod_record gone = {"dev",
                                 "b-0",
                                 "",
                                 "x",
                                 "StatefulSet",
                                 "b",
                                 .requests = {&(struct sw_amount){"nvidia_com_gpu", 1}, 1},
                                 .started = NOW - 3 * SW_DAY,
                                 .completed = NOW - SW_DAY};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, scene.objects);
    SW_AUTO_UNREF struct sw_history *history = (struct sw_history *)scene_history(&scene);
    SW_AUTO_UNREF const struct sw_analysis *without = sw_analyze(cluster, history, NOW);
    struct sw_records *records = sw_refcount_new(sizeof *records, NULL);

    *records = (struct sw_records){history->first_step, history->last_step, .pods = {&gone, 1}};
    history->records = records;

    SW_AUTO_UNREF const struct sw_analysis *with = sw_analyze(cluster, history, NOW);
    assert_int_equal(advice_for(without, "c")->profile->own.method, SW_OWN_UNKNOWN);
    assert_int_equal(advice_for(with, "c")->profile->own.method, SW_OWN_FIT);
    assert_float_equal(advice_for(with, "c")->profile->own.load.mean, 10, 0.5);
}

/* b holds a quarter of a GPU for 48 hours. Half of its charge follows its part of the use. */
static void chargeback_follows_the_fit(void **state)
{
#define TEAM(workload, ordinal, node) \
    SINCE("labels: {team: " workload "}, ", workload, ordinal, node)
    /* clang-format off */
    const struct scene scene = {L4("x") L4("u") TEAM("a", 0, "x") TEAM("a", 1, "u") TEAM("b", 0, "u"), .lists_pods = true,
        .uses = {{"a-0", 0, 10, 2048, .node = "x"}, {"a-1", 0, 80, 9000, .node = "u"}}};
    /* clang-format on */
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&scene);
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_accounts accounts = accounts_of(analysis, "team", &arena);

    assert_string_equal(accounts.owners.items[1]->name, "b");
    assert_float_equal(accounts.owners.items[1]->replica_hours, 12.0 / 2 + 24 * 70.0 / 80 / 2, 0.1);
}

int main(void)
{
    ADD_ROWS(rows, test_own);
    ADD_TEST(advice_and_scores_follow_the_fit);
    ADD_ROWS(sizes, test_size);
    ADD_TEST(a_pod_that_only_kube_state_metrics_saw_counts);
    ADD_TEST(chargeback_follows_the_fit);
    return run_added();
}
