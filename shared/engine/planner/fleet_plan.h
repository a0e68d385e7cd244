/* fleet_plan.h: the cheapest set of nodes that runs a cluster's workloads safely. docs/plan.md has
 * the rules, and report/runbook/ turns a plan into steps.
 *
 * Money is in USD a month. It is NaN where no node that it is about has a price. */
#pragma once

#include "shared/engine/advice/advice.h"

/* Each stage includes those before it. */
enum sw_plan_stage {
    SW_PLAN_CONSOLIDATE,
    SW_PLAN_RIGHTSIZE,
    SW_PLAN_IDLE,
    SW_PLAN_STAGE_COUNT,
};

/* "consolidate", "rightsize" and "idle", ended by NULL. */
extern const char *const sw_plan_stage_names[];

struct sw_plan_options {
    enum sw_plan_stage stage;
    double headroom;  /* the per cent of each pool's GPUs that stays free */
    const char *pool; /* the only pool that may change; NULL for all */

    /* By name, the nodes that an earlier plan removed. They go first, so that the choice does not
     * change whenever a pod comes or goes. May be NULL. */
    const struct sw_map *removed_before;
};

/* How each GPU of a pool's nodes is cut. */
struct sw_pool_layout {
    enum sw_sharing sharing;
    int64_t replicas;          /* of each device; 1 if it is not shared */
    sw_amounts slices;         /* by MIG profile, on one GPU; only for a new pool */
    const char *mig_config;    /* the nodes' nvidia.com/mig.config; NULL for no such label */
    const char *plugin_config; /* their nvidia.com/device-plugin.config; likewise */
    bool is_stock;             /* `mig_config` is one of NVIDIA's, which need no ConfigMap */
};

/* The nodes of one pool that have one GPU model and one layout. That is usually the whole pool. */
struct sw_planned_pool {
    const char *name;
    struct sw_label label; /* picks its nodes, and no others; the key is NULL if no label does */
    const char *instance_type;          /* empty if it is unknown, or if there are several */
    const struct sw_node_info *example; /* one of its nodes, as it will be */
    struct sw_pool_layout layout;
    const struct sw_planned_pool *copied_from; /* only a new pool has this */

    size_t nodes, planned_nodes;
    int64_t gpus, planned_gpus;
    size_t headroom_nodes; /* those of `planned_nodes` that stay only for headroom */
    bool is_short;         /* its peak does not fit its nodes, so all of them stay */
};

enum sw_node_action {
    SW_NODE_KEEP,
    SW_NODE_RESLICE, /* it goes to another pool, and gets that pool's layout, labels and taints */
    SW_NODE_REMOVE,
};

/* "keep", "reslice" and "remove". */
extern const char *const sw_node_action_names[];

struct sw_planned_node {
    const struct sw_node_info *info;    /* as it is today */
    const struct sw_node_info *planned; /* as it will be; `info` unless it is resliced */
    const struct sw_planned_pool *pool_today, *pool; /* the same unless it is resliced */
    enum sw_node_action action;
    const char *reason; /* a sentence with no measured figure in it */
    double monthly_cost;

    /* Its pods that the plan has on another node, on another device or nowhere, with or without
     * GPUs. A DaemonSet's are left out. A node that stays may have some, if it must make room.
     * Those for which sw_pod_is_waited_for() holds must end by themselves. */
    sw_pod_list leaving;
};

/* Batch work and notebook sessions are never evicted. */
static inline bool sw_pod_is_waited_for(const struct sw_pod *pod)
{
    return pod->eviction.controller == SW_CONTROLLER_BATCH ||
           (pod->gpu && pod->gpu->session_profile);
}

struct sw_pods_on_node {
    const struct sw_planned_node *node;
    int64_t pods;
};

enum sw_workload_change {
    SW_WORKLOAD_UNCHANGED,
    SW_WORKLOAD_RESIZED, /* it asks for another resource, or in another pool */
    SW_WORKLOAD_SCALED_TO_ZERO,
};

struct sw_planned_workload {
    const char *namespace;
    /* For notebook sessions the kind is "Sessions", and the name is that of their profile. */
    struct sw_workload workload;
    bool is_sessions;
    sw_pod_list pods;                      /* that run or wait now */
    const struct sw_pod *pod;              /* the newest of its pods; NULL if it has none */
    int64_t peak_pods;                     /* that the plan makes room for */
    const char *resource;                  /* that it will ask for; empty if it uses claims */
    SW_LIST(struct sw_pods_on_node) nodes; /* by name */
    /* What it has used. Sessions have several, and with under a day of history there is none. */
    SW_LIST(const struct sw_workload_profile *) profiles;

    enum sw_workload_change change;
    const char *left_alone; /* why it may not be resized, to follow "it"; NULL if it may */

    /* The rest are only for one that is resized. */
    const struct sw_planned_pool *pool;
    const struct sw_pod *planned_pod; /* `pod` with its new request, selectors and tolerations */
    bool changes_affinity;            /* its required node affinity loses a requirement */
    double speed;                     /* the share of today's that it should keep at its p95 load */
    const struct sw_reserved_memory *server; /* one whose setting must change, or NULL */
    double server_fraction;                  /* the new value of that setting */
};

/* Something that keeps the plan from saving more, and that people can act on. */
struct sw_plan_note {
    enum sw_plan_note_kind {
        SW_NOTE_PINNED_NODE, /* a pod, or an annotation, keeps a node */
        SW_NOTE_FITS_NOWHERE,
        SW_NOTE_SHORT_POOL,
        SW_NOTE_UNPRICED_POOL, /* a new pool, if the config prices its nodes by their old one */
    } kind;
    const char *text; /* a sentence that names the objects */
};

struct sw_stage_result {
    double monthly_savings; /* beyond the stages before it */
    int64_t gpus_freed;     /* likewise */
};

struct sw_fleet_plan {
    const struct sw_cluster_state *cluster;
    struct sw_plan_options options;
    bool knows_peaks;        /* there is history */
    bool has_day_of_history; /* without it, only the first stage can change anything */

    double bill, planned_bill; /* of the nodes that have a price */
    size_t unpriced_nodes;
    int64_t gpus, planned_gpus;
    struct sw_stage_result stages[SW_PLAN_STAGE_COUNT]; /* up to that of `options` */
    double headroom_cost;
    int64_t headroom_gpus;

    SW_LIST(struct sw_planned_pool) pools;         /* today's by name, and then the new ones */
    SW_LIST(struct sw_planned_node) nodes;         /* in the order of the usage's nodes */
    SW_LIST(struct sw_planned_workload) workloads; /* by namespace, kind and name */
    SW_LIST(struct sw_plan_note) notes;
    bool needs_mixed_strategy; /* the cluster has no slices today, and another MIG strategy */

    /* What the nodes that go could take instead: either the
     * pending pods that find no room, or more of the commonest sessions. */
    struct {
        int64_t pending_pods, sessions;
        const struct sw_planned_workload *of_sessions; /* NULL if the cluster has none */
    } could_take;
};

/* The result is reference-counted (refcount.h). It borrows from the advice, which must outlive it.
 * The same advice and options always give the same plan. */
SW_MUST_USE const struct sw_fleet_plan *sw_plan_fleet(const struct sw_advice *advice,
                                                      const struct sw_plan_options *options);
