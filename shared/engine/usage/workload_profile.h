/* workload_profile.h: what was measured of one workload. Utilisation and load are in per cent, and
 * NaN stands for unknown. docs/advice.md defines the figures. */
#pragma once

#include <math.h>

#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/join.h"

#define SW_MIB_PER_GIB 1024.0

enum sw_status {
    SW_STATUS_NO_DATA,
    SW_STATUS_IDLE,
    SW_STATUS_UNDER_USED,
    SW_STATUS_OK,
};

enum sw_intensity {
    SW_INTENSITY_LOW,
    SW_INTENSITY_MEDIUM,
    SW_INTENSITY_HIGH,
    SW_INTENSITY_COUNT,
};

/* The words of the API, such as "under-used" and "medium". */
extern const char *const sw_status_names[];
extern const char *const sw_intensity_names[];

enum sw_intensity sw_intensity_of_load(const struct sw_engine_settings *settings, double load);

struct sw_placed_pod {
    const struct sw_pod *pod;
    const struct sw_node_info *node; /* NULL if the node is gone */
    double physical_gpus;
    bool shares;
    bool idle_for_a_day;
};

/* One unbroken stay of a pod on a node. The pod and the node may be gone. */
struct sw_pod_period {
    struct sw_steps steps;
    const char *pod_name;
    const struct sw_node_info *node;  /* NULL if it is gone */
    const struct sw_gpu_model *model; /* may be NULL */
    const char *mig_profile;
    int32_t units;
    bool shares;
};

/* What a workload used by itself, over the steps at which that is known. */
struct sw_own_use {
    enum sw_own_method method;    /* of most of those steps; unknown if they are too few */
    struct sw_summary load;       /* the mean over its pods, in per cent of a whole GPU */
    struct sw_summary memory_mib; /* its largest pod's */
    double gpu_share; /* of the device that it has now, which is 1 unless it is a slice */
};

/* Returns one of its loads in per cent of its device, like the figures that DCGM measures there.
 * That is NaN if its own use is unknown. */
static inline double sw_own_utilization(const struct sw_own_use *own, double load)
{
    return own->method == SW_OWN_UNKNOWN ? NAN : fmin(100, load / own->gpu_share);
}

struct sw_workload_profile {
    const char *key; /* "NAMESPACE/KIND/NAME" */
    size_t index;    /* later stages keep their results for this workload at the same index */
    const char *namespace;
    struct sw_workload workload;
    sw_pod_list pods; /* waiting and finished ones too; empty if the workload is gone */
    SW_LIST(struct sw_placed_pod) placed;
    SW_LIST(struct sw_pod_period) periods; /* of all its pods in the window */

    /* What it holds. A unit is a whole GPU, a MIG slice or a GPU replica. */
    int64_t units, units_per_pod;
    double physical_gpus;
    bool shares;
    const struct sw_node_info *typical_node; /* may be NULL */
    const char *model;                       /* empty if unknown */
    const char *mig_profile;                 /* empty unless it runs on slices */

    /* recurrence.h sets these. */
    int64_t last_run_step; /* the pods that lasted until this step were its latest run */
    bool returns;

    bool is_production;
    bool has_partial_history; /* so it must not be told to shrink: see history.h */
    enum sw_status status;
    enum sw_intensity intensity; /* meaningless without data */

    /* As measured on its devices. On a shared GPU these include other pods: see `upper_bound`. */
    struct sw_summary utilization, memory_mib;
    struct sw_summary busiest_utilization; /* of the busiest GPU of any pod at each step */
    double memory_total_mib;
    double activity[SW_ACTIVITY_COUNT]; /* means */
    SW_LIST(float) trend; /* mean utilisation over equal parts of the window, for a chart */
    bool upper_bound;

    /* Its own part of that, in per cent of a whole GPU. Devices are sized by `load`, which is the
     * busiest pod's at each step. `mean_load` is the mean over its pods, which can be added up.
     * `load` and the memory need allow for the fit's error. Unlike `own`, these three always have a
     * value if there is data, from an even split if need be. */
    struct sw_summary load, mean_load;
    double memory_need_mib;
    double busy_load; /* the p95 of `load` over its busy steps, if most are idle; else over all */
    struct sw_own_use own;

    /* A server that reserves memory shows what it took and not what it needs. Its memory need then
     * comes from its hint, if it has one. */
    const struct sw_reserved_memory *reserved_memory; /* NULL if it runs no such server */
    double hinted_memory_mib;                         /* NaN unless it does, and has a hint */

    /* What to expect of one more pod. These come from the workload's time on devices of its own if
     * it has had an hour there, since a shared GPU's figures may include pods that we never saw.
     * Else they are `own`, if that is known. */
    struct sw_summary expected_load, expected_memory_mib;

    /* For a workload without `own`, what the fit tells of some hours. It is better than an even
     * split for a score, and too little for advice. NaN if unknown. */
    struct sw_sample fitted_use;

    /* These two are judged only by its time on the kind of device that it has now. */
    bool saturates_slice, is_crowded;
    bool busy_but_does_little; /* kernels run much of the time, but use little of the GPU */
};

/* The profile lives in `arena`. It borrows from the join's cluster and history, not the join. */
struct sw_workload_profile sw_workload_profile_of(const struct sw_join *join,
                                                  const struct sw_workload_usage *workload,
                                                  struct sw_arena *arena);

/* Under an hour of data is too little to act on. */
static inline bool sw_profile_has_too_little_data(const struct sw_workload_profile *profile)
{
    return profile->utilization.samples < SW_STEPS_PER_HOUR;
}

/* Nothing can be sized without figures for both utilisation and memory. */
static inline bool sw_profile_is_measured(const struct sw_workload_profile *profile)
{
    return profile->status != SW_STATUS_NO_DATA && !isnan(profile->memory_need_mib);
}
