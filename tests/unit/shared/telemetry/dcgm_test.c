#include <curl/curl.h>

#include "shared/telemetry/dcgm.h"
#include "tests/support/peer.h"
#include "tests/support/scene.h"

#define MATRIX(series) \
    REPLY(200, \
          "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[" series "]}}")
/* clang-format off */
#define AT(time, value) "[" #time ",\"" value "\"]"
#define POINTS(labels, points) "{\"metric\":{\"UUID\":\"GPU-0\"," labels "},\"values\":[" points "]}"
#define SERIES(labels, v) \
    POINTS(labels, AT(1799997300, v) "," AT(1799997600, v) "," AT(1799997900, v) "," AT(1799998200, v) "," AT(1799998500, v) "," \
                   AT(1799998800, v) "," AT(1799999100, v) "," AT(1799999400, v) "," AT(1799999700, v) "," AT(1800000000, v))
#define METRIC(name) ",\"sliceward_metric\":\"" name "\""
/* clang-format on */
#define NOTHING MATRIX("")
#define FOUR(reply) reply, reply, reply, reply
#define ONLY_UTILIZATION(series) MATRIX(series), FOUR(NOTHING), FOUR(NOTHING), NOTHING
#define HELD "\"Hostname\":\"node\",\"namespace\":\"dev\",\"pod\":\"a\""

static const struct sw_history *read_from(struct peer *peer, const struct sw_history *previous,
                                          int64_t steps, struct sw_error *err)
{
    const struct sw_prometheus prometheus = {.client = sw_client_new(),
                                             .endpoint.url = peer_url(peer)};
    const struct sw_history *history =
        sw_dcgm_read(&prometheus, previous, steps * SW_STEP_SECONDS, NOW, err);

    sw_client_free(prometheus.client);
    return history;
}

#define OBJECTS \
    NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 1, 1, "none"), "nvidia.com/gpu: 1") \
    POD_WITH("dev", "a", "", GPUS(1) ", nodeName: node") \
    POD_WITH("ops", "metrics-x", "", GPUS(0) ", nodeName: node")

/* What pod dev/a and its node read at the newest step. */
static const struct row {
    const char *name;
    const char *replies[11];
    double of_pod, of_node;
} rows[] = {
    {"pod", .replies = {ONLY_UTILIZATION(SERIES(HELD, "30"))}, .of_pod = 30, .of_node = 30},
    {"exported_pod",
     .replies = {ONLY_UTILIZATION(
         SERIES("\"Hostname\":\"node\",\"namespace\":\"ops\",\"pod\":\"x\","
                "\"exported_namespace\":\"dev\",\"exported_pod\":\"a\"",
                "30"))},
     .of_pod = 30, .of_node = 30},
    {"a free GPU is not the exporter's",
     .replies = {ONLY_UTILIZATION(SERIES(
         "\"Hostname\":\"node\",\"namespace\":\"ops\",\"pod\":\"nvidia-dcgm-exporter-x\"", "0"))},
     .of_pod = NAN, .of_node = 0},
    {"whatever it is called",
     .replies = {ONLY_UTILIZATION(
         SERIES("\"Hostname\":\"node\",\"namespace\":\"ops\",\"pod\":\"metrics-x\"", "0"))},
     .of_pod = NAN, .of_node = 0},
    {"a workload with a container called exporter",
     .replies = {ONLY_UTILIZATION(SERIES(HELD ",\"container\":\"exporter\"", "30"))}, .of_pod = 30,
     .of_node = 30},
    {"hostname holds the exporter's name",
     .replies = {ONLY_UTILIZATION(
         SERIES("\"hostname\":\"metrics-x\",\"namespace\":\"ops\",\"pod\":\"metrics-x\"", "7"))},
     .of_pod = NAN, .of_node = 7},
    {"a pod tells which node it is",
     .replies = {ONLY_UTILIZATION(
         SERIES("\"hostname\":\"other\",\"namespace\":\"dev\",\"pod\":\"a\"", "7"))},
     .of_pod = 7, .of_node = 7},
    {"copies are not added up",
     .replies = {ONLY_UTILIZATION(
         SERIES(HELD ",\"replica\":\"0\"", "30") "," SERIES(HELD ",\"replica\":\"1\"", "31"))},
     .of_pod = 31, .of_node = 31},
    {"pod_name beside the exporter's pod",
     .replies = {ONLY_UTILIZATION(
         SERIES("\"Hostname\":\"node\",\"namespace\":\"ops\",\"pod\":\"x\","
                "\"pod_namespace\":\"dev\",\"pod_name\":\"a\"",
                "30"))},
     .of_pod = 30, .of_node = 30},
    {"pod_name that a scrape gives the exporter",
     .replies = {ONLY_UTILIZATION(SERIES(HELD ",\"pod_name\":\"dcgm-exporter-x\"", "30"))},
     .of_pod = 30, .of_node = 30},
    {"a host name with a domain, in another case",
     .replies = {ONLY_UTILIZATION(SERIES("\"HOSTNAME\":\"Node.corp.example\"", "7"))},
     .of_pod = NAN, .of_node = 7},
    {"a busy decoder",
     .replies = {ONLY_UTILIZATION(SERIES(HELD, "1") "," SERIES(HELD METRIC("DEV_DEC_UTIL"), "80"))},
     .of_pod = 80, .of_node = 80},
    {"a ratio that is a per cent",
     .replies = {ONLY_UTILIZATION(SERIES(HELD METRIC("DEV_GPU_UTIL_RATIO"), "3000"))}, .of_pod = 30,
     .of_node = 30},
    {"the blank sentinel",
     .replies = {ONLY_UTILIZATION(SERIES(HELD, "9223372036854775794")), NOTHING}, .of_pod = NAN,
     .of_node = NAN},
    {"NaN", .replies = {ONLY_UTILIZATION(SERIES(HELD, "NaN"))}, .of_pod = NAN, .of_node = NAN},
    {"infinity", .replies = {ONLY_UTILIZATION(SERIES(HELD, "+Inf"))}, .of_pod = NAN,
     .of_node = NAN},
};

static void test_row(void **state)
{
    const struct row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *history = read_from(peer, NULL, 3, &err);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, OBJECTS);

    assert_string_equal(err.message, "");
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, NOW);
    assert_int_equal(analysis->advice.workloads.count, 1);
    assert_near(analysis->usage.workloads.items[0].utilization.mean, row->of_pod);
    assert_near(sw_find_node_advice(&analysis->advice, "node")->profile->utilization.mean,
                row->of_node);
}

#define WITH_MEMORY(utilization, used, others) \
    MATRIX(utilization), NOTHING, MATRIX(used), MATRIX(others), FOUR(NOTHING), NOTHING, NOTHING
#define ON_GPU "\"Hostname\":\"node\""
#define FREE(labels, value) SERIES(labels METRIC("DEV_FB_FREE"), value)

/* clang-format off */
static const struct memory_row {
    const char *name;
    const char *replies[11];
    double utilization, used, total; /* of pod dev/a */
} memories[] = {
    {"the total is used, free and reserved",
     .replies = {WITH_MEMORY(SERIES(HELD, "30"), SERIES(HELD, "600"), FREE(HELD, "300") "," SERIES(HELD METRIC("DEV_FB_RESERVED_BYTES"), "100"))},
     .utilization = 30, .used = 600, .total = 1000},
    {"or else as stated",
     .replies = {WITH_MEMORY(SERIES(HELD, "30"), SERIES(HELD, "600"), SERIES(HELD METRIC("DEV_FB_CAPACITY_BYTES"), "2000"))},
     .utilization = 30, .used = 600, .total = 2000},
    {"a pod that reads 0 on a GPU in use",
     .replies = {WITH_MEMORY(SERIES(HELD, "0") "," SERIES(ON_GPU, "95"), SERIES(HELD, "0") "," SERIES(ON_GPU, "700"), FREE(HELD, "300"))},
     .utilization = 95, .used = 700, .total = 1000},
    {"a pod that reads 0 on a GPU that is not",
     .replies = {WITH_MEMORY(SERIES(HELD, "0") "," SERIES(ON_GPU, "0"), SERIES(HELD, "0") "," SERIES(ON_GPU, "4"), FREE(HELD, "996"))},
     .utilization = 0, .used = 0, .total = 1000},
    {"work in no memory, also in the pauses",
     .replies = {WITH_MEMORY(POINTS(HELD, AT(1799999400, "0") "," AT(1799999700, "0") "," AT(1800000000, "30")), SERIES(HELD, "0"), FREE(HELD, "0"))},
     .utilization = 10, .used = NAN, .total = 81920},
};
/* clang-format on */

static void test_memory(void **state)
{
    const struct memory_row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *history = read_from(peer, NULL, 3, &err);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, OBJECTS);

    assert_string_equal(err.message, "");
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, NOW);
    const struct sw_workload_profile *profile = &analysis->usage.workloads.items[0];
    assert_near(profile->utilization.mean, row->utilization);
    assert_near(profile->memory_mib.peak, row->used);
    assert_near(profile->memory_total_mib, row->total);
}

static const struct failure_row {
    const char *name, *reply, *message;
} failures[] = {
    {"a login page", .reply = REPLY(200, "<html>"), .message = "cannot read Prometheus: not JSON"},
    {"another API", .reply = REPLY(200, "{\"status\":\"success\"}"),
     .message = "not the answer to a range query"},
    {"points of the wrong type", .reply = MATRIX("{\"metric\":{},\"values\":[[\"a\",1]]}"),
     .message = "values: expected a time and a value"},
    {"series that would go unread",
     .reply = REPLY(
         200,
         "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"r\\u0065sult\":[{}]}}"),
     .message = "data: its result is given twice, or with escapes in a key"},
    {"an error in plain text", .reply = REPLY(401, "no org id\n"),
     .message = "it answered 401: no org id"},
    {"an error", .reply = REPLY(503, "{\"error\":\"query timed out\"}"),
     .message = "it answered 503: query timed out"},
};

static void test_failure(void **state)
{
    const struct failure_row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(row->reply));
    struct sw_error err = {0};

    assert_null(read_from(peer, NULL, 3, &err));
    assert_contains(err.message, row->message);
}

static void a_window_with_too_many_series_is_refused(void **state)
{
    AUTO_PEER struct peer *peer =
        peer_start(SW_TEXTS(MATRIX(SERIES("\"pod\":\"a\"", "1") "," SERIES("\"pod\":\"b\"", "1")),
                            NOTHING, MATRIX(SERIES("\"pod\":\"c\"", "1"))));
    const struct sw_prometheus prometheus = {
        .client = sw_client_new(), .max_series = 2, .endpoint.url = peer_url(peer)};
    struct sw_error err = {0};

    assert_null(sw_dcgm_read(&prometheus, NULL, 3 * SW_STEP_SECONDS, NOW, &err));
    sw_client_free(prometheus.client);
    assert_contains(err.message, "the window may hold at most 2 series");
    assert_contains(peer_request(peer, 2), "FB_USED");
}

static void a_refresh_asks_only_for_the_newest_steps(void **state)
{
    AUTO_PEER struct peer *first = peer_start(SW_TEXTS(ONLY_UTILIZATION(SERIES(HELD, "30"))));
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(ONLY_UTILIZATION(SERIES(HELD, "20"))));
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *previous = read_from(first, NULL, 10, &err);
    SW_AUTO_UNREF const struct sw_history *history = read_from(peer, previous, 10, &err);

    assert_contains(peer_request(peer, 0), "start=1799999700&end=1800000000&step=300&");
    assert_near(sw_series_at(&history->series.items[0], sw_step_of(NOW)).utilization, 20);
}

#define ONE_CHUNK(series) MATRIX(series), FOUR(NOTHING), FOUR(NOTHING)
#define WITH_HOLE \
    POINTS(HELD, AT(1799998800, "30") "," AT(1799999700, "30") "," AT(1800000000, "30"))

static void empty_steps_are_asked_for_again_less_and_less_often(void **state)
{
    AUTO_PEER struct peer *first =
        peer_start(SW_TEXTS(ONE_CHUNK(WITH_HOLE), FOUR(NOTHING), NOTHING));
    AUTO_PEER struct peer *soon = peer_start(SW_TEXTS(ONE_CHUNK(WITH_HOLE), REPLY(500, "")));
    AUTO_PEER struct peer *later =
        peer_start(SW_TEXTS(ONE_CHUNK(WITH_HOLE), ONE_CHUNK(SERIES(HELD, "30"))));
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *holed = read_from(first, NULL, 5, &err);
    SW_AUTO_UNREF struct sw_history *waiting = (struct sw_history *)read_from(soon, holed, 5, &err);

    assert_contains(peer_request(first, 9), "start=1799999100&end=1799999400&");
    assert_int_equal(waiting->empty_steps.wait_seconds, holed->empty_steps.wait_seconds);
    assert_near(sw_series_at(&waiting->series.items[0], sw_step_of(NOW) - 3).utilization, NAN);

    waiting->empty_steps.tried_at -= waiting->empty_steps.wait_seconds;
    SW_AUTO_UNREF const struct sw_history *whole = read_from(later, waiting, 5, &err);
    assert_near(sw_series_at(&whole->series.items[0], sw_step_of(NOW) - 3).utilization, 30);
}

static void a_query_that_times_out_is_split(void **state)
{
    for (const char *const *reply =
             SW_TEXTS(REPLY(503, "{\"errorType\":\"timeout\"}"), REPLY(504, "<html>"));
         *reply; reply++) {
        AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(*reply, REPLY(500, "")));
        struct sw_error err = {0};

        assert_null(read_from(peer, NULL, 4, &err));
        assert_contains(err.message, "it answered 500");
        assert_contains(peer_request(peer, 1), "start=1799999700&end=1800000000&");
    }
}

#define PARTIAL(series) \
    REPLY(200, "{\"status\":\"success\",\"warnings\":[\"a store is down\"]," \
               "\"data\":{\"resultType\":\"matrix\",\"result\":[" series "]}}"), \
        FOUR(NOTHING), FOUR(NOTHING), NOTHING
#define WHOLE ONLY_UTILIZATION(SERIES(HELD, "30"))

/* A first read of ten steps was partial. These are the replies to the refresh. */
static const struct gap_row {
    const char *name;
    const char *replies[21];
    int64_t steps_in_doubt;
    bool was_tried;
} gaps[] = {
    {"a gap is read again once the warnings end", .replies = {WHOLE, WHOLE}},
    {"but not while they last", .replies = {PARTIAL(SERIES(HELD, "30")), REPLY(500, "")},
     .steps_in_doubt = 10},
    {"a gap that still warns waits", .replies = {WHOLE, PARTIAL("")}, .steps_in_doubt = 10,
     .was_tried = true},
    {"as does one that fails", .replies = {WHOLE, REPLY(500, "")}, .steps_in_doubt = 10,
     .was_tried = true},
};

static void test_gap(void **state)
{
    const struct gap_row *row = *state;
    AUTO_PEER struct peer *first = peer_start(SW_TEXTS(PARTIAL(SERIES(HELD, "20"))));
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *previous = read_from(first, NULL, 10, &err);
    SW_AUTO_UNREF const struct sw_history *history = read_from(peer, previous, 10, &err);

    assert_string_equal(err.message, "");
    assert_near(sw_series_at(&history->series.items[0], sw_step_of(NOW)).utilization, 30);
    assert_int_equal(history->gap.first_step,
                     row->steps_in_doubt ? sw_step_of(NOW) - row->steps_in_doubt + 1 : 0);
    assert_int_equal(history->gap.tried_at, row->was_tried ? NOW : 0);
    if (!row->was_tried)
        return;

    AUTO_PEER struct peer *last = peer_start(SW_TEXTS(WHOLE, WHOLE));
    SW_AUTO_UNREF const struct sw_history *next = read_from(last, history, 10, &err);
    assert_int_equal(next->gap.first_step, history->gap.first_step);
}

static void a_tenant_and_a_token_are_sent_and_a_selector_stays_text(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(401, "")));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(sw_arena_printf(
        &arena, "prometheus: {tenant: team-a, bearerTokenFile: %s, selector: {cluster: 'a\"}'}}",
        write_file("token", "secret\n")));
    SW_CLEANUP(sw_prometheus_close) struct sw_prometheus prometheus = {.client = sw_client_new()};
    struct sw_error err = {0};

    assert_true(sw_prometheus_open(&prometheus,
                                   sw_arena_printf(&arena, "%s/prometheus/", peer_url(peer)),
                                   &settings->prometheus, &err));
    assert_null(sw_dcgm_read(&prometheus, NULL, SW_STEP_SECONDS, NOW, &err));
    sw_client_free(prometheus.client);

    const char *request = peer_request(peer, 0);
    assert_contains(request, "POST /prometheus/api/v1/query_range ");
    assert_contains(request, "X-Scope-OrgID: team-a\r\n");
    assert_contains(request, "Authorization: Bearer secret\r\n");
    assert_contains(request, "cluster%3D%22a%5Cx22%7D%22%7D");
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(rows, test_row);
    ADD_ROWS(memories, test_memory);
    ADD_ROWS(failures, test_failure);
    ADD_TEST(empty_steps_are_asked_for_again_less_and_less_often);
    ADD_TEST(a_window_with_too_many_series_is_refused);
    ADD_TEST(a_refresh_asks_only_for_the_newest_steps);
    ADD_TEST(a_query_that_times_out_is_split);
    ADD_ROWS(gaps, test_gap);
    ADD_TEST(a_tenant_and_a_token_are_sent_and_a_selector_stays_text);
    return run_added();
}
