#include <curl/curl.h>

#include "shared/os/clock.h"
#include "shared/telemetry/prometheus.h"
#include "tests/support/peer.h"
#include "tests/support/testing.h"

#define ONE_POINT \
    REPLY(200, "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[" \
               "{\"metric\":{},\"values\":[[300,\"1\"]]}]}}")
#define RETRY_AFTER(status, seconds) \
    "HTTP/1.1 " #status " X\r\nRetry-After: " #seconds "\r\nConnection: close\r\n\r\n"

/* clang-format off */
static const struct row {
    const char *name;
    int64_t steps, stride; /* from step 1; no stride for a query over the window */
    const char *replies[6], *requests[6];
    int64_t waits_ms;
    size_t parts;
    const char *error;
} rows[] = {
    {.name = "a reply that is too large", .steps = 5, .stride = 1,
     .replies = {REPLY(413, "too large"), ONE_POINT, ONE_POINT},
     .requests = {"start=300&end=1500&", "start=300&end=900&", "start=1200&end=1500&"}, .parts = 2},
    {.name = "parts keep the stride", .steps = 37, .stride = 12,
     .replies = {REPLY(400, "range"), ONE_POINT, ONE_POINT},
     .requests = {"start=300&end=11100&", "start=300&end=3900&step=3600&", "start=7500&end=11100&"}, .parts = 2},
    {.name = "Prometheus's limit of points is known", .steps = 11001, .stride = 1,
     .replies = {ONE_POINT, ONE_POINT},
     .requests = {"start=300&end=3300000&", "start=3300300&end=3300300&"}, .parts = 2},
    {.name = "a window that is too long", .steps = 5,
     .replies = {REPLY(422, "samples"), ONE_POINT, ONE_POINT},
     .requests = {"end=1500&step=300&query=m%5B1500s", "start=900&end=900&step=300&query=m%5B900s", "start=1500&end=1500&step=300&query=m%5B600s"},
     .parts = 2},
    {.name = "one step cannot be split", .steps = 2, .stride = 1,
     .replies = {REPLY(413, "a"), REPLY(413, "b")}, .error = "it answered 413: b"},
    {.name = "a refusal is not split", .steps = 9, .stride = 1,
     .replies = {REPLY(403, "no")}, .error = "it answered 403: no"},
    {.name = "429 with no time", .steps = 2, .stride = 1,
     .replies = {REPLY(429, ""), ONE_POINT},
     .requests = {"start=300&end=600&", "start=300&end=600&"}, .waits_ms = 250, .parts = 1},
    {.name = "Retry-After", .steps = 1, .stride = 1,
     .replies = {RETRY_AFTER(503, 1), ONE_POINT}, .waits_ms = 1000, .parts = 1},
    {.name = "a wait of an hour is a failure", .steps = 2, .stride = 1,
     .replies = {RETRY_AFTER(429, 3600)}, .error = "it answered 429"},
};
/* clang-format on */

static void count_part(void *parts, const sw_labels *labels, const sw_points *points)
{
    *(size_t *)parts += points->count;
}

static void test_row(void **state)
{
    const struct row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    const struct sw_prometheus prometheus = {.client = sw_client_new(),
                                             .endpoint.url = peer_url(peer)};
    size_t parts = 0;
    const struct sw_query query = {"m[$window]", 1,      row->steps, row->stride,
                                   count_part,   &parts, NULL};
    struct sw_error err = {0};
    int64_t started_ms = sw_monotonic_ms();
    enum sw_query_result result = row->stride > 0
                                      ? sw_prometheus_query(&prometheus, &query, &err)
                                      : sw_prometheus_query_window(&prometheus, &query, &err);

    sw_client_free(prometheus.client);
    assert_string_equal(err.message, row->error ? row->error : "");
    assert_int_equal(result == SW_QUERY_OK, !row->error);
    assert_int_equal(parts, row->parts);
    assert_true(sw_monotonic_ms() - started_ms >= row->waits_ms);
    for (size_t i = 0; row->requests[i]; i++)
        assert_contains(peer_request(peer, i), row->requests[i]);
}

static void batches_are_short_and_hold_every_value(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    sw_texts names = {0};
    size_t found = 0;

    for (int i = 0; i < 3000; i++)
        *SW_PUSH(&arena, names) = sw_arena_printf(&arena, "x.%0*d", i % 250, i);

    const sw_texts batches = sw_promql_batches(&arena, "pod", &names);
    SW_EACH (batch, batches) {
        assert_true(strlen(*batch) < 4500);
        for (const char *c = *batch; *c; c++)
            found += *c == 'x';
    }
    assert_int_equal(found, names.count);
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(rows, test_row);
    ADD_TEST(batches_are_short_and_hold_every_value);
    return run_added();
}
