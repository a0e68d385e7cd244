/* How records go on from one read to the next. tests/e2e/costs.bats runs the queries themselves. */
#include <curl/curl.h>

#include "shared/telemetry/recorded.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

#define MATRIX(series) \
    REPLY(200, \
          "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[" series "]}}")
#define NOTHING MATRIX("")
#define AT(time, value) "[" #time ",\"" value "\"]"
#define ONLY_PRICES(points) \
    NOTHING, \
        MATRIX("{\"metric\":{\"node\":\"exporter\",\"exported_node\":\"n\"},\"values\":[" points \
               "]}"), \
        NOTHING, NOTHING, NOTHING, NOTHING, NOTHING

/* Reads the four steps that end `later` steps after NOW. */
static const struct sw_history *read_from(const char *const *replies,
                                          const struct sw_history *previous, int64_t later,
                                          struct sw_error *err)
{
    AUTO_PEER struct peer *peer = peer_start(replies);
    const struct sw_prometheus prometheus = {.client = sw_client_new(),
                                             .endpoint.url = peer_url(peer)};
    struct sw_history *history = sw_refcount_new(sizeof *history, NULL);

    history->last_step = sw_step_of(NOW) + later;
    history->first_step = history->last_step - 3;
    bool is_read = sw_records_read(&prometheus, history, previous, NULL, err);

    sw_client_free(prometheus.client);
    assert_int_equal(is_read, !sw_failed(err));
    return history;
}

static void a_later_read_goes_on_from_the_last(void **state)
{
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *first =
        read_from(SW_TEXTS(ONLY_PRICES(AT(1799999100, "2") "," AT(1799999400, "2") "," AT(
                      1799999700, "2") "," AT(1800000000, "NaN"))),
                  NULL, 0, &err);
    SW_AUTO_UNREF const struct sw_records *first_records = first->records;
    SW_AUTO_UNREF const struct sw_history *second = read_from(
        SW_TEXTS(ONLY_PRICES(AT(1799999700, "2") "," AT(1800000000, "2") "," AT(1800000300, "3"))),
        first, 1, &err);
    SW_AUTO_UNREF const struct sw_records *records = second->records;

    assert_int_equal(first_records->nodes.count, 1);
    assert_int_equal(records->nodes.count, 2);
    assert_string_equal(records->nodes.items[0].node, "n");
    assert_int_equal(records->nodes.items[0].first_step, second->first_step);
    assert_int_equal(records->nodes.items[0].last_step, second->last_step - 1);
    assert_near(records->nodes.items[1].value, 3);

    SW_AUTO_UNREF const struct sw_history *same_step =
        read_from(SW_TEXTS(REPLY(500, "")), second, 1, &err);
    SW_AUTO_UNREF const struct sw_records *shared = same_step->records;
    assert_ptr_equal(shared, records);
    assert_string_equal(err.message, "");

    SW_AUTO_UNREF const struct sw_history *failed =
        read_from(SW_TEXTS(REPLY(500, "")), second, 2, &err);
    SW_AUTO_UNREF const struct sw_records *kept = failed->records;
    assert_ptr_equal(kept, records);
    assert_contains(err.message, "recorded of nodes and pods: it answered 500");
}

static void a_failed_first_read_waits_for_the_next_step(void **state)
{
    struct sw_error err = {0}, none = {0};
    SW_AUTO_UNREF const struct sw_history *failed =
        read_from(SW_TEXTS(REPLY(500, "")), NULL, 0, &err);
    SW_AUTO_UNREF const struct sw_history *same_step =
        read_from(SW_TEXTS(REPLY(500, "")), failed, 0, &none);

    assert_contains(err.message, "it answered 500");
    assert_string_equal(none.message, "");
    assert_null(same_step->records);
}

static void records_of_a_shorter_window_are_not_kept(void **state)
{
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_history *shorter =
        read_from(SW_TEXTS(ONLY_PRICES(AT(1800000000, "2"))), NULL, 0, &err);
    SW_AUTO_UNREF const struct sw_records *records = shorter->records;
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(500, "")));
    const struct sw_prometheus prometheus = {.client = sw_client_new(),
                                             .endpoint.url = peer_url(peer)};
    struct sw_history longer = {shorter->first_step - 1, .last_step = shorter->last_step};
    bool is_read = sw_records_read(&prometheus, &longer, shorter, NULL, &err);

    sw_client_free(prometheus.client);
    assert_non_null(records);
    assert_false(is_read);
    assert_null(longer.records);
}

#define NO_NODES NOTHING, NOTHING, NOTHING, NOTHING, NOTHING, NOTHING
#define OF_POD(name, value) \
    "{\"metric\":{\"pod\":\"" name "\",\"node\":\"n\"},\"values\":[[1800000000,\"" value "\"]]}"
#define OF_EACH_POD(value) \
    MATRIX(OF_POD("runs", value) "," OF_POD("done", value) "," OF_POD("deleted", value))

/* Five hours of a fleet with 50,000 series take two chunks of nodes, and one of pods. */
static void a_large_fleet_is_read_in_small_queries(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(
        NO_NODES, NO_NODES, OF_EACH_POD("1"), OF_EACH_POD("1799980000"),
        MATRIX(OF_POD("done", "1799990000")), NOTHING, MATRIX(OF_POD("runs", "1799999990")),
        MATRIX(OF_POD("deleted", "1799995000")), NOTHING));
    const struct sw_prometheus prometheus = {.client = sw_client_new(),
                                             .endpoint.url = peer_url(peer)};
    struct sw_history history = {sw_step_of(NOW) - 59, sw_step_of(NOW), .series.count = 50000};
    struct sw_error err = {0};
    bool is_read = sw_records_read(&prometheus, &history, NULL, NULL, &err);
    SW_AUTO_UNREF const struct sw_records *records = history.records;

    sw_client_free(prometheus.client);
    assert_true(is_read);
    assert_contains(peer_request(peer, 0), "start=1799982300&end=1799992800&");
    assert_contains(peer_request(peer, 16), "%5B900s%3A1m%5D");
    assert_contains(peer_request(peer, 17), "%2Cpod%3D~%22deleted%22");
    assert_contains(peer_request(peer, 18), "%2Cexported_pod%3D~%22deleted%22");
    assert_int_equal(records->pods.items[0].last_seen, 1799999990);
    assert_int_equal(records->pods.items[1].last_seen, 1799990000);
    assert_int_equal(records->pods.items[2].last_seen, 1799995000);
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_TEST(a_later_read_goes_on_from_the_last);
    ADD_TEST(a_failed_first_read_waits_for_the_next_step);
    ADD_TEST(records_of_a_shorter_window_are_not_kept);
    ADD_TEST(a_large_fleet_is_read_in_small_queries);

    int failures = run_added();
    curl_global_cleanup();
    return failures;
}
