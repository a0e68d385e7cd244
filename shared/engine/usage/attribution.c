#include "shared/engine/usage/attribution.h"

#include "shared/engine/usage/fit.h"

/* Pods' peaks in a step may come at different moments, and so add up to more than the GPU's. */
#define MAX_SUM_OF_PEAKS 1.25F

const char *const sw_own_method_names[SW_OWN_METHOD_COUNT] = {"", "dedicated", "per-pod",
                                                              "least-squares"};

static const struct sw_pod_sample no_sample = {
    .measured = {NAN, NAN}, .own = {NAN, NAN}, .at_most = {NAN, NAN}};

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

/* No pod uses more than its device shows. A NaN in `use` stays. */
static struct sw_sample within(struct sw_sample use, struct sw_sample measured,
                               const struct sw_device *device)
{
    float utilization = measured.utilization * (float)device->gpu_share;

    return (struct sw_sample){use.utilization > utilization ? utilization : use.utilization,
                              use.memory_mib > measured.memory_mib ? measured.memory_mib
                                                                   : use.memory_mib};
}

static struct sw_pod_sample fitted_sample(const struct sw_fitted_part *part,
                                          struct sw_sample measured, const struct sw_device *device)
{
    return (struct sw_pod_sample){.is_upper_bound = true,
                                  .measured = measured,
                                  .own = within(part->likely, measured, device),
                                  .device = device,
                                  .at_most = within(part->at_most, measured, device),
                                  .method = part->is_own ? SW_OWN_FIT : SW_OWN_UNKNOWN};
}

/* A pod that the exporter does not name shows the busiest of its possible devices. Without the fit,
 * its own part is spread over all of them. */
static struct sw_pod_sample unnamed_sample(const struct sw_pod_usage *usage, int64_t step)
{
    struct sw_fitted_part fitted;

    if (sw_fitted_part_at(usage, usage->possible_devices.items[0], step, NULL, &fitted))
        return fitted_sample(&fitted, fitted.busiest, usage->possible_devices.items[0]);

    struct sw_pod_sample result = no_sample;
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
    result.at_most = result.own;
    result.is_upper_bound = true;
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

static struct sw_pod_sample sample_on(const struct sw_pod_usage *usage,
                                      const struct sw_device_allocation *allocation, int64_t step)
{
    const struct sw_device *device = allocation->device;
    bool is_split = usage->held.shares && !is_measured_alone(allocation, step);
    const struct sw_sample measured =
        sw_series_list_at(is_split ? &device->series : &allocation->series, step);
    struct sw_fitted_part fitted;

    if (is_split && !isnan(measured.utilization) &&
        sw_fitted_part_at(usage, device, step, &measured, &fitted))
        return fitted_sample(&fitted, measured, device);

    float part = is_split ? 1 / pods_on(device, step) : 1;
    const struct sw_sample own = {measured.utilization * part * (float)device->gpu_share,
                                  measured.memory_mib * part};
    enum sw_own_method method = usage->held.shares ? SW_OWN_PER_POD : SW_OWN_DEDICATED;

    return (struct sw_pod_sample){.is_upper_bound = is_split,
                                  .measured = measured,
                                  .own = own,
                                  .device = device,
                                  .at_most = own,
                                  .method = is_split ? SW_OWN_UNKNOWN : method};
}

/* Utilisation is summed, so that its mean can be taken. Memory is the busiest device's. */
static void add_device(struct sw_sample *all, struct sw_sample one)
{
    accumulate(&all->utilization, one.utilization);
    all->memory_mib = sw_larger(all->memory_mib, one.memory_mib);
}

struct sw_pod_sample sw_pod_sample_at(const struct sw_pod_usage *usage, int64_t step)
{
    struct sw_pod_sample result = no_sample;
    float measured_devices = 0;

    if (usage->held.shares && usage->possible_devices.count > 0 && step >= usage->start_step &&
        step <= usage->steps.to)
        return unnamed_sample(usage, step);
    SW_EACH (allocation, usage->allocations) {
        if (!sw_steps_cover(allocation->steps, step))
            continue;
        const struct sw_pod_sample sample = sample_on(usage, allocation, step);

        result.is_upper_bound |= sample.is_upper_bound;
        if (!isnan(sample.measured.utilization)) {
            if (measured_devices == 0 || sample.method == SW_OWN_UNKNOWN)
                result.method = sample.method;
            result.device = sample.device;
            measured_devices++;
        }
        add_device(&result.measured, sample.measured);
        add_device(&result.own, sample.own);
        add_device(&result.at_most, sample.at_most);
    }
    if (measured_devices > 1) {
        result.measured.utilization /= measured_devices;
        result.own.utilization /= measured_devices;
        result.at_most.utilization /= measured_devices;
    }
    return result;
}
