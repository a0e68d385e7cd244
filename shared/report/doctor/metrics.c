/* metrics.c: is there telemetry, and can it be matched to nodes and pods? */
#include "shared/engine/usage/node_names.h"
#include "shared/report/doctor/doctor.h"

static void report_missing(struct sw_doctor_check *check, const char *metric)
{
    sw_doctor_error(check, metric, "Prometheus has no series for these metrics.",
                    check->analysis->history->series.count == 0
                        ? "Run dcgm-exporter and have Prometheus scrape it. If it already does, "
                          "check prometheus.selector and prometheus.tenant in the config."
                        : "Add them to dcgm-exporter's counters file, and check that no "
                          "relabelling rule drops them.");
}

/* DCGM has no memory series for a GPU with unified memory. */
static bool can_report_memory(const struct sw_node_info *node)
{
    return !node->hardware.model || !node->hardware.model->unified_memory;
}

static void check_series(struct sw_doctor_check *check)
{
    bool has_gpus = false, has_gpu_utilization = false;
    bool has_slices = false, has_slice_utilization = false;
    bool expects_memory = false, has_used_memory = false, has_total_memory = false;

    SW_EACH (series, check->analysis->history->series) {
        bool is_slice = sw_is_set(series->mig_profile);

        has_gpu_utilization |= !is_slice && series->has_utilization;
        has_slice_utilization |= is_slice && series->has_utilization;
        has_used_memory |= series->has_memory;
        has_total_memory |= !isnan(series->total_mib) || sw_series_memory_is_stuck(series);
    }
    SW_EACH (node, check->analysis->usage.nodes) {
        expects_memory |= can_report_memory(node->info);
        SW_EACH (resource, node->info->resources) {
            has_gpus |= !sw_is_set(resource->mig_profile);
            has_slices |= sw_is_set(resource->mig_profile);
        }
    }

    if (has_gpus && !has_gpu_utilization)
        report_missing(check, "DCGM_FI_DEV_GPU_UTIL");
    if (has_slices && !has_slice_utilization)
        report_missing(check, "DCGM_FI_PROF_GR_ENGINE_ACTIVE (for MIG slices)");
    if (expects_memory && !has_used_memory)
        report_missing(check, "DCGM_FI_DEV_FB_USED");
    else if (expects_memory && !has_total_memory)
        report_missing(check, "DCGM_FI_DEV_FB_FREE");
}

/* What is wrong with one node's series. */
struct series_faults {
    bool has_stuck_memory, has_used_memory, has_zero_rows, lacks_slice_ids;
};

/* Returns a struct series_faults for each node's name. */
static struct sw_map find_series_faults(const struct sw_doctor_check *check)
{
    const struct sw_history *history = check->analysis->history;
    const char *const *names = sw_node_names_of(check->cluster, history, check->arena);
    struct sw_map by_node = {0};

    for (size_t i = 0; i < history->series.count; i++) {
        const struct sw_series *series = &history->series.items[i];
        struct series_faults *faults = sw_map_get(&by_node, names[i]);

        if (!faults) {
            faults = SW_NEW(check->arena, struct series_faults, 1);
            sw_map_set(&by_node, check->arena, names[i], faults);
        }
        faults->has_stuck_memory |= sw_series_memory_is_stuck(series);
        faults->has_used_memory |= series->has_used_memory;
        faults->has_zero_rows |= series->zero_row_step >= history->last_step - SW_RECENT_STEPS;
        faults->lacks_slice_ids |= series->lacks_slice_id;
    }
    return by_node;
}

/* Returns whether it found why the node has no memory figures. */
static bool check_faults(struct sw_doctor_check *check, const struct sw_node_info *node,
                         const struct series_faults *faults)
{
    bool memory_is_stuck = faults->has_stuck_memory && !faults->has_used_memory;

    if (faults->has_zero_rows)
        sw_doctor_warning(check, node->meta.name,
                          "dcgm-exporter reads 0 for every pod on GPUs that are in use on these "
                          "nodes, so sliceward gives the pods their GPU's figures.",
                          "Set hostPID: true on the exporter's pods, so that it can find each "
                          "pod's processes.");
    if (faults->lacks_slice_ids)
        sw_doctor_warning(check, node->meta.name,
                          "These nodes' MIG series have no slice id, so equal slices of one GPU "
                          "count as one.",
                          "Stop the relabelling rule that drops or renames GPU_I_ID.");
    if (memory_is_stuck && can_report_memory(node))
        sw_doctor_warning(check, node->meta.name,
                          "These nodes' GPUs work while their used memory reads 0, so their memory "
                          "use is unknown and they get no advice.",
                          "Compare DCGM_FI_DEV_FB_USED with nvidia-smi there, and run a "
                          "dcgm-exporter that supports the node's driver.");
    return memory_is_stuck;
}

/* Returns NULL if the node has both utilisation and memory. */
static const char *missing_metric(const struct sw_node_profile *node)
{
    if (node->utilization.samples == 0)
        return sw_node_has_mig(node->info) ? "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
                                           : "DCGM_FI_DEV_GPU_UTIL";
    return node->has_memory || !can_report_memory(node->info) ? NULL : "DCGM_FI_DEV_FB_USED";
}

static void check_node(struct sw_doctor_check *check, const struct sw_node_profile *node,
                       const struct series_faults *faults)
{
    const char *name = node->info->meta.name, *missing = missing_metric(node);
    bool has_pods = false, is_renamed = false;

    SW_EACH (workload, node->workloads)
        has_pods |= workload->is_there_now;
    SW_EACH (resource, node->info->resources)
        is_renamed |= sw_resource_is_shared(resource->name);

    if (faults && check_faults(check, node->info, faults) && node->utilization.samples > 0)
        missing = NULL;

    if (node->gpus.count == 0)
        sw_doctor_warning(
            check, name, "These GPU nodes have no DCGM series.",
            "Check that dcgm-exporter tolerates their taints, has NODE_NAME set, and is scraped.");
    else if (missing)
        sw_doctor_warning(check, sw_arena_printf(check->arena, "%s (%s)", name, missing),
                          "These GPU nodes lack a metric, so they get no advice.",
                          "Add the metric to the counters file of their dcgm-exporter.");
    else if (node->telemetry == SW_TELEMETRY_STALE)
        sw_doctor_warning(check, name, "These GPU nodes have sent no metrics for 15 minutes.",
                          "Check their dcgm-exporter pods.");
    else if (has_pods && !node->names_pods && is_renamed)
        sw_doctor_warning(check, name,
                          "dcgm-exporter does not match these nodes' renamed GPU resource to pods.",
                          "Add the renamed resource, such as nvidia.com/gpu.shared, to the "
                          "exporter's NVIDIA_RESOURCE_NAMES.");
    else if (has_pods && !node->names_pods)
        sw_doctor_warning(check, name,
                          "These nodes run GPU pods, but their series have no pod labels.",
                          "Set DCGM_EXPORTER_KUBERNETES=true, and mount the kubelet's "
                          "pod-resources socket in the exporter.");
    else if (node->omits_pods)
        sw_doctor_warning(check, name,
                          "dcgm-exporter names only some of the pods on these nodes' shared GPUs, "
                          "so sliceward has to guess which GPU the others use.",
                          "Set KUBERNETES_VIRTUAL_GPUS=true in the exporter.");
}

/* One GPU can lack memory figures on a node whose other GPUs have them. A pod's first steps may
 * lack them for no fault. */
static void check_workloads(struct sw_doctor_check *check, const struct sw_node_profile *node)
{
    SW_EACH (workload, node->workloads) {
        const struct sw_workload_profile *profile = workload->profile;

        if (workload->is_there_now && profile->utilization.samples > SW_RECENT_STEPS &&
            profile->memory_mib.samples == 0)
            sw_doctor_warning(check,
                              sw_arena_printf(check->arena, "%s/%s on %s", profile->namespace,
                                              profile->workload.name, node->info->meta.name),
                              "The used memory of these workloads' GPUs is missing or reads 0, so "
                              "they cannot be sized.",
                              "Compare DCGM_FI_DEV_FB_USED with nvidia-smi on their nodes.");
    }
}

static void check_nodes(struct sw_doctor_check *check)
{
    const struct sw_map faults = find_series_faults(check);

    SW_EACH (node, check->analysis->usage.nodes) {
        const struct series_faults *of_node = sw_map_get(&faults, node->info->meta.name);

        check_node(check, node, of_node);
        if (of_node && of_node->has_used_memory)
            check_workloads(check, node);
    }
}

/* These make the figures less than complete, whichever node they are for. */
static void check_store(struct sw_doctor_check *check)
{
    const struct sw_history *history = check->analysis->history;

    if (sw_is_set(history->cluster))
        sw_doctor_note(check, history->cluster,
                       "Prometheus holds other clusters too, so only these series are read.");
    if (history->is_partial)
        sw_doctor_note(check, NULL, "The figures are provisional: " SW_PARTIAL_NOTICE ".");
    if (history->gap.first_step > 0)
        sw_doctor_warning(check, NULL,
                          "Prometheus answered with warnings, so some series may be missing.",
                          "Check that all of its stores and remote-read endpoints are up.");
}

void sw_check_metrics(struct sw_doctor_check *check)
{
    const struct sw_history *history = check->analysis->history;

    if (check->analysis->usage.nodes.count == 0) {
        sw_doctor_warning(
            check, NULL, "No node offers a GPU, so there is nothing to measure.",
            "If the cluster has GPUs, install NVIDIA's device plugin or GPU Operator.");
    } else if (sw_is_set(history->problem)) {
        sw_doctor_error(
            check, NULL,
            sw_arena_printf(check->arena, "There is no current telemetry: %s.", history->problem),
            "Give --prometheus-url, and put any credentials or selector under \"prometheus\" in "
            "the config.");
    } else {
        check_store(check);
        check_series(check);
        if (history->series.count > 0)
            check_nodes(check);
    }
}
