#include "shared/engine/advice/mixed_layout.h"

/* A workload that has left gets nothing, unless it is expected back. A pod can ask for any number
 * of GPUs, but no node holds more than this. */
static int64_t units_now(const struct sw_node_workload *workload)
{
    return sw_needs_room(workload) ? SW_MIN(workload->units, 256) : 0;
}

/* The smallest slice for a workload, or NULL if it needs whole GPUs. */
static const struct sw_mig_profile *slice_for(const struct sw_engine_settings *settings,
                                              const struct sw_gpu_model *model,
                                              const struct sw_workload_profile *profile)
{
    const struct sw_mig_profile *held = sw_mig_profile_find(model, profile->mig_profile);
    const struct sw_device_need need = sw_device_need_of(settings, profile);

    if (profile->status == SW_STATUS_NO_DATA || profile->units_per_pod > 1 ||
        profile->intensity == SW_INTENSITY_HIGH)
        return NULL;
    SW_EACH (slice, model->profiles) {
        const struct sw_device_size device = sw_slice_size(model, slice);
        /* As in the uniform layout, half a GPU is enough for a medium workload that may slow. */
        bool fits = sw_fits_device(settings, &need, &device) ||
                    (slice->per_gpu == 2 && sw_layout_holds(settings, profile, &device));
        bool outgrown =
            held && profile->saturates_slice && slice->compute_slices <= held->compute_slices;

        if (slice->per_gpu >= 2 && fits && !outgrown)
            return slice;
    }
    return NULL;
}

/* If the slices' compute and memory both fit the GPU, NVIDIA allows some position for each. */
static bool fits_beside(const struct sw_gpu_model *model, const struct sw_gpu_layout *gpu,
                        const struct sw_mig_profile *slice)
{
    const struct sw_mig_profile *whole = &model->profiles.items[model->profiles.count - 1];
    int compute = slice->compute_slices, memory = slice->memory_slices;

    SW_EACH (placed, gpu->slices) {
        compute += placed->mig_profile->compute_slices;
        memory += placed->mig_profile->memory_slices;
    }
    return compute <= whole->compute_slices && memory <= whole->memory_slices;
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct sw_planned_slice *a = left, *b = right;

    return a->mig_profile != b->mig_profile
               ? (a->mig_profile < b->mig_profile) - (a->mig_profile > b->mig_profile)
               : strcmp(a->workload->key, b->workload->key);
}

sw_gpu_layouts sw_mixed_layout(const struct sw_engine_settings *settings,
                               const struct sw_gpu_model *model, const sw_node_workloads *workloads,
                               struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_planned_slice) wanted = {0};
    sw_gpu_layouts gpus = {0};

    SW_EACH (workload, *workloads) {
        const struct sw_mig_profile *slice = slice_for(settings, model, workload->profile);

        for (int64_t i = 0; slice && i < units_now(workload); i++)
            *SW_PUSH(&scratch, wanted) = (struct sw_planned_slice){slice, workload->profile};
    }
    SW_SORT(wanted, compare_largest_first);
    SW_EACH (slice, wanted) {
        struct sw_gpu_layout *first_fit = NULL;

        SW_EACH (gpu, gpus)
            if (!first_fit && fits_beside(model, gpu, slice->mig_profile))
                first_fit = gpu;
        if (!first_fit)
            first_fit = SW_PUSH(arena, gpus);
        *SW_PUSH(arena, first_fit->slices) = *slice;
    }

    SW_EACH (workload, *workloads)
        for (int64_t i = 0;
             !slice_for(settings, model, workload->profile) && i < units_now(workload); i++)
            SW_PUSH(arena, gpus)->whole_for = workload->profile;
    return gpus;
}
