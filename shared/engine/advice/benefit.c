#include "shared/engine/advice/benefit.h"

/* A profile describes all of a workload's pods, and those on other nodes may differ. */
static bool shares_here(const struct sw_layout_trial *trial,
                        const struct sw_node_workload *workload)
{
    return workload->is_there_now && workload->profile->shares &&
           (sw_is_surely_shared(trial->sharing) || sw_node_is_dra(trial->node->info));
}

/* The pods that share the node's GPUs now. */
struct sharers {
    int64_t pods_per_gpu;
    double load_per_gpu; /* their p95 loads, added up */
    bool is_crowded, has_high_intensity;
};

static struct sharers sharers_of(const struct sw_layout_trial *trial)
{
    struct sharers sharers = {0};
    int64_t pods = 0, gpus = trial->hardware->gpus;

    SW_EACH (workload, trial->node->workloads) {
        const struct sw_workload_profile *profile = workload->profile;

        if (!shares_here(trial, workload))
            continue;
        pods += workload->units;
        if (profile->status == SW_STATUS_NO_DATA)
            continue;
        sharers.load_per_gpu += profile->load.p95 * (double)workload->units / (double)gpus;
        sharers.is_crowded |= profile->is_crowded;
        sharers.has_high_intensity |= profile->intensity == SW_INTENSITY_HIGH;
    }
    sharers.pods_per_gpu = (pods + gpus - 1) / gpus;
    return sharers;
}

int64_t sw_pods_per_crowded_gpu(const struct sw_layout_trial *trial)
{
    const struct sharers sharers = sharers_of(trial);

    return sharers.is_crowded ? sharers.pods_per_gpu : 0;
}

/* The number of ways in which an overloaded shared GPU is split today, or 0 if none is overloaded.
 * Time-slicing gives a lone pod the whole GPU, but MPS holds it to its share. */
static int64_t overloaded_split(const struct sw_layout_trial *trial)
{
    const struct sharers sharers = sharers_of(trial);

    if (sharers.pods_per_gpu >= 2 && (sharers.is_crowded || sharers.load_per_gpu > 100))
        return sharers.pods_per_gpu;
    if (trial->sharing == SW_SHARING_MPS && (sharers.is_crowded || sharers.has_high_intensity))
        return sw_trial_present_replicas(trial);
    return 0;
}

/* The slice that the workload has here, if that is too slow for it; else NULL. */
static const struct sw_mig_profile *overloaded_slice(const struct sw_layout_trial *trial,
                                                     const struct sw_node_workload *workload)
{
    const struct sw_workload_profile *profile = workload->profile;
    const struct sw_mig_profile *slice =
        sw_mig_profile_find(trial->hardware->model, profile->mig_profile);

    if (!slice || !workload->is_there_now || profile->shares || !sw_profile_is_measured(profile) ||
        workload->physical_gpus >= (double)workload->units)
        return NULL;

    const struct sw_device_size device = sw_slice_size(trial->hardware->model, slice);
    bool is_over_limit = profile->is_production && !sw_load_fits(trial->settings, profile, &device);
    return profile->saturates_slice || is_over_limit ? slice : NULL;
}

static bool violates_a_rule(const struct sw_layout_trial *trial,
                            const struct sw_node_workload *workload,
                            const struct sw_workload_advice *workloads)
{
    return shares_here(trial, workload) &&
           workloads[workload->profile->index].shares_against_a_rule;
}

bool sw_node_is_healthy(const struct sw_layout_trial *trial,
                        const struct sw_workload_advice *workloads)
{
    SW_EACH (workload, trial->node->workloads)
        if (overloaded_slice(trial, workload) || violates_a_rule(trial, workload, workloads))
            return false;
    return overloaded_split(trial) == 0;
}

static bool ends_overload(const struct sw_layout_trial *trial)
{
    const struct sw_recommendation *result = &trial->result;
    int64_t split = overloaded_split(trial);

    if (split > 0 && (result->mode != SW_SLICING_TIME || result->slices_per_gpu < split))
        return true;
    SW_EACH (workload, trial->node->workloads) {
        const struct sw_mig_profile *slice = overloaded_slice(trial, workload);
        const struct sw_displaced *displaced = sw_find_displaced(result, workload->profile);

        if (!slice)
            continue;
        /* One that has to leave for another node can do so with no change to this one. */
        if (displaced ? displaced->displacement == SW_KEEPS_WHOLE_GPUS
                      : !result->mig_profile ||
                            result->mig_profile->compute_slices > slice->compute_slices)
            return true;
    }
    return false;
}

enum sw_benefit sw_benefit_of(const struct sw_layout_trial *trial,
                              const struct sw_workload_advice *workloads)
{
    const struct sw_recommendation *result = &trial->result;

    if (result->in_place)
        return SW_BENEFIT_NONE;
    SW_EACH (workload, trial->node->workloads)
        if (result->mode != SW_SLICING_TIME && violates_a_rule(trial, workload, workloads))
            return SW_BENEFIT_ENDS_VIOLATION;
    if (ends_overload(trial))
        return SW_BENEFIT_ENDS_OVERLOAD;
    return result->gpus_freed > 0 && !result->rests_on_even_split ? SW_BENEFIT_FREES_GPUS
                                                                  : SW_BENEFIT_NONE;
}
