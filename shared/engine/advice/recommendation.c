#include "shared/engine/advice/recommendation.h"

#include <inttypes.h>

const char *const sw_slicing_names[] = {"", "none", "time-slicing", "mig"};

const struct sw_displaced *sw_find_displaced(const struct sw_recommendation *recommendation,
                                             const struct sw_workload_profile *profile)
{
    SW_EACH (displaced, recommendation->displaced)
        if (displaced->profile == profile)
            return displaced;
    return NULL;
}

const char *sw_layout_text(const struct sw_recommendation *layout, struct sw_arena *arena)
{
    if (layout->mode == SW_SLICING_TIME)
        return sw_arena_printf(arena, "%s with %" PRId64 " replicas of each GPU",
                               sw_replica_mechanism(layout), layout->slices_per_gpu);
    if (!layout->mig_profile)
        return "whole GPUs";
    if (layout->whole_gpus == 0)
        return sw_arena_printf(arena, "MIG with %" PRId64 " x %s on each GPU",
                               layout->slices_per_gpu, layout->mig_profile->name);
    return sw_arena_printf(arena, "MIG with %" PRId64 " x %s on all but %" PRId64 " of the GPUs",
                           layout->slices_per_gpu, layout->mig_profile->name, layout->whole_gpus);
}

const char *sw_benefit_text(enum sw_benefit benefit, int64_t gpus_freed, struct sw_arena *arena)
{
    if (benefit == SW_BENEFIT_ENDS_VIOLATION)
        return "This ends sharing that a rule forbids.";
    if (benefit == SW_BENEFIT_ENDS_OVERLOAD)
        return "This ends an overload.";
    return sw_arena_printf(arena, "This frees %" PRId64 " GPU%s.", gpus_freed,
                           sw_plural((size_t)gpus_freed));
}
