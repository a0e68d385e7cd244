#include "shared/engine/usage/attribution.h"

/* Pods' peaks in a step may come at different moments, and so add up to more than the GPU's. */
#define MAX_SUM_OF_PEAKS 1.25F

static float pods_on(const struct sw_device *device, int64_t step)
{
    float pods = 0;

    SW_EACH (interval, device->intervals)
        pods += sw_steps_cover(interval->steps, step) ? interval->chance : 0;
    return pods;
}

/* Adds to a sum that is NaN until it has a first term. */
static void accumulate(float *sum, float term)
{
    if (!isnan(term))
        *sum = isnan(*sum) ? term : *sum + term;
}

/* A pod that the exporter does not name shows the busiest of its possible devices, and its own part
 * is spread over all of them. */
static struct sw_pod_sample unnamed_sample(const struct sw_pod_usage *usage, int64_t step)
{
    struct sw_pod_sample result = {true, {NAN, NAN}, {NAN, NAN}, NULL};
    float chance = 1 / (float)usage->possible_devices.count;

    SW_EACH (device, usage->possible_devices) {
        const struct sw_sample sample = sw_series_list_at(&(*device)->series, step);
        float part = chance / pods_on(*device, step);

        result.device = *device;
        result.measured.utilization = sw_larger(result.measured.utilization, sample.utilization);
        result.measured.memory_mib = sw_larger(result.measured.memory_mib, sample.memory_mib);
        accumulate(&result.own.utilization,
                   sample.utilization * part * (float)(*device)->gpu_share);
        accumulate(&result.own.memory_mib, sample.memory_mib * part);
    }
    result.own.utilization = fminf(result.own.utilization, result.measured.utilization);
    result.own.memory_mib = fminf(result.own.memory_mib, result.measured.memory_mib);
    return result;
}

/* Newer exporters measure each pod, and put the GPU's own series beside theirs. Older ones copy the
 * GPU's figure to every pod. A pod whose processes were not found reads 0. */
static bool is_measured_alone(const struct sw_device_allocation *allocation, int64_t step)
{
    float gpu_mib = NAN, pods_mib = 0;

    if (!allocation->series.items[0]->is_virtual ||
        !(sw_series_list_at(&allocation->series, step).memory_mib > 0))
        return false;
    SW_EACH (series, allocation->device->series) {
        float memory_mib = sw_series_at(*series, step).memory_mib;

        if (!(*series)->is_virtual)
            gpu_mib = sw_larger(gpu_mib, memory_mib);
        else if (!isnan(memory_mib))
            pods_mib += memory_mib;
    }
    return pods_mib <= gpu_mib * MAX_SUM_OF_PEAKS;
}

struct sw_pod_sample sw_pod_sample_at(const struct sw_pod_usage *usage, int64_t step)
{
    struct sw_pod_sample result = {false, {NAN, NAN}, {NAN, NAN}, NULL};
    float measured_devices = 0;

    if (usage->held.shares && usage->possible_devices.count > 0 && step >= usage->start_step)
        return unnamed_sample(usage, step);
    SW_EACH (allocation, usage->allocations) {
        if (!sw_steps_cover(allocation->steps, step))
            continue;
        const struct sw_device *device = allocation->device;
        bool is_split = usage->held.shares && !is_measured_alone(allocation, step);
        const struct sw_sample sample =
            sw_series_list_at(is_split ? &device->series : &allocation->series, step);
        float part = is_split ? 1 / pods_on(device, step) : 1;

        result.is_upper_bound |= is_split;
        if (!isnan(sample.utilization)) {
            result.device = device;
            measured_devices++;
        }
        accumulate(&result.measured.utilization, sample.utilization);
        accumulate(&result.own.utilization, sample.utilization * part * (float)device->gpu_share);
        result.measured.memory_mib = sw_larger(result.measured.memory_mib, sample.memory_mib);
        result.own.memory_mib = sw_larger(result.own.memory_mib, sample.memory_mib * part);
    }
    result.measured.utilization /= sw_larger(measured_devices, 1);
    result.own.utilization /= sw_larger(measured_devices, 1);
    return result;
}
