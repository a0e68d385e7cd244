#include "shared/engine/advice/layout_fit.h"

double sw_layout_memory_need(const struct sw_engine_settings *settings,
                             const struct sw_workload_profile *profile)
{
    return sw_must_not_slow(profile) ? sw_device_need_of(settings, profile).memory_mib
                                     : profile->memory_need_mib;
}

bool sw_layout_holds(const struct sw_engine_settings *settings,
                     const struct sw_workload_profile *profile, const struct sw_device_size *device)
{
    return sw_memory_fits(settings, sw_layout_memory_need(settings, profile), device) &&
           (!sw_must_not_slow(profile) || sw_load_fits(settings, profile, device));
}

bool sw_memory_fits(const struct sw_engine_settings *settings, double memory_mib,
                    const struct sw_device_size *device)
{
    const struct sw_device_need need = {.model = device->model, .memory_mib = memory_mib};

    return sw_fits_device(settings, &need, device);
}

bool sw_load_fits(const struct sw_engine_settings *settings,
                  const struct sw_workload_profile *profile, const struct sw_device_size *device)
{
    struct sw_device_need need = sw_device_need_of(settings, profile);

    need.memory_mib = 0;
    return sw_fits_device(settings, &need, device);
}
