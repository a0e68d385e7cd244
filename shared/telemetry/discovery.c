#include "shared/telemetry/discovery.h"

#include <inttypes.h>

#include "shared/engine/usage/node_names.h"
#include "shared/os/clock.h"
#include "shared/telemetry/dcgm_names.h"

/* A probe looks at the half hour before each of a few times, spread over the window. */
#define PROBE_RANGE "[30m])"
enum {
    PROBE_TIMES = 4
};

/* Anyone's Service may answer a probe, so a reply gets only the room that a real one needs. */
#define PROBE_BASE_BYTES (8 * SW_MIB)
#define PROBE_BYTES_PER_NODE ((size_t)8192)

/* What one store holds. Only the probe's thread touches it until that has ended. */
struct probe {
    const struct sw_store_discovery_inputs *inputs;
    const char *proxy_path;
    int64_t deadline_ms;
    struct sw_task *task;

    struct sw_arena arena;
    struct sw_node_finder finder;
    struct sw_map nodes, node_times;
    size_t series;
    bool names_our_pod, names_other_pod;
    struct sw_error err;
};

static void on_series(void *context, const sw_labels *labels, const sw_points *points)
{
    struct probe *probe = context;
    const struct sw_cluster_state *cluster = probe->inputs->cluster;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_series series = sw_dcgm_identify(labels, true, &scratch);
    const char *name = sw_node_of_series(&probe->finder, &series, true);
    const struct sw_node_info *node = name ? sw_cluster_node(cluster, name) : NULL;

    probe->series++;
    if (!node)
        return;
    sw_map_set(&probe->nodes, &probe->arena, node->meta.name, node);
    SW_EACH (point, *points) {
        const char *key = sw_arena_printf(&scratch, "%s %" PRId64, name, point->step);

        if (!sw_map_get(&probe->node_times, key) &&
            probe->node_times.count < probe->nodes.count * PROBE_TIMES)
            sw_map_set(&probe->node_times, &probe->arena, sw_arena_text(&probe->arena, key), node);
    }
    if (sw_series_names_pod(&series)) {
        const struct sw_pod *pod = sw_cluster_get(
            cluster, SW_KIND_POD, sw_arena_printf(&scratch, "%s/%s", series.namespace, series.pod));
        bool is_ours = pod && sw_streq(pod->node_name, name);

        probe->names_our_pod |= is_ours;
        probe->names_other_pod |= !is_ours;
    }
}

static size_t max_reply_bytes(const struct sw_cluster_state *cluster)
{
    const struct sw_node_info *node;
    size_t bytes = PROBE_BASE_BYTES;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE])
        bytes += PROBE_BYTES_PER_NODE;
    return bytes;
}

static void run_probe(const struct sw_task *task, void *context)
{
    struct probe *probe = context;
    const struct sw_store_discovery_inputs *inputs = probe->inputs;
    struct sw_prometheus prometheus = {.deadline_ms = probe->deadline_ms,
                                       .max_reply_bytes = max_reply_bytes(inputs->cluster)};
    int64_t last = sw_step_of(inputs->end);
    int64_t stride = SW_MAX(inputs->window_seconds / SW_STEP_SECONDS / PROBE_TIMES, 1);

    (void)task; /* The deadline ends a probe. Its caller stops the task only to wait for it. */
    sw_prometheus_open_by_proxy(&prometheus, inputs->kube, probe->proxy_path,
                                &inputs->cluster->settings->prometheus.selector);
    probe->finder = (struct sw_node_finder){.cluster = inputs->cluster, .arena = &probe->arena};

    const struct sw_query query = {
        .text = sw_dcgm_all_devices(&probe->arena, &prometheus.selector, "last_over_time(",
                                    PROBE_RANGE),
        .first_step = SW_MAX(last - (PROBE_TIMES - 1) * stride, last % stride),
        .last_step = last,
        .stride = stride,
        .visit = on_series,
        .context = probe,
    };
    if (sw_prometheus_query(&prometheus, &query, &probe->err) != SW_QUERY_OK)
        probe->nodes = (struct sw_map){0};
    else if (probe->series == 0)
        sw_fail(&probe->err, "it has no DCGM series in this window");
    else if (probe->nodes.count == 0)
        sw_fail(&probe->err, "its DCGM series are not from this cluster's nodes");
}

/* Two clusters can have the same node names, and then only the pods tell them apart. */
static bool has_only_other_pods(const struct probe *probe)
{
    return probe->names_other_pod && !probe->names_our_pod;
}

/* The better store has more of the nodes, for more of the window. */
static bool is_better(const struct probe *a, const struct probe *b)
{
    if (has_only_other_pods(a) != has_only_other_pods(b))
        return has_only_other_pods(b);
    return a->node_times.count > b->node_times.count;
}

/* The namespaces take turns, so that one namespace's Services cannot push out another's. The chosen
 * ones keep their order. */
static sw_store_services choose_services(const sw_store_services *services, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool *is_chosen = SW_NEW(&scratch, bool, services->count);
    size_t left = SW_MIN(services->count, (size_t)SW_DISCOVERY_MAX_SERVICES);
    sw_store_services chosen = {0};

    while (left > 0) {
        struct sw_map had_turn = {0};

        for (size_t i = 0; i < services->count && left > 0; i++) {
            const struct sw_store_service *service = &services->items[i];

            if (is_chosen[i] || sw_map_get(&had_turn, service->namespace))
                continue;
            sw_map_set(&had_turn, &scratch, service->namespace, service);
            is_chosen[i] = true;
            left--;
        }
    }
    for (size_t i = 0; i < services->count; i++)
        if (is_chosen[i])
            *SW_PUSH(arena, chosen) = services->items[i];
    return chosen;
}

static sw_store_services find_services(const struct sw_store_discovery_inputs *inputs,
                                       struct sw_store_discovery *discovery, struct sw_arena *arena)
{
    sw_store_services services = {0};
    struct sw_error err = {0};

    if (!sw_store_services_list(inputs->kube, sw_monotonic_ms() + inputs->limit_ms / 2, &services,
                                arena, &err))
        discovery->problem = sw_arena_text(arena, err.message);
    else if (services.count > SW_DISCOVERY_MAX_SERVICES)
        discovery->problem = sw_arena_printf(arena, "only %d of %zu likely Services were tried",
                                             SW_DISCOVERY_MAX_SERVICES, services.count);
    return choose_services(&services, arena);
}

struct sw_store_discovery sw_discover_store(const struct sw_store_discovery_inputs *inputs,
                                            struct sw_arena *arena)
{
    int64_t deadline_ms = sw_monotonic_ms() + inputs->limit_ms;
    struct sw_store_discovery discovery = {0};
    const sw_store_services services = find_services(inputs, &discovery, arena);
    struct probe *probes = SW_NEW(arena, struct probe, services.count);
    const struct probe *best = NULL;

    for (size_t i = 0; i < services.count; i++) {
        probes[i] =
            (struct probe){inputs, services.items[i].proxy_path, .deadline_ms = deadline_ms};
        probes[i].task = sw_task_start("probe", run_probe, &probes[i]);
    }
    for (size_t i = 0; i < services.count; i++) {
        const struct sw_store_service *service = &services.items[i];
        struct probe *probe = &probes[i];

        sw_task_stop(probe->task);
        *SW_PUSH(arena, discovery.tried) = (struct sw_tried_store){
            .service = *service,
            .title = sw_arena_printf(arena, "%s at %s/%s:%" PRId64, service->product,
                                     service->namespace, service->name, service->port),
            .nodes = probe->nodes.count,
            .problem = probe->nodes.count == 0 ? sw_arena_text(arena, probe->err.message) : NULL,
        };
        if (probe->nodes.count > 0 && (!best || is_better(probe, best)))
            best = probe;
        sw_arena_done(&probe->arena);
    }
    discovery.chosen = best ? &discovery.tried.items[best - probes] : NULL;
    return discovery;
}
