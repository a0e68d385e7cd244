/* metrics.c: is there telemetry, and can it be tied to nodes and pods? */
#include "shared/report/doctor/doctor.h"

static void check_series(struct sw_diagnosis *d)
{
    bool gpus = false, gpu_utilization = false, slices = false, slice_utilization = false,
         used = false, total = false;
    sw_texts missing = {0};

    SW_EACH (series, d->analysis->history->series) {
        bool is_slice = *series->mig_profile != '\0', utilization = false;

        for (int64_t step = series->steps.first; step < series->steps.end; step++) {
            const struct sw_sample sample = sw_series_at(series, step);

            utilization |= !isnan(sample.utilization);
            used |= !isnan(sample.memory_mib);
        }
        total |= !isnan(series->total_mib);
        gpu_utilization |= !is_slice && utilization;
        slice_utilization |= is_slice && utilization;
    }
    SW_EACH (node, d->analysis->advice.nodes)
        SW_EACH (resource, node->info->resources)
            *(*resource->mig_profile ? &slices : &gpus) = true;

    if (gpus && !gpu_utilization)
        *SW_PUSH(&d->arena, missing) = "DCGM_FI_DEV_GPU_UTIL";
    if (slices && !slice_utilization)
        *SW_PUSH(&d->arena, missing) = "DCGM_FI_PROF_GR_ENGINE_ACTIVE (for MIG slices)";
    if (!used)
        *SW_PUSH(&d->arena, missing) = "DCGM_FI_DEV_FB_USED";
    else if (!total)
        *SW_PUSH(&d->arena, missing) = "DCGM_FI_DEV_FB_FREE";
    sw_diagnose(d, SW_SEVERITY_ERROR, &missing, "Prometheus lacks these series.",
                d->analysis->history->series.count == 0
                    ? "Run dcgm-exporter and have Prometheus scrape it; check the config's "
                      "prometheus.selector and tenant."
                    : "Add them to dcgm-exporter's counters file, and make sure that no "
                      "relabelling drops them.");
}

static void check_nodes(struct sw_diagnosis *d)
{
    sw_texts partial = {0}, silent = {0}, stale = {0}, unnamed = {0}, renamed = {0}, omitting = {0};

    SW_EACH (entry, d->analysis->advice.nodes) {
        const struct sw_node_advice *node = entry;
        bool occupied = false, is_renamed = false;
        sw_texts *list = NULL;

        SW_EACH (resident, node->profile->workloads)
            occupied |= resident->is_there_now;
        SW_EACH (resource, node->info->resources)
            is_renamed |= sw_resource_is_shared(resource->name);

        if (node->profile->gpus.count == 0)
            list = &silent;
        else if (node->profile->utilization.samples == 0 || !node->profile->has_memory)
            *SW_PUSH(&d->arena, partial) =
                sw_arena_printf(&d->arena, "%s (DCGM_FI_%s)", node->info->meta.name,
                                node->profile->utilization.samples > 0 ? "DEV_FB_USED"
                                : sw_node_has_mig(node->info)          ? "PROF_GR_ENGINE_ACTIVE"
                                                                       : "DEV_GPU_UTIL");
        else if (node->profile->telemetry == SW_TELEMETRY_STALE)
            list = &stale;
        else if (occupied && !node->profile->names_pods)
            list = is_renamed ? &renamed : &unnamed;
        else if (node->profile->omits_pods)
            list = &omitting;
        if (list)
            *SW_PUSH(&d->arena, *list) = node->info->meta.name;
    }
    sw_diagnose(d, SW_SEVERITY_WARNING, &silent, "These GPU nodes have no DCGM series.",
                "Check that dcgm-exporter tolerates their taints and is scraped, and that it has "
                "NODE_NAME set.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &partial,
                "These GPU nodes lack a series, so they get no advice.",
                "Add it to the counters file of their dcgm-exporter.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &stale, "These GPU nodes have sent nothing for 15 minutes.",
                "Check their dcgm-exporter pods.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &unnamed,
                "These nodes run GPU pods, but their series have no pod labels.",
                "Set DCGM_EXPORTER_KUBERNETES=true, and mount the kubelet's pod-resources socket "
                "in the exporter.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &renamed,
                "The exporter does not map these nodes' renamed resource to pods.",
                "Add the renamed resource, such as nvidia.com/gpu.shared, to the exporter's "
                "NVIDIA_RESOURCE_NAMES.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &omitting,
                "The exporter names only some of the pods on these nodes' shared GPUs, so scores "
                "must guess where the others are.",
                "Set KUBERNETES_VIRTUAL_GPUS=true in the exporter.");
}

void sw_check_metrics(struct sw_diagnosis *d)
{
    const struct sw_history *history = d->analysis->history;

    if (d->analysis->advice.nodes.count == 0) {
        sw_diagnose(d, SW_SEVERITY_WARNING, NULL,
                    "No node offers a GPU, so there is nothing to measure.",
                    "If there should be one, install NVIDIA's device plugin or GPU Operator.");
    } else if (*history->problem) {
        sw_diagnose(
            d, SW_SEVERITY_ERROR, NULL,
            sw_arena_printf(&d->arena, "There is no current telemetry: %s.", history->problem),
            "Give --prometheus-url, and any credentials under \"prometheus\" in the config.");
    } else {
        check_series(d);
        if (history->series.count > 0)
            check_nodes(d);
    }
}
