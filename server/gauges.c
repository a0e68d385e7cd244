#include "server/gauges.h"

#include "shared/http/metrics.h"

static const struct sw_metric workloads = {
    "sliceward_workloads",
    SW_GAUGE,
    "GPU workloads, by how much they use.",
    SW_TEXTS("status"),
};
static const struct sw_metric idle_pods = {
    "sliceward_idle_gpu_pods",
    SW_GAUGE,
    "Pods that have held an idle GPU for a day.",
    NULL,
};
static const struct sw_metric monthly_cost = {
    "sliceward_monthly_cost_usd",
    SW_GAUGE,
    "What the GPUs that workloads hold cost a month, where they have a price.",
    NULL,
};
static const struct sw_metric unused_monthly_cost = {
    "sliceward_unused_monthly_cost_usd",
    SW_GAUGE,
    "The part of that cost which goes unused, where there is telemetry.",
    NULL,
};
static const struct sw_metric advised_savings = {
    "sliceward_advised_monthly_savings_usd",
    SW_GAUGE,
    "What the GPUs that the nodes' advice would free cost a month.",
    NULL,
};
static const struct sw_metric gpu_nodes = {
    "sliceward_gpu_nodes",
    SW_GAUGE,
    "GPU nodes, by their advice and whether they follow it.",
    SW_TEXTS("advice", "in_place"),
};
static const struct sw_metric node_telemetry = {
    "sliceward_node_telemetry",
    SW_GAUGE,
    "GPU nodes, by the state of their DCGM series.",
    SW_TEXTS("state"),
};

/* A sum of the known values. If it is 0 and some value was unknown, it is unknown too. */
struct total {
    double sum;
    bool has_unknown;
};

static void add(struct total *total, double value)
{
    if (isnan(value))
        total->has_unknown = true;
    else
        total->sum += value;
}

static void set_total(const struct sw_metric *metric, const struct total *total)
{
    sw_metric_set(metric, NULL, total->has_unknown && total->sum == 0 ? NAN : total->sum);
}

static void export_workloads(const struct sw_analysis *analysis)
{
    double by_status[SW_STATUS_OK + 1] = {0}, idle = 0;
    struct total cost = {0}, unused = {0};

    SW_EACH (workload, analysis->advice.workloads) {
        const struct sw_workload_profile *profile = workload->profile;

        if (profile->pods.count == 0) /* The workload is gone, and only its history is left. */
            continue;
        by_status[profile->status]++;
        SW_EACH (pod, profile->placed)
            idle += pod->idle_for_a_day;
        add(&cost, workload->cost->monthly);
        add(&unused, workload->cost->unused_monthly);
    }
    for (enum sw_status status = 0; status < SW_COUNT(by_status); status++)
        sw_metric_set(&workloads, SW_TEXTS(sw_status_names[status]), by_status[status]);
    sw_metric_set(&idle_pods, NULL, idle);
    set_total(&monthly_cost, &cost);
    set_total(&unused_monthly_cost, &unused);
}

static void export_nodes(const struct sw_analysis *analysis)
{
    static const char *const states[] = {[SW_TELEMETRY_FRESH] = "fresh",
                                         [SW_TELEMETRY_STALE] = "stale",
                                         [SW_TELEMETRY_NO_SERIES] = "no-series",
                                         [SW_TELEMETRY_UNAVAILABLE] = "unavailable"};
    double by_state[SW_COUNT(states)] = {0}, by_advice[SW_SLICING_MIG + 1][2] = {0};
    struct total savings = {0};

    SW_EACH (node, analysis->advice.nodes) {
        const struct sw_recommendation *recommendation = &node->recommendation;

        by_state[node->profile->telemetry]++;
        by_advice[recommendation->mode]
                 [recommendation->mode != SW_SLICING_NO_ADVICE && !node->target]++;
        add(&savings, recommendation->monthly_savings);
    }
    for (size_t i = 0; i < SW_COUNT(states); i++)
        sw_metric_set(&node_telemetry, SW_TEXTS(states[i]), by_state[i]);
    for (enum sw_slicing mode = 0; mode < SW_COUNT(by_advice); mode++) {
        const char *name = mode == SW_SLICING_NO_ADVICE ? "no-advice" : sw_slicing_names[mode];

        sw_metric_set(&gpu_nodes, SW_TEXTS(name, "false"), by_advice[mode][false]);
        sw_metric_set(&gpu_nodes, SW_TEXTS(name, "true"), by_advice[mode][true]);
    }
    set_total(&advised_savings, &savings);
}

void sw_gauges_export(const struct sw_analysis *analysis)
{
    export_workloads(analysis);
    export_nodes(analysis);
}
