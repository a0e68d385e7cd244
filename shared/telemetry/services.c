#include "shared/telemetry/services.h"

#include <inttypes.h>

#include "shared/json/field_mask.h"
#include "shared/kube/pager.h"
#include "shared/os/clock.h"

#define NAME "app.kubernetes.io/name"
#define COMPONENT "app.kubernetes.io/component"

enum {
    HTTPS_PORT = 443,
    MAX_PORT = 65535,
};

struct product {
    const char *name;
    const char *path; /* before /api/v1 */
    int64_t port;     /* its default */
};

static const struct product prometheus = {"Prometheus", "", 9090}, thanos = {"Thanos", "", 10902},
                            mimir = {"Mimir", "/prometheus", 8080},
                            victoria = {"VictoriaMetrics", "", 8428},
                            victoria_cluster = {"VictoriaMetrics", "/select/0/prometheus", 8481};

/* The labels that the usual charts and operators give a store's Service. The first row that matches
 * counts. The long-term stores come first, as they hold what the Prometheus in front of them does.
 */
static const struct signature {
    const struct product *product;
    struct sw_label labels[2];
    const char *name; /* of the Service */
} signatures[] = {
    {&thanos, .labels = {{NAME, "thanos"}, {COMPONENT, "query"}}},
    {&thanos, .labels = {{NAME, "thanos-query"}}},
    {&thanos, .labels = {{"app", "thanos-query"}}},
    {&thanos, .labels = {{"app", "thanos-querier"}}},
    {&mimir, .labels = {{NAME, "mimir"}, {COMPONENT, "query-frontend"}}},
    {&mimir, .labels = {{NAME, "mimir"}, {COMPONENT, "gateway"}}},
    {&mimir, .labels = {{NAME, "mimir"}, {COMPONENT, "nginx"}}},
    {&victoria, .labels = {{NAME, "vmsingle"}}},
    {&victoria, .labels = {{NAME, "victoria-metrics-single"}}},
    {&victoria_cluster, .labels = {{NAME, "vmselect"}}},
    {&victoria_cluster, .labels = {{COMPONENT, "vmselect"}}},
    {&victoria_cluster, .labels = {{"app", "vmselect"}}},
    {&prometheus, .labels = {{"app", "kube-prometheus-stack-prometheus"}}},
    {&prometheus, .labels = {{"app", "rancher-monitoring-prometheus"}}},
    {&prometheus, .labels = {{"app", "prometheus-operator-prometheus"}}},
    {&prometheus, .labels = {{"app", "prometheus-prometheus"}}},
    {&prometheus, .labels = {{"app", "stack-prometheus"}}},
    {&prometheus, .labels = {{"app", "prometheus-server"}}},
    {&prometheus, .labels = {{"app", "prometheus"}, {"component", "server"}}},
    {&prometheus, .labels = {{NAME, "prometheus"}, {COMPONENT, "server"}}},
    {&prometheus, .labels = {{COMPONENT, "prometheus"}}},
    {&prometheus, .labels = {{"operated-prometheus", "true"}}},
    {&thanos, .name = "thanos-query"},
    {&prometheus, .name = "prometheus"},
    {&prometheus, .name = "prometheus-server"},
};

static const struct sw_field_mask page_mask[] = {
    {.key = "metadata", .members = SW_MASK({.key = "continue"})},
    {.key = "items", .walked = true},
    {0},
};

static const struct sw_field_mask service_mask[] = {
    {.key = "metadata",
     .members = SW_MASK({.key = "namespace"}, {.key = "name"}, {.key = "labels"})},
    {.key = "spec", .members = SW_MASK({.key = "type"}, {.key = "ports"})},
    {0},
};

static bool matches(const struct signature *signature, const struct sw_json *metadata)
{
    const struct sw_json labels = sw_json_get(metadata, "labels");

    for (size_t i = 0; i < SW_COUNT(signature->labels) && signature->labels[i].key; i++)
        if (!sw_streq(sw_json_text(&labels, signature->labels[i].key), signature->labels[i].value))
            return false;
    return !signature->name || sw_streq(sw_json_text(metadata, "name"), signature->name);
}

/* Returns 0 for a port that cannot be the HTTP API's. */
static int likelihood_of(const struct sw_json *port, const struct product *product)
{
    const char *name = sw_json_text(port, "name");

    if (strstr(name, "grpc") || !sw_is_one_of(sw_json_text(port, "protocol"), SW_TEXTS("", "TCP")))
        return 0;
    if (sw_is_one_of(name, SW_TEXTS("http", "web", "http-web", "http-metrics")))
        return 3;
    return sw_json_count_or(port, "port", 0) == product->port ? 2 : 1;
}

static bool has_tls(const struct sw_json *port)
{
    return strstr(sw_json_text(port, "name"), "https") ||
           sw_streq(sw_json_text(port, "appProtocol"), "https") ||
           sw_json_count_or(port, "port", 0) == HTTPS_PORT;
}

static void add_store(const struct sw_json *service, const struct signature *signature,
                      sw_store_services *found, struct sw_arena *arena)
{
    const struct sw_json metadata = sw_json_get(service, "metadata");
    const struct sw_json spec = sw_json_get(service, "spec");
    struct sw_store_service store = {
        .product = signature->product->name,
        .namespace = sw_arena_text(arena, sw_json_text(&metadata, "namespace")),
        .name = sw_arena_text(arena, sw_json_text(&metadata, "name")),
        .rank = (size_t)(signature - signatures),
    };
    const char *scheme = "";
    int best = 0;

    SW_JSON_ITEMS (port, SW_JSON_AT(&spec, "ports")) {
        int likelihood = likelihood_of(&port, signature->product);

        if (likelihood > best) {
            best = likelihood;
            store.port = sw_json_as_int(SW_JSON_AT(&port, "port"), 1, MAX_PORT);
            scheme = has_tls(&port) ? "https:" : "";
        }
    }

    /* The proxy reaches only pods. The names go into a path, and no real one has other characters.
     */
    if (best == 0 || sw_streq(sw_json_text(&spec, "type"), "ExternalName") ||
        !sw_has_only(store.namespace, SW_LETTERS_AND_DIGITS "-") ||
        !sw_has_only(store.name, SW_LETTERS_AND_DIGITS "-"))
        return;
    store.proxy_path =
        sw_arena_printf(arena, "/api/v1/namespaces/%s/services/%s%s:%" PRId64 "/proxy%s",
                        store.namespace, scheme, store.name, store.port, signature->product->path);
    *SW_PUSH(arena, *found) = store;
}

static bool read_page(const struct sw_buf *body, struct sw_pager *pager, sw_store_services *found,
                      struct sw_arena *arena, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *page =
        sw_json_pick(sw_buf_text(body), body->length, page_mask, SW_KUBE_MAX_VALUES, err);
    const struct sw_json root = sw_json_root(page, err);
    const struct sw_json items = sw_json_get(&root, "items");
    SW_AUTO_WALK struct sw_json_walk walk = sw_json_walk(&items, sw_buf_text(body), body->length);

    while (!sw_failed(err) && sw_json_walk_next(&walk, service_mask, SW_KUBE_MAX_VALUES)) {
        const struct sw_json metadata = sw_json_get(&walk.item, "metadata");
        SW_AUTO_BUF struct sw_buf key = {0};

        sw_buf_printf(&key, "%s/%s", sw_json_text(&metadata, "namespace"),
                      sw_json_text(&metadata, "name"));
        if (!sw_pager_note_object(pager, key.data, err))
            return false;
        for (size_t i = 0; i < SW_COUNT(signatures); i++) {
            if (matches(&signatures[i], &metadata)) {
                add_store(&walk.item, &signatures[i], found, arena);
                break;
            }
        }
    }

    const char *token = sw_json_text(SW_JSON_AT(&root, "metadata"), "continue");
    return !sw_failed(err) && sw_pager_end_page(pager, token, err);
}

static int likeliest_first(const void *left, const void *right)
{
    const struct sw_store_service *a = left, *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return strcmp(a->proxy_path, b->proxy_path);
}

bool sw_store_services_list(struct sw_kube *kube, int64_t deadline_ms, sw_store_services *found,
                            struct sw_arena *arena, struct sw_error *err)
{
    SW_AUTO_PAGER struct sw_pager pager = {0};
    bool is_read;

    do {
        SW_AUTO_RESPONSE struct sw_response response = {0};
        SW_AUTO_BUF struct sw_buf path = {0};

        sw_buf_add(&path, "/api/v1/services");
        sw_pager_add_query(&pager, &path);

        const struct sw_call call = {.path = path.data,
                                     .timeout_ms = SW_MAX(deadline_ms - sw_monotonic_ms(), 1),
                                     .deadline_ms = deadline_ms};
        is_read = sw_kube_call(kube, &call, &response, err) &&
                  read_page(&response.body, &pager, found, arena, err);
    } while (is_read && pager.token);

    SW_SORT(*found, likeliest_first);
    return is_read || sw_error_prefix(err, "cannot list Services");
}
