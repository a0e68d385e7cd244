#include "shared/telemetry/discovery.h"

#include <curl/curl.h>

#include "shared/os/clock.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

/* clang-format off */
#define SERVICE(name, labels, spec) "{metadata: {namespace: m, name: '" name "', labels: {" labels "}}, spec: {" spec "}}"
#define NAME(value) "app.kubernetes.io/name: " value
#define PART(value) ", app.kubernetes.io/component: " value
#define OPERATED(spec) SERVICE("s", "operated-prometheus: 'true'", spec)

static const struct service_row {
    const char *name, *service;
    const char *path; /* after "services/"; NULL if it is passed over */
} services[] = {
    {"the operator's", OPERATED("ports: [{name: grpc, port: 10901}, {name: web, port: 9090}]"), .path = "s:9090/proxy"},
    {"kube-prometheus-stack", SERVICE("s", "app: kube-prometheus-stack-prometheus", "ports: [{name: reloader-web, port: 8080}, {name: http-web, port: 9090}]"),
     .path = "s:9090/proxy"},
    {"the community chart", SERVICE("s", NAME("prometheus") PART("server"), "ports: [{name: http, port: 80}]"), .path = "s:80/proxy"},
    {"Thanos", SERVICE("s", NAME("thanos-query"), "ports: [{name: grpc, port: 10901}, {name: http, port: 9090}]"), .path = "s:9090/proxy"},
    {"Thanos's gRPC alone", SERVICE("s", NAME("thanos") PART("query"), "ports: [{name: grpc, port: 10901}]")},
    {"Mimir", SERVICE("s", NAME("mimir") PART("query-frontend"), "ports: [{name: http-metrics, port: 8080}, {name: grpc, port: 9095}]"),
     .path = "s:8080/proxy/prometheus"},
    {"Mimir's ingester", SERVICE("s", NAME("mimir") PART("ingester"), "ports: [{name: http-metrics, port: 8080}]")},
    {"vmsingle", SERVICE("s", NAME("vmsingle"), "ports: [{name: graphite, port: 2003}, {name: api, port: 8428}]"), .path = "s:8428/proxy"},
    {"vmselect", SERVICE("s", "app: vmselect", "ports: [{name: http, port: 8481}]"), .path = "s:8481/proxy/select/0/prometheus"},
    {"TLS", OPERATED("ports: [{name: https, port: 9091}]"), .path = "https:s:9091/proxy"},
    {"only a name", SERVICE("prometheus", "", "ports: [{port: 9090}]"), .path = "prometheus:9090/proxy"},
    {"an exporter", SERVICE("s", NAME("prometheus-node-exporter"), "ports: [{name: http, port: 9100}]")},
    {"an ExternalName", OPERATED("type: ExternalName, ports: [{port: 9090}]")},
    {"no port", OPERATED("")},
    {"a name that would be a path", SERVICE("../secrets", "operated-prometheus: 'true'", "ports: [{port: 9090}]")},
};

#define LIST(next, items) REPLY(200, "{\"metadata\":{\"continue\":\"" next "\"},\"items\":[" items "]}")
#define FOUND "{\"metadata\":{\"namespace\":\"m\",\"name\":\"prometheus\"},\"spec\":{\"ports\":[{\"port\":9090}]}}"
#define MATRIX(series) REPLY(200, "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[" series "]}}")
#define GPU_OF(node) "{\"metric\":{\"Hostname\":\"" node "\",\"UUID\":\"GPU-1\"},\"values\":[[1800000000,\"1\"]]}"

static const struct search_row {
    const char *name, *replies[5];
    int64_t limit_ms; /* a minute if 0 */
    bool is_chosen;
    const char *store_problem, *search_problem;
    const char *last_request;
} searches[] = {
    {"it has our node", {LIST("", FOUND), MATRIX(GPU_OF("node"))}, .is_chosen = true,
     .last_request = "GET /api/v1/namespaces/m/services/prometheus:9090/proxy/api/v1/query_range?"},
    {"it is on the second page", {LIST("a/b", ""), LIST("", FOUND), MATRIX(GPU_OF("node"))}, .is_chosen = true, .last_request = "stored%3D%22here%22"},
    {"a long URL is posted", {LIST("", FOUND), REPLY(414, ""), MATRIX(GPU_OF("node"))}, .is_chosen = true,
     .last_request = "POST /api/v1/namespaces/m/services/prometheus:9090/proxy/api/v1/query_range "},
    {"it has another cluster's", {LIST("", FOUND), MATRIX(GPU_OF("elsewhere"))}, .store_problem = "not from this cluster's nodes"},
    {"it has no DCGM series", {LIST("", FOUND), MATRIX("")}, .store_problem = "it has no DCGM series"},
    {"it is a web page", {LIST("", FOUND), REPLY(200, "<html>")}, .store_problem = ""},
    {"the proxy is forbidden", {LIST("", FOUND), REPLY(403, "{\"message\":\"cannot get services/proxy\"}")},
     .store_problem = "it answered 403: cannot get services/proxy"},
    {"it asks for a long wait", {LIST("", FOUND), "HTTP/1.1 429 X\r\nRetry-After: 100\r\nConnection: close\r\n\r\n"}, .store_problem = "it answered 429"},
    {"the list is forbidden", {REPLY(403, "{\"message\":\"no\"}")}, .search_problem = "cannot list Services: the API server answered 403: no"},
    {"the list never ends", {HANG}, .limit_ms = 200, .search_problem = "cannot list Services"},
};

#define SERIES(node, pod, values) "{\"metric\":{\"Hostname\":\"" node "\",\"UUID\":\"GPU-1\",\"namespace\":\"dev\",\"pod\":\"" pod "\"},\"values\":[" values "]}"
#define AT_THE_END "[1800000000,\"1\"]"
#define ALL_DAY "[1799935200,\"1\"],[1799956800,\"1\"],[1799978400,\"1\"]," AT_THE_END

/* The stores are asked at once, so the number of nodes tells which one was chosen. */
static const struct choice_row {
    const char *name, *one_node, *two_nodes;
    size_t chosen_nodes;
} choices[] = {
    {"more nodes win", MATRIX(GPU_OF("node")), MATRIX(GPU_OF("node") "," GPU_OF("other")), .chosen_nodes = 2},
    {"more history wins", MATRIX(SERIES("node", "ours", ALL_DAY)), MATRIX(SERIES("node", "ours", AT_THE_END) "," GPU_OF("other")), .chosen_nodes = 1},
    {"a cluster with the same node names loses", MATRIX(SERIES("node", "ours", AT_THE_END)),
     MATRIX(SERIES("node", "theirs", ALL_DAY) "," SERIES("other", "theirs", ALL_DAY)), .chosen_nodes = 1},
};
/* clang-format on */

static void test_service(void **state)
{
    const struct service_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *service = json_of(row->service);
    AUTO_PEER struct peer *peer =
        peer_start(SW_TEXTS(sw_arena_printf(&arena, LIST("", "%s"), sw_json_dump(service))));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    sw_store_services found = {0};
    struct sw_error err = {0};

    assert_true(sw_store_services_list(kube, sw_monotonic_ms() + 60000, &found, &arena, &err));
    assert_int_equal(found.count, row->path != NULL);
    SW_EACH (store, found)
        assert_string_equal(store->proxy_path,
                            sw_arena_printf(&arena, "/api/v1/namespaces/m/services/%s", row->path));
}

/* The token's file does not exist, so a search that read it would fail. */
static struct sw_store_discovery discover(const struct peer *peer, int64_t limit_ms,
                                          struct sw_arena *arena)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        "prometheus: {bearerTokenFile: /nonexistent, tenant: team-a, selector: {stored: here}}",
        A100("node") A100("other") POD_WITH("dev", "ours", "", GPUS(1) ", nodeName: node"));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);

    return sw_discover_store(
        &(struct sw_store_discovery_inputs){kube, cluster, SW_DAY, NOW, limit_ms}, arena);
}

static void test_search(void **state)
{
    const struct search_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    const struct sw_store_discovery discovery =
        discover(peer, row->limit_ms != 0 ? row->limit_ms : 60000, &arena);

    assert_int_equal(discovery.chosen != NULL, row->is_chosen);
    assert_int_equal(discovery.tried.count, !row->search_problem);
    if (row->store_problem) {
        assert_true(sw_is_set(discovery.tried.items[0].problem));
        assert_non_null(strstr(discovery.tried.items[0].problem, row->store_problem));
    }
    if (row->search_problem)
        assert_contains(discovery.problem, row->search_problem);
    for (size_t i = 0; row->last_request && row->replies[i]; i++) {
        assert_lacks(peer_request(peer, i), "Authorization");
        assert_lacks(peer_request(peer, i), "team-a");
        if (!row->replies[i + 1])
            assert_contains(peer_request(peer, i), row->last_request);
    }
}

static void test_choice(void **state)
{
    const struct choice_row *row = *state;
    const char *const orders[][4] = {
        {LIST("", FOUND "," FOUND), row->one_node, row->two_nodes, NULL},
        {LIST("", FOUND "," FOUND), row->two_nodes, row->one_node, NULL},
    };

    for (size_t i = 0; i < SW_COUNT(orders); i++) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        AUTO_PEER struct peer *peer = peer_start(orders[i]);
        const struct sw_store_discovery discovery = discover(peer, 60000, &arena);

        assert_int_equal(discovery.chosen ? discovery.chosen->nodes : 0, row->chosen_nodes);
    }
}

static void many_services_that_never_answer_are_given_up(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf items = {0};

    for (int i = 0; i < 40; i++) {
        sw_buf_separate(&items, ",");
        sw_buf_add(&items, FOUND);
    }

    AUTO_PEER struct peer *peer =
        peer_start(SW_TEXTS(sw_arena_printf(&arena, LIST("", "%s"), items.data)));
    const struct sw_store_discovery discovery = discover(peer, 3000, &arena);
    assert_null(discovery.chosen);
    assert_int_equal(discovery.tried.count, SW_DISCOVERY_MAX_SERVICES);
    assert_string_equal(discovery.problem, "only 16 of 40 likely Services were tried");
    SW_EACH (store, discovery.tried)
        assert_true(sw_is_set(store->problem));
}

static void one_namespace_does_not_push_out_another(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf items = {0};

    for (int i = 0; i < SW_DISCOVERY_MAX_SERVICES; i++)
        sw_buf_printf(
            &items,
            "{\"metadata\":{\"namespace\":\"a\",\"name\":\"s%d\",\"labels\":{\"app."
            "kubernetes.io/name\":\"thanos-query\"}},\"spec\":{\"ports\":[{\"port\":9090}]}},",
            i);

    AUTO_PEER struct peer *peer =
        peer_start(SW_TEXTS(sw_arena_printf(&arena, LIST("", "%s" FOUND), items.data)));
    const struct sw_store_discovery discovery = discover(peer, 2000, &arena);
    assert_int_equal(discovery.tried.count, SW_DISCOVERY_MAX_SERVICES);
    assert_string_equal(discovery.tried.items[SW_DISCOVERY_MAX_SERVICES - 1].service.namespace,
                        "m");
}

/* The probe asks for four times, then for two, and then for one. */
static void a_probe_reads_no_huge_reply(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *huge = sw_arena_printf(&arena, REPLY(200, "%*s"), (int)(9 * SW_MIB), "");
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(LIST("", FOUND), huge, huge, huge));
    const struct sw_store_discovery discovery = discover(peer, 60000, &arena);

    assert_contains(discovery.tried.items[0].problem, "larger than 8 MiB");
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(services, test_service);
    ADD_ROWS(searches, test_search);
    ADD_ROWS(choices, test_choice);
    ADD_TEST(many_services_that_never_answer_are_given_up);
    ADD_TEST(one_namespace_does_not_push_out_another);
    ADD_TEST(a_probe_reads_no_huge_reply);
    return run_added();
}
