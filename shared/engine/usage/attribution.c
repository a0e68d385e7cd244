#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/stats.h"

/* Pods' peaks in a step may come at different moments, and so add up to more than the card's. */
#define PEAKS_APART 1.25F

static bool is_shared(const struct sw_gpu_resource *resource)
{
    return resource && sw_is_surely_shared(resource->sharing);
}

static void read_request(struct sw_tenant *tenant)
{
    const struct sw_node_info *info = tenant->site->info;
    const struct sw_gpu_spec *spec = tenant->pod->gpu;
    int64_t gpu_mib = info ? info->hardware.gpu_mib : 0;
    const struct sw_fraction *fraction =
        sw_pod_fraction(tenant->pod, info ? sw_node_divisible_mib(info) : 0);

    if (fraction) {
        tenant->shares = true;
        tenant->gpus = spec->fraction_gpus;
        tenant->cards =
            (double)tenant->gpus * sw_fraction_share(fraction->key, fraction->amount, gpu_mib);
        return;
    }
    SW_EACH (demand, spec->demand) {
        const struct sw_gpu_resource *resource =
            info ? sw_node_resource(info, demand->resource) : NULL;

        tenant->gpus = SW_MIN(tenant->gpus + demand->count, INT32_MAX);
        tenant->cards +=
            resource ? (double)demand->count * sw_resource_gpu_share(info, resource) : NAN;
        tenant->shares |= is_shared(resource);
        if (resource)
            tenant->mig_profile = resource->mig_profile;
    }
}

static bool is_named_at(const struct sw_holding *holding, int64_t step)
{
    return sw_sample_exists(sw_series_list_at(&holding->series, step));
}

/* The pods that the exporter named on a device at once, in the middle of a holding. More than one
 * shows that it was shared then, whatever has become of its node. */
static double holders_during(const struct sw_site *site, const struct sw_holding *holding)
{
    int64_t middle = holding->from_step + (holding->to_step - holding->from_step) / 2;
    double holders = 1;

    while (middle < holding->to_step && !is_named_at(holding, middle))
        middle++;
    SW_EACH (tenant, site->tenants)
        SW_EACH (other, (*tenant)->holdings)
            holders += other != holding && other->device == holding->device &&
                       is_named_at(other, middle - 1) && is_named_at(other, middle + 1);
    return holders;
}

/* For a pod that is gone, or that holds its GPUs by claim. A name that came back, as in a
 * StatefulSet, has held several devices in turn: the last ones count. */
static void read_holdings(struct sw_tenant *tenant)
{
    const struct sw_node_info *info = tenant->site->info;
    int64_t last_step = INT64_MIN;

    SW_EACH (holding, tenant->holdings)
        last_step = SW_MAX(last_step, holding->to_step);
    SW_EACH (holding, tenant->holdings) {
        if (!sw_holding_covers(holding, last_step))
            continue;

        double replicas = holders_during(tenant->site, holding);
        tenant->shares |= replicas > 1;
        for (size_t i = 0; info && i < info->resources.count; i++) {
            const struct sw_gpu_resource *resource = &info->resources.items[i];

            if (is_shared(resource) &&
                sw_streq(resource->mig_profile, holding->device->mig_profile)) {
                tenant->shares = true;
                replicas = (double)SW_MAX(resource->replicas, 1);
            }
        }
        tenant->gpus++;
        tenant->cards += holding->device->card_share / replicas;
        tenant->mig_profile = holding->device->mig_profile;
    }
}

/* On a shared card the exporter names one pod at a time, but a pod keeps its card for life. */
static void set_span(const struct sw_history *history, struct sw_tenant *tenant)
{
    int64_t started =
        tenant->pod ? SW_MAX(sw_step_of(tenant->pod->started), history->first_step) : INT64_MAX;

    tenant->from_step = started;
    tenant->to_step = tenant->pod ? history->last_step : INT64_MIN;
    SW_EACH (holding, tenant->holdings) {
        if (tenant->shares && holding->to_step >= started) {
            holding->from_step = SW_MIN(holding->from_step, started);
            holding->to_step = history->last_step;
        }
        tenant->from_step = SW_MIN(tenant->from_step, holding->from_step);
        tenant->to_step = SW_MAX(tenant->to_step, holding->to_step);
    }
    tenant->from_step = SW_MAX(tenant->from_step, history->first_step);
}

static bool has_known_device(const struct sw_tenant *tenant, int64_t step)
{
    SW_EACH (holding, tenant->holdings)
        if (sw_holding_covers(holding, step))
            return true;
    return false;
}

/* A pod that shares, and that the exporter has not named, may be on any device of its kind. */
static bool is_unlocated(const struct sw_tenant *tenant, int64_t step)
{
    return tenant->shares && tenant->pod && step >= sw_step_of(tenant->pod->started) &&
           !has_known_device(tenant, step);
}

static bool is_of_kind(const struct sw_tenant *tenant, const struct sw_device *device)
{
    return sw_streq(device->mig_profile, tenant->mig_profile);
}

bool sw_tenant_may_use(const struct sw_tenant *tenant, const struct sw_device *device)
{
    SW_EACH (holding, tenant->holdings)
        if (holding->device == device)
            return true;
    return tenant->holdings.count == 0 && is_of_kind(tenant, device);
}

static float devices_of_kind(const struct sw_tenant *tenant)
{
    float count = 0;

    SW_EACH (device, tenant->site->devices)
        count += (float)is_of_kind(tenant, *device);
    return count;
}

static void add_resident(struct sw_usage *usage, struct sw_device *device, int64_t step,
                         float weight)
{
    struct sw_residence *last =
        device->residents.count > 0 ? &device->residents.items[device->residents.count - 1] : NULL;

    if (last && last->to_step == step - 1 && last->pods == weight)
        last->to_step = step;
    else
        *SW_PUSH(&usage->arena, device->residents) = (struct sw_residence){step, step, weight};
}

static void count_as_resident(struct sw_usage *usage, const struct sw_tenant *tenant)
{
    float choices = devices_of_kind(tenant);

    for (int64_t step = tenant->from_step; step <= tenant->to_step; step++) {
        SW_EACH (holding, tenant->holdings)
            if (sw_holding_covers(holding, step))
                add_resident(usage, holding->device, step, 1);
        if (!is_unlocated(tenant, step))
            continue;
        SW_EACH (device, tenant->site->devices)
            if (is_of_kind(tenant, *device))
                add_resident(usage, *device, step, 1 / choices);
    }
}

void sw_site_settle(struct sw_usage *usage, struct sw_site *site)
{
    SW_EACH (tenant, site->tenants) {
        if ((*tenant)->pod)
            read_request(*tenant);
        if ((*tenant)->gpus == 0)
            read_holdings(*tenant);
        set_span(usage->history, *tenant);
        if ((*tenant)->shares)
            count_as_resident(usage, *tenant);
    }
}

static float residents_at(const struct sw_device *device, int64_t step)
{
    float pods = 0;

    SW_EACH (residence, device->residents)
        pods += step >= residence->from_step && step <= residence->to_step ? residence->pods : 0;
    return pods;
}

/* Adds to a sum that is NaN until it has a first term. */
static void accumulate(float *sum, float term)
{
    if (!isnan(term))
        *sum = isnan(*sum) ? term : *sum + term;
}

static struct sw_reading unlocated_at(const struct sw_tenant *tenant, int64_t step)
{
    struct sw_reading reading = {true, {NAN, NAN}, {NAN, NAN}, NULL};
    float choices = devices_of_kind(tenant);

    SW_EACH (device, tenant->site->devices) {
        if (!is_of_kind(tenant, *device))
            continue;

        const struct sw_sample sample = sw_series_list_at(&(*device)->series, step);
        float part = 1 / choices / residents_at(*device, step);

        reading.device = *device;
        reading.measured.utilization = sw_larger(reading.measured.utilization, sample.utilization);
        reading.measured.memory_mib = sw_larger(reading.measured.memory_mib, sample.memory_mib);
        accumulate(&reading.own.utilization,
                   sample.utilization * part * (float)(*device)->card_share);
        accumulate(&reading.own.memory_mib, sample.memory_mib * part);
    }
    reading.own.utilization = fminf(reading.own.utilization, reading.measured.utilization);
    reading.own.memory_mib = fminf(reading.own.memory_mib, reading.measured.memory_mib);
    return reading;
}

/* Newer exporters measure each pod, and put the card's own row beside theirs. Older ones copy the
 * card's figure to every pod, and a pod whose processes were not found reads 0. */
static bool is_measured_alone(const struct sw_holding *holding, int64_t step)
{
    float gpu_mib = NAN, pods_mib = 0;

    if (!holding->series.items[0]->is_virtual ||
        !(sw_series_list_at(&holding->series, step).memory_mib > 0))
        return false;
    SW_EACH (series, holding->device->series) {
        float memory_mib = sw_series_at(*series, step).memory_mib;

        if (!(*series)->is_virtual)
            gpu_mib = sw_larger(gpu_mib, memory_mib);
        else if (!isnan(memory_mib))
            pods_mib += memory_mib;
    }
    return pods_mib <= gpu_mib * PEAKS_APART;
}

struct sw_reading sw_tenant_at(const struct sw_tenant *tenant, int64_t step)
{
    struct sw_reading reading = {false, {NAN, NAN}, {NAN, NAN}, NULL};
    float busy_devices = 0;

    if (is_unlocated(tenant, step))
        return unlocated_at(tenant, step);

    SW_EACH (holding, tenant->holdings) {
        if (!sw_holding_covers(holding, step))
            continue;

        const struct sw_device *device = holding->device;
        bool divided = tenant->shares && !is_measured_alone(holding, step);
        const struct sw_sample sample =
            sw_series_list_at(divided ? &device->series : &holding->series, step);
        float part = divided ? 1 / residents_at(device, step) : 1;

        reading.is_upper_bound |= divided;
        reading.device = isnan(sample.utilization) ? reading.device : device;
        busy_devices += (float)!isnan(sample.utilization);
        accumulate(&reading.measured.utilization, sample.utilization);
        accumulate(&reading.own.utilization, sample.utilization * part * (float)device->card_share);
        reading.measured.memory_mib = sw_larger(reading.measured.memory_mib, sample.memory_mib);
        reading.own.memory_mib = sw_larger(reading.own.memory_mib, sample.memory_mib * part);
    }
    reading.measured.utilization /= sw_larger(busy_devices, 1);
    reading.own.utilization /= sw_larger(busy_devices, 1);
    return reading;
}

/* A name can leave and come back. Only for a pod that is gone does a device with no data at all
 * suggest that the exporter was down, and the pod there. */
static bool held_at(const struct sw_tenant *tenant, const struct sw_holding *holding, int64_t step)
{
    return sw_holding_covers(holding, step) &&
           (is_named_at(holding, step) ||
            (!tenant->pod && !sw_sample_exists(sw_series_list_at(&holding->device->series, step))));
}

static void add_held(struct sw_held *held, const char *mig_profile, double cards, int64_t steps)
{
    *(*mig_profile ? &held->slices : &held->whole) += cards * (double)steps / SW_STEPS_PER_HOUR;
}

struct sw_held sw_tenant_held(const struct sw_tenant *tenant)
{
    int64_t end = tenant->to_step + 1;
    struct sw_held held = {0};

    if (tenant->shares) {
        held.replicas = sw_tenant_cards(tenant) * (double)SW_MAX(end - tenant->from_step, 0) /
                        SW_STEPS_PER_HOUR;
        return held;
    }

    /* Since it started, a living pod holds what it asks for. Before that, only the series tell. */
    int64_t started =
        tenant->pod ? SW_MAX(sw_step_of(tenant->pod->started), tenant->from_step) : end;
    add_held(&held, tenant->mig_profile, sw_tenant_cards(tenant), SW_MAX(end - started, 0));
    SW_EACH (holding, tenant->holdings) {
        int64_t steps = 0;

        for (int64_t step = tenant->from_step; step < SW_MIN(started, end); step++)
            steps += held_at(tenant, holding, step);
        add_held(&held, holding->device->mig_profile, holding->device->card_share, steps);
    }
    return held;
}
