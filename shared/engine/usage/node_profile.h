/* node_profile.h: what was measured on one GPU node, and which workloads ran there. */
#pragma once

#include "shared/engine/usage/recent_use.h"

enum sw_telemetry {
    SW_TELEMETRY_FRESH,
    SW_TELEMETRY_STALE,       /* there is history, but nothing recent */
    SW_TELEMETRY_NO_SERIES,   /* Prometheus answers, but has nothing for this node */
    SW_TELEMETRY_UNAVAILABLE, /* Prometheus is not set, or does not answer */
};

/* The most that a workload has held on one node at one time. */
struct sw_node_workload {
    const struct sw_workload_profile *profile;
    int64_t units; /* whole GPUs, MIG slices or GPU replicas */
    double physical_gpus;
    bool is_there_now;
    double presence; /* 1 if it is; else the share of the node's history that it was there for */
    bool is_expected_back; /* it comes and goes, and its latest run was on this node */
};

/* Must the node have room for it after a change? */
static inline bool sw_needs_room(const struct sw_node_workload *workload)
{
    return workload->is_there_now || workload->is_expected_back;
}

typedef SW_LIST(struct sw_node_workload) sw_node_workloads;

struct sw_gpu_mean {
    const char *id;
    double utilization; /* over the window; of its slices if it has some */
};

struct sw_node_profile {
    const struct sw_node_info *info;
    size_t index; /* later stages keep their results for this node at the same index */

    enum sw_telemetry telemetry;
    const char *telemetry_message;
    struct sw_summary utilization;    /* the mean over its GPUs */
    SW_LIST(struct sw_gpu_mean) gpus; /* those that have series */
    sw_recent_uses recent;            /* of the devices that have recent data */
    int recent_xid;                   /* a hardware fault on one of its devices; else 0 */

    sw_node_workloads workloads; /* by key */
    size_t workloads_with_data;
    double unexplained_gpus; /* how many were busy, on average, for no pod that we know of */

    /* What the exporter tells us. */
    bool has_memory;
    bool names_pods; /* it has named a pod on some device here */
    bool omits_pods; /* it has never named a pod that has shared a device here for an hour */
};

/* The node must still exist. `profiles` has one for each of the join's workloads. The result lives
 * in `arena`, and borrows from those, the cluster and the history. The caller sets its index. */
struct sw_node_profile sw_node_profile_of(const struct sw_join *join,
                                          const struct sw_node_usage *node,
                                          const struct sw_workload_profile *profiles,
                                          struct sw_arena *arena);
