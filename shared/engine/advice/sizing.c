#include "shared/engine/advice/sizing.h"

struct sw_device_size sw_device_size_of(const struct sw_node_info *node,
                                        const struct sw_gpu_resource *resource)
{
    const struct sw_mig_profile *slice =
        sw_mig_profile_find(node->hardware.model, resource->mig_profile);
    bool is_unknown_slice = !slice && sw_is_set(resource->mig_profile);

    return (struct sw_device_size){node->hardware.model,
                                   is_unknown_slice ? NAN : sw_node_device_mib(node, ""), slice,
                                   SW_MAX(resource->replicas, 1)};
}

struct sw_device_need sw_device_need_of(const struct sw_engine_settings *settings,
                                        const struct sw_workload_profile *profile)
{
    const struct sw_node_info *node = profile->typical_node;
    struct sw_device_need need = {node ? node->hardware.model : NULL, profile->busy_load,
                                  profile->own.gpu_share, profile->memory_need_mib,
                                  .is_production = profile->is_production};

    /* Its busy spells may be too rare to show in the GPU's p95. */
    if (profile->upper_bound && profile->own.method == SW_OWN_UNKNOWN) {
        need.is_bound = true;
        need.load = fmax(need.load, profile->busiest_utilization.peak * need.gpu_share);
        if (isnan(profile->hinted_memory_mib))
            need.memory_mib = profile->memory_mib.peak * settings->memory_margin;
    } else if (profile->own.method == SW_OWN_FIT && profile->placed.count > 1) {
        /* The fit gives the mean of a workload's pods, and one of them may do all the work. */
        need.is_bound = true;
        need.load = fmax(need.load, fmin(need.load * (double)profile->placed.count,
                                         profile->busiest_utilization.peak * need.gpu_share));
    }
    return need;
}

static double compute_share(const struct sw_device_size *device)
{
    double slice =
        device->mig_profile ? sw_mig_profile_share(device->model, device->mig_profile->name) : 1;

    return slice / (double)device->replicas;
}

bool sw_fits_device(const struct sw_engine_settings *settings, const struct sw_device_need *need,
                    const struct sw_device_size *device)
{
    double mib = device->mig_profile ? (double)device->mig_profile->memory_mib : device->gpu_mib;
    double limit = need->is_production ? settings->production_load_limit : 100;

    if (need->is_production && device->replicas > 1)
        return false;
    return need->memory_mib * (double)device->replicas <= mib &&
           sw_load_on_model(need->load, need->model, device->model) <=
               limit * compute_share(device);
}

double sw_speed_on_device(const struct sw_device_need *need, const struct sw_device_size *device)
{
    double busy = fmin(1, need->load / 100 / need->gpu_share);
    double power =
        compute_share(device) / sw_load_on_model(need->gpu_share, need->model, device->model);

    return power >= 1 ? 1 : 1 / (1 - busy + busy / power);
}

double sw_speed_percent(double speed)
{
    return floor(100 * speed + 1e-6); /* 0.29 is a little less than that as a double */
}
