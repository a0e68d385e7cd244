/* node_usage.h: a node with the devices that DCGM measured on it, and the pods that held them.
 * join.h builds these. A device is a GPU or a MIG slice, and time is in steps (history.h). */
#pragma once

#include "shared/engine/usage/pod_runs.h"
#include "shared/engine/usage/stats.h"
#include "shared/model/allocation.h"
#include "shared/model/history.h"

typedef SW_LIST(const struct sw_series *) sw_series_list;

/* The steps from `from` to `to`, both included. */
struct sw_steps {
    int64_t from, to;
};

static inline bool sw_steps_cover(struct sw_steps steps, int64_t step)
{
    return step >= steps.from && step <= steps.to;
}

static inline double sw_steps_hours(struct sw_steps steps)
{
    return (double)SW_MAX(steps.to - steps.from + 1, 0) / SW_STEPS_PER_HOUR;
}

/* A pod's time on a shared device. */
struct sw_pod_interval {
    struct sw_steps steps;
    float chance; /* that the pod was there; 1 if the exporter named it */
};

struct sw_device {
    const char *id; /* a slice's starts with that of its GPU */
    const char *mig_profile, *model_name;
    double total_mib;
    double gpu_share; /* 1 for a whole GPU */
    sw_series_list series;
    SW_LIST(struct sw_pod_interval) intervals;
    SW_LIST(const struct sw_fitted_period *) periods; /* in the order of time: see fit.h */
};

typedef SW_LIST(struct sw_device *) sw_device_list;

/* One unbroken interval of a pod on a device on which the exporter has named it. */
struct sw_device_allocation {
    struct sw_device *device;
    sw_series_list series; /* those that name the pod */
    struct sw_steps steps;
};

/* One pod's time on one node. */
struct sw_pod_usage {
    const char *name;
    const struct sw_pod *pod; /* NULL unless it is there now */
    struct sw_node_usage *node;
    struct sw_workload_usage *workload;
    struct sw_steps steps;
    struct sw_allocation_total held;

    /* Where it was: see location.h. */
    SW_LIST(struct sw_device_allocation) allocations;
    SW_LIST(struct sw_device *) possible_devices;
    int64_t start_step; /* of the pod that is there now, or of `ended_run`; else INT64_MAX */
    const struct sw_pod_run *ended_run; /* its last, if that is known to have shared; else NULL */

    const struct sw_fitted_workload *fitted; /* NULL unless it was on a shared device */
};

/* Where a pod's share of a GPU is unknown, each of its units counts as a whole one. */
static inline double sw_pod_physical_gpus(const struct sw_pod_usage *usage)
{
    return isnan(usage->held.physical_gpus) ? (double)usage->held.units : usage->held.physical_gpus;
}

struct sw_node_usage {
    const char *name;                /* first, for sorting */
    const struct sw_node_info *info; /* NULL if the node is gone */
    SW_LIST(struct sw_device *) devices;
    bool has_slices;        /* among those devices */
    bool exports_free_gpus; /* one of their series names no pod that holds a GPU */
    SW_LIST(struct sw_pod_usage *) pods;
    SW_LIST(struct sw_pod_run) runs; /* also of pods that no series names */
    SW_LIST(const struct sw_node_record) records;

    /* The runs that only the watch tells of (deleted_pods.h), with neither a pod nor a record. None
     * is missing from `watched_step` on, which may be past the history's end. */
    SW_LIST(struct sw_pod_run) deleted_runs;
    int64_t watched_step;
};

typedef SW_LIST(struct sw_node_usage *) sw_node_usage_list;

/* The index of a workload that only a deleted run tells of. The join does not list it. */
#define SW_UNLISTED_WORKLOAD SIZE_MAX

struct sw_workload_usage {
    const char *key; /* "NAMESPACE/KIND/NAME"; first, for sorting */
    size_t index;    /* among all workloads, by key */
    const char *namespace;
    struct sw_workload workload;
    sw_pod_list pods; /* those that exist now, waiting and finished ones too */
    SW_LIST(struct sw_pod_usage *) pod_usages;
};

/* The series are copies of one measurement, so this gives the largest of their values. */
struct sw_sample sw_series_list_at(const sw_series_list *list, int64_t step);

/* Counts the steps at which the pod was on its node. `steps` also spans its absences. */
int64_t sw_pod_steps_on_node(const struct sw_pod_usage *usage);

/* Some exporters have series only for GPUs that a pod holds. Returns how many more the node had
 * free, and so idle, at a step in which `measured_gpus` had a utilisation. */
double sw_unexported_free_gpus(const struct sw_node_usage *node, int64_t step,
                               double measured_gpus);

/* A GPU's own series says nothing while the GPU is cut into slices. */
bool sw_device_is_sliced_at(const struct sw_node_usage *node, const struct sw_device *gpu,
                            int64_t step);
